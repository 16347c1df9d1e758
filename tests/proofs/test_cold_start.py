#!/usr/bin/env python3
"""test_cold_start.py GPUSAN: what is compiled for cold_start.cu, and that its reports do not depend on that."""

import os
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import gpu
from programs import run, run_gpusan

SOURCE = Path(__file__).with_name("cold_start.cu")
VARYING = {"address", "base", "pid", "process", "time"}


def lasting(value):
    """A record, less what differs from run to run."""
    if isinstance(value, dict):
        return {key: lasting(item) for key, item in value.items() if key not in VARYING}
    return [lasting(item) for item in value] if isinstance(value, list) else value


class ColdStart(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        for name, flags in ("lines", ["-lineinfo"]), ("no_lines", []):
            run("nvcc", "-O2", f"-arch={gpu.architecture()}", *flags, SOURCE, "-o", cls.folder / name, status=0)

    def check(self, scenario, *options, program="lines"):
        """Returns the errors. With the driver's cache off, each twin that is compiled leaves an entry in gpusan's."""
        caches = self.folder / f"{self.id()}{options}{program}"
        environment = os.environ | {"XDG_CACHE_HOME": str(caches), "CUDA_CACHE_DISABLE": "1"}
        result, errors, summary = run_gpusan(
            GPUSAN, "--stats", *options, self.folder / program, scenario, env=environment
        )
        self.assertEqual((result.returncode, summary.get("gaps", [])), (66 if errors else 0, []), result.stderr)
        keys = [path.read_bytes() for path in caches.glob("gpusan/*/*")]
        self.twins = [name.decode() for key in keys for name in re.findall(rb"\.entry _Z\d+([a-z_]+)", key)[:1]]
        self.compiled = set(self.twins)
        self.launches, self.kernels = summary["launches"], summary["kernels"]
        self.stood_in = {row["kernel"].split("(")[0]: row.get("from_machine_code", 0) for row in summary["kernels"]}
        return sorted(map(lasting, errors), key=str)

    def test_proved_launches_compile_nothing(self):
        self.assertEqual((self.check("proved"), self.launches["proved"], self.compiled), ([], 4, set()))

    def test_a_twin_is_loaded_before_work_that_may_wait_for_it(self):
        self.assertEqual((self.check("waiter"), self.launches["proved"], self.compiled), ([], 4, {"scale"}))

    def test_nothing_is_compiled_before_work_that_ends_by_itself(self):
        self.assertEqual(self.check("library"), [])
        self.assertNotIn("scale", self.compiled)

    def test_a_short_launch_waits_for_a_long_proof_only_if_it_repeats(self):
        for scenario, is_tried in ("tangled", False), ("tangled_twice", True):
            self.assertEqual((self.check(scenario), self.compiled), ([], set()))
            self.assertEqual(bool(self.kernels[0].get("sites")), is_tried, self.kernels)

    @unittest.skipIf("emulator" in os.environ.get("LD_LIBRARY_PATH", ""), "the emulator compiles in no time")
    def test_after_the_first_twin_a_few_brief_launches_wait_for_no_other(self):
        self.assertEqual((self.check("brief"), self.stood_in["chosen"]), ([], 7))
        self.assertIn("chosen", self.compiled)

    def test_a_later_launch_still_gets_its_twin(self):
        self.assertEqual(
            [(error["kind"], error["offset"]) for error in self.check("late")], [("out-of-bounds", 256)] * 2
        )

    def test_a_large_kernel_is_not_compiled(self):
        for program in "lines", "no_lines":
            compiled = self.check("large", "--stand-ins=never", program=program)
            self.assertEqual((len(compiled), self.stood_in["large"]), (1, 0))
            self.assertEqual(self.check("large", program=program), compiled)
            self.assertEqual((self.stood_in["large"], self.compiled), (1, set()))

    def test_a_partial_twin_spares_the_full_one_until_a_launch_needs_more(self):
        self.assertEqual(len(self.check("partial", "--stand-ins=never")), 1)
        self.assertEqual((self.twins, self.kernels[0]["proved_in_part"]), (["large"], 2))
        self.assertEqual([error["count"] for error in self.check("wider", "--stand-ins=never")], [2])
        self.assertEqual(self.twins, ["large"] * 2)

    def test_a_hot_kernel_gets_its_compiled_twin_and_keeps_it(self):
        self.assertEqual([error["count"] for error in self.check("hot")], [2])
        self.assertLess(self.stood_in["large"], self.launches["checked"])
        self.assertEqual((len(self.check("warm")), self.stood_in["large"]), (1, 0))

    def test_a_huge_kernel_keeps_its_stand_in(self):
        self.assertEqual((self.check("huge"), self.stood_in["huge"], self.compiled), ([], 20, set()))

    def test_its_stand_in_is_what_is_loaded_before_work_that_may_wait(self):
        self.assertEqual((len(self.check("huge_behind_waiter")), self.stood_in["huge"], self.compiled), (1, 1, set()))

    def test_a_read_that_ptxas_drops_needs_the_twin_only_if_it_is_faulty(self):
        errors = self.check("dropped", "--stand-ins=always", "--no-proofs")
        self.assertEqual(([error["offset"] for error in errors], self.stood_in["dropped"]), ([16], 1))

    def test_a_wide_launch_compiles_only_a_twin_that_clears_a_loop(self):
        self.assertEqual((self.check("wide"), self.stood_in["chosen"], self.compiled), ([], 1, {"row_sum"}))

    def test_a_node_has_a_stand_in_if_one_clean_run_would_do(self):
        self.assertEqual([(error["offset"], error["count"]) for error in self.check("graph")], [(256, 3)] * 2)
        self.assertEqual(self.compiled, {"large"})

    def test_stand_ins_give_the_same_reports(self):
        for program in "no_lines", "lines":
            compiled = self.check("faults", "--stand-ins=never", program=program)
            self.assertEqual(len(compiled), 13)
            self.assertEqual(self.check("faults", "--stand-ins=always", program=program), compiled)
        refused = {kernel for kernel, count in self.stood_in.items() if not count}
        self.assertEqual(refused, {"both_arrays", "two_arrays", "sunk"})


if __name__ == "__main__":
    GPUSAN = sys.argv.pop(1)
    if not gpu.architecture() or not shutil.which("nvcc"):
        print("skipped: this needs an NVIDIA GPU and nvcc")
        sys.exit(gpu.SKIPPED)
    unittest.main()
