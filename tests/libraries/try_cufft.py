"""Tries each way to make a plan of cuFFT, and each way to execute one."""

import ctypes
import itertools
from typing import NamedTuple

from blas_oracle import READ, WRITE
from trials import Operand

BYTES = {"R": 4, "C": 8, "D": 8, "Z": 16}
HALF_TYPES = {"R": "CUDA_R_16F", "C": "CUDA_C_16F"}


class Side(NamedTuple):
    embed: tuple
    stride: int
    distance: int


def elements(sizes, batch, side):
    """Visits every element, by the manual's formula."""

    def place(member, *indices):
        offset = 0
        for index, extent in zip(indices, side.embed, strict=True):
            offset = offset * extent + index
        return member * side.distance + offset * side.stride

    return 1 + max(itertools.starmap(place, itertools.product(range(batch), *map(range, sizes))))


def operands_of(kind, sizes, batch, sides=(None, None), shrink=1):
    for own, other, access, side in zip(kind[::2], kind[::-2], (READ, WRITE), sides, strict=True):
        shape = (*sizes[:-1], sizes[-1] // 2 + 1) if own in "CZ" and other in "RD" else sizes
        side = side or Side(shape, 1, elements(shape, 1, Side(shape, 1, 0)))
        yield Operand(elements(shape, batch, side) * BYTES[own] // shrink, BYTES[own] // shrink, access)


def make(fft, name, *values, with_work_area=False):
    if "Make" not in name:
        return fft.create(name, *values)
    plan, size = fft.create("cufftCreate"), ctypes.c_size_t()
    fft.must("cufftSetAutoAllocation", plan, int(not with_work_area))
    fft.must(name, plan, *values, ctypes.byref(size), *[HALF_TYPES["C"]] * ("Xt" in name))
    return plan


def many(number, sizes, side):
    array = number * len(sizes)
    return (array(*side.embed), side.stride, side.distance) if side else (0, 7, 999)


def execute(fft, plan, kind, source, target):
    fft.try_out(f"cufftExec{kind}", {"plan": plan, "direction": 1}, {"idata": source, "odata": target})


def in_place(fft, plan, kind, label, operand):
    def prepare(addresses):
        addresses["idata"] = addresses["odata"] = addresses[label]

    fft.try_out(f"cufftExec{kind}", {"plan": plan, "direction": 1}, {label: operand}, prepare)


def try_basic(fft, kind, make_word):
    for sizes, batch in ((16,), 1), ((15,), 3), ((6, 10), 1), ((3, 5, 7), 1):
        name = f"cufft{make_word}Plan{len(sizes)}d"
        plan = make(fft, name, *sizes, f"CUFFT_{kind}", *[batch] * (len(sizes) == 1))
        source, target = operands_of(kind, sizes, batch)
        execute(fft, plan, kind, source, target)
        # One row that becomes real is longer when it is read than when it is written.
        if kind[2] in "RD" and sizes == (16,):
            in_place(fft, plan, kind, "idata", source)
        else:
            larger = max(source, target, key=lambda operand: operand.size_bytes)
            in_place(fft, plan, kind, "odata", Operand(larger.size_bytes, larger.element_bytes, WRITE))
        fft.must("cufftDestroy", plan)


def try_advanced(fft, kind, name):
    number = ctypes.c_int64 if name.endswith("64") else ctypes.c_int32
    for sizes, batch, sides in (
        ((6, 10), 2, (None, None)),
        ((16,), 3, (Side((0,), 3, 1), Side((16,), 2, 100))),
        ((3, 5, 7), 2, (Side((3, 6, 9), 1, 300), Side((4, 7, 8), 2, 600))),
    ):
        layout = *many(number, sizes, sides[0]), *many(number, sizes, sides[1])
        plan = make(fft, name, len(sizes), (number * len(sizes))(*sizes), *layout, f"CUFFT_{kind}", batch)
        execute(fft, plan, kind, *operands_of(kind, sizes, batch, sides))
        fft.must("cufftDestroy", plan)


def try_halves(fft, kind):
    layout = 0, 1, 1, HALF_TYPES[kind[0]], 0, 1, 1, HALF_TYPES[kind[2]]
    plan = make(fft, "cufftXtMakePlanMany", 2, (ctypes.c_int64 * 2)(8, 16), *layout, 3)
    operands = dict(zip(("input", "output"), operands_of(kind, (8, 16), 3, shrink=2), strict=True))
    fft.try_out("cufftXtExec", {"plan": plan, "direction": 1 if kind == "C2R" else -1}, operands)


def try_work_area(fft):
    plan, size = make(fft, "cufftMakePlan1d", 131, "CUFFT_R2C", 3, with_work_area=True), ctypes.c_size_t()
    fft.must("cufftGetSize", plan, ctypes.byref(size))
    operands = dict(zip(("idata", "odata"), operands_of("R2C", (131,), 3), strict=True))
    operands["workArea"] = Operand(size.value, 1, WRITE)
    fft.try_out("cufftExecR2C", {"plan": plan}, operands, lambda at: fft.must("cufftSetWorkArea", plan, at["workArea"]))


def try_callbacks(fft):
    """A callback that loads may read less than the plan's sizes say."""
    plan = make(fft, "cufftPlan1d", 16, "CUFFT_C2C", 1)
    source, target = operands_of("C2C", (16,), 1)
    fft.must("cufftXtSetCallback", plan, 0, "CUFFT_CB_LD_COMPLEX", 0)
    fft.expect_unchecked("callback")
    for short in None, "odata":
        operands = {"idata": Operand(8, 8), "odata": target}
        fft.attempt("cufftExecC2C", {"plan": plan, "direction": 1}, operands, None, short)
    fft.must("cufftXtClearCallback", plan, "CUFFT_CB_LD_COMPLEX")
    execute(fft, plan, "C2C", source, target)
    fft.expect_unchecked("several GPUs")
    fft.must("cufftXtExecDescriptor", plan, 0, 0, 1)


def try_one_embed(fft):
    """The strides beside a null inembed may be anything."""
    sides = None, Side((16,), 1, 16)
    layout = *many(ctypes.c_int32, (16,), sides[0]), *many(ctypes.c_int32, (16,), sides[1])
    plan = make(fft, "cufftPlanMany", 1, (ctypes.c_int32 * 1)(16), *layout, "CUFFT_C2C", 2)
    operands = dict(zip(("idata", "odata"), operands_of("C2C", (16,), 2), strict=True))
    fft.expect_unchecked("only one of inembed")
    fft.attempt("cufftExecC2C", {"plan": plan, "direction": 1}, operands, None, None)


def try_all(fft, is_real):
    for number, kind in enumerate(("C2C", "R2C", "C2R", "Z2Z", "D2Z", "Z2D")):
        try_basic(fft, kind, "Make" * (number % 2))
        try_advanced(fft, kind, ("cufftPlanMany", "cufftMakePlanMany", "cufftMakePlanMany64")[number % 3])
    for kind in "C2C", "R2C", "C2R":
        try_halves(fft, kind)
    try_work_area(fft)
    if not is_real:
        try_callbacks(fft)
        try_one_embed(fft)
