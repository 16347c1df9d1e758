#!/usr/bin/env python3
"""Kernels in flight when a process ends, and children that launch kernels.

test_endings.py GPUSAN cuda|opencl LIBRARY
"""

import contextlib
import os
import sys
import unittest
from pathlib import Path

import gpu
import opencl
from programs import run_gpusan

GPUSAN, API, LIBRARY = sys.argv[1:]
KERNELS = [sys.executable, str(Path(__file__).with_name("kernels.py")), API, LIBRARY]
IGNORING_STATUS = ["sh", "-c", '"$@"; true', "sh"]
FOUND, FAILED = 66, 125


class Endings(unittest.TestCase):
    def check(self, status, *command):
        _, errors, summary = run_gpusan(GPUSAN, *command, status=status, timeout=60)
        self.assertEqual([error["offset"] for error in errors], [40] * (status == FOUND))
        return " ".join(gap["reason"] for gap in summary.get("gaps", []))

    def test_a_faulty_kernel_in_flight_is_reported(self):
        for ending in ("_exit", "_Exit", "quick_exit", "exec", "handler"):
            self.assertEqual(self.check(FOUND, *KERNELS, "bad", ending), "")

    def test_a_correct_kernel_in_flight_passes(self):
        for ending in ("_exit", "exec"):
            self.check(0, "--require-exact", *KERNELS, "good", ending)

    def test_checks_go_on_after_an_exec_that_fails(self):
        self.assertEqual(self.check(FOUND, *KERNELS, "good", "failed_exec", "bad", "wait"), "")

    def test_a_child_that_is_killed_after_its_wait_passes(self):
        self.check(0, "--require-exact", *IGNORING_STATUS, *KERNELS, "good", "wait", "kill")

    @unittest.skipUnless(API == "cuda", "OpenCL's callback may see the kernel finish")
    def test_a_child_that_is_killed_first_leaves_the_run_incomplete(self):
        command = *IGNORING_STATUS, *KERNELS, "good", "kill"
        self.assertIn("incomplete", self.check(0, *command))
        self.check(FAILED, "--require-exact", *command)

    @unittest.skipUnless(API == "opencl", "the emulator has no kernel that never ends")
    def test_a_kernel_that_never_runs_holds_nothing_up(self):
        for ending in ("_exit", "exec", "kill"):
            command = *IGNORING_STATUS, *KERNELS, "good", "wait", "block", "bad", ending
            self.assertIn("gave no result", self.check(FAILED, "--require-exact", *command))
        self.check(7, *KERNELS, "block", "bad", "race")

    def test_a_child_with_its_own_environment_is_checked(self):
        needed = {name: value for name, value in os.environ.items() if name.startswith(("OCL_", "PATH", "LD_LIB"))}
        for environment in (needed, needed | {"LD_PRELOAD": "libm.so.6"}):
            script = f"import subprocess, sys; subprocess.run(sys.argv[1:], env={environment})"
            self.check(FOUND, sys.executable, "-c", script, *KERNELS, "bad", "wait")


if (API == "opencl" and not opencl.is_available("pocl")) or (LIBRARY == "libcuda.so.1" and not gpu.architecture()):
    sys.exit(gpu.SKIPPED)
with opencl.only("pocl") if API == "opencl" else contextlib.nullcontext():
    unittest.main(argv=sys.argv[:1])
