# expect: kind=use-after-free
# needs: gpu, torch, triton
"""A Triton kernel on a side stream reads a temporary, whose memory the next kernel on the main stream writes."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + index, mask=index < count)  # BUG
    tl.store(target + index, 2 * values, mask=index < count)


bug = sys.argv[1] == "bug"
side, main = torch.cuda.Stream(), torch.cuda.current_stream()
ones, result = torch.ones(1000, device="cuda"), torch.empty(1000, device="cuda")
temporary = ones + 1
side.wait_stream(main)
with torch.cuda.stream(side):
    double[(4,)](temporary, result, 1000, BLOCK=256)
del temporary
following = torch.empty(1000, device="cuda")
if not bug:
    main.wait_stream(side)
double[(4,)](ones, following, 1000, BLOCK=256)
torch.cuda.synchronize()
assert result.sum().item() == 4000 or bug
