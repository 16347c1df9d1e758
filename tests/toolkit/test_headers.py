#!/usr/bin/env python3
"""test_headers.py INCLUDE: holds gpusan's hooks to the CUDA headers in that folder.

Fails if cuda.h has a call that launches, copies or allocates, and that calls.def neither hooks nor excuses.
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2] / "src"
CALLS = (SOURCES / "cuda/driver/calls.def").read_text()
HOOKED = set(re.findall(r"^GS_HOOK\((\w+),", CALLS, re.MULTILINE))
EXCUSED = set(re.findall(r"\bcu[A-Z]\w+", CALLS.partition("/* Excused calls.")[2]))

# By the words in their names. Any call that ends in Async puts work into a stream.
MATTERS = re.compile(
    r"Launch|[cC]py|Copy|Memset|Async(_|$)|Alloc(?!ationGranularity|ationProperties)|cuMem(Create|Map|Free|HostReg)"
    r"|Array(3D)?Create|PoolCreate|MulticastCreate|Import|IpcOpen|GetMapped|MapResources|Get(Global|Managed)(_|$)"
    r"|(Module|Library)Load|(Begin|End)(Capture|Recapture)|Graph(Add\w*Node|Instantiate|Upload|ExecUpdate)|NodeSet|NodeCopy"
)
ONLY_ASKS = re.compile(r"GetParams")


def base_of(name):
    return re.sub(r"_v\d+", "", name)


def unaccounted(names):
    """A new version of a hooked call matters, whatever its name."""
    versions = {base_of(name): name for name in sorted(HOOKED)}
    return sorted(
        name
        for name in names - HOOKED
        if re.sub(r"_pt(sz|ds)$", "", name) not in EXCUSED
        and ((MATTERS.search(name) and not ONLY_ASKS.search(name)) or name > versions.get(base_of(name), name))
    )


class Headers(unittest.TestCase):
    def compile(self, *arguments):
        command = ["cc", "-D__CUDA_API_VERSION_INTERNAL", "-D_GNU_SOURCE", "-isystem", INCLUDE, f"-I{SOURCES}"]
        return subprocess.run([*command, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout

    def test_calls_are_hooked_or_excused(self):
        names = set(re.findall(r"\bCUresult\s+(cu\w+)\s*\(", self.compile("-E", "-P", INCLUDE / "cuda.h")))
        self.assertIn("cuLaunchKernel_ptsz", names)
        self.assertEqual(unaccounted(names), [])

    def test_a_new_call_is_noticed(self):
        names = {"cuLaunchKernel_v2", "cuMemcpy4D", "cuMemAllocNear", "cuStreamSynchronize_v2", "cuWorkAsync_ptsz"}
        self.assertEqual(unaccounted(names | {"cuDeviceGetColour"}), sorted(names))

    def test_no_hooked_call_is_excused(self):
        self.assertEqual(HOOKED & EXCUSED, set())

    def test_the_hooks_have_the_headers_types(self):
        self.compile("-fsyntax-only", "-Werror", *sorted(SOURCES.glob("cuda/hooks/*.c")))

    def test_this_version_of_nvjitlink_is_hooked(self):
        header = INCLUDE / "nvJitLink.h"
        if not header.exists():
            self.skipTest("there is no nvJitLink.h")
        hooks = re.sub(r'"\s+"', "", self.compile("-E", "-P", SOURCES / "frameworks/hooks/compilers.c"))
        for name in set(re.findall(r"\b_*nvJitLinkCreate\w*", header.read_text())):
            self.assertTrue(f'__asm__("{name}")' in hooks, f"{name} is not hooked")


if __name__ == "__main__":
    INCLUDE = Path(sys.argv[1])
    unittest.main(argv=sys.argv[:1])
