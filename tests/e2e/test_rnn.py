"""rnn_relu: which kernel runs, what it does on the stand-in, and the vendors' baselines."""

import json
import math
import os
import re
import struct
import subprocess
import unittest
from pathlib import Path

from sandbox import GPUBENCH, ROOT, CpuTest, HardwareTest, StandInTest, codes, strict_json
from test_schemas import closed, validator

VECTORS = [str(path) for path in sorted((ROOT / "tests/data/rnn-vectors").glob("*.safetensors"))]
STANDIN_CUDNN = Path(GPUBENCH).parents[1] / "tests/standin-cudnn/lib/libcudnn.so.9"
ALGORITHMS = ["standard", "persist_static", "persist_dynamic", "persist_static_small_h"]
ONCE = {"rounds": 1, "warmup": 0, "samples": 1}


def rnn(**params):
    return {"workload": "rnn_relu", "params": params}


def small(**params):
    return rnn(**{"seq_len": 3, "batch": 2, "hidden_size": 9, **params})


class RnnChoices(CpuTest):
    def planned(self, model, **params):
        self.suite(rnn(**params))
        device = ["--device", "cpu"] if model == "cpu" else ["--assume", model]
        (case,) = strict_json(self.gpubench("plan", "suite.yaml", "--format", "json",
                                            *device))["cases"]
        return case

    def test_auto_follows_the_devices_limits(self):
        for model, hidden, dtype, impl, products in (
                ("h100", 224, "fp32", "persistent_block", "fma"),
                ("h100", 225, "fp32", "persistent_grid", "fma"),
                ("h100", 384, "bf16", "persistent_block", "tensor_cores"),
                ("h100", 385, "fp16", "persistent_grid", "tensor_cores"),
                ("h100", 256, "tf32", "persistent_block", "tensor_cores"),
                ("h100", 257, "tf32", "persistent_grid", "tensor_cores"),
                ("t4", 256, "fp16", "persistent_block", "tensor_cores"),
                ("t4", 257, "fp16", "persistent_grid", "tensor_cores"),
                ("v100", 256, "fp16", "persistent_grid", "fma"),
                ("mi300x", 320, "fp16", "persistent_block", "tensor_cores"),
                ("mi300x", 2560, "bf16", "persistent_grid", "tensor_cores"),
                ("rx7900xtx", 192, "fp16", "persistent_block", "tensor_cores"),
                ("rx6800", 2560, "fp16", "persistent_grid", "fma"),
                ("bi-v150", 2560, "fp32", "stepwise", "fma"),
                ("cpu", 64, "fp32", "packed", "fma")):
            params = self.planned(model, hidden_size=hidden, dtype=dtype)["params"]
            self.assertEqual((params["impl"], params["products"]), (impl, products), (model, dtype))

    def test_what_cannot_run_says_why(self):
        for model, params, reason in (
                ("h100", {"impl": "persistent_block", "hidden_size": 225}, "at most 224 units"),
                ("bi-v150", {"impl": "persistent_grid"}, "cooperative grid"),
                ("h100", {"impl": "stepwise", "dtype": "tf32"}, "only on tensor cores"),
                ("h100", {"products": "tensor_cores"}, "no tensor_cores for fp32"),
                ("h100", {"impl": "packed"}, "CPU"), ("cpu", {"impl": "persistent_block"}, "GPUs"),
                ("mi300x", {"impl": "cudnn"}, "CUDA"), ("t4", {"impl": "onednn"}, "CPU"),
                ("cpu", {"impl": "onednn", "skip_input": True}, "projection")):
            case = self.planned(model, **params)
            self.assertEqual(case["status"], "skipped", params)
            self.assertIn(reason, case["reason"])

    def test_tf32_is_replaced_aloud(self):
        (change,) = self.planned("t4", dtype="tf32")["substitutions"]
        self.assertEqual((change["requested"], change["used"]), ("tf32", "fp32"))

    def test_an_absent_library_is_a_skip(self):
        self.suite(small(impl=["auto", "onednn"]))
        ours, theirs = self.measure(GPUBENCH_ONEDNN_LIBRARY="/no/libdnnl.so.3")
        self.assertEqual((theirs["status"], theirs["reason_code"]), ("skipped", "no_onednn"))
        self.assertIn("/no/libdnnl.so.3", theirs["reason"])
        self.assertNotIn("speedup", ours)

    def test_a_library_that_needs_a_newer_libstdcxx_comes_with_a_remedy(self):
        for name, text in {"new.c": "void novel(void) {}", "new.map": "GLIBCXX_9 { novel; };",
                           "dnnl.c": "void novel(void); void f(void) { novel(); }"}.items():
            (self.folder / name).write_text(text)
        for words in ["new.c -o new.so -Wl,-soname,libstdc++.so.6,--version-script,new.map",
                      "dnnl.c new.so -o dnnl.so"]:
            subprocess.run(["cc", "-shared", "-fPIC", *words.split()], cwd=self.folder, check=True)
        self.suite(small(impl=["auto", "onednn"]))
        _, theirs = self.measure(GPUBENCH_ONEDNN_LIBRARY=self.folder / "dnnl.so")
        self.assertRegex(theirs["reason"], "GLIBCXX_9.*a newer libstdc.. on LD_LIBRARY_PATH")


class RnnUnbatched(CpuTest):
    def without_batch(self, source, keep=()):
        """Writes a file of batch 1 as PyTorch would have it for a single sequence."""
        content = Path(source).read_bytes()
        end = 8 + struct.unpack_from("<Q", content)[0]
        header = json.loads(content[8:end])
        header.pop("__metadata__", None)
        for name in header.keys() & {"input", "output", "h0", "h_n"} - set(keep):
            self.assertEqual(header[name]["shape"].pop(1), 1)
        text = json.dumps(header).encode()
        (self.folder / "one.safetensors").write_bytes(
            struct.pack("<Q", len(text)) + text + content[end:])

    def test_it_is_a_batch_of_one_whatever_batch_first_says(self):
        source = ROOT / "tests/data/rnn-vectors/h33_batch1_noh0.safetensors"
        self.without_batch(source)
        self.suite(rnn(data="one.safetensors", batch_first=[False, True]), **ONCE)
        self.assertEqual([(case["params"]["batch"], case["verified"]) for case in self.measure()],
                         [(1, True)] * 2)
        self.without_batch(source, keep=["h_n"])
        self.finish(self.start_run(), 2)
        self.assertIn("tensor 'h_n' has shape", self.err)


class RnnOnStandIn(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100"}

    def launches(self, device="h100", **params):
        """Of one forward pass."""
        self.suite(rnn(**params), **ONCE)
        (case,) = self.measure(log="log", devices=device)
        self.assertTrue(case["verified"])
        timed, _ = self.timed_and_untimed()
        return timed[-1]

    def test_a_small_layer_is_one_launch_and_any_other_two(self):
        for params, jobs in (
                ({"seq_len": 128}, "block"), ({"seq_len": 129}, "project block"),
                ({"hidden_size": 128, "dtype": "fp16"}, "block"),
                ({"hidden_size": 129}, "project block"), ({"input_size": 33}, "project block"),
                ({"hidden_size": 32, "num_layers": 2, "bidirectional": True},
                 "block project block"),
                ({"impl": "persistent_grid"}, "project grid"),
                ({"impl": "persistent_grid", "skip_input": True, "num_layers": 2},
                 "grid project grid")):
            launches = self.launches(**{"seq_len": 2, "batch": 2, "hidden_size": 8, **params})
            self.assertEqual([re.search("project|block|grid", each["kernel"])[0]
                              for each in launches], jobs.split(), params)

    def test_a_projection_that_stops_running_is_caught(self):
        self.suite(small(input_size=40))
        (case,) = self.measure(status=5, skip_in="rnn_project_fp32:2")
        self.assertIn("after timing", case["reason"])

    def test_tf32_without_a_kernel_in_the_build_says_so(self):
        self.suite(small(dtype="tf32"), **ONCE)
        (case,) = self.measure(devices="a100", status=3)
        self.assertIn("this build has no such kernel for sm_80", case["reason"])

    def test_no_conflicts_or_local_memory_and_tensor_cores_where_they_apply(self):
        for device, dtypes in (("h100", "fp32 fp16 bf16 tf32"), ("t4", "fp16")):
            for dtype in dtypes.split():
                for impl, hidden in (("persistent_block", 128), ("persistent_block", 224),
                                     ("persistent_grid", 128)):
                    launches = self.launches(device, impl=impl, dtype=dtype, seq_len=2, batch=8,
                                             hidden_size=hidden, input_size=32)
                    self.assertTrue(launches)
                    for each in launches:
                        self.assertEqual((each["shared_bank_conflicts"], each["local_bytes"],
                                          each["mma"] > 0), (0, 0, dtype != "fp32"), each)

    def bytes_for_each_step(self, device, **params):
        used = [self.launches(device, seq_len=steps, batch=1, skip_input=True, **params)[-1]
                ["global_bytes_used"] for steps in (1, 3)]
        return (used[1] - used[0]) / 2

    def test_weights_that_fit_on_chip_are_read_once(self):
        self.assertLess(self.bytes_for_each_step("h100", hidden_size=224), 224 * 224)
        self.assertLess(self.bytes_for_each_step("h100", hidden_size=384, dtype="fp16"), 384 * 384)
        # The small GPU's four multiprocessors hold 0.85 MB.
        self.assertLess(self.bytes_for_each_step("tiny", hidden_size=512, dtype="fp16"),
                        512 * 512 * 2 * 0.6)
        self.assertGreater(self.bytes_for_each_step("tiny", hidden_size=1024, dtype="fp16"),
                           1024 * 1024 * 2 * 0.6)

    def test_a_grid_with_more_than_it_can_hold_or_sum_at_once(self):
        self.suite(rnn(seq_len=2, batch=17, hidden_size=360, input_size=8, bidirectional=True,
                       has_h0=True, dtype=["fp32", "tf32"]), **ONCE)
        self.assertEqual([case["verified"] for case in self.measure(devices="tiny")], [True] * 2)

    def test_time_per_step_and_share_of_peak(self):
        self.suite(small(dtype=["fp32", "bf16"]))
        for case, per_cycle in zip(self.measure("-o", "out.csv"), (256, 4096)):
            metrics = case["metrics"]
            self.assertAlmostEqual(metrics["seconds_per_step"] * 3 / case["seconds"]["median"], 1)
            self.assertAlmostEqual(
                metrics["flop_per_s"] / metrics["share_of_peak"] / (132 * 1980e6), per_cycle)
            self.assertIn("1980 MHz", metrics["peak_origin"])
        self.assertEqual(float(self.rows()[1]["seconds_per_step"]), metrics["seconds_per_step"])
        self.assertRegex(self.out, "per step +compute +of peak")


class StandInCudnn(StandInTest):
    environment = {**StandInTest.environment, "devices": "h100",
                   "GPUBENCH_CUDNN_LIBRARY": STANDIN_CUDNN}

    def test_it_is_given_the_whole_problem(self):
        self.suite(rnn(impl="cudnn", data=VECTORS),
                   {**small(impl="cudnn", skip_input=True, num_layers=2), "name": "skip"}, **ONCE)
        self.assertEqual([case["verified"] for case in self.measure()], [True] * (len(VECTORS) + 1))

    def test_it_is_held_to_the_check(self):
        self.suite(small(impl="cudnn", num_layers=[1, 2]), **ONCE)
        cases = self.measure(status=5, STANDIN_CUDNN_DROPS_BIAS=1)
        self.assertEqual([case["reason_code"] for case in cases], ["wrong_result"] * 2)

    def test_the_fastest_algorithm_that_takes_the_shape_is_recorded(self):
        self.suite(small(impl="cudnn", hidden_size=[384, 385], input_size=4, bias=False))
        self.assertEqual([(case["params"]["cudnn_algo"], "algorithm_left_out" in codes(case))
                          for case in self.measure()],
                         [("persist_static_small_h", False), ("persist_dynamic", False)])
        case = self.measure(STANDIN_CUDNN_NO_COMPILER=1)[1]
        self.assertEqual(case["params"]["cudnn_algo"], "persist_static")
        self.assertIn("algorithm_left_out", codes(case))

    def taken(self, device, **params):
        """What is recorded for `auto` and for each algorithm by name, or None if it is skipped."""
        self.suite(small(impl="cudnn", cudnn_algo=["auto", *ALGORITHMS], **params), **ONCE)
        cases = self.measure(devices=device)
        for case in cases:
            if not case["verified"]:
                self.assertEqual((case["status"], case["seconds"]), ("skipped", None))
                self.assertIn("it would run its standard algorithm", case["reason"])
        taken = [case["params"]["cudnn_algo"] if case["verified"] else None for case in cases]
        ran = {ALGORITHMS[int(number)] for number in re.findall(r"ran algorithm (\d)", self.err)}
        self.assertEqual(ran, set(taken) - {None})
        return taken

    def test_in_bf16_only_the_standard_algorithm_is_recorded(self):
        self.assertEqual(self.taken("h100", dtype="bf16"), ["standard"] * 2 + [None] * 3)

    def test_on_blackwell_persist_static_is_not_recorded(self):
        self.assertEqual(self.taken("b200")[1:], ["standard", None, *ALGORITHMS[2:]])

    def test_an_algorithm_that_runs_is_kept_though_its_workspace_is_the_standard_ones(self):
        self.assertEqual(self.taken("h100", bidirectional=True)[1:], ALGORITHMS)

    def test_a_persistent_algorithm_is_timed_as_few_launches(self):
        self.suite(small(impl="cudnn", seq_len=300, cudnn_algo=["auto", "standard"]), **ONCE)
        self.assertEqual([case["measure"]["gate"] for case in self.measure()], ["flag", "delay"])

    def test_a_refusal_is_a_skip(self):
        self.suite(small(impl="cudnn", hidden_size=385, input_size=4,
                         cudnn_algo=["standard", "persist_static_small_h"]))
        for words in ([], ["--against", "suite.yaml"]):
            self.finish(self.start_run(*words))
            taken, refused = self.results()["cases"]
            self.assertEqual((taken["status"], refused["status"], refused["reason_code"]),
                             ("ok", "skipped", "declined"))
            self.assertIn("NOT_SUPPORTED", refused["reason"])
        self.measure("--no-skips", status=3)

    def test_tf32_is_allowed_only_by_name(self):
        fma, default = "math 3", "math 0"
        for dtype, wanted, other in (("fp32", fma, default), ("tf32", default, fma)):
            self.suite(small(impl="cudnn", dtype=dtype), **ONCE)
            self.measure()
            self.assertIn(wanted, self.err)
            self.assertNotIn(other, self.err)

    def test_speed_ups_are_over_the_librarys_best_at_the_same_work(self):
        self.suite(small(impl=["stepwise", "auto"], has_h0=[False, True]),
                   {**small(impl="cudnn", cudnn_algo=["standard", "persist_dynamic"]), "name": "v"},
                   rounds=4)
        cases = self.measure("-o", "out.csv", noise=0.02)
        best = cases[-1]
        self.assertEqual([("speedup" in case) for case in cases], [True, False, True] + [False] * 3)
        for case, row in zip(cases[0:3:2], self.rows()[0:3:2]):
            speedup = case["speedup"]
            self.assertEqual(speedup["over"], best["id"])
            # The ratio comes from the turns, whose noise is not that of the cases' own samples.
            self.assertAlmostEqual(
                speedup["ratio"] * case["seconds"]["median"] / best["seconds"]["median"], 1,
                delta=0.03)
            self.assertTrue(speedup["ci_low"] < speedup["ratio"] < speedup["ci_high"])
            self.assertEqual(float(row["speedup_ci_low"]), speedup["ci_low"])
            text = (f"{speedup['ratio']:.2f}x cudnn persist_dynamic "
                    f"({math.floor(100 * speedup['ci_low']) / 100:.2f} to")
            self.assertIn(text, self.out)
        self.assertIn(text, self.gpubench("report", "out.json"))
        validator("results", closed).validate(self.results())


class Onednn(CpuTest):
    @classmethod
    def setUpClass(cls):
        library = os.environ.get("GPUBENCH_ONEDNN_LIBRARY")
        if not library:
            raise unittest.SkipTest("it needs GPUBENCH_ONEDNN_LIBRARY; see scripts/install-onednn")
        cls.environment = {**CpuTest.environment, "GPUBENCH_ONEDNN_LIBRARY": library,
                           "LD_LIBRARY_PATH": os.path.dirname(library)}

    def test_it_agrees_with_pytorch(self):
        self.suite(rnn(impl="onednn", data=VECTORS, dtype=["fp32", "bf16"], threads=[1, 2]), **ONCE)
        for case in self.measure():
            if case["params"]["dtype"] == "fp32" or case["reason_code"] != "declined":
                self.assertTrue(case["verified"], case["id"])

    def test_a_dtype_that_it_lacks_here_is_a_skip(self):
        self.suite(small(impl=["auto", "onednn"], dtype=["fp32", "bf16"]))
        cases = self.measure(ONEDNN_MAX_CPU_ISA="AVX2")
        self.assertEqual([case["reason_code"] for case in cases], [None, None, None, "declined"])
        self.assertEqual([("speedup" in case) for case in cases], [True, False, False, False])
        self.assertIn("measured", cases[0]["metrics"]["peak_origin"])


class CudnnOnRealGpu(HardwareTest):
    def test_it_agrees_with_pytorch(self):
        self.suite(rnn(impl=["auto", "cudnn"], data=VECTORS, dtype=["fp32", "fp16", "bf16"]),
                   **ONCE)
        theirs = [case for case in self.measure() if case["params"]["impl"] == "cudnn"]
        if theirs[0]["reason_code"] in ("no_cudnn", "unsupported"):
            self.skipTest(theirs[0]["reason"])
        self.assertEqual([case["reason"] for case in theirs], [None] * len(theirs))
