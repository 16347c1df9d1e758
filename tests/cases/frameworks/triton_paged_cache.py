# expect: kind=out-of-bounds access=write
# needs: gpu, torch, triton
"""A paged cache finds its pages by their addresses. The last page of an expandable segment's tensor is too short."""

import os
import sys

os.environ["PYTORCH_ALLOC_CONF"] = "expandable_segments:True"
import torch
import triton
import triton.language as tl


@triton.jit
def append_tokens(pages, slots, tokens, PAGE: tl.constexpr, WIDTH: tl.constexpr):
    token, column = tl.program_id(0), tl.arange(0, WIDTH)
    slot = tl.load(slots + token)
    page = tl.load(pages + slot // PAGE).to(tl.pointer_type(tl.float32))
    tl.store(page + slot % PAGE * WIDTH + column, tl.load(tokens + token * WIDTH + column))  # BUG


capacity, page, width = 40_008, 16, 32
cache = torch.zeros(capacity, width, device="cuda")
pages = torch.tensor([cache[first:].data_ptr() for first in range(0, capacity, page)], device="cuda")
end = capacity + (sys.argv[1] == "bug")
slots = torch.arange(end - 40, end, dtype=torch.int32, device="cuda")
append_tokens[(len(slots),)](pages, slots, torch.ones(len(slots), width, device="cuda"), page, width)
assert cache[-39:].sum().item() == 39 * width
