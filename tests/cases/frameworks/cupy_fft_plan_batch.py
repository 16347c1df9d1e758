# expect: kind=out-of-bounds access=write
# needs: gpu, cupy
"""A plan for full batches is used for the last one too, which has a signal fewer."""

import sys

import cupy
from cupy.cuda import cufft

bug = sys.argv[1] == "bug"
batch, length = 8, 100
plan = cufft.Plan1d(length, cufft.CUFFT_C2C, batch)
signals = cupy.ones((batch - 1 if bug else batch, length), "complex64")
plan.fft(signals, signals, cufft.CUFFT_FORWARD)  # BUG
assert bug or abs(signals[-1, 0].item() - length) < 0.01
