"""Tries every routine of cuBLAS, with seeded arguments."""

import ctypes
import re
import struct

from blas_oracle import READ, WRITE, footprints
from trials import Operand

# For each type: its cudaDataType, the format of a part, and the number of parts.
TYPES = {
    "float": ("CUDA_R_32F", "f", 1),
    "double": ("CUDA_R_64F", "d", 1),
    "cuComplex": ("CUDA_C_32F", "f", 2),
    "cuDoubleComplex": ("CUDA_C_64F", "d", 2),
    "__half": ("CUDA_R_16F", "e", 1),
    "__nv_bfloat16": ("CUDA_R_16BF", "e", 1),
    "int": ("CUDA_R_32I", "i", 1),
    "int64_t": ("CUDA_R_64I", "q", 1),
}
OPTIONS = {"cublasOperation_t", "cublasFillMode_t", "cublasDiagType_t", "cublasSideMode_t"}
SCALARS = {"alpha", "beta", "result", "c", "s", "param", "a", "b", "d1", "d2", "x1", "y1"}
ROUTINE = re.compile(r"cublas(?!Create|Destroy|Logger|Xerbla|Migrate|Uint8|[GS]et)")


def encode(kind, value):
    _, part, parts = TYPES[kind]
    return struct.pack(part * parts, value, *[0] * (parts - 1))


def choose_types(name, random):
    """For the calls that take void pointers: the type of the arrays, and that of the factors."""
    if re.match("cublasC[a-z0-9]*(gemm|rk)", name):
        return "cuComplex", "cuComplex"
    if name.startswith("cublasSgemmEx") or (re.match("cublas(Gemm|Scal|Axpy)", name) and random.random() < 0.4):
        return "__half", "float"
    kind = random.choice(["float", "double", *["cuComplex"] * bool(re.match("cublas(Gemm[^G]|Dot|Axpy)", name))])
    return kind, kind


def choose(name, parameters, random, types):
    values = {"padding": random.choice([0, 0, 3])}
    is_batched = "Batched" in name
    for key, kind in parameters.items():
        if kind.endswith("*"):
            values |= {} if key in ("alpha", "beta") else {key: None}
        elif kind in OPTIONS:
            values[key] = random.randrange(2) * (2 if key == "trans" and "her" in name else 1)
        elif key.startswith("inc"):
            values[key] = random.choice([1, 1, 2, 3] + [-1, -2] * (not is_batched))
        elif key in ("kl", "ku") or (key == "k" and re.search("b[ms]v", name)):
            values[key] = random.randrange(4)
        elif kind.startswith("cudaDataType"):
            values[key] = TYPES[types[key.startswith(("alpha", "execution"))]][0]
        elif key == "computeType":
            values[key] = "CUBLAS_COMPUTE_64F" if types[1] == "double" else "CUBLAS_COMPUTE_32F"
        elif key == "algo":
            values[key] = "CUBLAS_GEMM_DEFAULT"
        elif not key.startswith(("ld", "stride")):
            values[key] = random.randint(1, 6)
    if "gels" in name:
        values |= {"trans": 0, "m": values["m"] + values["n"]}
    return values


def scalar_operand(name, key, kind, value):
    is_written = key == "result" or (re.search("rotm?g", name.lower()) and key != "y1")
    content = encode(kind, value) * (5 if key == "param" else 1)
    return Operand(len(content), len(encode(kind, 0)), WRITE if is_written else READ, content)


def plan(name, declared, random, on_device, types):
    """Returns the values of the arguments, and the operands."""
    plain = {key: re.sub("_?[aA]rray$", "", key) if key != "devInfoArray" else key for key in declared}
    is_grouped = "Grouped" in name
    kinds = {
        plain[key]: kind.removesuffix("*") if is_grouped and "_" in key and plain[key] not in SCALARS else kind
        for key, kind in declared.items()
    }
    values = choose(name, kinds, random, types)
    factors = {key: random.choice([2, 2, 2, 1, 0]) for key in ("alpha", "beta") if key in kinds}
    call = footprints(name, values | ({} if on_device else factors))
    batch = next((values[key] for key in ("batchCount", "batchSize", "group_size") if key in values), 1)
    values, operands = {key: getattr(call, plain[key], 0) for key in declared}, {}
    for key, kind in declared.items():
        short, element = plain[key], kind.rstrip("*")
        element = types[short in factors] if element == "void" else element
        element = "int" if element in OPTIONS else element
        if short in SCALARS:
            operand = scalar_operand(name, short, element, factors.get(short, 1 if short != "param" else -1))
            if on_device and not ("scal" in name.lower() and call.incx < 0):
                operands[key] = operand
            else:
                values[key] = ctypes.create_string_buffer(operand.content)
        elif is_grouped and "_" in key and kind.endswith("*"):
            values[key] = ctypes.create_string_buffer(encode(element, values[key]))
        elif key == "info" and key not in call.used:
            values[key] = ctypes.create_string_buffer(4)
        elif kind.endswith("*"):
            access, count = call.used.get(short, (READ, 0))
            if f"stride{short}" in declared:
                # Inputs may be shared by the batch.
                whole = max(count, getattr(call, f"ld{short.lower()}", 0) * 7)
                stride = values[f"stride{short}"] = random.choice([count, whole + 5] + [0] * (access == READ))
                count += stride * (batch - 1) * bool(count)
            size = len(encode(element, 0))
            content = encode("int", 1) * count if element == "int" else b""
            members = [count * size] * batch if "**" in kind else None
            operands[key] = Operand(count * size, size, access, content, members, element == "int" and access == READ)
    return values | ({"group_count": 1} if is_grouped else {}), operands


def try_groups(blas, handle):
    """Each group has its own sizes, and its own part of the arrays of pointers."""

    def array(kind, *values):
        return (kind * len(values))(*values)

    for name, kind in ("cublasSgemmGroupedBatched", ctypes.c_int), ("cublasSgemmGroupedBatched_64", ctypes.c_int64):
        m, n, k, ones = array(kind, 2, 4), array(kind, 3, 5), array(kind, 6, 7), array(ctypes.c_float, 1, 1)
        values = {"handle": handle, "m_array": m, "n_array": n, "k_array": k, "alpha_array": ones, "beta_array": ones}
        values |= dict.fromkeys(["transa_array", "transb_array"], array(ctypes.c_int, 0, 0))
        values |= {"lda_array": m, "ldb_array": k, "ldc_array": m, "group_count": 2, "group_size": array(kind, 2, 1)}
        sizes = {"Aarray": (48, 112, READ), "Barray": (72, 140, READ), "Carray": (24, 80, WRITE)}
        operands = {key: Operand(b, 4, access, members=[a, a, b]) for key, (a, b, access) in sizes.items()}
        blas.try_out(name, values, operands)


def try_transfers(blas):
    host = ctypes.create_string_buffer(1024)
    for suffix in "", "_64":
        vector = {"n": 5, "elemSize": 8, "incx": 3, "incy": 2}
        matrix = {"rows": 3, "cols": 4, "elemSize": 2, "lda": 5, "ldb": 6, "stream": 0}
        blas.try_out(f"cublasGetVector{suffix}", vector | {"y": host}, {"x": Operand(104, 8)})
        blas.try_out(f"cublasSetVector{suffix}", vector | {"x": host}, {"devicePtr": Operand(72, 8, WRITE)})
        vector |= {"hostPtr": host, "stream": 0}
        blas.try_out(f"cublasGetVectorAsync{suffix}", vector, {"devicePtr": Operand(104, 8)})
        blas.try_out(f"cublasSetVectorAsync{suffix}", vector, {"devicePtr": Operand(72, 8, WRITE)})
        for form in suffix, f"Async{suffix}":
            blas.try_out(f"cublasGetMatrix{form}", matrix | {"B": host}, {"A": Operand(36, 2)})
            blas.try_out(f"cublasSetMatrix{form}", matrix | {"A": host}, {"B": Operand(42, 2, WRITE)})


def try_all(blas, random, rounds):
    handle = blas.create("cublasCreate_v2")
    try_transfers(blas)
    try_groups(blas, handle)
    for name in [name for name in blas.prototypes if ROUTINE.match(name)] * rounds:
        declared = dict(blas.prototypes[name])
        on_device = "Grouped" not in name and random.random() < 0.3
        blas.must("cublasSetPointerMode_v2", handle, int(on_device))
        values, operands = plan(name, declared, random, on_device, choose_types(name, random))
        blas.try_out(name, values | {"handle": handle}, operands)
