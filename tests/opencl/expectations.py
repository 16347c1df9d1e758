"""What gpusan must say about each scenario of the programs in this folder."""

import re
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
SIZE = 400


@dataclass
class Test:
    program: str
    scenario: str
    errors: list[dict] = field(default_factory=list)  # in any order; a reported error must have these fields
    unchecked: int | None = 0
    gap: str = ""
    options: str = ""
    wrapper: str = ""  # a command between gpusan and the program
    launches: dict = field(default_factory=dict)  # counts of the summary
    same_output: bool = False
    only: tuple[str, ...] = ()  # the devices that it applies to
    modes: tuple[str, ...] = ("guard", "exact")  # with both, `unchecked` and `gap` are for guard mode
    if_exact: list[dict] | None = None  # the errors in exact mode, if they differ by more than their form

    def exact_errors(self):
        if self.if_exact or "guard" not in self.modes:
            return self.if_exact or self.errors
        return [
            {key: value for key, value in error.items() if key not in ("red_zone", "size")} for error in self.errors
        ]

    def __str__(self):
        return " ".join(part for part in (self.options, self.wrapper, self.program, self.scenario) if part)


def overflow(kernel, offset=SIZE, argument="p", **more):
    place = {} if offset is None else {"offset": offset}
    usual = {"kind": "out-of-bounds", "access": "write", "kernel": kernel, "red_zone": True, "note": None}
    return usual | place | {"object": {"argument_name": argument}} | more


def bad_call(call, kind="out-of-bounds", **more):
    return {"kind": kind, "call": call} | more


def line_of(file, text):
    return next(number for number, line in enumerate((HERE / file).read_text().splitlines(), 1) if text in line)


HISTORIES = re.findall(r'finish_as\("(\w+)"', (HERE / "residence.c").read_text())
SECOND_PLACE = [{}, {"line": line_of("attribution.c", "/* the second place */")}]
BUFFER_OVERRUNS = [
    bad_call("clEnqueueReadBuffer", access="read", offset=1, size=SIZE),
    bad_call("clEnqueueCopyBuffer", access="write", offset=0, size=SIZE + 1),
    bad_call("clEnqueueFillBuffer", offset=SIZE),
    bad_call("clEnqueueWriteBufferRect", offset=360, size=80),
    bad_call("clEnqueueMapBuffer", access="read", object={"size": SIZE}),
]
LEAKS = "--leak-check=full"
WITHOUT = shlex.join([sys.executable, str(HERE.parent / "tools/without.py")])
NO_LAYER, NO_PRELOAD = f"{WITHOUT} OPENCL_LAYERS", f"{WITHOUT} LD_PRELOAD"
POCL = ("cpu", "disguised")
MANY_RIVALS = "other launches that had the object may have done it instead"
SURVIVOR = """sh -c '"$@" || true' sh"""
STRICT = "env DISGUISE_STRICT=1"
NOT_DISGUISED = ("cpu", "nvidia")
GPUS = ("disguised", "nvidia")

GUARD_ONLY, EXACT_ONLY = ("guard",), ("exact",)
SAVE_PLAINLY, SAVE_CHECKED = f"{WITHOUT} LD_PRELOAD,OPENCL_LAYERS ./builds save_binary", "./builds save_binary"


def exact(scenario, errors=(), **more):
    return Test("builds", scenario, list(errors), modes=EXACT_ONLY, **more)


def on_line(kernel, line, **more):
    return overflow(kernel, red_zone=None, line=line, **more)


def crossing(scenario, errors=(), **more):
    return Test("crossing", scenario, list(errors), modes=EXACT_ONLY, **more)


def shortcut(scenario, kernel, line, checked, proved, **fields):
    error = {"kind": "out-of-bounds", "kernel": kernel, "line": line} | fields
    launches = {"checked": checked, "proved": proved}
    return Test("shortcuts", scenario, [error], modes=EXACT_ONLY, launches=launches)


def far_jump(line):
    return on_line("two", line, offset=None, hit={"size": SIZE, "offset": 12})


def after(first):
    """A wrapper that runs another command first, with a file and a cache for the two alone."""
    script = f'export XDG_CACHE_HOME=$(mktemp -d); export BINARY=$XDG_CACHE_HOME/binary; {first} && "$@"'
    return shlex.join(["sh", "-c", script + "; status=$?; rm -r $XDG_CACHE_HOME; exit $status", "sh"])


BOTH_OF_MOVE = [on_line("move", 4, argument="to"), on_line("move", 4, argument="from", access="read")]

TESTS = [
    exact("syntax_error"),
    exact("linked", [on_line("outer", 3, device_stack=[{"function": "put"}])]),
    exact("included", [on_line("stored", 2)]),
    exact("rebuilt"),
    exact("program_released_first", [on_line("early", 1)]),
    exact("load_binary", [on_line("cached", 1)], wrapper=after(SAVE_CHECKED), only=NOT_DISGUISED),
    exact(
        "load_binary",
        [overflow("cached", object={})],
        wrapper=after(SAVE_PLAINLY),
        gap="from a binary",
        only=NOT_DISGUISED,
    ),
    exact(
        "load_binary",
        [overflow("cached", object={})],
        wrapper=after(SAVE_PLAINLY) + " env 'DISGUISE_SOURCE=kernel void cached(global int *p, int at, int value) {}'",
        gap="from a binary",
        only=("disguised",),
    ),
    exact(
        "linked",
        [overflow("outer", object={})],
        wrapper=after("export GPUSAN_LIBCLANG=/no/such.so"),
        gap="no libclang",
        only=NOT_DISGUISED,
    ),
    exact(
        "included",
        [on_line("stored", 2)],
        wrapper="env XDG_CACHE_HOME=/dev/null/cache POCL_CACHE_DIR=/tmp/gpusan-test-pocl",
        only=NOT_DISGUISED,
    ),
    exact("kernel_calls_kernel", [overflow("outer")], gap="calls a kernel"),
    exact("straddle_then_guarded", [on_line("wide", 1, offset=SIZE - 4, size=8)], gap="calls a kernel"),
    exact("all_local_memory", gap="cannot take"),
    exact("quoted_definition", only=POCL),
    exact("private_tables", gap='"kernels": ["indirect"]', only=("cpu",)),
    exact("no_child_is_seen", [on_line("quiet", 1)]),
    exact("verdict_follows_arguments", [on_line("stamp", 3, count=1)]),
    shortcut("other_argument", "direct", 2, checked=4, proved=2, count=3),
    shortcut("other_size", "direct", 2, checked=2, proved=2),
    shortcut("other_shape", "direct", 2, checked=2, proved=2),
    shortcut("other_member", "boxed", 3, checked=2, proved=2),
    shortcut("other_data", "loaded", 4, checked=4, proved=0),
    shortcut("late_twins", "direct", 2, checked=2, proved=0),
    Test("shortcuts", "all_proved", wrapper="env DISGUISE_NO_TWIN=1", modes=EXACT_ONLY, launches={"proved": 1}),
    shortcut("many_lost", "lost", 5, checked=1200, proved=0, count=600),
    shortcut("lost_read", "lost_read", 6, checked=2, proved=0, access="read", offset=SIZE),
    crossing("from_start", [far_jump(3)]),
    crossing("from_start", options="--cross-object=allow"),
    crossing("out_of_order", options="--require-exact"),
    crossing("own_then_other", [far_jump(3)]),
    crossing("other_then_own", [far_jump(2)]),
    crossing("two_others", [far_jump(3)]),
    crossing("biased_overflow", [on_line("two", 3, object={"size": SIZE})]),
    crossing("biased_outside_blocks", [on_line("two", 3, object={"size": SIZE})], only=POCL),
    crossing("biased_into_freed", options="--require-exact"),
    crossing("into_freed", [on_line("two", 3, offset=None, hit=None)], options="--cross-object=allow"),
    crossing("biased_late", options="--no-proofs", gap="could not tell"),
    crossing("into_unpassed_buffer", [far_jump(3)], only=("cpu",)),
    crossing("into_unpassed_buffer", [on_line("two", 3, offset=None, hit=None)], only=GPUS),
    crossing("into_argument_late", [far_jump(17) | {"kernel": "far"}], options="--no-proofs"),
    crossing("trips_inside", launches={"proved": 3}),
    crossing(
        "trips_outside",
        [
            on_line("trip", 5, argument="b"),
            on_line("trip_by_bytes", 7, argument="b"),
            on_line("trip_in_group", 9, object={"name": "other"}),
        ],
    ),
    crossing("no_group_size", launches={"checked": 3}, only=("cpu",)),
    crossing("no_group_size", launches={"checked": 2}, gap='"kernels": ["sized"]', only=GPUS),
    crossing("beside_polling", launches={"checked": 3}, only=("cpu",)),
    crossing("beside_polling", launches={"checked": 2, "guarded": 1}, gap="may wait for it", only=GPUS),
    crossing("polling", launches={"checked": 4}, only=("cpu",)),
    crossing("polling", launches={"checked": 2}, gap='"kernels": ["waits", "waits_atomically"]', only=GPUS),
    crossing("guarded_into_parent", unchecked=1, gap="no room for red zones"),
    Test("attribution", "alternating", [overflow("second", SIZE + 8, count=1)]),
    Test("attribution", "by_data", [overflow("append", argument="log")]),
    Test("attribution", "repeated_until_exit", [overflow("append", argument="log")]),
    Test("attribution", "second_place", [overflow("first", -4, stack=SECOND_PLACE)]),
    Test("attribution", "twice_the_same", [overflow("first"), overflow("second")]),
    Test("attribution", "zone_to_zone", [overflow("move", argument="to", size=4)], if_exact=BOTH_OF_MOVE),
    Test(
        "attribution",
        "far_ends",
        [overflow("stamp", SIZE + 4092, size=4), overflow("stamp", -4096), overflow("tally", access="atomic")],
        if_exact=[on_line("stamp", 3, offset=SIZE + 4092, count=2), on_line("tally", 8, access="atomic")],
    ),
    Test("attribution", "two_queues", [overflow("second")]),
    Test("attribution", "out_of_order", [overflow("second")]),
    Test("attribution", "gated_queue", unchecked=None),
    Test("attribution", "killed_after_finish", [overflow("first")], wrapper=SURVIVOR),
    Test("attribution", "killed_after_read", [overflow("first")], wrapper=SURVIVOR),
    Test("attribution", "killed_after_event", [overflow("first")], wrapper=SURVIVOR),
    Test("attribution", "released_in_flight", [overflow("first")], options=LEAKS),
    Test("attribution", "never_waits", [overflow("first")], unchecked=None, options="--halt-on-error"),
    Test("attribution", "never_runs", unchecked=1, gap="gave no result"),
    Test("attribution", "threads", [overflow("second")], options=LEAKS),
    Test("attribution", "many_blocks", [overflow("stamp", SIZE + 12)]),
    Test("attribution", "read_on_other_queue", [overflow("first")]),
    Test(
        "attribution",
        "both_zones_wholly",
        [overflow("smear", size=4096), overflow("smear", -4096, size=4096)],
        if_exact=[on_line("smear", 7, offset=-4096, count=2048)],
    ),
    Test(
        "attribution", "far_ahead", [{"offset": SIZE, "note": MANY_RIVALS}], if_exact=[on_line("first", 2)], only=POCL
    ),
    Test("liveness", "cancelled", unchecked=None, only=POCL),
    Test("liveness", "refused_behind_gate"),
    Test("liveness", "overtaking", unchecked=None, wrapper="env POCL_MAX_PTHREAD_COUNT=2", only=POCL),
    Test("liveness", "context_ends_in_callback", wrapper="env POCL_MAX_PTHREAD_COUNT=1", only=POCL),
    Test("liveness", "forked_late", unchecked=1, gap="forked", only=POCL),
    Test("liveness", "forked_early", [overflow("first")], only=POCL),
    Test("neighbours", "threads_on_one_queue", unchecked=None),
    Test("neighbours", "after_unordered_launches", unchecked=None),
    Test("neighbours", "replaced_by_extension", unchecked=1, gap="an extension", only=("disguised",)),
    Test("residence", "overflows", [overflow(name, size=4) for name in HISTORIES]),
    Test("residence", "stays_inside", wrapper=STRICT),
    Test("residence", "stays_inside", wrapper=STRICT, modes=EXACT_ONLY),
    Test(
        "neighbours",
        "into_other_argument",
        [overflow("pair", None, "left")],
        if_exact=[{"access": "write", "hit": {}}, {"access": "read", "hit": {}}],
    ),
    Test("neighbours", "before_host_memory", [overflow("stamp", -4)]),
    Test("neighbours", "same_twice"),
    Test("neighbours", "with_parent", unchecked=1, gap="overlaps another argument", wrapper=STRICT),
    Test("neighbours", "atomics_on_two_queues", unchecked=None),
    Test("neighbours", "written_meanwhile"),
    Test("neighbours", "event_covers_results"),
    Test("neighbours", "read_only_pages"),
    Test("neighbours", "refused_launch"),
    Test("neighbours", "parent_released_first", options=LEAKS),
    Test("neighbours", "over_svm", [overflow("stamp")]),
    Test("host_errors", "buffer_overruns", BUFFER_OVERRUNS),
    Test("host_errors", "buffer_overruns", options="--check-host-calls=no"),
    Test(
        "host_errors",
        "image_overrun",
        [bad_call("clEnqueueReadImage", space="image"), bad_call("clEnqueueCopyImageToBuffer", size=128)],
        only=NOT_DISGUISED,
    ),
    Test("host_errors", "released_twice", [bad_call("clReleaseMemObject", "double-free")]),
    Test(
        "host_errors",
        "launched_after_release",
        [{"kind": "use-after-free", "kernel": "first"}],
        unchecked=None,
        modes=GUARD_ONLY,
    ),
    Test(
        "host_errors",
        "svm_calls",
        [
            bad_call("clEnqueueSVMMemcpy", offset=4),
            bad_call("clEnqueueSVMMemFill", "use-after-free"),
            bad_call("clSVMFree", "invalid-free"),
        ],
    ),
    Test(
        "host_errors",
        "queued_free",
        [overflow("stamp", 20, kind="use-after-free"), bad_call("clSVMFree", "double-free")],
        unchecked=1,
    ),
    Test("host_errors", "own_free_function", options=LEAKS),
    Test("host_errors", "freed_but_unused", unchecked=1, gap="freed SVM"),
    Test("host_errors", "host_overflows_svm", [bad_call("clSVMFree", offset=SIZE)]),
    Test(
        "host_errors", "leaks", [{"count": 1, "leaked_bytes": SIZE}, {"count": 3, "leaked_bytes": 600}], options=LEAKS
    ),
    Test("host_errors", "no_room", unchecked=1, gap="could not be added", only=("disguised",)),
    Test("host_errors", "still_mapped", unchecked=1, gap="still mapped", only=("disguised", "nvidia")),
    *(
        Test("answers", name, same_output=True)
        for name in ("flags", "sizes", "builds", "launches", "svm", "context_ends", "context_count")
    ),
    Test("answers", "images", same_output=True, only=NOT_DISGUISED),
    *(
        Test("opener", plugin, [overflow("stamp", count=1)], wrapper=wrapper, only=NOT_DISGUISED)
        for plugin in ("", "./plugin.so")
        for wrapper in ("", NO_LAYER)
    ),
    Test("opener", "", [overflow("stamp")], wrapper=NO_PRELOAD, only=("cpu",)),
    Test(
        "attribution",
        "zone_to_zone",
        [overflow("move", argument="to")],
        if_exact=BOTH_OF_MOVE,
        wrapper=NO_LAYER,
        only=NOT_DISGUISED,
    ),
]
