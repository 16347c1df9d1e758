"""`gpusan report`."""

import json
import unittest

from harness import ACTOR, FAILED, FOUND, HERE, CommandTest

GALLERY = HERE / "golden/gallery.jsonl"
SUMMARY = {"type": "summary", "version": 1, "errors": 1, "launches": {"checked": 1}}
ERROR = {"type": "error", "kind": "misaligned", "kernel": "k()", "file": "k.cu", "line": 3}


class Report(CommandTest):
    def save(self, name, *records):
        lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
        (self.folder / name).write_text("".join(line + "\n" for line in lines))
        return name

    def test_prints_what_the_run_printed(self):
        run = self.gpusan_run("--json=a", ACTOR, "overflow=8", "stacks")
        result = self.gpusan_run("report", "a", "--json=b")
        self.assertEqual((result.returncode, result.stdout, result.stderr), (FOUND, run.stderr, ""))
        self.assertEqual(self.records("b"), self.records("a"))

    def test_instructions_of_one_place_are_merged_and_suppressed_together(self):
        error = {"type": "error", "kind": "misaligned", "kernel": "k()", "code_offset": 0x40}
        copy, other = error | {"code_offset": 0x60, "first_code_offset": 0x40}, error | {"code_offset": 0x50}
        name = self.save("a", copy, error, other, SUMMARY | {"errors": 3})
        self.gpusan_run("report", "--json=report.jsonl", name)
        self.assertEqual([error["code_offset"] for error in self.records()[:-1]], [0x60, 0x50])
        (self.folder / "known").write_text("kernel=k code_offset=0x40\n")
        self.gpusan_run("report", "--suppressions=known", "--json=report.jsonl", name)
        self.assertEqual([error["code_offset"] for error in self.records()[:-1]], [0x50])

    def test_the_same_place_once_with_its_counts_added(self):
        self.gpusan_run("--json=a", ACTOR, "overflow=8", "overflow=9", "gallery")
        self.gpusan_run("--json=b", ACTOR, "overflow=9", "overflow=10", "gallery")
        result = self.gpusan_run("report", "--json=report.jsonl", "a", "b")
        self.assertIn("gpusan: 8 errors; 22 launches: 6 checked, 16 unchecked\n", result.stdout)
        *errors, summary = self.records()
        self.assertEqual(
            [(e["line"], e["count"]) for e in errors if e.get("line", 0) >= 8], [(8, 513), (9, 2), (10, 1)]
        )
        self.assertEqual([e["leaked_bytes"] for e in errors if e["kind"] == "leak"], [2048])
        self.assertEqual([len(gap["kernels"]) for gap in summary["gaps"]], [7, 1])

    def test_a_race_inside_a_package_shows_where_its_uses_are(self):
        def stack(inner, outer=7):
            return [{"file": "cache.py", "line": inner, "system": True}, {"file": "main.py", "line": outer}]

        def render(used):
            error = {"kind": "use-after-free", "stream": "default", "stack": stack(10)}
            reuse = {"stream": "0x50", "used": used}
            return self.gpusan_run("report", self.save("a", ERROR | error | {"reuse": reuse}, SUMMARY)).stdout

        streams = "  the new use is in stream 0x50, which does not wait for the old one in the default stream\n"
        self.assertIn(
            f"{streams}    the old use is at cache.py:10\n    the new use is at cache.py:20\n", render(stack(20))
        )
        self.assertIn(f"  and used at main.py:8\n{streams}gpusan: ", render(stack(20, 8)))

    def test_clean_reports_pass(self):
        self.gpusan_run("--json=a", ACTOR, "use-gpu")
        result = self.gpusan_run("report", "a", "-", text=(self.folder / "a").read_text())
        self.assertEqual((result.returncode, result.stdout), (0, "gpusan: 0 errors; 0 launches\n"))

    def test_unknown_fields_and_records_are_kept(self):
        self.save("a", ERROR | {"shard": 0}, {"type": "note", "text": "hello"}, SUMMARY | {"node": "n1"})
        self.save("b", ERROR | {"shard": 1, "ticket": [7]}, SUMMARY)
        result = self.gpusan_run("report", "a", "b", "--json=report.jsonl")
        self.assertIn("  at k.cu:3 in k()\n  seen 2 times\n", result.stdout)
        error, note, summary = self.records()
        self.assertEqual(error, ERROR | {"shard": 0, "ticket": [7], "count": 2})
        self.assertEqual((note["text"], summary["node"]), ("hello", "n1"))

    def test_a_report_cut_short_says_so_and_never_passes(self):
        whole = json.dumps(ERROR) + "\n" + json.dumps(SUMMARY)
        joined = json.dumps(ERROR) + "\n" + whole
        for text, status in (("", FAILED), (whole[:20], FAILED), (whole[:-5], FOUND), (joined, FOUND)):
            (self.folder / "a").write_text(text)
            result = self.gpusan_run("report", "a", "--json=b")
            self.assertEqual((result.returncode, result.stderr), (status, ""))
            self.assertIn("incomplete: a was cut short", result.stdout)
            self.assertEqual(self.gpusan_run("report", "b").stdout, result.stdout)

    def test_bad_lines_are_named_and_the_rest_is_read(self):
        self.save("a", "", "warning: low disk", ERROR | {"count": "2"}, ERROR, "{}", SUMMARY | {"version": 2})
        result = self.gpusan_run("report", "a")
        self.assertEqual(result.returncode, FAILED)
        expected = (
            "2: this is not JSON",
            '3: "count" must hold a whole',
            "5: this is not a",
            "6: the report has version",
        )
        for line, start in zip(result.stderr.splitlines(), expected, strict=True):
            self.assertTrue(line.startswith(f"gpusan: a: line {start}"), line)
        self.assertIn("gpusan: 1 error;", result.stdout)

    def test_a_missing_error_record_is_noticed(self):
        self.save("a", ERROR | {"type": "Error"}, SUMMARY)
        self.assert_result(self.gpusan_run("report", "a"), FAILED, 'gpusan: a: line 2: the summary has "errors":1')

    def test_reports_as_editors_and_jq_save_them(self):
        text = GALLERY.read_text()
        records = [json.loads(line) for line in text.splitlines()]
        expected = self.gpusan_run("report", GALLERY).stdout
        self.assertIn("gpusan: 6 errors", expected)
        for variant in (
            "\ufeff" + text.replace("\n", "\r\n"),
            text.replace("\n", "\r"),
            text.replace("\n", " \n\n").rstrip(),
            "\n".join(json.dumps(record, indent=2, sort_keys=True) for record in records),
            json.dumps(records),
        ):
            (self.folder / "a").write_bytes(variant.encode())
            self.assertEqual(self.gpusan_run("report", "a").stdout, expected)
        (self.folder / "a").write_text(text, encoding="utf-16")
        self.assert_result(self.gpusan_run("report", "a"), FAILED, "save it as UTF-8")

    def test_files_that_cannot_be_used(self):
        self.assert_result(self.gpusan_run("report", "absent"), FAILED, "gpusan: absent: No such file")
        self.assert_result(self.gpusan_run("report", "tree"), FAILED, "gpusan: tree: Is a directory")
        self.assert_result(self.gpusan_run("report", ACTOR), FAILED, "too many bad lines")
        self.save("a", ERROR, SUMMARY)
        self.assert_result(self.gpusan_run("report", "a", "--json=./a"), FAILED, "both read and overwritten")
        self.assertEqual(self.records("a"), [ERROR, SUMMARY])


if __name__ == "__main__":
    unittest.main()
