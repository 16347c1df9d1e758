"""Tries cuBLASLt, cuRAND and NCCL."""

import ctypes

from blas_oracle import READ, WRITE
from trials import Operand

M, N, K, BATCH = 128, 32, 256, 3
BYTES = {"CUDA_R_32F": 4, "CUDA_R_16F": 2, "CUDA_R_16BF": 2, "CUDA_R_8F_E4M3": 1}
HALVES, EIGHTHS = ("CUDA_R_16F", "CUDA_R_16F"), ("CUDA_R_8F_E4M3", "CUDA_R_16BF")
BIAS, GRADIENT = Operand(2 * M, 2), Operand(2 * M, 2, WRITE)
POINTERS = {"aux": "EPILOGUE_AUX_POINTER", "bias": "BIAS_POINTER", "amax D": "AMAX_D_POINTER"}
POINTERS |= {f"{matrix} scale": f"{matrix}_SCALE_POINTER" for matrix in "ABD"}
SCALE = Operand(4, 4)


def put(lt, setter, handle, attribute, value):
    is_wide = attribute.endswith(("POINTER", "_LD", "STRIDE", "OFFSET"))
    value = (ctypes.c_int64 if is_wide else ctypes.c_int32)(lt.constants.get(value, value))
    lt.must(setter, handle, attribute, ctypes.byref(value), ctypes.sizeof(value))


def matrix(lt, kind, rows, columns, access, by_rows=False, padding=0, batch=1, pointers=False):
    """Returns the layout and the operand."""
    inner, outer = (columns, rows) if by_rows else (rows, columns)
    leading = inner + padding
    layout = lt.create("cublasLtMatrixLayoutCreate", kind, rows, columns, leading)
    attributes = {"ORDER": "CUBLASLT_ORDER_ROW" if by_rows else "CUBLASLT_ORDER_COL", "BATCH_COUNT": batch}
    attributes |= {"BATCH_MODE": "CUBLASLT_BATCH_MODE_POINTER_ARRAY"} if pointers else {}
    attributes |= {} if pointers else {"STRIDED_BATCH_OFFSET": leading * outer}
    for attribute, value in attributes.items():
        put(lt, "cublasLtMatrixLayoutSetAttribute", layout, f"CUBLASLT_MATRIX_LAYOUT_{attribute}", value)
    size = (leading * outer * (1 if pointers else batch) - padding) * BYTES[kind]
    return layout, Operand(size, BYTES[kind], access, members=[size] * batch if pointers else None)


def matmul(lt, handle, types=HALVES, settings=None, extras=None, beta=1, transposed=False, **shape):
    description = lt.create("cublasLtMatmulDescCreate", "CUBLAS_COMPUTE_32F", "CUDA_R_32F")

    def configure(attributes):
        for attribute, value in attributes.items():
            put(lt, "cublasLtMatmulDescSetAttribute", description, f"CUBLASLT_MATMUL_DESC_{attribute}", value)

    transposed |= types == EIGHTHS
    configure({"TRANSA": int(transposed)} | (settings or {}))
    values = {"lightHandle": handle, "computeDesc": description, "algo": 0, "stream": 0, "C": 0}
    values |= {"settings": f"{types} {settings} {shape}"}
    values |= {"alpha": ctypes.byref(ctypes.c_float(1)), "beta": ctypes.byref(ctypes.c_float(beta))}
    values |= {"workspaceSizeInBytes": 1 << 16}
    operands = {"workspace": Operand(1 << 16, 1, WRITE)}
    shapes = {"A": (K, M) if transposed else (M, K), "B": (N, K) if "TRANSB" in (settings or {}) else (K, N)}
    for name, (rows, columns) in (shapes | {"C": (M, N), "D": (M, N)}).items():
        access = WRITE if name == "D" else READ
        values[f"{name}desc"], operands[name] = matrix(lt, types[name in "CD"], rows, columns, access, **shape)
    if not beta:
        del operands["C"]

    def prepare(addresses):
        configure({POINTERS[name]: address for name, address in addresses.items() if name in POINTERS})

    lt.try_out("cublasLtMatmul", values, operands | (extras or {}), prepare)


def try_lt(lt):
    handle = lt.create("cublasLtCreate")

    def with_epilogue(name, extras, settings=None, **options):
        matmul(lt, handle, HALVES, {"EPILOGUE": f"CUBLASLT_EPILOGUE_{name}"} | (settings or {}), extras, **options)

    def with_scales(a_mode, b_mode, a_bytes, b_bytes):
        modes = {"A_SCALE_MODE": a_mode, "B_SCALE_MODE": b_mode}
        settings = {key: f"CUBLASLT_MATMUL_MATRIX_SCALE_{mode}" for key, mode in modes.items()}
        matmul(lt, handle, EIGHTHS, settings, {"A scale": Operand(a_bytes, 4), "B scale": Operand(b_bytes, 4)}, beta=0)

    for shape in {}, {"padding": 8}, {"by_rows": True, "padding": 8}, {"batch": BATCH, "padding": 8}, {"beta": 0}:
        matmul(lt, handle, **shape)
    matmul(lt, handle, ("CUDA_R_32F", "CUDA_R_32F"), batch=BATCH, pointers=True)
    matmul(
        lt, handle, settings={"POINTER_MODE": "CUBLASLT_POINTER_MODE_DEVICE"}, extras={"alpha": SCALE, "beta": SCALE}
    )
    vector = {"POINTER_MODE": "CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST"}
    matmul(lt, handle, settings=vector, extras={"alpha": Operand(4 * M, 4)})

    with_epilogue("RELU_BIAS", {"bias": BIAS})
    with_epilogue("BIAS", {"bias": Operand(2 * M * BATCH, 2)}, {"BIAS_BATCH_STRIDE": M}, batch=BATCH)
    with_epilogue("BGRADA", {"bias": GRADIENT})
    with_epilogue("BGRADB", {"bias": Operand(2 * N, 2, WRITE)}, {"TRANSB": 1})
    wide = {"EPILOGUE_AUX_LD": 2 * M}
    elements = 2 * M * (N - 1) + M
    with_epilogue("GELU_AUX_BIAS", {"bias": BIAS, "aux": Operand(2 * elements, 2, WRITE)}, wide)
    with_epilogue("DGELU_BGRAD", {"bias": GRADIENT, "aux": Operand(2 * elements, 2)}, wide)
    with_epilogue("RELU_AUX", {"aux": Operand(elements // 8, 1, WRITE)}, wide)
    with_epilogue("DRELU", {"aux": Operand(elements // 8, 1)}, wide)

    matmul(lt, handle, EIGHTHS, {"EPILOGUE": "CUBLASLT_EPILOGUE_BIAS"}, {"A scale": SCALE, "bias": BIAS})
    with_scales("OUTER_VEC_32F", "OUTER_VEC_32F", 4 * M, 4 * N)
    with_scales("VEC128_32F", "VEC128_32F", 4 * M * K // 128, 4 * N * K // 128)
    with_scales("BLK128x128_32F", "VEC128_32F", 4 * K // 128, 4 * N * K // 128)
    with_scales("VEC32_UE8M0", "VEC32_UE8M0", 128 * K // 32, 128 * K // 32)

    one = ctypes.byref(ctypes.c_float(1))
    values = {"lightHandle": handle, "alpha": one, "beta": one, "stream": 0}
    values["transformDesc"] = lt.create("cublasLtMatrixTransformDescCreate", "CUDA_R_32F")
    operands = {}
    for name, access, by_rows in ("A", READ, False), ("B", READ, True), ("C", WRITE, True):
        values[f"{name}desc"], operands[name] = matrix(lt, "CUDA_R_32F", M, N, access, by_rows, padding=4)
    lt.try_out("cublasLtMatrixTransform", values, operands)


def try_curand(curand):
    usual = curand.create("curandCreateGenerator", "CURAND_RNG_PSEUDO_PHILOX4_32_10")
    wide = curand.create("curandCreateGenerator", "CURAND_RNG_QUASI_SOBOL64")
    for name, parameters in curand.prototypes.items():
        output = dict(parameters).get("outputPtr")
        if output and hasattr(curand.functions, name):
            size = 8 if output in ("double*", "unsigned long long*") else 4
            values = {
                "generator": wide if "LongLong" in name else usual,
                "num": 100,
                "n": 100,
                "method": "CURAND_CHOOSE_BEST",
            }
            values |= {"mean": 0, "stddev": 1, "lambda": 3, "p": 0.5}
            curand.try_out(name, values, {"outputPtr": Operand(100 * size, size, WRITE)})
    on_host = curand.create("curandCreateGeneratorHost", "CURAND_RNG_PSEUDO_DEFAULT")
    curand.try_out("curandGenerate", {"generator": on_host, "outputPtr": ctypes.create_string_buffer(8), "num": 2}, {})


def try_nccl(nccl):
    """The real library has one rank here, which is the root. The mock is rank 1 of 4, and also tries another root."""
    communicator = nccl.create("ncclCommInitAll", 1, 0)
    ranks, rank = ctypes.c_int(), ctypes.c_int()
    nccl.must("ncclCommCount", communicator, ctypes.byref(ranks))
    nccl.must("ncclCommUserRank", communicator, ctypes.byref(rank))
    types = {"ncclInt8": 1, "ncclUint32": 4, "ncclInt64": 8, "ncclHalf": 2, "ncclDouble": 8, "ncclBfloat16": 2}
    for root in {0, rank.value}:
        many, at_root = ranks.value, int(root == rank.value)
        counts = {"AllReduce": (1, 1), "Reduce": (1, at_root), "Broadcast": (at_root, 1), "AllGather": (1, many)}
        counts |= {"ReduceScatter": (many, 1), "AlltoAll": (many, many), "Gather": (1, many * at_root)}
        counts |= {"Scatter": (many * at_root, 1), "Bcast": (at_root, 1 - at_root)}
        counts |= {"Send": (1, 0), "Recv": (0, 1)} if many > 1 else {}
        for i, (name, (sent, received)) in enumerate(counts.items()):
            kind, size = list(types.items())[i % len(types)]
            values = dict.fromkeys(["count", "sendcount", "recvcount"], 24) | {"datatype": kind, "op": "ncclSum"}
            values |= {"root": root, "peer": 0, "comm": communicator, "stream": 0}
            operands = {"sendbuff": Operand(24 * size * sent, size)}
            operands["recvbuff"] = Operand(24 * size * received, size, WRITE)
            if name == "Bcast":
                operands = {"buff": operands["sendbuff" if at_root else "recvbuff"]}
            if f"nccl{name}" in nccl.prototypes:
                nccl.try_out(f"nccl{name}", values, operands)
