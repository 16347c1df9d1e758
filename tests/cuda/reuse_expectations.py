"""What gpusan must say about a pool's blocks that are reused across streams, or dropped while a graph has them."""

from expectations import USUAL, Test

PROGRAMS = {
    "reuses": ("reuses.cu", USUAL),
    "reuses_no_ptx": ("reuses.cu", "-gencode arch=compute_{cc},code=sm_{cc}"),
}

COPY_SOME, ADD_IF = "copy_some(int*, int const*, int)", "add_if(int*, int const*, int const*)"


def race(old_bytes: int = 256, new_bytes: int = 256, **fields: str) -> list[dict]:
    fields = fields or {"kernel": COPY_SOME}
    old = {"size": old_bytes, "pool": "nvtx"}
    return [
        {"kind": "use-after-free", "access": "read", "count": 1, "object": old, "reuse": {"size": new_bytes}, **fields}
    ]


def dropped(size: int = 256, reuse: dict | None = None, **fields: str) -> list[dict]:
    fields = fields or {"kernel": COPY_SOME}
    return [
        {"kind": "use-after-free", "access": "read", "object": {"size": size}, "reuse": reuse, "hit": None, **fields}
    ]


ERRORS = {
    "kernel": race(),
    "offload": race(call="cudaMemcpyAsync"),
    "prefetch": race(),
    "split": race(old_bytes=768),
    "merged": race(new_bytes=1024),
    "unused_owner": race(),
    "on_data": race(kernel=ADD_IF),
    "after_many": race(),
    "after_result": race(),
    "staged": race(call="cudaMemcpyAsync"),
    "staged_in_turn": [],
    "ordered": [],
    "never_accessed": [],
    "input_dropped": dropped(),
    "input_replaced": dropped(512, {"size": 1024}),
    "input_dropped_in_capture": dropped(),
    "input_of_copy": dropped(256, {"size": 512}, call="cudaGraphLaunch"),
    "graph_races": race(),
    "inputs_kept": [],
    "input_updated": [],
}

TESTS = [
    *(Test(program, scenario, errors) for program in PROGRAMS for scenario, errors in ERRORS.items()),
    Test("reuses", "forgotten_among_streams", gap="too many or too old"),
    Test("reuses", "behind_flag", gap="the host could see"),
    Test("reuses", "kernel", options="--track-stream-ordered-races=no"),
]
