"""Programs of GPU frameworks, one of which is named on the command line. run_tests.py finds the marked lines."""

import os
import sys
import threading

FILL = r"""
extern "C" __global__ void fill(float *values, int count)
{
    if (threadIdx.x <= count)
        values[threadIdx.x] = 1;
}
"""


def triton_fill():
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.jit
    def fill(values, count, BLOCK: tl.constexpr):
        index = tl.arange(0, BLOCK)
        tl.store(values + index, 1.0, mask=index <= count)  # TRITON

    return lambda tensor, count: fill[(1,)](tensor, count, BLOCK=256)  # LAUNCH


def triton_mask():
    import torch

    first = torch.zeros(10, device="cuda")  # TENSOR
    triton_fill()(first, 10)
    torch.cuda.synchronize()


def into_neighbour():
    import torch

    first, second = torch.zeros(128, device="cuda"), torch.zeros(128, device="cuda")
    assert second.data_ptr() - first.data_ptr() == 512
    triton_fill()(first, 128)
    assert second.sum().item() == 1


def in_graph():
    """The first graph is right, although its tensor is freed in the capture. The second is not."""
    import torch

    fill = triton_fill()
    fill(torch.zeros(100, device="cuda"), 9)
    for size, count in (200, 199), (10, 10):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            scratch = torch.zeros(size, device="cuda")
            fill(scratch, count)
            total = scratch.sum()
            del scratch
            smaller = torch.ones(3, device="cuda")
        graph.replay()
        graph.replay()
        assert total.item() == size and smaller.sum().item() == 3


def backward():
    """The saved tensor's storage shrinks between the two passes, as when a shard is gathered wrongly."""
    import torch

    inputs, weights = torch.ones(1000, device="cuda", requires_grad=True), torch.ones(1000, device="cuda")
    loss = (inputs * weights).sum()  # FORWARD
    weights.untyped_storage().resize_(4 * 996)
    loss.backward()  # BACKWARD
    torch.cuda.synchronize()


def replaced(count=10):
    """By the time that the kernel runs, its tensor has been freed, and another has its address."""
    import torch

    fill = triton_fill()
    fill(torch.zeros(count, device="cuda"), 9)
    torch.cuda._sleep(200_000_000)
    fill(torch.zeros(count, device="cuda")[-10:], 10)  # REPLACED
    for _ in range(3):
        torch.ones(count, device="cuda")
    torch.cuda.synchronize()


def stream_ordered(count=10):
    os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "backend:cudaMallocAsync"
    replaced(count)


def stream_ordered_large():
    stream_ordered(10_000_010)


def extension():
    import torch
    from torch.utils.cpp_extension import load_inline

    launcher = "void launch_fill(float *values, int count) { fill<<<1, 32>>>(values, count); }"
    binding = """
        #include <torch/library.h>
        void launch_fill(float *values, int count);
        TORCH_LIBRARY(example, library) {
            library.def("fill", [](const at::Tensor &out) { launch_fill(out.data_ptr<float>(), out.numel()); });
        }"""
    options = {"is_python_module": False, "no_implicit_headers": True, "extra_cuda_cflags": ["-lineinfo"]}
    load_inline("gpusan_example", "#include <ATen/core/Tensor.h>" + binding, FILL + launcher, **options)
    torch.ops.example.fill(torch.zeros(10, device="cuda"))
    torch.cuda.synchronize()


def cupy_raw():
    import cupy

    first = cupy.zeros(10, cupy.float32)  # ARRAY
    cupy.RawKernel(FILL, "fill")((1,), (32,), (first, cupy.int32(10)))
    cupy.cuda.Device().synchronize()


def cupy_freed():
    import cupy

    def work():
        address = cupy.zeros(10, cupy.float32).data.ptr  # FREED
        cupy.RawKernel(FILL, "fill")((1,), (32,), (cupy.uint64(address), cupy.int32(3)))
        cupy.cuda.Device().synchronize()

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()


def tuned():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl

    @triton.autotune([triton.Config({"BLOCK": block}) for block in (128, 256)], key=["count"], cache_results=True)
    @triton.jit
    def double(values, doubles, count, BLOCK: tl.constexpr):
        index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(doubles + index, 2 * tl.load(values + index, mask=index < count), mask=index < count)

    values, doubles = torch.ones(1001, device="cuda"), torch.empty(1001, device="cuda")
    double[lambda chosen: (triton.cdiv(1001, chosen["BLOCK"]),)](values, doubles, 1001)
    assert doubles.sum().item() == 2002


globals()[sys.argv[1]]()
