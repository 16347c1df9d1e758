"""Failed assertions and traps, in each form of the report."""

import json
import unittest

from harness import FOUND, CommandTest

TEXT = {"expression": "t < n_classes", "function": "loss", "file": "/built/elsewhere/Loss.cu", "line": 250}
TORCH = {"function": "nll_loss", "module": "/lib/libtorch_cuda.so", "address": "0x10", "system": True}
ASSERTION = {
    "type": "error",
    "kind": "assertion",
    "kernel": "loss",
    "assertion": TEXT,
    "block": [0, 0, 0],
    "thread": [2, 0, 0],
    "device_stack": [{"function": "loss", "file": TEXT["file"], "line": 250}],
    "file": TEXT["file"],
    "line": 250,
    "stack": [TORCH, {"function": "step", "file": "train.py", "line": 12}],
    "captured": [{"function": "record", "file": "train.py", "line": 7}],
}
OTHER = ASSERTION | {"assertion": TEXT | {"expression": "t >= 0"}}
TRAP = {"type": "error", "kind": "assertion", "trap": True, "kernel": "give_up", "code_offset": 32}


class Assertions(CommandTest):
    def report(self, *options, records=(ASSERTION, ASSERTION, OTHER, TRAP)):
        summary = {"type": "summary", "version": 1, "errors": len(records), "launches": {"checked": 1}}
        text = "".join(json.dumps(record) + "\n" for record in (*records, summary))
        return self.gpusan_run("report", *options, "-", text=text)

    def test_text(self):
        result = self.report(records=[ASSERTION, TRAP])
        self.assertEqual(result.returncode, FOUND)
        self.assertEqual(
            result.stdout.splitlines()[:7],
            [
                "gpusan: error: assertion failed: t < n_classes",
                "  at /built/elsewhere/Loss.cu:250 in loss, thread (2,0,0) of block (0,0,0)",
                "  launched at train.py:12 in step",
                "  as a node of a graph, captured at train.py:7 in record",
                "  hint: the kernel is PyTorch's, so look at the sizes, strides and indices that your call passes",
                "gpusan: error: assertion failed: the kernel ran a trap",
                "  at give_up, code offset 0x20",
            ],
        )

    def test_assertions_on_one_line_are_told_apart_by_their_text(self):
        self.assertIn("gpusan: 3 errors", self.report().stdout)

    def test_sarif_shows_a_librarys_assertion_at_its_launch(self):
        self.report("--sarif=out.sarif", records=[ASSERTION])
        (result,) = json.loads((self.folder / "out.sarif").read_bytes())["runs"][0]["results"]
        places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
        self.assertEqual(result["ruleId"], "assertion")
        self.assertEqual([place["region"]["startLine"] for place in places], [12, 7])

    def test_suppressions(self):
        for rule, left in ("kind=assertion", 0), ("kind=assertion file=Loss.cu line=250", 1), ("access=read", 3):
            (self.folder / "known").write_text(rule)
            self.assertIn(f"gpusan: {left} error", self.report("--suppressions=known").stdout)

    def test_the_lines_that_scripts_look_for(self):
        lines = self.report("--prefix==========").stdout.splitlines()
        self.assertEqual((lines.count("========= Warp assert"), lines.count("========= Trace/breakpoint trap")), (2, 1))


if __name__ == "__main__":
    unittest.main()
