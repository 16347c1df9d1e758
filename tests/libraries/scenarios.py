"""Calls of the mocks in the current folder. The argument names one of these functions."""

import _ctypes
import ctypes
import sys
from ctypes import byref, c_float, c_uint64, c_void_p

from trials import allocate, drive, start

stream = c_uint64()


def blas(version=13):
    return ctypes.CDLL(f"./libcublas.so.{version}")


def idle_blas():
    return ctypes.CDLL("./libcublas.so")


def scale(library, n, x, alpha=2.0, step=1):
    return library.cublasSscal_v2(byref(stream), n, byref(c_float(alpha)), c_void_p(x), step)


def overrun():
    x, last = allocate(400), ctypes.c_int()
    assert scale(blas(), 100, x) == 0 and scale(blas(), 34, x, step=3) == 0
    assert scale(blas(), 35, x, step=3) == 0
    drive("cuMemcpyDtoH_v2", byref(last), x + 396, 4)
    assert last.value == 7


def two_versions():
    old, new, x = blas(12), blas(13), allocate(40)
    scale(old, 11, x)
    scale(new, 12, x)
    scale(new, 10, x)
    assert [ctypes.c_int.in_dll(library, "calls").value for library in (old, new)] == [1, 2]


def reloaded():
    x = allocate(40)
    for _ in range(70):
        library = blas()
        assert ctypes.c_int.in_dll(library, "calls").value == 0 and scale(library, 11, x, alpha=-1) == 7
        _ctypes.dlclose(library._handle)
    scale(blas(), 11, x)


def plugin():
    ctypes.CDLL("./plugin.so")


def harmless():
    x = allocate(40)
    assert scale(blas(), 0, 0) == 0 and scale(blas(), 11, x, alpha=-1) == 7
    assert blas().cublasSscal_v2(byref(stream), 10, None, c_void_p(x), 1) == 7


def refused_then_stray():
    """A call that was refused excuses nothing."""
    x = allocate(40)
    scale(blas(), 11, x, alpha=-1)
    ctypes.CDLL("./libcusolver.so.12").cusolverDnSpotrf(c_void_p(x), 11)


def nested():
    x, y = allocate(44), allocate(40)
    blas().cublasSaxpy_v2(byref(stream), 11, byref(c_float(2)), c_void_p(x), 1, c_void_p(y), 1)


def both_too_short():
    x = c_void_p(allocate(40))
    idle_blas().cublasSswap_v2(idle_handle(), 11, x, 1, x, -2)


def copy():
    blas().cublasSetVector(11, 4, ctypes.create_string_buffer(44), 1, c_void_p(allocate(40)), 1)


def freed():
    x = allocate(8 << 20)
    drive("cuMemFree_v2", x)
    scale(blas(), 10, x)


def null():
    scale(blas(), 10, 0)


def on_host():
    array = (c_float * 10)()
    scale(blas(), 10, ctypes.addressof(array))


def alpha_on_device():
    x = c_void_p(allocate(40))
    idle_blas().cublasSscal_v2(idle_handle(), 10, x, x, 1)


def captured():
    x, graph, executable = allocate(40), c_void_p(), c_void_p()
    drive("cuStreamCreate", byref(stream), 0)
    scale(blas(), 10, x)
    drive("cuStreamBeginCapture_v2", stream, 0)
    assert scale(blas(), 11, x) == 0
    drive("cuStreamEndCapture", stream, byref(graph))
    drive("cuGraphInstantiateWithFlags", byref(executable), graph, 0)
    drive("cuGraphLaunch", executable, stream)


def tell_pool(block, size):
    """As PyTorch's allocator does. The size of a block that it takes back is negative."""
    report = ctypes.CDLL(None)._ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE
    report(c_void_p(block), ctypes.c_int64(size), c_uint64(0), c_uint64(0), 1)


def replace_tensor(x):
    tell_pool(x, -40)
    tell_pool(x, 40)


def reused_across_streams():
    x = allocate(512)
    tell_pool(x, 40)
    for _ in range(2):
        drive("cuStreamCreate", byref(stream), 1)
        scale(blas(), 10, x)
        replace_tensor(x)


def replayed_after_drop():
    x, graph, executable = allocate(512), c_void_p(), c_void_p()
    tell_pool(x, 40)
    drive("cuStreamCreate", byref(stream), 0)
    scale(blas(), 10, x)
    drive("cuStreamBeginCapture_v2", stream, 0)
    scale(blas(), 10, x)
    drive("cuStreamEndCapture", stream, byref(graph))
    drive("cuGraphInstantiateWithFlags", byref(executable), graph, 0)
    drive("cuGraphDestroy", graph)
    for _ in range(3):
        drive("cuGraphLaunch", executable, stream)
        replace_tensor(x)


def idle_handle():
    handle = c_void_p()
    idle_blas().cublasCreate_v2(byref(handle))
    return handle


def strided(x, stride):
    """Two products of 4 by 4 with a vector. The matrices lie `stride` elements apart."""
    one, vector, wide = byref(c_float(1)), c_void_p(allocate(32)), ctypes.c_int64
    arguments = c_void_p(x), 4, wide(stride), vector, 1, wide(0), one, vector, 1, wide(4), 2
    idle_blas().cublasSgemvStridedBatched(idle_handle(), 0, 4, 4, one, *arguments)


def strides():
    first, second, both = allocate(64), allocate(64), allocate(128)
    strided(first, (second - first) // 4)
    strided(both + 64, -16)
    strided(both + 60, -16)


def pointers():
    def factorise(*members):
        array = c_void_p(allocate(8 * len(members), bytes((c_uint64 * len(members))(*members))))
        idle_blas().cublasSgetrfBatched(idle_handle(), 4, array, 4, None, None, len(members))

    good, gone = allocate(64), allocate(64)
    factorise(*[good, gone] * 40)
    drive("cuMemFree_v2", gone)
    factorise(*[good] * 70, gone)
    factorise(good, 0)


def short_member():
    array = c_void_p(allocate(8, bytes(c_uint64(allocate(60)))))
    blas().cublasSgetrfBatched(byref(stream), 4, array, 4, None, None, 1)


start()
globals()[sys.argv[1]]()
ctypes.CDLL("libcuda.so.1").cuCtxSynchronize()
