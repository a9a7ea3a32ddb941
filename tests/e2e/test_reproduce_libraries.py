"""`reproduce` reruns products and collectives through imitations of the vendors' libraries."""

from gemm_sandbox import imitations
from sandbox import CpuTest, StandInTest, strict_json
from test_reproduce import Reproducing, figures
from test_schemas import closed, validator

SHAPE = {"m": 24, "n": 16, "k": 40, "dtype": "bf16", "algorithm": 1}


def product(value="1 TFLOP/s", **keys):
    return figures(**{"workload": "gemm", "convention": None, "device": "H100", "matches": "*H100*",
                      "params": SHAPE, "value": value, **keys})


def all_reduce(ranks, microseconds):
    rate = 4096 / microseconds / 1e3
    return (f"# nThread 1 nGpus {ranks} minBytes 4096 warmup iters: 0 iters: 2 validation: 1\n"
            f"NCCL version 2.28.9+cuda13.0\n4096 1024 float sum -1" +
            f" {microseconds:.4f} {rate:.2f} {rate * 2 * (ranks - 1) / ranks:.2f} 0" * 2 + "\n")


class ReproducedLibraries(Reproducing, StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100,h100",
                   "CUDA_VISIBLE_DEVICES": "0,1,2"}

    def rerun(self, text, *words, status, **env):
        """Gives the first claim, and its case."""
        claim = self.reproduce(text, "--rounds", "1", *words, status=status,
                               **{**imitations(), **env})[0]
        validator("reproduction", closed).validate(self.document)
        return claim, self.document["results"]["cases"][0]

    def test_a_products_rate_is_its_arithmetic_over_its_time(self):
        claim, case = self.rerun(product("1 MFLOP/s"), status=0)
        self.assertEqual((claim["verdict"], claim["flop_per_s"], case["params"]["impl"]),
                         ("exceeds", 1e6, "cublaslt"))
        self.assertAlmostEqual(claim["measured"] * case["seconds"]["median"], 2 * 24 * 16 * 40)

    def test_our_own_kernel_never_stands_in_for_the_library(self):
        claim, case = self.rerun(product("1 MFLOP/s"), status=3,
                                 GPUBENCH_CUBLASLT_LIBRARY="absent.so")
        self.assertEqual((claim["verdict"], case["reason_code"]), ("not_run", "no_library"))
        self.gpubench("reproduce", "report", "--set", "impl=builtin", status=2)

    def test_the_publishers_conditions_explain_a_shortfall(self):
        topics = {"library", "input_data", "power_limit", "clock"}
        self.rerun(product(library="cuBLASLt 13.2.0", input_data="zeros", power_limit_w=9000,
                           clock_mhz=3000), status=1)
        self.assertEqual(self.topics("observed"), topics)
        self.rerun(product(library="cuBLASLt 13.1.2", input_data="normal", power_limit_w=10,
                           clock_mhz=1000), status=1)
        self.assertLessEqual(topics, self.topics("excluded"))
        self.assertEqual(self.topics("observed"), set())
        self.rerun(product(), status=1)
        self.assertLessEqual(topics - {"clock"}, self.topics("unknown"))

    def test_a_collective_has_the_logs_ranks_and_counts_the_bus(self):
        claim, case = self.rerun(all_reduce(3, 0.04), "--filter", "all_reduce", status=1)
        self.assertEqual((claim["verdict"], case["params"]["gpus"]), ("short", "0,1,2"))
        self.assertAlmostEqual(claim["measured"] * case["seconds"]["mean"], 4096 * 4 / 3)
        self.assertIn("NCCL 2.27.3, which is older", " ".join(self.out.split()))
        claim, _ = self.rerun(all_reduce(4, 0.04), status=3)
        self.assertIn("needs 4 GPUs", claim["reason"])


class PublishedFloors(CpuTest):
    def plan(self, suite, gpus):
        cases = strict_json(self.gpubench("plan", suite, "--assume", gpus, "--format", "json"))
        return cases["cases"]

    def floors(self, *suite_and_gpus):
        return {(case["benchmark"], case["params"].get("impl")):
                (case["status"], [each["low"] for each in case["expectations"]])
                for case in self.plan(*suite_and_gpus)
                if case["workload"] in ("gemm", "collective")}

    def test_acceptance_holds_only_the_library_to_a_floor_and_needs_one_gpu(self):
        self.assertEqual(self.floors("acceptance", "mi300x"),
                         {("gemm", "hipblaslt"): ("ok", [523e12]), ("gemm", "builtin"): ("ok", []),
                          ("all_reduce", None): ("skipped", []),
                          ("all_reduce_of_8", None): ("skipped", [])})

    def test_the_floors_of_all_reduce_are_for_eight_gpus(self):
        for count, outcome in ((8, ("ok", [314e9])), (4, ("skipped", []))):
            floors = self.floors("acceptance", ",".join(["mi300x"] * count))
            self.assertEqual(floors["all_reduce_of_8", None], outcome)

    def test_published_products_can_run_on_their_own_models(self):
        for name, model in (("amd-mi300x-maf", "mi300x"), ("amd-mi300x-gst", "mi300x"),
                            ("amd-mi300x-rocblas", "mi300x"), ("nvidia-h100-sxm-mamf", "h100")):
            self.gpubench("reproduce", name, "--dry-run", "--emit", "suite.yaml")
            for case in self.plan("suite.yaml", model):
                self.assertEqual((case["reason"], case["work"]["by_vendor_library"]), (None, True))
