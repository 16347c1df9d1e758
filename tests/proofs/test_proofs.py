#!/usr/bin/env python3
"""test_proofs.py GPUSAN: what is proved of proofs.cu, and that no proof hides one of its errors."""

import os
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

import gpu
from programs import run
from reports import read_report

SOURCE = Path(__file__).with_name("proofs.cu")
MODES = [], ["--no-proofs"], ["--force-proofs"]
KERNELS = 20


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {comment}"))


class Proofs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.program, cls.report = cls.folder / "proofs", cls.folder / "report.jsonl"
        run("nvcc", "-O2", f"-arch={gpu.architecture()}", "-lineinfo", SOURCE, "-o", cls.program, status=0)

    def check(self, scenario, *options, **variables):
        """Returns the errors, and what --stats says by kernel."""
        command = [GPUSAN, "--stats", f"--json={self.report}", *options, self.program, scenario]
        environment = os.environ | {"XDG_CACHE_HOME": str(self.folder / self.id())} | variables
        self.result = run(*command, env=environment, timeout=120)
        errors, self.summary = read_report(self.report)
        self.assertEqual(self.result.returncode, 66 if errors else 0, self.result.stderr)
        self.assertEqual(self.summary["launches"]["unchecked"], 0, self.result.stderr)
        return errors, {kernel["kernel"]: kernel for kernel in self.summary["kernels"]}

    def places(self, scenario, *options):
        return sorted((error["kernel"], error["kind"], error["line"]) for error in self.check(scenario, *options)[0])

    def test_ordinary_kernels_are_proved(self):
        errors, kernels = self.check("fit")
        self.assertEqual((errors, len(kernels)), ([], KERNELS))
        self.assertEqual([name for name, kernel in kernels.items() if not kernel["launches"]["proved"]], ["gather"])

    def test_no_proofs_checks_every_launch(self):
        self.check("fit", "--no-proofs")
        self.assertEqual((self.summary["launches"]["proved"], self.summary["launches"]["checked"]), (0, KERNELS))

    def test_one_element_short_is_reported_in_every_mode(self):
        usual, *others = (self.places("short", *options) for options in MODES)
        self.assertEqual(len({kernel for kernel, _, _ in usual}), KERNELS)
        self.assertEqual(others, [usual, usual])

    def test_a_verdict_does_not_outlive_its_object(self):
        errors, kernels = self.check("freed")
        self.assertEqual([error["kind"] for error in errors], ["use-after-free"])
        self.assertEqual(kernels["guarded"]["launches"], {"proved": 1, "checked": 1, "guarded": 0, "unchecked": 0})

    def test_changing_arguments_are_proved_until_they_go_too_far(self):
        errors, kernels = self.check("series")
        found = sorted((error["kernel"], error["offset"], error["count"]) for error in errors)
        self.assertEqual(found, [("guarded", 1200, 1), ("shifted", 1200, 1)])
        self.assertEqual(kernels["shifted"]["launches"]["proved"], 300)
        self.assertGreater(kernels["guarded"]["launches"]["proved"], 1)
        self.assertEqual(self.check("series", "--force-proofs")[1]["guarded"]["launches"]["proved"], 300)

    def test_a_graph_is_proved_until_its_memory_is_freed(self):
        errors, kernels = self.check("graph")
        self.assertEqual([(error["kernel"], error["kind"]) for error in errors], [("guarded", "use-after-free")])
        self.assertEqual((kernels["guarded"]["launches"]["proved"], kernels["gather"]["proved_in_part"]), (2, 3))

    def test_a_loop_that_leaves_early_is_not_reported(self):
        for options in MODES:
            self.assertEqual((self.places("rows-stopping", *options), self.result.stdout), ([], "13 17 9\n"))
            self.assertEqual(self.places("rows", *options), [("rows", "out-of-bounds", line_of("reads a row"))])

    def test_stats_say_why_and_survive_merging(self):
        gather = self.check("fit", "--force-proofs")[1]["gather"]
        reason = "its address depends on a value read from memory"
        self.assertEqual(gather["sites"], {"proved": 2, "checked": 1})
        self.assertEqual(
            [(doubt["line"], doubt["reason"]) for doubt in gather["not_proved"]], [(line_of("gathers"), reason)]
        )
        self.assertIn("1 launch: 1 checked; 1 proved in part; 3 sites: 2 proved, 1 checked\n", self.result.stderr)
        self.assertIn(f"proofs.cu:{line_of('gathers')}: {reason}\n", self.result.stderr)
        copy = shutil.copy(self.report, self.folder / "copy.jsonl")
        merged = run(GPUSAN, "report", self.report, copy)
        self.assertIn(
            "2 launches: 2 checked; 2 proved in part; 3 sites: 2 proved, 1 checked\n", merged.stdout + merged.stderr
        )

    def test_twins_are_cached_where_the_driver_keeps_none(self):
        def entries():
            return {path: path.stat().st_ino for path in (self.folder / self.id()).rglob("*") if path.is_file()}

        def errors():
            return [(error["kind"], error["offset"]) for error in self.check("rows", CUDA_CACHE_DISABLE="1")[0]]

        cold, written = errors(), entries()
        self.assertTrue(cold and written)
        self.assertEqual((errors(), entries()), (cold, written))
        for path in written:
            path.write_bytes(path.read_bytes()[:-100])
        self.assertEqual(errors(), cold)


if __name__ == "__main__":
    GPUSAN = sys.argv.pop(1)
    if not gpu.architecture() or not shutil.which("nvcc"):
        print("skipped: this needs an NVIDIA GPU and nvcc")
        sys.exit(gpu.SKIPPED)
    unittest.main()
