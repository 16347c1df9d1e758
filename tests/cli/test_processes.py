"""Child processes, signals and the terminal."""

import fcntl
import os
import pty
import shlex
import shutil
import signal
import subprocess
import termios
import unittest

from harness import ACTOR, FOUND, CommandTest

QUOTED_ACTOR = shlex.quote(ACTOR)


class Children(CommandTest):
    def test_children_share_one_report(self):
        script = f"{QUOTED_ACTOR} overflow=1 fork overflow=2 & {QUOTED_ACTOR} overflow=1; wait"
        result = self.gpusan_run("--json=report.jsonl", "sh", "-c", script)
        self.assert_result(result, FOUND, "gpusan: 2 errors; 3 launches: 3 checked\n")
        self.assertEqual({record["line"]: record["count"] for record in self.records()[:-1]}, {1: 2, 2: 1})

    def test_no_event_is_lost_among_many_senders(self):
        script = f"for i in 1 2 3 4; do {QUOTED_ACTOR} flood=1000 & done; wait"
        self.assert_result(self.gpusan_run("--json=report.jsonl", "sh", "-c", script), FOUND)
        error, summary = self.records()
        self.assertEqual((error["count"], summary["launches"]["checked"]), (32000, 32000))
        self.assertNotIn("lost_events", summary)

    def test_a_child_that_drops_descriptors_folder_and_environment(self):
        result = self.gpusan_run(ACTOR, "fork", "detach=reused", "overflow=8", "exit=0")
        self.assert_result(result, FOUND, "1 error")
        self.assertEqual((self.folder / "reused").read_bytes(), b"")

    def test_an_orphan_that_ends_soon_is_waited_for(self):
        self.assert_result(self.gpusan_run("sh", "-c", f"{QUOTED_ACTOR} overflow=8 &"), FOUND, "1 error")

    def test_an_orphan_that_stays_is_named_and_left_alone(self):
        process = self.start("sh", "-c", f"exec 3<&0; {QUOTED_ACTOR} await-input flood=1000 say=survived <&3 &")
        self.assertEqual(process.wait(), 0)
        result = self.finish(process, "\n")
        self.assertIn("unchecked: the program left processes running", result.stderr)
        self.assertEqual(result.stdout, "survived\n")

    def test_halt_on_error_ends_every_process(self):
        script = f"sleep 100 & {QUOTED_ACTOR} fork overflow=1 say=child overflow=2; echo parent"
        result = self.gpusan_run("--halt-on-error", "sh", "-c", script)
        self.assert_result(result, FOUND, "gpusan: 1 error; 1 launch: 1 checked\n")
        self.assertEqual(result.stdout, "")

    def test_halt_on_error_spares_a_child_that_gpusan_was_born_with(self):
        script = f"exec 3<&0; cat <&3 & exec {shlex.quote(str(self.gpusan))} --halt-on-error {QUOTED_ACTOR} overflow=1"
        self.gpusan = shutil.which("sh")
        process = self.start("-c", script)
        self.assertEqual(process.wait(), FOUND)
        self.assertEqual(self.finish(process, "alive").stdout, "alive")

    def test_the_program_goes_on_if_gpusan_is_killed(self):
        script = f"echo $GPUSAN_CHANNEL; exec {QUOTED_ACTOR} say=ready await-input flood=2000 say=survived"
        for options in ([], ["--halt-on-error"]):
            process = self.start(*options, "sh", "-c", script)
            self.addCleanup(shutil.rmtree, self.next_line(process.stdout))
            self.assertEqual(self.next_line(process.stdout), "ready")
            process.kill()
            process.wait()
            self.assertEqual(self.finish(process, "\n").stdout, "survived\n")

    def test_nested_gpusan_makes_its_own_report(self):
        inner = self.install("inner")
        script = f"printenv LD_PRELOAD; {QUOTED_ACTOR} overflow=8"
        variable = {"GPUSAN_OPTIONS": "--json=report.jsonl"}
        result = self.gpusan_run(inner, "sh", "-c", script, environment=variable)
        self.assert_result(result, FOUND, "gpusan: 1 error; 1 launch: 1 checked\n")
        self.assertEqual(result.stdout, f"{self.folder}/inner/lib/libgpusan.so\n")
        (outer,) = self.records()
        self.assertIn("a nested gpusan", outer["gaps"][0]["reason"])


class Signals(CommandTest):
    def test_signals_sent_to_gpusan_reach_the_program(self):
        process = self.start(ACTOR, "list-signals", "exit=5")
        self.assertEqual(self.next_line(process.stdout), "ready")
        for number in (signal.SIGINT, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN + 1, signal.SIGTERM):
            process.send_signal(number)
            self.assertEqual(self.next_line(process.stdout), f"{number:d}")
        self.assert_result(self.finish(process), 5, "0 errors")

    def test_a_signal_to_the_whole_group_arrives_once(self):
        process = self.start(ACTOR, "list-signals", preexec_fn=os.setpgrp)
        self.assertEqual(self.next_line(process.stdout), "ready")
        # Real-time signals queue, so a second copy could not merge with the first.
        for send in (os.killpg, os.kill, os.killpg, os.killpg):
            send(process.pid, signal.SIGRTMIN)
            self.assertEqual(self.next_line(process.stdout), f"{signal.SIGRTMIN:d}")
        process.send_signal(signal.SIGRTMIN + 1)
        self.assertEqual(self.next_line(process.stdout), f"{signal.SIGRTMIN + 1}")
        process.terminate()
        self.assertEqual(self.finish(process).stdout, f"{signal.SIGTERM:d}\n")

    def test_a_signal_to_the_programs_parent_reaches_gpusans(self):
        script = f"trap 'echo told' USR1; {shlex.quote(str(self.gpusan))} sh -c 'kill -USR1 $PPID'; true"
        self.gpusan = shutil.which("sh")
        self.assertEqual(self.gpusan_run("-c", script).stdout, "told\n")

    def test_a_signal_that_ends_the_program_still_gives_a_summary(self):
        process = self.start(ACTOR, "use-gpu", "say=ready", "await-input")
        self.assertEqual(self.next_line(process.stdout), "ready")
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(process.stderr.read(), "gpusan: 0 errors; 0 launches\n")

    def test_stopping_gpusan_stops_and_continues_the_job(self):
        process = self.start(ACTOR, "list-signals", preexec_fn=os.setpgrp)
        self.assertEqual(self.next_line(process.stdout), "ready")
        process.send_signal(signal.SIGTSTP)
        self.assertEqual(self.next_line(process.stdout), f"{signal.SIGTSTP:d}")
        self.assertEqual(os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]), signal.SIGTSTP)
        process.send_signal(signal.SIGCONT)
        self.assertEqual(self.next_line(process.stdout), f"{signal.SIGCONT:d}")
        process.terminate()
        self.assert_result(self.finish(process), 0)

    def test_control_c_arrives_once(self):
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.addCleanup(os.close, terminal)
        process = self.start(
            ACTOR,
            "list-signals",
            stdin=terminal,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self.assertEqual(self.next_line(process.stdout), "ready")
        # With gpusan held back, a forwarded copy could not merge with the terminal's own.
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        os.write(keyboard, b"\x03")
        self.assertEqual(self.next_line(process.stdout), f"{signal.SIGINT:d}")
        process.send_signal(signal.SIGCONT)
        process.terminate()
        self.assertEqual(self.finish(process).stdout, f"{signal.SIGTERM:d}\n")

    def test_the_program_inherits_mask_and_dispositions(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

        command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
        plain = subprocess.run(command, capture_output=True, text=True, preexec_fn=prepare).stdout
        result = self.gpusan_run(*command, preexec_fn=prepare)
        self.assertIn("SigBlk", plain)
        self.assertEqual((result.returncode, result.stdout), (0, plain))


if __name__ == "__main__":
    unittest.main()
