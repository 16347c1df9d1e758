"""Host stacks that pass through the real CUDA runtime and nvcc's stubs. Needs nvcc, but no GPU."""

import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from harness import FOUND, HERE, SKIPPED, CommandTest, line_with

SOURCE = HERE / "programs/stacks.cu"
KERNELS = {"fill": "_Z4fillPi", "clear": "_Z5clearPi", "scale": "_ZN4math5scaleIiEEvPT_"}


class CudaStacks(CommandTest):
    def first_error(self, call):
        kernel = {"KERNEL": KERNELS[call]} if call in KERNELS else {}
        self.assert_result(self.gpusan_run("--json=report.jsonl", "./stacks", call, environment=kernel), FOUND)
        return self.records()[0]

    def check_build(self, *flags):
        self.gpusan = self.install("real", os.environ["STACK_LIBRARY"])
        subprocess.run(["nvcc", *flags, SOURCE, "-o", self.folder / "stacks"], check=True)
        for call, functions, runtime_call in (
            ("malloc", ["cudaAllocate()", "main"], "cudaMalloc"),
            ("memcpy", ["main"], "cudaMemcpy"),
            *((kernel, ["main"], None) for kernel in KERNELS),
        ):
            with self.subTest(call):
                error = self.first_error(call)
                self.assertEqual([frame.get("function") for frame in error["stack"]], functions)
                self.assertEqual(error.get("call"), runtime_call)
                line = line_with(SOURCE, f"// {call}") if "-g" in flags else None
                self.assertEqual(error["stack"][0].get("line"), line)
                self.assertEqual(error.get("line"), line if runtime_call else None)

    def test_plain(self):
        self.check_build()

    def test_debug(self):
        self.check_build("-g")

    def test_optimised_debug(self):
        self.check_build("-g", "-O2")

    def test_shared_runtime(self):
        libraries = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64"
        self.check_build("-O2", "-cudart=shared", f"-Xlinker=-rpath={libraries}")


if __name__ == "__main__":
    if not shutil.which("nvcc"):
        print("skipped: needs nvcc")
        sys.exit(SKIPPED)
    unittest.main()
