"""No output option replaces a file that is not an earlier output of its kind."""

import json
import os
import resource
import unittest

from harness import ACTOR, FAILED, FOUND, HERE, CommandTest

SIM = ["sim", "--workload=stream", "--set=size=64K"]
STUDY = [*SIM, "--scheme=direct", "--model=count"]
# Each kind of output, with a command that writes it to the file "out".
WRITERS = {
    "json": ["--json", "out", ACTOR, "gallery"],
    "text": ["--log-file", "out", ACTOR, "gallery"],
    "sarif": ["--sarif", "out", ACTOR, "gallery"],
    "suppressions": ["--gen-suppressions=out", ACTOR, "gallery"],
    "log": ["clarmor", "-f", "out", "--", ACTOR, "gallery"],
    "times": ["clarmor", "--time_file", "out", "--", ACTOR, "gallery"],
    "trace": ["trace", "-o", "out", "true"],
    "sim json": [*STUDY, "--json=out"],
    "sim csv": [*STUDY, "--csv=out"],
    "sim chart": [*STUDY, "--svg=out"],
}
OTHER_WRITERS = {
    "json": ["report", "--json", "out", HERE / "golden/gallery.jsonl"],
    "sarif": ["report", "--sarif", "out", HERE / "golden/gallery.jsonl"],
    "trace": [*SIM, "--save-trace=out"],
}
PROGRAM = b"\x7fELF\2\1\1\0"
LOOKALIKES = {
    "json": [b'{"type":"error","message":"of another tool"}\n'],
    "text": [b"gpusan: main.o\n\tcc -o $@ $^\n", b"the program's\noutput\ngpusan: 0 errors; 0 launches\n", b"\n"],
    "sarif": [b'{"$schema": "sarif-2.1.0.json", "runs": [{"tool": {"driver": {"name": "other"}}}]}\n'],
    "suppressions": [b"# Mine.\nkind=leak\n", b"kind=leak function=plan # Mine.\n", b"kernel=mine\n"],
    "log": [b"error: mine\n"],
    "times": [b"a, 1.000000, 2.000000, 3.000000\n" * 2],
    "sim chart": [b'<svg xmlns="http://www.w3.org/2000/svg"></svg>\n'],
}


class Files(CommandTest):
    def setUp(self):
        super().setUp()
        self.out = self.folder / "out"
        self.commands = {"gpusan": self.gpusan, "clarmor": self.folder / "tree/bin/clarmor"}
        self.commands["clarmor"].symlink_to("gpusan")

    def command(self, *words, **options):
        is_clarmor = words[0] == "clarmor"
        self.gpusan = self.commands["clarmor" if is_clarmor else "gpusan"]
        return self.gpusan_run(*words[is_clarmor:], **options)

    def names(self):
        return sorted(path.name for path in self.folder.iterdir() if path.name != "tree")

    def assert_replaces(self, words, contents, **options):
        self.out.write_bytes(contents)
        os.utime(self.out, (0, 0))
        result = self.command(*words, **options)
        self.assertIn(result.returncode, (0, FOUND), result.stderr)
        self.assertGreater(self.out.stat().st_mtime, 0)
        return self.out.read_bytes()

    def assert_spares(self, words, contents, status=FAILED, message="would replace", **options):
        self.out.write_bytes(contents)
        names = self.names()
        self.assert_result(self.command(*words, **options), status, message)
        self.assertEqual((self.out.read_bytes(), self.names()), (contents, names))

    def test_each_output_replaces_its_own_kind_and_no_other(self):
        outputs = {kind: self.assert_replaces(words, b"") for kind, words in WRITERS.items()}
        for kind, words in [*WRITERS.items(), *OTHER_WRITERS.items()]:
            with self.subTest(words):
                self.assert_replaces(words, outputs[kind])
                others = [contents for other, contents in outputs.items() if other != kind]
                for contents in [PROGRAM, *LOOKALIKES.get(kind, []), *others]:
                    self.assert_spares(words, contents)

    def test_every_form_of_a_report_can_be_replaced(self):
        for flags in (["--color=always"], ["--tool=memcheck"], ["--prefix=>>", "--xml"], ["--gen-suppressions"]):
            for steps in (["say=clean"], ["overflow=8"], ["red-zones"]):
                self.out.unlink(missing_ok=True)
                self.command("--log-file=out", *flags, ACTOR, *steps)
                self.assert_replaces(WRITERS["text"], self.out.read_bytes())
        variable = {"GPUSAN_OPTIONS": "--log-file=out"}
        log = self.assert_replaces(["clarmor", "-p", "mine ", "true"], b"", environment=variable)
        self.assert_replaces(["clarmor", "-p", "mine ", "true"], log, environment=variable)
        self.assert_replaces(WRITERS["text"], b"========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0 errors\n")
        for kind in ("api-error", "double-free", "use-after-scope", "misaligned", "wild-access", "leak", "assertion"):
            for more in ({}, {"access": "read"}):
                text = self.command("report", "-", text=json.dumps({"type": "error", "kind": kind} | more)).stdout
                self.assertIn("error: ", text)
                self.assert_replaces(WRITERS["text"], text.encode())
        self.assert_replaces(WRITERS["text"], b"gpusan: note: --xml has no effect\n")
        report = (HERE / "golden/gallery.jsonl").read_bytes()
        ordered = "".join(json.dumps(json.loads(line), sort_keys=True) + "\n" for line in report.splitlines())
        for contents in (report[:100], ordered.encode()):
            self.assertEqual(self.assert_replaces(["--json=out", "true"], contents).count(b"\n"), 1)

    def test_a_forgotten_file_name_costs_nothing(self):
        report = (HERE / "golden/gallery.jsonl").read_bytes()
        for name in ("run-0.jsonl", "run-1.jsonl", "run-10.jsonl", "run-a.jsonl", "run-b.jsonl"):
            (self.folder / name).write_bytes(report)
        for option in ("--sarif", "--log-file", "--json"):
            for first, second in (("0", "1"), ("1", "10"), ("a", "b")):
                self.assert_result(self.command("report", option, f"run-{first}.jsonl", f"run-{second}.jsonl"), FAILED)
                self.assertEqual((self.folder / f"run-{first}.jsonl").read_bytes(), report)
        for words in (["--json", "run-all.jsonl"], ["--json", "merged.jsonl"], ["--json=run-0.jsonl"]) * 2:
            self.assert_result(self.command("report", *words, "run-1.jsonl"), FOUND)
        self.assert_spares(["--json", "./out", "input"], PROGRAM)
        self.assert_spares(["true"], PROGRAM, environment={"GPUSAN_OPTIONS": "--sarif out"})

    def test_nothing_changes_unless_the_command_is_valid(self):
        report = (HERE / "golden/gallery.jsonl").read_bytes()
        (self.folder / "script").write_text("#!/absent\n")
        (self.folder / "script").chmod(0o700)
        (self.folder / "link").symlink_to("target")
        outputs = "--json=out", "--log-file=new", "--gen-suppressions=link", "--xml"
        for words, status in (
            ([*outputs, "./absent"], 127),
            ([*outputs, "./script"], 127),
            ([*outputs, "--sarif=absent/x", "true"], FAILED),
            ([*outputs, "--sarif=script", "true"], FAILED),
            ([*outputs, "--sarif=target", "true"], FAILED),
            ([*outputs, "--sarif=tree", "true"], FAILED),
            ([*outputs, "--suppressions=absent", "true"], FAILED),
            (["report", *outputs, "absent"], FAILED),
            (["clarmor", "-l", "--time", "./absent"], 127),
            (["clarmor", "--time", "-f", "script", "true"], FAILED),
        ):
            with self.subTest(words):
                self.assert_spares(words, report, status, "", environment={"GPUSAN_OPTIONS": "--json=out"})

    def test_an_input_is_never_an_output(self):
        report = (HERE / "golden/gallery.jsonl").read_bytes()
        self.out.touch()
        (self.folder / "soft").symlink_to("out")
        os.link(self.out, self.folder / "hard")
        for name in ("soft", "hard"):
            self.assert_spares(["report", "out", f"--json={name}"], report, message="both read")
            self.assert_spares(["--json=out", f"--sarif={name}", "true"], b"", message="the same file")
            self.assert_spares(["--suppressions=out", f"--gen-suppressions={name}", "true"], b"", message="both read")
        for words in (["report", "-"], ["cat"]):
            with self.out.open() as stdin:
                self.assert_spares(["--json=out", *words], report, message="both read", stdin=stdin)

    def test_a_link_stays_a_link_even_if_its_target_is_new(self):
        for words in WRITERS.values():
            self.out.symlink_to("target")
            self.command(*words)
            self.assertTrue(self.out.is_symlink() and self.out.stat().st_size, words)
            self.out.unlink()
            (self.folder / "target").unlink()

    def test_streams_and_pipes_are_written_as_they_are(self):
        os.mkfifo(self.out)
        process = self.start("--json=out", "--sarif=/dev/null", "--gen-suppressions=/dev/null", "true")
        self.assertIn("summary", self.out.read_text())
        self.assert_result(self.finish(process), 0)
        self.assertIn("summary", self.command("--json=-", "true").stdout)
        (self.folder / "log").write_text("mine\n")
        with (self.folder / "log").open("a") as log:
            self.command("--log-file=log", "--json=/dev/stderr", "true", stderr=log)
        self.assertRegex((self.folder / "log").read_text(), '^mine\n{"type":"summary".*\ngpusan: 0 errors')
        self.assertEqual(self.names(), ["log", "out"])

    def test_a_trace_spares_a_file_that_its_program_wrote(self):
        self.assert_result(self.command("trace", "-o", "out", "sh", "-c", "echo mine >out"), FAILED, "would replace")
        self.assertEqual((self.out.read_text(), self.names()), ("mine\n", ["out"]))

    def test_running_out_of_memory_is_called_that(self):
        def limit_memory():
            resource.setrlimit(resource.RLIMIT_AS, (100 << 20, 100 << 20))

        if self.command("--version", preexec_fn=limit_memory).returncode:
            self.skipTest("a sanitizer needs more address space")
        for value in ("[" + "{}," * 1_000_000 + "{}]", '"' + "x" * 40_000_000 + '"'):
            (self.folder / "big").write_text('{"type":"other","value":' + value + "}\n")
            result = self.command("report", "big", "--json=out", preexec_fn=limit_memory)
            self.assertEqual((result.returncode, result.stderr), (FAILED, "gpusan: big: out of memory\n"))
            self.assertEqual(self.names(), ["big"])


if __name__ == "__main__":
    unittest.main()
