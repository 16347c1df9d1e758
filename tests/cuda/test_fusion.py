#!/usr/bin/env python3
"""ptxas must fuse the same products in a twin as in its original, unless gpusan says that it may not.

Where gpusan would patch what the linker makes of an original, ptxas must fuse the same ones for the linker too.

Compares the machine code of test_rounding.py's kernels, so it needs no GPU. Each multiplication and addition is given a
line number of its own, by which its instructions are found. Exits with 77 where a tool of the toolkit is missing.

The toolkit may compile an original, and a driver of another version its twin. So with several of --ptxas, each one's
originals are compared with each one's twins.
"""

import argparse
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import gpu
from programs import run
from test_rounding import FIRST_SEED_WITH_ARRAYS, program

# ptxas drops a use, moves an addition, prefers a quotient, or unrolls a loop up to warpSize.
HARD_SEEDS = [308, 717, 718, 774, 850, 1532]
ARITHMETIC = re.compile(r"(?<![.\w])(mul|div|add|sub|fma)[.a-z]*\.f\d\d\s+(%\w+)\s*,[^;]*;")
# An addition to RZ only negates.
LISTING = re.compile(r'^\.text\.(\w+):|", line (\d+)|\s[FDH](ADD|FMA|MUL)(?!\S* \w+, -?RZ)', re.MULTILINE)


def operations(ptx: str, lines: dict, folder: Path, *ptxas: str) -> dict:
    """Returns the operations that each line of each kernel has become. Line 1 has all other statements."""

    def numbered(statement: re.Match) -> str:
        key = statement[2], statement[1] in ("mul", "div")
        return f"\n.loc 1 {lines.setdefault(key, len(lines) + 2)} 0\n{statement[0]}\n.loc 1 1 0\n"

    source, cubin = folder / "numbered.ptx", folder / "numbered.cubin"
    # An older ptxas refuses a newer version of PTX, though these kernels need nothing from it.
    ptx = re.sub(r"\.version .*", ".version 8.0", ptx)
    source.write_text(ARITHMETIC.sub(numbered, ptx) + '\n.file 1 "numbered"\n')
    run(*ptxas, "-lineinfo", source, "-o", cubin, status=0)
    found = defaultdict(lambda: defaultdict(set))
    for name, number, operation in LISTING.findall(run("nvdisasm", "-c", "-g", cubin, status=0).stdout):
        if name:
            kernel, line = name, 1
        elif number:
            line = int(number)
        elif line > 1:
            found[kernel][line].add(operation)
    return found


def differs(original: dict, twin: dict) -> bool:
    """A twin may compute more, where ptxas does not see that a result is unused or repeated."""
    return any(not made - {"MUL"} <= twin[line] for line, made in original.items())


def agrees(original: dict, linkable: dict) -> bool:
    """For the linker, a function that is called has a listing of its own."""
    return bool(linkable) and all(original[line] == made for line, made in linkable.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpusan", type=Path, required=True)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED_WITH_ARRAYS - 15)
    parser.add_argument("--kernels", type=int, default=35)
    parser.add_argument("--ptxas", nargs="+", default=["ptxas"])
    parser.add_argument("--architecture", default="sm_90")
    args = parser.parse_args()
    if not all(map(shutil.which, ("nvcc", "ptxas", "nvdisasm"))):
        print("Skipped: this test needs nvcc, ptxas and nvdisasm.")
        return gpu.SKIPPED
    seeds = sorted({*HARD_SEEDS, *range(args.first_seed, args.first_seed + args.kernels)})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "kernels.cu").write_text(program(seeds))
        run("nvcc", "-w", "-arch=sm_80", "-ptx", "kernels.cu", cwd=folder, status=0)
        checked = run(args.gpusan.resolve(), "instrument", "kernels.ptx", cwd=folder, status=0).stdout
        lines = {}
        plain = (folder / "kernels.ptx").read_text()
        originals, linkable, twins = (
            [operations(ptx, lines, folder, ptxas, f"-arch={args.architecture}", *options) for ptxas in args.ptxas]
            for ptx, *options in ([plain], [plain, "--compile-only"], [checked])
        )
    uncertain = set(re.findall(r"// (\w+) may round differently", checked))
    changed = {name for made in originals for twin in twins for name in made if differs(made[name], twin[name])}
    guarded = set(re.findall(r"// (\w+) may round .* guarded", checked))
    relinked = {
        name
        for made, linked in zip(originals, linkable, strict=True)
        for name in uncertain - guarded
        if not agrees(made[name], linked[name])
    }
    print(f"{len(seeds)} kernels, {len(uncertain)} uncertain; of those, {len(changed & uncertain)} would change")
    assert not changed - uncertain, f"changed, though said to be certain: {sorted(changed - uncertain)}"
    assert not relinked, f"changed for the linker: {sorted(relinked)}"
    assert uncertain - guarded, "no kernel was compared with its form for the linker"
    assert all(len(made) == len(seeds) for made in originals), "a kernel's arithmetic was not found"
    assert len(uncertain) < 0.85 * len(seeds), "too few kernels are certain"
    return 0


if __name__ == "__main__":
    sys.exit(main())
