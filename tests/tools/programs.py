"""Runs a program for a test, plainly or under gpusan."""

import subprocess
import tempfile
from pathlib import Path

from reports import read_report

TIMED_OUT = 124
GRACE_SECONDS = 2


def run(*command, status=None, timeout=None, may_time_out=False, input=None, **options):
    """Returns the ended process, with its output as text. Other options go to Popen.

    The test fails if the program does not end with `status`, where that is given. It also fails if the program runs
    past `timeout` seconds, unless it `may_time_out`: then the status is TIMED_OUT.
    """
    usual = {"stdin": None if input is None else subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **usual | options) as process:
        try:
            output = process.communicate(input, timeout)
        except subprocess.TimeoutExpired:
            output = stop(process)
            process.returncode = TIMED_OUT
            assert may_time_out, f"{command} did not end in {timeout} seconds:\n{output[1]}"
    said = "".join(filter(None, output))
    assert status in (None, process.returncode), f"{command} gave status {process.returncode}:\n{said}"
    return subprocess.CompletedProcess(command, process.returncode, *output)


def stop(process):
    """Returns the output so far. SIGTERM comes first, because gpusan passes it on to its program."""
    process.terminate()
    try:
        return process.communicate(timeout=GRACE_SECONDS)
    except subprocess.TimeoutExpired as expired:
        process.kill()
        process.wait()
        return [(stream or b"").decode(errors="replace") for stream in (expired.stdout, expired.stderr)]


def run_gpusan(gpusan, *arguments, may_break=False, **options):
    """Returns the ended process, and the errors and the summary of its report.

    A runner that counts a hang or a crash as one failure, and goes on, says that the run `may_break`.
    """
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.jsonl")
        result = run(gpusan, f"--json={report}", *arguments, may_time_out=may_break, **options)
        try:
            return result, *read_report(report, may_be_cut=may_break)
        except (OSError, ValueError) as error:
            raise AssertionError(f"{result.args} gave status {result.returncode}:\n{result.stderr}") from error
