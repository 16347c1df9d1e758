#!/usr/bin/env python3
"""Generate kernels that index near the edge, and compare gpusan's count of faults on each line with an oracle's.

The oracle is the same text compiled as C, with a macro that counts in place of each access. A launch that is wrongly
proved safe lowers a count, and so does a loop that wrongly runs without its checks. Each launch is repeated with other
data, so the same holds for one that is wrongly taken to repeat exactly.
"""

import random
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import opencl
from programs import run
from test_kernels import TIME_LIMIT_SECONDS, check_kernels, parse_arguments

MIXED_KERNELS, MOST_ACCESSES, LOOP_KERNELS, LOOPS = 14, 3, 4, 9  # with those below, within a queue's 92 records
LAUNCHES = [(n, first) for n in (1, 0, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, -1) for first in (0, 6, -3)]
BIAS = 100003
TYPES = ("int", "int", "uint", "long", "size_t", "uchar", "short")
IDS = ("get_global_id(0)", "get_local_id(0)", "get_group_id(0)", "get_local_size(0)", "get_global_size(0)")

DEVICE_PRELUDE = """
#define READ(p, i) sum += (p)[i]
#define KERNEL(name) kernel void name
#line 1
"""
# Each is clean until the data changes, and intervals cannot follow its index. HIT is true once it has changed.
HIT, FAR = "(a[2] > 4)", "READ(a, 16 ^ zero);"
DEPENDENCES = (
    f"if {HIT} {FAR}",
    f"if (!{HIT}) return; {FAR}",
    f"for (int i = 0; i < 2; i++) {{ if (i) {FAR} if (!{HIT}) break; }}",
    f"for (int i = 0; i < 2; i++) {{ if (!{HIT}) continue; {FAR} }}",
    f"int i = 0; while (i < {HIT}) i++; READ(a, 16 * i ^ zero);",
    f"int i = 0; switch {HIT} {{ case 0: break; default: i = 16; }} READ(a, i ^ zero);",
    f"int i = 0; {HIT} && (i = 16); READ(a, i ^ zero);",
    f"READ(a, at_most(16, 16 * {HIT}) ^ zero);",
    f"int cells[2] = {{0, 0}}; cells[{HIT}] = 16; READ(a, cells[1] ^ zero);",
    f"span own = {{0}}, *to = &own; to->length = 16 * {HIT}; READ(a, own.length ^ zero);",
    f"int i = 0, j = 0; for (int k = 0; k < 2; k++) {{ READ(a, i ^ zero); i = j; i += j = 16 * {HIT}; }}",
)
HELPERS = (
    "typedef struct { int length; } span; int twice(int x) { return 2 * x; } "
    "int at_most(int x, int limit) { if (x > limit) x = limit; return x; }"
)
ORACLE_PRELUDE = r"""
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
typedef unsigned uint;
typedef unsigned char uchar;
static size_t item;
static int memory[2][4096];
#define global
#define get_global_id(axis) item
#define get_local_id(axis) (item % 4)
#define get_group_id(axis) (item / 4)
#define get_local_size(axis) ((size_t)4)
#define get_global_size(axis) ((size_t)8)
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define KERNEL(name) static void name
#define READ(p, i) note((size_t)(p) + 4 * (size_t)(i) - (size_t)p##_start, p##_bytes, __LINE__)
#define a_start memory[0]
#define a_bytes 64
#define wide_start memory[1]
#define wide_bytes 128
#define moved_start memory[1]
#define moved_bytes 128
#define crossed_start memory[1]
#define crossed_bytes 128
#define cursor_start memory[0]
#define cursor_bytes 64
#define biased_start memory[0]
#define biased_bytes 64
static unsigned faults[1 << 16], all_faults;
static void note(size_t offset, size_t bytes, int line) { if (offset >= bytes) faults[line]++, all_faults++; }
#line 1
"""
ORACLE_MAIN = """
int main(void) {
    static const int launches[][2] = {%s};
    static void (*const kernels[])(int *, int *, int *, int) = {%s};
    for (size_t n = 0; n < sizeof launches / sizeof *launches; n++) {
        for (int i = 0; i < 16; i++)
            memory[0][i] = launches[n][1] + i;
        for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++)
            for (item = 0; item < 8; item++)
                kernels[k](memory[0], memory[1], (int[8]){0}, launches[n][0]);
    }
    for (int line = 0; line < 1 << 16; line++)
        if (faults[line])
            printf("%%d %%u\\n", line, faults[line]);
}
"""


class Generator:
    """Signed values stay small, so that nothing overflows but what may wrap."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.names = [HELPERS], []

    def pick(self, *choices):
        return self.random.choice(choices)

    def loaded(self):
        """None, or one value from memory or from a struct."""
        choices = "a[2]", "a[get_global_id(0) + 1]", "a[n & 15]", "box.length"
        return [self.pick(*choices)] if self.loads else []

    def expression(self, names, depth=2):
        if depth == 0 or self.random.random() < 0.3:
            return self.pick(*names, *names, "n", self.pick(*IDS), str(self.random.randrange(9)), *self.loaded())
        a, b = self.expression(names, depth - 1), self.expression(names, depth - 1)
        small, kind = self.pick(1, 2, 3, 4, 7, 15, 16, 17), self.pick("int", "uint", "long")
        return self.pick(
            *(f"({a} {sign} {b})" for sign in "++-&^"),
            *(f"({a} {sign} {small})" for sign in "*/%&+-"),
            f"({a} >> {small % 3})",
            f"((uint){a} << {small % 3})",
            f"({self.pick(*TYPES)}){a}",
            f"{self.pick('min', 'max')}(({kind}){a}, ({kind}){b})",
            f"({self.condition(names, 0)} ? {a} : {b})",
            f"(-{a} + {small})",
            f"((int)({a} & 7) * (int)({b} % 5))",
            self.pick(f"twice((short){a})", f"at_most({a}, {small})"),
        )

    def condition(self, names, depth=1):
        if depth and self.random.random() < 0.4:
            a, b = self.condition(names, 0), self.condition(names, 0)
            return self.pick(f"({a} && {b})", f"({a} || {b})", f"!({a})")
        sides = [self.pick(*names), self.pick("n", "16", "15", "0", self.expression(names, 1))]
        self.random.shuffle(sides)
        return f"{sides[0]} {self.pick('<', '<', '<=', '>', '>=', '==', '!=')} {sides[1]}"

    def loop(self, name, names):
        """Returns the text before the body, and that which ends it. A `continue` must not skip the latter."""
        limit = self.pick("n", "16", "4", f"(int)({self.expression(names, 1)} & 31)", *self.loaded())
        start = self.pick("0", "0", "1", "(int)get_local_id(0)", "n - 2", *self.loaded())
        kind, stride = self.pick("int", "int", "long", "short"), self.pick(1, 1, 2, 3)
        also = self.pick("", ", cursor++", ", extra += 2", ", extra -= 1", ", cursor += n", ", extra = extra + id % 4")
        heads = (
            f"for ({kind} {name} = {start}; {name} < {limit}; {name}++{also})",
            f"for ({self.pick('uint', 'size_t')} {name} = 0; {name} < ({limit} & 31); {name} += {stride}{also})",
            f"for (int {name} = get_local_id(0); {name} <= {limit}; {name} += 4{also})",
            f"for (int {name} = {limit}; {name} >= 0; --{name}{also})",
            f"for (int {name} = -2; {name} <= 2; {name} = {name} + {stride})",
            f"for (int {name} = {limit}; {name} > 0; {name} /= 2{also})",
            f"for (int {name} = 1; {name} < {limit}; {self.pick(f'{name} <<= 1', f'{name} += {name}')}{also})",
            f"for (uchar {name} = 250; {name} > 5 || {name} < 3; {name}++{also})",
            f"for (int {name} = 3; {name} < 16 && {name} > -2; {name} += (n & 1) ? -1 : 1)",
            f"char {name} = ({limit} & 31) - 1; while ({name}--{self.pick('', ' > 0')})",
            f"int {name} = 0; for (global int *end = a + {limit}; cursor < end && {name} < 40; "
            f"cursor += {stride}, {name}++)",
            f"for (int {name} = {start}; {name} + {self.pick(1, 3, 'n')} < {limit}; {name} += {stride}{also})",
            f"for (char {name} = {start}; {name} != (char)n; {name}{self.pick('++', '--')}{also})",
            f"char {name} = {limit}; while ({self.pick(f'--{name}', f'--{name} > 0', f'{name}++ != (char)n')})",
            f"int {name} = 0; for (global int *end = cursor + ({limit} & 31); cursor != end && {name} < 40; "
            f"{name}++, cursor++)",
            f"for (int {name} = n / 2; {name} != n / 2 + {self.pick('(n & 15)', '9', 'id % 4')}; {name}++{also})",
            f"for (size_t {name} = 0; {name} + 2 < (size_t)n - 3 && {name} < 40; {name} += {stride}{also})",
            f"int {name};\n#pragma unroll 2\nfor ({name} = {start}; {name} < {limit}; {name} += {stride})",
        )
        ends = (
            (f"int {name} = {start}; while ({name} < {limit}) {{", f"{name} += {stride}{also}; }}"),
            (f"int {name} = {start}; do {{", f"}} while (++{name} < {limit});"),
            (f"int {name} = {limit}; do {{", f"{name} -= {stride}{also}; }} while ({name} >= {start});"),
            (f"char {name} = {limit}; do {{", f"cursor++; }} while ({self.pick(f'--{name}', f'{name}--')});"),
        )
        return self.pick(*((head + " {", "}") for head in heads), *ends)

    def change(self, names):
        """The cursor stays near its buffer."""
        value = f"(short)({self.expression(names, 1)})"
        change = self.pick(f"extra = {value} % 20", "extra++", "extra -= 2", "cursor++", f"cursor = a + {value} % 20")
        change = self.pick(change, change, f"box.length = {value} % 20", "if (extra > 15) extra = 15")
        return self.pick(f"{change};", f"if ({self.condition(names)}) {{ {change}; }}")

    def block(self, names, depth, exits):
        for _ in range(self.random.randint(1, 3)):
            name, choice = f"v{len(self.lines)}", self.random.random()
            if choice < 0.15:
                self.lines.append(f"{self.pick(*TYPES)} {name} = {self.expression(names)};")
                if self.random.random() < 0.2:
                    self.lines.append(f"if ({self.condition(names)}) {name} += 9;")
                names = [*names, name]
            elif choice < 0.25:
                self.lines.append(f"if ({self.condition(names)}) {self.pick(*exits)};")
            elif choice < 0.35:
                self.lines.append(self.change(names))
            elif choice < 0.45 and depth:
                self.lines.append(f"if ({self.condition(names)}) {{")
                self.block(names, depth - 1, exits)
                self.lines.append("} else {")
                self.block(names, 0, exits)
                self.lines.append("}")
            elif choice < 0.5 and depth:
                self.lines.append(
                    f"switch ({self.expression(names, 1)} & 3) {{ case 0: {self.change(names)} case 1: {{"
                )
                self.block(names, depth - 1, [*exits, "break"])
                self.lines.append(f"}} break; default: {self.change(names)} }}")
            elif choice < 0.85 and depth and self.accesses < MOST_ACCESSES:
                head, end = self.loop(name, [name for name in names if name != "extra"])
                self.lines += head.splitlines()
                self.block([*names, name, name], depth - 1, ["break", "continue"] if end == "}" else ["break"])
                self.lines.append(end)
        if self.accesses < MOST_ACCESSES:
            self.accesses += 1
            pointer = self.pick("a", "a", "a", "wide", "cursor", "cursor", "moved", "crossed", "biased")
            index = self.pick(self.expression(names), self.expression(names, 1), names[-1])
            index = self.pick("0", "1", index) if pointer == "cursor" else index
            index = f"{BIAS}L + {index}" if pointer == "biased" else index
            self.lines.append(f"READ({pointer}, {index});")

    def mixed(self):
        self.accesses, self.loads = self.random.randrange(MOST_ACCESSES), self.random.random() < 0.5
        trip = self.pick("a + (wide - a)", "&a[moved - a]", "(global int *)((size_t)a + ((size_t)wide - (size_t)a))")
        self.lines.append(f"global int *moved = wide + n, *crossed = {trip}, *biased = a - {BIAS};")
        self.block(["extra", "id"], 2, ["return"])

    def loops(self):
        """Their indices are plain, so that some launch goes just one element too far."""
        self.loads = True
        for _ in range(LOOPS):
            name, place = f"v{len(self.lines)}", self.pick(0, 1, 7, 12, 15)
            self.lines.append(f"cursor = a + {place}; extra = {place}; if (a[1] & 2) extra {self.pick('++', '--')};")
            head, end = self.loop(name, ["id"])
            self.lines += [*head.splitlines(), f"int near = {name}; if (a[1] & 2) near{self.pick('++', '--')};"]
            accesses = [
                "a, near",
                "a, near",
                f"a, {name}",
                f"a, {name} + {place}",
                f"a, 15 - {name}",
                f"wide, {name} * n + extra",
            ]
            accesses += ["cursor, 0"] * 6 * ("cursor" in head + end) + ["a, extra"] * 6 * ("extra" in head + end)
            self.lines += [f"READ({self.pick(*accesses)});", end]

    def kernel(self, write_body):
        self.names.append(f"k{len(self.names)}")
        self.lines.append(f"KERNEL({self.names[-1]})(global int *a, global int *wide, global int *b, int n) {{")
        self.lines.append(f"int sum = 0, extra = 0, zero = 0; {self.pick(*TYPES)} id = get_global_id(0);")
        self.lines.append("global int *cursor = a; span box = {n};")
        write_body()
        self.lines.append("b[get_global_id(0)] = sum; }")

    def program(self):
        for write_body in [self.mixed] * MIXED_KERNELS + [self.loops] * LOOP_KERNELS:
            self.kernel(write_body)
        for body in DEPENDENCES:
            self.kernel(partial(self.lines.append, body))


def count_by_oracle(folder, text, names):
    launches = ", ".join(f"{{{n}, {first}}}" for n, first in LAUNCHES)
    (folder / "oracle.c").write_text(ORACLE_PRELUDE + text + ORACLE_MAIN % (launches, ", ".join(names)))
    run("cc", "-w", "-fsigned-char", "-fwrapv", folder / "oracle.c", "-o", folder / "oracle", status=0)
    rows = map(str.split, run(folder / "oracle", status=0, timeout=TIME_LIMIT_SECONDS).stdout.splitlines())
    return Counter({int(line): int(count) for line, count in rows})


def try_seed(args, folder, seed):
    """Returns the faults, and the counts of launches."""
    generator = Generator(seed)
    generator.program()
    text = "\n".join(generator.lines) + "\n"
    (folder / "kernels.cl").write_text(DEVICE_PRELUDE + text)
    wanted = count_by_oracle(folder, text, generator.names)
    launches = ",".join(f"{n}:{first}" for n, first in LAUNCHES)
    result, errors, summary = check_kernels(args, folder / "kernels.cl", launches, "", "--error-exitcode=0")
    found = sum((Counter({error["line"]: error["count"]}) for error in errors), Counter())
    faults = [f"{result.stderr[-1000:]}"] if result.returncode or summary.get("gaps") else []
    for line in sorted(line for line in wanted | found if wanted[line] != found[line]):
        start = max(index for index in range(line) if generator.lines[index].startswith("KERNEL"))
        faults.append("\n".join([f"{found[line]} faults, not {wanted[line]}, in:", *generator.lines[start:line]]))
    return faults, Counter(summary.get("launches"))


def main():
    def add_options(parser):
        parser.add_argument("--seeds", type=int, default=1, help="how many files of kernels")
        parser.add_argument("--first-seed", type=int, default=0)

    args = parse_arguments(__doc__, add_options)
    failed, launches = False, Counter()
    with opencl.only(args.opencl), tempfile.TemporaryDirectory() as folder:
        for seed in range(args.first_seed, args.first_seed + args.seeds):
            faults, counts = try_seed(args, Path(folder), seed)
            print(*(f"seed {seed}: {fault}\n" for fault in faults), end="", flush=True)
            failed |= bool(faults)
            launches += counts
    print(f"{launches['proved']} launches were proved, and {launches['checked']} checked")
    return failed or not launches["proved"] or not launches["checked"]


if __name__ == "__main__":
    sys.exit(main())
