"""Reads version 1 of the trace format, as docs/reference/traces.md defines it."""

import ctypes
import io
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

HEADER, ALLOCATE, FREE, TRANSFER, KERNEL, RUN, KERNEL_END, UNSEEN, SIZES, END = range(1, 11)
LOAD, STORE, ATOMIC, BARRIER, FENCE, COMPUTE = range(6)
GLOBAL, LOCAL, CONSTANT, READ_ONLY = range(4)
# A number or bytes, for each field of each item.
FIELDS = [None, "bbbn", "nnnn", "n", "nnnn", "bnnnnnnn", "nnnb", "n", "bb", "nb", ""]


class Record(NamedTuple):
    operation: int
    space: int
    bypasses_l1: bool
    gap: int
    use: int
    lines: dict  # a bit for each byte, by line


@dataclass
class Kernel:
    name: str
    grid: tuple
    block: tuple
    runs: dict = field(default_factory=lambda: defaultdict(list))  # by block and warp, in order of appearance
    lost: int = 0

    def records(self, block=0, warp=0):
        return [record for run in self.runs[block, warp] for record in records_of(run)]


def number(stream):
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte & 127 | number(stream) << 7


def records_of(run):
    stream, line = io.BytesIO(run), 0
    while head := stream.read(1):
        operation, gap, lines = head[0] & 7, number(stream), {}
        use = number(stream) if operation in (LOAD, ATOMIC) else 0
        for _ in range(number(stream) if operation <= ATOMIC else 0):
            step, units = number(stream), stream.read(1)[0]
            line += -(step >> 2) if step & 2 else step >> 2
            masks = {u: stream.read(2) if step & 1 else b"\xff\xff" for u in range(8) if units >> u & 1}
            lines[line] = sum(int.from_bytes(mask, "little") << 16 * unit for unit, mask in masks.items())
        yield Record(operation, head[0] >> 3 & 3, bool(head[0] & 32), gap, use, lines)


def contents_of(data):
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    at = 16
    while at < len(data):
        _, size, frame_size = struct.unpack_from("<3I", data, at)
        content = ctypes.create_string_buffer(size)
        assert decompress(content, size, data[at + 20 : at + 20 + frame_size], frame_size) == size
        yield content.raw
        at += 20 + frame_size


class Trace:
    def __init__(self, data):
        self.content = b"".join(contents_of(data))
        self.items, self.kernels = [], []
        stream = io.BytesIO(self.content)
        while stream.tell() < len(self.content):
            kind, body = number(stream), io.BytesIO(stream.read(number(stream)))
            values = tuple(number(body) if form == "n" else body.read(number(body)) for form in FIELDS[kind])
            if kind == KERNEL:
                self.kernels.append(Kernel(values[0].decode(), values[1:4], values[4:7]))
            elif kind == KERNEL_END:
                self.kernels[-1].lost = values[0]
            if kind == RUN:
                self.kernels[-1].runs[values[:2]].append(values[3])
            else:
                self.items.append((kind, values))

    def all(self, wanted):
        return [values for kind, values in self.items if kind == wanted]

    def kernel(self, name):
        (found,) = (kernel for kernel in self.kernels if kernel.name == name)
        return found
