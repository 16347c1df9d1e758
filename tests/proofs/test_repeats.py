#!/usr/bin/env python3
"""test_repeats.py GPUSAN [--machine-code]: which launches of repeats.cu are checked only once, and that no error is
hidden by it."""

import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import gpu
from programs import run
from reports import read_report

SOURCE = Path(__file__).with_name("repeats.cu")
REPEATS = 10
OVERFLOW = ["out-of-bounds"]


class Repeats(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.program, cls.report = cls.folder / "repeats", cls.folder / "report.jsonl"
        real = gpu.architecture()
        code = [f"-arch={real.replace('sm', 'compute')}", f"-code={real}"] if MACHINE_CODE else [f"-arch={real}"]
        run("nvcc", *code, SOURCE, "-o", cls.program, "-ldl", status=0)

    def check(self, scenario, *options):
        """Returns the kinds of the errors, and how many launches were checked and proved."""
        result = run(GPUSAN, f"--json={self.report}", *options, self.program, scenario, timeout=120)
        self.errors, summary = read_report(self.report)
        self.assertEqual(result.returncode, 66 if self.errors else 0, result.stderr)
        launches, self.kernels = summary["launches"], summary.get("kernels")
        self.assertEqual((launches["guarded"], launches["unchecked"]), (0, 0), result.stderr)
        return [error["kind"] for error in self.errors], launches["checked"], launches["proved"]

    def test_a_clean_launch_clears_its_repeats_whatever_their_other_arguments(self):
        self.assertEqual(self.check("alike"), ([], 1, REPEATS - 1))

    def test_an_event_tells_where_the_program_waits_only_for_a_stream(self):
        self.assertEqual(self.check("in_a_stream"), ([], 1, REPEATS - 1))

    def test_another_object_of_the_same_size_is_as_good(self):
        self.assertEqual(self.check("moved"), ([], 1, 2 * REPEATS - 1))

    def test_no_proofs_checks_every_launch(self):
        for scenario in "alike", "graph":
            self.assertEqual(self.check(scenario, "--no-proofs"), ([], REPEATS, 0))

    def test_a_launch_that_differs_is_checked(self):
        for scenario in "changed", "twisted", "shifted", "smaller", "compared":
            self.assertEqual(self.check(scenario), (OVERFLOW, 2, REPEATS - 1), scenario)
        self.assertEqual(self.check("freed"), (["use-after-free"], 2, REPEATS - 1))

    def test_a_faulty_launch_is_checked_every_time(self):
        for scenario in "faulty", "graph_faulty":
            self.assertEqual(self.check(scenario), (OVERFLOW, REPEATS, 0))
        self.assertEqual(self.check("silent")[1:], (REPEATS + 1, 0))

    def test_a_suppressed_error_is_not_clean(self):
        rules = self.folder / "suppressions"
        rules.write_text("kernel=fill\n")
        self.assertEqual(self.check("faulty", f"--suppressions={rules}"), ([], REPEATS, 0))

    def test_accesses_that_depend_on_data_are_checked_every_time(self):
        self.assertEqual(self.check("loaded"), (2 * OVERFLOW, 2 * REPEATS, 0))

    def test_a_load_through_a_null_argument_does_not_count(self):
        self.assertEqual(self.check("optional"), (OVERFLOW, 2, REPEATS - 1))

    def test_a_partial_twin_of_machine_code_misses_nothing(self):
        if not MACHINE_CODE:
            self.skipTest("PTX has the prover's")
        for scenario, access, in_part in (
            ("bad_index", "write", REPEATS),
            ("few_indices", "read", REPEATS - 1),
            ("jump_from_view", "write", REPEATS - 1),
        ):
            self.assertEqual(self.check(scenario, "--stats"), (OVERFLOW, REPEATS + 1, 0), scenario)
            self.assertEqual((self.errors[0]["access"], self.kernels[0]["proved_in_part"]), (access, in_part), scenario)
        self.assertIn("values read from memory", self.kernels[0]["not_proved"][0]["reason"])
        self.check("bad_index", "--stats", "--no-proofs")
        self.assertFalse(self.kernels[0].get("proved_in_part"))

    def test_only_the_entries_of_a_table_that_are_read_count(self):
        if not MACHINE_CODE:
            self.skipTest("a twin of PTX looks these pointers up")
        for scenario in "table_count", "table_freed", "table_grid", "table_order":
            kinds, *launches = self.check(scenario)
            self.assertEqual((len(kinds), launches), (1, [2, REPEATS - 1]), scenario)

    def test_a_routine_that_is_called_twice_makes_no_number_a_pointer(self):
        self.assertEqual(self.check("divided"), (OVERFLOW, 2, REPEATS - 1))

    def test_a_trap_that_depends_on_data_does_not_count(self):
        self.assertEqual(self.check("may_trap"), ([], 1, REPEATS - 1))

    def test_a_reset_forgets_all(self):
        self.assertEqual(self.check("reset"), ([], 2, REPEATS - 1))
        self.assertEqual(self.check("graph_reset"), ([], 4, REPEATS - 2))

    def test_a_module_takes_its_clean_launches_with_it(self):
        self.assertEqual(self.check("unloaded"), (OVERFLOW, 3, REPEATS - 1))

    def test_a_race_with_a_free_is_still_found(self):
        kinds, _, proved = self.check("racing")
        self.assertEqual((kinds, proved > 0), (self.check("racing", "--no-proofs")[0], True))
        self.assertEqual(len(kinds), 1)

    def test_a_node_goes_back_to_the_original_until_its_memory_is_freed(self):
        self.assertEqual(self.check("graph"), ([], 2, REPEATS - 2))
        self.assertEqual(self.check("graph_freed"), (["use-after-free"], 3, REPEATS - 3))

    def test_a_full_memory_clears_no_other_launch(self):
        kinds, checked, _ = self.check("many")
        self.assertEqual(kinds, OVERFLOW)
        self.assertGreater(checked, 5000)


if __name__ == "__main__":
    GPUSAN = sys.argv.pop(1)
    MACHINE_CODE = "--machine-code" in sys.argv
    if not gpu.architecture() or not shutil.which("nvcc"):
        print("skipped: this needs an NVIDIA GPU and nvcc")
        sys.exit(gpu.SKIPPED)
    unittest.main(argv=[word for word in sys.argv if word != "--machine-code"])
