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
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import crossing_expectations
import expectations
import gpu
import guarded_expectations
from expectations import MIB, SOLITARY_TESTS, Test
from reports import check_errors, matches

HERE = Path(__file__).resolve().parent
FOUND = 66
TIME_LIMIT_SECONDS = 20
PROGRAMS = expectations.PROGRAMS | guarded_expectations.PROGRAMS | crossing_expectations.PROGRAMS
TESTS = expectations.TESTS + guarded_expectations.TESTS + crossing_expectations.TESTS


def build(name: str, folder: Path, architecture: str) -> None:
    source, flags = PROGRAMS[name]
    program = folder / name
    if program.exists() and all(file.stat().st_mtime < program.stat().st_mtime for file in HERE.iterdir()):
        return
    flags = flags.format(cc=architecture.removeprefix("sm_"), here=HERE).split()
    stubs = Path(shutil.which("nvcc")).resolve().parents[1] / "lib64" / "stubs"
    subprocess.run(["nvcc", "-g", *flags, HERE / source, f"-L{stubs}", "-lcuda", "-o", program], check=True)


def run(*command: str | Path) -> subprocess.CompletedProcess:
    return subprocess.run(["timeout", "-k1", str(TIME_LIMIT_SECONDS), *command], capture_output=True, text=True)


def check_report(test: Test, records: list[dict]) -> Iterator[str]:
    yield from check_errors(test.errors, [record for record in records if record["type"] == "error"])
    summary = next((record for record in records if record["type"] == "summary"), {})
    ways = {"checked": test.checked, "guarded": test.guarded, "unchecked": test.unchecked}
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


def passes(test: Test, gpusan: Path, folder: Path) -> bool:
    command = *test.wrapper, folder / test.program, test.scenario
    started = time.monotonic()
    with tempfile.NamedTemporaryFile("r") as report:
        checked = run(gpusan, f"--json={report.name}", *test.options.split(), *command)
        failures = list(check_report(test, [json.loads(line) for line in Path(report.name).read_text().splitlines()]))
    seconds = time.monotonic() - started
    if checked.returncode != (FOUND if test.errors else 0) or " failed: " in checked.stderr:
        failures.append(f"status {checked.returncode}")
    if test.most_bytes or (not test.errors if test.same_output is None else test.same_output):
        failures += check_output(test, run(*command), checked.stdout)
    details = "".join(f"\n    {line}" for line in [*failures, *checked.stderr.splitlines()]) if failures else ""
    print(f"{'FAILED' if failures else 'passed'} in {seconds:.1f} s: {test}{details}", flush=True)
    return not failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True, help="build folder")
    parser.add_argument("--leave-out", help="do not run the tests whose names match this regular expression")
    parser.add_argument("pattern", nargs="?", default="", help="run only the tests whose names match this")
    args = parser.parse_args()
    architecture = gpu.architecture()
    if not architecture or not shutil.which("nvcc"):
        print("Skipped: these tests need an NVIDIA GPU and nvcc.")
        return gpu.SKIPPED

    def is_chosen(test: Test) -> bool:
        is_left_out = args.leave_out and re.search(args.leave_out, str(test))
        needs_hopper = "sm_90a" in PROGRAMS[test.program][1]
        lacks_wrapper = test.wrapper and not shutil.which(test.wrapper[0])
        return (
            re.search(args.pattern, str(test))
            and not is_left_out
            and not lacks_wrapper
            and (architecture == "sm_90" or not needs_hopper)
        )

    args.programs.mkdir(parents=True, exist_ok=True)
    programs = {test.program for test in filter(is_chosen, TESTS + SOLITARY_TESTS)}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: build(name, args.programs, architecture), sorted(programs)))
    verdicts = []
    for tests, workers in (TESTS, 4), (SOLITARY_TESTS, 1):
        with ThreadPoolExecutor(workers) as pool:
            verdicts += pool.map(lambda test: passes(test, args.gpusan, args.programs), filter(is_chosen, tests))
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
