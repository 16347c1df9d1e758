# expect: kind=use-after-free access=write
# needs: gpu, cupy
"""An array goes back to its owner's pool while another process still has to fill it."""

import multiprocessing
import sys

import cupy
from cupy.cuda import runtime


def worker(handle):
    memory = cupy.cuda.UnownedMemory(runtime.ipcOpenMemHandle(handle), 4000, None)
    cupy.ndarray(1000, cupy.float32, cupy.cuda.MemoryPointer(memory, 0)).fill(1)  # BUG
    runtime.deviceSynchronize()


if __name__ == "__main__":
    values = cupy.zeros(1000, cupy.float32)
    runtime.deviceSynchronize()
    child = multiprocessing.get_context("spawn").Process(target=worker, args=[runtime.ipcGetMemHandle(values.data.ptr)])
    if sys.argv[1] == "bug":
        del values
    child.start()
    child.join()
    assert sys.argv[1] == "bug" or values.sum().item() == 1000
