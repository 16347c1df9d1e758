"""Triton's tensor descriptors. Each scenario goes to the very end of its tensors with `over` as 0, and one step further
with 1. The first argument is `over`. A mark says what must then be reported on its line; run_tests.py reads them."""

import hashlib
import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

SCRATCH = torch.empty(1 << 18, device="cuda", dtype=torch.int8)
triton.set_allocator(lambda size, alignment, stream: SCRATCH)


def counting(*shape, dtype=torch.float32):
    return (torch.arange(torch.Size(shape).numel()) % 7).to(dtype).reshape(shape).cuda()


@triton.jit
def move(out, source, sums, rows, first):
    sources = tl.make_tensor_descriptor(source, [rows, 20], [20, 1], [8, 32])
    outs = tl.make_tensor_descriptor(out, [rows, 20], [20, 1], [8, 32])
    totals = tl.make_tensor_descriptor(sums, [rows, 20], [20, 1], [8, 32])
    tile = sources.load([first, 0])  # FAULT read 2400 argument=2
    outs.store([first, 0], tile)  # FAULT write 2400 argument=1
    totals.atomic_add([first, 0], tile)  # FAULT atomic 2400 argument=3


def ragged(over):
    """The maps state far more rows than there are. Launches that have finished clean hide no later fault."""
    tensors = [counting(30, 20) for _ in range(3)]
    for first in 0, 0, 0, 22, 22, 22, 22 + over:
        move[(1,)](*tensors, 1 << 20, first)
        torch.cuda.synchronize()
    return tensors


@triton.jit(do_not_specialize=["over"])
def ranks(a, b, c, d, over):
    line = tl.make_tensor_descriptor(a, [48 + 16 * over], [1], [32])
    line.store([32], tl.full((32,), 1, tl.int8))  # FAULT write 48
    cube = tl.make_tensor_descriptor(b, [3 + over, 3, 8], [24, 8, 1], [2, 4, 8])
    cube.store([2, 0, 0], tl.full((2, 4, 8), 1, tl.bfloat16))  # FAULT write 144
    four = tl.make_tensor_descriptor(c, [3, 3 + over, 3, 2], [18, 6, 2, 1], [1, 2, 4, 2])
    four.store([2, 2, 0, 0], tl.full((1, 2, 4, 2), 1, tl.float64))  # FAULT write 432
    five = tl.make_tensor_descriptor(d, [3 + over, 1, 3, 3, 4], [36, 36, 12, 4, 1], [2, 1, 2, 2, 4])
    five.store([2, 0, 2, 2, 0], tl.full((2, 1, 2, 2, 4), 1, tl.int32))  # FAULT write 432


def every_rank(over):
    tensors = [counting(48, dtype=torch.int8), counting(3, 3, 8, dtype=torch.bfloat16)]
    tensors += [counting(3, 3, 3, 2, dtype=torch.float64), counting(3, 1, 3, 3, 4, dtype=torch.int32)]
    ranks[(1,)](*tensors, over)
    return tensors


@triton.jit
def by_stride(out, stride):
    tiles = tl.make_tensor_descriptor(out, [6, 16], [stride, 1], [8, 16])
    tiles.store([0, 0], tl.full((8, 16), 1, tl.float16))  # FAULT write 192


def wrong_stride(over):
    out = counting(6, 16, dtype=torch.float16)
    by_stride[(1,)](out, 16 + 16 * over)
    return [out]


@triton.jit
def from_address(out, source):
    tiles = tl.make_tensor_descriptor(source, [8, 12], [12, 1], [8, 16])
    tile = tiles.load([0, 0])  # FAULT read 384 use-after-free
    tl.store(out, tl.sum(tile))


class Address:
    """What a program keeps of a tensor that it has dropped."""

    def __init__(self, tensor):
        self.dtype, self.data_ptr = tensor.dtype, tensor.data_ptr().__int__


def freed(over):
    out, source = counting(1), counting(8, 12)
    address = Address(source)
    if over:
        del source
    from_address[(1,)](out, address)
    return [out]


@triton.jit
def groups(out, starts, count):
    for group in range(count):
        start = tl.load(starts + group)
        tiles = tl.make_tensor_descriptor(out + start * 8, [tl.load(starts + group + 1) - start, 8], [8, 1], [16, 8])
        tiles.store([0, 0], tl.full((16, 8), 1, tl.float32) * group)  # FAULT write 640 argument=1


def rebuilt(over):
    out = counting(20, 8)
    for last in 20, 20, 20, 20 + over:
        groups[(1,)](out, torch.tensor([0, 3, 10, last], device="cuda"), 3)
    return [out]


@triton.jit
def experts(table, rows):
    address = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tiles = tl.make_tensor_descriptor(address, [tl.load(rows + tl.program_id(0)), 8], [8, 1], [16, 8])
    tiles.store([0, 0], tl.full((16, 8), 2, tl.float32))  # FAULT write 352


def from_table(over):
    tensors = [counting(rows, 8) for rows in (3, 11, 16)]
    table = torch.tensor([tensor.data_ptr() for tensor in tensors], device="cuda")
    experts[(3,)](table, torch.tensor([3, 11 + over, 16], device="cuda", dtype=torch.int32))
    return tensors


@triton.jit
def product(a, b, c, M, N, K, rows, SPECIALISED: tl.constexpr):  # FAULT read 76800 argument=1
    """Triton gives the loads of a specialised warp the line of the kernel itself."""
    left = tl.make_tensor_descriptor(a, [rows, K], [K, 1], [128, 64])
    right = tl.make_tensor_descriptor(b, [N, K], [K, 1], [128, 64])
    out = tl.make_tensor_descriptor(c, [M, N], [N, 1], [128, 128])
    for tile in tl.range(tl.program_id(0), tl.cdiv(M, 128) * (N // 128), 132, warp_specialize=SPECIALISED):
        m, n = tile // (N // 128) * 128, tile % (N // 128) * 128
        total = tl.zeros((128, 128), tl.float32)
        for k in range(0, K, 64):
            x = left.load([m, k])  # FAULT read 76800 argument=1
            total = tl.dot(x, right.load([n, k]).T, total)
        out.store([m, n], total.to(tl.float16))


def products(over):
    results = []
    for is_specialised in False, True:
        a, b = counting(200, 192, dtype=torch.float16), counting(256, 192, dtype=torch.float16)
        results.append(torch.empty(200, 256, device="cuda", dtype=torch.float16))
        product[(132,)](a, b, results[-1], 200, 256, 192, 200 + 2 * over, is_specialised, num_warps=4)
        assert torch.equal(results[-1], a @ b.T)
    return results


@triton.jit
def by_host(out, source, first):
    tile = source.load([first, 0])  # FAULT read 1200
    out.store([first, 0], tile)  # FAULT write 1200


def host_built(over):
    tensors = [counting(25, 24, dtype=torch.bfloat16) for _ in range(2)]
    maps = [TensorDescriptor(tensor, [1000, 24], [24, 1], [8, 32]) for tensor in tensors]
    by_host[(1,)](*maps, 17 + over)
    return tensors


for scenario in ragged, every_rank, wrong_stride, freed, rebuilt, from_table, products, host_built:
    digest = hashlib.sha256(b"".join(t.cpu().view(torch.uint8).numpy().tobytes() for t in scenario(int(sys.argv[1]))))
    print(scenario.__name__, digest.hexdigest()[:16], flush=True)
