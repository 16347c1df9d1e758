"""Tries cuSPARSE's generic calls with short arrays, and with indices that are one too large or too small."""

import ctypes
import itertools
import struct
import time
from dataclasses import dataclass, replace

from blas_oracle import READ, WRITE
from trials import Operand, allocate, drive

ROWS, COLUMNS, WIDTH, BLOCK = 32, 48, 8, 16
FLOAT = "CUDA_R_32F"
ONE = ctypes.byref(ctypes.c_float(1))
BUFFER = "externalBuffer"


@dataclass
class Dense:
    """A vector, if it has no columns."""

    rows: int
    columns: int = 0
    access: str = READ
    by_rows: bool = True
    padding: int = 0
    batch: int = 1
    repeats: int = 1  # a batch with a stride of 0
    kind: str = FLOAT

    def layout(self):
        inner, outer = (self.columns or 1, self.rows) if self.by_rows else (self.rows, self.columns)
        return inner + self.padding, (inner + self.padding) * outer

    def operands(self, name):
        size = 4 if self.kind == FLOAT else 2
        return {name: Operand(size * (self.layout()[1] * self.batch - self.padding), size, self.access)}

    def describe(self, library, address):
        if not self.columns:
            return library.create("cusparseCreateDnVec", self.rows, address, self.kind)
        leading, stride = self.layout()
        order = "CUSPARSE_ORDER_ROW" if self.by_rows else "CUSPARSE_ORDER_COL"
        matrix = library.create("cusparseCreateDnMat", self.rows, self.columns, leading, address, self.kind, order)
        library.must("cusparseDnMatSetStridedBatch", matrix, self.batch * self.repeats, stride * (self.batch > 1))
        return matrix


@dataclass
class Sparse:
    """A matrix whose first and last rows and columns have elements. `wrong` changes (array, position, amount)."""

    format: str
    base: int = 0
    is_wide: bool = False
    batch: int = 1
    repeats: int = 1  # a batch with a stride of 0
    rows: int = ROWS
    columns: int = COLUMNS
    writes: tuple = ()
    wrong: tuple = (None, 0, 0)

    def arrays(self):
        """Gives lists of offsets and indices from 0, and how many values there are, by the arrays' names."""
        block = {"Bsr": 4, "BlockedEll": BLOCK}.get(self.format, 1)
        rows, columns = self.rows // block, self.columns // block
        major, minor = (columns, rows) if self.format == "Csc" else (rows, columns)
        offsets, indices = list(range(0, 2 * major + 1, 2)), [0, minor - 1] * major
        if self.format == "SlicedEll":
            # The second row of each slice has one element, and padding.
            offsets, indices = offsets[::2], [0, 0, minor - 1, -1 - self.base] * (major // 2)
        names = {
            "Csr": ("csrRowOffsets", "csrColInd", "csrValues"),
            "Csc": ("cscColOffsets", "cscRowInd", "cscValues"),
            "Coo": ("cooRowInd", "cooColInd", "cooValues"),
            "Bsr": ("bsrRowOffsets", "bsrColInd", "bsrValues"),
            "SlicedEll": ("sellSliceOffsets", "sellColInd", "sellValues"),
            "BlockedEll": (None, "ellColInd", "ellValue"),
            "SpVec": (None, "indices", "values"),
        }[self.format]
        first = [i // 2 for i in range(len(indices))] if self.format == "Coo" else offsets
        indices = indices[:2] if self.format == "SpVec" else indices
        found = dict(zip(names, (first, indices, len(indices) * block * block), strict=True))
        found.pop(None, None)
        return found

    def operands(self, owner):
        found, index_bytes, value_bytes = {}, 8 if self.is_wide else 4, 2 if self.format == "BlockedEll" else 4
        for name, items in self.arrays().items():
            access = WRITE if name in self.writes else READ
            if isinstance(items, int):
                content = struct.pack("e" if value_bytes == 2 else "f", 1) * items * self.batch
                found[f"{name} of {owner}"] = Operand(len(content), value_bytes, access, content)
                continue
            items = [item + self.base for item in items * self.batch]
            items[self.wrong[1] if name == self.wrong[0] else 0] += self.wrong[2] * (name == self.wrong[0])
            content = struct.pack(f"{len(items)}{'q' if self.is_wide else 'i'}", *items)
            found[f"{name} of {owner}"] = Operand(len(content), index_bytes, access, content)
        return found

    def describe(self, library, *addresses):
        *lists, values = self.arrays().values()
        stored, index = len(lists[-1]), "CUSPARSE_INDEX_64I" if self.is_wide else "CUSPARSE_INDEX_32I"
        sizes = {
            "Bsr": (self.rows // 4, self.columns // 4, stored, 4, 4),
            "SlicedEll": (self.rows, self.columns, stored * 3 // 4, stored, 2),
            "BlockedEll": (self.rows, self.columns, BLOCK, 2 * BLOCK),
            "SpVec": (self.columns, stored),
        }.get(self.format, (self.rows, self.columns, stored))
        types = [index] * (1 if self.format in ("Coo", "BlockedEll", "SpVec") else 2)
        types += [self.base, "CUDA_R_16F" if self.format == "BlockedEll" else FLOAT]
        types += ["CUSPARSE_ORDER_ROW"] * (self.format == "Bsr")
        name = f"cusparseCreate{self.format}"
        if self.format != "Csr":
            matrix = library.create(name, *sizes, *addresses, *types)
        else:
            matrix = library.create(name, *sizes, 256, 256, 256, *types)
            library.must("cusparseCsrSetPointers", matrix, *addresses)
        if self.repeats > 1:
            library.must("cusparseCsrSetStridedBatch", matrix, self.repeats, 0, 0)
        if self.batch > 1:
            strides = (len(lists[0]), stored, values)[: ("Coo", "Csr", "Bsr").index(self.format) + 1]
            library.must(f"cusparse{self.format}SetStridedBatch", matrix, self.batch, *strides)
        return matrix


class Trier:
    def __init__(self, library, is_real):
        self.library, self.is_real = library, is_real
        self.values = {"handle": library.create("cusparseCreate"), "computeType": FLOAT, "alg": 0, "opX": 0}
        self.values |= dict.fromkeys(("alpha", "beta", "c_coeff", "s_coeff"), ONE) | {"opA": 0, "opB": 0}
        self.values["result"] = ctypes.byref(ctypes.c_float())
        self.spare = allocate(1 << 16)

    def arguments(self, name, values):
        return [(self.values | values)[parameter.name] for parameter in self.library.prototypes[name]]

    def set_up(self, name, described, values):
        operands = {label: it for owner, one in described.items() for label, it in one.operands(owner).items()}

        def prepare(addresses):
            for owner, one in described.items():
                addresses[owner] = one.describe(self.library, *(addresses[label] for label in one.operands(owner)))

        if self.library.prototypes[name][-1].name == BUFFER:
            query, size = f"{name.partition('_')[0]}_bufferSize", ctypes.c_size_t()
            descriptors = dict.fromkeys(operands, self.spare)
            prepare(descriptors)
            self.library.must(query, *self.arguments(query, values | descriptors | {"bufferSize": ctypes.byref(size)}))
            operands[BUFFER] = Operand(size.value, 1, WRITE)
        about = " ".join(f"{key}{tuple(vars(it).values())}" for key, it in described.items())
        return self.values | values | {"about": about}, operands, prepare

    def sizes(self, name, described, unused=(), **values):
        values, operands, prepare = self.set_up(name, described, values)
        for short in None, *operands:
            # The real library would take a red zone's bytes for an index, and crash.
            is_index = any(word in (short or "") for word in ("Ind", "Offsets", "indices"))
            if short not in unused and not (self.is_real and is_index):
                self.library.attempt(name, values, operands, prepare, short)

    def index(self, name, described, wrong, target, access, arithmetic=None, **values):
        described = {key: replace(it, wrong=wrong) if isinstance(it, Sparse) else it for key, it in described.items()}
        wanted = {"kind": "out-of-bounds", "call": name, "operand": target, "access": access, "arithmetic": arithmetic}
        wanted = {key: value for key, value in wanted.items() if value}
        self.library.attempt(name, *self.set_up(name, described, values), None, wanted)

    def both(self, name, described, by_rows, by_columns, **values):
        """The last two are the operands that row and column indices lead into."""
        self.sizes(name, described, **values)
        sparse = next(it for it in described.values() if isinstance(it, Sparse))
        for array in sparse.arrays():
            target = by_rows if "RowInd" in array else by_columns if "ColInd" in array or array == "indices" else None
            for place, amount in (0, -1), (-2 if sparse.format == "SlicedEll" else -1, 1):
                # An index of -1 is padding in the ELL formats. Only the mock is sure to survive one.
                if target and (amount > 0 or not ("Ell" in sparse.format or self.is_real)):
                    self.index(name, described, (array, place, amount), target, described[target].access, **values)


def try_products(trier):
    for number, (form, transposed) in enumerate(itertools.product(("Csr", "Csc", "Coo", "Bsr", "SlicedEll"), (0, 1))):
        if transposed and form in ("Bsr", "SlicedEll"):
            continue
        a = Sparse(form, base=number // 2 % 2, is_wide=number % 3 == 1)
        outer, inner = (COLUMNS, ROWS) if transposed else (ROWS, COLUMNS)
        step = -1 if transposed else 1
        vectors = {"matA": a, "vecX": Dense(inner), "vecY": Dense(outer, access=WRITE)}
        trier.both("cusparseSpMV", vectors, *("vecY", "vecX")[::step], opA=transposed)
        for flips_b in (0, 1) if form not in ("SlicedEll", "Bsr") else (0,) if form == "Bsr" else ():
            layout = {"by_rows": number % 4 < 2, "padding": 0 if form == "Bsr" else 3}
            b = Dense(*(inner, WIDTH)[:: -1 if flips_b else 1], **layout)
            matrices = {"matA": a, "matB": b, "matC": Dense(outer, WIDTH, WRITE, **layout)}
            trier.both("cusparseSpMM", matrices, *("matC", "matB")[::step], opA=transposed, opB=flips_b)
    for form, batches in ("Csr", (3, 3)), ("Csr", (1, 3)), ("Csr", (3, 1)), ("Coo", (3, 3)):
        first, second = ({"batch": batch, "repeats": 3 // batch} for batch in batches)
        matrices = {"matA": Sparse(form, **first), "matB": Dense(COLUMNS, WIDTH, **second)}
        trier.both("cusparseSpMM", matrices | {"matC": Dense(ROWS, WIDTH, WRITE, batch=3)}, "matC", "matB")
    halves = {"matB": Dense(COLUMNS, BLOCK, kind="CUDA_R_16F"), "matC": Dense(ROWS, BLOCK, WRITE, kind="CUDA_R_16F")}
    trier.both("cusparseSpMM", {"matA": Sparse("BlockedEll")} | halves, None, "matB")
    for form, batch in ("Csr", 1), ("Bsr", 2):
        factors = {"matA": Dense(ROWS, WIDTH, batch=batch), "matB": Dense(COLUMNS, WIDTH, batch=batch)}
        sampled = Sparse(form, batch=batch, writes=(f"{form.lower()}Values",))
        trier.both("cusparseSDDMM", factors | {"matC": sampled}, "matA", "matB", opB=1)


def try_kin(trier):
    for name, writes, access in (
        ("SpVV", (), READ),
        ("Gather", ("values",), READ),
        ("Scatter", (), WRITE),
        ("Axpby", (), WRITE),
        ("Rot", ("values",), WRITE),
    ):
        vectors = {"vecX": Sparse("SpVec", writes=writes), "vecY": Dense(COLUMNS, access=access)}
        trier.both(f"cusparse{name}", vectors, None, "vecY")
    trier.both("cusparseSparseToDense", {"matA": Sparse("Coo"), "matB": Dense(ROWS, COLUMNS, WRITE)}, "matB", "matB")
    vectors = {"matA": Sparse("Csr"), "vecX": Dense(COLUMNS), "vecY": Dense(ROWS, access=WRITE)}
    trier.sizes("cusparseSpMV_preprocess", vectors, unused=("csrValues of matA", "vecX", "vecY"))
    values, operands, prepare = trier.set_up("cusparseSpMV", vectors, {})
    trier.library.must("cusparseSetPointerMode", values["handle"], "CUSPARSE_POINTER_MODE_DEVICE")
    for short in None, "alpha", "beta":
        factors = dict.fromkeys(("alpha", "beta"), Operand(4, 1))
        trier.library.attempt("cusparseSpMV", values, operands | factors, prepare, short)
    trier.library.must("cusparseSetPointerMode", values["handle"], "CUSPARSE_POINTER_MODE_HOST")
    b, c = Dense(COLUMNS, WIDTH), Dense(ROWS, WIDTH, WRITE)
    words = "csrColInd[63] of matA is 49, outside 1 to 48, "
    words += "so matB needs (49 - 1) x 32 + 32 = 1,568 bytes, and has 1,536"
    matrices = {"matA": Sparse("Csr", base=1), "matB": b, "matC": c}
    trier.index("cusparseSpMM", matrices, ("csrColInd", -1, 1), "matB", READ, words)


def try_on_mock(trier):
    """The real library would crash on these, or needs more steps before them."""
    library = trier.library
    vectors = {"matA": Sparse("Csr"), "vecX": Dense(COLUMNS), "vecY": Dense(ROWS, access=WRITE)}
    words = "csrRowOffsets[32] of matA is 65, outside 0 to 64, so csrColInd needs 65 x 4 = 260 bytes, and has 256"
    trier.index("cusparseSpMV", vectors, ("csrRowOffsets", -1, 1), "csrColInd", READ, words)
    words = "csrColInd[2] of matA is -3, outside 0 to 47, so vecX is accessed at byte -3 x 4 = -12"
    trier.index("cusparseSpMV", vectors, ("csrColInd", 2, -3), "vecX", READ, words)
    # Times four, this wraps around to 0.
    wide = vectors | {"matA": Sparse("Csr", is_wide=True)}
    trier.index("cusparseSpMV", wide, ("csrColInd", 0, 1 << 62), "vecX", READ)
    tall = {"matA": Sparse("Csr", rows=5000), "vecY": Dense(5000, access=WRITE)}
    trier.index("cusparseSpMV", vectors | tall, ("csrColInd", -1, 1), "vecX", READ)
    # The mock refuses this algorithm, so the index is no error.
    refused = vectors | {"matA": Sparse("Csr", wrong=("csrColInd", -1, 1))}
    library.attempt("cusparseSpMV", *trier.set_up("cusparseSpMV", refused, {"alg": 99}), None)

    steps = dict.fromkeys(("spsvDescr", "spsmDescr", "spgemmDescr"), 8)
    square = Sparse("Csr", columns=ROWS)
    trier.sizes("cusparseSpSV_solve", vectors | {"matA": square, "vecX": Dense(ROWS)}, **steps)
    trier.sizes("cusparseSpSM_solve", {"matA": square, "matB": Dense(ROWS, 2), "matC": Dense(ROWS, 2, WRITE)}, **steps)
    product = Sparse("Csr", writes=("csrRowOffsets", "csrColInd", "csrValues"))
    trier.sizes("cusparseSpGEMM_copy", {"matC": product}, matA=0, matB=0, **steps)
    steps |= {"matC": 0, "bufferSize2": ctypes.byref(ctypes.c_size_t(64)), "externalBuffer2": trier.spare}
    factors = {"matA": Sparse("Coo"), "matB": Sparse("Csr", rows=COLUMNS)}
    trier.index("cusparseSpGEMM_compute", factors, ("cooColInd", 1, 1), "csrRowOffsets of matB", READ, **steps)


def try_loop(trier):
    """An index that goes wrong in a solver's loop is found, though not every call is scanned."""
    name, library = "cusparseSpMV", trier.library
    vectors = {"matA": Sparse("Csr"), "vecX": Dense(COLUMNS), "vecY": Dense(ROWS, access=WRITE)}
    values, operands, prepare = trier.set_up(name, vectors, {})

    def iterate(addresses):
        prepare(addresses)
        for _ in range(1000):
            library.must(name, *trier.arguments(name, addresses))
        drive("cuMemcpyHtoD_v2", addresses["csrColInd of matA"], ctypes.byref(ctypes.c_int(COLUMNS)), 4)
        time.sleep(0.05)

    library.expect_unchecked("again and again")
    library.attempt(name, values, operands, iterate, None, {"call": name, "operand": "vecX"})


def try_graph(trier):
    """An index that goes wrong after the capture is found when the graph is launched."""
    name, library = "cusparseSpMV", trier.library
    vectors = {"matA": Sparse("Csr"), "vecX": Dense(COLUMNS), "vecY": Dense(ROWS, access=WRITE)}
    values, operands, prepare = trier.set_up(name, vectors, {})
    stream, graph, executable = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    drive("cuStreamCreate", ctypes.byref(stream), 0)
    library.must("cusparseSetStream", values["handle"], stream)

    def replay(addresses):
        prepare(addresses)
        drive("cuStreamBeginCapture_v2", stream, 0)
        library.call(name, *trier.arguments(name, addresses), line=library.trials)
        drive("cuStreamEndCapture", stream, ctypes.byref(graph))
        drive("cuGraphInstantiateWithFlags", ctypes.byref(executable), graph, 0)
        for column in 1, COLUMNS, 0:
            drive("cuMemcpyHtoD_v2", addresses["csrColInd of matA"], ctypes.byref(ctypes.c_int(column)), 4)
            drive("cuGraphLaunch", executable, stream)
            drive("cuStreamSynchronize", stream)

    library.attempt(name, values, operands, replay, None, {"call": name, "operand": "vecX", "count": 1})


def try_steps(trier):
    """The conversion to a sparse matrix and the reusable product, whose results' arrays come after a first step."""
    library, size, sizes = trier.library, ctypes.c_size_t(), [ctypes.c_size_t() for _ in range(5)]
    square = Sparse("Csr", columns=ROWS)
    arrays = [allocate(it.size_bytes, it.content) for it in square.operands("").values()]
    indices = "CUSPARSE_INDEX_32I", "CUSPARSE_INDEX_32I", 0, FLOAT
    offsets = allocate(4 * (ROWS + 1))

    def step(name, values):
        library.must(name, *trier.arguments(name, values))

    def finish(name, values, owner, stored):
        operands = {f"{array} of {owner}": Operand(4 * stored, 4, WRITE) for array in ("csrColInd", "csrValues")}

        def prepare(addresses):
            library.must("cusparseCsrSetPointers", values[owner], offsets, *addresses.values())

        return name, trier.values | values, operands, prepare

    dense = Dense(ROWS, ROWS).describe(library, allocate(4 * ROWS * ROWS, struct.pack("f", 1) * 5))
    values = {"matA": dense, "matB": library.create("cusparseCreateCsr", ROWS, ROWS, 0, offsets, 0, 0, *indices)}
    step("cusparseDenseToSparse_bufferSize", values | {"bufferSize": ctypes.byref(size)})
    values[BUFFER] = allocate(size.value)
    step("cusparseDenseToSparse_analysis", values)
    library.try_out(*finish("cusparseDenseToSparse_convert", values, "matB", 5))

    values = dict.fromkeys(("matA", "matB"), square.describe(library, *arrays))
    values["matC"] = library.create("cusparseCreateCsr", ROWS, ROWS, 0, offsets, 0, 0, *indices)
    values["spgemmDescr"] = library.create("cusparseSpGEMM_createDescr")
    for number, size in enumerate(sizes, 1):
        values |= {f"bufferSize{number}": ctypes.byref(size), f"{BUFFER}{number}": 0}
    for name, numbers in ("workEstimation", [1]), ("nnz", [2, 3, 4]), ("copy", [5]):
        step(f"cusparseSpGEMMreuse_{name}", values)
        values |= {f"{BUFFER}{number}": allocate(max(sizes[number - 1].value, 1)) for number in numbers}
        if name == "copy":
            library.must("cusparseCsrSetPointers", values["matC"], offsets, allocate(8 * ROWS), allocate(8 * ROWS))
        step(f"cusparseSpGEMMreuse_{name}", values)
    step("cusparseSpGEMMreuse_compute", values)


def try_all(library, is_real):
    trier = Trier(library, is_real)
    try_products(trier)
    try_kin(trier)
    (try_steps if is_real else try_on_mock)(trier)
    try_graph(trier)
    try_loop(trier)
