# expect: kind=out-of-bounds access=write
# needs: gpu, torch, triton
"""A worker overruns a tensor that another process shared with it."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def fill(out, n, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(out + at, 1.0, mask=at < n)  # BUG


def worker(inbox, n):
    fill[(1,)](inbox.get(), n, 1024)
    torch.cuda.synchronize()


if __name__ == "__main__":
    context = torch.multiprocessing.get_context("spawn")
    inbox, values = context.Queue(), torch.zeros(1000, device="cuda")
    torch.cuda.synchronize()
    child = context.Process(target=worker, args=(inbox, 1001 if sys.argv[1] == "bug" else 1000))
    child.start()
    inbox.put(values)
    child.join()
    assert values.sum().item() == 1000
