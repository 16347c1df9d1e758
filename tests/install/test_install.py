#!/usr/bin/env python3
"""Installs gpusan outside the checkout, from its Debian package or from a clone, and catches a bug with it."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gpu
import opencl
from programs import run

ROOT = Path(__file__).resolve().parents[2]


def output_of(*command, status=0, **options):
    return run(*command, status=status, stderr=subprocess.STDOUT, **options).stdout


def install_package(build, folder):
    """Into a root of its own. The machine must have what the package depends on."""
    output_of("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    (package,) = folder.glob("*.deb")
    dependencies = output_of("dpkg-deb", "--field", package, "Depends").strip()
    assert "libc6" in dependencies, dependencies
    (folder / "control").write_text("Source: none\n\nPackage: none\nArchitecture: any\n")
    output_of("dpkg-checkbuilddeps", "-I", "-d", dependencies, folder / "control")
    database = folder / "root/var/lib/dpkg"
    for part in ("updates", "info"):
        (database / part).mkdir(parents=True)
    (database / "status").touch()
    dpkg = ["dpkg", f"--root={folder}/root", f"--log={folder}/log", "--path-include=*"]
    path = {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
    output_of(*dpkg, "--force-depends,not-root,script-chrootless", "-i", package, env=os.environ | path)
    return folder / "root/usr"


def install_clone(folder):
    """The product must build without the tests."""
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "BUILD")}
    output_of("git", "clone", "--quiet", ROOT.as_uri(), folder / "clone")
    shutil.rmtree(folder / "clone/tests")
    output_of("make", "-C", folder / "clone", "install", f"PREFIX={folder}/a tree", env=environment)
    shutil.rmtree(folder / "clone")
    return folder / "a tree"


def check_finds_a_bug(prefix, folder):
    shutil.copy(ROOT / "examples/histogram.c", folder)
    output_of("cc", "-g", "histogram.c", "-lOpenCL", "-o", "histogram", cwd=folder)
    report = output_of(prefix / "bin/gpusan", "--require-exact", "./histogram", status=66, cwd=folder)
    assert "0 bytes after the end of a 48-byte" in report and "1 launch: 1 checked" in report, report


def completions(prefix, *words):
    script = '. "$0"; COMP_WORDS=(gpusan "$@") COMP_CWORD=$#; _gpusan; echo "${COMPREPLY[@]}"'
    return output_of("bash", "-c", script, prefix / "share/bash-completion/completions/gpusan", *words).split()


def check_manual_and_completion(prefix):
    names = set(re.findall(r"^  (?:-., )?(--[\w-]+)", output_of(prefix / "bin/gpusan", "--help"), re.M))
    page = prefix / "share/man/man1/gpusan.1"
    assert all(name.replace("-", "\\-") in page.read_text() for name in names)
    assert not shutil.which("groff") or not output_of("groff", "-man", "-ww", "-z", page)
    assert (prefix / "share/doc/gpusan/docs/reference/commands.md").exists()

    commands = [[], ["instrument"], ["report"], ["trace"], ["sim"]]
    assert {name for command in commands for name in completions(prefix, *command, "--")} == names
    assert completions(prefix, "--mode", "=", "g") == completions(prefix, "-c", "1", "--mode", "g") == ["guard"]
    assert completions(prefix, "--leak-check", "=") == ["no", "full"]
    assert "instrument" in completions(prefix, "instr")
    assert completions(prefix, "report", "--mo") == completions(prefix, "./app", "--") == []


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, help="make the package of this build; without it, clone the last commit")
    build = parser.parse_args().build
    tools = ("cpack", "dpkg", "dpkg-checkbuilddeps", "file") if build else ("git", "make")
    if not opencl.is_available("pocl") or not all(map(shutil.which, tools)):
        print(f"Skipped: this needs PoCL, {', '.join(tools)}.")
        return gpu.SKIPPED
    with tempfile.TemporaryDirectory() as name, opencl.only("pocl"):
        folder = Path(name)
        prefix = install_package(build.resolve(), folder) if build else install_clone(folder)
        check_finds_a_bug(prefix, folder)
        check_manual_and_completion(prefix)
    return 0


if __name__ == "__main__":
    sys.exit(main())
