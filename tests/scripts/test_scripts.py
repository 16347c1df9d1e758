#!/usr/bin/env python3
"""gpusan as scripts and CI jobs call it, on a real program: the same tests for CUDA and for OpenCL."""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gpu
import opencl
from programs import run
from reports import read_report

HERE = Path(__file__).resolve().parent
FOUND, FAILED = 66, 125
options = argparse.Namespace()


def line_of(text, name=None):
    lines = (HERE / (name or options.kernels)).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


class ScriptTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)
        shutil.copy(HERE / "steps.cl", self.folder)

    def run_here(self, *command):
        return run(*command, cwd=self.folder, timeout=120)

    def load_report(self):
        self.errors, self.summary = read_report(self.folder / "report.jsonl")

    def check(self, flags, steps, status, suppressions=None):
        if suppressions is not None:
            (self.folder / "known.supp").write_text(suppressions)
            flags += " --suppressions known.supp"
        result = self.run_here(options.gpusan, "--json=report.jsonl", *flags.split(), options.program, *steps.split())
        self.assertEqual(result.returncode, status, result.stderr)
        self.load_report()
        return result

    def kernels(self):
        return {error["kernel"].split("(")[0] for error in self.errors}

    def assert_launches(self, exact, unchecked):
        launches = self.summary["launches"]
        self.assertEqual((launches["checked"] + launches["proved"], launches["unchecked"]), (exact, unchecked))


class Filters(ScriptTest):
    def test_kernels_that_are_left_out_run_unchanged(self):
        for flags in ("--kernel-name kne=spill,kns=idy", "--kernel-name-exclude regex=_t(?:o){2}"):
            result = self.check(flags, "spill spill_too tidy", FOUND)
            self.assertEqual(self.kernels(), {"spill"})
            self.assertEqual(result.stdout.split()[:2], ["0", "42"])
            self.assert_launches(2, 1)
            self.assertRegex(result.stderr, "unchecked: --kernel-name or .*\n    spill_too")

    def test_skip_and_count_go_by_the_launches_that_match(self):
        self.check("--kernel-name kns=spill -s 1 -c 1", "tidy spill spill_too spill", FOUND)
        self.assertEqual(self.kernels(), {"spill_too"})
        self.assert_launches(1, 3)

    def test_each_replay_of_a_graph_counts(self):
        if options.opencl:
            self.skipTest("this is about CUDA")
        self.check("-s 1 -c 2", "graph", FOUND)
        self.assertEqual([error["count"] for error in self.errors], [2, 2])
        self.assert_launches(2, 3)

    def test_red_zones_blame_only_the_chosen_launch(self):
        if not options.opencl:
            self.skipTest("this is about OpenCL")
        self.check("--mode=guard --launch-skip 1", "spill spill_too", FOUND)
        self.assertEqual(self.kernels(), {"spill_too"})

    def test_processes(self):
        for flags, status in (
            ("--target-processes application-only", 0),
            ("--target-processes-filter other,regex:^x", 0),
            (f"--target-processes-filter other,{options.program.name}", FOUND),
        ):
            result = self.run_here(options.gpusan, *flags.split(), "sh", "-c", '"$0" spill; true', options.program)
            self.assertEqual((result.returncode, "left out processes" in result.stderr), (status, not status))

    def test_require_exact(self):
        self.check("--require-exact", "tidy", 0)
        self.check("--require-exact=^tidy --kernel-name kns=tidy", "tidy spill", 0)
        for flags, steps, reason in (
            ("--require-exact", "", "no kernel was launched"),
            ("--require-exact=other", "tidy", "no kernel that matches was launched"),
            ("--require-exact=tidy --mode=guard", "tidy", "exactly"),
            ("--require-exact=tidy -c 1", "tidy tidy", "was not checked exactly: --launch-skip"),
        ):
            self.assertRegex(self.check(flags, steps, FAILED).stderr, f"failed: --require-exact: .*{reason}")

    def test_api_errors_are_reported_only_if_asked_for(self):
        self.check("", "fail tidy", 0)
        result = self.check("--report-api-errors explicit", "fail tidy", FOUND)
        found = [(error["kind"], error["line"]) for error in self.errors]
        self.assertEqual(found, [("api-error", line_of("the failure", options.host))])
        self.assertRegex(result.stderr, "CUDA_ERROR_OUT_OF_MEMORY|CL_INVALID_BUFFER_SIZE")

    def test_a_kernel_in_which_every_thread_errs_gives_one_report_for_each_line(self):
        self.check("", "everywhere", FOUND)
        self.assertEqual([error["count"] for error in self.errors], [1 << 16] * 2)


class Suppressions(ScriptTest):
    def test_a_suppressed_access_executes_and_the_others_are_still_checked(self):
        rules = "".join(
            f"kernel=spill file={options.kernels} line={line_of(text)}\n" for text in ("the store", "the load")
        )
        result = self.check("", "spill spill_too", FOUND, rules + "kind=leak\n")
        self.assertEqual(result.stdout.split(), ["42", "0"])
        self.assertEqual(
            {(error["kernel"].split("(")[0], error["line"]) for error in self.errors},
            {
                ("spill", line_of("the other store")),
                ("spill_too", line_of("the store")),
                ("spill_too", line_of("the load")),
            },
        )
        self.assertEqual([use["count"] for use in self.summary["suppressions"]], [1, 1, 0])
        self.assertIn("the suppression at known.supp:3 matched nothing", result.stderr)
        self.assertEqual(self.check("", "spill", FOUND).stdout.split(), ["0"])

    def test_so_does_one_that_is_matched_by_its_caller(self):
        if options.opencl:
            self.skipTest("an OpenCL report names no callers")
        self.assertEqual(self.check("", "calling", 0, "function=calling").stdout, "42\n")

    def test_generated_suppressions_silence_the_same_run(self):
        self.check("--leak-check full --gen-suppressions=made.supp", "spill leak", FOUND)
        made = (self.folder / "made.supp").read_text()
        result = self.check("--leak-check full --halt-on-error --require-exact", "spill leak", 0, made)
        self.assertEqual((result.stdout, self.summary["suppressed"]), ("42\n", 4))
        self.assertNotIn("matched nothing", result.stderr)


class Cache(ScriptTest):
    def start(self, cache, limit="unlimited"):
        command = ["sh", "-c", f'ulimit -S -f {limit}; exec "$@"', "sh", options.program, "spill_too"]
        environment = os.environ | {"XDG_CACHE_HOME": str(cache), "POCL_CACHE_DIR": str(options.drivers_cache)}
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen([options.gpusan, *command], cwd=self.folder, env=environment, text=True, **streams)

    def assert_same_verdict(self, *processes):
        for process in processes:
            report = process.communicate(timeout=120)[1]
            self.assertEqual(process.returncode, FOUND, report)
            self.assertIn("gpusan: 2 errors; 1 launch: 1 checked\n", report)

    def test_no_state_of_the_cache_changes_the_verdict(self):
        cache = self.folder / "cache"
        if options.opencl:  # processes that fill PoCL's cache at once can fail the program's own build
            self.assert_same_verdict(self.start(self.folder / "first"))
        self.assert_same_verdict(*[self.start(cache) for _ in range(6)])
        for damage in (lambda old: old[: len(old) // 2], lambda old: old[:-50] + bytes(20) + old[-30:]):
            for entry in cache.glob("gpusan/*/*"):
                self.assertEqual({path.stat().st_mode & 0o77 for path in (entry, *entry.parents[:2])}, {0})
                entry.write_bytes(damage(entry.read_bytes()))
            self.assert_same_verdict(self.start(cache))
        self.assert_same_verdict(self.start("/proc/unwritable"))
        if not options.opencl:  # PoCL's own files would not fit
            self.assert_same_verdict(self.start(self.folder / "full", limit=0))


class Launchers(ScriptTest):
    def test_ctest_counts_exactly_the_errors(self):
        if not shutil.which("ctest"):
            self.skipTest("this needs CTest")
        tests = {"clean": "tidy", "three": "spill", "leaky": "leak"}
        lines = ["cmake_minimum_required(VERSION 3.20)", "project(sample NONE)", "include(CTest)"]
        lines += [f'add_test(NAME {name} COMMAND "{options.program}" {step})' for name, step in tests.items()]
        (self.folder / "CMakeLists.txt").write_text("\n".join(lines))
        checker = ["-DMEMORYCHECK_TYPE=CudaSanitizer", f"-DMEMORYCHECK_COMMAND={options.gpusan}"]
        for own_options, wanted in (("", {"three": "3", "leaky": "1"}), ("--launch-timeout 5", {"three": "3"})):
            self.run_here("cmake", ".", *checker, f"-DMEMORYCHECK_COMMAND_OPTIONS={own_options}").check_returncode()
            result = self.run_here("ctest", "-T", "memcheck")
            self.assertEqual(dict(re.findall(r"MemCheck: #\d+: (\w+) \.+ +Defects: (\d+)", result.stdout)), wanted)
            self.assertIn("Invalid __global__ write - 2\n", result.stdout)
            self.assertRegex(result.stdout, r"clean \.+ +Passed")

    def test_mpirun(self):
        program = options.program.with_name(options.program.name + "_mpi")
        if not shutil.which("mpirun") or (options.opencl and not program.exists()):
            self.skipTest("this needs Open MPI")
        mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:4", "-n", "4"]
        command = [program if options.opencl else options.program, "spill_too"]
        # With a status of 0, mpirun lets every rank finish.
        result = self.run_here(*mpirun, options.gpusan, "--error-exitcode=0", "--json=each.jsonl", *command)
        blocks = re.findall(r"^gpusan: error: .*, on rank (\d)\n((?:  .*\n)+)", result.stderr, re.M)
        self.assertEqual(sorted(rank for rank, _ in blocks), sorted("0123" * 2), result.stderr)
        self.assertEqual([len(re.findall("^  (at|launched at) ", text, re.M)) for _, text in blocks], [2] * 8)

        files = [f"each.rank{rank}.jsonl" for rank in range(4)]
        merged = self.run_here(options.gpusan, "report", "--json=report.jsonl", *files)
        self.assertEqual((merged.returncode, merged.stdout.count("memory, on ranks 0-3\n")), (FOUND, 2))
        self.load_report()
        self.assertEqual([(error["count"], error["ranks"]) for error in self.errors], [(4, [0, 1, 2, 3])] * 2)
        self.assertEqual(self.run_here(*mpirun, options.gpusan, *command).returncode, FOUND)

    def assert_one_report_for_all(self, workers, *launcher):
        result = self.run_here(options.gpusan, "--json=report.jsonl", *launcher)
        self.assertEqual(result.returncode, FOUND, result.stderr)
        self.load_report()
        self.assertEqual([error["ranks"] for error in self.errors], [list(range(workers))] * 2)

    def test_pytest_with_workers(self):
        if not shutil.which("pytest") or "--numprocesses" not in self.run_here("pytest", "--help").stdout:
            self.skipTest("this needs pytest-xdist")
        test = f"import subprocess\ndef test_it():\n    subprocess.run([{str(options.program)!r}, 'spill_too'])\n"
        (self.folder / "test_it.py").write_text(test)
        self.assert_one_report_for_all(4, "pytest", "-n", "4", "--dist=each")

    def test_torchrun(self):
        if not shutil.which("torchrun"):
            self.skipTest("this needs PyTorch")
        launcher = ["torchrun", "--master-addr=127.0.0.1", "--nproc-per-node=2", "--no-python"]
        self.assert_one_report_for_all(2, *launcher, options.program, "spill_too")


def build_for_cuda(architecture):
    source = HERE / "steps.cu"
    if not options.program.exists() or options.program.stat().st_mtime < source.stat().st_mtime:
        run("nvcc", "-g", "-lineinfo", f"-arch={architecture}", source, "-o", options.program, status=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpusan", type=os.path.abspath, required=True)
    parser.add_argument("--program", type=lambda path: Path(path).resolve(), required=True, help="built here for CUDA")
    parser.add_argument("--opencl", choices=opencl.LIBRARIES)
    _, rest = parser.parse_known_args(namespace=options)
    options.kernels, options.host = ("steps.cl", "steps.c") if options.opencl else ("steps.cu", "steps.cu")
    options.drivers_cache = options.program.with_name("pocl-cache")
    if not (opencl.is_available(options.opencl) if options.opencl else shutil.which("nvcc") and gpu.architecture()):
        return gpu.SKIPPED
    if not options.opencl:
        build_for_cuda(gpu.architecture())
    with opencl.only(options.opencl) if options.opencl else contextlib.nullcontext():
        return not unittest.main(argv=[sys.argv[0], *rest], exit=False).result.wasSuccessful()


if __name__ == "__main__":
    sys.exit(main())
