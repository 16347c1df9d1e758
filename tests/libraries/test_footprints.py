#!/usr/bin/env python3
"""Holds each row's footprints to an oracle: operands of exactly the right size are silent, and shorter ones reported.

With --real the calls go to NVIDIA's libraries, whose writes must then stay out of the red zones too."""

import argparse
import functools
import json
import re
import sys
import tempfile
from pathlib import Path
from random import Random

import gpu
import mocks
from headers import path_of
from programs import run_gpusan
from reports import check_errors
from tally import conclude

SHOWN_PROBLEMS = 30


def make_calls(args):
    """Runs under gpusan."""
    import trials
    import try_cublas
    import try_cudnn
    import try_cufft
    import try_cusparse
    import try_others

    trials.start()
    trials.Library.is_real = args.real
    library = trials.Library(args.child, args.include, mocks.HEADERS[args.libraries[0]])
    tries = {"cublasLt": try_others.try_lt, "curand": try_others.try_curand, "nccl": try_others.try_nccl}
    tries["cublas"] = lambda blas: try_cublas.try_all(blas, Random(args.seed), args.rounds)
    for name, module in ("cudnn", try_cudnn), ("cufft", try_cufft), ("cusparse", try_cusparse):
        tries[name] = functools.partial(module.try_all, is_real=args.real)
    tries[args.libraries[0]](library)


def check(args, library, path):
    """Yields what is wrong."""
    options = f"--child={path}", f"--seed={args.seed}", f"--rounds={args.rounds}", *["--real"] * args.real
    result, errors, summary = run_gpusan(
        args.gpusan, "--log-file=/dev/null", sys.executable, "-B", __file__, *options, "-", args.include, library
    )
    attempts = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
    if "Traceback" in result.stderr or result.returncode != 66:
        yield f"the program ended after {attempts[-1:]}:\n{result.stderr[-2000:]}"
    by_line = {}
    for error in errors:
        by_line.setdefault(error.get("line"), []).append(error)
    refused = [attempt for attempt in attempts if attempt["status"] and not attempt["wanted"]]
    for attempt in attempts:
        # A library that fails on right operands may have made a faulty copy or fill of its own.
        found = [error for error in by_line.pop(attempt["line"], []) if attempt not in refused or "operand" in error]
        for problem in check_errors([attempt["wanted"]] if attempt["wanted"] else [], found):
            yield f"{attempt['about']}: {problem}"
    yield from check_errors([], [error for others in by_line.values() for error in others])
    account = summary.get("library_calls", {})
    expected = re.findall("^unchecked: (.*)", result.stdout, re.M)
    reasons = [entry["reason"] for entry in account.get("unchecked", [])]
    is_named = len(reasons) == len(expected) and all(any(words in it for it in reasons) for words in expected)
    least = 1 if expected else sum(not attempt["status"] for attempt in attempts)
    if not is_named or account.get("checked", 0) < least:
        yield f"the summary has {account}"
    print(f"{library}: {len(attempts)} calls, {len(errors)} reports")
    for attempt in refused:
        print(f"  the library refused {attempt['about']} with {attempt['status']}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpusan")
    parser.add_argument("include", help="the folder with the libraries' headers")
    parser.add_argument("libraries", nargs="*", default=list(mocks.HEADERS))
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=1, help="how many times each routine of cuBLAS is tried")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return make_calls(args)
    if args.real and not gpu.architecture():
        return gpu.SKIPPED
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        for library in args.libraries:
            real = sorted(Path(args.include).parent.glob(f"lib*/lib{library}.so*"))
            real += sorted(Path("/usr/lib").glob(f"*/lib{library}.so*"))
            if not path_of(args.include, mocks.HEADERS[library]) or (args.real and not real):
                print(f"{library}: skipped, since it is not installed")
                verdicts.append("skipped")
                continue
            problems = list(check(args, library, real[0] if args.real else mocks.build(folder, args.include, library)))
            print(*problems[:SHOWN_PROBLEMS], sep="\n", end="\n" * bool(problems))
            verdicts.append("failed" if problems else "passed")
    return conclude(verdicts)


if __name__ == "__main__":
    sys.exit(main())
