#!/usr/bin/env python3
"""Run a command once on each OpenCL driver that the project is measured on, PoCL and NVIDIA's, if it is installed."""

import ctypes
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import gpu

LIBRARIES = {"pocl": "libpocl.so.2", "nvidia": "libnvidia-opencl.so.1"}


def is_available(driver):
    if driver == "nvidia" and not gpu.architecture():
        return False
    try:
        return all(ctypes.CDLL(library) for library in ("libOpenCL.so.1", LIBRARIES[driver]))
    except OSError:
        return False


@contextmanager
def only(driver):
    """Child processes see no other driver, whichever loader they have."""
    with tempfile.TemporaryDirectory() as vendors:
        # ocl-icd reads only the folder. The CUDA toolkit's loader reads both, and needs the slash.
        Path(vendors, f"{driver}.icd").write_text(LIBRARIES[driver] + "\n")
        with patch.dict(os.environ, OCL_ICD_VENDORS=f"{vendors}/", OCL_ICD_FILENAMES=LIBRARIES[driver]):
            yield


def main(command):
    drivers = [driver for driver in LIBRARIES if is_available(driver)]
    if not command:
        return f"usage: {sys.argv[0]} COMMAND..."
    if not drivers:
        return "This needs PoCL or NVIDIA's OpenCL. `make packages` installs PoCL."
    failed = False
    for driver in drivers:
        print(f"OpenCL on {driver}", flush=True)
        with only(driver):
            failed |= subprocess.run(command).returncode != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
