# expect: clean
# needs: gpu, torch, triton
"""Tables of tensors that are dropped as soon as their launch is queued, on two streams and in a graph's replays."""

import torch
import triton
import triton.language as tl


@triton.jit
def add_ends(total, table, length, BIAS: tl.constexpr):
    source = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.atomic_add(total, tl.load(source + BIAS) + tl.load(source + BIAS + length - 1))


def add_temporaries(total, length, bias):
    parts = [torch.ones(length, device="cuda") for _ in range(5)]
    table = torch.tensor([part.data_ptr() - 4 * bias for part in parts]).pin_memory().cuda(non_blocking=True)
    add_ends[(len(parts),)](total, table, length, bias)


totals, streams = torch.zeros(2, 4, device="cuda"), [torch.cuda.Stream(), torch.cuda.Stream()]
for bias in 0, 1, 40:
    add_temporaries(totals[0].clone(), 128, bias)
torch.cuda.synchronize()
for turn in range(600):
    with torch.cuda.stream(streams[turn % 2]):
        if turn < 2:
            torch.cuda._sleep(200_000_000)
        add_temporaries(totals[turn % 2], 128 * (1 + turn % 7), (0, 1, 40)[turn % 3])
torch.cuda.synchronize()
assert totals[:, 0].tolist() == [3000, 3000]

total, table = torch.zeros(4, device="cuda"), torch.zeros(1, dtype=torch.int64, device="cuda")
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    add_ends[(1,)](total, table, 128, 0)
for turn in range(50):
    source = torch.ones(128 * (1 + turn % 5), device="cuda")
    table.fill_(source.data_ptr())
    graph.replay()
    del source
assert total[0].item() == 100
