# expect: clean
# needs: gpu, triton
# options: --error-exitcode=0
"""An unmasked vector store straddles the end. That is an error, but the lanes inside must still be written."""

import torch
import triton
import triton.language as tl


@triton.jit
def double(out, x, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, 2 * tl.load(x + at, mask=at < n))


x, out = torch.ones(77, device="cuda"), torch.zeros(77, device="cuda")
double[(1,)](out, x, 77, 256)
assert out.sum().item() == 154
