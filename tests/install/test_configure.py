#!/usr/bin/env python3
"""The product's targets configure no test, so they work in a tree that has none."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

with tempfile.TemporaryDirectory() as name:
    tree = Path(name)
    for part in ("src", "cmake"):
        shutil.copytree(ROOT / part, tree / part)
    for part in ("CMakeLists.txt", "Makefile"):
        shutil.copy(ROOT / part, tree)
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "BUILD")}

    def configuration_of(target):
        plan = subprocess.check_output(["make", "-n", target], cwd=tree, env=environment, text=True)
        assert "tests/" not in plan and "cmocka" not in plan, plan
        (line,) = (line for line in plan.splitlines() if line.startswith("cmake -S"))
        return line

    (command,) = set(map(configuration_of, ("all", "install", "demo", "package")))
    subprocess.run(command, shell=True, cwd=tree, env=environment, check=True)
