# expect: kind=out-of-bounds access=read
# needs: gpu, torch, triton
"""A descriptor that the kernel builds has the stride of a wider tensor, from which this one was copied."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def total(out, source, stride):
    tiles = tl.make_tensor_descriptor(source, [16, 32], [stride, 1], [16, 32])
    tl.store(out, tl.sum(tiles.load([0, 0])))  # BUG


bug = sys.argv[1] == "bug"
triton.set_allocator(lambda size, alignment, stream: torch.empty(size, device="cuda", dtype=torch.int8))
wide, out = torch.ones(16, 48, device="cuda"), torch.zeros(1, device="cuda")
narrow = wide[:, :32].contiguous()
total[(1,)](out, narrow, (wide if bug else narrow).stride(0))
assert out.item() == 16 * 32 or bug
