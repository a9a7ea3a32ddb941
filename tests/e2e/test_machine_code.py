"""scripts/count-instructions, and those of its counts that follow from a kernel's structure."""

import functools
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from sandbox import GPUBENCH, ROOT, CpuTest

sys.path.insert(0, str(ROOT / "scripts/lib"))
from machine_code import amd, nvidia  # noqa: E402
from machine_code.counts import count  # noqa: E402
from machine_code.listing import Unreadable  # noqa: E402
from machine_code.loops import hot_loop, regions_of  # noqa: E402

IMAGES = Path(GPUBENCH).parents[1] / "images"
# In tf32, registers hold only one step's input beside the weights of 128 units.
NARROW = r"block_(?!tf32_x8)\w+_x\d"


def sass(*lines):
    """Each is an instruction, and may add its stall cycles, its scoreboard and a mask of waits."""
    text = "Function : made_up\n"
    for index, line in enumerate(lines):
        code, stall, scoreboard, waits = (line, 1, 7, 0) if isinstance(line, str) else line
        word = (stall | scoreboard << 5 | 7 << 8 | waits << 11) << 41
        text += f" /*{16 * index:04x}*/ {code} ; /* 0x{0:016x} */\n /* 0x{word:016x} */\n"
    return nvidia.parse(text, "Function made_up:\n REG:9")[0]


def amdgcn(*lines):
    text = "".join(f"\t{code} // {4 * index:012X}: 0\n" for index, code in enumerate(lines))
    return amd.parse(f"0 <made_up>:\n{text}", ".symbol: made_up.kd\n.vgpr_count: 9")[0]


def hot_counts(kernel):
    return count(hot_loop(regions_of(kernel)))


class CountsOfListings(CpuTest):
    def test_only_cycles_are_loops_and_the_busiest_is_hot(self):
        regions = regions_of(sass(
            "BRA 0x80",
            "NOP",  # 0x10 starts the outer loop,
            ("FFMA R0, R1, R2, R0", 4, 7, 0),  # and 0x20 the inner one.
            "BRA.DIV UR4, 0xa0",
            "@P0 BRA 0x20",
            "HFMA2.MMA R0, -RZ, RZ, 0, 0",
            "@P1 BRA 0x10",
            "EXIT",
            "NOP",  # 0x80 is out of line, and jumps back once.
            "BRA 0x10",
            "BRA 0x40",  # 0xa0 is for a diverged warp.
            "BRA 0xb0"))
        self.assertEqual([(each.depth, len(each.instructions), len(each.own)) for each in regions],
                         [(0, 10, 4), (1, 6, 3), (2, 3, 3)])
        self.assertIs(hot_loop(regions), regions[2])
        self.assertEqual((count(regions[1]).multiply_adds, count(regions[1]).stall_cycles), (1, 9))

    def test_a_wait_counts_if_it_ends_a_load_even_of_the_turn_before(self):
        counts = hot_counts(sass(
            ("FADD R0, R0, R1", 1, 7, 0b001), ("LDG.E R1, [R8]", 1, 0, 0),
            ("LDG.E R2, [R8]", 1, 1, 0), ("S2R R3, SR_TID.X", 1, 2, 0),
            ("MOV R4, R3", 1, 7, 0b100), ("LDS R5, [R4]", 1, 2, 0),
            ("FADD R0, R5, R2", 1, 7, 0b110), "@P0 BRA 0x0", "EXIT"))
        self.assertEqual((counts.in_flight, counts.global_waits, counts.shared_waits), (2, 2, 1))

    def test_asynchronous_copies_end_in_groups(self):
        counts = hot_counts(sass("LDGSTS.E [R0], [R2]", "LDGSTS.E [R1], [R4]",
                                 ("LDGDEPBAR", 1, 0, 0), "DEPBAR.LE SB0, 0x1", "@P0 BRA 0x0",
                                 "EXIT"))
        self.assertEqual((counts.global_loads, counts.in_flight, counts.global_waits), (2, 4, 1))

    def test_amds_loads_end_in_order_with_its_stores(self):
        counts = hot_counts(amdgcn(
            "s_mov_b32 s0, 0", "global_store_dword v0, v1", "global_load_dword v1, v0",
            "global_load_dword v2, v0", "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)", "s_nop 2",
            "s_waitcnt vmcnt(0) lgkmcnt(0)", "s_cbranch_scc1 65528", "s_endpgm"))
        self.assertEqual((counts.instructions, counts.stall_cycles, counts.in_flight,
                          counts.global_waits), (8, 3, 2, 2))

    def test_what_cannot_be_followed_is_not_counted(self):
        for jump in ("BRX R2 -0x10", "BRA 0x990"):
            with self.assertRaisesRegex(Unreadable, "cannot be followed"):
                regions_of(sass(jump, "EXIT"))
        with self.assertRaisesRegex(Unreadable, "not understood"):
            amdgcn("s_nop 0", ".long 0xffffffff")


class KernelStructure:
    """Totals of instructions, stalls and registers vary with the compiler, and are not held."""

    @classmethod
    def read(cls, file):
        cls.file = IMAGES / file
        cls.kernels = {each.name: each for each in cls.vendor.read(cls.file)}
        if not cls.kernels:
            raise unittest.SkipTest(f"the build has no code for {cls.vendor.TARGET}")

    @classmethod
    @functools.cache
    def all_rnn_kernels(cls):
        return [kernel for file in cls.vendor.files_in(IMAGES) if file.name.startswith("rnn_relu")
                and not file.name.startswith("rnn_relu_grid") for kernel in cls.vendor.read(file)]

    def rnn_kernels(self, pattern):
        return [each for each in self.all_rnn_kernels() if re.search(pattern, each.name)]

    def test_the_sort_loads_a_whole_tile_before_it_waits(self):
        for job in ("count_buckets", "deal_entries", "sort_buckets"):
            self.assertGreaterEqual(count(regions_of(self.kernels[f"cache_{job}"])[0]).in_flight,
                                    12, job)

    def test_pooling_has_four_rows_in_flight(self):
        for dtype, in_row in {"fp32": 1, "fp16": 1, "fp8": 1, "int8": 2, "int4": 2,
                              "int2": 2}.items():
            counts = hot_counts(self.kernels[f"cache_pool_{dtype}"])
            self.assertEqual((counts.in_flight, counts.barriers), (4 * in_row, 0), dtype)

    def test_int4_pooling_converts_no_integer_and_has_no_idle_sums(self):
        loop = hot_loop(regions_of(self.kernels["cache_pool_int4"]))
        self.assertNotRegex(" ".join(each.opcode for each in loop.instructions),
                            r"I2F|v_cvt_f32_[ui]")
        # For each row's two loads, 16 codes and a bias.
        self.assertLessEqual(count(loop).multiply_adds, 17 * count(loop).global_loads / 2)

    def test_a_narrow_layers_steps_load_nothing(self):
        kernels = self.rnn_kernels(NARROW)
        self.assertGreaterEqual(len(kernels), 21)
        for kernel in kernels:
            self.assertEqual(hot_counts(kernel).global_loads, 0, kernel.name)
            self.assertLessEqual(hot_counts(kernel).barriers, 1, kernel.name)

    def test_the_rnns_matrix_kernels_loop_over_matrix_instructions(self):
        kernels = self.rnn_kernels("matrix")
        self.assertGreaterEqual(len(kernels), 12)
        for kernel in kernels:
            self.assertGreater(hot_counts(kernel).matrix, 0, kernel.name)

    def test_the_grid_has_most_of_a_burst_in_flight(self):
        (kernel,) = self.rnn_kernels("matrix_grid_fp16")
        self.assertGreaterEqual(hot_counts(kernel).in_flight, 8)

    def test_the_script_prints_the_counts(self):
        done = subprocess.run(
            [sys.executable, "-B", ROOT / "scripts/lib/count_instructions.py", self.file,
             "--kernels", "pool_int4"], capture_output=True, text=True, check=True)
        kernel = self.kernels["cache_pool_int4"]
        self.assertIn(f"| cache_pool_int4 | whole | {kernel.registers} |", done.stdout)
        self.assertIn(f"| hot loop |  | {hot_counts(kernel).instructions} |", done.stdout)


class NvidiaMachineCode(KernelStructure, CpuTest):
    vendor = nvidia

    @classmethod
    def setUpClass(cls):
        if not nvidia.files_in(IMAGES):
            raise unittest.SkipTest("the build has no CUDA kernels")
        if not os.environ.get("GPUBENCH_CUOBJDUMP"):
            raise unittest.SkipTest("it needs GPUBENCH_CUOBJDUMP; see scripts/install-cuobjdump")
        cls.read("cache_lookup.fatbin")

    def test_a_narrow_layers_steps_wait_for_no_load(self):
        for kernel in self.rnn_kernels(NARROW):
            self.assertEqual(hot_counts(kernel).global_waits, 0, kernel.name)

    def test_no_guard_lies_between_the_grids_matrix_instructions(self):
        for kernel in self.rnn_kernels("matrix_grid"):
            loop = hot_loop(regions_of(kernel))
            guards = [each for each in loop.instructions if re.match("WARPSYNC|BRA", each.opcode)]
            self.assertLess(10 * len(guards), count(loop).matrix, kernel.name)


class AmdMachineCode(KernelStructure, CpuTest):
    vendor = amd

    @classmethod
    def setUpClass(cls):
        if not amd.files_in(IMAGES):
            raise unittest.SkipTest(f"no code objects were built for AMD's {amd.TARGET}")
        try:
            amd.llvm_tool("readelf"), amd.llvm_tool("objdump")
        except Unreadable as absence:
            raise unittest.SkipTest(f"reading AMD's code objects: {absence}")
        cls.read(f"cache_lookup.{amd.TARGET}.co")
