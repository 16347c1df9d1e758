#!/usr/bin/env python3
"""What gpusan does for Python programs that needs no framework: NVRTC, Python's frames, and the import script.

test_python.py GPUSAN LIBNVRTC [PYTHON]
"""

import os
import runpy
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from programs import run, run_gpusan

GPUSAN, NVRTC, *OTHER_PYTHON = sys.argv[1:]
SCRIPT = Path(__file__).resolve().parents[2] / "src" / "frameworks" / "on_import.py"
PROGRAM = r"""import ctypes as c, sys, threading
cuda, nvrtc = c.CDLL("libcuda.so.1"), c.CDLL(sys.argv[1])
context, program, module, kernel, values, size = (c.c_void_p() for _ in range(6))
source = b'extern "C" __global__ void fill(int *a)\n{\n    a[threadIdx.x] = 1;\n}\n'
assert not nvrtc.nvrtcCreateProgram(c.byref(program), source, b"fill.cu", 0, None, None)
assert not nvrtc.nvrtcCompileProgram(program, 2, (c.c_char_p * 2)(b"-arch=sm_90", b"-no-cache"))
nvrtc.nvrtcGetCUBINSize(program, c.byref(size))
cubin = c.create_string_buffer(size.value)
nvrtc.nvrtcGetCUBIN(program, cubin)
class Größe:
    def __init__(self):
        assert not cuda.cuMemAlloc_v2(c.byref(values), c.c_size_t(40))
def main():
    cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0), cuda.cuCtxSetCurrent(context)
    cuda.cuModuleLoadData(c.byref(module), cubin), cuda.cuModuleGetFunction(c.byref(kernel), module, b"fill")
    for _ in map(lambda _: Größe(), range(100)): pass
    arguments = (c.c_void_p * 1)(c.addressof(values))
    assert not cuda.cuLaunchKernel(kernel, 1, 1, 1, 11, 1, 1, 0, None, arguments, None)
    cuda.cuCtxSynchronize()
thread = threading.Thread(target=main)
thread.start(), thread.join()
"""
TENSOR = PROGRAM.replace(
    "c.c_size_t(40))",
    "c.c_size_t(4096)); c.CDLL(None)._ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE(values, 40, 0, 0, 1)",
)
# Stands in for libtorch_cpu.so, which is loaded locally and calls its own functions through its linkage table.
AUTOGRAD = r"""#include <pthread.h>
#include <stdint.h>
#define ENGINE "_ZN5torch8autograd6Engine"
typedef struct { void *start[3]; uint64_t number, unused[2], thread; int (*apply)(); void **arguments; } node;
uint64_t next_number(void) __asm__("_ZN2at15sequence_number17get_and_incrementEv");
uint64_t thread_id(void) __asm__("_ZN2at14RecordFunction15currentThreadIdEv");
void prepare(void *, node *, void *, uint64_t) __asm__(ENGINE "20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm");
void evaluate(void *, void **, node *, void *, void *) __asm__(ENGINE "17evaluate_functionERSt10shared_ptrINS0_9"
    "GraphTaskEEPNS0_4NodeERNS0_11InputBufferERKS2_INS0_10ReadyQueueEE");
static _Thread_local uint64_t count, id;
static uint64_t threads;
static node nodes[2], *last = nodes;
uint64_t next_number(void) { return count++; }
uint64_t thread_id(void) { return id ? id : (id = ++threads); }
void prepare(void *engine, node *root, void *task, uint64_t least) {}
void evaluate(void *engine, void **task, node *n, void *inputs, void *queue)
{
    ((int (*)(void *))n->arguments[0])(n->arguments[1]);
    n->apply(n->arguments[2], 1, 1, 1, 11, 1, 1, 0L, 0L, n->arguments[3], 0L);
}
void forward(int (*apply)(), void **arguments)
{
    *last++ = (node){{0}, next_number(), {0}, thread_id(), apply, arguments};
}
static void *work(void *task) { evaluate(0, &task, nodes, 0, 0); return 0; }
void backward(void)
{
    pthread_t worker;
    prepare(0, nodes, &worker, 0);
    pthread_create(&worker, 0, work, &worker);
    pthread_join(worker, 0);
}
"""
BACKWARD = PROGRAM.replace(
    "    assert not cuda.cuLaunchKernel(kernel, 1, 1, 1, 11, 1, 1, 0, None, arguments, None)\n",
    """    torch, select = c.CDLL(sys.argv[2]), c.cast(cuda.cuCtxSetCurrent, c.c_void_p)
    torch.forward(cuda.cuLaunchKernel, saved := (c.c_void_p * 4)(select, context, kernel, c.addressof(arguments)))
    other = threading.Thread(target=lambda: torch.forward(None, None))
    other.start(), other.join()
    torch.backward()
""",
)
CELLS = r"""import ctypes as c
cuda, context, values = c.CDLL("libcuda.so.1"), c.c_void_p(), c.c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0), cuda.cuCtxSetCurrent(context)
names, addresses = [f"cell{number}" for number in range(10)] + ["again"] * 10, set()
for size, name in enumerate(names, 1):
    code = compile("\n" * size + "cuda.cuMemAlloc_v2(c.byref(values), c.c_size_t(size))", name, "exec")
    exec(code), addresses.add(id(code))
    del code
assert len(addresses) < len(names)
"""
REPLAY = r"""import _thread, ctypes as c, sys
from functools import partial
cuda, report = c.CDLL("libcuda.so.1"), c.CDLL(None)._ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE
context, values, stream, graph, ready = (c.c_void_p() for _ in range(5))
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(c.byref(context), 0), cuda.cuCtxSetCurrent(context)
cuda.cuMemAlloc_v2(c.byref(values), c.c_size_t(4096)), report(values, c.c_int64(512), 0, 0, 1)
cuda.cuStreamCreate(c.byref(stream), 1), cuda.cuStreamBeginCapture_v2(stream, 0)
cuda.cuMemsetD8Async(values, 0, c.c_size_t(512), stream), cuda.cuStreamEndCapture(stream, c.byref(graph))
instantiate = partial(cuda.cuGraphInstantiateWithFlags, c.byref(ready), graph, c.c_uint64(0))
if sys.argv[1]:
    eval(compile("instantiate()", sys.argv[1], "eval"))
else:
    (done := _thread.allocate_lock()).acquire()
    steps = partial(cuda.cuCtxSetCurrent, context), instantiate, partial(done.release)
    _thread.start_new_thread(list, (map(partial.__call__, steps),)), done.acquire()
report(values, c.c_int64(-512), 0, 0, 1), report(values, c.c_int64(512), 0, 0, 1)
assert not cuda.cuGraphLaunch(ready, stream) and not cuda.cuCtxSynchronize()
"""
FUTURE = """
int cuInit(int), cuDevicePrimaryCtxRetain(void **, int), cuCtxSetCurrent(void *), cuMemAlloc_v2(void **, long);
const char *Py_GetVersion(void) { return "3.99.1 free-threading build (main)"; }
int main(void)
{
    void *context, *values;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) || cuMemAlloc_v2(&values, 4);
}
"""


class Python(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def test_a_kernel_from_nvrtc_is_checked_and_python_lines_are_named(self):
        script = self.folder / "träin 🐍.py"
        script.write_text(PROGRAM)
        ended, errors, _ = run_gpusan(GPUSAN, *(OTHER_PYTHON or [sys.executable]), script, NVRTC)
        self.assertEqual(ended.returncode, 66, ended.stderr)
        error = errors[0]
        self.assertEqual((error["line"], error["offset"]), (3, 40))

        def own_frames(stack):
            own = [frame for frame in stack if not frame.get("system") and "module" not in frame]
            self.assertEqual({frame["file"] for frame in own}, {str(script)})
            return [(frame["function"].split(".")[-1], frame["line"]) for frame in own]

        self.assertEqual(own_frames(error["stack"]), [("main", 18)])
        self.assertEqual(own_frames(error["object"]["allocated"]), [("__init__", 12), ("<lambda>", 16), ("main", 16)])

    def test_a_block_that_pytorchs_allocator_reports_is_a_tensor(self):
        ended, errors, _ = run_gpusan(GPUSAN, *(OTHER_PYTHON or [sys.executable]), "-c", TENSOR, NVRTC)
        self.assertIn("0 bytes after the end of a 40-byte tensor", ended.stderr)
        self.assertEqual(errors[0]["object"]["pool"], "pytorch")

    def test_a_backward_pass_names_the_forward_call_and_its_own_start(self):
        library = self.folder / "autograd.so"
        run("cc", "-shared", "-fPIC", "-pthread", "-xc", "-", "-o", library, input=AUTOGRAD, status=0)
        ended, errors, _ = run_gpusan(GPUSAN, *(OTHER_PYTHON or [sys.executable]), "-c", BACKWARD, NVRTC, library)
        lines = [(frame["autograd"], frame["line"]) for frame in errors[0]["stack"] if frame.get("file") == "<string>"]
        self.assertEqual(lines, [("forward", 19), ("backward", 22)], ended.stderr)
        self.assertIn("    for the gradient of <string>:19 in main\n", ended.stderr)
        self.assertIn("    in the backward pass from <string>:22 in main\n", ended.stderr)
        self.assertFalse([frame for frame in errors[0]["object"]["allocated"] if "autograd" in frame])

    def test_a_replaced_input_is_an_error_only_if_torch_compile_surely_did_not_make_the_graph(self):
        for maker, status in ("train.py", 66), ("lib/torch/_inductor/cudagraph_trees.py", 0), ("", 0):
            ended = run(GPUSAN, *(OTHER_PYTHON or [sys.executable]), "-c", REPLAY, maker, status=status)
            self.assertEqual("torch.compile may have made" in ended.stderr, not maker, ended.stderr)

    def test_code_at_the_address_of_destroyed_code_has_its_own_name_and_line(self):
        ended, errors, _ = run_gpusan(GPUSAN, "--leak-check=full", *(OTHER_PYTHON or [sys.executable]), "-c", CELLS)
        self.assertEqual(ended.returncode, 66, ended.stderr)
        self.assertNotIn("AssertionError", ended.stderr)
        places = {(frame.get("file"), frame.get("line")) for error in errors for frame in error["object"]["allocated"]}
        self.assertLessEqual({(f"cell{n}" if n < 10 else "again", n + 2) for n in range(20)}, places)

    def test_a_python_that_cannot_be_read_is_named_and_is_no_reason_to_fail(self):
        future = self.folder / "future"
        driver = Path(os.environ["LD_LIBRARY_PATH"]) / "libcuda.so.1"
        run("cc", "-rdynamic", "-xc", "-", "-xnone", driver, "-o", future, input=FUTURE, status=0)
        ended = run(GPUSAN, "--require-exact", future)
        self.assertIn("failed: --require-exact: no kernel was launched", ended.stderr)
        self.assertIn("cannot read the frames of Python 3.99.1, free-threaded", ended.stderr)

    def test_caches_are_kept_apart_but_tuning_results_come_along(self):
        usual, root = self.folder / "usual", self.folder / "gpusan" / "frameworks"
        (usual / "key").mkdir(parents=True)
        (usual / "key" / "add.autotune.json").write_text("chosen")
        (usual / "key" / "add.cubin").write_text("compiled")
        with mock.patch.dict(os.environ, TRITON_CACHE_DIR=str(usual)):
            for _ in "parent", "child":
                self.assertTrue(runpy.run_path(str(SCRIPT))["on_import"]("triton", str(root), None))
                own = Path(os.environ["TRITON_CACHE_DIR"])
                self.assertEqual(own, Path(f"{root}{usual}"))
        self.assertEqual({path.name: path.read_text() for path in own.rglob("*.*")}, {"add.autotune.json": "chosen"})


unittest.main(argv=sys.argv[:1])
