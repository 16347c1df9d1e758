"""One kernel on CUDA's driver or on OpenCL, through ctypes. $DEVICE says which.

As a program, it takes the index to store at, and waits for the kernel.
"""

import ctypes as c
import functools
import os
import sys

LENGTH = 64
PTX = b"""
.version 8.0
.target sm_80
.address_size 64
.visible .entry store(.param .u64 values, .param .u32 at)
{
    .reg .b32 %r<2>;
    .reg .b64 %rd<4>;
    ld.param.u64 %rd1, [values];
    ld.param.u32 %r1, [at];
    cvta.to.global.u64 %rd1, %rd1;
    mul.wide.s32 %rd2, %r1, 4;
    add.s64 %rd3, %rd1, %rd2;
    st.global.u32 [%rd3], %r1;
    st.global.u32 [%rd1], %r1;
    ret;
}
.visible .entry give_up() { trap; }
"""
SOURCE = b"""kernel void other(global int *values) { values[0] = 0; }
kernel void store(global int *values, int at) { values[at] = at; }
"""


def succeed(status):
    assert status == 0


class Cuda:
    def __init__(self):
        self.driver = c.CDLL("libcuda.so.1")
        self.context, self.module, self.kernel, self.stream = (c.c_void_p() for _ in range(4))
        succeed(self.driver.cuInit(0))
        succeed(self.driver.cuDevicePrimaryCtxRetain(c.byref(self.context), 0))
        succeed(self.driver.cuCtxSetCurrent(self.context))
        succeed(self.driver.cuModuleLoadData(c.byref(self.module), PTX))
        succeed(self.driver.cuModuleGetFunction(c.byref(self.kernel), self.module, b"store"))
        succeed(self.driver.cuStreamCreate(c.byref(self.stream), 1))

    def allocate(self, length=LENGTH):
        values = c.c_void_p()
        succeed(self.driver.cuCtxSetCurrent(self.context))
        succeed(self.driver.cuMemAlloc_v2(c.byref(values), c.c_size_t(4 * length)))
        return values

    def launch(self, values, at):
        index = c.c_int(at)
        arguments = (c.c_void_p * 2)(c.addressof(values), c.addressof(index))
        succeed(self.driver.cuCtxSetCurrent(self.context))
        succeed(self.driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, arguments, None))

    def trap(self):
        kernel = c.c_void_p()
        succeed(self.driver.cuModuleGetFunction(c.byref(kernel), self.module, b"give_up"))
        succeed(self.driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, self.stream, None, None))

    def wait(self):
        succeed(self.driver.cuStreamSynchronize(self.stream))

    def free_twice(self):
        values = self.allocate()
        self.driver.cuMemFree_v2(values), self.driver.cuMemFree_v2(values)

    def hold(self):
        """Later launches do not run until the result is called."""
        graph, executable = c.c_void_p(), c.c_void_p()
        succeed(self.driver.cuStreamBeginCapture_v2(self.stream, 0))

        def release():
            if not executable:
                succeed(self.driver.cuStreamEndCapture(self.stream, c.byref(graph)))
                succeed(self.driver.cuGraphInstantiateWithFlags(c.byref(executable), graph, c.c_uint64(0)))
            succeed(self.driver.cuGraphLaunch(executable, self.stream))

        return release


class OpenCl:
    def __init__(self):
        self.driver = c.CDLL("libOpenCL.so.1")
        platform, device = c.c_void_p(), c.c_void_p()
        succeed(self.driver.clGetPlatformIDs(1, c.byref(platform), None))
        succeed(self.driver.clGetDeviceIDs(platform, c.c_uint64(0xFFFFFFFF), 1, c.byref(device), None))
        self.context = self.create("Context", None, 1, c.byref(device), None, None)
        self.queue = self.create("CommandQueue", self.context, device, c.c_uint64("OUT_OF_ORDER" in os.environ))
        program = self.create("ProgramWithSource", self.context, 1, (c.c_char_p * 1)(SOURCE), None)
        succeed(self.driver.clBuildProgram(program, 0, None, None, None, None))
        self.kernel = self.create("Kernel", program, b"store")
        self.waits = 0, None

    def create(self, what, *arguments):
        function, status = getattr(self.driver, f"clCreate{what}"), c.c_int()
        function.restype = c.c_void_p
        handle = c.c_void_p(function(*arguments, c.byref(status)))
        succeed(status.value)
        return handle

    def allocate(self, length=LENGTH):
        return self.create("Buffer", self.context, c.c_uint64(1), c.c_size_t(4 * length), None)

    def launch(self, values, at):
        one = c.byref(c.c_size_t(1))
        succeed(self.driver.clSetKernelArg(self.kernel, 0, c.c_size_t(8), c.byref(values)))
        succeed(self.driver.clSetKernelArg(self.kernel, 1, c.c_size_t(4), c.byref(c.c_int(at))))
        succeed(self.driver.clEnqueueNDRangeKernel(self.queue, self.kernel, 1, None, one, one, *self.waits, None))

    def wait(self):
        succeed(self.driver.clFinish(self.queue))

    def free_twice(self):
        values = self.allocate()
        self.driver.clReleaseMemObject(values), self.driver.clReleaseMemObject(values)

    def hold(self):
        """Later launches do not run until the result is called."""
        event = self.create("UserEvent", self.context)
        self.waits = 1, c.byref(event)

        def release():
            self.waits = 0, None
            succeed(self.driver.clSetUserEventStatus(event, 0))

        return release


@functools.cache
def device():
    return Cuda() if os.environ["DEVICE"] == "cuda" else OpenCl()


@functools.cache
def shared_values():
    return device().allocate()


def store(at, waits=False):
    device().launch(shared_values(), at)
    if waits:
        device().wait()


if __name__ == "__main__":
    store(int(sys.argv[1]), waits=True)
