"""Correct uses of cuBLAS, cuBLASLt, cuRAND and NCCL by the frameworks that are named, or by all that exist."""

import os
import sys
import tempfile
from importlib.util import find_spec

import gpu

SHAPES = (1, 1, 1), (7, 1, 5), (1, 9, 3), (33, 17, 1), (64, 48, 80), (130, 257, 0)


def products(torch, dtype, m, n, k):
    def make(*shape):
        return torch.randn(*shape, device="cuda", dtype=dtype)

    for a, b in (
        (make(m, k), make(k, n)),
        (make(k, m).T, make(n, k).T),
        (make(m + 2, k + 3)[2:, 3:], make(k, 2 * n)[:, n:]),
    ):
        a @ b, a @ b[:, 0], a[0] @ b, a[0] @ b[:, 0], torch.vdot(a[0], a[0])
        torch.addmm(make(m, n), a, b, beta=0), torch.addmm(make(n), a, b), torch.addmv(make(m), a, b[:, 0], alpha=0)
        a.expand(3, m, k) @ make(3, k, n), torch.baddbmm(make(3, m, n), make(3, k, m).mT, b.expand(3, k, n))
        if not dtype.is_complex:
            torch._addmm_activation(make(n), a, b, use_gelu=True)


def solvers(torch, dtype, batch, n):
    linalg = torch.linalg
    a = torch.randn(*batch, n, n, device="cuda", dtype=dtype) + 9 * torch.eye(n, device="cuda")
    b, tall = torch.randn_like(a)[..., :2], torch.cat([a, a], -2)
    linalg.solve(a, b), linalg.inv(a), linalg.lu_factor(a), linalg.lu_factor(a, pivot=False), linalg.det(a)
    linalg.qr(tall), linalg.lstsq(tall, tall), linalg.svd(a), linalg.eigh(a), torch.matrix_exp(a / 99)
    torch.cholesky_solve(b, linalg.cholesky(a @ a.mH))
    for upper in False, True:
        linalg.solve_triangular(a, b, upper=upper, unitriangular=upper)
        linalg.solve_triangular(a, b.mH, upper=upper, left=False, unitriangular=not upper)


def collectives(torch):
    distributed = torch.distributed
    with tempfile.TemporaryDirectory() as folder:
        distributed.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
        data, output = torch.ones(1001, device="cuda"), torch.empty(1001, device="cuda")
        distributed.all_reduce(data), distributed.broadcast(data[1:], 0), distributed.reduce(data, 0)
        distributed.all_gather_into_tensor(output, data), distributed.reduce_scatter_tensor(output, data)
        distributed.all_to_all_single(output, data), distributed.barrier()
        distributed.destroy_process_group()


def use_torch():
    import torch

    for backend in "cublas", "cublaslt":
        torch.backends.cuda.preferred_blas_library(backend)
        for dtype in torch.float32, torch.bfloat16, torch.float64, torch.complex64:
            for shape in SHAPES:
                products(torch, dtype, *shape)
    for dtype, batch, n in (torch.float32, (), 9), (torch.float32, (20,), 5), (torch.complex128, (9,), 33):
        solvers(torch, dtype, batch, n)
    small = torch.ones(64, 256, device="cuda")
    eighths, one = small.to(torch.float8_e4m3fn), torch.ones((), device="cuda")
    torch._int_mm(small.char(), small.char().T)
    torch._scaled_mm(eighths, eighths.T, one, one, bias=small[0, :64].bfloat16(), out_dtype=torch.bfloat16)
    graph, square = torch.cuda.CUDAGraph(), torch.eye(5, device="cuda").repeat(20, 1, 1)
    with torch.cuda.graph(graph):
        torch.linalg.solve_triangular(square, square @ square, upper=True), small @ small.T
    graph.replay(), graph.replay()
    collectives(torch)
    torch.cuda.synchronize()


def use_cupy():
    import cupy
    import cupy.cublas

    random = cupy.random.RandomState(1)
    for dtype in "f", "d":
        for m, n, k in SHAPES[:-1]:
            a, b = random.standard_normal((m, k), dtype), random.random_sample((k, n), dtype)
            a @ b, b.T @ a.T, a.dot(b[:, 0]), cupy.stack([a, a]) @ b, a.astype("e") @ b.astype("e")
            cupy.cublas.nrm2(b[:, 0]), cupy.cublas.iamax(a[0]), cupy.cublas.geam("T", "N", 1, a, 0, a.T)
        square = random.standard_normal((7, 5, 5), dtype)
        cupy.linalg.solve(square, square), cupy.linalg.inv(square), cupy.linalg.det(square), cupy.linalg.qr(square)
    cupy.cuda.Device().synchronize()


def use_jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    square = jax.numpy.eye(5)[None].repeat(7, 0)
    wide = jax.numpy.ones((64, 80))
    jax.block_until_ready([jax.numpy.linalg.solve(square, square), square @ square, wide @ wide.T])


frameworks = sys.argv[1:] or [name for name in ("torch", "cupy", "jax") if find_spec(name)]
if not frameworks or not gpu.architecture():
    sys.exit(gpu.SKIPPED)
for framework in frameworks:
    globals()[f"use_{framework}"]()
