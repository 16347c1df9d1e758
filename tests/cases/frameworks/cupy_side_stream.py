# expect: kind=use-after-free
# needs: gpu, cupy
"""An array from one stream's pool is dropped while another stream has yet to read it."""

import sys

import cupy

bug = sys.argv[1] == "bug"
first, second = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
with first:
    values = cupy.ones(4096, dtype=cupy.float32)
second.wait_event(first.record())
with second:
    doubled = values * 2  # BUG
del values
if not bug:
    first.wait_event(second.record())
with first:
    others = cupy.full(4096, -1, dtype=cupy.float32)
cupy.cuda.Device().synchronize()
assert float(doubled.sum()) == 8192 or bug
