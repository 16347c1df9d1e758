# expect: kind=out-of-bounds access=write
# needs: gpu, cupy
"""A matrix's width is given as its largest column, so the transposed product writes past its result."""

import sys

import cupy
from cupyx.scipy import sparse

bug = sys.argv[1] == "bug"
rows = 30
columns = cupy.arange(rows, dtype="int32")
width = rows - 1 if bug else rows
matrix = sparse.csr_matrix((cupy.ones(rows), columns, cupy.arange(rows + 1, dtype="int32")), (rows, width))
sums = matrix.T @ cupy.ones(rows)  # BUG
assert bug or sums.sum().item() == rows
