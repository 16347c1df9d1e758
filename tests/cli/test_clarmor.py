"""gpusan under the name clarmor."""

import csv
import os
import signal
import unittest
from pathlib import Path

from harness import ACTOR, FAILED, CommandTest

MISUSE, NO_COMMAND, HALTED = 2, 255, 255
LOG = "buffer_overflow_detector.out"


class ClarmorTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.gpusan = self.gpusan.with_name("clarmor")
        self.gpusan.symlink_to("gpusan")
        (self.folder / "actor").symlink_to(ACTOR)
        (self.folder / "sub dir").mkdir()
        self.environment = {name: value for name, value in self.environment.items() if not name.startswith("CLARMOR_")}

    def clarmor(self, *arguments, **variables):
        return self.gpusan_run(*arguments, environment=variables)

    def read(self, name):
        return (self.folder / name).read_text()

    def write_script(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o700)


class Flags(ClarmorTest):
    def test_the_build_provides_the_name(self):
        self.assertEqual(os.readlink(Path(os.environ["GPUSAN"]).with_name("clarmor")), "gpusan")

    def test_settings(self):
        def settings(*flags, **variables):
            return self.clarmor(*flags, "actor settings opencl-settings", **variables).stdout.split()

        defaults = {"rewrite_kernels=0", "halt_on_error=0", "skip_host_calls=0", "comparison=auto"}
        self.assertLess(defaults, set(settings()))
        self.assertLess(defaults, set(settings("-t", "-c", "", CLARMOR_EXIT_ON_OVERFLOW="0", CLARMOR_DEVICE_SELECT="")))
        for setting, flags, variables in [
            ("halt_on_error=1", ["-e"], {}),
            ("halt_on_error=1", [], {"CLARMOR_EXIT_ON_OVERFLOW": "1"}),
            ("skip_host_calls=1", ["--no_api_check"], {}),
            ("skip_host_calls=1", [], {"CLARMOR_DISABLE_API_CHECK": "1"}),
            ("comparison=device", ["-c", "1"], {"CLARMOR_DEVICE_SELECT": "2"}),
            ("comparison=host", [], {"CLARMOR_DEVICE_SELECT": "2", "GPUSAN_OPTIONS": "--compare-on=device"}),
            ("leak_check=1", [], {"GPUSAN_OPTIONS": "--leak-check=full"}),
            ("rewrite_kernels=1", [], {"GPUSAN_OPTIONS": "--mode=exact"}),
        ]:
            self.assertIn(setting, settings(*flags, **variables))

    def test_the_forms_of_argparse(self):
        for form in ("-e -x 9", "-ex9", "-tex 9", "-e -x=9", "--exit --err=9", "-e --error_exitcode -247", "-ex0x9"):
            self.assert_result(self.clarmor(*form.split(), "actor", "overflow=8"), 9)
        self.assert_result(self.clarmor("actor", "overflow=8", "-ex", "9"), 9)
        self.assert_result(self.clarmor("-r", "actor", "overflow=8", "-ex", "9"), 9)

    def test_misuse_runs_nothing(self):
        for flags, message in [
            ("-ez", "unknown flag in '-ez'"),
            ("--json=report", "unknown flag '--json'"),
            ("--lo", "'--lo' could be --log or --logfile"),
            ("--log=yes", "--log takes no value"),
            ("-f -e", "--logfile needs a value"),
            ("-x 256", "--error_exitcode takes a number from -255 to 255, not '256'"),
            ("-c gpu", "--device_select takes a number from 0 to 2, not 'gpu'"),
            ("echo -n", "a flag splits the command before 'echo ran'"),
        ]:
            result = self.clarmor(*flags.split(), "echo ran")
            self.assert_result(result, MISUSE, f"clARMOR: {message}")
            self.assertEqual(result.stdout, "")
        self.assert_result(self.clarmor("-x"), MISUSE, "needs a value")
        self.assert_result(self.clarmor("true", CLARMOR_EXIT_ON_OVERFLOW="yes"), MISUSE, "CLARMOR_EXIT_ON_OVERFLOW")
        self.assert_result(self.clarmor("true", GPUSAN_OPTIONS="--fast"), MISUSE, "GPUSAN_OPTIONS: unknown option")

    def test_flags_without_meaning_get_one_note(self):
        flags = ["-m", "1", "-m2", "--perf_stat=4", "--perf_file=p", "-d", "/opt", "-b", "x", "-g", "y", "--use_pdb"]
        result = self.clarmor(*flags, "actor use-gpu say=ran", CLARMOR_ROCM_HAWAII="1")
        note, summary = result.stderr.splitlines()
        self.assertEqual(
            note.split(": ")[-1],
            "CLARMOR_ROCM_HAWAII, --gpu_method, --perf_stat, --perf_file, --detector_path, --benchmark, --group, "
            "--use_pdb",
        )
        self.assertEqual((result.returncode, result.stdout, summary), (0, "ran\n", "clARMOR: 0 errors; 0 launches"))

    def test_help_and_version(self):
        self.assertIn("  -x, --error_exitcode N ", self.clarmor("-h").stdout)
        self.assertRegex(self.clarmor("-v").stdout, r"^gpusan \d")


class Command(ClarmorTest):
    def test_a_shell_reads_the_joined_words(self):
        self.assertEqual(self.clarmor("actor 'say=a  b' | tr a c; echo $((1 + 2))").stdout, "c  b\n3\n")
        self.assertEqual(self.clarmor("--", "echo", "-n", "a  b", "--", "-e").stdout, "a b -- -e")
        self.assertEqual(self.clarmor("--", "WORD=set", "printenv", "WORD").stdout, "set\n")
        self.assert_result(self.clarmor("exit 7"), 7)
        self.assert_result(self.clarmor("absent"), 127, "absent: not found")

    def test_signals_reach_a_plain_command(self):
        process = self.start("actor list-signals")
        self.assertEqual(self.next_line(process.stdout), "ready")
        process.terminate()
        result = self.finish(process)
        self.assertEqual((result.returncode, result.stdout), (0, f"{signal.SIGTERM:d}\n"))

    def test_working_directory(self):
        for name in ("sub dir", "a:b';$(c)"):
            (self.folder / name).mkdir(exist_ok=True)
            self.write_script(f"{name}/true", "pwd")
            self.assertEqual(self.clarmor("-w", name, "true").stdout, f"{self.folder / name}\n")
        self.assert_result(self.clarmor("-w", "absent", "true"), FAILED, "cannot run in absent: No such file")

    def test_gdb_gets_the_command(self):
        self.write_script("gdb", 'printf "[%s]" "$@"; shift; exec "$@" >/dev/null')
        result = self.clarmor("--use_gdb", "--", "actor", "overflow=8")
        self.assert_result(result, 0, "1 error")
        self.assertEqual(result.stdout, "[--args][actor][overflow=8]")
        self.assertEqual(self.clarmor("--use_gdb", "actor 'say=a b'").stdout, "[--args][actor][say=a b]")


class ExitStatus(ClarmorTest):
    def test_errors_leave_the_commands_own(self):
        self.assert_result(self.clarmor("actor overflow=8"), 0, "1 error")
        self.assert_result(self.clarmor("-x", "9", "actor overflow=8 exit=4"), 4, "1 error")
        self.assert_result(self.clarmor(f"actor signal={signal.SIGSEGV:d}"), -signal.SIGSEGV)
        self.assert_result(self.clarmor("-ex9", "actor exit=4"), 4)

    def test_exit_on_overflow(self):
        command = "actor overflow=8 say=went-on; echo went on"
        for status, flags, variables in [
            (HALTED, ["-e"], {}),
            (0, ["-e", "-x", "0"], {}),
            (9, ["-x", "9"], {"CLARMOR_EXIT_ON_OVERFLOW": "1", "CLARMOR_ERROR_EXITCODE": "8"}),
            (8, ["-e"], {"CLARMOR_ERROR_EXITCODE": "8", "GPUSAN_OPTIONS": "--error-exitcode=7"}),
        ]:
            result = self.clarmor(*flags, command, **variables)
            self.assert_result(result, status, "1 error")
            self.assertEqual(result.stdout, "")

    def test_gpusans_own_option_fails_a_run_without_halting_it(self):
        result = self.clarmor("actor overflow=8 say=went-on", GPUSAN_OPTIONS="--error-exitcode=7")
        self.assertEqual((result.returncode, result.stdout), (7, "went-on\n"))

    def test_no_command(self):
        for flags in ([], ["-e", "--"], [""], ["-b", "lud"]):
            self.assert_result(self.clarmor(*flags), NO_COMMAND, "clARMOR: no command to run")

    def test_a_lost_event_never_passes(self):
        self.assert_result(self.clarmor("actor too-much"), FAILED, "was lost")


class Output(ClarmorTest):
    def test_every_line_has_the_prefix(self):
        bare = self.clarmor("-p", "", "actor gallery").stderr.splitlines()
        self.assertTrue(bare[0].startswith("error: ") and bare[1].startswith("  at "), bare)
        for prefix, flags, variables in [
            ("clARMOR: ", [], {}),
            ("--> %s ", ["-p", "--> %s "], {"CLARMOR_LOG_PREFIX": "loses"}),
            ("\\x1b[2J\\x0a", [], {"CLARMOR_LOG_PREFIX": "\033[2J\n"}),
        ]:
            lines = self.clarmor(*flags, "actor gallery", **variables).stderr.splitlines()
            self.assertEqual(lines, [prefix + line for line in bare])

    def test_the_log_is_a_plain_copy_with_a_total(self):
        command = "actor overflow=8 overflow=8 overflow=9"
        bare = self.clarmor("-p", "", command).stderr
        result = self.clarmor("-l", command, GPUSAN_OPTIONS="--color=always")
        self.assertIn("clARMOR: \033[1;31merror: ", result.stderr)
        self.assertEqual(self.read(LOG), bare + "Found a total of 3 errors.\n")

    def test_where_files_go(self):
        def files_made(*flags, **variables):
            before = set(self.folder.rglob("*"))
            self.assert_result(self.clarmor("-w", "sub dir", *flags, "../actor overflow=8", **variables), 0, "1 error")
            return {str(path.relative_to(self.folder)) for path in set(self.folder.rglob("*")) - before}

        self.assertEqual(files_made(), set())
        self.assertEqual(files_made("-l", "--time"), {f"sub dir/{LOG}", "sub dir/time_file.csv"})
        self.assertEqual(files_made("-lf", "log", "--time_file=times"), {"sub dir/log", "times"})
        self.assertEqual(files_made(CLARMOR_LOG_LOCATION="inherited"), {"sub dir/inherited"})
        self.assertEqual(files_made("-f", "flag", CLARMOR_LOG_LOCATION="loses"), {"sub dir/flag"})
        self.assertEqual(files_made(GPUSAN_OPTIONS="--json=report.jsonl"), {"report.jsonl"})
        self.assertEqual([record["type"] for record in self.records()], ["error", "summary"])

    def test_a_nested_clarmor_leaves_the_log_alone(self):
        self.clarmor("actor overflow=8; tree/bin/clarmor true", CLARMOR_LOG_LOCATION="log")
        self.assertTrue(self.read("log").startswith("error: out-of-bounds"), self.read("log"))

    def test_files_that_cannot_be_written(self):
        for flags, variables, message in [
            (["-f", "absent/log"], {}, "cannot write to absent/log"),
            (["--time_file", "absent/times"], {}, "cannot write to absent/times"),
            (["-f", "same", "--time_file", "./same"], {}, "cannot both go to ./same"),
            (["-f", "same"], {"GPUSAN_OPTIONS": "--json=same"}, "--json and --logfile name the same file"),
        ]:
            result = self.clarmor(*flags, "echo ran", **variables)
            self.assert_result(result, FAILED, message)
            self.assertEqual(result.stdout, "")
        for flag in ("--logfile", "--time_file"):
            self.assert_result(self.clarmor(flag, "/dev/full", "true"), FAILED, "No space left")

    def test_times_are_one_row_of_csv(self):
        for command in ("actor exit=3", 'echo "a, b"\nexit 3'):
            self.assert_result(self.clarmor("--time", command), 3)
            with open(self.folder / "time_file.csv", newline="") as file:
                [[label, *times]] = csv.reader(file)
            self.assertEqual(label, command)
            self.assertRegex(",".join(times), r"^( \d+\.\d{6},?){3}$")


if __name__ == "__main__":
    unittest.main()
