#!/usr/bin/env python3
"""Measure how a checker's cost grows with the job: whole processes, at a usual count and at ten times that.

  growth.py --tool build/bin/gpusan PROGRAM [WORKLOAD...]

Without arguments the program lists "NAME COUNT" for each workload, and with those two it runs one.
"""

import argparse
import shlex
import subprocess
import sys
import time

FOUND_ERRORS = 66


def seconds_for(command: list[str]) -> float:
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode not in (0, FOUND_ERRORS):
        sys.exit(f"growth: `{shlex.join(command)}` ended with status {result.returncode}\n{result.stderr}")
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", required=True, type=shlex.split, help="the checker's command line")
    parser.add_argument("--rounds", type=int, default=3, help="the quickest counts")
    parser.add_argument("program")
    parser.add_argument("workloads", nargs="*")
    args = parser.parse_args()
    tools: list[list[str]] = [[], args.tool]
    listed = subprocess.run([args.program], stdout=subprocess.PIPE, text=True, check=True).stdout
    print(f"{'workload':16}{'count':>8}" + f"{'plain s':>10}{'checked s':>10}" * 2)
    for name, usual in (line.split() for line in listed.splitlines()):
        if args.workloads and name not in args.workloads:
            continue
        commands = [
            [*tool, args.program, name, str(count)] for count in (int(usual), 10 * int(usual)) for tool in tools
        ]
        rounds = [[seconds_for(command) for command in commands] for _ in range(args.rounds)]
        print(f"{name:16}{usual:>8}" + "".join(f"{min(each):10.3f}" for each in zip(*rounds, strict=True)), flush=True)


if __name__ == "__main__":
    main()
