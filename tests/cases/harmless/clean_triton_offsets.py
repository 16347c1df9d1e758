# expect: clean
# needs: gpu, triton
"""Tensors are reached by their distances from the first, which Triton allows."""

import torch
import triton
import triton.language as tl


@triton.jit
def mark(first, distances, N: tl.constexpr):
    p = first + tl.load(distances + tl.program_id(0)) + tl.arange(0, N)
    tl.store(p, tl.load(p) + 1)


groups = [torch.zeros(256, device="cuda") for _ in range(4)]
distances = torch.tensor([(t.data_ptr() - groups[0].data_ptr()) // 4 for t in groups], device="cuda")
mark[(4,)](groups[0], distances, 256)
assert [int(t.sum()) for t in groups] == [256] * 4
