#!/usr/bin/env python3
"""Usage: test_assembling.py PRINT_TWINS PTXAS FILE.ptx...

ptxas must accept every recording twin, and only its calls may keep a kernel from having one.
"""

import re
import sys
import tempfile
from pathlib import Path

from programs import run

print_twins, ptxas, *files = sys.argv[1:]
failures, count = [], 0
for file in files:
    with tempfile.TemporaryDirectory() as folder:
        refusals = run(print_twins, file, folder, status=0).stdout
        failures += [
            f"{file}: {line}" for line in refusals.splitlines() if not re.search(": it (calls|takes|launches)", line)
        ]
        for twin in Path(folder).glob("*.ptx"):
            target = "sm_90a" if ".target sm_90a" in twin.read_text() else "sm_90"
            result = run(ptxas, f"-arch={target}", twin, "-o", f"{folder}/twin.cubin")
            failures += [f"{file}: {result.stderr}"] if result.returncode else []
            count += 1
print(*failures, f"{count} twins assembled", sep="\n")
sys.exit(bool(failures) or not count)
