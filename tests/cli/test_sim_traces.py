"""`gpusan sim TRACE`."""

import csv
import os
import unittest
from xml.etree import ElementTree

import trace_files as tf
from harness import FAILED, CommandTest

ONE_LOAD = tf.kernel(tf.access(tf.LOAD, tf.touch(5)))


class Traces(CommandTest):
    def simulate(self, data, *arguments, name="t.trace"):
        (self.folder / name).write_bytes(data)
        return self.gpusan_run("sim", "--scheme=delta-inline", "--json=report.jsonl", *arguments, "--", name)

    def test_every_part_of_version_1(self):
        base = 0x7F00_0000_0000
        line = base // 128
        records = (
            tf.access(tf.LOAD, tf.touch(line), tf.touch(2, 0b100), gap=300, use=2)
            + tf.access(tf.STORE | 1 << 3, tf.touch(-1, 0b11, 0xFFFF, 0x00FF))
            + bytes([tf.BARRIER, 0, tf.FENCE, 0, tf.COMPUTE | 0x80, 5])
            + tf.fields(b"an extension")
            + tf.access(tf.ATOMIC | 1 << 5, tf.touch(2, 1, 0x000F))
            + tf.access(tf.LOAD, tf.touch(1 << 20))
        )
        data = tf.trace(
            tf.item(tf.ALLOCATE, 1, base, 512, 0, b"a later field"),
            tf.item(tf.ALLOCATE, 2, base + (128 << 20), 4096, 2),
            tf.item(tf.TRANSFER, 0, base, 0, 512),
            tf.item(tf.SIZES, line, bytes([60, 60, 128, 60])),
            tf.item(64, b"an optional item"),
            tf.kernel(records, grid=4, lost=9),
            tf.item(tf.UNSEEN, b"_Z4gemmPf", b"it has no PTX") * 2,
            tf.item(tf.FREE, 1),
        )
        result = self.simulate(data)
        self.assert_result(result, 0)
        (record,) = self.records()
        self.assertEqual(record["kernels"]["sector_requests"], 4 + 1 + 1 + 1)
        self.assertEqual(record["kernels"]["read"]["data"], 3 * 128)
        self.assertEqual(record["kernels"]["read"]["rmw"], 128)
        self.assertEqual(record["kernels"]["read"]["mac"], 32)
        self.assertEqual(record["kernels"]["written"]["data"], 2 * 32)
        self.assertEqual(record["transfers"]["written"]["data"], 512)
        self.assertEqual(
            record["input"]["unseen"], [{"kernel": "gemm(float*)", "reason": "it has no PTX", "launches": 2}]
        )
        for text in (
            "t.trace (app) on volta",
            "warning: the trace lacks 2 launches of gemm(float*): it has no PTX\n",
            "not recorded: 3\n",
            "the recorder lost: 9\n",
            "which are not simulated: 1\n",
        ):
            self.assertIn(text, result.stdout)

    def test_a_saved_workload_gives_the_same_results_from_a_file_or_a_pipe(self):
        common = ("--scheme=shm,delta-inline", "--json=report.jsonl")
        workload = ("sim", "--workload=stencil", "--set=size=128K,passes=2,compressible=50")

        def results(result):
            self.assert_result(result, 0)
            return [(record["time_ps"], record["kernels"], record["transfers"]) for record in self.records()]

        expected = results(self.gpusan_run(*workload, *common))
        self.assert_result(self.gpusan_run(*workload, "--save-trace=s.trace"), 0)
        self.assertEqual(results(self.gpusan_run("sim", "s.trace", *common)), expected)
        saving = self.start(*workload, "--save-trace=-")
        self.assertEqual(results(self.gpusan_run("sim", "-", *common, stdin=saving.stdout)), expected)

    def test_a_bad_trace_is_named_by_its_cause_and_costs_no_output(self):
        good = tf.trace(ONE_LOAD)
        header = tf.chunk(0, tf.item(tf.HEADER, b"", b"", b"", 0))
        huge = tf.item(tf.TRANSFER, 0, 0, 0, 1 << 60)
        (self.folder / "report.jsonl").write_text("old\n")
        for data, message in (
            (b"", "it is empty"),
            (b"LD 0x1000\n", "it is not a gpusan trace"),
            (good[:-5], f"byte {len(good) - 5}: the trace is truncated"),
            (tf.preamble() + header, "the trace is truncated: it stops before its end mark"),
            (good[:-1] + b"?", "the trace is corrupt: a chunk fails its checksum"),
            (good + good, "something follows the end"),
            (tf.preamble() + header + tf.chunk(2, tf.item(tf.END)), "a chunk is missing or out of order"),
            (tf.preamble(2) + b"anything", "needs a newer gpusan: its format is version 2, and this one reads 1"),
            (tf.trace(tf.item(11)), "needs a newer gpusan: it has an item of the unknown type 11"),
            (tf.trace(tf.kernel(b"\x06\x00")), "needs a newer gpusan: it has a record of the unknown kind 0x06"),
            (tf.trace(tf.kernel(tf.access(tf.LOAD, tf.touch(-1)))), "a record is malformed"),
            (tf.trace(tf.item(tf.KERNEL_END, 0)), "a kernel has no beginning"),
            (tf.trace(huge), "more than the 256 GiB that can be simulated"),
        ):
            with self.subTest(message):
                result = self.simulate(data)
                self.assert_result(result, FAILED, message)
                self.assertRegex(result.stderr, r"\Agpusan: t\.trace: .*\n\Z")
                self.assertEqual(result.stdout, "")
                self.assertEqual((self.folder / "report.jsonl").read_text(), "old\n")
        self.assert_result(self.gpusan_run("sim", "stream"), FAILED, "a workload is named with --workload")
        self.assert_result(self.gpusan_run("sim", "tree"), FAILED, "gpusan: tree: Is a directory")

    def test_the_protected_range_doubles_until_the_program_fits(self):
        self.assert_result(self.simulate(tf.trace(tf.item(tf.ALLOCATE, 1, 1 << 40, 9 << 30, 0), ONE_LOAD)), 0)
        self.assertEqual(self.records()[0]["protected_bytes"], 16 << 30)

    def test_a_trace_without_kernels_says_so(self):
        result = self.simulate(tf.trace())
        self.assertIn("the trace has no recorded kernel", result.stdout)
        self.assertEqual(self.records()[0]["slowdown"], 1)

    def test_the_trace_is_never_overwritten(self):
        data = tf.trace(ONE_LOAD)
        os.symlink("t.trace", self.folder / "link")
        self.assert_result(self.simulate(data, "--csv=link"), FAILED, "it would be both read and overwritten")
        with open(self.folder / "t.trace") as stream:
            result = self.gpusan_run("sim", "-", "--svg=t.trace", stdin=stream)
        self.assert_result(result, FAILED, "it would be both read and overwritten")
        self.assertEqual((self.folder / "t.trace").read_bytes(), data)

    def test_names_stay_text_in_every_format(self):
        program = b'<b>&"a",\x1b[2J\n\xff\xef\xbf\xbf'
        data = tf.trace(ONE_LOAD, tf.item(tf.UNSEEN, b"\x1b[31m", b"\x07"), program=program)
        result = self.simulate(data, "--csv=r.csv", "--svg=r.svg", name="=1+1")
        self.assert_result(result, 0)
        self.assertNotRegex(result.stdout, "[\x1b\x07]")
        self.assertEqual(self.records()[0]["input"]["program"], '<b>&"a",\x1b[2J\n\\xff\uffff')
        with open(self.folder / "r.csv", encoding="utf-8", newline="") as stream:
            (row,) = csv.DictReader(stream)
        self.assertEqual(row["input.name"], "'=1+1")
        self.assertEqual(row["input.program"], '<b>&"a",\\x1b[2J\\x0a\\xff\uffff')
        title = ElementTree.parse(self.folder / "r.svg").find("{*}text").text
        self.assertEqual(title, '=1+1 (<b>&"a",\\x1b[2J\\x0a\\xff\\xef\\xbf\\xbf) on volta')

    def test_a_trace_that_cannot_be_saved(self):
        save = ("sim", "--workload=copy", "--set=size=64K")
        self.assert_result(self.gpusan_run(*save, "--save-trace=/dev/full"), FAILED, "No space left")
        self.assert_result(self.gpusan_run(*save, "--save-trace=a", "--csv=b"), FAILED, "simulates nothing")
        result = self.gpusan_run("sim", "--workload=persist", "--save-trace=a")
        self.assert_result(result, FAILED, "needs a GPU workload")


if __name__ == "__main__":
    unittest.main()
