"""Which elements a BLAS routine uses, by listing them as the reference implementation's loops do."""

import re
from itertools import product

READ, WRITE = "read", "write"


class Call:
    """`values` has the sizes and options by their names in cuBLAS's header, and alpha and beta if they are known."""

    def __init__(self, values):
        self.__dict__.update({"alpha": None, "beta": None, "diag": 0, "k": None} | values)
        self.used = {}

    def use(self, name, access, indices):
        if name in self.__dict__ and (indices := list(indices)):
            self.used[name] = access, max(indices) + 1

    def vector(self, name, access, count):
        step = self.__dict__.get(f"inc{name}", 1)
        self.use(name, access, (i * step - min(0, (count - 1) * step) for i in range(count)))

    def matrix(self, name, access, rows, columns, transposed=False):
        rows, columns = (columns, rows) if transposed else (rows, columns)
        leading = self.leading(name, rows)
        self.use(name, access, (i + j * leading for i, j in product(range(rows), range(columns))))

    def leading(self, name, least):
        """Chooses the leading dimension, which is what the test passes."""
        return self.__dict__.setdefault(f"ld{name.lower()}", max(least, 1) + self.padding)

    def triangle(self, access, order, banded=False, packed=None):
        pairs = [(i, j) for j in range(order) for i in range(order) if (i <= j if self.uplo else i >= j)]
        wanted = [(i, j) for i, j in pairs if not (self.diag and i == j) and not (banded and abs(i - j) > self.k)]
        if "AP" in self.__dict__ if packed is None else packed:
            self.use("AP", access, map(pairs.index, wanted))
        elif banded:
            leading = self.leading("A", self.k + 1)
            self.use("A", access, ((self.k if self.uplo else 0) + i - j + j * leading for i, j in wanted))
        else:
            leading = self.leading("A", order)
            self.use("A", access, (i + j * leading for i, j in wanted))

    def drop(self, *names):
        for name in names:
            self.used.pop(name, None)

    def add_product(self, output, *inputs):
        """For output = alpha * inputs + beta * output."""
        if self.alpha == 0:
            self.drop(*inputs, *[output] * (self.beta == 1))


def level1(call, family):
    changed = {"scal": "x", "axpy": "y", "copy": "y", "swap": "xy", "rot": "xy", "rotm": "xy"}.get(family, "")
    if family in ("nrm2", "asum", "amax", "amin", "scal") and call.incx <= 0:
        return
    for name in "xy":
        call.vector(name, WRITE if name in changed else READ, call.n)
    if (family, call.alpha) in (("scal", 1), ("axpy", 0)):
        call.drop("x", "y")


def level2(call, family):
    n = call.n
    m = call.__dict__.get("m", n)
    if family in ("tpttr", "trttp"):
        call.triangle(READ if family == "tpttr" else WRITE, n, packed=True)
        call.triangle(WRITE if family == "tpttr" else READ, n, packed=False)
    elif family[0] == "t":
        call.triangle(READ, n, banded=family[1] == "b")
        call.vector("x", WRITE, n)
    elif family.endswith("mv"):
        if family == "gemv":
            call.matrix("A", READ, m, n)
        elif family == "gbmv":
            leading = call.leading("A", call.kl + call.ku + 1)
            band = [(i, j) for i, j in product(range(m), range(n)) if -call.ku <= i - j <= call.kl]
            call.use("A", READ, (call.ku + i - j + j * leading for i, j in band))
        else:
            call.triangle(READ, n, banded=family[1] == "b")
        inputs, outputs = (m, n) if call.__dict__.get("trans") else (n, m)
        call.vector("x", READ, inputs)
        call.vector("y", WRITE, outputs)
        call.add_product("y", "A", "AP", "x")
    else:
        call.matrix("A", WRITE, m, n) if family.startswith("ger") else call.triangle(WRITE, n)
        call.vector("x", READ, m)
        call.vector("y", READ, n)
        if call.alpha == 0:
            call.drop("A", "AP", "x", "y")


def level3(call, family):
    n, k = call.n, call.k
    m = call.__dict__.get("m", n)
    if family == "gemm":
        call.matrix("A", READ, m, k, call.transa)
        call.matrix("B", READ, k, n, call.transb)
    elif family == "geam":
        call.matrix("A", READ, m, n, call.transa)
        call.matrix("B", READ, m, n, call.transb)
    elif family == "dgmm":
        call.matrix("A", READ, m, n)
        call.vector("x", READ, n if call.mode else m)
    elif k is not None:
        call.matrix("A", READ, n, k, call.trans)
        call.matrix("B", READ, n, k, call.trans)
    else:
        call.triangle(READ, n if call.side else m)
        call.matrix("B", WRITE if family == "trsm" else READ, m, n)
    call.matrix("C", WRITE, m, n)
    if family == "geam":
        call.drop(*"A" * (call.alpha == 0), *"B" * (call.beta == 0))
    else:
        call.add_product("C", "A", *"B" * (family != "trsm"))


def lapack(call, family):
    n = call.n
    m = call.__dict__.get("m", n)
    call.matrix("A", WRITE if family in ("getrf", "geqrf", "gels") else READ, m, n)
    for name in "B", "C", "Ainv":
        call.matrix(name, WRITE, m, call.__dict__.get("nrhs", n))
    call.lda_inv = call.ldainv
    call.use("Tau", WRITE, range(min(m, n)))
    for name in "P", "devIpiv":
        call.use(name, WRITE if family == "getrf" else READ, range(n * call.batchSize))
    call.use("info" if family in ("getrf", "getri", "matinv") else "devInfoArray", WRITE, range(call.batchSize))


FAMILIES = {
    "rotm?g": lambda call, family: None,
    "nrm2|asum|amax|amin|dot|scal|axpy|copy|swap|rotm?": level1,
    "(ge|gb|sy|he|[sh][bp]|t[rbp])mv|t[rbp]sv|ger|(sy|he|sp|hp)r2?(?![2k])|tpttr|trttp": level2,
    "(ge|sy|he|tr|dg)mm|trsm|geam|(sy|he)r2?k": level3,
    "getr[fsi]|matinv|geqrf|gels": lapack,
}


def footprints(name, values):
    """Returns the call, with its leading dimensions, and in `used` each array's access and number of elements."""
    call = Call(values)
    for pattern, level in FAMILIES.items():
        if found := re.search(pattern, name.lower()):
            level(call, found[0])
            return call
    raise KeyError(name)
