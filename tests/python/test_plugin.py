#!/usr/bin/env python3
"""The pytest plugin and gpusan.check(), on CUDA's emulator or on PoCL.

test_plugin.py GPUSAN cuda
test_plugin.py GPUSAN opencl LAYER, where the layer passes PoCL off as a GPU
"""

import contextlib
import os
import re
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import gpu
import opencl
from programs import run
from reports import read_report

GPUSAN, DEVICE = os.path.abspath(sys.argv[1]), sys.argv[2]
LAYER = os.path.abspath(sys.argv.pop(3)) if DEVICE == "opencl" else None
HERE = Path(__file__).resolve().parent
FOUND, USAGE = 66, 4
PREAMBLE = "import os, pytest, gpusan\nfrom devices import *\n"
SMALL = "def test_good(): store(0)\ndef test_bad(): store(LENGTH)\ndef test_late(): store(LENGTH)\n"
OUTCOMES = {"passes": [], "fails": ["failure"], "errs": ["error"], "xfails": ["skipped"]}


def has_pytest(python):
    return os.path.exists(python) and run(python, "-c", "import pytest, xdist").returncode == 0


PYTHON = next(filter(has_pytest, [sys.executable, "/usr/bin/python3"]), None)
once = unittest.skipIf(DEVICE != "cuda", "the device makes no difference")


class Trial(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        installed = self.folder / "site" / "gpusan-0.dist-info"
        installed.mkdir(parents=True)
        (installed / "METADATA").write_text("Metadata-Version: 2.1\nName: gpusan\nVersion: 0\n")
        (installed / "entry_points.txt").write_text("[pytest11]\ngpusan = gpusan.pytest_plugin\n")
        self.environment = os.environ | {
            "DEVICE": DEVICE,
            "PATH": f"{Path(GPUSAN).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{installed.parent}:{HERE}:{HERE.parents[1] / 'python'}",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def write(self, tests):
        (self.folder / "test_it.py").write_text(PREAMBLE + tests)

    def start(self, *command, status, **options):
        return run(*command, status=status, cwd=self.folder, env=self.environment, timeout=120, **options)

    def pytest(self, *arguments, status, before=(), **options):
        return self.start(*before, PYTHON, "-m", "pytest", "--junitxml=junit.xml", *arguments, status=status, **options)

    def cases(self):
        """Each test's failures, errors and skips."""
        cases = {}
        for case in ElementTree.parse(self.folder / "junit.xml").iter("testcase"):
            cases.setdefault(case.get("name"), []).extend(case)
        return cases

    def assert_failed(self, *names):
        self.assertEqual([name for name, outcomes in self.cases().items() if outcomes], list(names))


class Blame(Trial):
    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "suite", self.folder, dirs_exist_ok=True)

    def check_suite(self, *arguments):
        ended = self.pytest("--gpusan", "--gpusan-options=--json=run.jsonl", "test_blame.py", *arguments, status=1)
        cases = self.cases()
        self.assertEqual(len(cases), 31, ended.stdout)
        for name, outcomes in cases.items():
            wanted = OUTCOMES[re.search("|".join(OUTCOMES), name)[0]]
            self.assertEqual([outcome.tag for outcome in outcomes], wanted, f"{name}\n{ended.stdout}")
            if outcomes and not re.search("xfails|without|misspelt", name):
                self.assertRegex(outcomes[0].get("message"), "gpusan: error: .*out-of-bounds write", name)
                self.assertRegex(outcomes[0].text, "gpusan: error: .*out-of-bounds write", name)
        self.assertIn("28-byte", cases["test_fails_with_its_own_object"][0].text)
        self.assertIn("the sum is wrong", cases["test_fails_and_asserts"][0].text)
        self.assertIn("made no error", cases["test_fails_without_the_expected_error"][0].text)
        self.assertIn("not one of out-of-bounds", cases["test_errs_with_a_misspelt_kind"][0].text)
        self.assertIn("FAILED test_blame.py::test_by_id[fails]", ended.stdout)
        self.assertNotIn("gpusan: error:", ended.stderr)
        self.assertIn("gpusan: 1 error", ended.stderr)
        errors, summary = read_report(self.folder / "run.jsonl")
        self.assertEqual([error["kind"] for error in errors], ["out-of-bounds"])
        return errors[0]["count"], summary["suppressed"]

    def test_just_the_guilty_fail(self):
        self.assertEqual(self.check_suite(), (114, 6))

    def test_with_workers(self):
        self.assertEqual(self.check_suite("-n2"), (114, 6))

    def test_between_red_zones(self):
        self.check_suite("--gpusan-options=--mode=guard")

    def test_blocks(self):
        self.pytest("--gpusan", "test_blocks.py", status=0)

    @unittest.skipUnless(LAYER, "this is about OpenCL")
    def test_in_memory_that_the_host_cannot_see(self):
        self.environment["OPENCL_LAYERS"] = LAYER
        self.assertEqual(self.check_suite(), (114, 6))
        self.check_suite("--gpusan-options=--mode=guard")
        self.environment["OUT_OF_ORDER"] = "1"
        self.pytest("--gpusan", "test_blocks.py", status=0)

    @unittest.skipIf(LAYER, "this is about CUDA")
    def test_each_replay_of_a_graph(self):
        self.write("""
@pytest.fixture(scope="module", params=["far", "neighbour"])
def replay(request):
    first, second = device().allocate(), device().allocate()
    first.value += 4
    release = device().hold()
    device().launch(first, LENGTH if request.param == "far" else (second.value - first.value) // 4)
    return release

@pytest.mark.parametrize("turn", range(3))
def test_replay(replay, turn):
    replay()
""")
        self.pytest("--gpusan", "test_it.py", status=1)
        self.assert_failed(*(f"test_replay[{way}-{turn}]" for way in ("far", "neighbour") for turn in range(3)))


@once
class Status(Trial):
    def test_expected_and_suppressed_errors_fail_nothing(self):
        self.write("@pytest.mark.gpusan(expect=['out-of-bounds'])\ndef test_it(): store(LENGTH)\n")
        self.pytest("--gpusan", "--strict-markers", status=0)
        self.write(SMALL)
        (self.folder / "known.supp").write_text("kernel=store\n")
        (self.folder / "pytest.ini").write_text("[pytest]\ngpusan = true\ngpusan_options = --suppressions=known.supp\n")
        self.assertIn("suppressed", self.pytest(status=0).stderr)

    def test_a_trap_fails_only_its_own_test(self):
        tests = "def test_good(): store(0)\n{}def test_bad(): device().trap()\ndef test_late(): pass\n"
        self.write(tests.format(""))
        self.assertIn("the kernel ran a trap", self.pytest("--gpusan", status=1).stdout)
        self.assert_failed("test_bad")
        self.write(tests.format("@pytest.mark.gpusan(expect=['assertion'])\n"))
        self.pytest("--gpusan", status=0)

    def test_an_error_outside_any_test_fails_the_run_and_is_shown(self):
        self.write("store(LENGTH)\ndef test_it(): store(0)\n")
        ended = self.pytest("--gpusan", status=FOUND)
        self.assert_failed()
        self.assertRegex(ended.stderr, "(?s)gpusan: error: .*belongs to no finished test")
        self.write(SMALL + "import atexit\natexit.register(store, LENGTH, True)\n")
        self.assertIn("gpusan: error:", self.pytest("--gpusan", status=FOUND).stderr)

    def test_a_crash_loses_no_error(self):
        self.write("def test_it():\n    store(LENGTH, waits=True)\n    os.kill(os.getpid(), 9)\n")
        self.assertIn("gpusan: error:", self.pytest("--gpusan", status=FOUND).stderr)

    def test_a_dropped_status_is_no_pass(self):
        self.write(SMALL)
        self.start(GPUSAN, PYTHON, "-c", "import pytest; pytest.main([])", status=FOUND)

    def test_the_summary_names_what_was_not_checked(self):
        self.write(SMALL)
        ended = self.pytest("--gpusan", "--gpusan-options", "--kernel-name kne=none --require-exact", status=125)
        self.assertIn("3 unchecked", ended.stderr)

    def test_a_child_with_no_environment(self):
        self.write("""import subprocess, sys, devices
def test_it():
    kept = {name: os.environ[name] for name in ("DEVICE", "LD_LIBRARY_PATH")}
    subprocess.run([sys.executable, "-B", devices.__file__, "64"], env=kept, check=True)
""")
        self.pytest("--gpusan", status=1)
        self.assertIn("gpusan: error:", self.cases()["test_it"][0].text)


@once
class Starting(Trial):
    def setUp(self):
        super().setUp()
        self.write(SMALL)

    def test_under_the_command(self):
        self.pytest(before=[GPUSAN], status=1)
        self.assert_failed("test_bad", "test_late")
        for switch in "-pno:gpusan", "--no-gpusan":
            self.pytest(switch, before=[GPUSAN], status=FOUND)
            self.assert_failed()

    def test_from_a_program(self):
        program = "import pytest; print('gave', int(pytest.main(['--gpusan', '--junitxml=junit.xml'], {})))"
        ended = self.start(PYTHON, "-c", program.format(None), status=0)
        self.assertRegex(ended.stdout, "(?s)2 failed.*gave 1")
        ended = self.start(PYTHON, "-c", program.format("[object()]"), status=0)
        self.assertEqual((ended.stdout, "gpusan python" in ended.stderr), (f"gave {USAGE}\n", True))

    def test_pythons_options_are_kept_and_conftest_runs_once(self):
        (self.folder / "conftest.py").write_text("import sys\nprint('options', sys._xoptions)\n")
        ended = self.start(PYTHON, "-Xmine", "-m", "pytest", "--gpusan", "-s", status=1)
        self.assertEqual(re.findall("options .*", ended.stdout), ["options {'mine': True}"])

    def test_stopping_rerunning_and_debugging(self):
        self.pytest("--gpusan", "-x", status=1)
        self.assertEqual(list(self.cases()), ["test_good", "test_bad"])
        ended = self.pytest("--gpusan", "--lf", "--pdb", input="p 6 * 7\nc\n", status=1)
        self.assertEqual(list(self.cases()), ["test_bad"])
        self.assertRegex(ended.stdout, r"(?s)gpusan: error:.*\(Pdb\) 42")

    def test_an_unused_plugin_does_nothing(self):
        self.write("""import sys
def test_it(request):
    assert not gpusan.is_active() and not request.config.pluginmanager.has_plugin("gpusan-checks")
    with pytest.raises(gpusan.NotActiveError, match="(?s)pytest --gpusan.*gpusan jupyter lab"), gpusan.check():
        pass
""")
        self.assertEqual(self.pytest(status=0).stderr, "")
        (self.folder / "pytest.ini").write_text("[pytest]\ngpusan = true\n")
        self.pytest("--no-gpusan", status=0)
        self.assertEqual(self.pytest("--collect-only", status=0).stderr, "")

    def test_a_block_in_a_script(self):
        script = "import gpusan, devices\ntry:\n with gpusan.check(): devices.store(64)\nexcept gpusan.Error: pass\n"
        self.start(GPUSAN, PYTHON, "-c", script, status=0)
        self.start(GPUSAN, PYTHON, "-c", script + "devices.store(64)", status=FOUND)


if not PYTHON or (LAYER and not opencl.is_available("pocl")):
    print("Skipped: these tests need pytest-xdist, and for OpenCL, PoCL.")
    sys.exit(gpu.SKIPPED)
with opencl.only("pocl") if LAYER else contextlib.nullcontext():
    unittest.main(argv=[sys.argv[0], *sys.argv[3:]])
