#!/usr/bin/env python3
"""Hold a source folder to its layers.txt, to the limit on files in a folder, and to unique type names and guards."""

import re
import sys
from collections import Counter
from pathlib import Path

MAX_FILES = 30
INCLUDE = re.compile(r'^\s*#\s*include "(.*)"', re.M)
GUARD = re.compile(r"^#ifndef (\w+)\n#define \1$", re.M)
TYPE = re.compile(r"^(?:typedef [^;\n(]*?|typedef [^;\n(]*\(\*|\} )\b(gs_\w+)(?:;|\)?\()", re.M)


def read_layers(path):
    """Maps each folder to everything that it may use."""
    layers = {}
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        folder, _, used = line.partition(":")
        allowed = {folder}
        for name in used.split():
            if name not in layers and not name.endswith(".h"):
                sys.exit(f"{path}:{number}: {name} must stand above {folder}")
            allowed |= layers.get(name, {name})
        layers[folder] = allowed
    return layers


def layer_of(path, layers):
    return next((str(folder) for folder in Path(path).parents if str(folder) in layers), None)


def problems(root):
    layers = read_layers(root / "layers.txt")
    files = sorted(path.relative_to(root) for path in root.rglob("*.[ch]"))
    for folder, count in Counter(file.parent for file in files if file.suffix == ".c").items():
        if count > MAX_FILES:
            yield f"{folder}: holds {count} C files, and the limit is {MAX_FILES}"

    owners = {}
    for file in files:
        text = (root / file).read_text()
        layer = layer_of(file, layers)
        if layer is None:
            yield f"{file}: its folder is not in layers.txt"
            continue
        for header in INCLUDE.findall(text):
            if ".." in header or not {header, layer_of(header, layers)} & layers[layer]:
                yield f"{file}: {layer} may not include {header}"
        if file.suffix == ".h":
            # A typedef that only announces a structure does not define it.
            definitions = re.sub(r"^typedef struct (\w+) \1;$", "", text, flags=re.M)
            for name in GUARD.findall(text)[:1] + TYPE.findall(definitions):
                if owners.setdefault(name, file) != file:
                    yield f"{file}: {name} is also defined in {owners[name]}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]))) or 0)
