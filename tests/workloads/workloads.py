"""Real OpenCL programs from Debian's packages, and the errors that they truly make."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import results

DEBIAN_PYTHON = "/usr/bin/python3"
OPENCV_FILTERS = shlex.quote(str(Path(__file__).resolve().with_name("opencv_filters.py")))
PIGLIT_KERNELS = (
    "local-memory|global-memory|constant-load|scalar-load|vector-load-int|vector-store-int|gegl|pyrit|image-|sampler|"
    "calls-struct|i32-stack|get-global-id"
)


@dataclass(frozen=True)
class TrueError:
    """Matches the reports that have these fields, and whose host stack passes through `program`."""

    program: str
    fields: dict
    reason: str


@dataclass(frozen=True)
class Workload:
    name: str
    packages: str
    command: str  # split as a shell would, and run in a fresh folder
    read_results: Callable
    files: Path | None = None  # a folder to copy into that one first
    true_errors: tuple[TrueError, ...] = ()
    is_quick: bool = False
    caches_binaries: bool = False  # so a second run takes another path through the API
    uses_only_images: bool = False  # so no launch can be guarded


PIGLIT_OVERRUNS = tuple(
    TrueError(program, {"kind": "out-of-bounds", "call": call}, "it overruns on purpose, to see the call refused")
    for program, call in (
        ("cl-api-enqueue-fill-buffer", "clEnqueueFillBuffer"),
        ("cl-api-enqueue-fill-image", "clEnqueueFillImage"),
        ("cl-api-enqueue-read_write-buffer", "clEnqueueReadBuffer"),
        ("cl-api-enqueue-read_write-buffer", "clEnqueueWriteBuffer"),
    )
)
PIGLIT_OVERFLOWS = (
    TrueError(
        "cl-program-tester",
        {"kernel": "opencl_pmk_kernel", "access": "write", "offset": 32},
        "pyrit-wpa-psk.cl stores a 40-byte struct in a 32-byte buffer",
    ),
    TrueError(
        "cl-program-tester",
        {"kernel": "constant_load_global_store_1", "access": "write"},
        "constant-load.cl stores an int2 in a buffer of one int",
    ),
)

WORKLOADS = [
    Workload(
        "piglit-api",
        "piglit",
        "piglit run cl -o -c -t ^api@ -t ^custom@ out",
        results.piglit,
        true_errors=PIGLIT_OVERRUNS,
    ),
    Workload(
        "piglit-execute",
        "piglit",
        f"piglit run cl -o -c -t 'program@execute@({PIGLIT_KERNELS})' out",
        results.piglit,
        true_errors=PIGLIT_OVERFLOWS,
    ),
    Workload(
        "pyopencl",
        "python3-pyopencl python-pyopencl-doc python3-mako python3-pytest",
        f"env PYOPENCL_TEST=portable {DEBIAN_PYTHON} -m pytest --junitxml=junit.xml "
        "test_wrapper.py test_enqueue_copy.py test_arrays_in_structs.py",
        results.pytest,
        files=Path("/usr/share/doc/python-pyopencl-doc/examples"),
        caches_binaries=True,
    ),
    Workload("clblast-axpy", "clblast-tests", "clblast_test_xaxpy", results.clblast, is_quick=True),
    Workload("clblast-dot", "clblast-tests", "clblast_test_xdot", results.clblast, is_quick=True),
    Workload("clblast-gemv", "clblast-tests", "clblast_test_xgemv", results.clblast),
    Workload(
        "clfft",
        "clfft-client",
        "clFFT-client -c -x 120 -y 50",
        results.lines(r"(?P<name>Internal Client Test) \*+PASS"),
        is_quick=True,
    ),
    Workload(
        "clpeak-latency",
        "clpeak",
        "clpeak --kernel-latency",
        results.lines(r"(?P<name>Kernel launch latency) : \d"),
        is_quick=True,
    ),
    Workload("clpeak-bandwidth", "clpeak", "clpeak --global-bandwidth", results.lines(r"(?P<name>float\d*) +: \d")),
    Workload(
        "ffmpeg",
        "ffmpeg",
        "ffmpeg -v error -init_hw_device opencl=d:0.0 -filter_hw_device d -f lavfi -i testsrc2=s=322x242:d=1 -vf "
        "format=yuv420p,hwupload,avgblur_opencl=3,unsharp_opencl,sobel_opencl,transpose_opencl,hwdownload,"
        "format=yuv420p -f md5 -",
        results.lines(r"^(?P<name>MD5)=(?P<value>\w+)"),
        uses_only_images=True,
    ),
    Workload(
        "hashcat",
        "hashcat",
        "hashcat -m 0 -a 3 -D 1 --force -O --potfile-disable --quiet 900150983cd24fb0d6963f7d28e17f72 ?l?l?l",
        results.lines(r"^(?P<name>[0-9a-f]{32}):(?P<value>abc)$"),
        caches_binaries=True,
    ),
    Workload(
        "opencv",
        "python3-opencv",
        f"env OPENCV_OPENCL_DEVICE=:CPU: {DEBIAN_PYTHON} {OPENCV_FILTERS}",
        results.lines(r"^(?P<name>\w+) agrees (?P<value>\w+)"),
        caches_binaries=True,
    ),
]
