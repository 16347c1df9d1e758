#!/usr/bin/env python3
"""Build the CUDA programs of this folder, run them under gpusan, and hold its reports to expectations.py.

Exits with 77 where there is no GPU or no nvcc.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import abort_expectations
import crossing_expectations
import expectations
import gpu
import guarded_expectations
import guess_expectations
import loaded_expectations
import machine_code_expectations
import reuse_expectations
from expectations import MIB, SOLITARY_TESTS, Test
from programs import run, run_gpusan
from reports import check_errors, matches
from tally import conclude

HERE = Path(__file__).resolve().parent
FOUND = 66
TIME_LIMIT_SECONDS = 60
EXPECTATIONS = (
    expectations,
    guarded_expectations,
    crossing_expectations,
    machine_code_expectations,
    reuse_expectations,
    abort_expectations,
    guess_expectations,
    loaded_expectations,
)
PROGRAMS = {name: program for module in EXPECTATIONS for name, program in module.PROGRAMS.items()}
TESTS = [test for module in EXPECTATIONS for test in module.TESTS]


def build(name: str, folder: Path, architecture: str) -> None:
    source, flags = PROGRAMS[name]
    program = folder / name
    if program.exists() and all(file.stat().st_mtime < program.stat().st_mtime for file in HERE.iterdir()):
        return
    flags = flags.format(cc=architecture.removeprefix("sm_"), here=HERE).split()
    stubs = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64" / "stubs"
    run("nvcc", "-g", *flags, HERE / source, f"-L{stubs}", "-lcuda", "-o", program, status=0)


def check_report(test: Test, errors: list[dict], summary: dict) -> Iterator[str]:
    yield from check_errors(test.errors, errors)
    ways = {"proved": test.proved, "checked": test.checked, "guarded": test.guarded, "unchecked": test.unchecked}
    launches = {way: count for way, count in ways.items() if count is not None}
    counts = summary.get("launches", {})
    if not matches(launches, counts | {"checked": counts.get("checked", 0) + counts.get("proved", 0)}):
        yield f"wanted launches {launches}, got {summary.get('launches')}"
    has_only_twins = not counts.get("guarded") and not counts.get("unchecked")
    if has_only_twins and any(gap.get("way") == "guarded" for gap in summary.get("gaps", [])):
        yield "a gap speaks of guarded launches, but there were none"
    if test.gap and test.gap not in json.dumps(summary.get("gaps")):
        yield f"no gap mentions {test.gap}"


def check_output(test: Test, plain: subprocess.CompletedProcess, output: str) -> Iterator[str]:
    pairs = list(zip(plain.stdout.splitlines(), output.splitlines(), strict=False))
    if plain.returncode or plain.stdout.count("\n") != output.count("\n"):
        yield f"the plain run ended differently: status {plain.returncode} {plain.stderr}"
    elif test.most_bytes:
        before, after = min(((int(a), int(b)) for a, b in pairs), key=lambda pair: test.most_bytes(pair[0]) - pair[1])
        print(f"{test}: {after / MIB:.0f} MiB of device memory, against {before / MIB:.0f} MiB without gpusan")
        if after > test.most_bytes(before):
            yield "too much device memory"
    else:
        yield from (f"line {n}: '{b}' instead of '{a}'" for n, (a, b) in enumerate(pairs, 1) if a != b)


def judge(test: Test, gpusan: Path, folder: Path) -> str:
    command = *test.wrapper, folder / test.program, test.scenario
    started = time.monotonic()
    checked, errors, summary = run_gpusan(
        gpusan, *test.options.split(), *command, timeout=TIME_LIMIT_SECONDS, may_break=True
    )
    failures = list(check_report(test, errors, summary))
    seconds = time.monotonic() - started
    if checked.returncode != (FOUND if test.errors else test.status) or (
        re.search(r"line \d+ failed: ", checked.stderr) and not test.status
    ):
        failures.append(f"status {checked.returncode}")
    if test.most_bytes or (not test.errors if test.same_output is None else test.same_output):
        failures += check_output(test, run(*command, timeout=TIME_LIMIT_SECONDS, may_time_out=True), checked.stdout)
    details = "".join(f"\n    {line}" for line in [*failures, *checked.stderr.splitlines()]) if failures else ""
    print(f"{'FAILED' if failures else 'passed'} in {seconds:.1f} s: {test}{details}", flush=True)
    return "failed" if failures else "passed"


def reason_to_skip(test: Test, leave_out: str | None, architecture: str) -> str | None:
    if leave_out and re.search(leave_out, str(test)):
        return "--leave-out names it"
    if test.wrapper and not shutil.which(test.wrapper[0]):
        return f"it needs {test.wrapper[0]}"
    if "sm_90a" in PROGRAMS[test.program][1] and architecture != "sm_90":
        return "it needs an sm_90 GPU"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True, help="build folder")
    parser.add_argument("--leave-out", help="skip the tests whose names match this regular expression")
    parser.add_argument("pattern", nargs="?", default="", help="run only the tests whose names match this")
    args = parser.parse_args()
    architecture = gpu.architecture()
    if not architecture or not shutil.which("nvcc"):
        print("Skipped: these tests need an NVIDIA GPU and nvcc.")
        return gpu.SKIPPED

    verdicts, together, alone = [], [], []
    for tests, chosen in (TESTS, together), (SOLITARY_TESTS, alone):
        for test in (test for test in tests if re.search(args.pattern, str(test))):
            if reason := reason_to_skip(test, args.leave_out, architecture):
                print(f"skipped: {test}: {reason}")
                verdicts.append("skipped")
            else:
                chosen.append(test)

    args.programs.mkdir(parents=True, exist_ok=True)
    programs = {test.program for test in together + alone}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: build(name, args.programs, architecture), sorted(programs)))
    for tests, workers in (together, 4), (alone, 1):
        with ThreadPoolExecutor(workers) as pool:
            verdicts += pool.map(lambda test: judge(test, args.gpusan, args.programs), tests)
    return conclude(verdicts)


if __name__ == "__main__":
    sys.exit(main())
