#!/usr/bin/env python3
"""Record the scenarios of traffic.cu, and hold the traces to arithmetic. It runs on a GPU or on the emulator.

Usage: test_recorder.py GPUSAN BUILD_FOLDER gpu|emulator [TEST...]
"""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

import gpu
import programs
import trace_reader as t

GPUSAN, FOLDER, ON_GPU = sys.argv[1], Path(sys.argv[2]), sys.argv[3] == "gpu"
PROGRAM = FOLDER / "traffic"
SOURCE = Path(__file__).with_name("traffic.cu")
run = functools.partial(programs.run, timeout=120)


class Recording:
    def __init__(self, *command, options=()):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "trace"
            self.result = run(GPUSAN, "trace", "-o", path, *options, *command)
            assert path.exists(), self.result.stderr
            self.trace = t.Trace(path.read_bytes())
            simulated = run(GPUSAN, "sim", path, "--scheme=none", "--model=count", f"--json={path}.json")
            assert simulated.returncode == 0, simulated.stderr
            self.simulated = json.loads(Path(f"{path}.json").read_text())
        self.at = {name: int(value) for name, value in re.findall(r"address (\w+) (\d+)", self.result.stderr)}

    def lines(self, array, offsets, size=4):
        """What a warp touches with accesses of that size at those byte offsets."""
        lines = defaultdict(int)
        for address in (self.at[array] + offset for offset in offsets):
            lines[address // 128] |= (1 << size) - 1 << address % 128
        return dict(lines)

    def words(self, array, start, end):
        return self.lines(array, range(4 * start, 4 * end, 4))


@functools.cache
def record(scenario, *options):
    recording, plain = Recording(PROGRAM, scenario, options=options), run(PROGRAM, scenario)
    assert (recording.result.returncode, recording.result.stdout) == (plain.returncode, plain.stdout), recording.result
    assert plain.returncode == (-signal.SIGABRT if scenario == "crash" else 0), plain
    return recording


def steps(kernel, block=0, warp=0):
    return [(r.operation, r.lines) for r in kernel.records(block, warp) if r.operation != t.COMPUTE]


class Kernels(unittest.TestCase):
    def setUp(self):
        self.run_ = record("kernels")
        self.words, self.lines, self.kernel = self.run_.words, self.run_.lines, self.run_.trace.kernel

    def test_nothing_is_missing(self):
        self.assertEqual([kernel.lost for kernel in self.run_.trace.kernels], [0] * 12)
        self.assertNotIn("warning", self.run_.result.stderr)
        self.assertIn("has 12 of 12 launches", self.run_.result.stderr)
        self.assertEqual(self.run_.simulated["input"]["program"], "traffic")

    def test_each_warp_has_its_own_lines_and_the_last_ones_are_short(self):
        saxpy = self.kernel("saxpy")
        self.assertEqual((saxpy.grid, saxpy.block), ((5, 1, 1), (256, 1, 1)))
        for warp in range(40):
            x, y = (self.words(array, 32 * warp, min(32 * warp + 32, 1000)) for array in "xy")
            wanted = [(t.LOAD, x), (t.LOAD, y), (t.STORE, y)] if x else []
            self.assertEqual(steps(saxpy, *divmod(warp, 8)), wanted)

    def test_blocks_and_warps_are_numbered_along_x_first(self):
        cube = self.kernel("cube")
        self.assertEqual(list(dict.fromkeys(block for block, _ in cube.runs)), list(range(12)))
        for block in range(12):
            self.assertEqual(steps(cube, block, 0), [(t.STORE, self.words("out", 48 * block, 48 * block + 32))])
            self.assertEqual(steps(cube, block, 1), [(t.STORE, self.words("out", 48 * block + 32, 48 * block + 48))])

    def test_widths_spaces_and_kinds(self):
        found = [(r.operation, r.space, r.bypasses_l1, r.lines) for r in self.kernel("widths").records()]
        wanted = [
            (t.LOAD, t.READ_ONLY, False, self.lines("in", range(0, 8192, 256))),
            (t.LOAD, t.GLOBAL, True, self.words("in", 0, 128)),
            (t.STORE, t.GLOBAL, False, self.lines("out", range(0, 64, 2), size=1)),
            (t.FENCE, t.GLOBAL, False, {}),
            (t.ATOMIC, t.GLOBAL, False, self.words("out", 512, 513)),
        ]
        self.assertEqual(found[:5], wanted)

    def test_a_barrier_counts_once_for_a_warp_whose_lanes_part_or_leave(self):
        for warp in range(4):
            odd = range(32 * warp + 1, min(32 * warp + 32, 72), 2)
            stores = [(t.STORE, self.lines("out", [512 * i + 4 * lane for lane in odd])) for i in range(3) if odd]
            wanted = [step for store in stores for step in [(t.BARRIER, {}), store]]
            self.assertEqual(steps(self.kernel("barriers"), 0, warp), wanted)

    def test_variables_are_the_originals(self):
        wanted = [(t.LOAD, self.words("weights", i, i + 1)) for i in (2, 33)] + [(t.STORE, self.words("sums", 0, 32))]
        self.assertCountEqual(steps(self.kernel("variables")), wanted)
        self.assertEqual(self.kernel("variables").records()[0].space, t.CONSTANT)

    def test_local_words_are_interleaved(self):
        all_lines = set()
        for block in range(2):
            *stores, load = (r for r in self.kernel("stack").records(block) if r.space == t.LOCAL)
            self.assertEqual([list(store.lines.values()) for store in stores], [[(1 << 128) - 1]] * 16)
            lines = [line for store in stores for line in store.lines]
            self.assertEqual(load.lines, {line: (15 | 15 << 64) << 4 * i for i, line in enumerate(lines)})
            all_lines.update(lines)
        self.assertEqual(len(all_lines), 32)

    def test_generic_pointers_count_unless_they_are_to_shared_memory(self):
        self.assertEqual(steps(self.kernel("generic")), [(t.STORE, self.words("out", 0, 8))])

    def test_guards_leave_lanes_out(self):
        self.assertEqual(steps(self.kernel("guarded")), [(t.STORE, self.words("out", 7, 34))])

    def test_asynchronous_copies_are_loads_that_a_fence_awaits(self):
        wanted = [(t.LOAD, self.words("in", 0, 32)), (t.FENCE, {}), (t.STORE, self.words("out", 0, 32))]
        self.assertEqual(steps(self.kernel("staged")), wanted)

    def test_gaps_and_uses_follow_the_ptx(self):
        records = self.kernel("chain").records()
        self.assertEqual([record.use for record in records[:3]], [1, 2, 1])
        body = re.search(r"\.entry chain\(.*?\{(.*?)\n\}", (FOLDER / "traffic.ptx").read_text(), re.DOTALL)[1]
        gaps = [0]
        for opcode in re.findall(r"^\t([a-z][\w.]*)", body, re.MULTILINE):
            gaps[-1:] = [gaps[-1], 0] if re.match(r"(ld|st)\.global", opcode) else [gaps[-1] + 1]
        self.assertEqual([record.gap for record in records], gaps)


class Host(unittest.TestCase):
    def test_allocations_and_transfers_are_in_order(self):
        run_ = record("copies")
        a, b, pinned = run_.at["a"], run_.at["b"], run_.at["pinned"]
        allocations = run_.trace.all(t.ALLOCATE)
        self.assertEqual([item[1:] for item in allocations], [(a, 4096, 0), (b, 4096, 0), (pinned, 4096, 2)])
        self.assertEqual(run_.trace.all(t.FREE)[0], allocations[0][:1])
        wanted = [(0, a, 0, 4096), (3, b, 0, 4096), (2, b + 128, a + 2048, 256), (1, 0, b, 1000), (1, 0, b, 4096)]
        self.assertEqual(run_.trace.all(t.TRANSFER), wanted)
        order = [kind for kind, _ in run_.trace.items if kind in (t.TRANSFER, t.KERNEL)]
        self.assertEqual(order, [t.TRANSFER] * 4 + [t.KERNEL] * 2 + [t.TRANSFER])

    def test_sizes_follow_each_write(self):
        run_ = record("copies")
        a, b = run_.at["a"] // 128, run_.at["b"] // 128
        # 32 words near a base take 4 + 32 + 4 bytes. The kernel's two lines hold words near zero.
        wanted = [(a, [128] * 16 + [40] * 16), (b, [1] * 32), (b + 1, [40, 40])]
        sizes = [(line, list(values)) for line, values in run_.trace.all(t.SIZES)]
        self.assertEqual(sizes[:3], wanted)
        self.assertIn((b, [1, 40, 40] + [1] * 13 + [40, 26] + [1] * 14), sizes[3:])
        self.assertEqual(record("copies", "--sizes=no").trace.all(t.SIZES), [])

    def test_neither_data_nor_arguments_are_kept(self):
        content = record("copies").trace.content
        for secret in [(0x53454352 * i % 2**32).to_bytes(4, "little") for i in range(1, 512, 2)] + [b"copies"]:
            self.assertNotIn(secret, content)

    def test_more_records_than_the_ring_holds(self):
        run_ = record("flood")
        self.assertEqual([kernel.lost for kernel in run_.trace.kernels], [0, 0])
        sectors, states = 0, range(40 * 64)
        for trip in range(250):
            states = [(state * 1664525 + 1013904223) % 2**32 for state in states]
            count = sum(len({state >> 15 for state in states[at : at + 32]}) for at in range(0, len(states), 32))
            sectors += count if trip else 2 * count
        self.assertEqual(run_.simulated["kernels"]["sector_requests"], sectors)
        last = steps(run_.trace.kernels[0], 39, 1)[-1]
        self.assertEqual(last, (t.STORE, run_.lines("out", [4 * (state >> 12) for state in states[-32:]])))

    def test_limits_are_told(self):
        run_ = record("flood", "--blocks=3", "--launches=1")
        self.assertEqual({block for block, _ in run_.trace.kernel("scatter").runs}, {0, 1, 2})
        told = run_.simulated["input"]
        self.assertEqual((told["unrecorded_blocks"], told["lost_records"]), (37, 0))
        self.assertIn("--launches", told["unseen"][0]["reason"])

    def test_unseen_kernels_are_named_and_refused_launches_are_not(self):
        run_ = record("unseen")
        self.assertEqual([name for name, _ in run_.trace.all(t.UNSEEN)], [b"a graph", b"indirect"])
        self.assertEqual([kernel.name for kernel in run_.trace.kernels], ["guarded"])
        self.assertIn("the trace lacks 1 launch of indirect: it calls through a function", run_.result.stderr)

    def test_threads_take_turns(self):
        run_ = record("threads")
        wanted = [(t.STORE, run_.words("y", 1024 * i + 96, 1024 * i + 128)) for i in range(4)] * 10
        self.assertCountEqual([steps(kernel, 1, 1)[-1] for kernel in run_.trace.kernels], wanted)

    def test_only_the_first_process_is_recorded(self):
        trace = Recording("sh", "-c", '"$0" unseen && "$0" threads', PROGRAM).trace
        self.assertEqual(len(trace.kernels), 1)
        self.assertEqual(sum(b"another process" in reason for _, reason in trace.all(t.UNSEEN)), 40)

    def test_a_fault_and_a_crash_leave_a_sound_trace(self):
        run_ = record("crash")
        self.assertEqual([kernel.lost for kernel in run_.trace.kernels], [0, 2])
        self.assertIn("at least 2 records were lost", run_.result.stderr)

    @unittest.skipIf(ON_GPU, "takes half a minute")
    def test_a_kernel_gives_up_on_a_pipe_that_nobody_reads(self):
        reader, writer = os.pipe()
        command = [GPUSAN, "trace", "-o", f"/dev/fd/{writer}", PROGRAM, "stall"]
        with subprocess.Popen(command, pass_fds=[writer], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tool:
            os.close(writer)
            with open(reader, "rb") as pipe:
                self.assertEqual(tool.stdout.readline(), b"done\n")
                first, second = t.Trace(pipe.read()).kernels
        self.assertEqual(tool.returncode, 0)
        self.assertGreater(first.lost, 0)
        self.assertEqual((second.lost, len(steps(second))), (0, 10))
        # Beside its stores, the warp tells twice whether it has ended.
        self.assertEqual(len(steps(first)) + first.lost, 26001 + 2)

    @unittest.skipUnless(ON_GPU, "the emulator runs one kernel at a time")
    def test_a_kernel_that_waits_for_the_next_does_not_hang(self):
        trace = record("handshake").trace
        self.assertEqual([(kernel.name, kernel.lost) for kernel in trace.kernels], [("await", 0), ("guarded", 0)])
        self.assertEqual([name for name, _ in trace.all(t.UNSEEN)], [b"release"])

    @unittest.skipUnless(ON_GPU, "the emulator has no textures")
    def test_rows_textures_and_a_reset(self):
        run_ = record("others")
        self.assertEqual(run_.trace.all(t.TRANSFER)[1:5], [(0, run_.at["x"] + 128 + 512 * y, 0, 64) for y in range(4)])
        self.assertEqual([(kernel.name, kernel.lost) for kernel in run_.trace.kernels], [("sample", 1), ("guarded", 0)])
        self.assertIn("sample: its reads of textures are not recorded", run_.result.stderr)


def build(architecture):
    if PROGRAM.exists() and PROGRAM.stat().st_mtime > SOURCE.stat().st_mtime:
        return
    FOLDER.mkdir(parents=True, exist_ok=True)
    virtual = architecture.replace("sm", "compute")
    target = f"-gencode=arch={virtual},code=[{architecture},{virtual}]"
    flags = ["--keep", f"--keep-dir={FOLDER}", *(["-DREAL_GPU"] if ON_GPU else [])]
    programs.run("nvcc", target, *flags, SOURCE, "-o", PROGRAM, status=0)


if __name__ == "__main__":
    if not (found := gpu.architecture()) or not shutil.which("nvcc"):
        print("Skipped: these tests need an NVIDIA GPU and nvcc.")
        sys.exit(gpu.SKIPPED)
    build(found)
    unittest.main(argv=sys.argv[:1] + sys.argv[4:])
