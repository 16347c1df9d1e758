#!/usr/bin/env python3
"""Holds the table of libraries' calls to the libraries' headers. Usage: test_headers.py PRINT_CALLS INCLUDE"""

import re
import sys
from pathlib import Path

from gpu import SKIPPED
from headers import constants, prototypes
from programs import run
from tally import conclude

MOST_WORDS = 24
# By the start of a call's name. The first that fits counts.
HEADERS = {"cublasLt": "cublasLt.h", "cublas": "cublas_v2.h", "curand": "curand.h", "nccl": "nccl.h"}
HEADERS |= {"cufft": "cufftXt.h", "cudnn": "cudnn_graph.h", "cusparse": "cusparse.h"}
SOURCES = Path(__file__).resolve().parents[2] / "src/libraries"
# How the sources spell out a constant, and what the header has before its name.
SPELLINGS = (
    (r"\b(?P<name>CU(?:FFT|DNN|SPARSE|DA_C)_\w+) = (?P<value>\w+)", ""),
    (r'\[(?P<value>\d+)\] = \{"(?P<name>CUDNN_\w+)"', ""),
    (r'GS_ROLE\((?P<value>\d+), "(?P<name>\w+)"', "CUDNN_ATTR_OPERATION_"),
)
# These take no operand on the device, or are deprecated.
BLAS_WITHOUT_ROWS = re.compile(r"cublas(Create|Destroy|Logger|Xerbla|Migrate|Uint8gemmBias|[GS]et(?!Vector|Matrix))")
BY_VALUE = re.compile(r"ncclUniqueId|cu(Double|Float)?Complex")


def check_blas_types(name, parameters):
    """The rows take a size's width from the call's name, and a stride's from its own."""
    for parameter in parameters:
        if parameter.type in ("int", "int64_t", "long long", "long long int"):
            is_wide = name.endswith("_64") or parameter.name.startswith("stride")
            if is_wide == (parameter.type == "int"):
                yield f"{parameter.name} is {parameter.type}"


def check(role, name, listed, declared):
    if name not in declared:
        if role != "twin":
            yield "is not declared"
    elif role != "getter":
        words = [parameter for parameter in declared[name] if parameter.type not in ("float", "double")]
        if listed.split() != [word.name for word in words]:
            yield f"has the parameters {' '.join(word.name for word in words)}"
        if len(words) > MOST_WORDS or any(BY_VALUE.fullmatch(word.type) for word in words):
            yield "cannot be passed on"
        if name.startswith("cublas"):
            yield from check_blas_types(name, words)


def check_constants(include, library):
    declared = constants(include, HEADERS[library])
    text = "".join(path.read_text() for path in SOURCES.rglob("*.*") if library in str(path.relative_to(SOURCES)))
    for pattern, prefix in SPELLINGS:
        for found in re.finditer(pattern, text):
            if declared.get(prefix + found["name"]) != int(found["value"], 0):
                yield f"{found['name']} is {declared.get(prefix + found['name'])}"


def main(print_calls, include):
    rows = [line.split(":")[1:] for line in run(print_calls, status=0).stdout.splitlines()]
    verdicts = []
    for role, name, listed in rows:
        # CUDA 12's header turns one call's name into another with a macro.
        if name.startswith("__"):
            continue
        header = next(header for start, header in HEADERS.items() if name.startswith(start))
        if not Path(include, header).exists():
            verdicts.append(SKIPPED)
            continue
        problems = list(check(role, name, listed, prototypes(include, header)))
        verdicts.append(problems)
        for problem in problems:
            print(name, problem)
    if Path(include, HEADERS["cublas"]).exists():
        declared = {name for name in prototypes(include, HEADERS["cublas"]) if name.startswith("cublas")}
        missing = sorted(name for name in declared - {row[1] for row in rows} if not BLAS_WITHOUT_ROWS.match(name))
        verdicts.append(missing)
        for name in missing:
            print(name, "has no row")
    for library in "cufft", "cudnn", "cusparse":
        verdicts.append(
            list(check_constants(include, library)) if Path(include, HEADERS[library]).exists() else SKIPPED
        )
        print(*(verdicts[-1] if verdicts[-1] != SKIPPED else []), sep="\n", end="")
    return conclude(["skipped" if found == SKIPPED else "failed" if found else "passed" for found in verdicts])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
