#!/usr/bin/env python3
"""Run generated kernels under gpusan on the emulator, and hold its reports to what the interpreter's oracle saw.

A line must be reported exactly if it made a bad access, and each report must describe such an access. The memory must
end up with the same bytes, unless a read, or a write on the chip, was bad.
`TRIALS SEED` prints the kernel of a seed that fails, and takes --machine-code or --stand-ins too.
"""

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import run_gpusan

FOUND = 66
BATCH, MACHINE_CODE_BATCH = 500, 50  # a run of gpusan lists only so many places
LIMITS = "machine code"  # in the gap that says what is never checked there
PROOF_MODES = "--force-proofs", "--no-proofs"  # for each batch in turn
MANY = 200  # kernels, among which each of these must occur
KINDS = "clean", "out-of-bounds", "use-after-free", "misaligned"


def describes(error, fault):
    """What a record says must be true, but for the "Limits of a report" in docs/reference/cuda.md."""
    said = {key: error.get(key) for key in fault} | {"object_size": error.get("object", {}).get("size")}
    if "offset" not in error:
        said["kind"] = said["space"] = None
    if fault["is_generic"] and (fault["space"], said["space"]) == ("constant", "global"):
        said["space"] = None
    if error["kind"] == "misaligned" and fault["offset"] % fault["size"]:  # it may be out of bounds as well
        said["kind"] = None
    return all(value is None or value == fault[key] for key, value in said.items())


def as_error(fault):
    """A report gives only one of its line's bad accesses, but stands for all."""
    return fault | {"object": {"size": fault["object_size"]}}


def complaints(trial, errors, args):
    faults = trial["faults"]
    found_lines = {error["line"] for error in errors}
    if args.machine_code:
        found = errors + [as_error(fault) for fault in faults if fault["line"] in found_lines]
        found_lines |= {fault["line"] for fault in faults if any(shares_bytes(error, fault) for error in found)}
    is_true = shares_bytes if args.machine_code else describes
    for line in sorted({fault["line"] for fault in faults} - found_lines):
        yield f"missed {next(fault for fault in faults if fault['line'] == line)}"
    for error in errors:
        if not any(is_true(error, fault) for fault in faults):
            said = {key: error.get(key) for key in ("line", "kind", "space", "access", "size", "offset", "code_offset")}
            seen = [fault for fault in faults if fault["line"] == error["line"]]
            yield f"reported {said} in {error.get('object', {}).get('size')} bytes, where the oracle saw {seen[:3]}"
    if trial["same_bytes"] is False and not ((args.on_gpu or args.stand_ins) and trial["may_race"]):
        yield "the memory has other bytes than without gpusan"


def shares_bytes(error, fault):
    """ptxas joins neighbouring accesses, narrows them, and drops those that repeat another. So a report of machine code
    need only be about some of the same bytes. Of shared memory, only the block's end is known."""
    if "shared" in (error.get("space"), fault["space"]):
        return error.get("space") == fault["space"]
    if "offset" not in error:
        return error["line"] == fault["line"]
    is_askew = error["kind"] == "misaligned" and error["offset"] % error["size"]
    return (
        error["object"]["size"] == fault["object_size"]
        and (error["kind"] == fault["kind"] or is_askew)
        and fault["offset"] - error["size"] < error["offset"] < fault["offset"] + fault["size"]
    )


def run_batch(args, first, count):
    """Returns the trials that ended, and what went wrong."""
    options = "--log-file=/dev/null", PROOF_MODES[first // args.batch % len(PROOF_MODES)]
    options += ("--stats", "--stand-ins=always") if args.stand_ins else ()
    mode = ["--machine-code"] if args.machine_code else ["--stand-ins"] if args.stand_ins else []
    run, errors, summary = run_gpusan(args.gpusan, *options, args.trials.resolve(), *mode, str(first), str(count))
    trials, failures = [json.loads(line) for line in run.stdout.splitlines()], []
    by_file = defaultdict(list)
    for error in errors:
        by_file[Path(error.get("file", "")).name].append(error)
    judged = [trial for trial in trials if "faults" in trial]
    for trial in judged:
        found = complaints(trial, by_file.pop(f"{trial['seed']}.cu", []), args)
        failures += [f"seed {trial['seed']}: {complaint}" for complaint in found]
    if len(trials) < count:
        failures.append(f"seed {first + len(trials)}: status {run.returncode}: {run.stderr.strip()}")
        left = count - len(trials) - 1
        later = run_batch(args, first + count - left, left) if left else ([], [])
        return trials + later[0], failures + later[1]
    args.stood_in += [kernel.get("from_machine_code", 0) for kernel in summary.get("kernels", [])]
    exact = summary["launches"]["proved"] + summary["launches"]["checked"]
    gaps = [gap for gap in summary.get("gaps", []) if not (args.machine_code and LIMITS in gap["reason"])]
    if run.returncode not in (0, FOUND) or run.stderr or exact != len(judged) or gaps:
        failures.append(
            f"the {count} seeds from {first} ended with status {run.returncode} and {summary}\n{run.stderr}"
        )
    return trials, failures + [f"an error belongs to no kernel: {strays[0]}" for strays in by_file.values()]


def kinds_of(trial):
    return ({fault["kind"] for fault in trial["faults"]} or ["clean"]) if "faults" in trial else ["mistranslated"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--trials", type=Path, required=True, help="the program built from this folder")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--kernels", type=int, default=4000)
    parser.add_argument("--machine-code", action="store_true", help="have ptxas assemble the kernels")
    parser.add_argument("--stand-ins", action="store_true", help="the same, but hold them to the rules for PTX")
    parser.add_argument("--on-gpu", action="store_true", help="do not compare the bytes of kernels that may race")
    args = parser.parse_args()
    args.batch = MACHINE_CODE_BATCH if args.machine_code or args.stand_ins else BATCH
    args.stood_in = []
    tally, failures = Counter(), 0
    end = args.first_seed + args.kernels
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        firsts = range(args.first_seed, end, args.batch)
        for trials, wrong in pool.map(lambda first: run_batch(args, first, min(args.batch, end - first)), firsts):
            for trial in trials:
                tally.update(kinds_of(trial))
            for failure in wrong:
                print(failure, flush=True)
            failures += len(wrong)
    print(f"{args.kernels} kernels: {', '.join(f'{tally[kind]} {kind}' for kind in KINDS)}; {failures} failures")
    if tally["mistranslated"]:
        print(f"{tally['mistranslated']} were left out, since their machine code does not do what their PTX does")
    if tally["mistranslated"] > 1 + args.kernels // 100:
        print("that is too many to blame on ptxas: look at the emulator")
        return 1
    if args.stand_ins:
        print(f"{sum(args.stood_in)} ran a stand-in")
        failures += sum(args.stood_in) < args.kernels // 10
    if args.kernels >= MANY and not all(tally[kind] for kind in KINDS):
        print("some kind of kernel was never generated")
        return 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
