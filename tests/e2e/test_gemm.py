"""gemm on every back end, by our kernels, by oneDNN, and by imitations of the GPUs' libraries."""

import json
import os
import re
import subprocess
from pathlib import Path

from gemm_sandbox import LAYOUTS, LIBRARIES, ONCE, gemm, imitations, outcomes
from hip_sandbox import HipTest
from sandbox import CpuTest, HardwareTest, StandInTest, SyclTest, codes

FP8 = ["fp8_e4m3", "fp8_e5m2"]
FNUZ = ["fp8_e4m3fnuz", "fp8_e5m2fnuz"]


def kernel_cases(dtypes, every_layout):
    """Aligned with a partial chunk and a partial tile; then unaligned, padded and overlapping."""
    return [gemm("types", m=48, n=16, k=80, dtype=dtypes, layout="nn", impl="builtin"),
            gemm("layouts", m=144, n=16, k=72, dtype=every_layout, layout=LAYOUTS, impl="builtin"),
            gemm("odd", m=7, n=131, k=37, dtype=every_layout, layout="nt", lda=9, ldc=8, batch=2,
                 stride_b=5, alpha=-1.5, beta=0.25, out_dtype="fp32", impl="builtin")]


def library_cases(dtypes):
    return [gemm("types", dtype=dtypes, beta=1, impl="library"),
            gemm("layouts", layout=LAYOUTS, dtype="bf16", out_dtype=["auto", "fp32"], batch=3,
                 lda=41, ldb=43, ldc=25, alpha=-1.5, beta=0.25, rotate="64KiB", impl="library")]


class GemmOnCpu(CpuTest):
    def test_every_dtype_layout_and_edge(self):
        self.suite(gemm(m=1, n=397, k=531, layout=LAYOUTS, impl="builtin", dtype="bf16"),
                   gemm("rare", m=67, n=13, beta=-2, ldc=70, impl="builtin",
                        dtype=["fp16", "fp8_e4m3", *FNUZ]),
                   gemm("many", batch=5, stride_a=0, threads=2, impl="builtin", rotate="1MiB",
                        pattern=["trig", "integers", "constant", "zeros"]), **ONCE)
        self.assertEqual(outcomes(self.measure()), {})

    def test_onednn_is_the_default_where_it_is_found(self):
        library = os.environ.get("GPUBENCH_ONEDNN_LIBRARY")
        if not library:
            self.skipTest("GPUBENCH_ONEDNN_LIBRARY is not set")
        self.suite(gemm(m=150, n=70, k=301, layout=["nt", "tn"], dtype=["fp32", "int8"], batch=2,
                        ldc=160, threads=1, alpha=3, beta=[0, -2], rotate="2MiB",
                        impl=["auto", "builtin"]), **ONCE, max_time="10ms")
        cases = self.measure(GPUBENCH_ONEDNN_LIBRARY=library,
                             LD_LIBRARY_PATH=os.path.dirname(library))
        self.assertEqual(outcomes(cases), {})
        for case in cases:
            is_theirs = case["requested"]["impl"] == "auto"
            self.assertEqual(case["params"]["impl"], "onednn" if is_theirs else "builtin")
            self.assertEqual(case["work"]["by_vendor_library"], is_theirs)
            self.assertEqual("speedup" not in case, is_theirs)
            self.assertEqual(case["counters"].get("library_version", 0) // 10000 == 3, is_theirs)
            self.assertEqual(":" in case["params"].get("algorithm", ""), is_theirs)
            self.assertEqual(case["work"]["flop_count"], 2 * 150 * 70 * 301 * 2)

    def test_without_it_auto_is_ours_and_says_so(self):
        self.suite(gemm(impl=["auto", "library", "cublaslt"]), **ONCE)
        auto, library, other = self.measure(GPUBENCH_ONEDNN_LIBRARY="absent.so")
        self.assertEqual((auto["params"]["impl"], library["reason_code"], other["reason"]),
                         ("builtin", "no_library", "the library for cpu is onednn"))
        self.suite(gemm(), **ONCE)
        self.measure(GPUBENCH_ONEDNN_LIBRARY="absent.so")
        self.assertRegex(self.out, r"(?s)impl=builtin.*not the vendor's figure: .*absent.so")

    def test_mistakes_are_named(self):
        for params, words in (({"lda": 39}, "at least k, which is 40"),
                              ({"layout": "nt", "ldb": 15}, "at least n, which is 16"),
                              ({"alpha": 0}, "alpha must be at least"),
                              ({"dtype": "int8", "beta": 0.5}, "whole number for int8"),
                              ({"out_dtype": "fp16"}, "fp32 cannot give fp16")):
            self.suite(gemm(**params))
            self.gpubench("plan", "suite.yaml", status=2)
            self.assertIn(words, self.err)

    def test_limits_and_heating_are_planned(self):
        self.suite(gemm("hot", heat_seconds=1.5), gemm("huge", m="16Mi", n="16Mi", batch="16Mi"),
                   gemm("over", k=40000, dtype="fp16", pattern="constant"))
        plan = self.gpubench("plan", "suite.yaml", "--assume", "h100", "--format", "json")
        hot, huge, over = json.loads(plan)["cases"]
        self.assertRegex(str(hot["measure"]["warmup"]), r"^1\.50* ?s$|^1500 ?ms$")
        self.assertEqual((hot["params"]["impl"], huge["reason_code"]), ("cublaslt", "too_large"))
        self.assertIn("could overflow fp16", over["reason"])


class GemmOnStandIn(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100"}

    def test_our_kernels(self):
        self.suite(*kernel_cases(["fp64", "tf32", "fp16", "int8", *FP8], ["fp32", "bf16"]), **ONCE)
        cases = self.measure()
        self.assertEqual(outcomes(cases), {})
        for case in cases:
            self.assertEqual(case["counters"]["matrix_instructions"],
                             case["params"]["dtype"] not in ("fp32", "fp64"))

    def test_turing_multiplies_what_its_cores_lack_by_hand(self):
        self.suite(gemm(dtype=["fp16", "bf16", "int8", "fp8_e4m3"], impl="builtin"), **ONCE)
        cases = self.measure(devices="t4")
        self.assertEqual([case["counters"]["matrix_instructions"] for case in cases], [1, 0, 0, 1])

    def test_a_launch_that_does_nothing_fails_even_on_zeros(self):
        self.suite(gemm(pattern="zeros", impl="builtin"), **ONCE)
        self.assertIn("is nan", self.measure(status=5, skip_in="gemm_fp32:2")[0]["reason"]
                      .replace("-nan", "nan"))

    def test_the_clock_and_the_energy(self):
        self.suite(gemm(dtype="bf16", impl="builtin"), base={"rounds": 1, "max_time": "20ms"})
        (case,) = self.measure(STANDIN_NVML_WATTS=500_000, throttle="1:1000000:1.25")
        figures, rated = case["metrics"], self.results()["devices"][0]["rated_clock_hz"]
        self.assertAlmostEqual(figures["clock_hz"], 1980e6 / 1.25, delta=1e6)
        self.assertAlmostEqual(figures["share_at_clock"] / figures["share_of_peak"],
                               rated / figures["clock_hz"])
        # The window is cut at batches, and how many fit depends on the host.
        if figures["joules"] is not None:
            self.assertAlmostEqual(figures["joules"] / case["seconds"]["median"] / 500_000, 1,
                                   delta=0.04)
            self.assertAlmostEqual(figures["flop_per_joule"] * figures["joules"], 2 * 24 * 16 * 40)
        self.assertIsNone(self.measure()[0]["metrics"]["joules"])


class GemmByCublasLt(StandInTest):
    environment = GemmOnStandIn.environment

    def measure(self, *words, **options):
        return super().measure(*words, **{**imitations(), **options})

    def test_every_dtype_and_layout_with_the_quickest_algorithm(self):
        self.suite(*library_cases(["fp64", "fp32", "tf32", "fp16", "int8", *FP8]), **ONCE)
        cases = self.measure()
        self.assertEqual(outcomes(cases), {})
        for case in cases:
            self.assertEqual((case["params"]["impl"], case["params"]["algorithm"],
                              case["counters"]["algorithm_id"],
                              case["counters"]["library_version"]), ("cublaslt", 2, 21, 130102))

    def test_the_real_library_accepts_our_descriptors_and_has_our_symbols(self):
        real = next(Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).glob(
            "lib*/libcublasLt.so.13"), None)
        if real is None:
            self.skipTest("the toolkit has no cuBLASLt")
        self.suite(*library_cases(["fp64", "tf32", "int8", "fp8_e4m3"]), **ONCE)
        self.assertEqual(outcomes(self.measure(STANDIN_LT_REAL=real)), {})

        def symbols(library):
            listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
            return set(re.findall(r" T (cublasLt\w+)", listing))
        self.assertEqual(symbols(LIBRARIES / real.name) - symbols(real), set())

    def test_refusals_are_skips_that_name_the_way_out(self):
        self.suite(gemm(algorithm=[1, 4]), gemm("nn", layout="nn", dtype="int8"), **ONCE)
        first, fourth, nn = self.measure()
        self.assertEqual(first["counters"]["algorithm_id"], 20)
        self.assertIn("suggests only 3 algorithms", fourth["reason"])
        self.assertRegex(nn["reason"], "refuses this product.*impl: builtin")
        case = self.measure(status=3, STANDIN_LT_FAULT="not_start")[0]
        self.assertIn("does not start on this GPU", case["reason"])

    def test_planted_errors(self):
        self.suite(gemm(dtype="bf16", pattern="zeros", algorithm=1), rounds=1, samples=9)
        for fault, words in (("element", r"D\[5, 3\] is"), ("tile", r"D\[(8|9|1[0-5]), 8\] is"),
                             ("ignore_inputs", "small whole numbers"),
                             ("later", r"after timing.*D\[0, 0\] is")):
            (case,) = self.measure(status=5, STANDIN_LT_FAULT=fault)
            self.assertRegex(case["reason"], words)
        self.suite(gemm(dtype="bf16", alpha=2**-10, beta=1024), **ONCE)
        for fault in ("element", "ignore_inputs"):
            self.measure(status=5, STANDIN_LT_FAULT=fault)
        self.suite(gemm(rotate="200KiB", algorithm=1), rounds=1, warmup=0, samples=11)
        self.assertIn("after timing", self.measure(status=5, STANDIN_LT_FAULT="once")[0]["reason"])
        self.suite(gemm(dtype="fp32", algorithm=1), rounds=1, samples=9)
        self.assertIn("after an earlier launch on the same inputs",
                      self.measure(status=5, STANDIN_LT_FAULT="later")[0]["reason"])


class GemmOnHip(HipTest):
    def test_our_kernels_with_mfma_wmma_and_neither(self):
        for device, dtypes, has_units in (("mi300x", ["fp64", "fp32", "bf16", "int8", *FNUZ], True),
                                          ("rx7900xtx", ["bf16", "fp8_e4m3"], True),
                                          ("rx6800", ["bf16", "fp8_e5m2"], False)):
            self.suite(*kernel_cases(dtypes, "fp16"), **ONCE)
            cases = self.measure(devices=device)
            self.assertEqual(outcomes(cases), {})
            (brain,) = [case for case in cases if case["params"]["dtype"] == "bf16"]
            self.assertEqual(brain["counters"]["matrix_instructions"], has_units)
            self.assertEqual("emulated_dtype" in codes(brain), not has_units)

    def test_no_input_is_so_small_that_cdna2_would_flush_it(self):
        self.suite(gemm("half", m=256, n=256, k=16, dtype="fp16", out_dtype="fp32", impl="builtin",
                        batch=8),
                   gemm("byte", m=48, n=16, k=80, dtype="fp8_e4m3", impl="builtin"), **ONCE)
        self.assertEqual(outcomes(self.measure(devices="mi210")), {})

    def test_hipblaslt(self):
        self.suite(*library_cases(["fp64", "fp32", "fp16", "int8", *FNUZ]), **ONCE)
        cases = self.measure(**imitations())
        self.assertEqual(outcomes(cases), {})
        self.assertEqual({(case["params"]["impl"], case["counters"]["algorithm_id"],
                           case["counters"]["library_version"]) for case in cases},
                         {("hipblaslt", 21, 10102)})


class GemmOnSycl(SyclTest):
    def test_our_kernel(self):
        self.suite(*kernel_cases(["fp16", "int8"], "fp32"), **ONCE)
        self.assertEqual(outcomes(self.measure()), {})


class GemmOnRealGpu(HardwareTest):
    def test_large_products_pass_their_checks(self):
        """A card's own rounding, which no stand-in has, must fit the tolerances."""
        dtypes = ["fp64", "fp32", "tf32", "fp16", "bf16", "int8", "fp8_e4m3"]
        self.suite(gemm(m=1024, n=1152, k=32896, dtype=dtypes, pattern=["normal", "trig"],
                        impl=["builtin", "library"]),
                   gemm("layouts", m=1000, n=520, k=776, dtype=["fp32", "bf16"], layout=LAYOUTS,
                        batch=3, beta=0.5, rotate="64MiB", impl=["builtin", "library"]), **ONCE)
        cases = self.measure()
        self.assertEqual({case["id"]: case["reason"] for case in cases if not case["verified"]
                          and case["reason_code"] not in ("unsupported_dtype", "no_library")}, {})
