#!/usr/bin/env python3
"""Print the first NVIDIA GPU's architecture, such as sm_90. Fail if there is no GPU."""

import ctypes
import sys

SKIPPED = 77
COMPUTE_CAPABILITY_MAJOR, COMPUTE_CAPABILITY_MINOR = 75, 76


def architecture() -> str | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), COMPUTE_CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), COMPUTE_CAPABILITY_MINOR, device)
    )
    return None if failed else f"sm_{major.value}{minor.value}"


if __name__ == "__main__":
    print(architecture() or sys.exit("This needs an NVIDIA GPU and its driver, and this machine has none."))
