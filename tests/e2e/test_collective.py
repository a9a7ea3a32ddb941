"""collective, through imitations of NCCL and RCCL."""

import json
import os
import re
import subprocess
from pathlib import Path

from gemm_sandbox import LIBRARIES, ONCE, imitations, outcomes
from hip_sandbox import HipTest
from sandbox import CpuTest, HardwareTest, StandInTest

OPS = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "all_to_all"]
DTYPES = ["fp64", "fp16", "bf16", "int8", "uint8", "int32", "uint32", "int64", "uint64"]


def collective(name="collective", **params):
    return {"name": name, "workload": "collective", "params": {"bytes": 1000, **params}}


EVERY_KIND = [collective(op=OPS), collective("in_place", op=OPS[:4], in_place=True),
              collective("types", dtype=DTYPES)]


class CollectivePlans(CpuTest):
    def plan(self, *words):
        return json.loads(self.gpubench("plan", "suite.yaml", "--format", "json", *words))["cases"]

    def test_it_counts_as_nccl_tests_does(self):
        self.suite(collective(op=OPS))
        cases = self.plan("--assume", "h100,h100,h100,h100", "--device", "all")
        self.assertEqual([(case["device"], case["params"]["gpus"], case["work"]["payload_bytes"],
                           case["work"]["bus_bytes"], case["work"]["bytes_convention"])
                          for case in cases if case["status"] == "ok"],
                         [("cuda:0", "0,1,2,3", size, bus, "bus") for size, bus in
                          ((1000, 1500), (960, 720), (960, 720), (1000, 1000), (960, 720))])

    def test_what_cannot_run_says_why(self):
        self.suite(collective(ranks=["auto", 3]), collective("small", op="all_gather", bytes=31))
        self.assertEqual([case["reason"] for case in self.plan("--assume", "h100,h100")],
                         [None, "this collective needs 3 GPUs; found 2",
                          "all_gather needs at least 16 bytes for each rank"])
        self.suite(collective(op="all_to_all", in_place=True))
        self.gpubench("plan", "suite.yaml", status=2)
        self.assertIn("cannot be done in place", self.err)


class CollectiveByNccl(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100,h100",
                   "CUDA_VISIBLE_DEVICES": "0,1,2"}

    def measure(self, *words, **options):
        return super().measure(*words, **{**imitations(), **options})

    def test_every_kind_with_one_start(self):
        self.suite(*EVERY_KIND, rounds=1, launches_per_sample=2)
        cases = self.measure()
        self.assertEqual(outcomes(cases), {})
        self.assertEqual(re.findall("started .*", self.err), ["started 3 ranks"])
        figures = cases[0]["metrics"]
        self.assertAlmostEqual(figures["algorithm_bytes_per_s"] * cases[0]["seconds"]["median"],
                               1000)
        self.assertAlmostEqual(figures["bytes_per_s"] / figures["algorithm_bytes_per_s"], 4 / 3)
        self.assertEqual(cases[0]["counters"], {"library_version": 22703})

    def test_fewer_ranks(self):
        self.suite(collective(ranks=[1, 2]), **ONCE)
        one, two = self.measure("--device", "cuda:1,cuda:2", "--filter", "*")[:2]
        self.assertEqual((one["params"]["gpus"], one["metrics"]["bytes_per_s"]), ("1", None))
        self.assertEqual((two["params"]["gpus"], two["verified"]), ("1,2", True))

    def test_one_wrong_element_on_the_last_rank(self):
        self.suite(collective(op=OPS, dtype="int8"), **ONCE)
        for case in self.measure(status=5, STANDIN_NCCL_FAULT="element"):
            self.assertRegex(case["reason"], r"on rank 2 \(cuda:2\), [13] of \d+ elements are "
                                             r"wrong; element \d+ is")

    def test_a_rank_that_is_left_out_of_the_sum(self):
        self.suite(collective(in_place=True, dtype="bf16"), **ONCE)
        self.assertIn("500 of 500 elements",
                      self.measure(status=5, STANDIN_NCCL_FAULT="absent")[0]["reason"])

    def test_a_hang_costs_one_case(self):
        self.suite(collective(op=OPS[:3]), **ONCE, timeout="3s")
        cases = self.measure(status=5, STANDIN_NCCL_FAULT="hang")
        self.assertEqual([case["reason_code"] for case in cases], [None, "hang", None])

    def test_a_library_that_fails_or_is_absent(self):
        self.suite(collective(), **ONCE)
        self.assertIn("ncclCommInitAll failed: unhandled system error",
                      self.measure(status=5, STANDIN_NCCL_FAULT="not_start")[0]["reason"])
        (case,) = self.measure(status=3, GPUBENCH_NCCL_LIBRARY="absent.so")
        self.assertEqual(case["reason_code"], "no_library")

    def test_the_real_library_has_our_symbols(self):
        imitations()
        real = next(Path(os.environ.get("CUDA_HOME", "/usr")).glob("lib*/libnccl.so.2"), None)
        if real is None:
            self.skipTest("the toolkit has no NCCL")

        def symbols(library):
            listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
            return set(re.findall(r" [TW] (nccl\w+)", listing))
        self.assertEqual(symbols(LIBRARIES / real.name) - symbols(real), set())


class CollectiveByRccl(HipTest):
    devices = "mi300x,mi300x"

    def test_every_kind(self):
        self.suite(*EVERY_KIND[:2], **ONCE)
        self.assertEqual(outcomes(self.measure(**imitations())), {})


class CollectiveOnRealGpu(HardwareTest):
    def test_every_kind_on_one_rank_and_on_all(self):
        self.suite(*({**each, "params": {**each["params"], "bytes": "8MiB", "ranks": [1, "auto"]}}
                     for each in EVERY_KIND), **ONCE)
        cases = self.measure()
        self.assertEqual({case["id"]: case["reason"] for case in cases
                          if not case["verified"] and case["reason_code"] != "peer_absent"}, {})
