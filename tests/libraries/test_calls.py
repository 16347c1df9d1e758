#!/usr/bin/env python3
"""How calls are found and reported, with mocks on the emulator. Usage: test_calls.py GPUSAN INCLUDE DRIVER"""

import json
import sys
import tempfile
import unittest
from pathlib import Path

import mocks
from programs import run, run_gpusan
from reports import check_errors

HERE = Path(__file__).resolve().parent
GPUSAN, INCLUDE, DRIVER = (Path(argument).resolve() for argument in sys.argv[1:4])
folder = tempfile.TemporaryDirectory()
needs_header = unittest.skipUnless((INCLUDE / mocks.HEADERS["cublas"]).exists(), "cuBLAS's header is not installed")


def build(source, output, *options):
    command = "cc", "-g", "-O1", "-foptimize-sibling-calls", "-fPIC", f"-I{INCLUDE}", HERE / source, "-o", output
    run(*command, "-Wl,--no-as-needed,-rpath,$ORIGIN", *options, DRIVER, "-ldl", cwd=folder.name, status=0)


def build_library(name, *options):
    build("working_mock.c", name, "-shared", f"-Wl,-soname,{name},--default-symver", *options)


def setUpModule():
    build_library("libcublas.so.12")
    build_library("libcublas.so.13")
    build_library("libcusolver.so.12", "-DSOLVER", "libcublas.so.13")
    build("caller.c", "plugin.so", "-shared", "-DPLUGIN", "libcublas.so.13")
    if (INCLUDE / mocks.HEADERS["cublas"]).exists():
        mocks.build(folder.name, INCLUDE, "cublas")


def tearDownModule():
    folder.cleanup()


def overruns(*counts):
    return [{"kind": "out-of-bounds", "call": "cublasSscal_v2", "operand": "x", "size": 4 * n} for n in counts]


class Calls(unittest.TestCase):
    def check(self, wanted, *command):
        self.result, self.errors, self.summary = run_gpusan(GPUSAN, *command, cwd=folder.name)
        self.assertNotIn("Traceback", self.result.stderr)
        self.assertEqual(list(check_errors(wanted, self.errors)), [], self.result.stderr)

    def play(self, scenario, wanted, *options):
        self.check(wanted, *options, sys.executable, "-B", HERE / "scenarios.py", scenario)

    def test_a_report_shows_the_arithmetic_and_red_zones_add_none(self):
        with tempfile.TemporaryDirectory() as output:
            wanted = {"access": "write", "space": "global", "offset": 0, "object": {"size": 400}, "count": 1}
            wanted["arithmetic"] = "x needs (incx 3 x (n 35 - 1) + 1) x 4 = 412 bytes, and has 400"
            self.play("overrun", [wanted], f"--sarif={output}/sarif", f"--log-file={output}/text")
            text, sarif = Path(output, "text").read_text(), json.loads(Path(output, "sarif").read_text())
        self.assertIn(f"\n  {wanted['arithmetic']}\n", text)
        self.assertIn("in a call to cublasSscal_v2", text)
        self.assertIn("library calls: 3 checked by their arguments\n", text)
        self.assertIn(wanted["arithmetic"], sarif["runs"][0]["results"][0]["message"]["text"])

    def test_suppressions_match_the_call_and_the_operand(self):
        for operand, wanted in ("x", []), ("y", overruns(103)):
            Path(folder.name, "rules").write_text(f"call=cublasSscal* operand={operand}\n")
            self.play("overrun", wanted, "--suppressions=rules")

    def test_operands_are_uses_of_a_pools_blocks(self):
        wanted = {"kind": "use-after-free", "call": "cublasSscal", "object": {"size": 40}, "reuse": {"size": 40}}
        self.play("reused_across_streams", [wanted | {"count": 1}])
        self.assertRegex(self.result.stderr, "new use is in stream 0x.*does not wait for the old one in stream 0x")
        self.play("replayed_after_drop", [wanted | {"count": 2}])
        self.assertIn("captured at", self.result.stderr)

    def test_linked_programs(self):
        for options in ["-Wl,-z,lazy"], ["-Wl,-z,now,-z,relro", "-fno-plt"], ["-no-pie"]:
            build("caller.c", "program", *options, "libcublas.so.13")
            self.check(overruns(11, 12, 13), "./program")
            self.assertEqual(self.result.stdout, run("./program", cwd=folder.name).stdout)

    def test_probes_find_nothing_without_the_library(self):
        build("caller.c", "program")
        self.check([], "./program")
        self.assertEqual(self.result.stdout, "0 1 1\n")

    def test_a_program_with_no_gpu_keeps_its_loader_errors_and_converters(self):
        build("bystander.c", "libbystander.so", "-shared", "-DLIBRARY", "-U_FORTIFY_SOURCE")
        build("bystander.c", "program", "libbystander.so")
        self.check([], "./program")
        self.assertRegex(self.result.stdout, "^libabsent.so: .*\nconverter opened\n$")

    def test_a_plugins_constructor(self):
        self.play("plugin", overruns(11, 12, 13))
        self.assertEqual(self.result.stdout, "1 1 1\nlibcublas.so.13 cublasSscal_v2\n0\n")

    def test_two_versions(self):
        self.play("two_versions", overruns(11, 12))

    def test_a_library_that_is_loaded_many_times(self):
        self.play("reloaded", overruns(11))

    def test_empty_and_refused_calls(self):
        self.play("harmless", [])
        self.assertEqual(self.summary["library_calls"], {"checked": 1})

    def test_a_call_with_no_row_is_named_and_left_to_the_red_zones(self):
        self.play("refused_then_stray", [{"red_zone": True, "kernel": "scale"}])
        self.assertEqual([entry["call"] for entry in self.summary["library_calls"]["unchecked"]], ["cusolverDnSpotrf"])
        self.assertIn("not checked: cusolverDnSpotrf: gpusan does not know what it touches", self.result.stderr)

    def test_merged_reports_add_up(self):
        command = sys.executable, "-B", HERE / "scenarios.py"
        for scenario in "harmless", "overrun", "refused_then_stray":
            run(GPUSAN, f"--json={scenario}.json", *command, scenario, cwd=folder.name)
        merged = run(GPUSAN, "report", "harmless.json", "overrun.json", "refused_then_stray.json", cwd=folder.name)
        self.assertIn("4 checked by their arguments\n    not checked: cusolverDnSpotrf", merged.stdout + merged.stderr)

    def test_a_librarys_own_calls_and_copies_are_not_reported_again(self):
        self.play("nested", [{"call": "cublasSaxpy_v2", "operand": "y"}])
        self.assertEqual(self.summary["library_calls"], {"checked": 1})
        self.play("copy", [{"call": "cublasSetVector", "operand": "devicePtr"}])

    def test_the_fault_that_follows_is_not_reported_again(self):
        self.play(
            "freed",
            [{"kind": "use-after-free", "arithmetic": "x needs n 10 x 4 = 40 bytes, and points to freed memory"}],
        )
        self.play("null", [{"kind": "wild-access", "arithmetic": "x needs n 10 x 4 = 40 bytes, and is null"}])
        self.play("on_host", [{"kind": "wild-access", "operand": "x"}])
        self.assertIn("points to host memory", self.errors[0]["arithmetic"])

    def test_a_batchs_member_is_not_reported_again(self):
        for options in [], ["--sync"]:
            self.play("short_member", [{"operand": "A[0]", "size": 64}], *options)

    def test_a_captured_call(self):
        self.play("captured", overruns(11))

    def test_host_calls_can_be_left_out(self):
        self.play("overrun", [{"red_zone": True}], "--check-host-calls=no")
        self.assertEqual(self.summary["library_calls"]["unchecked"][0]["call"], "cublasSscal_v2")

    @needs_header
    def test_a_scalar_on_the_wrong_side(self):
        self.play("alpha_on_device", [{"kind": "wild-access", "operand": "alpha", "access": "read"}])

    @needs_header
    def test_operands_that_are_wrong_alike_share_a_report(self):
        note = "also, y needs (|incy| 2 x (n 11 - 1) + 1) x 4 = 84 bytes, and has 40"
        self.play("both_too_short", [{"operand": "x", "note": note}])

    @needs_header
    def test_strides_may_be_negative_or_lead_to_another_object(self):
        arithmetic = "A needs |strideA -16| x batchCount 2 x 4 = 128 bytes, of which 64 lie before its address"
        self.play("strides", [{"offset": -4, "arithmetic": f"{arithmetic}, and has 60 there"}])

    @needs_header
    def test_pointers_are_judged_as_of_the_call(self):
        self.play(
            "pointers", [{"kind": "use-after-free", "operand": "A[70]"}, {"kind": "wild-access", "operand": "A[1]"}]
        )


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
