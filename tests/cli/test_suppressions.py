"""Files of suppressions, and what they match."""

import unittest

from harness import ACTOR, FAILED, FOUND, CommandTest

RULES = "# known\nkind=out-of-bounds kernel='fill(int*, int)' line=8\n\nkind=leak file=other.cu # gone\n"


class Suppressions(CommandTest):
    def run_with(self, rules, *steps, flags=()):
        (self.folder / "known").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
        return self.gpusan_run("--suppressions=known", *flags, ACTOR, *(steps or ["overflow=8"]))

    def test_each_part_must_match(self):
        for rule in ("kind=*", "access=write", "kernel=fill", "kernel=f*l", "kernel=_Z4fillPii", "function=fill"):
            self.assert_result(self.run_with(rule), 0, "suppressed: 1 occurrence")
        for rule in ("kernel=?ill", "kernel=fi[kl]l", "kernel=fill*", "kernel=*ill"):
            self.assert_result(self.run_with(rule), 0, "suppressed: 1 occurrence")
        for rule in ("kernel=fill?", "kernel=fills", "kernel=g*", "kernel=fi[k]l"):
            self.assert_result(self.run_with(rule), FOUND, "the suppression at known:1 matched nothing")
        for rule in ("kind=leak", "access=read", "kernel=fil", "file=ill.cu", "file=fill.cu line=9", "call=cu*"):
            self.assert_result(self.run_with(rule), FOUND, "the suppression at known:1 matched nothing")

    def test_a_file_means_the_same_however_it_was_saved(self):
        wanted = self.run_with(RULES, "overflow=8", "overflow=9")
        self.assert_result(wanted, FOUND, "1 error; 2 launches")
        self.assertIn("known:4 matched nothing", wanted.stderr)
        for saved in (
            "\ufeff" + RULES.replace("\n", "\r\n"),
            RULES.replace("\n", "\r").rstrip(),
            "  " + RULES.replace("\n", " \t\n\u00a0").replace("=", " = "),
            RULES.replace("kind=leak", 'Kind="LEAK"'),
        ):
            self.assertEqual(self.run_with(saved, "overflow=8", "overflow=9").stderr, wanted.stderr)

    def test_a_wrong_line_is_named_and_nothing_runs(self):
        for line, message in (
            ("kind=overflow", "kind takes out-of-bounds|"),
            ("leak", "'leak' is not KEY=VALUE"),
            ("kernal=fill", "'kernal' is not one of"),
            ("kernel= file=a.cu", "kernel needs a value"),
            ("kernel=fill(int*, int)", "only spaces may stand between the parts"),
            ("kernel='fill", "a quote is not closed"),
            ("line=8x", "line takes a number"),
            ("kind=leak kind=leak", "kind is given twice"),
        ):
            result = self.run_with(f"# first\r\n\r\n{line}\r\n", "say=ran")
            self.assert_result(result, FAILED, f"gpusan: known: line 3: {message}")
            self.assertEqual(result.stdout, "")
        self.assert_result(self.run_with(RULES.encode("utf-16")), FAILED, "save it as UTF-8")
        self.assert_result(self.run_with("line=1\n" * 10001), FAILED, "line 10001: there are more than")
        self.assert_result(self.run_with("#" * (2 << 20)), FAILED, "larger than the limit of 1 MiB")
        self.assert_result(self.gpusan_run("--suppressions=absent", "true"), FAILED, "absent: No such file")

    def test_what_is_generated_matches_whatever_the_names(self):
        steps = ["gallery", "red-zones", "machine-code", "stacks", b"named=a 'b\" [c]\\ \n#=\xff\xc3\xa9\x1b[0m"]
        result = self.gpusan_run("--gen-suppressions", ACTOR, *steps)
        printed = [line.strip() for line in result.stderr.splitlines() if line.startswith("    kind=")]
        self.gpusan_run("--gen-suppressions=made", ACTOR, *steps)
        made = (self.folder / "made").read_text()
        self.assertEqual(made.splitlines(), list(dict.fromkeys(printed)))
        result = self.run_with(made, *steps)
        self.assert_result(result, 0, "gpusan: 0 errors")
        self.assertNotIn("matched nothing", result.stderr)
        self.assert_result(self.run_with(made, "named=other"), FOUND)

    def test_the_file_is_never_overwritten(self):
        self.assert_result(self.run_with(RULES, flags=["--gen-suppressions=known"]), FAILED, "read and overwritten")
        self.assertEqual((self.folder / "known").read_text(), RULES)

    def test_halt_on_error_waits_for_one_that_counts(self):
        result = self.run_with(RULES, "overflow=8", "say=on", "overflow=9", "say=no", flags=["--halt-on-error"])
        self.assertEqual((result.returncode, result.stdout), (FOUND, "on\n"))

    def test_in_merged_reports_one_use_is_enough(self):
        self.run_with("line=8\nline=9\nline=10", "overflow=8", "overflow=7", flags=["--json=a"])
        self.run_with("line=8\nline=9\nline=10", "overflow=9", flags=["--json=b"])
        (self.folder / "later").write_text("line=7")
        result = self.gpusan_run("report", "--suppressions=later", "a", "b")
        self.assertEqual((result.returncode, result.stdout.count("matched nothing")), (0, 1))
        self.assertIn("suppressed: 3 occurrences\n  note: the suppression at known:3", result.stdout)


if __name__ == "__main__":
    unittest.main()
