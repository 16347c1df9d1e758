"""Tries plans of cuDNN's graph API that come from a heuristic, and plans that are loaded from their JSON form."""

import ctypes
import json
from dataclasses import dataclass, field

from blas_oracle import READ, WRITE
from trials import Operand, allocate, drive

BYTES = {"FLOAT": 4, "HALF": 2, "INT8": 1, "INT32": 4}
TYPES = {"INT64": ctypes.c_int64, "BOOLEAN": ctypes.c_bool, "FLOAT": ctypes.c_float, "CHAR": ctypes.c_char}
TYPES |= dict.fromkeys(("BACKEND_DESCRIPTOR", "VOID_PTR", "HANDLE"), ctypes.c_uint64)
CHILD = "BACKEND_DESCRIPTOR"


@dataclass
class Tensor:
    uid: int
    sizes: tuple
    order: tuple = (0, 2, 3, 1)  # of its dimensions in memory, outermost first
    kind: str = "HALF"
    vector: int = 1
    flags: dict = field(default_factory=dict)  # more attributes

    def layout(self):
        strides, count = [0] * len(self.sizes), 1
        for dimension in reversed(self.order):
            strides[dimension], count = count, count * self.sizes[dimension]
        return strides, count * self.vector * BYTES[self.kind]


class Backend:
    def __init__(self, library):
        self.library, self.handle = library, library.create("cudnnCreate")

    def create(self, kind):
        descriptor = ctypes.c_uint64()
        self.library.must("cudnnBackendCreateDescriptor", f"CUDNN_BACKEND_{kind}_DESCRIPTOR", ctypes.byref(descriptor))
        return descriptor.value

    def make(self, kind, prefix, may_fail=False, **attributes):
        descriptor = self.create(kind)
        for name, (type_name, *values) in attributes.items():
            values = [self.library.constants.get(value, value) for value in values]
            array = (TYPES.get(type_name, ctypes.c_int) * len(values))(*values)
            names = f"CUDNN_ATTR_{prefix}_{name}", f"CUDNN_TYPE_{type_name}"
            self.library.must("cudnnBackendSetAttribute", descriptor, *names, len(values), array)
        status = self.library.call("cudnnBackendFinalize", descriptor)
        assert may_fail or not status, f"{kind} gave {status}"
        return None if status else descriptor

    def get(self, descriptor, name, type_name, array):
        count, names = ctypes.c_int64(), (f"CUDNN_ATTR_{name}", f"CUDNN_TYPE_{type_name}")
        self.library.must("cudnnBackendGetAttribute", descriptor, *names, len(array), ctypes.byref(count), array)
        return array[: count.value]

    def destroy(self, *descriptors):
        for descriptor in descriptors:
            self.library.must("cudnnBackendDestroyDescriptor", descriptor)

    def tensor(self, it):
        attributes = {"DATA_TYPE": ("DATA_TYPE", f"CUDNN_DATA_{it.kind}"), "UNIQUE_ID": ("INT64", it.uid)}
        attributes |= {"DIMENSIONS": ("INT64", *it.sizes), "STRIDES": ("INT64", *it.layout()[0])}
        if it.vector > 1:
            attributes |= {"VECTOR_COUNT": ("INT64", it.vector), "VECTORIZED_DIMENSION": ("INT64", 1)}
        return self.make("TENSOR", "TENSOR", BYTE_ALIGNMENT=("INT64", 16), **attributes, **it.flags)

    def operation(self, kind, tensors, prefix=None, **others):
        children = {role: (CHILD, self.tensor(it)) for role, it in tensors.items()}
        return self.make(f"OPERATION_{kind}", f"OPERATION_{prefix or kind}", **children, **others)

    def plan(self, *operations):
        handle = {"HANDLE": ("HANDLE", self.handle)}
        graph = self.make("OPERATIONGRAPH", "OPERATIONGRAPH", OPS=(CHILD, *operations), **handle)
        mode = "HEUR_MODE", "CUDNN_HEUR_MODE_A"
        heuristic = self.make("ENGINEHEUR", "ENGINEHEUR", OPERATION_GRAPH=(CHILD, graph), MODE=mode)
        empty = (ctypes.c_uint64 * 20)(*(self.create("ENGINECFG") for _ in range(20)))
        for choice in self.get(heuristic, "ENGINEHEUR_RESULTS", CHILD, empty):
            if plan := self.make("EXECUTION_PLAN", "EXECUTION_PLAN", True, ENGINE_CONFIG=(CHILD, choice), **handle):
                self.destroy(heuristic, *empty, graph, *operations)
                return plan
        raise AssertionError("no engine takes the graph")

    def load(self, text):
        attributes = {"HANDLE": ("HANDLE", self.handle), "JSON_REPRESENTATION": ("CHAR", *text)}
        return self.make("EXECUTION_PLAN", "EXECUTION_PLAN", **attributes)

    def try_out(self, plan, roles, exempt=(), **pack):
        """`roles` has the role and the access of each tensor. Those that are `exempt` get a single byte."""
        uids = {f"tensor {it.uid} ({role})": it.uid for it, role, _ in roles} | {str(it): it for it in exempt}
        operands = {
            label: Operand(it.layout()[1], BYTES[it.kind], access)
            for label, (it, _, access) in zip(uids, roles, strict=False)
        }
        size = self.get(plan, "EXECUTION_PLAN_WORKSPACE_SIZE", "INT64", (ctypes.c_int64 * 1)())[0]
        operands |= {str(uid): Operand(0, 1) for uid in exempt}
        operands["workspace"] = Operand(0 if pack else size, 1, WRITE)

        def prepare(addresses):
            arrays = {"UNIQUE_IDS": ("INT64", *uids.values()), "WORKSPACE": ("VOID_PTR", addresses["workspace"])}
            arrays["DATA_POINTERS"] = "VOID_PTR", *(addresses[label] for label in uids)
            addresses["variantPack"] = self.make("VARIANT_PACK", "VARIANT_PACK", **arrays, **pack)

        self.library.try_out("cudnnBackendExecute", {"handle": self.handle, "executionPlan": plan}, operands, prepare)


def convolution(backend, kind, tensors, prefix=None, math="FLOAT"):
    pairs = {name: ("INT64", 1, 1) for name in ("DILATIONS", "FILTER_STRIDES", "PRE_PADDINGS", "POST_PADDINGS")}
    pairs |= {"COMP_TYPE": ("DATA_TYPE", f"CUDNN_DATA_{math}"), "SPATIAL_DIMS": ("INT64", 2)}
    how = backend.make("CONVOLUTION", "CONVOLUTION", CONV_MODE=("CONVOLUTION_MODE", "CUDNN_CROSS_CORRELATION"), **pairs)
    return backend.operation(kind, tensors, prefix, CONV_DESC=(CHILD, how), ALPHA=("FLOAT", 1), BETA=("FLOAT", 0))


def pointwise(backend, mode, tensors):
    settings = {"MODE": ("POINTWISE_MODE", f"CUDNN_POINTWISE_{mode}"), "MATH_PREC": ("DATA_TYPE", "CUDNN_DATA_FLOAT")}
    how = backend.make("POINTWISE", "POINTWISE", **settings)
    return backend.operation("POINTWISE", tensors, PW_DESCRIPTOR=(CHILD, how))


def plans(backend):
    """Yields each with the roles of its tensors."""
    x, w, y = Tensor(1, (2, 8, 5, 7)), Tensor(2, (16, 8, 3, 3)), Tensor(-3, (2, 16, 5, 7))
    vectors = {"kind": "INT8", "vector": 4, "order": (0, 1, 2, 3)}
    packed = [Tensor(it.uid, (it.sizes[0], it.sizes[1] // 4, *it.sizes[2:]), **vectors) for it in (x, w, y)]
    for kind, prefix, tensors, math in (
        ("FORWARD", "FORWARD", {"X": x, "W": w, "Y": y}, "FLOAT"),
        ("BACKWARD_DATA", "BWD_DATA", {"DY": y, "W": w, "DX": x}, "FLOAT"),
        ("BACKWARD_FILTER", "BWD_FILTER", {"X": x, "DY": y, "DW": w}, "FLOAT"),
        ("FORWARD", "FORWARD", dict(zip("XWY", packed, strict=True)), "INT32"),
    ):
        plan = backend.plan(convolution(backend, f"CONVOLUTION_{kind}", tensors, f"CONVOLUTION_{prefix}", math))
        names = [f"CONVOLUTION_{prefix}_{role}" for role in tensors]
        yield plan, list(zip(tensors.values(), names, (READ, READ, WRITE), strict=True))

    between = Tensor(4, y.sizes, kind="FLOAT", flags={"IS_VIRTUAL": ("BOOLEAN", True)})
    bias = Tensor(5, (1, 16, 1, 1))
    first = convolution(backend, "CONVOLUTION_FORWARD", {"X": x, "W": w, "Y": between})
    plan = backend.plan(first, pointwise(backend, "ADD", {"XDESC": between, "BDESC": bias, "YDESC": y}))
    roles = [(x, "CONVOLUTION_FORWARD_X", READ), (w, "CONVOLUTION_FORWARD_W", READ)]
    yield plan, [*roles, (bias, "POINTWISE_BDESC", READ), (y, "POINTWISE_YDESC", WRITE)]


def serialised(it, **more):
    fields = {"name": str(it.uid), "dataType": f"CUDNN_DATA_{it.kind}", "dim": it.sizes, "stride": it.layout()[0]}
    return fields | {"isVirtual": False, "vectCount": 1, "reordering": "CUDNN_TENSOR_REORDERING_NONE"} | more


def try_on_mock(backend):
    """Tensors that are smaller than they say, and rightly so."""
    q, k, o = (Tensor(uid, (2, 4, 16, 8)) for uid in (1, 2, 3))
    offsets, scale = Tensor(4, (3, 1, 1, 1), kind="INT32"), Tensor(5, (1, 1, 1, 1))
    output, ragged = (o, "SDPA_FWD_ODESC", WRITE), (offsets, "RAGGED_OFFSET", READ)

    def attention(**flags):
        tensors = {"QDESC": Tensor(1, q.sizes, flags=flags), "ODESC": o}
        return backend.plan(backend.operation("SDPA_FWD", tensors))

    backend.try_out(attention(IS_BY_VALUE=("BOOLEAN", True)), [output], exempt=[1, 99])
    backend.library.expect_unchecked("ragged")
    backend.try_out(attention(RAGGED_OFFSET_DESC=(CHILD, backend.tensor(offsets))), [ragged], exempt=[1, 3])
    backend.library.expect_unchecked("reordered")
    backend.try_out(attention(REORDERING_MODE=("TENSOR_REORDERING_MODE", 2)), [output], exempt=[1])
    backend.library.expect_unchecked("overrides")
    backend.try_out(attention(), [], exempt=[1, 3], OVERRIDE_UNIQUE_IDS=("INT64", 1))
    backend.library.expect_unchecked("paged")
    paged = backend.operation("SDPA_FWD", {"QDESC": q, "KDESC": k, "PAGE_TABLE_KDESC": offsets})
    backend.try_out(backend.plan(paged), [(q, "SDPA_FWD_QDESC", READ)], exempt=[2, 4])

    def load(tensors, operation, indent=None, **uids):
        node = {"operation": f"CUDNN_BACKEND_OPERATION_{operation}_DESCRIPTOR", "note": '"]}'} | uids
        return json.dumps({"operationGraph": {"tensors": tensors, "nodes": [node]}}, indent=indent).encode()

    text = load([serialised(q), serialised(o), serialised(scale, isByValue=True)], "MATMUL", 1, matA="1", matC="3")
    backend.try_out(backend.load(text), [(q, "MATMUL_ADESC", READ), (o, "MATMUL_CDESC", WRITE)], exempt=[5])
    tensors = [serialised(q, novelty=1), serialised(k), serialised(o)]
    backend.try_out(backend.load(load(tensors, "SDPA_FWD", Q="1", newKey="2", O="3")), [output], exempt=[1, 2])
    tensors = [serialised(q, isRagged=[serialised(offsets)]), serialised(o)]
    backend.try_out(backend.load(load(tensors, "SDPA_FWD", Q="1", O="3")), [ragged], exempt=[1, 3])
    backend.library.expect_unchecked("which tensors")
    for length in range(1, len(text), 7):
        backend.destroy(backend.load(text[:length]))
    backend.library.must("cudnnBackendExecute", backend.handle, backend.load(b"[]"), 0)


def warm_up(backend, plan, roles):
    """As cudnn-frontend does: one small buffer stands for everything, in a graph that is never launched."""
    stream, graph, buffer = ctypes.c_void_p(), ctypes.c_void_p(), allocate(16)
    arrays = {"UNIQUE_IDS": ("INT64", *(it.uid for it, _, _ in roles)), "WORKSPACE": ("VOID_PTR", buffer + 256)}
    pack = backend.make("VARIANT_PACK", "VARIANT_PACK", DATA_POINTERS=("VOID_PTR", *[buffer] * len(roles)), **arrays)
    drive("cuStreamCreate", ctypes.byref(stream), 0)
    backend.library.must("cudnnSetStream", backend.handle, stream)
    drive("cuStreamBeginCapture_v2", stream, 2)
    backend.library.must("cudnnBackendExecute", backend.handle, plan, pack)
    drive("cuStreamEndCapture", stream, ctypes.byref(graph))
    drive("cuGraphDestroy", graph)
    backend.library.expect_unchecked("warm-up")


def try_all(library, is_real):
    backend = Backend(library)
    warm_up(backend, *next(plans(backend)))
    for plan, roles in plans(backend):
        backend.try_out(plan, roles)
        if is_real:
            text = backend.get(plan, "EXECUTION_PLAN_JSON_REPRESENTATION", "CHAR", (ctypes.c_char * (1 << 20))())
            backend.try_out(backend.load(text), roles)
        backend.destroy(plan)
    if not is_real:
        try_on_mock(backend)
