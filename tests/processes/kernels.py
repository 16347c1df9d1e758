"""kernels.py cuda|opencl LIBRARY STEP...: launches kernels, and then ends in some way. Each step is a name below."""

import ctypes as c
import os
import signal
import sys
import threading
import time

PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry put(.param .u64 values, .param .u32 at, .param .u32 rounds)
{
    .reg .pred %p; .reg .b32 %r<3>; .reg .b64 %a<2>;
    ld.param.u64 %a0, [values];
    ld.param.u32 %r0, [at];
    ld.param.u32 %r1, [rounds];
    cvta.to.global.u64 %a0, %a0;
again:
    ld.volatile.global.u32 %r2, [%a0];
    sub.u32 %r1, %r1, 1;
    setp.ne.u32 %p, %r1, 0;
    @%p bra again;
    add.u32 %r0, %r0, %r2;
    mul.wide.u32 %a1, %r0, 4;
    add.u64 %a0, %a0, %a1;
    st.global.u32 [%a0], %r2;
    ret;
}
"""
SOURCE = b"kernel void put(global int *values, int at) { values[at + values[0]] = 0; }"
LENGTH = 10
API, LIBRARY, *STEPS = sys.argv[1:]
driver, libc = c.CDLL(LIBRARY), c.CDLL(None)


class Cuda:
    def __init__(self):
        context, module, self.kernel, self.values = (c.c_void_p() for _ in range(4))
        assert not driver.cuInit(0) and not driver.cuDevicePrimaryCtxRetain(c.byref(context), 0)
        assert not driver.cuCtxSetCurrent(context) and not driver.cuModuleLoadData(c.byref(module), PTX)
        assert not driver.cuModuleGetFunction(c.byref(self.kernel), module, b"put")
        assert not driver.cuMemAlloc_v2(c.byref(self.values), c.c_size_t(4 * LENGTH))
        assert not driver.cuMemsetD8_v2(self.values, 0, c.c_size_t(4 * LENGTH))

    def launch(self, at):
        """The emulator ends a kernel before the call returns. On a GPU, ROUNDS keeps it in flight."""
        values = self.values, c.c_int(at), c.c_int(int(os.environ.get("ROUNDS", 1)))
        arguments = (c.c_void_p * 3)(*map(c.addressof, values))
        assert not driver.cuLaunchKernel(self.kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)

    def wait(self):
        assert not driver.cuStreamSynchronize(None)


class OpenCL:
    def __init__(self):
        platform, device = c.c_void_p(), c.c_void_p()
        assert not driver.clGetPlatformIDs(1, c.byref(platform), None)
        assert not driver.clGetDeviceIDs(platform, c.c_uint64(0xFFFFFFFF), 1, c.byref(device), None)
        self.context = self.make("Context", None, 1, c.byref(device), None, None)
        self.queue = self.make("CommandQueue", self.context, device, c.c_uint64(0))
        program = self.make("ProgramWithSource", self.context, 1, c.byref(c.c_char_p(SOURCE)), None)
        assert not driver.clBuildProgram(program, 0, None, None, None, None)
        self.kernel = self.make("Kernel", program, b"put")
        copy_host_memory = c.c_uint64(1 << 5)
        self.values = self.make("Buffer", self.context, copy_host_memory, c.c_size_t(4 * LENGTH), bytes(4 * LENGTH))
        self.waits = 0, None

    @staticmethod
    def make(kind, *arguments):
        function = getattr(driver, "clCreate" + kind)
        function.restype = c.c_void_p
        return c.c_void_p(function(*arguments, None))

    def block(self):
        self.waits = 1, c.byref(self.make("UserEvent", self.context))

    def launch(self, at):
        for index, value in enumerate((self.values, c.c_int(at))):
            assert not driver.clSetKernelArg(self.kernel, index, c.c_size_t(c.sizeof(value)), c.byref(value))
        size = c.byref(c.c_size_t(1))
        assert not driver.clEnqueueNDRangeKernel(self.queue, self.kernel, 1, None, size, None, *self.waits, None)

    def wait(self):
        assert not driver.clFinish(self.queue)


def fail_to_exec():
    try:
        os.execv(sys.executable, ["x" * (1 << 20)])
    except OSError:
        return


def exit_from_handler():
    libc.signal(signal.SIGUSR1, libc._exit)
    signal.raise_signal(signal.SIGUSR1)


def race_to_exit():
    """Without gpusan, the thread ends the process long before the main one would."""
    threading.Thread(target=libc._exit, args=(7,)).start()
    time.sleep(0.05)
    libc._exit(8)


gpu = Cuda() if API == "cuda" else OpenCL()
ACTIONS = {
    "good": lambda: gpu.launch(1),
    "bad": lambda: gpu.launch(LENGTH),
    "wait": gpu.wait,
    "block": lambda: gpu.block(),
    "_exit": lambda: os._exit(0),
    "_Exit": lambda: libc._Exit(0),
    "quick_exit": lambda: libc.quick_exit(0),
    "exec": lambda: os.execve("/bin/true", ["true"], {}),
    "failed_exec": fail_to_exec,
    "handler": exit_from_handler,
    "race": race_to_exit,
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
}
for step in STEPS:
    ACTIONS[step]()
