#!/usr/bin/env python3
"""Run generated kernels under gpusan on the emulator, and hold its reports to what the interpreter's oracle saw.

A line must be reported exactly if it made a bad access, and each report must describe such an access. The memory must
end up with the same bytes, unless a read, or a write on the chip, was bad.
`TRIALS SEED` prints the kernel of a seed that fails.
"""

import argparse
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from programs import run_gpusan

FOUND = 66
BATCH = 500  # a run of gpusan lists only so many places
PROOF_MODES = "--force-proofs", "--no-proofs"  # for each batch in turn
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


def complaints(trial, errors):
    faults = trial["faults"]
    for line in sorted({fault["line"] for fault in faults} - {error["line"] for error in errors}):
        yield f"missed {next(fault for fault in faults if fault['line'] == line)}"
    for error in errors:
        if not any(describes(error, fault) for fault in faults):
            said = {key: error.get(key) for key in ("line", "kind", "space", "access", "size", "offset")}
            seen = [fault for fault in faults if fault["line"] == error["line"]]
            yield f"reported {said} in {error.get('object', {}).get('size')} bytes, where the oracle saw {seen[:3]}"
    if trial["same_bytes"] is False:
        yield "the memory has other bytes than without gpusan"


def run_batch(args, first, count, tally):
    """Yields what went wrong."""
    options = "--log-file=/dev/null", PROOF_MODES[first // BATCH % len(PROOF_MODES)]
    run, errors, summary = run_gpusan(args.gpusan, *options, args.trials, str(first), str(count))
    exact = summary["launches"]["proved"] + summary["launches"]["checked"]
    if run.returncode not in (0, FOUND) or run.stderr or exact != count or summary.get("gaps"):
        yield f"the {count} seeds from {first} ended with status {run.returncode} and {summary}\n{run.stderr}"
        return
    by_file = defaultdict(list)
    for error in errors:
        by_file[Path(error.get("file", "")).name].append(error)
    for trial in map(json.loads, run.stdout.splitlines()):
        tally.update({fault["kind"] for fault in trial["faults"]} or ["clean"])
        for complaint in complaints(trial, by_file.pop(f"{trial['seed']}.cu", [])):
            yield f"seed {trial['seed']}: {complaint}"
    for strays in by_file.values():
        yield f"an error belongs to no kernel: {strays[0]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--trials", type=Path, required=True, help="the program built from this folder")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--kernels", type=int, default=4000)
    args = parser.parse_args()
    tally, failures = Counter(), 0
    end = args.first_seed + args.kernels
    for first in range(args.first_seed, end, BATCH):
        for failure in run_batch(args, first, min(BATCH, end - first), tally):
            print(failure, flush=True)
            failures += 1
    print(f"{args.kernels} kernels: {', '.join(f'{tally[kind]} {kind}' for kind in KINDS)}; {failures} failures")
    if args.kernels >= BATCH and not all(tally[kind] for kind in KINDS):
        print("some kind of kernel was never generated")
        return 1
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
