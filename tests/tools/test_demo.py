"""test_demo.py BUILD: the script of `make demo` must show a report that points into its example."""

import sys
from pathlib import Path

import gpu
import opencl
from programs import run

if not opencl.is_available("pocl"):
    print("skipped: the demo needs PoCL")
    sys.exit(gpu.SKIPPED)

root = Path(__file__).resolve().parents[2]
demo = run("examples/demo", sys.argv[1], cwd=root, stdout=None)
print(demo.stderr)
if "examples/blur.cu" in demo.stderr:
    wanted = ["error: out-of-bounds read of 4 bytes", "after the end of a 1228800-byte object"]
else:
    wanted = ["error: out-of-bounds", "0 bytes after the end of a 48-byte", "counts", "examples/histogram.c:"]
missing = [part for part in [*wanted, "gpusan: 1 error; 1 launch"] if part not in demo.stderr]
sys.exit(f"the report lacks {missing}" if missing else demo.returncode)
