#!/usr/bin/env python3
"""Measure the throughput and device memory of python/bench.py's workloads under a checker, on an otherwise idle GPU.

  throughput.py --tool build/bin/gpusan --peer compute-sanitizer WORKLOAD...

These workloads wait mostly for the host, whose speed drifts. So plain and checked processes stay alive side by side,
and take short turns. A framework's pool never shrinks, so what a process gives back at its end is its peak.
Fails if a result changes.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from peak_memory import MIB, Gpu

BENCH = Path(__file__).resolve().parent / "python" / "bench.py"
STEPS_IN_TURN = 3


class Worker:
    def __init__(self, tool: list[str], workload: str) -> None:
        self.workload = workload
        command = [*tool, sys.executable, str(BENCH), "--on-request", workload]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, steps: int) -> None:
        print(steps, file=self.process.stdin, flush=True)

    def answer(self) -> tuple[float, str]:
        for line in self.process.stdout or ():
            if line.startswith(f"{self.workload} "):
                return float(line.split()[1]), line.split()[2]
        raise OSError(f"{self.workload} ended early")

    def turn(self, steps: int) -> tuple[float, str]:
        self.ask(steps)
        return self.answer()

    def end(self, gpu: Gpu) -> int:
        """Returns the device memory that it held."""
        before = gpu.used_bytes()
        self.process.communicate()
        if self.process.returncode:
            raise OSError(f"{self.workload} ended with status {self.process.returncode}")
        return before - gpu.used_bytes()


@dataclass(frozen=True)
class Result:
    plain_seconds: float
    kept: float
    has_changed: bool


def start_pairs(tool: list[str], workload: str, count: int) -> list[tuple[Worker, Worker]]:
    pairs = [(Worker([], workload), Worker(tool, workload)) for _ in range(count)]
    workers = [worker for pair in pairs for worker in pair]
    for worker in workers:
        worker.ask(STEPS_IN_TURN)
    for worker in workers:
        worker.answer()
    return pairs


def compare(pairs: list[tuple[Worker, Worker]], rounds: int) -> Result:
    turns = [
        (plain.turn(STEPS_IN_TURN), checked.turn(STEPS_IN_TURN)) for _ in range(rounds) for plain, checked in pairs
    ]
    return Result(
        plain_seconds=statistics.median(plain[0] for plain, _ in turns),
        kept=statistics.median(plain[0] / checked[0] for plain, checked in turns),
        has_changed=any(plain[1] != checked[1] for plain, checked in turns),
    )


def peer_seconds(peer: list[str], workload: str, gpu: Gpu) -> float:
    worker = Worker(peer, workload)
    worker.turn(1)
    seconds, _ = worker.turn(1)
    worker.end(gpu)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", required=True, type=shlex.split, help="the checker's command line")
    parser.add_argument("--peer", type=shlex.split, help="another checker, which takes one step after its first")
    parser.add_argument("--pairs", type=int, default=3, help="of processes, since each has a speed of its own")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("workloads", nargs="+")
    args = parser.parse_args()
    has_changed = False
    print(f"{'workload':16}{'plain ms':>10}{'kept':>8}{'plain MiB':>12}{'extra MiB':>12}{'kept by peer':>14}")
    try:
        gpu = Gpu()
        for name in args.workloads:
            pairs = start_pairs(args.tool, name, args.pairs)
            result = compare(pairs, args.rounds)
            plain, checked = max((plain.end(gpu) / MIB, checked.end(gpu) / MIB) for plain, checked in pairs)
            row = f"{name:16}{1000 * result.plain_seconds:10.1f}{result.kept:8.1%}{plain:12.0f}{checked - plain:12.0f}"
            row += f"{result.plain_seconds / peer_seconds(args.peer, name, gpu):14.1%}" if args.peer else ""
            print(row + ("  The result changed." if result.has_changed else ""), flush=True)
            has_changed |= result.has_changed
    except OSError as error:
        sys.exit(f"throughput: {error}")
    return int(has_changed)


if __name__ == "__main__":
    sys.exit(main())
