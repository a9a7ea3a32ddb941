"""The cupti timer, against the stand-in's true times."""

import unittest
from pathlib import Path

from kernel_sandbox import Kernels
from sandbox import (ENGINE_COPY, KERNEL_COPY, SMALL_CACHE, SMALL_RNN, STANDIN, CpuTest,
                     HardwareTest, StandInTest, with_params)

CUPTI = Path(STANDIN, "cupti/libcupti.so.13")


def nanoseconds(case):
    return case["seconds"]["median"] * 1e9


class CuptiTimer(Kernels, StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100",
                   "GPUBENCH_CUPTI_LIBRARY": CUPTI}
    device_flags = ["--device", "cuda:0"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if not CUPTI.exists():
            raise unittest.SkipTest("the stand-in for CUPTI needs CUPTI's headers")

    def test_a_sample_is_the_work_without_the_latency_of_its_launch(self):
        for launch in ("stream", "graph"):
            self.suite(self.twice(), timer="cupti", launch=launch, launches_per_sample="auto",
                       cache="cold")
            (case,) = self.measure(log="log")
            body = self.log(kernel="twice")[-1]["body_ns"]
            self.assertAlmostEqual(nanoseconds(case), body, delta=0.05 * body + 2)
            self.assertEqual([(each["name"], each["count"], each["share"])
                              for each in case["kernels"]], [("twice", 1, 1)])
            self.assertGreater(case["metrics"]["host_seconds"], 0)

    def test_each_kernel_is_listed_with_its_share(self):
        self.suite(with_params(SMALL_RNN, impl="stepwise"), timer="cupti", launches_per_sample=2)
        (case,) = self.measure("-o", "out.html")
        kernels = case["kernels"]
        self.assertIn(3, [each["count"] for each in kernels])
        self.assertAlmostEqual(sum(each["share"] for each in kernels), 1)
        # The gaps between them belong to the sample.
        self.assertGreater(nanoseconds(case), 1e9 * sum(each["seconds"] for each in kernels) + 3000)
        self.assertRegex(self.gpubench("report", "out.json"),
                         rf"(?s)kernels of one launch.*{kernels[0]['name']} .*%")

    def test_every_kind_of_work_is_seen(self):
        peer = {"name": "peer", "workload": "memcpy",
                "params": {"bytes": "1MiB", "direction": "peer", "src": 0, "dst": 1}}
        self.suite(ENGINE_COPY, {"workload": "memset", "params": {"bytes": "1MiB"}}, peer,
                   SMALL_CACHE, {"workload": "launch_latency"}, rounds=1, timer="cupti")
        cases = self.measure(log="log")
        self.assertEqual([case["kernels"][0]["name"] for case in cases[:3]],
                         ["memcpy", "memset", "memcpy between GPUs"])
        self.assertAlmostEqual(nanoseconds(cases[2]), self.log(kind="peer")[-1]["duration_ns"],
                               delta=2)

    def test_background_flows_are_not_timed(self):
        both = with_params(ENGINE_COPY, direction="h2d", bidirectional=True, timed="one")
        self.suite(both, {**both, "name": "traced", "measure": {"timer": "cupti"}}, rounds=1)
        by_events, traced = self.measure()
        self.assertAlmostEqual(nanoseconds(traced), nanoseconds(by_events), delta=2)

    def test_other_timers_get_a_worker_that_is_not_traced(self):
        self.suite(KERNEL_COPY, {**ENGINE_COPY, "measure": {"timer": "cupti"}}, rounds=1)
        self.measure(log="log")
        self.assertEqual(len({entry["pid"] for entry in self.log(kernel="measure_stamp")}), 2)

    def test_it_fails_with_the_cause_and_never_falls_back(self):
        self.suite(KERNEL_COPY, timer="cupti", rounds=1)
        for fault, cause in [("taken", "holds CUPTI"), ("new_version", "API is 140000"),
                             ("slow_clock", "on the device's clock"), ("drops", "dropped 1 record"),
                             ("no_times", "has no time for")]:
            with self.subTest(fault):
                self.assertIn(cause, self.failure("bad_timer", status=3, STANDIN_CUPTI_FAULT=fault))
        self.assertIn("CUPTI was not found",
                      self.failure("bad_timer", status=3, GPUBENCH_CUPTI_LIBRARY="/absent.so"))


class CuptiElsewhere(CpuTest):
    def test_a_device_without_it_fails_the_case(self):
        self.suite(ENGINE_COPY)
        (case,) = self.measure("--timer", "cupti", status=3)
        self.assertEqual((case["status"], case["reason"]),
                         ("failed", "the cupti timer needs a CUDA device, and this is cpu"))


class CuptiOnRealGpu(HardwareTest):
    def test_it_is_a_little_shorter_than_events(self):
        large = with_params(KERNEL_COPY, bytes="256MiB")
        self.suite(large, {**large, "name": "traced", "measure": {"timer": "cupti"}},
                   with_params({**ENGINE_COPY, "measure": {"timer": "cupti"}}, bytes="256MiB"),
                   rounds=1, warmup="200ms", samples=20)
        self.finish_or_skip()
        by_events, traced, engine = self.results()["cases"]
        self.assertAlmostEqual(nanoseconds(traced) / nanoseconds(by_events), 0.98, delta=0.05)
        self.assertEqual([each["count"] for each in engine["kernels"]], [1])

    def finish_or_skip(self):
        run = self.start_run()
        _, errors = run.communicate(timeout=120)
        if "CUPTI was not found" in errors or "needs a CUDA device" in errors:
            self.skipTest("there is no CUPTI")
        self.assertEqual(run.returncode, 0, errors)
