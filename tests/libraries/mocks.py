"""Builds stand-ins for NVIDIA's libraries. Their calls do nothing, apart from those in the mocks in C."""

from pathlib import Path

from headers import prototypes
from programs import run

HERE = Path(__file__).resolve().parent
HEADERS = {"cublas": "cublas_v2.h", "cublasLt": "cublasLt.h", "curand": "curand.h", "nccl": "nccl.h"}
DESCRIBED = {"cufft": "cufftXt.h", "cudnn": "cudnn_graph.h", "cusparse": "cusparse.h"}
HEADERS |= DESCRIBED


def build(folder, include, library):
    path, source = Path(folder, f"lib{library}.so"), Path(folder, f"{library}.c")
    names = [name for name in prototypes(include, HEADERS[library]) if name.startswith(library)]
    lines = [f"__attribute__((weak)) int {name}(void) {{ return 0; }}\n" for name in names]
    source.write_text("".join(lines))
    run(
        "cc",
        "-shared",
        "-fPIC",
        source,
        HERE / ("descriptors_mock.c" if library in DESCRIBED else "mock.c"),
        "-o",
        path,
        status=0,
    )
    return path
