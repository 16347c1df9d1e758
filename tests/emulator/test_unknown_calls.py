"""The emulator's driver must stop at what it does not model. A made-up answer could pass for a GPU's."""

import sys
import unittest

from programs import run

STOPPED = 70


class UnknownCalls(unittest.TestCase):
    def assert_stops(self, call, message):
        script = f"from ctypes import *; driver = CDLL('libcuda.so.1'); out = byref(c_void_p()); driver.{call}"
        result = run(sys.executable, "-c", script)
        self.assertEqual((result.returncode, result.stderr), (STOPPED, f"emulator: {message}\n"))

    def test_a_call_that_gpusan_hooks(self):
        self.assert_stops("cuIpcGetMemHandle(out, c_uint64(0))", "unknown driver call cuIpcGetMemHandle")

    def test_a_call_that_is_looked_up(self):
        lookup = "cuGetProcAddress_v2(b'cuArrayCreate', out, 12080, c_uint64(0), None)"
        self.assert_stops(lookup, "unknown driver call cuArrayCreate")

    def test_an_attribute(self):
        self.assert_stops("cuDeviceGetAttribute(out, 9999, 0)", "unknown device attribute 9999")


if __name__ == "__main__":
    unittest.main()
