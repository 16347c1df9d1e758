#!/usr/bin/env python3
"""Build the acceptance cases and score a checker on them.

  score_cases.py --tool build/bin/gpusan
  score_cases.py --tool build/bin/gpusan --machine-code
  score_cases.py --tool compute-sanitizer tests/cases/cuda/uaf_immediate.cu
  score_cases.py --tool "build/bin/gpusan --mode=guard" --opencl pocl --needs canary

A case passes when `ok` runs silently with the right result and `bug` is reported. gpusan's report must also have the
expected kind, space and access, and name the line marked BUG. compute-sanitizer need only report something.
Red zones know no line, so of the OpenCL cases only those that need exact checks must name one.
With --machine-code, cases are built with no PTX and name no line, and only bugs in global memory must be found.
--hide-ptx also checks machine code, but reuses the usual builds, and so must name the line.
A case's `options:` go to gpusan; with --error-exitcode=0, only the result is judged. One that `needs: alone` runs so.
Exits with 77 where there is no GPU or no nvcc, or for OpenCL no such driver.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import gpu
import opencl
from hide_ptx import hide_ptx
from programs import TIMED_OUT, run
from reports import read_report
from tally import conclude

CASES = Path(__file__).resolve().parents[1] / "cases" / "cuda"
OPENCL_CASES = CASES.with_name("opencl")
FOUND = 66
TIME_LIMIT_SECONDS = 60
PASSED, SKIPPED = "passed", "skipped"


class Case:
    def __init__(self, path, folder):
        lines = path.read_text().splitlines()
        header = dict(re.findall(r"^(?://|#) (expect|flags|needs|options): (.*)", "\n".join(lines[:5]), re.M))
        self.path = path
        self.program = folder / path.stem
        self.command = [sys.executable, path] if path.suffix == ".py" else [self.program]
        self.flags, self.options = header.get("flags", "").split(), header.get("options", "").split()
        self.needs = header.get("needs", "").replace(",", " ").split()
        self.expect = dict(word.split("=") for word in header["expect"].split() if "=" in word)
        self.bug_line = next(
            (n for n, line in enumerate(lines, 1) if line.rstrip().endswith(("// BUG", "# BUG"))), None
        )
        self.skips_bug, self.needs_line = False, True

    def targets(self, architecture):
        return [f"-arch={architecture}", "-lineinfo"]

    def build(self, architecture):
        if self.path.suffix == ".py":
            return
        newest_source = max(source.stat().st_mtime for source in (self.path, CASES / "case.h"))
        if self.program.exists() and self.program.stat().st_mtime > newest_source:
            return
        command = ["nvcc", "-O2", "-g", *self.targets(architecture), f"-I{CASES}", self.path, *self.flags]
        run(*command, "-o", self.program, status=0)


class MachineCodeCase(Case):
    # Machine code shows only where the block's shared memory ends, and these bugs go beyond that.
    LEAVE_BLOCK = "shared_dynamic_too_small", "shared_generic_atomic", "shared_ldmatrix", "shared_static_overflow"

    def __init__(self, path, folder):
        super().__init__(path, folder)
        if path.suffix != ".py":
            self.program = folder / f"machine-code-{path.stem}"
            self.command = [self.program]
            self.needs_line = False
        self.skips_bug = self.expect.get("space", "global") != "global" and path.stem not in self.LEAVE_BLOCK

    def targets(self, architecture):
        return [f"-gencode=arch={architecture.replace('sm_', 'compute_')},code={architecture}"]


class HiddenPtxCase(Case):
    def __init__(self, path, folder):
        super().__init__(path, folder)
        if path.suffix != ".py":
            self.command = [folder / f"hidden-ptx-{path.stem}"]
        self.skips_bug = self.expect.get("space", "global") != "global"

    def build(self, architecture):
        super().build(architecture)
        if self.path.suffix != ".py":
            hide_ptx(self.program, self.command[0])


class OpenCLCase(Case):
    def __init__(self, path, folder, needs=None):
        super().__init__(path, folder)
        self.program = folder / f"opencl-{path.stem}"
        self.command = [self.program]
        self.needs_exact = "exact" in self.needs
        self.skips_bug = self.needs_exact and needs == "canary"

    def build(self, architecture):
        command = ["cc", "-O1", "-g", "-pthread", f"-I{OPENCL_CASES}", self.path, "-lOpenCL", "-lm", *self.flags]
        run(*command, "-o", self.program, status=0)


def lines_named(value, file):
    """Every line of `file` that a record names, at any depth."""
    if isinstance(value, list):
        return {line for item in value for line in lines_named(item, file)}
    if not isinstance(value, dict):
        return set()
    own = {value.get("line")} if str(value.get("file", "")).endswith(file) else set()
    return own | lines_named(list(value.values()), file)


def is_peer(tool):
    return tool[0].endswith("compute-sanitizer")


def run_case(tool, case, mode):
    """Returns the exit status and gpusan's error records."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.jsonl")
        options = ["--leak-check=full"] if case.expect.get("kind") == "leak" else []
        if is_peer(tool):
            options += [f"--error-exitcode={FOUND}", "--track-stream-ordered-races=all"]
        else:
            options += [f"--json={report}", *case.options]
        command = [*tool, *options, *case.command, mode]
        result = run(
            *command, stdout=subprocess.DEVNULL, errors="replace", timeout=TIME_LIMIT_SECONDS, may_time_out=True
        )
        if result.returncode == TIMED_OUT:
            return "time-out", []
        if result.returncode not in (0, FOUND, gpu.SKIPPED):
            print(f"{case.path.stem} {mode}: {result.stderr[-1000:]}", end="")
        errors, _ = read_report(report, may_be_cut=True)
    return result.returncode, [] if "--error-exitcode=0" in case.options else errors


def judge_report(case, errors):
    right = [error for error in errors if all(error.get(key) == value for key, value in case.expect.items())]
    if not right:
        return f"wanted {case.expect}, got {[{key: error.get(key) for key in case.expect} for error in errors]}"
    if isinstance(case, OpenCLCase):
        return "no line is named" if case.needs_exact and not any(error.get("line") for error in right) else PASSED
    if case.needs_line and case.bug_line not in lines_named(right, case.path.name):
        return f"line {case.bug_line} is not named"
    return PASSED


def essence(status, errors):
    """What a report says, less what depends on which thread came first."""
    keys = "kind", "space", "access", "size", "kernel", "file", "line"
    return status, sorted(
        str([error.get(key) for key in keys] + [error.get("object", {}).get("size")]) for error in errors
    )


def judge_with_options(tool, case, options):
    verdict = judge(tool, case)
    for mode in ("ok", "bug")[: 1 + bool(case.expect and not case.skips_bug)] if verdict == PASSED and options else ():
        usual = essence(*run_case(tool, case, mode)) if mode == "bug" else (0, [])
        for option in options:
            if (found := essence(*run_case([*tool, option], case, mode))) != usual:
                return f"{mode} gives {found} with {option}, but {usual} without"
    return verdict


def judge(tool, case):
    """Returns PASSED, SKIPPED, or what went wrong."""
    status, errors = run_case(tool, case, "ok")
    if status == gpu.SKIPPED:
        return SKIPPED
    if status != 0 or errors:
        return f"correct run gave status {status} and {len(errors)} reports"
    if not case.expect or case.skips_bug:
        return PASSED
    status, errors = run_case(tool, case, "bug")
    if status != FOUND:
        return f"missed (status {status})"
    return PASSED if is_peer(tool) else judge_report(case, errors)


def read_names(path):
    lines = (line.strip() for line in path.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def score(args, folder, architecture):
    suffixes, everything = ((".c",), OPENCL_CASES) if args.opencl else ((".cu", ".py"), CASES)
    paths = args.paths or [everything]
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    left_out = read_names(args.leave_out) if args.leave_out else []
    files = [file for file in files if file.suffix in suffixes]
    cuda_case = HiddenPtxCase if args.hide_ptx else MachineCodeCase if args.machine_code else Case
    make_case = partial(OpenCLCase, needs=args.needs) if args.opencl else cuda_case
    cases = [make_case(file, folder) for file in files]
    judge_one = partial(judge_with_options, shlex.split(args.tool), options=args.same_with)
    lacking = set(args.lacks) | {package for package in ("torch", "triton", "cupy") if not find_spec(package)}
    runnable = [case for case in cases if not lacking & set(case.needs) and case.path.stem not in left_out]
    together = [case for case in runnable if "alone" not in case.needs]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda case: case.build(architecture), runnable))
        found = dict(zip(together, pool.map(judge_one, together), strict=True))
    found |= {case: judge_one(case) for case in runnable if case not in found}
    verdicts = [found.get(case, SKIPPED) for case in cases]
    for case, verdict in zip(cases, verdicts, strict=True):
        if verdict != PASSED:
            print(f"{case.path.stem}: {verdict}")
        elif case.skips_bug:
            needs = "exact checks" if args.opencl else "PTX"
            print(f"{case.path.stem}: only the correct run was judged, since the bug needs {needs}")
    return conclude([verdict if verdict in (PASSED, SKIPPED) else "failed" for verdict in verdicts])


def score_opencl(args):
    if not opencl.is_available(args.opencl):
        print(f"skipped: the cases need OpenCL on {args.opencl}")
        return gpu.SKIPPED
    with tempfile.TemporaryDirectory() as scratch, opencl.only(args.opencl):
        folder = (args.programs or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        return score(args, folder, None)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", required=True, help="the command line of gpusan or compute-sanitizer")
    parser.add_argument("--leave-out", type=Path, help="a list of the cases to skip")
    parser.add_argument("--programs", type=Path, help="keep the built cases in this folder for the next run")
    parser.add_argument("--machine-code", action="store_true", help="build the cases with no PTX")
    parser.add_argument("--hide-ptx", action="store_true", help="run copies of the usual builds, with no PTX in sight")
    parser.add_argument("--opencl", choices=opencl.LIBRARIES, help="score the OpenCL cases on this driver")
    parser.add_argument("--needs", choices=["canary"], help="run the cases that need exact checks only in ok mode")
    parser.add_argument("--lacks", action="append", default=[], help="skip the cases that need this, such as gpu")
    parser.add_argument("--same-with", action="append", help="an option that must not change any report")
    parser.add_argument("paths", nargs="*", type=Path, help="case files or folders; by default, all")
    args = parser.parse_args()
    if args.opencl:
        return score_opencl(args)
    architecture = gpu.architecture()
    if not architecture or not shutil.which("nvcc"):
        print("skipped: the cases need an NVIDIA GPU and nvcc")
        return gpu.SKIPPED
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.programs or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        return score(args, folder, architecture)


if __name__ == "__main__":
    sys.exit(main())
