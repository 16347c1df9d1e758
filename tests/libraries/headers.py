"""Reads the prototypes and the constants in the headers of NVIDIA's libraries."""

import functools
import re
import subprocess
from pathlib import Path
from typing import NamedTuple


class Parameter(NamedTuple):
    name: str
    type: str  # without const, and with a star for each level of pointer or array


def path_of(include, header):
    """The packages of NCCL and cuDNN put theirs among the system's."""
    folders = include, "/usr/include", *Path("/usr/include").glob("*-linux-gnu")
    return next((path for folder in folders if (path := Path(folder, header)).exists()), None)


@functools.cache
def text_of(include, header):
    """Only C++ gets cuBLAS's calls for half precision."""
    command = ["cc", "-E", "-P", "-w", "-x", "c++", f"-I{include}", path_of(include, header)]
    text = subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout
    return re.sub(r'__attribute__ *\(\(visibility *\("default"\)\)\)', "", text)


def parameter_of(declaration):
    declaration = re.sub(r"\b(const|struct)\b", "", declaration)
    kind, name, array = re.fullmatch(r"\s*(.*?)(\w+)\s*(\[\d*\])?\s*", declaration, re.S).groups()
    return Parameter(name, " ".join(kind.replace("*", "").split()) + "*" * (kind.count("*") + bool(array)))


@functools.cache
def prototypes(include, header):
    found = re.findall(r"\b(?!return)\w+\s+((?:cu|nccl)\w+)\s*\(([^(){};]*)\)\s*;", text_of(include, header))
    return {
        name: [parameter_of(part) for part in parameters.split(",") if re.search(r"\w[\s*]+\w", part)]
        for name, parameters in found
    }


@functools.cache
def constants(include, header):
    values = {}
    for body in re.findall(r"\benum\b[^{};]*\{([^}]*)\}", text_of(include, header)):
        value = -1
        for item in re.findall(r"\b((?:CUBLAS|CUDA_[RC]_|CUDNN|CUFFT|CURAND|CUSPARSE|nccl)\w+)\s*(?:=([^,]*))?", body):
            if "sizeof" in item[1]:
                break
            values[item[0]] = value = eval(item[1].strip(), {}, values) if item[1] else value + 1
    return values
