#!/usr/bin/env python3
"""Run the scenarios of GPU frameworks under gpusan, and correct programs with and without it.

Exits with 77 where there is no GPU, or this Python has no PyTorch, Triton, CuPy or JAX.
"""

import argparse
import importlib.util
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpu
from programs import run, run_gpusan
from reports import check_errors

SCENARIOS = Path(__file__).resolve().with_name("scenarios.py")
BENCH = SCENARIOS.parents[2] / "bench" / "python" / "bench.py"
WORKLOADS = "transformer", "resnet", "generate", "compiled", "nccl", "cupy", "jax"
CORRECT = SCENARIOS.with_name("correct_programs.py")
ASSERTIONS = SCENARIOS.with_name("assertions.py")
TORCH_PROGRAMS = "finetune", "generate", "compiled", "compiled_graphs", "graphed", "loader", "ddp", "fsdp", "fsdp2"
# The script, its arguments, and the settings of PyTorch's allocator.
COMPARED = {
    **{name: (BENCH, [name], "") for name in WORKLOADS},
    **{f"correct_{name}": (CORRECT, [name], "") for name in (*TORCH_PROGRAMS, "cupy", "jax")},
    **{f"libraries_{name}": (SCENARIOS.with_name("library_users.py"), [name], "") for name in ("torch", "cupy", "jax")},
    "expandable_segments": (CORRECT, TORCH_PROGRAMS, "expandable_segments:True"),
    "async_backend": (CORRECT, [p for p in TORCH_PROGRAMS if p != "compiled_graphs"], "backend:cudaMallocAsync"),
}
# Scripts with marked faults: each with gpusan's options, and the settings of PyTorch's allocator.
MARKED = {
    "descriptors": ("descriptors.py", [], ""),
    "sharing": ("sharing.py", [], ""),
    "sharing_native": ("sharing.py", ["--allocator=native"], ""),
    "sharing_expandable": ("sharing.py", [], "expandable_segments:True"),
}
MOST_PROCESSES = 8
CACHES = "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "CUPY_CACHE_DIR"
FOUND = 66
TIME_LIMIT_SECONDS = 300


def marked(mark):
    lines = SCENARIOS.read_text().splitlines()
    return {"file": str(SCENARIOS), "line": next(n for n, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))}


def marked_faults(script):
    """A mark has the access, the object's size, and any of: use-after-free, argument=N, and call for a host's call."""
    for number, line in enumerate(script.read_text().splitlines(), 1):
        if "  # FAULT " in line:
            access, size, *more = line.split("  # FAULT ")[1].split()
            held = {"size": int(size)} | {word[:-2]: int(word[-1]) for word in more if "=" in word}
            kind = "use-after-free" if "use-after-free" in more else "out-of-bounds"
            yield {"kind": kind, "access": access, "object": held} | ({} if "call" in more else {"line": number})


def overflow(size, **more):
    error = {"kind": "out-of-bounds", "space": "global", "access": "write", "offset": size, "kernel": "fill"}
    return error | {"object": {"size": size, "argument": 1, "freed": None}} | more


# Each scenario's errors, and the lines of Python that their host stacks must have.
EXPECTED = {
    "triton_mask": ([overflow(40, **marked("TRITON"))], ["TENSOR", "LAUNCH"]),
    "into_neighbour": ([overflow(512, **marked("TRITON"))], ["LAUNCH"]),
    "in_graph": ([overflow(40, **marked("TRITON"))], []),
    "backward": ([{"kind": "out-of-bounds", "access": "read", "object": {"size": 3984}}], ["FORWARD", "BACKWARD"]),
    "replaced": ([overflow(40)], ["REPLACED"]),
    "stream_ordered": ([overflow(40)], ["REPLACED"]),
    "stream_ordered_large": ([overflow(40_000_040)], ["REPLACED"]),
    "extension": ([overflow(40)], []),
    "cupy_raw": ([overflow(40, line=5)], ["ARRAY"]),
    "cupy_freed": ([{"kind": "use-after-free", "object": {"size": 40}}], ["FREED"]),
    "tuned": ([], []),
}
RUN_WARM = "triton_mask", "cupy_raw"


def checksums(ended):
    return [line.rpartition(" ")[2] for line in ended.stdout.splitlines()]


class Trial:
    def __init__(self, gpusan, folder):
        self.gpusan = gpusan
        self.folder = Path(folder)
        self.environment = os.environ | {name: f"{folder}/usual/{name}" for name in CACHES}
        self.environment |= {"XDG_CACHE_HOME": f"{folder}/home", "TORCH_EXTENSIONS_DIR": f"{folder}/extensions"}
        self.log = ""

    def run_plain(self, script, *names):
        ended = run(sys.executable, script, *names, env=self.environment, timeout=TIME_LIMIT_SECONDS)
        self.log = ended.stderr
        return ended

    def run_checked(self, script, *names, options=()):
        command = self.gpusan, *options, sys.executable, script, *names
        ended, errors, _ = run_gpusan(*command, env=self.environment, timeout=TIME_LIMIT_SECONDS, may_break=True)
        self.log = ended.stderr
        return ended, errors

    def cached_files(self):
        return {path: path.read_bytes() for path in (self.folder / "usual").rglob("*") if path.is_file()}

    def check_scenario(self, name):
        wanted, marks = EXPECTED[name]
        if name in RUN_WARM:
            self.run_plain(SCENARIOS, name)
        before = self.cached_files()
        for _ in range(1 + (name in RUN_WARM)):
            ended, errors = self.run_checked(SCENARIOS, name)
            yield from check_errors(wanted, errors)
            if ended.returncode != (FOUND if wanted else 0) or "Traceback" in ended.stderr:
                yield f"status {ended.returncode}"
            frames = [frame for e in errors for frame in e["stack"] + e.get("object", {}).get("allocated", [])]
            places = [{key: frame.get(key) for key in ("file", "line")} for frame in frames]
            yield from (f"no stack has the line marked {mark}" for mark in marks if marked(mark) not in places)
        if self.cached_files() != before or bool(before) != (name in RUN_WARM):
            yield "the framework's own caches are not as a plain run left them"

    def check_marked(self, name):
        file, options, self.environment["PYTORCH_CUDA_ALLOC_CONF"] = MARKED[name]
        script = SCENARIOS.with_name(file)
        _, errors = self.run_checked(script, "1", options=options)
        yield from check_errors(list(marked_faults(script)), errors)
        for error in errors:
            if not any(frame.get("file") == str(script) for frame in error.get("object", {}).get("allocated", [])):
                yield f"the error at line {error.get('line')} does not say where its object was allocated"
        yield from self.compare(script, ["0"], options)

    def check_assertions(self):
        lines = enumerate(ASSERTIONS.read_text().splitlines(), 1)
        wanted = {mark[1]: (n, mark[2]) for n, line in lines if (mark := re.search(r"  # (\w+): ?(.*)", line))}
        ended, errors = self.run_checked(ASSERTIONS, *wanted)
        if len(errors) != len(wanted) or ended.stdout.splitlines() != [f"{name} 0" for name in wanted]:
            yield f"{len(errors)} errors, and printed {ended.stdout!r}"
        for (name, (line, text)), error in zip(wanted.items(), errors, strict=False):
            lines = [frame["line"] for frame in error.get("stack", []) if frame.get("file") == str(ASSERTIONS)]
            if line not in lines or text not in error.get("assertion", {}).get("expression", ""):
                yield f"{name} was not reported with its line and text"

    def check_workload(self, name):
        script, names, self.environment["PYTORCH_CUDA_ALLOC_CONF"] = COMPARED[name]
        return self.compare(script, names)

    def compare(self, script, names, options=()):
        plain = self.run_plain(script, *names)
        ended, errors = self.run_checked(script, *names, options=options)
        yield from check_errors([], errors)
        if plain.returncode or ended.returncode or checksums(plain) != checksums(ended):
            yield f"printed {ended.stdout!r} with status {ended.returncode}, and plainly {plain.stdout!r}"


def passes(gpusan, name, is_verbose):
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(gpusan, folder)
        check = trial.check_marked if name in MARKED else trial.check_workload
        check = trial.check_scenario if name in EXPECTED else check
        failures = list(trial.check_assertions() if name == "assertions" else check(name))
    details = [*failures, *trial.log.splitlines()] if failures or is_verbose else []
    print("\n    ".join([f"{'FAILED' if failures else 'passed'}: {name}", *details]), flush=True)
    return not failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--verbose", action="store_true", help="show what gpusan said in tests that pass")
    parser.add_argument("names", nargs="*", default=[*EXPECTED, *MARKED, "assertions", *COMPARED])
    args = parser.parse_args()
    packages = "torch", "torchvision", "transformers", "triton", "cupy", "jax"
    if not gpu.architecture() or not all(map(importlib.util.find_spec, packages)):
        print(f"Skipped: these tests need an NVIDIA GPU, and {', '.join(packages)}.")
        return gpu.SKIPPED
    with ThreadPoolExecutor(MOST_PROCESSES) as pool:
        verdicts = list(pool.map(lambda name: passes(args.gpusan, name, args.verbose), args.names))
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
