#!/usr/bin/env python3
"""Run real OpenCL programs on PoCL, with and without gpusan.

A workload passes if each of its tests ends the same way in both runs, gpusan saw its launches, and the reports are
exactly the true errors that workloads.py lists. In exact mode, nine in ten launches must be checked exactly.
Exits with 77 if none failed but some were not installed.
"""

import argparse
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tools"))

import gpu
import opencl
from reports import read_report
from verdicts import Run, problems
from workloads import WORKLOADS

TIME_LIMIT_SECONDS = 1200
SHOWN_PROBLEMS, SHOWN_OUTPUT_LINES = 20, 20
ROW = "{:<30}{:>7}{:>14}{:>13}{:>8}{:>9}{:>9}{:>11}{:>9}"
WAYS = ("proved", "checked", "guarded", "unchecked")
MODES = ("exact", "guard")


class RunFailed(Exception):
    pass


def is_installed(workload):
    if not shutil.which("dpkg-query") or (workload.files and not workload.files.is_dir()):
        return False
    query = subprocess.run(["dpkg-query", "-W", "-f=${Status}\n", *workload.packages.split()], capture_output=True)
    return query.stdout.count(b"ok installed") >= len(workload.packages.split())


def execute(command, folder, home):
    """A fresh home has no cached binaries, so the program builds from source. Only PoCL's own cache is shared."""
    environment = {"POCL_CACHE_DIR": str(folder.parents[1] / "pocl")}
    environment |= {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache"), "XDG_DATA_HOME": str(home / ".data")}
    with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
    try:
        return process.wait(TIME_LIMIT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise RunFailed(f"the {folder.name} run did not end in {TIME_LIMIT_SECONDS} seconds") from error
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run(workload, folder, home, gpusan=None, mode=None):
    if workload.files:
        shutil.copytree(workload.files, folder)
    folder.mkdir(parents=True, exist_ok=True)
    (home / ".cache").mkdir(parents=True, exist_ok=True)
    report = folder / "report.jsonl"
    tool = [gpusan, f"--mode={mode}", "--error-exitcode=0", f"--json={report}", "--"] if gpusan else []
    status = execute([*tool, *shlex.split(workload.command)], folder, home)
    try:
        outcomes = workload.read_results(folder, (folder / "stdout").read_text(errors="replace"))
        errors, summary = read_report(report) if gpusan else ([], {})
    except (OSError, ValueError) as error:
        ending = (folder / "stderr").read_text(errors="replace").splitlines()[-SHOWN_OUTPUT_LINES:]
        raise RunFailed("\n    ".join([f"the {folder.name} run ended with {status}: {error}", *ending])) from error
    return Run(status, outcomes, errors, summary, mode)


def judge(label, workload, plain, checked):
    launches = [checked.launches(way) for way in WAYS]
    print(ROW.format(label, len(plain.outcomes), plain.passed, checked.passed, *launches, len(checked.errors)))
    for gap in checked.summary.get("gaps", []):
        print(f"  {gap['way']}: {gap['reason']}")
    found = list(problems(workload, plain, checked))
    for problem in found[:SHOWN_PROBLEMS]:
        print(f"  FAILED: {problem}")
    if len(found) > SHOWN_PROBLEMS:
        print(f"  and {len(found) - SHOWN_PROBLEMS} more")
    return not found


def passes(workload, folder, gpusan, modes):
    try:
        plain = run(workload, folder / "plain", folder / "plain-home")
        passed = True
        for mode in modes:
            for turn in ("", ", cached") if workload.caches_binaries else ("",):
                place = folder / (f"{mode}-cached" if turn else mode)
                checked = run(workload, place, folder / f"{mode}-home", gpusan, mode)
                passed &= judge(f"{workload.name}, {mode}{turn}", workload, plain, checked)
        return passed
    except RunFailed as failure:
        print(f"{workload.name}\n  FAILED: {failure}")
        return False


def run_all(workloads, folder, gpusan, modes):
    installed = [workload for workload in workloads if is_installed(workload)]
    print(ROW.format("workload", "tests", "passed plain", "with gpusan", *WAYS, "reports"))
    with opencl.only("pocl"):
        failed = sum(not passes(workload, folder / workload.name, gpusan, modes) for workload in installed)
    for workload in workloads:
        if workload not in installed:
            print(f"{workload.name}: skipped; it needs {workload.packages}")
    skipped = len(workloads) - len(installed)
    print(f"{len(installed) - failed} passed, {failed} failed, {skipped} skipped")
    if failed:
        return 1
    return gpu.SKIPPED if skipped else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpusan", default="build/bin/gpusan")
    parser.add_argument("--mode", choices=MODES, help="by default, both")
    parser.add_argument("--quick", action="store_true", help="only the short workloads with small packages")
    parser.add_argument("--list-packages", action="store_true", help="print the Debian packages needed, and stop")
    parser.add_argument("--keep", type=Path, help="leave each run's output and report in this new folder")
    parser.add_argument("names", nargs="*", help="by default, all: " + ", ".join(each.name for each in WORKLOADS))
    args = parser.parse_args()
    if unknown := set(args.names) - {workload.name for workload in WORKLOADS}:
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    named = [workload for workload in WORKLOADS if workload.name in args.names]
    workloads = named or [workload for workload in WORKLOADS if workload.is_quick or not args.quick]
    if args.list_packages:
        print(*sorted({package for workload in workloads for package in workload.packages.split()}))
        return 0
    if not (gpusan := shutil.which(args.gpusan)):
        parser.error(f"cannot run {args.gpusan}")
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists already")
    if not opencl.is_available("pocl"):
        print("skipped: the workloads need PoCL")
        return gpu.SKIPPED
    modes = [args.mode] if args.mode else MODES
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as scratch:
        return run_all(workloads, (args.keep or Path(scratch)).resolve(), os.path.abspath(gpusan), modes)


if __name__ == "__main__":
    sys.exit(main())
