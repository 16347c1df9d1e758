#!/usr/bin/env python3
"""Measure the most device memory that each workload takes, plain and under a checker, on an otherwise idle GPU.

  peak_memory.py --tool build/bin/gpusan ./bench WORKLOAD...

The GPU's use is sampled from outside the process, through NVML. "all" runs every workload in one process.
Fails if the checker adds more than 32 MiB plus 1%.
"""

import argparse
import ctypes
import shlex
import subprocess
import sys

MIB = 1 << 20


class Usage(ctypes.Structure):
    _fields_ = (("total", ctypes.c_ulonglong), ("free", ctypes.c_ulonglong), ("used", ctypes.c_ulonglong))


class Gpu:
    def __init__(self) -> None:
        self.nvml = ctypes.CDLL("libnvidia-ml.so.1")
        self.handle = ctypes.c_void_p()
        if self.nvml.nvmlInit_v2() or self.nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.handle)):
            raise OSError("NVML finds no GPU")

    def used_bytes(self) -> int:
        usage = Usage()
        if self.nvml.nvmlDeviceGetMemoryInfo(self.handle, ctypes.byref(usage)):
            raise OSError("NVML does not state the GPU's memory use")
        return int(usage.used)

    def peak_bytes(self, command: list[str]) -> int:
        before = peak = self.used_bytes()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, self.used_bytes())
        if process.returncode:
            raise OSError(f"`{shlex.join(command)}` ended with status {process.returncode}")
        return peak - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tool", required=True, type=shlex.split, help="the checker's command line")
    parser.add_argument("program")
    parser.add_argument("workloads", nargs="+")
    args = parser.parse_args()
    within_budget = True
    print(f"{'workload':16}{'plain MiB':>10}{'extra MiB':>12}")
    try:
        gpu = Gpu()
        for name in args.workloads:
            command = [args.program] if name == "all" else [args.program, name]
            plain = gpu.peak_bytes(command)
            extra = gpu.peak_bytes(args.tool + command) - plain
            within_budget &= extra <= 32 * MIB + plain / 100
            print(f"{name:16}{plain / MIB:10.0f}{extra / MIB:12.0f}", flush=True)
    except OSError as error:
        sys.exit(f"peak_memory: {error}")
    return 0 if within_budget else 1


if __name__ == "__main__":
    sys.exit(main())
