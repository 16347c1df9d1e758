"""What the tests of the command share. CTest names the built programs in the environment."""

import os
import select
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from reports import read_records

HERE = Path(__file__).resolve().parent
ACTOR = os.environ["ACTOR"]
FOUND, FAILED, SKIPPED = 66, 125, 77
PATIENCE_SECONDS = 60


def line_with(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1) if text in line)


class CommandTest(unittest.TestCase):
    """Each test gets its own folder, with a copy of gpusan whose library needs no GPU."""

    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp()).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.gpusan = self.install("tree")
        unwanted = ("GPUSAN_OPTIONS", "GPUSAN_CHANNEL", "NO_COLOR", "LD_PRELOAD", "ASAN_OPTIONS")
        self.environment = {name: value for name, value in os.environ.items() if name not in unwanted}

    def install(self, name, library=os.environ["IDLE_LIBRARY"]):
        tree = self.folder / name
        (tree / "bin").mkdir(parents=True)
        (tree / "lib").mkdir()
        shutil.copy(library, tree / "lib" / "libgpusan.so")
        return shutil.copy(os.environ["GPUSAN"], tree / "bin" / "gpusan")

    def start(self, *arguments, environment=None, **options):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [self.gpusan, *arguments],
            cwd=self.folder,
            env=self.environment | (environment or {}),
            encoding="utf-8",
            **streams | options,
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, text=None):
        stdout, stderr = process.communicate(text, timeout=PATIENCE_SECONDS)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)

    def gpusan_run(self, *arguments, text=None, **options):
        return self.finish(self.start(*arguments, **options), text)

    def next_line(self, stream):
        """Reads without buffering, so that it can be mixed with `finish`."""
        line = b""
        while not line.endswith(b"\n"):
            self.assertTrue(select.select([stream], [], [], PATIENCE_SECONDS)[0], "no output came")
            byte = os.read(stream.fileno(), 1)
            self.assertTrue(byte, f"the stream ended after {line}")
            line += byte
        return line.decode().rstrip()

    def records(self, name="report.jsonl"):
        return read_records(self.folder / name)

    def assert_result(self, result, status, stderr_part=""):
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(stderr_part, result.stderr)
