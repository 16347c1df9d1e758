#!/usr/bin/env python3
"""Hold the proofs of launches to the oracle of test_random_kernels.py: none that has a fault may be proved.

No driver compiles these kernels, so there can be many. Each has few accesses, since a proof is of all or none.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from programs import run
from test_random_kernels import DEVICE_PRELUDE, ORACLE_PRELUDE, Generator

GUARDED_KERNELS, MIXED_KERNELS = 250, 30
NUMBERS = (*range(-2, 19), 31, 33)
# Each must be proved for the first N, and has a fault with the second.
IDIOMS = (
    ("if (x + n < 16) READ(a, x + n);", 12, -1),
    ("if (2 * x + 1 < n) READ(wide, 4 * x);", 17, None),
    ("if (n > 16) READ(a, 16); else READ(a, 15);", 16, 17),
    ("READ(a, n ? 16 : x);", 0, 1),
    ("int at = 15; if (n != 3) at = 16; READ(a, at);", 3, 4),
    ("if (!n) return; READ(a, 16);", 0, 1),
    ("int at = x * 3, ok = n & 1 ? at < n && x < 9 : x < 9 && at < n; if (ok) READ(a, at);", 16, 31),
    ("int at = x * 3; bool ok = at >= 3 && at <= n; if (!ok) return; READ(a, at - 3);", 18, 31),
    ("int i = 0; for (; i + 3 < n; i += 4) READ(a, i + 3); for (; i < n; i++) READ(a, i);", 15, 17),
    ("int at = get_group_id(0) * 12 + get_local_id(0); if (at < n) READ(a, get_group_id(0) * 16);", 12, 13),
    ("int at = x; if (at < 4 && (at = n)) READ(a, at);", 0, 16),
    ("int at = x, ok = at < 8; at += n; if (ok) READ(a, at);", 8, 9),
    ("if ((uchar)(x + 250 + n) < 8) READ(a, x + 250 + n);", None, 3),
)
ORACLE_MAIN = """
int main(void) {
    static const int numbers[] = {%s};
    static void (*const kernels[])(int *, int *, int *, int) = {%s};
    for (int i = 0; i < 16; i++)
        memory[0][i] = i;
    for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++, puts(""))
        for (size_t n = 0; n < sizeof numbers / sizeof *numbers; n++) {
            unsigned before = all_faults;
            for (item = 0; item < 8; item++)
                kernels[k](memory[0], memory[1], (int[8]){0}, numbers[n]);
            if (all_faults != before)
                printf("%%d ", numbers[n]);
        }
}
"""


class Guards(Generator):
    """Conditions and indices draw on the same few sums, so that a condition often bears on an index."""

    def sum(self):
        a, b = (self.pick("x", "y", "y", "n", "id", "extra", "get_group_id(0)", "get_local_id(0)") for _ in range(2))
        small = self.pick(1, 2, 3, 5)
        sums = f"({a} + {b})", f"({a} - {b})", f"({a} * {small} + {b})", f"({small} - {a})", f"({a} * -2 + 15)", a
        return self.pick("", "", "(int)", "(uint)", "(uchar)", "(char)") + self.pick(*sums, f"({a} * 50 + {b})")

    def guard(self, sums, flags, depth=2):
        if depth and self.random.random() < 0.6:
            a, b, c = (self.guard(sums, flags, depth - 1) for _ in range(3))
            return self.pick(*[f"({a} && {b})"] * 3, f"({a} || {b})", f"!{a}", f"({a} ? {b} : {c})", f"({a} == 0)")
        value, limit = self.pick(*sums), self.pick("n", "n", "16", "15", "0", "4", self.pick(*sums))
        sign = self.pick("<", "<", "<=", ">", ">=", "==", "!=")
        return self.pick(
            *[f"({value} {sign} {limit})", f"({limit} {sign} {value})", f"({value} >= 0 && {value} < 16)"] * 2,
            self.pick(value, f"(n {sign} {self.pick(0, 3, 8)})", f"(y = {self.pick(*sums)} % 20)"),
            *flags * 2,
        )

    def guarded(self):
        self.loads = False
        self.lines.append("int x = get_global_id(0), y = get_local_id(0) + n / 2; extra = n & 3;")
        sums, flags, ends = [self.sum() for _ in range(2)], [], []
        for _ in range(self.random.randint(1, 4)):
            name, guard = f"v{len(self.lines)}", self.guard(sums, flags)
            choice = self.pick("flag", "if", "if", "else", "return", "change", "loop", "loop before")
            if choice == "flag":
                self.lines.append(f"{self.pick('int', 'bool', 'char')} {name} = {guard};")
                flags.append(name)
            elif choice == "change":
                self.lines.append(self.pick("", f"if ({guard}) ") + self.pick("y++;", "y = x;", "extra = 16;"))
            elif choice.startswith("loop"):
                self.lines.append(f"y = {self.pick('0', 'x', 'n - 9')};")
                self.lines.append(f"for (int k = 0; y < {self.pick('n', '16')} && k < 40; k++) {{")
                self.lines.append(f"y += {self.pick(1, 3)}; if ({guard.replace('y = ', '')}) break;")
                (ends if choice == "loop" else self.lines).append("}")
            elif choice == "return":
                self.lines.append(f"if ({guard}) return;")
            else:
                self.lines.append(f"if ({guard}) {{" if choice == "if" else f"if ({guard}) sum++; else {{")
                ends.append("}")
        index = self.pick(*sums * 2, "x * 3", "y", "16", f"({self.guard(sums, flags)} ? {sums[0]} : {sums[1]})")
        self.lines += [f"READ(a, {index});", *ends]

    def program(self):
        for body, _, _ in IDIOMS:
            self.kernel(partial(self.lines.append, f"int x = get_global_id(0); {body}"))
        for write_body in [self.guarded] * GUARDED_KERNELS + [self.mixed] * MIXED_KERNELS:
            self.kernel(write_body)


def message(**fields):
    return "".join(f"{name} {len(value)}\n{value}\0" for name, value in fields.items())


def numbers_in(output):
    return [{int(word) for word in line.split() if not word.startswith("k")} for line in output.splitlines()]


def find_proved(args, folder, text):
    prepared = run("cpp", "-undef", input=DEVICE_PRELUDE + text, status=0).stdout
    request = message(task="rewrite", inputs=message(unit=message(text=prepared, source=text, version="1.2")))
    with open(folder / "reply", "wb") as reply:
        run(args.rewriter, input=request, stdout=reply, status=0, env=os.environ | {"XDG_CACHE_HOME": str(folder)})
    return numbers_in(run(args.prover, folder / "reply", *map(str, NUMBERS), status=0).stdout)


def find_faulty(folder, text, names):
    main = ORACLE_MAIN % (", ".join(map(str, NUMBERS)), ", ".join(names))
    (folder / "oracle.c").write_text(ORACLE_PRELUDE + text + main)
    run("cc", "-w", "-fsigned-char", "-fwrapv", folder / "oracle.c", "-o", folder / "oracle", status=0)
    return numbers_in(run(folder / "oracle", status=0, timeout=60).stdout)


def try_seed(args, folder, seed):
    """Returns how many launches were proved."""
    generator = Guards(seed)
    generator.program()
    text = "\n".join(generator.lines) + "\n"
    proved, faulty = find_proved(args, folder, text), find_faulty(folder, text, generator.names)
    assert proved, (folder / "reply").read_text()
    for source, safe, unsafe in zip(text.split("KERNEL")[1:], proved, faulty, strict=True):
        assert not safe & unsafe, f"seed {seed}: wrongly proved for n in {safe & unsafe}:\n{source}"
    for (body, good, bad), safe, unsafe in zip(IDIOMS, proved, faulty, strict=False):
        assert good in (*safe, None) and bad in (*unsafe, None), f"{body} is proved for {safe}, faulty for {unsafe}"
    return sum(map(len, proved))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rewriter", type=Path, required=True)
    parser.add_argument("--prover", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=1, help="how many files of kernels")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(sum(try_seed(args, Path(folder), seed) for seed in range(args.seeds)), "launches were proved")


if __name__ == "__main__":
    sys.exit(main())
