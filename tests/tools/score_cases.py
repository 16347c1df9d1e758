#!/usr/bin/env python3
"""Build the acceptance cases and score a checker on them.

  score_cases.py --tool build/bin/gpusan --known-misses tests/tools/not_detected_yet.txt
  score_cases.py --tool compute-sanitizer tests/cases/cuda/uaf_immediate.cu
  score_cases.py --tool "build/bin/gpusan --mode=guard" --opencl pocl --needs canary

A case passes when `ok` runs silently with the right result and `bug` is reported. gpusan's report must also have the
expected kind, space and access, and name the line marked BUG. compute-sanitizer need only report something.
Red zones know no line, so of the OpenCL cases only those that need exact checks must name one.
A case's `options:` go to gpusan; with --error-exitcode=0, only the result is judged. One that `needs: alone` runs so.
Exits with 77 where there is no GPU or no nvcc, or for OpenCL no such driver.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import gpu
import opencl

CASES = Path(__file__).resolve().parents[1] / "cases" / "cuda"
OPENCL_CASES = CASES.with_name("opencl")
FOUND = 66
TIME_LIMIT_SECONDS = 60
PASSED, SKIPPED = "passed", "skipped"


class Case:
    def __init__(self, path, folder, known_misses=()):
        lines = path.read_text().splitlines()
        header = dict(re.findall(r"^(?://|#) (expect|flags|needs|options): (.*)", "\n".join(lines[:5]), re.M))
        self.path = path
        self.program = folder / path.stem
        self.command = [sys.executable, path] if path.suffix == ".py" else [self.program]
        self.flags, self.options = header.get("flags", "").split(), header.get("options", "").split()
        self.needs = header.get("needs", "").replace(",", " ").split()
        self.expect = dict(word.split("=") for word in header["expect"].split() if "=" in word)
        self.bug_line = next((n for n, line in enumerate(lines, 1) if line.rstrip().endswith("// BUG")), None)
        self.is_known_miss = any(fnmatchcase(path.stem, pattern) for pattern in known_misses)

    def build(self, architecture):
        if self.path.suffix == ".py":
            return
        newest_source = max(source.stat().st_mtime for source in (self.path, CASES / "case.h"))
        if self.program.exists() and self.program.stat().st_mtime > newest_source:
            return
        command = ["nvcc", "-O2", f"-arch={architecture}", "-lineinfo", f"-I{CASES}", self.path, *self.flags]
        subprocess.run([*command, "-o", self.program], check=True)


class OpenCLCase(Case):
    def __init__(self, path, folder, known_misses=(), needs=None):
        super().__init__(path, folder, known_misses)
        self.program = folder / f"opencl-{path.stem}"
        self.command = [self.program]
        self.needs_exact = "exact" in self.needs
        self.is_known_miss |= self.needs_exact and needs == "canary"

    def build(self, architecture):
        command = ["cc", "-O1", "-g", "-pthread", f"-I{OPENCL_CASES}", self.path, "-lOpenCL", "-lm", *self.flags]
        subprocess.run([*command, "-o", self.program], check=True)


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


def run(tool, case, mode):
    """Returns the exit status and gpusan's error records."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.jsonl")
        options = ["--leak-check=full"] if case.expect.get("kind") == "leak" else []
        if is_peer(tool):
            options += [f"--error-exitcode={FOUND}", "--track-stream-ordered-races=all"]
        else:
            options += [f"--json={report}", *case.options]
        command = [*tool, *options, *case.command, mode]
        log = Path(folder, "stderr")
        with log.open("w") as stderr, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stderr) as process:
            try:
                status = process.wait(TIME_LIMIT_SECONDS)
            except subprocess.TimeoutExpired:
                process.terminate()  # unlike a kill, this reaches the program too
                return "time-out", []
        if status not in (0, FOUND, gpu.SKIPPED):
            print(f"{case.path.stem} {mode}: {log.read_text(errors='replace')[-1000:]}", end="")
        records = [json.loads(line) for line in report.read_text().splitlines()] if report.exists() else []
    is_judged = "--error-exitcode=0" not in case.options
    return status, [record for record in records if is_judged and record["type"] == "error"]


def judge_report(case, errors):
    right = [error for error in errors if all(error.get(key) == value for key, value in case.expect.items())]
    if not right:
        return f"wanted {case.expect}, got {[{key: error.get(key) for key in case.expect} for error in errors]}"
    if isinstance(case, OpenCLCase):
        return "no line is named" if case.needs_exact and not any(error.get("line") for error in right) else PASSED
    if case.bug_line not in lines_named(right, case.path.name):
        return f"line {case.bug_line} is not named"
    return PASSED


def judge_known_miss(case, status, errors):
    if status == FOUND and judge_report(case, errors) == PASSED:
        return "is caught, so take it off the list of known misses"
    return PASSED if status in (0, FOUND, "time-out") else f"faulty run gave status {status}"


def essence(status, errors):
    """What a report says, less what depends on which thread came first."""
    keys = "kind", "space", "access", "size", "kernel", "file", "line"
    return status, sorted(
        str([error.get(key) for key in keys] + [error.get("object", {}).get("size")]) for error in errors
    )


def judge_with_options(tool, case, options):
    verdict = judge(tool, case)
    for mode in ("ok", "bug")[: 1 + bool(case.expect)] if verdict == PASSED and options else ():
        usual = essence(*run(tool, case, mode)) if mode == "bug" else (0, [])
        for option in options:
            if (found := essence(*run([*tool, option], case, mode))) != usual:
                return f"{mode} gives {found} with {option}, but {usual} without"
    return verdict


def judge(tool, case):
    """Returns PASSED, SKIPPED, or what went wrong."""
    status, errors = run(tool, case, "ok")
    if status == gpu.SKIPPED:
        return SKIPPED
    if status != 0 or errors:
        return f"correct run gave status {status} and {len(errors)} reports"
    if not case.expect or (case.is_known_miss and isinstance(case, OpenCLCase)):
        return PASSED
    status, errors = run(tool, case, "bug")
    if case.is_known_miss:
        return judge_known_miss(case, status, errors)
    if status != FOUND:
        return f"missed (status {status})"
    return PASSED if is_peer(tool) else judge_report(case, errors)


def read_patterns(path):
    lines = (line.strip() for line in path.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def score(args, folder, architecture):
    known_misses = read_patterns(args.known_misses) if args.known_misses else []
    suffixes, everything = ((".c",), OPENCL_CASES) if args.opencl else ((".cu", ".py"), CASES)
    paths = args.paths or [everything]
    files = [file for path in paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
    left_out = read_patterns(args.leave_out) if args.leave_out else []
    files = [file for file in files if file.suffix in suffixes and file.stem not in left_out]
    make_case = partial(OpenCLCase, needs=args.needs) if args.opencl else Case
    cases = [make_case(file, folder, known_misses) for file in files]
    judge_one = partial(judge_with_options, shlex.split(args.tool), options=args.same_with)
    lacking = set(args.lacks) | (set() if find_spec("triton") else {"triton"})
    runnable = [case for case in cases if not lacking & set(case.needs)]
    together = [case for case in runnable if "alone" not in case.needs]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda case: case.build(architecture), runnable))
        found = dict(zip(together, pool.map(judge_one, together), strict=True))
    found |= {case: judge_one(case) for case in runnable if case not in found}
    verdicts = [found.get(case, SKIPPED) for case in cases]
    for case, verdict in zip(cases, verdicts, strict=True):
        if verdict != PASSED:
            print(f"{case.path.stem}: {verdict}")
    passed, skipped = verdicts.count(PASSED), verdicts.count(SKIPPED)
    failed = len(cases) - passed - skipped
    missed = sum(case.is_known_miss for case in cases)
    print(f"{passed} passed, {failed} failed, {skipped} skipped; {missed} of them are known misses")
    return 1 if failed or not passed else 0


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
    parser.add_argument("--known-misses", type=Path, help="a list of the cases whose bug must go unreported")
    parser.add_argument("--leave-out", type=Path, help="a list of the cases not to run")
    parser.add_argument("--programs", type=Path, help="keep the built cases in this folder for the next run")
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
