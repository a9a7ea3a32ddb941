"""The command line: what it accepts, what it refuses, and its exit statuses."""

import json
import os
import re
import subprocess
from pathlib import Path

from sandbox import (GPUBENCH, KERNEL_COPY, SMALL_RNN, CpuTest, StandInTest, strict_json,
                     with_params)

THREE_DTYPES = with_params(SMALL_RNN, dtype=["fp32", "fp16", "bf16"])


class BadInput(CpuTest):
    def refused(self, *words, says, **env):
        self.assertEqual(self.gpubench(*words, status=2, **env), "")
        self.assertIn(says, self.err)

    def test_a_mistake_in_a_suite_has_a_place_and_a_suggestion(self):
        (self.folder / "s.yaml").write_text("benchmarks:\n- workload: memcpy\n  params: {bites: 1}")
        self.refused("run", "s.yaml", "-o", "out.json", says="s.yaml:3:12")
        self.assertIn("did you mean 'bytes'", self.err)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["s.yaml"])

    def test_flags(self):
        self.suite(KERNEL_COPY)
        for words, says in [
            (["--filtr", "x"], "did you mean '--filter'"),
            (["--timer", "evnt"], "did you mean 'event'"),
            (["--rounds", "0"], "--rounds"),
            (["--set", "bytes=-1"], "--set bytes=-1"),
            (["--set", "rounds=3"], "measure.rounds"),
            (["--time-limit", "5"], "--time-limit"),
            (["--time-limit", "0s"], "positive"),
            (["--device", "gpus"], "did you mean 'gpu'"),
            (["--device", ""], "empty"),
            (["--format", "jsn"], "did you mean 'json'"),
            (["--resume"], "-o"),
            (["other.yaml"], "not expected"),
            (["-o", "absent/out.json"], "does not exist"),
            (["-o", "."], "folder"),
            (["-o", "out.xlsx"], ".json"),
        ]:
            with self.subTest(words):
                self.refused("run", "suite.yaml", *words, says=says)

    def test_commands_and_files(self):
        self.refused("rnu", says="did you mean 'run'")
        self.refused(says="no command")
        self.refused("run", says="required")
        self.refused("run", "absent.yaml", says="No such file")
        self.refused("workloads", "memcopy", says="did you mean 'memcpy'")
        self.refused("devices", "--format", "csv", says="valid: table, json")
        self.refused("worker", says="started by gpubench")

    def test_the_environment(self):
        self.suite(KERNEL_COPY)
        for name in ("GPUBENCH_TIMER", "GPUBENCH_CONFIDENTIAL_COMPUTE"):
            self.refused("run", "suite.yaml", says=name, **{name: "perhaps"})

    def test_a_suite_is_never_overwritten(self):
        self.suite(KERNEL_COPY)
        (self.folder / "suite.yaml").rename(self.folder / "suite.json")
        self.refused("run", "suite.json", "-o", "./suite.json", says="would be lost")


class Selection(CpuTest):
    def planned(self, *words):
        return strict_json(self.gpubench("plan", *words, "suite.yaml", "--format", "json"))["cases"]

    def test_filters_and_overrides(self):
        self.suite(THREE_DTYPES, KERNEL_COPY)
        cases = self.planned("--device", "cpu", "--set", "batch=5", "--exclude", "*=fp16/*",
                             "--filter", "rnn*", "--filter", "typo")
        self.assertEqual(self.err, "gpubench: --filter 'typo' selects no case\n")
        self.assertEqual([case["id"] for case in cases],
                         [f"rnn_relu/batch=5/dtype={dtype}/hidden_size=9/seq_len=3"
                          for dtype in ("fp32", "bf16")])
        self.assertNotIn("seconds", cases[0])

    def test_a_plan_for_a_device_that_is_not_here(self):
        self.suite(THREE_DTYPES, {"workload": "cache_lookup"})
        cases = self.planned("--assume", "bi-v150")
        self.assertEqual(cases[2]["params"]["dtype"], "fp16")
        self.assertEqual(cases[3]["params"]["ways"], 64)
        self.assertEqual(self.planned("--assume", "mi300x")[2]["params"]["dtype"], "bf16")
        self.assertRegex(self.gpubench("plan", "suite.yaml", "--assume", "h100"), r"roughly \d")
        self.suite({"workload": "memset", "params": {"bytes": 1}}, rounds=1)
        self.assertIn("roughly 1 s.", self.gpubench("plan", "suite.yaml", "--device", "cpu"))

    def test_nothing_measured_or_a_required_skip_exits_3(self):
        upload = {"name": "up", "workload": "memcpy", "params": {"direction": "h2d"}}
        self.suite(upload)
        self.assertIn("need a GPU", self.measure(status=3)[0]["reason"])
        self.suite(upload, KERNEL_COPY)
        self.measure()
        self.measure("--no-skips", status=3)
        self.measure("--filter", "absent", status=3)
        self.suite({**upload, "required": True}, KERNEL_COPY)
        self.assertEqual([case["status"] for case in self.measure(status=3)], ["skipped", "ok"])

    def test_a_missing_gpu_exits_3(self):
        self.suite(KERNEL_COPY)
        self.gpubench("run", "suite.yaml", "--device", "gpu", status=3)
        (self.folder / "suite.yaml").write_text(
            "require: {gpus: 1}\nbenchmarks: [{workload: memcpy}]")
        self.gpubench("run", "suite.yaml", status=3)
        self.assertIn("requires 1 GPU", self.err)

    def test_threads_survive_binding(self):
        def processors(**env):
            listing = self.gpubench("devices", "--format", "json", **env)
            return json.loads(listing)["devices"][-1]["processors"]
        self.assertEqual(processors(OMP_PROC_BIND="true"), processors())

    def test_listings(self):
        self.assertRegex(self.gpubench("--version"), r"^gpubench \d+\.\d+\.\d+\n$")
        self.assertRegex(self.gpubench("workloads", "MEMCPY"), r"bytes +auto +bytes")
        self.assertRegex(self.out, r"threads +auto +count\|all")
        listing = strict_json(self.gpubench("workloads", "--format", "json"))
        self.assertEqual([each["name"] for each in listing["workloads"]],
                         ["memcpy", "memset", "stream", "cache_latency", "launch_latency",
                          "rnn_relu", "cache_lookup", "gemm", "collective", "kernel"])


class Gating(StandInTest):
    def test_bf16_on_a_t4_is_marked_everywhere_and_measured_once(self):
        self.suite(THREE_DTYPES)
        fp32, fp16, bf16 = self.measure("-o", "out.csv", log="log")
        self.assertEqual(bf16["params"]["dtype"], "fp16")
        self.assertEqual([(change["requested"], change["used"])
                          for change in bf16["substitutions"]], [("bf16", "fp16")])
        self.assertEqual((bf16["rounds"], bf16["same_as"]), (fp16["rounds"], fp16["id"]))
        self.assertRegex(self.out, r"bf16 -> fp16 .* substituted")
        self.assertEqual([(row["requested_dtype"], row["param_dtype"]) for row in self.rows()],
                         [("fp32", "fp32"), ("fp16", "fp16"), ("bf16", "fp16")])
        _, untimed = self.timed_and_untimed()
        kernels = [entry["kernel"] for entry in untimed]
        self.assertIn("rnn_block_fp32_x1", kernels)
        self.assertEqual(kernels.count("rnn_matrix_block_fp16_x1"),
                         kernels.count("rnn_block_fp32_x1"))
        self.assertNotIn("rnn_block_bf16_x1", kernels)

    def test_the_other_policies(self):
        for policy, status, outcome in [("skip", 0, "skipped"), ("fail", 3, "failed"),
                                        ("emulate", 0, "ok")]:
            self.suite({**THREE_DTYPES, "on_unsupported": policy})
            bf16 = self.measure(status=status)[2]
            self.assertEqual((bf16["status"], bf16["params"]["dtype"]), (outcome, "bf16"))

    def test_skips_give_their_figures(self):
        self.suite(with_params(KERNEL_COPY, bytes=["1KiB", "1GiB"], direction=["d2d", "peer"]))
        cases = self.measure(memory="64M")
        self.assertEqual([case["status"] for case in cases], ["ok"] + 3 * ["skipped"])
        self.assertRegex(cases[1]["reason"], "needs 2 GPUs; found 1")
        self.assertRegex(cases[2]["reason"], r"2\.00 GiB.*64\.0 MiB")

    def test_an_unknown_vendor_gets_a_notice(self):
        self.suite(THREE_DTYPES)
        self.assertEqual(self.measure(devices="tiny")[2]["params"]["dtype"], "fp16")
        self.assertIn("vendor is unknown", self.err)

    def test_a_device_that_loads_no_image(self):
        self.suite(KERNEL_COPY)
        (case,) = self.measure(status=3, devices="bi-v150")
        self.assertEqual(case["reason_code"], "device_unusable")
        self.assertIn("can load none of this build's kernels", self.err)
        self.gpubench("doctor", status=3, devices="bi-v150")

    def test_the_default_device(self):
        self.suite(KERNEL_COPY)
        self.assertEqual(self.measure(devices="none")[0]["device"], "cpu")
        self.assertIn("so the CPU is used", self.err)
        cases = self.measure("--device", "all,cpu", devices="h100,t4")
        self.assertEqual([(case["device"], case["verified"]) for case in cases],
                         [("cuda:0", True), ("cuda:1", True), ("cpu", True)])

    def test_the_program_is_not_linked_to_a_driver(self):
        libraries = self.gpubench(GPUBENCH, program="ldd")
        self.assertIn("libc.so", libraries)
        self.assertNotRegex(libraries, "libcuda|libnvidia|standin")


class GoogleBenchmark(StandInTest):
    GBENCH = str(Path(GPUBENCH).with_name("gbench"))

    def test_gbench_reports_no_time_for_a_kernel_that_stopped_working(self):
        self.suite(KERNEL_COPY)
        self.gpubench("suite.yaml", "--benchmark_min_time=0.0001", program=self.GBENCH, status=5,
                      skip_in="copy_bytes_x4:2")
        self.assertIn("wrong result", self.out)

    def test_gbench_reports_the_time_that_gpubench_does(self):
        self.suite(KERNEL_COPY, THREE_DTYPES, launches_per_sample=2)
        cases = self.measure()
        report = json.loads(self.gpubench(
            "suite.yaml", "--benchmark_format=json", "--benchmark_min_time=0.0001",
            program=self.GBENCH))
        self.assertEqual(len(report["benchmarks"]), 4)
        for case, entry in zip(cases, report["benchmarks"]):
            self.assertRegex(entry["name"], re.escape(case["id"]))
            self.assertAlmostEqual(entry["real_time"] / 1e6 / case["seconds"]["median"], 1, 3)
        self.assertIn("fp16 in place of bf16", report["benchmarks"][3]["label"])


class SlowLargePlan(CpuTest):
    def test_100000_cases_fit_in_300_mb(self):
        self.suite({"workload": "rnn_relu", "params": {
            "dtype": ["fp32", "fp16", "bf16"], "batch": 4, "hidden_size": 32,
            "seq_len": {"from": 1, "to": 33334, "step": 1}}})
        for form in ["table", "csv", "json"]:
            process = self.start("plan", "suite.yaml", "--assume", "t4", "--format", form,
                                 popen={"stdout": subprocess.DEVNULL})
            _, status, usage = os.wait4(process.pid, 0)
            self.assertEqual(status, 0)
            self.assertLess(usage.ru_maxrss * 1024, 300e6, form)
