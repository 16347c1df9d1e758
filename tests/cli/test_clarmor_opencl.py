"""The built clarmor, with its real library, on OpenCL programs on PoCL."""

import os
import sys
import unittest
from pathlib import Path

import opencl
from harness import HERE, SKIPPED, CommandTest
from programs import run


class OnPoCL(CommandTest):
    def build(self, case):
        self.gpusan = Path(os.environ["GPUSAN"]).with_name("clarmor")
        source = HERE.parent / "cases/opencl" / f"{case}.c"
        run(os.environ["CC"], "-g", source, "-lOpenCL", "-o", self.folder / "app", status=0)

    def logged_total(self, *arguments):
        self.assert_result(self.gpusan_run("-l", *arguments), 0)
        return int((self.folder / "buffer_overflow_detector.out").read_text().splitlines()[-1].split()[4])

    def test_a_kernel_overflow(self):
        self.build("overflow_one_byte")
        self.assertEqual(self.logged_total("app ok"), 0)
        for place in ("1", "2"):
            self.assertEqual(self.logged_total("-c", place, "app bug"), 1)
        result = self.gpusan_run("-ex3", "app bug; echo went on")
        self.assert_result(result, 3, "clARMOR: error: out-of-bounds write")
        self.assertEqual(result.stdout, "")

    def test_host_calls_are_checked_unless_asked(self):
        self.build("host_write_overrun")
        self.assertEqual(self.logged_total("--", "app", "bug"), 1)
        self.assertEqual(self.logged_total("-n", "--", "app", "bug"), 0)


if __name__ == "__main__":
    if not opencl.is_available("pocl"):
        print("skipped: this needs PoCL")
        sys.exit(SKIPPED)
    with opencl.only("pocl"):
        unittest.main()
