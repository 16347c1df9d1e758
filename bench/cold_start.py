#!/usr/bin/env python3
"""Measure programs' first launches with empty caches: plain, under a checker, and under another beside it.

  cold_start.py --tool build/bin/gpusan --peer compute-sanitizer PROGRAM [ARGUMENT...]

The program prints "NAME SECONDS CHECKSUM" for each workload. Each figure is the median over the rounds.
"""

import argparse
import os
import shlex
import shutil
import statistics
import sys
import tempfile

from score_speed import Run, RunFailed, run


def run_cold(command: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as caches:
        os.environ.update(CUDA_CACHE_DISABLE="1", XDG_CACHE_HOME=caches)
        os.environ.update({f"{name}_CACHE_DIR": f"{caches}/{name}" for name in ("CUPY", "TRITON", "TORCHINDUCTOR")})
        return run(command)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", required=True, type=shlex.split, help="the checker's command line")
    parser.add_argument("--peer", type=shlex.split, help="another checker; left out if it is not installed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("program", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    if not args.program or not args.tool or args.rounds < 1:
        parser.error("give a tool, a program and at least one round")
    tools: list[list[str]] = [[], args.tool] + ([args.peer] if args.peer and shutil.which(args.peer[0]) else [])
    try:
        rounds = [[run_cold(tool + args.program) for tool in tools] for _ in range(args.rounds)]
    except RunFailed as failure:
        sys.exit(f"cold_start: {failure}")
    print(f"{'seconds':16}" + "".join(f"{os.path.basename(tool[0]) if tool else 'plain':>20}" for tool in tools))
    for name in rounds[0][0]:
        medians = (statistics.median(timings[name].seconds for timings in runs) for runs in zip(*rounds, strict=True))
        print(f"{name:16}" + "".join(f"{seconds:20.3f}" for seconds in medians))
    changed = {
        name for plain, checked, *_ in rounds for name in plain if plain[name].checksum != checked[name].checksum
    }
    if changed:
        print(f"the results differ from the plain run's: {', '.join(sorted(changed))}")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
