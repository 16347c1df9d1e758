"""Correct uses of cuFFT, cuSPARSE and cuDNN through a framework. Usage: library_users.py torch|cupy|jax

Each prints a checksum, which must be the same under gpusan."""

import itertools
import os
import sys
import warnings
import zlib

import numpy as np

SHAPES = (1,), (16,), (131,), (3, 15), (2, 6, 10), (2, 3, 5, 7)


def transforms(fft, make):
    for shape in SHAPES:
        x = make(shape)
        yield from (fft.fft(x), fft.ifftn(x), fft.rfftn(x), fft.rfft(x, None, 0), fft.irfft(x + 1j, 2 * shape[-1] - 1))
        yield fft.irfftn(fft.rfftn(x), shape, tuple(range(len(shape))))
        yield from (fft.fft(x.T), fft.rfft(x[..., ::2]), fft.fft(x[1:] + 1j) if shape[0] > 1 else x)


def torch_sparse(torch):
    for dtype, index in (torch.float32, torch.int64), (torch.complex128, torch.int32):
        dense = torch.randn(24, 16, device="cuda").gt(0.8).to(dtype)
        csr = dense.to_sparse_csr()
        csr = torch.sparse_csr_tensor(csr.crow_indices().to(index), csr.col_indices().to(index), csr.values(), (24, 16))
        b = torch.ones(16, 5, device="cuda", dtype=dtype)
        for a in csr, dense.to_sparse(), dense.to_sparse_csc(), (dense * 0).to_sparse_csr():
            yield from (a @ b, a @ b.t().contiguous().t(), a @ b[:, :1], b.new_ones(3, 24) @ a)
        yield from (csr @ b[:, 0], dense.to_sparse_bsr(4) @ b, (csr @ csr.t().to_sparse_csr()).to_dense())
        yield torch.sparse.mm(dense.to_sparse(), dense.t().to_sparse()).to_dense()
        yield torch.sparse.sampled_addmm(csr, b.new_ones(24, 5), b.t()).values()
        stack = dense.expand(3, 24, 16).contiguous()
        yield torch.bmm(stack.real.contiguous().to_sparse(), b.real.expand(3, 16, 5).contiguous())
        yield torch.sparse.sampled_addmm(stack.to_sparse_csr(), b.new_ones(3, 24, 5), b.new_ones(3, 5, 16)).values()
        upper = (dense[:16].triu(1) + torch.eye(16, device="cuda")).to_sparse_csr()
        yield from (torch.triangular_solve(right, upper).solution for right in (b, b[:, :1].contiguous()))
    graph, x = torch.cuda.CUDAGraph(), b[:, 0].contiguous()
    with torch.cuda.graph(graph):
        y = csr @ x
    graph.replay()
    yield y


def torch_dnn(torch):
    functional = torch.nn.functional
    torch.backends.cudnn.deterministic = True
    for dtype, layout, groups in itertools.product(
        (torch.float32, torch.half), (torch.contiguous_format, torch.channels_last), (1, 2)
    ):
        x = torch.randn(2, 8, 9, 7, device="cuda", dtype=dtype).to(memory_format=layout).requires_grad_()
        w = torch.randn(8, 8 // groups, 3, 1, device="cuda", dtype=dtype, requires_grad=True)
        y = functional.conv2d(x, w, stride=2, groups=groups)
        y = functional.conv_transpose2d(y, w, padding=(1, 0), groups=groups)
        yield from (y, *torch.autograd.grad(y.sum(), (x, w)))
    x, w = x.detach(), w.detach()
    yield torch.cudnn_convolution_relu(x, w, x.new_ones(8), (1, 1), (0, 0), (1, 1), groups)
    yield from (functional.conv1d(x[..., 0], w[..., 0], groups=2), functional.conv3d(x[:, :4, None], w[:, :, None]))

    attend = functional.scaled_dot_product_attention
    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
        packed = torch.randn(2, 70, 3, 4, 64, device="cuda", dtype=torch.half, requires_grad=True)
        q, k, v = packed.permute(2, 0, 3, 1, 4)
        mask = q.new_zeros(1, 1, 70, 70)
        for y in attend(q, k, v, is_causal=True), attend(q, k[:, :2], v[:, :2], mask, 0.1, enable_gqa=True):
            y.sum().backward()
            yield y
        rows = [torch.randn(length, 4, 64) for length in (17, 64, 30)]
        ragged = torch.nested.nested_tensor(rows, layout=torch.jagged, device="cuda", dtype=torch.half)
        ragged = ragged.requires_grad_().transpose(1, 2)
        y = attend(ragged, ragged, ragged).values()
        y.sum().backward()
        yield y


def use_torch():
    import torch

    torch.manual_seed(0)
    spectra = transforms(torch.fft, lambda shape: torch.randn(shape, device="cuda"))
    half = torch.view_as_real(torch.fft.rfft2(torch.ones(3, 8, 16, device="cuda", dtype=torch.half)))
    for result in itertools.chain(spectra, [half], torch_sparse(torch), torch_dnn(torch)):
        yield result.numpy(force=True)


def use_cupy():
    import cupy
    import cupyx.scipy.fft
    from cupyx.scipy import sparse
    from cupyx.scipy.sparse import linalg

    random = np.random.default_rng(0)
    yield from (it.get() for it in transforms(cupy.fft, lambda shape: cupy.asarray(random.random(shape))))
    yield cupyx.scipy.fft.fft2(cupy.ones((3, 8, 6), "complex64", order="F"), overwrite_x=True).get()
    dense = cupy.asarray(random.random((24, 16)) > 0.8, dtype="float32")
    for a in sparse.csr_matrix(dense), sparse.csc_matrix(dense), sparse.coo_matrix(dense):
        results = a @ dense[0], a @ dense.T, a.T @ dense, a.toarray(), (a @ a.T).toarray()
        yield from (it.get() for it in results)
    laplace = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (60, 60), format="csr")
    yield linalg.cg(laplace, cupy.ones(60))[0].get()
    yield linalg.spsolve_triangular(sparse.tril(laplace, format="csr"), cupy.ones((60, 2))).get()


def use_jax():
    os.environ |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": "--xla_gpu_autotune_level=0"}
    import jax
    from jax import numpy as jnp
    from jax.experimental import sparse

    jax.config.update("jax_bcoo_cusparse_lowering", True)
    x = jnp.asarray(np.random.default_rng(0).random((2, 8, 9, 10), "float32"))
    yield from jax.jit(lambda x: (jnp.fft.fftn(x), jnp.fft.irfft2(jnp.fft.rfft2(x))))(x)
    dense = (np.asarray(x[0, 0]) > 0.7).astype("float32")
    for a in sparse.BCOO.fromdense(dense, nse=50), sparse.BCSR.fromdense(dense), sparse.CSR.fromdense(dense):
        yield from jax.jit(lambda a, b: (a @ b[:, 0], a @ b))(a, jnp.ones((10, 3)))
    yield jax.jit(jax.grad(lambda w: (jax.lax.conv(x, w, (1, 1), "SAME") ** 2).sum()))(jnp.ones((4, 8, 3, 3)))

    def attend(q):
        return jax.nn.dot_product_attention(q, q, q, is_causal=True, implementation="cudnn").sum()

    yield jax.jit(jax.value_and_grad(attend))(jnp.ones((2, 128, 4, 64), jnp.bfloat16))[0].astype("float32")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    checksum = 0
    for result in {"torch": use_torch, "cupy": use_cupy, "jax": use_jax}[sys.argv[1]]():
        checksum = zlib.crc32(np.asarray(result).tobytes(), checksum)
    print(sys.argv[1], f"{checksum:08x}")
