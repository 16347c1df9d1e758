"""Arrays that one process shares with another. The argument and the marks are as in descriptors.py."""

import sys

import cupy
import torch
import triton
import triton.language as tl
from cupy.cuda import runtime


@triton.jit
def fill(out, count, CASE: tl.constexpr):
    at = tl.arange(0, 2048)
    if CASE == "argument":
        tl.store(out + at, 1.0, mask=at < count)  # FAULT write 4000 argument=1
    elif CASE == "neighbour":
        tl.store(out + at, 2.0, mask=at < count)  # FAULT write 512
    elif CASE == "later":
        tl.store(out + at, 3.0, mask=at < count)  # FAULT write 2800
    elif CASE == "large":
        tl.store(out + at, 7.0, mask=at < count)  # FAULT write 50000004
    elif CASE == "released":
        tl.store(out + at, 4.0, mask=at < count)  # FAULT write 400 use-after-free
    elif CASE == "cupy":
        tl.store(out + at, 5.0, mask=at < count)  # FAULT write 1200
    else:
        tl.store(out + at, 6.0, mask=at < count)  # FAULT write 1200 use-after-free


class Address:
    def __init__(self, address):
        self.dtype, self.data_ptr = torch.float32, address.__int__


def work(kept, inbox, outbox, over):
    def finish():
        torch.cuda.synchronize()
        outbox.put(None)

    fill[(1,)](kept, 1000 + over, "argument")
    first, second = inbox.get()
    fill[(1,)](first, 128 + over, "neighbour")
    second.add_(first)
    del first, second
    finish()
    for size in 100, 300, 500, 600:
        inbox.get()[size // 2 :].add_(1)
        finish()
    later = inbox.get()
    fill[(1,)](later[100:], 600 + over, "later")
    runtime.memset(later.data_ptr() + 2796, 0, 4 + 4 * over)  # FAULT write 2800 call
    runtime.memcpy(kept.data_ptr(), later.data_ptr(), 2800 + 4 * over, runtime.memcpyDefault)  # FAULT read 2800 call
    outbox.put(later.sum())
    del later

    fill[(1,)](inbox.get()[-10:], 10 + over, "large")
    finish()

    released = inbox.get()
    address = Address(released.data_ptr())
    if over:
        del released
    finish()
    inbox.get()
    fill[(1,)](address, 100, "released")
    finish()

    handle, offset = inbox.get()
    address = Address(runtime.ipcOpenMemHandle(handle) + offset)
    fill[(1,)](address, 300 + over, "cupy")
    finish()
    inbox.get()
    fill[(1,)](address, 300, "dropped")
    finish()


def own(kept, outbox, inbox, over):
    def send(message):
        torch.cuda.synchronize()
        outbox.put(message)
        return inbox.get(timeout=120)

    pair = torch.zeros(128, device="cuda"), torch.zeros(128, device="cuda")
    send(pair)
    yield pair[1].sum()
    for size in 100, 300, 500, 600:
        tensor = torch.zeros(size, device="cuda")
        send(tensor)
        yield tensor.sum()
        del tensor
        for _ in range(1000):
            torch.empty(size // 2, device="cuda")
    yield send(torch.zeros(700, device="cuda")).clone()

    large = torch.zeros(12_500_001, device="cuda")
    send(large)
    yield large.sum()

    guard = torch.zeros(2, device="cuda")
    send(torch.zeros(100, device="cuda"))
    torch.cuda.ipc_collect()
    send(None)
    yield guard.sum() + kept.sum()

    cupy.empty(1 << 16, cupy.float32)
    before, array = cupy.zeros(10, cupy.float32), cupy.zeros(300, cupy.float32)
    send((runtime.ipcGetMemHandle(array.data.ptr), array.data.ptr - before.data.ptr))
    yield array.get().sum()
    if over:
        del array
    send(None)


if __name__ == "__main__":
    context = torch.multiprocessing.get_context("spawn")
    arguments = torch.zeros(1000, device="cuda"), context.Queue(), context.Queue(), int(sys.argv[1])
    worker = context.Process(target=work, args=arguments, daemon=True)
    worker.start()
    print(*map(float, own(*arguments)), sep="\n")
    worker.join()
    sys.exit(worker.exitcode)
