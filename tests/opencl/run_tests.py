#!/usr/bin/env python3
"""Run the programs of this folder under gpusan, and hold its reports to expectations.py and to the random model.

On PoCL everything runs twice: as on a CPU, and with PoCL disguised as a GPU. Exits with 77 without the driver.
"""

import argparse
import json
import os
import shlex
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import gpu
import opencl
from expectations import MANY_RIVALS, TESTS, Test
from programs import run, run_gpusan
from reports import check_errors
from tally import conclude

FOUND = 66
TIME_LIMIT_SECONDS = 120
GUARD, GUARD_ON_DEVICE = "--mode=guard", "--mode=guard --compare-on=device"
EXACT, UNPROVED = "--mode=exact", "--mode=exact --no-proofs"


@dataclass
class Setting:
    gpusan: Path
    programs: Path
    device: str
    mode: str

    def options(self):
        layers = {"OPENCL_LAYERS": str(self.programs / "disguise.so")} if self.device == "disguised" else {}
        return {"cwd": self.programs, "env": os.environ | layers, "timeout": TIME_LIMIT_SECONDS}

    def run_plain(self, test):
        return run(*command_of(test), may_time_out=True, **self.options())

    def run_checked(self, test):
        before = *self.mode.split(), *test.options.split(), *shlex.split(test.wrapper)
        return run_gpusan(self.gpusan, *filter(None, before), *command_of(test), may_break=True, **self.options())


def command_of(test):
    return filter(None, (f"./{test.program}", test.scenario))


def is_guard(mode):
    return mode in (GUARD, GUARD_ON_DEVICE)


def modes_for(test):
    varies = test.program in ("attribution", "residence", "random_commands")
    guard = [GUARD, GUARD_ON_DEVICE] if varies else [GUARD]
    exact = (
        [EXACT, UNPROVED] if test.program == "random_commands" else [EXACT if "guard" not in test.modes else UNPROVED]
    )
    return (guard if "guard" in test.modes else []) + (exact if "exact" in test.modes else [])


def check_model(output, errors, summary):
    """The program prints each overflow. Across queues, a report may leave a choice of kernels."""
    wanted = [(kernel, int(offset), int(size)) for kernel, offset, size in map(str.split, output.splitlines())]

    def tells_of(error, kernel, offset, size):
        suspects = error["kernel"], error.get("note", "")
        is_within = error["offset"] - 3 <= offset < error["offset"] + error["size"]
        is_named = any(kernel in suspect or suspect == MANY_RIVALS for suspect in suspects)
        return is_named and is_within and error["object"]["size"] == size

    # A red zone may lose the overflow of a launch that went unchecked, but then the summary must name its kernel.
    unchecked = {kernel for gap in summary.get("gaps", []) if gap["way"] == "unchecked" for kernel in gap["kernels"]}
    for one in wanted:
        if not any(tells_of(error, *one) for error in errors):
            if one[0] in unchecked:
                print(f"not reported: {one}; the summary says that a launch of this kernel went unchecked")
            else:
                yield f"missed {one}"
    for error in errors:
        if not any(tells_of(error, *one) for one in wanted):
            yield f"false report of {error['kernel']} at {error['offset']}; the overflows are {wanted}"


def find_failures(setting, test, result, errors, summary):
    if test.program == "random_commands" and not is_guard(setting.mode):
        wanted = Counter(line.split()[0] for line in result.stdout.splitlines())
        if wanted != {error["kernel"]: error["count"] for error in errors}:
            yield f"the overflows are {wanted}"
    elif test.program == "random_commands":
        yield from check_model(result.stdout, errors, summary)
    else:
        yield from check_errors(test.errors if is_guard(setting.mode) else test.exact_errors(), errors)
    if result.returncode != (FOUND if errors else 0) or " failed: " in result.stderr:
        yield f"status {result.returncode}"
    is_for_other_mode = not is_guard(setting.mode) and "guard" in test.modes
    if not is_guard(setting.mode) and not test.gap:
        yield from (f"{gap}" for gap in summary.get("gaps", []) if gap["way"] == "guarded")
    if not is_for_other_mode and test.unchecked not in (None, summary.get("launches", {}).get("unchecked")):
        yield f"wanted {test.unchecked} unchecked launches"
    if not is_for_other_mode and test.gap not in json.dumps(summary.get("gaps")):
        yield f"no gap mentions {test.gap}"
    if not test.launches.items() <= summary.get("launches", {}).items():
        yield f"wanted {test.launches}, not {summary.get('launches')}"
    if test.same_output:
        plain = setting.run_plain(test)
        if plain.returncode or plain.stdout.count("\n") != result.stdout.count("\n"):
            yield f"the plain run ended differently: status {plain.returncode} {plain.stderr}"
        pairs = zip(plain.stdout.splitlines(), result.stdout.splitlines(), strict=False)
        yield from [f"'{found}'\n      instead of '{wanted}'" for wanted, found in pairs if wanted != found][:8]


def skip(setting, test, reason):
    print(f"skipped on {setting.device}, {setting.mode}: {test}: {reason}", flush=True)
    return "skipped"


def judge(setting, test):
    if test.only and setting.device not in test.only:
        return skip(setting, test, f"it is only for {' and '.join(test.only)}")
    result, errors, summary = setting.run_checked(test)
    if result.returncode == gpu.SKIPPED:
        return skip(setting, test, "the driver lacks what it needs")
    failures = list(find_failures(setting, test, result, errors, summary))
    if failures:
        details = "".join(f"\n    {line}" for line in [*failures, *result.stderr.splitlines()[:6]])
        print(f"FAILED on {setting.device}, {setting.mode}: {test}{details}", flush=True)
    return "failed" if failures else "passed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True, help="the folder with the built programs")
    parser.add_argument("--opencl", choices=opencl.LIBRARIES, default="pocl")
    parser.add_argument("--seeds", type=int, default=12, help="how many random sequences to run in each setting")
    parser.add_argument("pattern", nargs="?", default="", help="run only the tests whose names contain this")
    args = parser.parse_args()
    if not opencl.is_available(args.opencl):
        print(f"Skipped: these tests need OpenCL on {args.opencl}.")
        return gpu.SKIPPED

    tests = TESTS + [
        Test("random_commands", str(seed), unchecked=None, options="--leak-check=full") for seed in range(args.seeds)
    ]
    runs = [
        (Setting(args.gpusan.resolve(), args.programs.resolve(), device, mode), test)
        for device in (("cpu", "disguised") if args.opencl == "pocl" else (args.opencl,))
        for test in tests
        for mode in modes_for(test)
        if args.pattern in f"{mode} {test}"
    ]
    with opencl.only(args.opencl), ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
        verdicts = list(pool.map(lambda pair: judge(*pair), runs))
    return conclude(verdicts)


if __name__ == "__main__":
    sys.exit(main())
