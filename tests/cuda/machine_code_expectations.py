"""What gpusan must say about kernels that it checks from machine code."""

from dataclasses import replace

import crossing_expectations
import expectations
from expectations import USUAL, Test
from guarded_expectations import NO_PTX

# These programs run with no PTX too, in the scenarios that have no error outside global memory.
REUSED = {
    "launches": expectations,
    "kinds": expectations,
    "idioms": expectations,
    "units": expectations,
    "streams": expectations,
    "graphs": expectations,
    "crossings": crossing_expectations,
}
PROGRAMS = {
    "fallback": ("fallback.cu", USUAL),
    "fallback_older": ("fallback.cu", "-lineinfo"),
    "fallback_heap": ("fallback_heap.cu", USUAL),
    "constants": ("constants.cu", NO_PTX),
    "machine_code": ("machine_code.cu", NO_PTX),
    "machine_code_linked": ("machine_code.cu", NO_PTX + " -rdc=true"),
    "machine_code_hopper": ("machine_code.cu", "-gencode arch=compute_90a,code=sm_90a -DHOPPER"),
    **{
        f"machine_code_{name}": (module.PROGRAMS[name][0], module.PROGRAMS[name][1].replace(USUAL, NO_PTX))
        for name, module in REUSED.items()
    },
}

LIMITS = "checked from machine code"
CHANGED_IN_GRAPH = "__constant__ variables in a graph that could change them"


def past_end(access: str, size: int = 512, **fields) -> dict:
    error = {"kind": "out-of-bounds", "space": "global", "access": access, "size": 4, "offset": size}
    return error | {"object": {"size": size, **fields}}


LAST_THREAD = {"block": [1, 0, 0], "thread": [63, 0, 0]}
READ, WRITE = past_end("read"), past_end("write")
STALE_READ = {"kind": "use-after-free", "access": "read", "object": {"size": 512, "argument": 3}}
OVERFLOWS = {
    "argument": past_end("read", argument=3) | LAST_THREAD | {"kernel": "add_one(int*, int, int const*)", "count": 1},
    "table": past_end("read", argument=3),
    "select": READ,
    "phi": READ,
    "swap": WRITE,
    "offset": past_end("read", argument=4),
    "spill": READ,
    "registers": past_end("write", argument=1),
    "call": READ,
    "recursion": READ,
    "function_pointer": READ,
    "loaded": READ,
    "tagged": READ,
    "masked_index": past_end("read", 516) | {"size": 16, "offset": 512},
    "distance": past_end("read", argument=3),
    "variable": past_end("write", name="variable"),
    "constant": READ,
    "shared": READ | LAST_THREAD | {"space": "shared"},
    "generic": READ,
    "copy_async": READ,
    "unrolled": WRITE | {"count": 4},
    "batch": READ | {"count": 4},
    "atomics": past_end("atomic"),
    "full_block": past_end("read", 4096) | {"thread": [1023, 0, 0]},
    "graph": READ,
    "cooperative": WRITE,
}


def both_ways(program: str, overflows: dict[str, dict]) -> list[Test]:
    return [
        Test(program, scenario + suffix, errors, guarded=0, gap=LIMITS)
        for scenario, error in overflows.items()
        for suffix, errors in (("", []), ("_overflows", [error]))
    ]


def suits_machine_code(test: Test) -> bool:
    is_global = all(error.get("space", "global") == "global" and not error.get("line") for error in test.errors)
    return is_global and test.options in ("", "--no-proofs") and not test.guarded


class AnyNumber:
    def __eq__(self, other: object) -> bool:
        return isinstance(other, int)

    __hash__ = object.__hash__


def keeps_rounding(program: str) -> list[Test]:
    exact, lost = "--require-exact", "could change its rounding; so shared memory is held only"
    return [
        Test(program, "rounds", checked=3, options=exact),
        Test(program, "rounds_overflows", [WRITE | {"code_offset": AnyNumber()}], checked=3),
        Test(program, "stages", checked=3, gap=lost, options=exact, status=125),
        Test(program, "stages_overflows", [{"space": "shared", "code_offset": AnyNumber()}], gap="-fmad=false"),
        Test(program, "gathers", checked=3, proved=0, options=exact),
        Test(program, "proved", proved=3, options=exact),
        Test(program, "proved", proved=0, gap=lost, options="--no-proofs"),
        Test(program, "proved_until_overflow", [{"space": "shared"}], checked=3, proved=2, gap=lost),
    ]


TESTS = [
    Test("fallback", "correct", checked=3, gap="add_constants"),
    Test("fallback", "correct", checked=3, gap="its PTX was refused", options="--require-exact", status=125),
    Test("fallback", "overflows", [WRITE | {"line": 15}], checked=3),
    Test("fallback", "graph", guarded=2, gap=CHANGED_IN_GRAPH),
    *keeps_rounding("fallback"),
    *keeps_rounding("fallback_older"),
    Test("fallback", "weighs", checked=3),
    Test("fallback_older", "weighs", guarded=3, gap="-arch=native"),
    Test("fallback", "calls", checked=3),
    Test("fallback_older", "calls_proved", proved=3, options="--require-exact"),
    Test("fallback_older", "calls", guarded=3, gap="could change its rounding, and it has no machine code"),
    *both_ways("machine_code", OVERFLOWS),
    *both_ways("machine_code_linked", {name: OVERFLOWS[name] for name in OVERFLOWS if name != "function_pointer"}),
    Test("machine_code_linked", "function_pointer", gap="calls through pointers"),
    *both_ways("machine_code_hopper", {"cluster": WRITE, "warpgroups": WRITE}),
    Test("machine_code", "freed_in_table", [STALE_READ]),
    Test("machine_code", "racing_free", [STALE_READ]),
    Test("machine_code", "racing_free_of_unused_entry", checked=1),
    Test("machine_code", "own_heap_block", checked=1, gap="blocks from malloc in machine code"),
    Test("machine_code", "null", [{"kind": "wild-access", "access": "read"}]),
    Test("machine_code", "loaded_null", [{"kind": "wild-access", "access": "read"}]),
    Test("machine_code", "misaligned", [{"kind": "misaligned", "access": "read"}]),
    Test("machine_code", "runaway", [past_end("read", argument=2)]),
    Test("machine_code", "trap", [{"kind": "assertion", "trap": True}], gap="just before a trap"),
    Test("machine_code", "argument", checked=1, options="--require-exact"),
    Test(
        "machine_code",
        "argument_overflows",
        unchecked=1,
        options="--kernel-name-exclude=kns=add_one",
        same_output=False,
    ),
    *(
        replace(test, program=f"machine_code_{name}", gap=None, options="")
        for name, module in REUSED.items()
        for test in module.TESTS
        if test.program == name and suits_machine_code(test)
    ),
]
