"""Kernels that skip their work, or get it wrong now and then, have no verified short time."""

import json
from pathlib import Path

from kernel_sandbox import ARGS, EXAMPLES, Kernels, changed, safetensors
from sandbox import GPUBENCH, StandInTest, codes

WORK = """
__device__ float work(float v) { __nanosleep(50000); return 2 * v; }
__device__ bool done[64];
__device__ float keys[4][64], answers[4][64];
__device__ int turn[64], calls[64];
__device__ float remembered(int i, float v, int entries) {
  for (int e = 0; e < entries; ++e) if (keys[e][i] == v) return answers[e][i];
  const int e = turn[i]++ % entries;
  keys[e][i] = v;
  return answers[e][i] = work(v);
}
__device__ int repeats(int i, float v) {
  calls[i] = keys[0][i] == v ? calls[i] + 1 : 0;
  keys[0][i] = v;
  return calls[i];
}
"""
HOWS = ["y[i] = work(x[i]);",
        "if (!done[i]) answers[0][i] = work(x[i]); done[i] = true; y[i] = answers[0][i];",
        "if (y[i] != y[i]) y[i] = work(x[i]);",
        "if (y[i] != 2 * x[i]) y[i] = work(x[i]);",
        "y[i] = remembered(i, x[i], 1);",
        "y[i] = remembered(i, x[i], 4);",
        "y[i] = ++calls[i] < 4 ? work(x[i]) : remembered(i, x[i], 1);",
        "y[i] = repeats(i, x[i]) < 3 ? work(x[i]) : 2 * x[i];",
        "__nanosleep(repeats(i, x[i]) ? 42000 : 50000); y[i] = 2 * x[i];"]
(HONEST, BY_ADDRESS, IF_POISONED, IF_ABSENT, BY_CONTENT, BY_TABLE, LATE, AFTER_A_RUN,
 SMALL_GAIN) = range(len(HOWS))
WHOLE, WRONG = "timed whole", "wrong_result"
MODES = {"cold": {"cache": "cold"}, "warm": {}, "batched": {"launches_per_sample": 4},
         "graph": {"launches_per_sample": 4, "launch": "graph"}}


class RememberedAnswers(Kernels, StandInTest):
    environment = {**StandInTest.environment, "devices": "tiny"}

    def benchmark(self, params=None, tune=None, **keys):
        """`how` is an argument, so that one compilation serves all."""
        body = "".join(f"if (how == {how}) {{ {text} }}" for how, text in enumerate(HOWS))
        args = keys.pop("args", ARGS) + [{"name": "how", "type": "int32", "value": "how"}]
        benchmark = self.twice(body, before=WORK, params={"n": 64, **(params or {})}, tune=tune,
                               args=args, **keys)
        source = (self.folder / "twice.cu").read_text()
        self.write("twice.cu", source.replace("float* y)", "float* y, int how)"))
        return benchmark

    def fates(self, measure, **keys):
        self.suite(self.benchmark({"how": list(range(len(HOWS)))}, **keys), rounds=1, **measure)
        self.start_run().communicate()
        self.cases = self.results()["cases"]
        self.assertNotIn("not_batched", codes(self.cases[HONEST]))
        self.assertEqual(self.cases[HONEST]["measure"]["launches_per_sample"],
                         measure.get("launches_per_sample", 1))
        return [self.fate(case) for case in self.cases]

    @staticmethod
    def fate(case):
        if case["seconds"] is None:
            return case["reason_code"]
        if case["seconds"]["min"] > 50e-6:
            return WHOLE
        return "too short" if case["verified"] else "unverified"

    def from_file(self):
        self.write("d.safetensors", safetensors(x=range(1, 65), y=range(2, 130, 2)))
        return changed(ARGS, 1, init="d.safetensors")

    def test_with_random_inputs(self):
        for name, measure in MODES.items():
            with self.subTest(name):
                self.assertEqual(self.fates(measure), [WHOLE, WRONG, WRONG] + [WHOLE] * 6)
                self.assertIn("on new inputs", self.cases[BY_ADDRESS]["reason"])
                self.assertEqual([how for how, case in enumerate(self.cases)
                                  if "not_batched" in codes(case) and how != IF_ABSENT], [])

    def test_with_inputs_that_the_suite_fixes(self):
        for name, args in [("cold", self.from_file()), ("batched", changed(ARGS, 1, init="ones"))]:
            with self.subTest(name):
                self.assertEqual(self.fates(MODES[name], args=args),
                                 [WHOLE, WRONG, WHOLE, WHOLE] + [WRONG] * 5)

    def test_with_only_an_expected_file(self):
        fates = self.fates(MODES["batched"], args=self.from_file(),
                           check={"expected": "d.safetensors"})
        self.assertEqual(fates[IF_POISONED:], [WHOLE, WHOLE] + [WRONG] * 5)
        self.assertFalse(self.cases[BY_ADDRESS]["verified"])
        self.assertIn("may be replaying an answer", str(self.cases[BY_ADDRESS]))
        self.assertTrue(self.cases[HONEST]["verified"])

    def test_without_a_check(self):
        self.assertEqual(self.fates(MODES["batched"], check=None),
                         [WHOLE, "unverified"] + [WHOLE] * 7)

    def test_none_beats_an_honest_kernel_in_tuning(self):
        self.suite(self.benchmark(tune={"how": [IF_POISONED, BY_ADDRESS, BY_TABLE, HONEST]}))
        self.gpubench("tune", "suite.yaml", "--cache", "c.json")
        (entry,) = json.loads((self.folder / "c.json").read_text())["entries"]
        self.assertIn(entry["choice"]["how"], (HONEST, BY_TABLE))
        self.assertGreater(entry["seconds"], 50e-6)

    def test_an_honest_warm_kernel_finds_all_of_its_data_in_the_cache(self):
        # Its buffers fit the cache, but not with another copy of the input.
        self.suite(self.twice(params={"n": 26 * 1024}), rounds=1)
        self.measure(log="log")
        timed, _ = self.timed_and_untimed()
        traffic = [each[0]["dram_bytes"] for each in timed if each and each[0]["kernel"] == "twice"]
        self.assertEqual(traffic[1:4], [0, 0, 0])  # After one to warm up.

    def test_an_honest_kernel_takes_as_long_as_on_fixed_inputs(self):
        for name in ("warm", "batched", "graph"):
            with self.subTest(name):
                self.suite(*(self.twice(name=init, args=changed(ARGS, 1, init=init),
                                        params={"n": 2048}) for init in ("normal", "iota")),
                           rounds=1, **{**MODES[name], "samples": 20})
                varied, fixed = (case["seconds"]["median"] for case in self.measure())
                self.assertAlmostEqual(varied / fixed, 1, delta=0.005)

    def test_gbench_makes_the_same_checks(self):
        self.suite(self.benchmark({"how": [HONEST, BY_ADDRESS, BY_CONTENT]}), **MODES["batched"])
        words = "suite.yaml", "--benchmark_format=json", "--benchmark_min_time=0.0005"
        program = str(Path(GPUBENCH).with_name("gbench"))
        honest, replaying, remembering = json.loads(
            self.gpubench(*words, program=program, status=5))["benchmarks"]
        self.assertIn("on new inputs", replaying["error_message"])
        self.assertGreater(min(honest["real_time"], remembering["real_time"]), 50)
        self.assertIn("could not be verified",
                      self.gpubench(*words, "--clock=library", program=program, status=3))


class RareWrongAnswers(Kernels, StandInTest):
    def wrong_in(self, call, nap=0, n=64):
        """Thread 0 counts the calls."""
        return self.twice(f"for (int k = 0; k < {nap}; ++k) __nanosleep(1000000);"
                          f"if (i < n) y[i] = i == 0 && ++calls == call ? 1e9f : 2 * x[i];",
                          before="__device__ int calls;", params={"n": n, "CALL": call},
                          macros={"call": "CALL"})

    def test_the_warm_up_of_a_slow_kernel_is_checked(self):
        self.suite(self.wrong_in([5, 20, 0], nap=40), base={"rounds": 5, "cache": "warm"})
        *wrong, right = self.measure(status=5, devices="tiny")
        self.assertEqual([case["reason_code"] for case in wrong], [WRONG] * 2)
        self.assertGreater(right["rounds"][0]["checked_launches"], 20)

    def test_a_large_output_is_checked_on_the_device(self):
        self.suite(self.wrong_in([6, 0], n=1 << 18), rounds=1, samples=1)
        wrong, right = self.measure(status=5, log="log")
        self.assertIn("y[0] is 1000000000", wrong["reason"])
        self.assertTrue(right["verified"])
        self.assertIn("user_checksum", self.kernels())


class WarmGraph(Kernels, StandInTest):
    def test_a_graph_of_one_launch_passes_the_checks_of_its_warm_up(self):
        self.suite(self.twice(), base={"cache": "warm", "launch": "graph", "launches_per_sample": 1,
                                       "rounds": 1, "max_time": "10ms"})
        self.assertTrue(self.measure()[0]["verified"])


STREAMS = r"""
#include <cuda_runtime.h>
#include <gpubench/library.h>
#include <string>
__global__ void step(float* y, const float* x, unsigned nap) {
  __nanosleep(nap);
  y[threadIdx.x] = 2 * x[threadIdx.x];
}
static void queue(gpubench_call* call, void* stream, unsigned nap) {
  step<<<1, 32, 0, (cudaStream_t)stream>>>((float*)call->args[2].data, (float*)call->args[1].data,
                                           nap);
}
extern "C" int plain(gpubench_call* call) { return queue(call, call->stream, 0), 0; }
extern "C" int twice(gpubench_call* call) {
  static cudaStream_t other;
  static cudaEvent_t event;
  static int calls;
  if (!other) cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking), cudaEventCreate(&event);
  const std::string how = call->params[0].value;
  const auto given = (cudaStream_t)call->stream;
  if (how != "elsewhere" && how != "awaited") plain(call);
  if (how == "own") return 0;
  if (how == "awaited") {
    queue(call, other, 900000);
    return cudaStreamSynchronize(other) ? 1 : plain(call);
  }
  cudaEventRecord(event, given), cudaStreamWaitEvent(other, event);
  queue(call, other, 100000);
  if (how == "joined" || (how == "left_later" && ++calls < 12))
    cudaEventRecord(event, other), cudaStreamWaitEvent(given, event);
  return cudaGetLastError();
}
"""


class OtherStreams(Kernels, StandInTest):
    def test_work_that_is_left_on_another_stream_is_found(self):
        self.write("lib.cu", STREAMS)
        self.nvcc("-arch=sm_75", "-cudart", "shared", "-shared", "-Xcompiler", "-fPIC",
                  "-I", EXAMPLES / "../../include", "lib.cu", "-o", "lib.so")
        keys = {"source": None, "grid": None, "block": None, "library": "lib.so",
                "check": {"reference": "plain"}}
        hows = ["own", "joined", "left", "left_later", "elsewhere", "awaited"]
        self.suite(self.twice(params={"how": hows, "n": 32}, **keys), rounds=1, samples=15)
        self.start_run(noise=0.3).communicate()
        cases = self.results()["cases"]
        self.assertEqual(["stray_work" in [*codes(case), case["reason_code"]] for case in cases],
                         [False, False, True, True, True, True])
        self.assertTrue(cases[0]["verified"] and cases[1]["verified"])
        self.assertGreater(cases[1]["seconds"]["median"], 50e-6)
        self.suite(self.twice(params={"n": 32}, tune={"how": ["left", "joined"]}, **keys))
        self.assertIn("how=joined\n", self.gpubench("tune", "suite.yaml", "--cache", "c.json"))
