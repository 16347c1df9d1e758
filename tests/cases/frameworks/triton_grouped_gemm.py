# expect: kind=out-of-bounds access=read
# needs: gpu, torch, triton
"""A grouped product is told that one group has more rows than its matrix, so it reads the next group's."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def grouped_product(a_table, b_table, c_table, rows, a_rows, N: tl.constexpr, TILE: tl.constexpr):
    group = tl.program_id(0)
    a = tl.load(a_table + group).to(tl.pointer_type(tl.float16))
    b = tl.load(b_table + group).to(tl.pointer_type(tl.float16))
    c = tl.load(c_table + group).to(tl.pointer_type(tl.float16))
    column = tl.arange(0, N)
    right = tl.load(b + column[:, None] * N + column[None, :])
    for first in range(0, tl.load(a_rows + group), TILE):
        row = first + tl.arange(0, TILE)
        left = tl.load(a + row[:, None] * N + column[None, :])  # BUG
        product = tl.dot(left, right).to(tl.float16)
        tl.store(c + row[:, None] * N + column[None, :], product, mask=row[:, None] < tl.load(rows + group))


def table_of(tensors):
    return torch.tensor([tensor.data_ptr() for tensor in tensors], device="cuda")


def on_device(numbers):
    return torch.tensor(numbers, dtype=torch.int32, device="cuda")


rows, width = [128, 64, 192, 256], 64
a = [torch.full((count, width), k + 1, dtype=torch.float16, device="cuda") for k, count in enumerate(rows)]
b = [torch.ones(width, width, dtype=torch.float16, device="cuda") for _ in rows]
c = [torch.empty_like(left) for left in a]
stated = [128, 128, 192, 256] if sys.argv[1] == "bug" else rows
grouped_product[(len(rows),)](table_of(a), table_of(b), table_of(c), on_device(rows), on_device(stated), width, 64)
assert all(torch.equal(result, left * width) for result, left in zip(c, a, strict=True))
