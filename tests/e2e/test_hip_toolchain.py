"""What AMD's own tools and libraries say, without a GPU, of this build."""

import ctypes
import os
import re
import runpy
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

from hip_sandbox import AMD_SMI_26, ListsHip, runtime, standin_library
from sandbox import GPUBENCH, CpuTest


def listed(name):
    return [each for each in os.environ.get(f"GPUBENCH_{name}", "").split(":") if each]


READELF = os.environ.get("GPUBENCH_READELF", "")
OBJDUMP = os.environ.get("GPUBENCH_OBJDUMP", "")
TARGETS = listed("HIP_TARGETS")
SOURCES = dict(zip(listed("KERNEL_NAMES"), listed("KERNEL_SOURCES")))


def values(text, key):
    return re.findall(rf"(?m)^[ -]*{re.escape(key)}: +(\S+)$", text)


class CodeObject:
    def __init__(self, name, target):
        self.path = path = Path(GPUBENCH).parents[1] / f"images/{name}.{target}.co"
        self.name, self.target = name, target
        self.notes, self.symbols = (
            subprocess.run([READELF, part, path], capture_output=True, text=True, check=True).stdout
            for part in ("--notes", "--dyn-syms"))
        # The text of each kernel's metadata.
        self.kernels = re.split(r"(?m)^  - (?=\.)", self.notes)[1:]

    def instructions(self):
        """Those of each kernel, in the order of their addresses."""
        text = subprocess.run([OBJDUMP, "--disassemble", self.path], capture_output=True, text=True,
                              check=True).stdout
        return [re.findall(r"(?m)^\t(.*?) *//", kernel)
                for kernel in re.split(r"(?m)^\w+ <\w+>:$", text)[1:]]


class AmdCodeObjects(CpuTest):
    @classmethod
    def setUpClass(cls):
        if not TARGETS:
            raise unittest.SkipTest("no code objects were built for AMD's GPUs")
        if not (Path(READELF).is_file() and Path(OBJDUMP).is_file()):
            raise unittest.SkipTest("reading code objects needs llvm-readelf and llvm-objdump")
        cls.objects = [CodeObject(name, target) for name in SOURCES for target in TARGETS]

    def every_kernel(self):
        kernels = [(each, kernel) for each in self.objects for kernel in each.kernels]
        self.assertTrue(kernels)
        return kernels

    def test_the_architectures_are_those_asked_for(self):
        # Less gfx950, which clang 19 lacks.
        major = ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
        wanted = listed("HIP_ARCHITECTURES") or major + [
            f"gfx{number}" for number in (908, 1031, 1032, 1101, 1102, 1103, 1150, 1151, 1200)]
        if wanted == ["all-major"]:
            wanted = major
        self.assertLessEqual(set(wanted), set(TARGETS))
        for each in self.objects:
            self.assertEqual(values(each.notes, "amdhsa.target"),
                             [f"amdgcn-amd-amdhsa--{each.target}"])

    def test_they_hold_exactly_the_declared_kernels_and_need_no_symbol(self):
        self.assertTrue(self.objects)
        for each in self.objects:
            with self.subTest(file=each.name, target=each.target):
                source = Path(SOURCES[each.name]).read_text()
                declared = re.findall(r"(?m)^GPUBENCH_(?:BOUNDED_)?KERNEL\(\s*(\w+),", source)
                self.assertTrue(declared)
                self.assertCountEqual(values(each.notes, ".symbol"),
                                      [f"{name}.kd" for name in declared])
                self.assertCountEqual(re.findall(r"(?m)(\w+)\.kd$", each.symbols), declared)
                self.assertEqual(re.findall(r" UND +(\S+)", each.symbols), [])

    def test_the_wave_size_is_the_architectures(self):
        for each, kernel in self.every_kernel():
            self.assertEqual(values(kernel, ".wavefront_size"),
                             ["64" if each.target.startswith("gfx9") else "32"], kernel)

    def test_none_uses_scratch_memory(self):
        for _, kernel in self.every_kernel():
            self.assertEqual(values(kernel, ".private_segment_fixed_size"), ["0"], kernel)
            self.assertNotIn("true", values(kernel, ".uses_dynamic_stack"), kernel)

    def test_a_blocks_writes_have_left_the_cache_before_it_arrives_at_the_grid_barrier(self):
        # clang may drop the wait for a write-back (llvm/llvm-project#178316). Version 22 does so
        # for the release atomic's own, which leaves the one of the fence before it.
        objects = [each for each in self.objects if each.target in ("gfx942", "gfx950")
                   and each.name in ("rnn_relu_grid", "rnn_relu_matrix")]
        if not objects:
            self.skipTest("no code objects were built for gfx942 or gfx950")
        for each in objects:
            arrivals = []
            for kernel in each.instructions():
                writes = "cached"
                for instruction in kernel:
                    if re.match("(global|flat|buffer)_store", instruction):
                        writes = "cached"
                    elif instruction.startswith("buffer_wbl2") and writes == "cached":
                        writes = "leaving"
                    elif re.match(r"s_waitcnt.* vmcnt\(0\)", instruction) and writes == "leaving":
                        writes = "gone"
                    elif re.match("(global|flat)_atomic", instruction):
                        arrivals.append(writes)
            grids = [kernel for kernel in each.kernels if "_grid_" in values(kernel, ".symbol")[0]]
            self.assertEqual(arrivals, len(grids) * ["gone"], each.path)

    def test_only_gfx950_has_instructions_for_bf16_as_plans_say(self):
        for each in self.objects:
            if each.name in ("rnn_relu", "stream"):
                self.assertEqual(any("bf16" in instruction for kernel in each.instructions()
                                     for instruction in kernel),
                                 each.target.startswith(("gfx95", "gfx125")), each.path)

    def test_the_one_argument_has_the_size_that_the_host_gives_it(self):
        size_on_host = ctypes.CDLL(str(standin_library(runtime(7)))).standin_hip_argument_bytes
        size_on_host.restype = ctypes.c_size_t
        for _, kernel in self.every_kernel():
            (symbol,) = values(kernel, ".symbol")
            size = size_on_host(symbol.removesuffix(".kd").encode())
            arguments = zip(*(values(kernel, key) for key in (".value_kind", ".offset", ".size")))
            # A struct that holds only a pointer is passed as one.
            self.assertIn([each for each in arguments if not each[0].startswith("hidden_")],
                          [[(kind, "0", str(size))] for kind in ("by_value", "global_buffer")],
                          kernel)


class AmdRuntimes(ListsHip, CpuTest):
    def assert_no_devices(self, **env):
        backend, devices = self.listing(**env)
        self.assertEqual((backend["state"], backend["detail"], devices, self.err),
                         ("no_devices", "the runtime sees no GPU", [], ""))

    def test_the_systems_rocm_5(self):
        probe = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{runtime(5)}')"]
        if subprocess.run(probe, capture_output=True).returncode != 0:
            self.skipTest("the system has no ROCm 5, from libamdhip64-dev")
        self.assert_no_devices(GPUBENCH_HIP_LIBRARY=runtime(5))

    def test_conda_forges_rocm_6(self):
        home = os.environ.get("ROCM_RUNTIME_HOME")
        if not home:
            self.skipTest("ROCM_RUNTIME_HOME is not set; see scripts/install-rocm")
        self.assert_no_devices(GPUBENCH_HIP_LIBRARY=f"{home}/lib/{runtime(6)}",
                               LD_LIBRARY_PATH=f"{home}/lib")


class AmdSmiBindings(CpuTest):
    """No package has AMD SMI's header or library, but AMD generates its Python bindings from the
    header. They must read from the stand-in what HipSensors has the program read from it."""

    def setUp(self):
        home = os.environ.get("ROCM_RUNTIME_HOME")
        if not home:
            self.skipTest("ROCM_RUNTIME_HOME is not set; see scripts/install-rocm")
        self.library = ctypes.CDLL(str(standin_library(AMD_SMI_26)))
        # They would load the library, and look up every function of it.
        with mock.patch("ctypes.CDLL"):
            self.amd = runpy.run_path(f"{home}/bindings/amdsmi/amdsmi_wrapper.py")

    def call(self, name, *arguments):
        function = getattr(self.library, f"amdsmi_{name}")
        function.argtypes = self.amd[f"amdsmi_{name}"].argtypes
        self.assertEqual(function(*arguments), self.amd["AMDSMI_STATUS_SUCCESS"], name)

    def get(self, name, kind, *arguments):
        value = self.amd[kind]() if isinstance(kind, str) else kind()
        self.call(f"get_{name}", *arguments, value)
        return getattr(value, "value", value)

    def handles(self, name, *owner):
        count, handles = ctypes.c_uint32(8), (ctypes.POINTER(None) * 8)()
        self.call(f"get_{name}_handles", *owner, count, handles)
        return handles[:count.value]

    @mock.patch.dict(os.environ, STANDIN_HIP_DEVICES="rx7900xtx,mi300x",
                     STANDIN_HIP_POWER_CAP="250")
    def test_they_agree_with_the_stand_in(self):
        amd = self.amd
        self.call("init", amd["AMDSMI_INIT_AMD_GPUS"])
        sockets = self.handles("socket")
        _, (mi300x,), (radeon,) = (self.handles("processor", each) for each in sockets)
        self.assertEqual(self.get("gpu_bdf_id", ctypes.c_uint64, radeon), 0x5a1d_0000_c100)
        caps = self.get("power_cap_info", "amdsmi_power_cap_info_t", radeon, 0)
        self.assertEqual((caps.power_cap, caps.default_power_cap, ctypes.sizeof(caps)),
                         (250e6, 290e6, 64))
        hotspot = amd["AMDSMI_TEMPERATURE_TYPE_HOTSPOT"]
        for metric, degrees in (("AMDSMI_TEMP_CURRENT", 61), ("AMDSMI_TEMP_CRITICAL", 110)):
            self.assertEqual(self.get("temp_metric", ctypes.c_int64, radeon, hotspot, amd[metric]),
                             degrees)
        for card, expected in (
                (radeon, {"current_gfxclk": 31, "current_uclk": 1249, "average_socket_power": 68,
                          "temperature_hotspot": 61, "throttle_status": 2,
                          "indep_throttle_status": 1 << 36, "pcie_link_width": 16,
                          "pcie_link_speed": 160}),
                (mi300x, {"current_socket_power": 191, "accumulation_counter": 1_000_001,
                          "ppt_residency_acc": 1000, "socket_thm_residency_acc": 7})):
            metrics = self.get("gpu_metrics_info", "amdsmi_gpu_metrics_t", card)
            self.assertEqual({name: getattr(metrics, name) for name in expected}, expected)

        processes, count = (amd["amdsmi_process_info_t"] * 8)(), ctypes.c_uint32(8)
        self.call("get_gpu_compute_process_info", processes, count)
        self.assertEqual(processes[count.value - 1].process_id, os.getpid())
        cards, count = (ctypes.c_uint32 * 8)(), ctypes.c_uint32(8)
        self.call("get_gpu_compute_process_gpus", os.getpid(), cards, count)
        self.assertEqual(cards[:count.value], [1, 2])
