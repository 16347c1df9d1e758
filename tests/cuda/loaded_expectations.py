"""What gpusan must say about loaded.cu, whether its kernels are checked from PTX or from machine code."""

from expectations import MIB, USUAL, Test

PROGRAMS = {
    "loaded": ("loaded.cu", USUAL),
    "loaded_no_ptx": ("loaded.cu", "-gencode arch=compute_{cc},code=sm_{cc}"),
}


def both_accesses(kind: str, size: int, offset: int, count: int = 1, **fields: object) -> list[dict]:
    """The errors of `bump`, which reads an element and writes it."""
    error = {"kind": kind, "offset": offset, "count": count, "object": {"size": size}, **fields}
    return [{**error, "access": access} for access in ("read", "write")]


OVERFLOW, STALE = "out-of-bounds", "use-after-free"
LARGE, DEEP, BLOCK = 2 * MIB, 2 * MIB - 4000, 256
SCENARIOS = {
    "deep_correct": [],
    "deep_overflow": both_accesses(OVERFLOW, LARGE, LARGE, 5),
    "deep_stale": both_accesses(STALE, LARGE, DEEP, 4),
    "owned_correct": [],
    "owned_overflow": both_accesses(OVERFLOW, LARGE, LARGE, 2),
    "owned_stale": both_accesses(STALE, LARGE, DEEP, 2),
    "packed_overflow": both_accesses(OVERFLOW, BLOCK, BLOCK, hit={"size": BLOCK}),
    "interior_overflow": both_accesses(OVERFLOW, BLOCK, BLOCK),
    "packed_stale": both_accesses(STALE, BLOCK, 8),
    "interior_stale": both_accesses(STALE, BLOCK, 88),
    "in_turn_correct": [],
    "in_turn_overflow": both_accesses(OVERFLOW, 64, 64),
    "unbranched_correct": [],
    "unbranched_overflow": both_accesses(OVERFLOW, BLOCK, BLOCK)[:1],
    "replayed_correct": [],
    "replayed_stale": both_accesses(STALE, BLOCK, 252),
    "far_ahead_correct": [],
    "far_ahead_overflow": both_accesses(OVERFLOW, 60, 60, 2),
    "gpu_beside_waiter": [],
    "twin_comes_first": both_accesses(OVERFLOW, LARGE, LARGE),
}
TESTS = [Test(program, name, errors) for program in PROGRAMS for name, errors in SCENARIOS.items()]
for program in PROGRAMS:
    TESTS += [
        Test(program, "packed_correct", options="--require-exact"),
        Test(program, "packed_biased", gap="taken to be on purpose"),
        Test(program, "gpu_handed_newer_block", gap="taken to be on purpose"),
    ]
