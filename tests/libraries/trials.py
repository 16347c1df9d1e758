"""Calls a library with operands of exactly the right size, and then with each one an element short."""

import ctypes
import functools
import json
from dataclasses import dataclass

from headers import constants, prototypes

SCALARS = {"float": ctypes.c_float, "double": ctypes.c_double, "int": ctypes.c_int}
# Junk that a caller may leave above a 32-bit argument.
UPPER_HALF = 0x5A5A5A5A << 32
driver = ctypes.CDLL("libcuda.so.1")


def drive(name, *arguments):
    status = getattr(driver, name)(*(ctypes.c_uint64(it) if isinstance(it, int) else it for it in arguments))
    assert status == 0, f"{name} gave {status}"


def start():
    context = ctypes.c_void_p()
    drive("cuInit", 0)
    drive("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    drive("cuCtxSetCurrent", context)


def allocate(size_bytes, content=b""):
    address = ctypes.c_uint64()
    drive("cuMemAlloc_v2", ctypes.byref(address), size_bytes)
    drive("cuMemcpyHtoD_v2", address, content[:size_bytes].ljust(size_bytes, b"\0"), size_bytes)
    return address.value


@dataclass
class Operand:
    """Memory on the device. With `members`, it is an array of pointers to operands of those sizes."""

    size_bytes: int
    element_bytes: int
    access: str = "read"
    content: bytes = b""
    members: list[int] | None = None
    holds_indices: bool = False  # so a real library would fault if it were short


@functools.cache
def line_numbered(line):
    """Returns a function that calls its argument from that line, so that each trial has a report of its own."""
    function = lambda call, *arguments: call(*arguments)  # noqa: E731
    function.__code__ = function.__code__.replace(co_firstlineno=line, co_filename="trial")
    return function


class Library:
    trials = 0
    is_real = False

    def __init__(self, path, include, header):
        self.functions = ctypes.CDLL(path)
        self.prototypes = prototypes(include, header)
        self.constants = constants(include, header)

    def convert(self, parameter, value):
        value = self.constants[value] if isinstance(value, str) else value
        if parameter.type in ("float", "double"):
            return SCALARS[parameter.type](value)
        if parameter.type == "int":
            return ctypes.c_uint64(value & 0xFFFFFFFF | UPPER_HALF)
        return ctypes.c_uint64(value) if isinstance(value, int) else value

    def call(self, name, *values, line=0):
        arguments = [self.convert(*pair) for pair in zip(self.prototypes[name], values, strict=True)]
        function = getattr(self.functions, name)
        return line_numbered(line)(function, *arguments) if line else function(*arguments)

    def must(self, name, *values):
        assert self.call(name, *values) == 0, name

    def create(self, name, *values):
        handle = ctypes.c_uint64()
        self.must(name, ctypes.byref(handle), *values)
        return handle.value

    def attempt(self, name, values, operands, prepare, short, wanted=None):
        """Prints what must be reported: the operand that is short, or else `wanted`. Returns the status."""
        Library.trials += 1
        addresses, allocated = {}, []

        def place(label, operand, size_bytes, is_short):
            nonlocal wanted
            room_bytes = size_bytes - (min(operand.element_bytes, size_bytes - 1) if is_short else 0)
            if room_bytes < size_bytes:
                wanted = {"kind": "out-of-bounds", "call": name, "operand": label, "access": operand.access}
                wanted |= {"size": size_bytes, "line": Library.trials, "object": {"size": room_bytes}}
            allocated.append(allocate(max(room_bytes, 1), operand.content))
            return allocated[-1]

        for label, operand in operands.items():
            if operand.members is None:
                addresses[label] = place(label, operand, operand.size_bytes, label == short)
            else:
                last = len(operand.members) - 1
                pointers = [
                    place(f"{label}[{i}]", operand, size, label == short and i == last)
                    for i, size in enumerate(operand.members)
                ]
                allocated.append(allocate(8 * len(pointers), bytes((ctypes.c_uint64 * len(pointers))(*pointers))))
                addresses[label] = allocated[-1]
        if prepare:
            prepare(addresses)
        arguments = [(values | addresses)[parameter.name] for parameter in self.prototypes[name]]
        status = self.call(name, *arguments, line=Library.trials)
        about = f"{name} {[f'{key}={value}' for key, value in values.items() if isinstance(value, int | str)]}"
        print(json.dumps({"line": Library.trials, "about": about, "status": status, "wanted": wanted}), flush=True)
        drive("cuCtxSynchronize")
        for address in allocated:
            drive("cuMemFree_v2", address)
        return status

    def expect_unchecked(self, words):
        """The summary must have a reason with these words."""
        print("unchecked:", words, flush=True)

    def try_out(self, name, values, operands, prepare=None):
        """`prepare` gets the operands' addresses, for those that go into a descriptor."""
        if self.attempt(name, values, operands, prepare, None) == 0:
            for label, operand in operands.items():
                if operand.size_bytes and not (operand.holds_indices and self.is_real):
                    self.attempt(name, values, operands, prepare, label)
