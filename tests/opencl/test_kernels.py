#!/usr/bin/env python3
"""Hold exact checks to the files in kernels/, which say on each line what must be reported there."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu
import opencl

KERNELS = Path(__file__).resolve().with_name("kernels")
FILES = [
    ("pointers", ""),
    ("builtins", ""),
    ("distances", ""),
    ("landing", ""),
    ("images", ""),
    ("idioms", ""),
    ("idioms", "-cl-fast-relaxed-math -cl-single-precision-constant -cl-std=CL1.1 -D GIVEN=40 -DTWICE(x)=2*x"),
    ("idioms", "-cl-std=CL2.0"),
    ("generic", "-cl-std=CL2.0"),
]


def run(args, path, numbers, build_options="", options=None):
    """Without `options`, the run is a plain one. Returns the process, the errors and the summary."""
    with tempfile.NamedTemporaryFile("r") as report:
        tool = [] if options is None else [args.gpusan, f"--json={report.name}", *options]
        command = ["timeout", "-k1", "200", *tool, args.programs / "run_kernels", path, numbers, build_options]
        result = subprocess.run(command, capture_output=True, text=True)
        *errors, summary = [json.loads(line) for line in Path(report.name).read_text().splitlines()] or [{}]
    return result, errors, summary


def expectations(source):
    def value(text):
        return json.loads(text) if text[0] in "-0123456789[" else text

    for number, line in enumerate(source.splitlines(), 1):
        if marker := re.search(r"// BAD (\w+)(.*)", line):
            fields = {name: value(text) for name, text in re.findall(r"([\w.]+)=(\S+)", marker[2])}
            yield number, {"kind": "out-of-bounds", "access": marker[1]} | fields


def compare_errors(source, errors):
    wanted = dict(expectations(source))
    for error in errors:
        hit = {f"hit.{key}": value for key, value in error.get("hit", {}).items()}
        found = error.get("object", {}) | {"size": None} | hit | error
        if not wanted.get(error.get("line"), {"no": "error"}).items() <= found.items():
            shown = {key: found.get(key) for key in ("kind", "access", *wanted.get(error.get("line"), ()))}
            yield f"line {error.get('line')}: {shown}, but wanted {wanted.get(error.get('line'))}"
    yield from (f"line {line}: nothing" for line in wanted.keys() - {error.get("line") for error in errors})


def compare_results(source, output):
    left = dict(line.split(":") for line in output.splitlines())
    for kernel, wanted in re.findall(r"// LEAVES (\w+) (.*)", source):
        if not left.get(kernel, "").startswith(f" {wanted} "):
            yield f"{kernel} left{left.get(kernel)}, not {wanted}"


def compare_gaps(source, summary):
    gaps = summary.get("gaps", [])
    partial = {kernel for gap in gaps if gap["way"] == "checked" for kernel in gap["kernels"]}
    if partial != set(re.findall(r"// PARTIAL (\w+)", source)) or any(gap["way"] != "checked" for gap in gaps):
        yield f"gaps: {gaps}"


def find_failures(args, name, build_options):
    path = KERNELS / f"{name}.cl"
    source = path.read_text()
    plain, _, _ = run(args, path, "15", build_options)
    if plain.returncode and name == "generic":
        print("left out: the driver has no generic address space")
        return
    if plain.returncode:
        yield f"the plain run failed: {plain.stderr}"
    checked, _, summary = run(args, path, "15", build_options, ["--no-proofs"])
    if checked.returncode:
        yield f"the correct run gave {checked.returncode}: {checked.stderr[:1500]}"
    pairs = zip(plain.stdout.splitlines(), checked.stdout.splitlines(), strict=False)
    yield from (f"'{found}' instead of '{wanted}'" for wanted, found in pairs if found != wanted)
    yield from compare_gaps(source, summary)
    if "// BAD" in source:
        faulty, errors, _ = run(args, path, "16", build_options, ["--error-exitcode=0"])
        if faulty.returncode:
            yield f"the faulty run gave {faulty.returncode}"
        yield from compare_errors(source, errors)
        yield from compare_results(source, faulty.stdout)


def parse_arguments(description, add_more=lambda parser: None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--programs", type=Path, required=True, help="the folder with the built programs")
    parser.add_argument("--opencl", choices=opencl.LIBRARIES, default="pocl")
    add_more(parser)
    args = parser.parse_args()
    if not opencl.is_available(args.opencl):
        print(f"Skipped: these tests need OpenCL on {args.opencl}.")
        sys.exit(gpu.SKIPPED)
    return args


def main():
    args = parse_arguments(__doc__)
    with opencl.only(args.opencl), ThreadPoolExecutor() as pool:
        failures = list(pool.map(lambda file: list(find_failures(args, *file)), FILES))
    for file, lines in zip(FILES, failures, strict=True):
        print("FAILED" if lines else "passed", *file, *(f"\n    {line}" for line in lines))
    return any(failures)


if __name__ == "__main__":
    sys.exit(main())
