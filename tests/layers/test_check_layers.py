#!/usr/bin/env python3
"""The check of layers finds each kind of fault, and passes a clean tree."""

import tempfile
import unittest
from pathlib import Path

from check_layers import problems

TABLE = "low:\nmiddle: low\nside:\ntop: middle side/open.h\n"


def check(files, table=TABLE):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {"layers.txt": table, **files}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        return list(problems(Path(folder)))


class Layers(unittest.TestCase):
    def test_a_folder_uses_what_is_below_it(self):
        self.assertEqual(
            check({"top/part/a.c": '#include "low/a.h"\n#include "side/open.h"\n#include "top/b.h"\n'}), []
        )

    def test_other_includes_are_named(self):
        for header in "top/a.h", "side/open.h", "low/../top/a.h", "a.h":
            self.assertEqual(check({"low/a.c": f'#include "{header}"\n'}), [f"low/a.c: low may not include {header}"])

    def test_a_new_folder_needs_a_line(self):
        self.assertEqual(check({"new/a.c": ""}), ["new/a.c: its folder is not in layers.txt"])

    def test_the_table_has_no_circle(self):
        with self.assertRaisesRegex(SystemExit, "b must stand above a"):
            check({}, "a: b\nb: a\n")

    def test_a_full_folder(self):
        self.assertEqual(check({f"low/{i}.c": "" for i in range(30)}), [])
        self.assertEqual(check({f"low/{i}.c": "" for i in range(31)}), ["low: holds 31 C files, and the limit is 30"])

    def test_names_are_unique(self):
        texts = "#ifndef gs_x\n#define gs_x\n", "typedef struct {\n} gs_x;\n", "typedef void (*gs_x)(int);\n"
        for text in *texts, "typedef int gs_x;\n", "typedef int gs_x(void);\n":
            self.assertEqual(check({"low/a.h": text, "top/b.h": text}), ["top/b.h: gs_x is also defined in low/a.h"])


if __name__ == "__main__":
    unittest.main()
