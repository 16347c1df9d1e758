"""Kernels of PyTorch, Triton and CuPy that assert or trap. Each kills its context, so each runs in a child.

A comment names the scenario whose report must have that line in its stack, and a part of the assertion's text.
Each child prints 0 if the program saw its own error.
"""

import os
import sys

import torch
import torch._inductor.config
import torch.nn.functional as F
import triton
import triton.language as tl


def cuda(values):
    return torch.tensor(values, device="cuda")


def hold_up():
    """Keeps the next launches in flight."""
    torch.cuda._sleep(200_000_000)


def embedding():
    table, good, bad = torch.ones(100, 16, device="cuda"), cuda([1, 99]), cuda([1, 100])
    for _ in range(5):
        F.embedding(good, table).sum().item()
    hold_up()
    F.embedding(good, table)
    F.embedding(bad, table)  # embedding: srcIndex < srcSelectDimSize
    F.embedding(bad, table)


def cross_entropy():
    F.cross_entropy(torch.ones(4, 10, device="cuda"), cuda([1, 2, 10, 3]))  # cross_entropy: t < n_classes


def nll_loss_2d():
    F.nll_loss(torch.ones(1, 3, 1, 2, device="cuda"), cuda([[[1, 3]]]))  # nll_loss_2d: t < n_classes


def index():
    torch.ones(8, device="cuda")[cuda([1, 8])]  # index: index out of bounds


def gather():
    torch.ones(2, 8, device="cuda").gather(1, cuda([[1], [8]]))  # gather: index out of bounds


def scatter():
    torch.ones(2, 8, device="cuda").scatter_(1, cuda([[1], [-1]]), 2.0)  # scatter: index out of bounds


def multinomial():
    torch.multinomial(cuda([0.5, float("nan")]), 1)  # multinomial: probability tensor contains


def repeated():
    """Its accesses repeat, so it has long stopped being checked."""
    target, good, bad = torch.ones(64, device="cuda"), torch.rand(64, device="cuda"), torch.full((64,), 2.0).cuda()
    for _ in range(20):
        F.binary_cross_entropy(good, target).item()
    hold_up()
    F.binary_cross_entropy(good, target)
    F.binary_cross_entropy(bad, target)  # repeated: input_val >= zero
    F.binary_cross_entropy(bad, target)


def assert_async():
    torch._assert_async(cuda(0), "it is zero")  # assert_async: it is zero


def backward():
    scores, target = torch.ones(4, 10, device="cuda", requires_grad=True), cuda([1, 2, 9, 3])
    loss = F.nll_loss(scores, target)  # backward: t < n_classes
    target.data[2] = 10
    loss.backward()


def graph():
    table, where = torch.ones(100, 4, device="cuda"), cuda([[1, 2, 3]])
    table.take(where)
    recording = torch.cuda.CUDAGraph()
    with torch.cuda.graph(recording):
        table.take(where)
    for _ in range(5):
        recording.replay()
        torch.cuda.synchronize()
    hold_up()
    recording.replay()
    where.fill_(400)
    recording.replay()  # graph: index out of bounds
    recording.replay()


@triton.jit(debug=True)
def positive(values, size: tl.constexpr):
    tl.device_assert(tl.load(values + tl.arange(0, size)) > 0, "a value is not positive")


def triton_assert():
    good, bad = torch.ones(32, device="cuda"), torch.zeros(32, device="cuda")
    positive[(1,)](good, 32)
    hold_up()
    positive[(1,)](good, 32)
    positive[(1,)](bad, 32)  # triton_assert: a value is not positive
    positive[(1,)](bad, 32)


def compiled():
    look_up = torch.compile(lambda table, where: table[where] * 2)
    table = torch.ones(50, device="cuda")
    look_up(table, cuda([1, 49]))
    look_up(table, cuda([1, 50]))  # compiled: index out of bounds


def cupy_assert():
    import cupy

    source = 'extern "C" __global__ void small(const int *p) { assert(p[threadIdx.x] < 7); }'
    cupy.RawKernel(source, "small")((1,), (8,), (cupy.arange(8, dtype="i4"),))  # cupy_assert: p[threadIdx.x] < 7


def cupy_trap():
    import cupy

    check = cupy.ElementwiseKernel("int32 x", "int32 y", "if (x == 5) __trap(); y = x;", "refuse_five")
    check(cupy.arange(8, dtype="i4"))  # cupy_trap:


def run_in_child(name):
    if os.fork():
        return os.waitstatus_to_exitcode(os.wait()[1])
    try:
        globals()[name]()
        torch.cuda.synchronize()
    except RuntimeError as error:
        os._exit(0 if "device-side assert" in str(error) or "unspecified launch failure" in str(error) else 2)
    os._exit(1)


torch._inductor.config.compile_threads = 1  # its workers would outlive the child
for name in sys.argv[1:]:
    print(name, run_in_child(name), flush=True)
