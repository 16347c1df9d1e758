"""The programs to build, and what gpusan must say about each of their scenarios."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

MIB = 1 << 20
USUAL = "-arch=sm_{cc} -lineinfo"
UNITS = " -rdc=true {here}/units_library.cu"

# Name: source file and nvcc flags.
PROGRAMS = {
    "answers": ("answers.cu", USUAL),
    "answers_per_thread": ("answers.cu", USUAL + " --default-stream per-thread"),
    "launches": ("launches.cu", USUAL),
    "kinds": ("kinds.cu", USUAL),
    "errors": ("errors.cu", USUAL),
    "errors_per_thread": ("errors.cu", USUAL + " --default-stream per-thread"),
    "errors_no_ptx": ("errors.cu", "-gencode arch=compute_{cc},code=sm_{cc}"),
    "errors_cubin": ("errors.cu", "-gencode arch=compute_{cc},code=sm_{cc} -lineinfo"),
    "driver_api": ("driver_api.cu", ""),
    "streams": ("streams.cu", USUAL),
    "streams_per_thread": ("streams.cu", USUAL + " --default-stream per-thread"),
    "graphs": ("graphs.cu", USUAL),
    "lifetimes": ("lifetimes.cu", USUAL),
    "surroundings": ("surroundings.cu", USUAL),
    "surroundings_asan": ("surroundings.cu", USUAL + " -Xcompiler -fsanitize=address"),
    "nested": ("nested.cu", USUAL + " -rdc=true -lcudadevrt"),
    "footprint": ("footprint.cu", USUAL),
    "faults": ("faults.cu", USUAL),
    "faults_older": ("faults.cu", "-lineinfo"),
    "faults_cubin": ("faults.cu", "-gencode arch=compute_{cc},code=sm_{cc} -lineinfo"),
    "travel": ("travel.cu", USUAL),
    "travel_older": ("travel.cu", "-lineinfo"),
    "travel_debug": ("travel.cu", "-arch=sm_{cc} -G"),
    "touches": ("touches.cu", "-gencode arch=compute_90a,code=[sm_90a,compute_90a] -lineinfo"),
    "touches_debug": ("touches.cu", "-gencode arch=compute_90a,code=[sm_90a,compute_90a] -G"),
    "units": ("units.cu", USUAL + UNITS),
    "units_older": ("units.cu", "-lineinfo" + UNITS),
    "units_cubin": ("units.cu", "-gencode arch=compute_{cc},code=sm_{cc} -lineinfo" + UNITS),
    "units_debug": ("units.cu", "-arch=sm_{cc} -G" + UNITS),
    "units_optimised": ("units.cu", "-arch=sm_{cc} -dlto" + UNITS),
    "units_optimised_lines": ("units.cu", USUAL + " -dlto" + UNITS),
    "idioms": ("idioms.cu", USUAL + " --extended-lambda"),
    "idioms_older": ("idioms.cu", "--extended-lambda"),
    "idioms_debug": ("idioms.cu", "-arch=sm_{cc} -G --extended-lambda"),
    "idioms_fast_math": ("idioms.cu", USUAL + " --extended-lambda --use_fast_math -maxrregcount=32"),
    "idioms_unfused": ("idioms.cu", USUAL + " --extended-lambda -Xptxas -fmad=false"),
}


@dataclass
class Test:
    program: str
    scenario: str
    errors: list[dict] = field(default_factory=list)  # in any order; a reported error must have these fields
    checked: int | None = None
    guarded: int | None = None
    unchecked: int = 0
    gap: str | None = None  # part of a gap's reason or advice
    options: str = ""
    wrapper: tuple[str, ...] = ()  # a command that starts the program
    same_output: bool | None = None  # as a plain run's; by default, when there are no errors
    most_bytes: Callable[[int], float] | None = None  # from each figure that a plain run prints
    proved: int | None = None  # these count as checked too
    status: int = 0  # when there are no errors

    def __str__(self) -> str:
        return " ".join(filter(None, [self.program, self.scenario, self.options, *self.wrapper[:2]]))


KERNEL_LINES = Path(__file__).with_name("kernels.cuh").read_text().splitlines()
FILL_LINE = next(number for number, line in enumerate(KERNEL_LINES, 1) if line.endswith("// FILL"))
OVERFLOW = {"kind": "out-of-bounds", "space": "global", "access": "write"}
FILL_OVERFLOW = {**OVERFLOW, "kernel": "fill(int*)", "line": FILL_LINE, "object": {"size": 128, "argument": 1}}
FILL_ZONE = {**FILL_OVERFLOW, "line": None, "red_zone": True, "offset": 128, "size": 32}
NATIVE, LEAKS, GUARD = "--allocator=native", "--leak-check=full", "--mode=guard"
BAD_COPIES = [
    {**OVERFLOW, "size": 1001, "offset": 0},
    {**OVERFLOW, "size": 1000, "offset": 1, "call": "cudaMemsetAsync"},
    {"kind": "use-after-free", "access": "read", "object": {"size": 8}},
]

TESTS = [
    Test("answers", "pointers"),
    Test("answers", "pointers", options=NATIVE),
    Test("answers", "edges", checked=1, options=LEAKS),
    Test("answers", "textures", checked=2),
    Test("answers", "free_waits"),
    Test("answers", "capture", checked=3),
    Test("answers", "threads", checked=800, options=LEAKS),
    Test("answers_per_thread", "threads", checked=800),
    Test("answers_per_thread", "edges", checked=1),
    Test("answers", "forks", checked=2, options=LEAKS),
    Test("answers", "destructors", [{"kind": "leak", "count": 2}], checked=1, options=LEAKS),
    Test("launches", "limits", checked=3),
    Test("launches", "cooperative", checked=1),
    Test("launches", "extended", checked=1),
    Test("launches", "partners", checked=2),
    Test("launches", "biased", checked=10),
    Test("launches", "variables", checked=1),
    Test("kinds", "in_bounds", checked=48),
    Test("kinds", "in_bounds", checked=48, options=NATIVE),
    Test("kinds", "past_the_end", [{**OVERFLOW, "count": 12}], checked=12),
    Test("errors", "synchronised", [{**FILL_OVERFLOW, "count": 8}], checked=1),
    Test("errors", "synchronised", [{**FILL_OVERFLOW, "count": 8}], options=NATIVE),
    Test("errors", "synchronised", [FILL_ZONE], options="--mode=guard", guarded=1),
    Test("errors_per_thread", "synchronised", [{**FILL_OVERFLOW, "count": 8}], checked=1),
    Test("errors_cubin", "synchronised", [{**FILL_OVERFLOW, "count": 8}], checked=1),
    Test("errors_no_ptx", "synchronised", [FILL_ZONE], guarded=1, options=GUARD),
    Test("errors_no_ptx", "synchronised", [{**FILL_OVERFLOW, "line": None}], checked=1, gap="-lineinfo"),
    Test(
        "errors_no_ptx",
        "fatal",
        [{"kind": "wild-access", "kernel": "fill(int*)", "count": 1}],
        guarded=1,
        options=GUARD,
    ),
    Test("errors_no_ptx", "fatal_unseen", [{"kind": "wild-access", "kernel": "fill(int*)"}], guarded=1, options=GUARD),
    Test("errors", "stale_at_once", [{"kind": "use-after-free"}], options=NATIVE),
    Test("errors", "frees_twice_in_order", [{"kind": "double-free"}]),
    Test("errors", "repeated", [{**FILL_OVERFLOW, "count": 24}], checked=3),
    Test("errors", "behind_slow_kernel", [{**FILL_OVERFLOW, "count": 8}]),
    Test("errors", "aborts", [{**FILL_OVERFLOW, "count": 8}]),
    Test("errors", "exits_at_once", [{**FILL_OVERFLOW, "count": 8}]),
    Test("errors", "never_synchronises", [FILL_OVERFLOW]),
    Test("errors", "stale_in_memory", [{"kind": "use-after-free", "count": 32, "object": {"size": 128}}]),
    Test("errors", "allocated_during_kernel", [{**OVERFLOW, "offset": 128, "thread": [32, 0, 0]}]),
    Test("errors", "copies", BAD_COPIES),
    Test("errors_per_thread", "copies", BAD_COPIES),
    Test("errors", "bad_frees", [{"kind": "double-free"}, {"kind": "invalid-free"}, {"kind": "invalid-free"}]),
    Test("errors", "leaks", [{"kind": "leak", "count": 3, "leaked_bytes": 300}], options=LEAKS),
    Test("errors", "leaks"),
    Test("errors", "shares", gap=NATIVE),
    Test("errors", "shares", options=NATIVE),
    Test("driver_api", "correct", checked=4, options=LEAKS),
    Test("driver_api", "deprecated", [{**OVERFLOW, "count": 6}], checked=6, unchecked=3, gap="deprecated call"),
    Test("driver_api", "overflow", [{**OVERFLOW, "offset": 40, "count": 4, "object": {"argument": 2}}], checked=4),
]

TWO_DEVICES = ("env", "EMULATOR_DEVICES=2")
EXACT = "--require-exact"
STALE = {"kind": "use-after-free", "space": "global"}
STALE_FILL = {**STALE, "access": "write", "kernel": "fill(int*)", "line": FILL_LINE}
RACE = {**STALE_FILL, "note": "nothing makes the later free wait for this use"}
WANTED = {**STALE, "access": "write", "kernel": "mark_if_wanted(int*, int const*)"}
READERS = "scale_unless_zero(int*, int const*, float)", "read_chosen(int*, int const*, int const*)"
STALE_IN_MEMORY = {**STALE, "kernel": "fill_indirectly(int**)", "object": {"size": 128}}
TESTS += [
    Test("streams", "ordered", checked=22),
    Test("streams", "ordered", checked=22, options="--check-host-calls=no"),
    Test("streams_per_thread", "ordered", checked=22),
    Test("streams", "gpu_ordered", checked=6),
    Test("streams", "gpu_unordered_copy_to_host", [RACE]),
    Test("streams", "unordered", [{**RACE, "count": 6}]),
    Test("streams_per_thread", "unordered", [{**RACE, "count": 6}]),
    Test("streams", "unused_arguments", checked=3, options=EXACT),
    Test("streams", "used_arguments", [{**STALE, "access": way} for way in ("atomic", "write", "read")]),
    Test("streams", "unused_on_device", checked=4, options=EXACT),
    Test("streams", "used_on_device", [WANTED, *({**STALE, "access": "read", "kernel": name} for name in READERS)]),
    Test("streams", "unused_in_graphs", checked=4, options=EXACT),
    Test("streams", "used_in_graphs", [{**WANTED, "count": 2}]),
    Test("streams", "many_arguments", [{**STALE, "kernel": "fill_counted(Bulky)"}]),
    Test("streams", "undecided", gap="may or may not have accessed"),
    Test("streams", "few_idle_launches", [RACE]),
    Test("streams", "many_idle_launches", gap="more uses than can be kept"),
    Test("streams", "many_streams_awaited", checked=100, options=EXACT),
    Test("streams", "many_streams", [RACE]),
    Test("streams", "shared_clock", gap="more streams or events"),
    Test("streams", "through_pointer_in_memory", gap="only through arguments"),
    Test("streams", "through_host_function", gap="through a host function"),
    Test("streams", "through_pinned_flag", gap="the host could see in memory"),
    Test("streams", "modules_unloaded", [RACE, {**STALE, "access": "write", "kernel": "clear"}]),
    Test("streams", "gpu_other_context_ended", [RACE]),
    Test("streams", "other_context_copies", [RACE], wrapper=TWO_DEVICES),
    Test("streams", "other_context_awaited", gap="another context", wrapper=TWO_DEVICES),
    Test("streams", "unordered_fill", [{**STALE, "call": "cudaMemsetAsync", "size": 128}]),
    Test("streams", "unordered_graph", [RACE]),
    Test("streams", "per_thread_streams", [RACE]),
    Test("streams", "address_reused", [{**STALE_FILL, "count": 32}]),
    Test("streams", "stale_in_memory", [{**STALE_IN_MEMORY, "count": 64}]),
    Test("streams", "after_host_function", [STALE_FILL]),
    Test("streams", "churn", checked=41, options=LEAKS),
    Test("streams", "gpu_memory_operations", checked=3),
    Test("streams", "gpu_pool_answers"),
    Test("graphs", "in_bounds", checked=7),
    Test("graphs", "overflow", [{**OVERFLOW, "line": FILL_LINE, "count": 6}], checked=7),
    Test("graphs", "in_bounds", options="--mode=guard", guarded=7),
    Test("graphs", "queries", checked=1),
    Test("graphs", "user_objects", checked=2, unchecked=1, gap="user objects"),
    Test("graphs", "replay_after_free", [{**STALE_FILL, "count": 64}, STALE_IN_MEMORY], checked=6),
    Test("graphs", "transfers_after_free", [{**STALE, "access": way, "count": 2} for way in ("read", "write")]),
    Test("graphs", "owned", checked=4),
    Test("graphs", "owned_overflow", [{**FILL_OVERFLOW, "count": 2}], checked=4),
    Test("graphs", "owned_freed", [{**STALE_FILL, "count": 64}], checked=2),
    Test("graphs", "owned_beyond_graph", checked=2),
    Test("graphs", "owned_freed_by_graph", [{**STALE_FILL, "count": 32}], checked=3),
    Test("graphs", "owned_neighbours"),
    Test("graphs", "owned_race", [{**STALE_FILL, "note": "the node that frees it does not depend on this one"}]),
    Test("graphs", "other_memory", checked=6),
    Test("graphs", "other_memory_overflow", [{**FILL_OVERFLOW, "count": 1}], checked=6),
    Test("graphs", "other_memory_and_operation"),
    Test("graphs", "gpu_in_bounds", checked=5),
    Test("graphs", "gpu_overflow", [{**FILL_OVERFLOW, "count": 4}], checked=5),
    Test("graphs", "gpu_other_memory_in_flight", checked=1),
    Test("graphs", "gpu_attributes", checked=6),
    Test("graphs", "gpu_node_removed", checked=1, unchecked=1, gap="removed"),
    Test("lifetimes", "sparse_mappings", checked=5),
    Test("lifetimes", "never_mapped", [{**OVERFLOW, "offset": 4 * MIB, "object": {"size": 4 * MIB}}]),
    Test("lifetimes", "unmapped", [{**STALE, "count": 2}]),
    Test("lifetimes", "gpu_shares", checked=1),
    Test("lifetimes", "gpu_shares", checked=1, options=NATIVE),
    Test("lifetimes", "shared_overflow", [FILL_OVERFLOW]),
    Test("surroundings", "free_after_reset", [{"kind": "double-free", "count": 2}], checked=2, same_output=True),
    Test("surroundings", "execs", [{**OVERFLOW, "count": 8}], checked=2),
    Test("surroundings", "attributes"),
    Test("surroundings", "managed_calls", checked=1),
    Test("surroundings", "peers", checked=1),
    Test("surroundings", "tensor_maps", checked=1),
    Test("surroundings", "unused_tensor_maps", checked=1, gap="a tensor map reaches outside its object"),
    Test("nested", "launches", guarded=1, gap="launch"),
]
for options in "", NATIVE:
    TESTS += [
        Test("lifetimes", "neighbours", checked=1200, options=options),
        Test("lifetimes", "loaded_overflow", [{**OVERFLOW, "count": 8}], options=options),
        Test("lifetimes", "reused", [{**STALE, "count": 4}] * 2, options=options),
        Test("lifetimes", "large_reused", [{**STALE, "count": 3}] * 2, options=options),
        Test("lifetimes", "stale_interior", [{**STALE, "count": 4}], options=options),
        Test("lifetimes", "held_calls", [{**STALE, "count": 4}, *[{"kind": "double-free"}] * 2], options=options),
        Test("lifetimes", "quarantine_turns_over", checked=48, options=options),
    ]

# Each of these takes some or all of the address ranges, or stands between gpusan and the program.
for program, wrapper in [
    ("surroundings_asan", ("env", "ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0:verify_asan_link_order=0")),
    ("surroundings", ("prlimit", f"--as={1 << 40}")),
    ("surroundings", ("prlimit", "--stack=unlimited")),
    ("surroundings", ("gdb", "-batch", "-ex", "run", "--args")),
]:
    TESTS.append(Test(program, "overflow", [{**OVERFLOW, "count": 8}], checked=1, wrapper=wrapper))


def marked_faults(source: str = "faults.cu") -> dict[str, list[dict]]:
    """The errors of each scenario, from the file's comments. One on a line of its own is about the next line."""
    faults = defaultdict(list)
    for number, line in enumerate(Path(__file__).with_name(source).read_text().splitlines(), 1):
        if "// FAULT " not in line:
            continue
        scenario, reports = line.split("// FAULT ")[1].split(": ")
        for fields in reports.split(";"):
            error = {"kind": "out-of-bounds", "space": "global", "line": number + line.lstrip().startswith("//")}
            for name, text in (pair.split("=") for pair in fields.split()):
                holder = error.setdefault("object", {}) if name.startswith("object.") else error
                holder[name.removeprefix("object.")] = None if not text else text if text[0].isalpha() else int(text)
            faults[scenario].append(error)
    return faults


IDIOMS = "arithmetic", "offsets", "on_chip", "control", "clusters", "rounding", "trips", "large"
TESTS += [Test(program, name) for program in PROGRAMS if program.startswith("idioms") for name in IDIOMS]
TESTS += [Test("idioms", "thrust"), Test("idioms_older", "thrust")]
TESTS += [
    Test(program, name, errors)
    for program in PROGRAMS
    if program.startswith("faults")
    for name, errors in marked_faults().items()
]


def both_ways(program: str, scenario: str, errors: list[dict]) -> list[Test]:
    return [Test(program, scenario, errors), Test(program, f"{scenario}_correct")]


for scenario, errors in marked_faults("touches.cu").items():
    TESTS += both_ways("touches", scenario, errors)
    # Under -G, pointers come from calls, so fewer places have room for a record of their own.
    places = [{"line": error["line"], "access": error["access"]} for error in errors]
    # There, the library takes too long to compile, and the warpgroups fail without gpusan too.
    if scenario not in ("parameter", "library", "warpgroups", "tensors", "stale_tensors") and "map" not in scenario:
        TESTS += both_ways("touches_debug", scenario, places)
TESTS += [Test("touches", "tensors", marked_faults("touches.cu")["tensors"], options="--cross-object=allow")]
TESTS += [Test("touches", "stepping_map", gap="has element strides")]
TESTS += [Test("touches", "handed_map_correct", gap="builds tensor maps for other kernels")]
TESTS += [Test("touches_debug", "parameter_correct", options="--no-proofs", gap="__grid_constant__")]
ACROSS_UNITS = marked_faults("units.cu")["across"] + marked_faults("units_library.cu")["across"]
for program in "units", "units_older", "units_cubin", "units_debug":
    TESTS += both_ways(program, "across", ACROSS_UNITS)
TESTS += [
    Test("units_optimised", "across_correct", gap="from machine code"),
    Test("units_optimised_lines", "across_correct"),
]

TRAVELLING = marked_faults("travel.cu")
for program in "travel", "travel_older", "travel_debug":
    # -G keeps structs in memory, and copies them word by word.
    left_out = ("pointed", "results", "stored", "scopes") if program == "travel_debug" else ("pointed",)
    TESTS += [Test(program, name, errors) for name, errors in TRAVELLING.items() if name not in left_out]
    TESTS += [Test(program, "correct"), Test(program, "heap_in_use"), Test(program, "deep", gap="deeper than checks")]
TESTS += [
    Test("travel", "pointed", TRAVELLING["pointed"]),
    Test("travel", "chosen", checked=2),
    Test("travel", "cast", checked=1),
    Test("travel_debug", "chosen", guarded=2, gap="addresses its module does not show"),
]

# These look at the whole device's free memory, so they run one at a time.
SOLITARY_TESTS = [
    Test("surroundings", "full_device"),
    Test("surroundings", "full_device", options=NATIVE),
    Test("errors", "resets", [{**OVERFLOW, "count": 16}], checked=2),
    Test("footprint", "mixed_sizes", most_bytes=lambda plain: 1.01 * plain + 32 * MIB, same_output=False),
    Test("footprint", "middle_sizes", most_bytes=lambda plain: 1.15 * plain, same_output=False),
    Test("footprint", "million_objects", most_bytes=lambda plain: 2 * plain, same_output=False),
]
