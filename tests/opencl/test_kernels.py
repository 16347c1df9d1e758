#!/usr/bin/env python3
"""Hold exact checks to the files in kernels/, which say on each line what must be reported there."""

import argparse
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu
import opencl
from programs import run, run_gpusan
from tally import conclude

KERNELS = Path(__file__).resolve().with_name("kernels")
TIME_LIMIT_SECONDS = 200
FILES = [
    ("pointers", ""),
    ("builtins", ""),
    ("distances", ""),
    ("landing", ""),
    ("loops", ""),
    ("images", ""),
    ("idioms", ""),
    ("idioms", "-cl-fast-relaxed-math -cl-single-precision-constant -cl-std=CL1.1 -D GIVEN=40 -DTWICE(x)=2*x"),
    ("idioms", "-cl-std=CL2.0"),
    ("generic", "-cl-std=CL2.0"),
]


def check_kernels(args, path, numbers, build_options, option):
    """Returns the process, the errors and the summary."""
    command = args.programs / "run_kernels", path, numbers, build_options
    return run_gpusan(args.gpusan, option, *command, timeout=TIME_LIMIT_SECONDS, may_break=True)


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


def find_failures(args, path, build_options, plain):
    source = path.read_text()
    if plain.returncode:
        yield f"the plain run failed: {plain.stderr}"
    checked, _, summary = check_kernels(args, path, "15", build_options, "--no-proofs")
    if checked.returncode:
        yield f"the correct run gave {checked.returncode}: {checked.stderr[:1500]}"
    pairs = zip(plain.stdout.splitlines(), checked.stdout.splitlines(), strict=False)
    yield from (f"'{found}' instead of '{wanted}'" for wanted, found in pairs if found != wanted)
    yield from compare_gaps(source, summary)
    if "// BAD" in source:
        faulty, errors, _ = check_kernels(args, path, "16", build_options, "--error-exitcode=0")
        if faulty.returncode:
            yield f"the faulty run gave {faulty.returncode}"
        yield from compare_errors(source, errors)
        yield from compare_results(source, faulty.stdout)


def judge(args, name, build_options):
    """Returns the verdict, and the reasons for it."""
    path = KERNELS / f"{name}.cl"
    plain = run(args.programs / "run_kernels", path, "15", build_options, timeout=TIME_LIMIT_SECONDS, may_time_out=True)
    if plain.returncode and name == "generic":
        return "skipped", ["the driver has no generic address space"]
    failures = list(find_failures(args, path, build_options, plain))
    return "failed" if failures else "passed", failures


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
        results = list(pool.map(lambda file: judge(args, *file), FILES))
    for file, (verdict, lines) in zip(FILES, results, strict=True):
        print(verdict, *file, *(f"\n    {line}" for line in lines))
    return conclude([verdict for verdict, _ in results])


if __name__ == "__main__":
    sys.exit(main())
