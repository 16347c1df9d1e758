"""What gpusan must say about guesses.cu."""

from expectations import USUAL, Test

PROGRAMS = {"guesses": ("guesses.cu", USUAL)}
ROW = 64
GATHER, SCATTER, APPLY = (f"{name}(Step const*, int, int*)" for name in ("gather", "scatter", "apply_stages"))


def in_both(kind: str, **fields: object) -> list[dict]:
    """One trip of one thread is faulty, in each of two kernels."""
    error = {"kind": kind, "count": 1, "object": {"size": ROW}, **fields}
    return [{**error, "kernel": GATHER, "access": "read"}, {**error, "kernel": SCATTER, "access": "write"}]


def stale(memory: str) -> list[dict]:
    """A freed block of a pool can still be read, so the call is made. Elsewhere its virtual table reads as null."""
    error = {"kind": "use-after-free", "object": {"size": ROW}, "kernel": APPLY}
    call = {**error, "offset": 8} if memory == "pool" else {"kind": "wild-access", "kernel": APPLY}
    return [{**error, "kernel": GATHER, "offset": ROW - 4}, {**error, "offset": 0}, call]


FAULTS = {
    "correct": [],
    "virtual": [],
    "overflow": in_both("out-of-bounds", offset=ROW),
    "underflow": in_both("out-of-bounds", offset=-4),
    "askew": in_both("misaligned", offset=2),
    "jump": in_both("out-of-bounds", hit={"size": ROW}),
}
TESTS = [
    Test("guesses", f"{memory}_{fault}", errors)
    for memory in ("tagged", "managed", "pool", "heap")
    for fault, errors in (FAULTS | {"stale": stale(memory)}).items()
]
