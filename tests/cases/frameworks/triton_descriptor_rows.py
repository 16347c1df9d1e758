# expect: kind=out-of-bounds
# needs: gpu, torch, triton
"""A descriptor that the kernel builds claims more rows than its tensor has."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, rows, B: tl.constexpr):
    tiles = tl.make_tensor_descriptor(out, [rows, B], [B, 1], [B, B])  # BUG
    tiles.store([0, 0], tl.full((B, B), 1.0, tl.float32))  # BUG


triton.set_allocator(lambda size, alignment, stream: torch.empty(size, device="cuda", dtype=torch.int8))
out, spare = torch.zeros(30, 32, device="cuda"), torch.zeros(1024, device="cuda")
fill[(1,)](out, 31 if sys.argv[1] == "bug" else 30, 32)
assert out.sum().item() == 30 * 32
