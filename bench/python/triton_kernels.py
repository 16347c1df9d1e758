#!/usr/bin/env python3
"""Usual kinds of Triton kernel, most with addresses that come from memory. Prints "NAME SECONDS CHECKSUM" for each."""

# PyTorch and Triton may be missing where this is linted, and a kernel's parameters have no Python types.
# mypy: disable-error-code="import-not-found,import-untyped,no-untyped-def,no-untyped-call,untyped-decorator"

import ops
import torch
import triton
import triton.language as tl


@triton.jit
def attend(query, keys, values, is_seen, state):
    peak, weight, total = state
    scores = tl.where(is_seen, tl.dot(query, keys.T) * 0.18, -1e30)
    higher = tl.maximum(peak, tl.max(scores, 1))
    shares, decay = tl.exp2(scores - higher[:, None]), tl.exp2(peak - higher)
    return higher, weight * decay + tl.sum(shares, 1), tl.dot(shares.to(values.dtype), values, total * decay[:, None])


@triton.jit
def no_attention(ROWS: tl.constexpr, WIDTH: tl.constexpr):
    return tl.full((ROWS,), -1e30, tl.float32), tl.zeros((ROWS,), tl.float32), tl.zeros((ROWS, WIDTH), tl.float32)


@triton.jit
def causal(out, q, k, v, starts, length, HEADS: tl.constexpr, IS_RAGGED: tl.constexpr):
    first = tl.program_id(2) * length
    if IS_RAGGED:
        first = tl.load(starts + tl.program_id(2))
        length = tl.load(starts + tl.program_id(2) + 1) - first
    if tl.program_id(0) * 128 >= length:
        return
    row = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    head = (first * HEADS + tl.program_id(1)) * 64 + tl.arange(0, 64)[None, :]
    query = tl.load(q + head + row * HEADS * 64, row < length, 0.0)
    state = no_attention(128, 64)
    for start in range(0, tl.minimum(length, tl.program_id(0) * 128 + 128), 64):
        column = start + tl.arange(0, 64)
        place, exists = head + column[:, None] * HEADS * 64, column[:, None] < length
        keys, values = tl.load(k + place, exists, 0.0), tl.load(v + place, exists, 0.0)
        state = attend(query, keys, values, row >= column[None, :], state)
    tl.store(out + head + row * HEADS * 64, (state[2] / state[1][:, None]).to(tl.bfloat16), row < length)


def fused_attention(is_ragged: bool) -> ops.Step:
    out, q, k, v = (ops.normal(16000, 16, 64) for _ in range(4))
    starts = torch.tensor([0, 1700, 4000, 6100, 8000, 10300, 12000, 14200, 16000], dtype=torch.int32, device="cuda")
    return launches(out, lambda: causal[(18, 16, 8)](out, q, k, v, starts, 2000, 16, is_ragged, num_warps=8))


@triton.jit
def paged(out, q, k, v, pages, lengths, most_pages, HEADS: tl.constexpr):
    length = tl.load(lengths + tl.program_id(0))
    lane = tl.arange(0, 128)[None, :]
    own = ((tl.program_id(0) * HEADS + tl.program_id(1)) * 16 + tl.arange(0, 16)[:, None]) * 128 + lane
    query = tl.load(q + own)
    state = no_attention(16, 128)
    for start in range(0, length, 64):
        token = start + tl.arange(0, 64)
        page = tl.load(pages + tl.program_id(0) * most_pages + token // 16, token < length, 0).to(tl.int64)
        place = ((page * 16 + token % 16)[:, None] * HEADS + tl.program_id(1)) * 128 + lane
        exists = token[:, None] < length
        keys, values = tl.load(k + place, exists, 0.0), tl.load(v + place, exists, 0.0)
        state = attend(query, keys, values, token[None, :] < length, state)
    tl.store(out + own, (state[2] / state[1][:, None]).to(tl.bfloat16))


def paged_attention() -> ops.Step:
    out, q = (ops.normal(64, 8, 16, 128) for _ in range(2))
    k, v = (ops.normal(8192, 16, 8, 128) for _ in range(2))
    pages, lengths = torch.randperm(8192, device="cuda").int(), (1024 + ops.indices(1024, 64)).int()
    return launches(out, lambda: paged[(64, 8)](out, q, k, v, pages, lengths, 128, 8))


@triton.jit
def routed(out, tokens, weights, order, experts, count, width, depth):
    token = tl.load(order + tl.program_id(1) * 128 + tl.arange(0, 128))[:, None]
    column, k = tl.program_id(0) * 128 + tl.arange(0, 128)[None, :], tl.arange(0, 64)
    left = tokens + token // 2 * depth + k[None, :]
    right = weights + tl.load(experts + tl.program_id(1)).to(tl.int64) * width * depth + column * depth + k[:, None]
    total = tl.zeros((128, 128), tl.float32)
    for start in range(0, depth, 64):
        x = tl.load(left, (token < count) & (k[None, :] < depth - start), 0.0)
        total = tl.dot(x, tl.load(right, k[:, None] < depth - start, 0.0), total)
        left += 64
        right += 64
    tl.store(out + token * width + column, total.to(tl.bfloat16), (token < count) & (column < width))


def mixture_of_experts() -> ops.Step:
    out, tokens, weights = ops.normal(8000, 4096), ops.normal(4000, 2048), ops.normal(8, 4096, 2048)
    order, experts = torch.randperm(8192, device="cuda").int(), torch.arange(64, device="cuda").int() // 8
    return launches(out, lambda: routed[(32, 64)](out, tokens, weights, order, experts, 8000, 4096, 2048, num_warps=8))


@triton.jit
def grouped(pointers, sizes, groups):
    tile, passed = tl.program_id(0), 0
    for group in range(groups):
        size = tl.multiple_of(tl.load(sizes + group), 16)
        out = tl.multiple_of(tl.load(pointers + 3 * group).to(tl.pointer_type(tl.bfloat16)), 16)
        left = tl.multiple_of(tl.load(pointers + 3 * group + 1).to(tl.pointer_type(tl.bfloat16)), 16)
        right = tl.multiple_of(tl.load(pointers + 3 * group + 2).to(tl.pointer_type(tl.bfloat16)), 16)
        side = size // 128
        while tile < passed + side * side:
            row = (tile - passed) // side * 128 + tl.arange(0, 128)[:, None]
            column = (tile - passed) % side * 128 + tl.arange(0, 128)[None, :]
            total = tl.zeros((128, 128), tl.float32)
            for start in range(0, size, 64):
                k = start + tl.arange(0, 64)
                x, y = tl.load(left + row * size + k[None, :]), tl.load(right + k[:, None] * size + column)
                total = tl.dot(x, y, total)
            tl.store(out + row * size + column, total.to(tl.bfloat16))
            tile += tl.num_programs(0)
        passed += side * side


def grouped_products() -> ops.Step:
    sides = [3072, 2048, 1024, 2560]
    matrices = [ops.normal(side, side) for side in sides for _ in range(3)]
    pointers = torch.tensor([matrix.data_ptr() for matrix in matrices], device="cuda")
    sizes = torch.tensor(sides, dtype=torch.int32, device="cuda")
    return launches(matrices[0], lambda: grouped[(264,)](pointers, sizes, len(matrices) // 3, num_warps=8))


@triton.jit
def specialised(out, left, right, size):
    a = tl.make_tensor_descriptor(left, [size, size], [size, 1], [128, 64])
    b = tl.make_tensor_descriptor(right, [size, size], [size, 1], [128, 64])
    c = tl.make_tensor_descriptor(out, [size, size], [size, 1], [128, 128])
    side = tl.cdiv(size, 128)
    for tile in tl.range(tl.program_id(0), side * side, 132, warp_specialize=True):
        row, column = tile // side * 128, tile % side * 128
        total = tl.zeros((128, 128), tl.float32)
        for k in range(0, size, 64):
            total = tl.dot(a.load([row, k]), b.load([column, k]).T, total)
        c.store([row, column], total.to(tl.bfloat16))


def specialised_warps() -> ops.Step:
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))
    out, left, right = (ops.normal(4096, 4096) for _ in range(3))
    return launches(out, lambda: specialised[(132,)](out, left, right, 4096, num_warps=4))


@triton.jit
def norm_gradient(dx, dw, dy, x, w, locks, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    place, exists = tl.program_id(0) * width + column, column < width
    value, slope = tl.load(x + place, exists, 0.0).to(tl.float32), tl.load(dy + place, exists, 0.0).to(tl.float32)
    scaled = slope * tl.load(w + column, exists, 0.0)
    tl.store(dx + place, scaled - (value * tl.sum(value * scaled) + tl.sum(scaled)) / width, exists)
    group = tl.program_id(0) % 128
    while tl.atomic_cas(locks + group, 0, 1) == 1:
        pass
    sums = dw + group * width + column
    tl.store(sums, tl.load(sums, exists) + slope * value, exists)
    tl.debug_barrier()
    tl.atomic_xchg(locks + group, 0)


def norm_backward() -> ops.Step:
    dx, dy, x = (ops.normal(16384, 4000) for _ in range(3))
    w, dw = ops.normal(4000), ops.normal(128, 4000, dtype=torch.float32)
    locks = torch.zeros(128, dtype=torch.int32, device="cuda")
    return launches(dx, lambda: norm_gradient[(16384,)](dx, dw, dy, x, w, locks, 4000, 4096, num_warps=8))


def compiled_gather() -> ops.Step:
    gather = torch.compile(lambda x, rows, columns: x[rows].gather(1, columns).relu())
    return ops.on(gather, ops.normal(50000, 1024), ops.indices(50000, 32768), ops.indices(1024, 32768, 512))


def compiled_embedding() -> ops.Step:
    table, tokens = ops.normal(50000, 1024, dtype=torch.float32).requires_grad_(), ops.indices(50000, 32768)
    loss = torch.compile(lambda: torch.nn.functional.embedding(tokens, table).sin().sum(1))
    slope = ops.normal(32768, dtype=torch.float32)

    def step() -> torch.Tensor:
        out = loss()
        torch.autograd.grad(out, table, slope)
        return out.detach()

    return step


def launches(out: torch.Tensor, launch: ops.Step) -> ops.Step:
    return lambda: (launch(), out)[1]


if __name__ == "__main__":
    ops.WORKLOADS = {
        "fused_attention": lambda: fused_attention(False),
        "ragged_attention": lambda: fused_attention(True),
        "paged_attention": paged_attention,
        "mixture_of_experts": mixture_of_experts,
        "grouped_products": grouped_products,
        "specialised_warps": specialised_warps,
        "norm_backward": norm_backward,
        "compiled_gather": compiled_gather,
        "compiled_embedding": compiled_embedding,
    }
    ops.main()
