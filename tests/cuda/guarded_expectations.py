"""What gpusan must say about launches that run unchanged, and about pools and ranges that use NVTX."""

from dataclasses import replace
from pathlib import Path

from expectations import FILL_LINE, OVERFLOW, USUAL, Test

NO_PTX = "-gencode arch=compute_{cc},code=sm_{cc}"
PROGRAMS = {
    "guarded": ("guarded.cu", USUAL),
    "guarded_no_ptx": ("guarded.cu", NO_PTX),
    "guarded_per_thread": ("guarded.cu", NO_PTX + " --default-stream per-thread"),
    "vendors": ("vendors.cu", USUAL + " -lcublas -lcusparse"),
    "pools": ("pools.cu", USUAL),
    "ranges": ("ranges.cu", USUAL),
}

LINES = Path(__file__).with_name("guarded.cu").read_text().splitlines()


def launched(mark: str) -> dict:
    return {"stack": [{"line": next(n for n, line in enumerate(LINES, 1) if line.endswith(f"// {mark}"))}]}


def ranges(name: str, options: str, checked: int, unchecked: int) -> Test:
    return Test("ranges", name, checked=checked, unchecked=unchecked, gap="--nvtx-include", options=options)


ZONE = {**OVERFLOW, "red_zone": True}
IN_POOL = {"size": 128, "pool": "nvtx"}
POKE, LOOK, FILL = "poke(char*, long)", "look(int*, int const*, long)", "fill(int*)"
FILL_AFTER = {
    **ZONE,
    "kernel": FILL,
    "offset": 128,
    "size": 4,
    "object": {"size": 128, "argument": 1},
    "suspects": None,
}
AFTER = {
    **ZONE,
    **launched("AFTER"),
    "kernel": POKE,
    "offset": 1001,
    "size": 1,
    "object": {"size": 1001, "argument": 1},
}
FAULT = {"kind": "wild-access", "kernel": POKE, "suspects": None}
READ_FAULT = {**FAULT, "kernel": LOOK}
STALE = {"kind": "use-after-free", "object": {"argument": 2}}
PAGES, SYNC = "--guard-pages", "--sync"


def scenario(name: str, errors: list[dict] | None = None, options: str = "", **fields) -> Test:
    """The emulator runs the program "guarded", and a scenario that needs a GPU takes the other."""
    program = "guarded_no_ptx" if name.startswith("gpu_") else "guarded"
    return Test(program, name, errors or [], checked=0, options=f"--mode=guard {options}".strip(), **fields)


SCENARIOS = [
    scenario("edges", guarded=40, gap="can miss reads"),
    scenario("edges", guarded=40, options=PAGES),
    scenario("edges", guarded=40, options=f"{PAGES} --guard-side=start {SYNC}"),
    scenario("edges", unchecked=40, options="--allocator=native"),
    scenario("churn", guarded=120),
    scenario("unused_stale_pointers", guarded=3, gap="points to freed memory"),
    scenario("during_capture", guarded=2),
    scenario("during_capture", guarded=2, options=SYNC),
    scenario("one_byte_after", [{**AFTER, "suspects": None}], guarded=3),
    scenario("one_byte_after", [AFTER], guarded=3, options=PAGES),
    scenario("one_byte_after", guarded=2, unchecked=1, options="--kernel-name-exclude=kns=poke"),
    scenario("before", [{**ZONE, "kernel": POKE, "offset": -3, "size": 1, "object": {"size": 512}}], guarded=1),
    scenario("large", [{**ZONE, "offset": 3000010, "object": {"size": 3000000}}], guarded=1),
    scenario("long_overflow", [{**ZONE, "offset": 400, "object": {"size": 400, "argument": 2}}], guarded=1),
    scenario("through_memory", [{**FILL_AFTER, "kernel": "fill_indirectly(int**)", "object": {"argument": None}}]),
    scenario("then_aborts", [FILL_AFTER], guarded=1),
    scenario("never_waits", [FILL_AFTER], guarded=1),
    scenario("then_freed_in_stream", [FILL_AFTER], guarded=1),
    scenario("late_in_a_loop", [{**FILL_AFTER, "kernel": POKE, "size": 1}], guarded=3000),
    scenario("in_graph", [{**FILL_AFTER, "suspects": [{"kernel": FILL}, {"kernel": LOOK}]}], guarded=3),
    scenario("in_graph", [FILL_AFTER], guarded=3, options=SYNC),
    scenario("writes_freed", [{**STALE, "access": "write", "offset": 0, "size": 4}], guarded=1),
    scenario("reads_freed", [{**STALE, "kernel": LOOK}], guarded=1),
    scenario("faults", [{**FAULT, **launched("FAULT")}]),
    scenario("faults", [{**FAULT, **launched("FAULT")}], options=SYNC),
    scenario("faults_in_graph", [{"kernel": None, "suspects": [{"kernel": FILL}, {"kernel": POKE}, {"kernel": LOOK}]}]),
    scenario("faults_in_graph", [FAULT], unchecked=1, options=SYNC),
    scenario("chain", guarded=9),
    scenario("chain", guarded=9, options=SYNC),
    scenario("faults", [{**FAULT, **launched("FAULT")}], options="--force-blocking-launches", guarded=2),
    scenario("faults_after_graph", [{**FAULT, **launched("FAULT")}], options=SYNC),
    scenario("reads_after", guarded=1),
    scenario("reads_after", [READ_FAULT], options=PAGES),
    scenario("reads_after_odd_size", [READ_FAULT], options=f"{PAGES} --guard-alignment=16"),
    scenario("reads_before", [READ_FAULT], options=f"{PAGES} --guard-side=start"),
]

TESTS = [
    *SCENARIOS,
    *(replace(test, program="guarded_per_thread") for test in SCENARIOS if test.scenario in ("churn", "then_aborts")),
    scenario("gpu_partners", guarded=3),
    scenario("gpu_partners", guarded=3, wrapper=("env", "CUDA_MODULE_LOADING=EAGER")),
    scenario("gpu_faults_in_two_streams", [{"suspects": [{"kernel": "nap(int)"}, {"kernel": POKE}]}]),
    scenario("gpu_faults_in_two_streams", [FAULT], options=SYNC),
    Test("vendors", "correct", checked=0),
    Test("vendors", "correct", checked=0, options=PAGES),
    Test("vendors", "sparse", checked=0, gap="NVIDIA"),
    Test("vendors", "lacks_an_element", [{"operand": "C", "size": 16384, "object": {"size": 16380}}]),
    Test("vendors", "lacks_an_element", [{**ZONE, "offset": 16380, "size": 4}], options="--check-host-calls=no"),
    Test(
        "vendors", "lacks_half", [{**ZONE, "offset": 32768, "object": {"size": 32768}}], options="--check-host-calls=no"
    ),
    Test("pools", "correct", checked=6),
    Test(
        "pools",
        "into_neighbour",
        [{**OVERFLOW, "line": FILL_LINE, "offset": 128, "object": IN_POOL, "hit": {"pool": "nvtx"}}],
    ),
    Test("pools", "into_neighbour", checked=1, wrapper=("env", "NVTX_INJECTION64_PATH=/dev/null")),
    Test("pools", "shrunk", [{**OVERFLOW, "offset": 128, "object": {"size": 128}}]),
    Test("pools", "given_back", [{"kind": "use-after-free", "object": {"size": 128}}]),
    Test("pools", "reset", [{"kind": "use-after-free", "object": {"size": 128}}]),
    Test("ranges", "nested", checked=5),
    ranges("nested", "--nvtx-include=step/", 3, 2),
    ranges("nested", "--nvtx-exclude=step/", 2, 3),
    ranges("nested", "--nvtx-include=step/ --nvtx-exclude=inner]", 2, 3),
    ranges("nested", "--nvtx-include=[step/+/inner", 1, 4),
    ranges("nested", "--nvtx-include=step/inner", 0, 5),
    ranges("nested", "--nvtx-include=step/ -s1 -c1", 1, 4),
    ranges("domains", "--nvtx-include=mine@step/", 2, 2),
    ranges("domains", "--nvtx-include=step/", 2, 2),
    ranges("domains", "--nvtx-include=regex:m.*@st[a-z]+/", 2, 2),
    ranges("started", "--nvtx-include=epoch", 2, 2),
    ranges("started", "--nvtx-include=épreuve,epoch", 1, 3),
    ranges("started", "--nvtx-include=thread/", 1, 3),
    ranges("graph", "--nvtx-include=step/", 1, 2),
    replace(ranges("overflow", "--nvtx-include=step/", 1, 1), errors=[{**OVERFLOW, "line": FILL_LINE}]),
]

SHARED_POOLS = Path(__file__).with_name("shared_pools.cuh").read_text().splitlines()
SHARED_LINE = next(number for number, line in enumerate(SHARED_POOLS, 1) if line.endswith("// SHARED"))
FROM_OWNER = {"note": "another process allocated it, and shared it with this one", "object": {"size": 128}}
BY_OWNER = [{}, {}, {"line": SHARED_LINE}]
SHARED_ERRORS = {
    "changes": [{**OVERFLOW, **FROM_OWNER, "object": {"size": 128, "allocated": BY_OWNER}}],
    "first_block": [{**OVERFLOW, **FROM_OWNER, "offset": 128}],
    "transfers": [{**FROM_OWNER, "access": "read", "size": 132}, {**FROM_OWNER, "access": "write", "offset": 4}],
    "mappings": [{**OVERFLOW, **FROM_OWNER, "offset": 128, "count": 1}],
    "given_back": [{**FROM_OWNER, "kind": "use-after-free"}],
    "freed": [{**FROM_OWNER, "kind": "use-after-free", "object": {"size": 4096}}],
}
for name, errors in SHARED_ERRORS.items():
    TESTS += [Test("pools", f"shared_{name}", errors, options=options) for options in ("", "--allocator=native")]
