# expect: kind=use-after-free
# needs: gpu, cupy
"""An array that a captured kernel reads is replaced by a new one, where it should have been overwritten."""

import sys

import cupy

bug = sys.argv[1] == "bug"
with cupy.cuda.Stream(non_blocking=True) as stream:
    values, total = cupy.ones(4096, dtype=cupy.float32), cupy.zeros(4096, dtype=cupy.float32)
    total += values * 1
    stream.begin_capture()
    total += values * 1
    graph = stream.end_capture()
    if bug:
        values = cupy.full(4096, 2, dtype=cupy.float32)
    else:
        values.fill(2)
    graph.launch(stream)  # BUG
    assert float(total[0]) == 3 or bug
