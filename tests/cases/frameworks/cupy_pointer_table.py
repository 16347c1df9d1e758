# expect: kind=out-of-bounds access=write
# needs: gpu, cupy
"""A kernel gets its rows through a table. One row is shorter than the others, and the next begins where it ends."""

import sys

import cupy

SOURCE = r"""
extern "C" __global__ void number(float *const *rows, float *const *ends, float *const *one_based) {
    int row = blockIdx.x, column = threadIdx.x;
    rows[row][column] = column;
    if (column == 0)
        rows[row][0] = 0 * (ends[row][-1] + one_based[row][1]);
}
"""

lengths = [256, 128 if sys.argv[1] == "bug" else 256, 256]
rows = [cupy.zeros(length, cupy.float32) for length in lengths]
starts = cupy.array([row.data.ptr for row in rows], cupy.uint64)
ends = cupy.array([row.data.ptr + row.nbytes for row in rows], cupy.uint64)
one_based = cupy.array([row.data.ptr - row.itemsize for row in rows], cupy.uint64)
cupy.RawKernel(SOURCE, "number")((len(rows),), (256,), (starts, ends, one_based))  # BUG
assert rows[0].sum() == sum(range(256))
