"""What gpusan must say about traps and failed assertions."""

from pathlib import Path

from expectations import GUARD, LEAKS, USUAL, Test
from guarded_expectations import NO_PTX

PROGRAMS = {
    "aborts": ("aborts.cu", USUAL),
    "aborts_no_ptx": ("aborts.cu", NO_PTX),
    "aborts_older": ("aborts.cu", "-lineinfo"),
    "aborts_debug": ("aborts.cu", "-arch=sm_{cc} -G"),
    "aborts_linked": ("aborts.cu", NO_PTX + " -rdc=true"),
}

SOURCE = Path(__file__).with_name("aborts.cu")
LINES = SOURCE.read_text().splitlines()
UNWATCHED = "--kernel-name=kns=nothing"
BLOCKING = "env", "CUDA_LAUNCH_BLOCKING=1"


def at(mark: str) -> list[dict]:
    return [{"line": next(n for n, line in enumerate(LINES, 1) if line.endswith(f"// {mark}"))}]


def asserts(mark: str, expression: str, kernel: str, thread: int) -> dict:
    text = {"expression": expression, "file": str(SOURCE.resolve()), **at(mark)[0]}
    place = {"kernel": kernel, "block": [0, 0, 0], "thread": [thread, 0, 0], **at(mark)[0]}
    return {"kind": "assertion", "trap": None, "assertion": text, **place}


def traps(kernel: str, thread: int) -> dict:
    return {"kind": "assertion", "trap": True, "assertion": None, "kernel": kernel, "thread": [thread, 0, 0]}


def test(program: str, scenario: str, error: dict, mark: str = "", **more) -> Test:
    """A launch that the context's death cuts off may count as unchecked."""
    return Test(program, scenario, [{"stack": at(mark or scenario), "suspects": None} | error], unchecked=None, **more)


GATHER = asserts("GATHER", "index != COUNT", "gather(int*, int const*, int const*)", 37)
GATHER["assertion"]["function"] = "void gather(int *, const int *, const int *)"
VALIDATE = asserts("VALIDATE", 'values[place + threadIdx.x] < COUNT && "100% %s `sure`"', "validate(int const*)", 0)
SPREAD = VALIDATE | {"block": [1, 0, 1], "thread": [0, 1, 1]}
NODE = VALIDATE | {"thread": [1, 1, 0], "captured": at("CAPTURED")}
CONSTANT = asserts("CONSTANT", "values[threadIdx.x] < limit", "against_constant(int const*)", 5)
SUSPECTS = {"stack": None, "suspects": [{"stack": at("EARLIER")}, {"stack": at("LATER")}]}
TRAP = traps("trap_if_bad(int const*)", 41)

TESTS = [
    each
    for program in PROGRAMS
    for each in (
        Test(program, "passes", guarded=0),
        test(program, "among_checked", GATHER),
        test(program, "among_proved", SPREAD),
        test(program, "streams", VALIDATE),
        test(program, "traps", TRAP),
        test(program, "breaks", traps("break_if_bad(int const*)", 9)),
        test(program, "crowd", {"kind": "assertion", "trap": True, "kernel": "trap_at_once()"}),
        test(program, "callee", asserts("CALLEE", "value != COUNT", "talk_and_call(int*, int const*)", 2)),
        test(program, "constant", CONSTANT),
        test(program, "graph", NODE),
    )
]
TESTS += [
    test("aborts", "among_proved", SPREAD, options="--no-proofs"),
    test("aborts", "among_proved", SPREAD, wrapper=BLOCKING),
    test("aborts", "breaks", at("BREAK")[0]),
    test("aborts", "crowd", at("AT_ONCE")[0]),
    test("aborts", "replays", NODE),
    test("aborts", "replays", NODE, options="--sync"),
    *(test("aborts", scenario, GATHER, "LATER") for scenario in ("exits", "aborts", "is_killed")),
    test("aborts", "goes_on", TRAP | {"thread": [0, 0, 0]}, options=f"{LEAKS} --report-api-errors=all"),
    # These run unchanged, so only the driver's message and the launches in flight tell what happened.
    test("aborts", "callee", {"assertion": {"expression": "value != COUNT"}, "thread": [2, 0, 0]}, options=GUARD),
    test("aborts", "breaks", {"trap": True, "kernel": "break_if_bad(int const*)", "thread": None}, options=GUARD),
    test("aborts", "graph", NODE | {"captured": None}, options=GUARD),
    test("aborts", "exits", GATHER | SUSPECTS, "LATER", options=UNWATCHED),
    test("aborts", "among_checked", GATHER, options=f"{GUARD} --sync"),
    test("aborts", "among_checked", GATHER, options=GUARD, wrapper=BLOCKING),
    test("aborts", "among_checked", GATHER, options=f"{UNWATCHED} --sync"),
]
