"""Starting the program, and the exit status."""

import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

from harness import ACTOR, FAILED, FOUND, CommandTest

NO_GPU_CALL = "gpusan: 0 errors; no GPU call was seen, so nothing was checked\n"
if os.environ["CHECKS_CUDA"] == "0":
    NO_GPU_CALL += (
        "  unchecked: this gpusan was built without CUDA's headers, so it sees no CUDA call\n"
        "    hint: install the CUDA toolkit, 12.8 or later, and build gpusan again\n"
    )


class ExitStatus(CommandTest):
    def test_is_the_programs_own_without_errors(self):
        for status in (0, 3, 66, 127):
            result = self.gpusan_run(ACTOR, f"exit={status}")
            self.assertEqual((result.returncode, result.stderr), (status, NO_GPU_CALL))

    def test_is_66_after_an_error_however_the_program_ends(self):
        for ending in ("say=bye", "exit=0", "exit=3", f"signal={signal.SIGSEGV:d}", f"signal={signal.SIGKILL:d}"):
            result = self.gpusan_run("--json=report.jsonl", ACTOR, "overflow=8", ending)
            self.assert_result(result, FOUND, "gpusan: 1 error; 1 launch: 1 checked\n")
            self.assertEqual([record["type"] for record in self.records()], ["error", "summary"])

    def test_can_be_chosen(self):
        self.assert_result(self.gpusan_run("--error-exitcode", "9", ACTOR, "overflow=8"), 9)
        self.assert_result(self.gpusan_run("--error-exitcode=0", ACTOR, "overflow=8", "exit=4"), 4, "1 error")

    def test_death_by_signal_is_passed_on_without_a_second_core(self):
        for number in (signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE):
            process = self.start("sh", "-c", f"kill -{number:d} $$")
            _, status = os.waitpid(process.pid, 0)
            self.assertEqual((os.WTERMSIG(status), os.WCOREDUMP(status)), (number, False))
            self.assertEqual(process.stderr.read(), NO_GPU_CALL)

    def test_program_that_cannot_be_found_or_run(self):
        self.assert_result(self.gpusan_run("./absent"), 127, "gpusan: cannot run ./absent: No such file")
        (self.folder / "data").write_text("")
        self.assert_result(self.gpusan_run("./data"), 126, "gpusan: cannot run ./data: Permission denied")
        (self.folder / "data").chmod(0o700)
        self.assert_result(self.gpusan_run("data"), 127, "write ./data")

    def test_misuse(self):
        self.assert_result(self.gpusan_run(), FAILED, "no program to run")
        self.assert_result(self.gpusan_run("--fast", "true"), FAILED, "unknown option '--fast'")
        result = self.gpusan_run("--json=absent/report.jsonl", ACTOR, "say=ran")
        self.assert_result(result, FAILED, "cannot write to absent/report.jsonl")
        self.assertEqual(result.stdout, "")
        self.assert_result(self.gpusan_run("--json=same", "--log-file=./same", "true"), FAILED, "the same file")

    def test_a_lost_event_never_passes(self):
        result = self.gpusan_run("--json=report.jsonl", ACTOR, "too-much")
        self.assert_result(result, FAILED, "1 message from the program was lost")
        self.assertEqual(self.records()[0]["lost_events"], 1)

    def test_a_process_that_cannot_reach_the_channel_never_passes(self):
        result = self.gpusan_run("sh", "-c", f'rm "$GPUSAN_CHANNEL/events"; "{ACTOR}" overflow=8')
        self.assert_result(result, FAILED, "errors may be missing")

    def test_an_unwritten_report_never_passes(self):
        for option in ("--json=/dev/full", "--log-file=/dev/full"):
            self.assert_result(self.gpusan_run(option, "true"), FAILED, "No space left on device")


class Streams(CommandTest):
    def test_input_output_and_arguments_are_the_programs_own(self):
        result = self.gpusan_run("sh", "-c", 'cat; echo "$@"', "sh", "--json=x", "report", "--", text="in\n")
        self.assertEqual(result.stdout, "in\n--json=x report --\n")

    def test_the_program_gets_no_extra_descriptors(self):
        command = ["ls", "/proc/self/fd"]
        plain = subprocess.run(command, capture_output=True, text=True).stdout
        self.assertEqual(self.gpusan_run("--json=a", "--log-file=b", *command).stdout, plain)

    def test_closed_standard_error(self):
        script = "test ! -e /proc/self/fd/2"
        result = self.gpusan_run("--json=report.jsonl", "sh", "-c", script, preexec_fn=lambda: os.close(2))
        self.assertEqual(result.returncode, 0)
        self.assertEqual([record["type"] for record in self.records()], ["summary"])

    def test_standard_error_that_nobody_reads(self):
        reading, writing = os.pipe()
        os.close(reading)
        result = self.gpusan_run("--json=report.jsonl", ACTOR, "overflow=8", "flood=100", "say=end", stderr=writing)
        os.close(writing)
        self.assertEqual((result.returncode, result.stdout, self.records()[0]["count"]), (FOUND, "end\n", 801))


class Environment(CommandTest):
    def test_settings_reach_the_program_and_the_command_line_wins(self):
        defaults = "leak_check=0 rewrite_kernels=1 native_allocator=0 halt_on_error=0\n"
        self.assertEqual(self.gpusan_run(ACTOR, "settings").stdout, defaults)
        variable = {"GPUSAN_OPTIONS": "--mode=exact --leak-check full --json 'my report' --halt-on-error"}
        result = self.gpusan_run("--mode=guard", "--allocator=native", ACTOR, "settings", environment=variable)
        self.assertEqual(result.stdout, "leak_check=1 rewrite_kernels=0 native_allocator=1 halt_on_error=1\n")
        self.assertEqual(self.records("my report")[0]["errors"], 0)

    def test_without_gpusan_the_sender_does_nothing(self):
        result = subprocess.run([ACTOR, "overflow=8", "settings"], env=self.environment, capture_output=True)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, b"not under gpusan\n", b""))

    def test_users_variables_are_kept(self):
        mine = {"LD_PRELOAD": "libm.so.6 libz.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0:verbosity=0"}
        result = self.gpusan_run("printenv", "LD_PRELOAD", "ASAN_OPTIONS", environment=mine)
        expected = [
            f"{self.folder}/tree/lib/libgpusan.so:libm.so.6:libz.so.1",
            mine["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
        ]
        self.assertEqual(result.stdout.splitlines(), expected)

    def test_a_moved_tree_preloads_its_own_library(self):
        for name in ("moved", "with space", "with:colon", "$ORIGIN"):
            self.gpusan = self.install(name)
            result = self.gpusan_run("cat", "/proc/self/maps")
            self.assertIn(f"{self.folder}/{name}/lib/libgpusan.so", result.stdout)
            self.assertEqual(result.stderr, NO_GPU_CALL)

    def test_missing_library(self):
        (self.folder / "tree/lib/libgpusan.so").unlink()
        self.assert_result(self.gpusan_run("true"), FAILED, "tree/lib/libgpusan.so is missing")

    def test_the_channel_is_private_and_is_removed(self):
        self.gpusan = self.install("with space")
        mode, folder = self.gpusan_run("sh", "-c", 'stat -c "%a %n" "$GPUSAN_CHANNEL"').stdout.split()
        self.assertEqual(mode, "700")
        self.assertFalse(Path(folder).exists())

    def test_static_program_is_named_as_unchecked(self):
        source = "int main(void) { return 7; }"
        command = [os.environ["CC"], "-static", "-xc", "-", "-o", self.folder / "static"]
        subprocess.run(command, input=source, text=True, check=True)
        result = self.gpusan_run("static", environment={"PATH": str(self.folder)})
        self.assert_result(result, 7, "gpusan: warning: static is statically linked")
        self.assertIn("  unchecked: static is statically linked", result.stderr)

    def test_setgid_program_is_named_as_unchecked(self):
        groups = {1} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
        if not groups:
            self.skipTest("this user has no other group")
        program = self.folder / "privileged"
        program.write_bytes(Path("/bin/true").read_bytes())
        os.chown(program, -1, min(groups))
        program.chmod(0o2700)
        self.assert_result(self.gpusan_run(program), 0, "is setuid or setgid")

    def test_help_and_version(self):
        self.assertRegex(self.gpusan_run("--version").stdout, r"^gpusan \d+\.\d+\.\d+\n$")
        result = self.gpusan_run("--help")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        manual = (Path(__file__).resolve().parents[2] / "docs/reference/commands.md").read_text()
        options = re.findall(r"^  (?:-., )?(--[\w-]+)", result.stdout, re.M)
        self.assertIn("--leak-check", options)
        self.assertEqual([option for option in options if f"`{option}" not in manual], [])


if __name__ == "__main__":
    unittest.main()
