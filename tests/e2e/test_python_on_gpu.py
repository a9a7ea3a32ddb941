"""Python functions on a GPU: our stream and buffers, graphs, and Triton's own launcher."""

import os

from kernel_sandbox import ARGS, RIGHT, TOOLKIT, changed
from python_sandbox import OUT, X, Y, Functions
from sandbox import STANDIN, HardwareTest, StandInTest, codes
from test_cupti import CUPTI

# It calls the driver itself, as a framework would.
DRIVER = """
import ctypes, time
cuda = ctypes.CDLL("libcuda.so.1")
def call(name, *args):
    assert getattr(cuda, name)(*(ctypes.c_size_t(each) if isinstance(each, int) else each
                                 for each in args)) == 0
def made(name, *args):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *args)
    return handle.value
side, event, spare = made("cuStreamCreate", 1), made("cuEventCreate", 2), made("cuMemAlloc_v2", 400)
def copy(to, source, stream): call("cuMemcpyDtoDAsync_v2", to, source, 400, stream)
def follow(later, earlier):
    call("cuEventRecord", event, earlier)
    call("cuStreamWaitEvent", later, event, 0)
def same(x): return x
def run(x, y):
    """


class OnStreams(Functions):
    arrays = "dlpack"

    def copier(self, name, *lines, init="normal"):
        return self.function(DRIVER + "\n    ".join(lines), name, args=[{**X, "init": init}, OUT],
                             check={"reference": "same", "args": ["x"], "arrays": "numpy"})

    def on_other_streams(self):
        side_copy = "copy(y.data_ptr(), x.data_ptr(), side)"
        return {
            "joined": self.copier("joined", "follow(side, x.stream)", side_copy,
                                  "follow(x.stream, side)"),
            "left": self.copier("left", "follow(side, x.stream)", side_copy),
            # With inputs that change, this would also lose a race.
            "early": self.copier("early", "copy(spare, x.data_ptr(), side)",
                                 "call('cuStreamSynchronize', side)",
                                 "copy(y.data_ptr(), spare, x.stream)", init="iota"),
            "ahead": self.copier("ahead", "copy(spare, x.data_ptr(), side)",
                                 "follow(x.stream, side)",
                                 "copy(y.data_ptr(), spare, x.stream)", init="iota")}


class PythonStreams(OnStreams, StandInTest):
    def test_work_off_our_stream_fails(self):
        ways = self.on_other_streams()
        self.assert_outcomes({"joined": (ways["joined"], "verified"),
                              "left": (ways["left"], "^stray_work"),
                              "early": (ways["early"], "^stray_work: .*before the timer starts"),
                              "ahead": (ways["ahead"], "^stray_work: .*before the timer starts")})

    def test_a_slow_call_is_shown_and_not_timed(self):
        self.suite(self.copier("slow", "time.sleep(0.003)",
                               "copy(y.data_ptr(), x.data_ptr(), x.stream)"), rounds=1)
        (case,) = self.measure(log="log")
        (copied,) = {entry["duration_ns"] for entry in self.log(kind="d2d", bytes=400)}
        self.assertAlmostEqual(case["seconds"]["median"] * 1e9, copied, delta=2)
        self.assertGreaterEqual(case["metrics"]["host_seconds"], 0.003)
        self.assertRegex(self.out, r"(?s)on host.*bound.* ms .*launches")

    def test_cupti_times_other_streams(self):
        if not CUPTI.exists():
            self.skipTest("the stand-in for CUPTI needs CUPTI's headers")
        self.suite(*self.on_other_streams().values(), rounds=1, timer="cupti")
        cases = self.measure(log="log", GPUBENCH_CUPTI_LIBRARY=CUPTI)
        (copied,) = {entry["duration_ns"] for entry in self.log(kind="d2d", bytes=400)}
        joined, left, early, _ = (case["seconds"]["median"] * 1e9 for case in cases)
        self.assertAlmostEqual(joined, copied, delta=2)
        self.assertAlmostEqual(left, copied, delta=2)
        self.assertGreaterEqual(early, 2 * copied - 2)

    def test_a_graph_replays_into_what_the_captured_call_returned(self):
        code = DRIVER.replace("run(x, y)", "run(x)") + """copy(SOURCE)
    return type(x)(x._layout._replace(address=spare))
"""
        check = {"reference": "same", "arrays": "numpy"}
        skips = "status = ctypes.c_int(); call('cuStreamIsCapturing', x.stream, " \
                "ctypes.byref(status)); copy(spare, spare - 0 if status else x.data_ptr(), x.stream"
        self.suite(self.function(code.replace("SOURCE", "spare, x.data_ptr(), x.stream"), "good",
                                 check=check),
                   self.function(code.replace("copy(SOURCE", skips), "skips", check=check),
                   rounds=1, launch="graph", launches_per_sample=3)
        found = self.outcomes(status=5)
        self.assertEqual(found["good"], "verified")
        self.assertRegex(found["skips"], "^wrong_result")


class PythonChecksKernels(Functions, StandInTest):
    packages = ("numpy", "torch")

    def test_a_reference_on_the_host(self):
        self.write("check.py", "def returns(n, x): return 2 * x\n"
                               "def writes(n, x, y): y[:] = 2 * x\n"
                               "def spoils(n, x, y): x *= 2; y[:] = x\n")

        def kernel(name, reference, arrays="numpy", body=RIGHT, role="out"):
            return self.twice(body, name, args=changed(ARGS, 2, role=role),
                              check={"python": "check.py", "reference": reference,
                                     "arrays": arrays})
        self.assert_outcomes({
            "returns": (kernel("a", "returns", role="return"), "verified"),
            "writes": (kernel("b", "writes"), "verified"),
            "torch": (kernel("c", "writes", "torch"), "verified"),
            "wrong": (kernel("d", "writes", body="if (i < n - 1) y[i] = 2 * x[i];"), r"y\[99\]"),
            "spoils": (kernel("e", "spoils"), "the reference changed buffer 'x'"),
            "timed": (self.function("def run(x): return 2 * x"), "NumPy cannot use this GPU")})
        self.assertIn("check", self.cases["returns"]["python"]["modules"])

    def test_a_profiler_gets_the_python_process(self):
        self.write("tools/ncu", '#!/bin/bash\nshift 2; exec "$@"')
        (self.folder / "tools/ncu").chmod(0o755)
        self.write("check.py", "def plain(n, x, y): y[:] = 2 * x")
        self.suite(self.twice(check={"python": "check.py", "reference": "plain",
                                     "arrays": "numpy"}))
        self.gpubench("profile", "suite.yaml", CUDA_HOME="", log="log",
                      PATH=f"{self.folder / 'tools'}:{TOOLKIT / 'bin'}:{os.environ['PATH']}")
        self.assertEqual(len(self.log(type="profiler")), 2)


class TritonOnStandIn(Functions, StandInTest):
    """PyTorch's build for the CPU has no GPU memory, so the examples write into our buffers."""

    packages = ("torch", "triton")
    environment = {**StandInTest.environment, "devices": "h100", "TRITON_LIBCUDA_PATH": STANDIN}

    def lent(self, name, entry):
        benchmark = self.python_example(name)[0]
        del benchmark["variants"]
        kernel = benchmark["kernel"]
        kernel["args"][-1]["role"] = "out"
        kernel["check"].update(arrays="torch", args=[each["name"] for each in kernel["args"][:-1]])
        kernel.update(entry=entry, arrays="dlpack")
        return benchmark

    def test_the_examples_are_compiled_and_launched_by_triton(self):
        softmax = self.lent("softmax", "softmax_into")
        softmax["params"].update(rows=3, columns=100)
        rnn = self.lent("rnn", "rnn_into")
        rnn["cases"] = [{"seq_len": 3, "batch": 2, "hidden_size": 16}]
        graph = {**softmax, "name": "graph", "measure": {"launch": "graph"}}
        self.suite(softmax, rnn, graph, rounds=1)
        cases = self.measure(log="log")
        self.assertEqual([case["verified"] for case in cases], [True] * 5)
        self.assertIn("triton", cases[0]["python"]["packages"])
        durations = [entry["duration_ns"] for entry in self.log(kernel="rnn_kernel")]
        self.assertAlmostEqual(cases[2]["seconds"]["median"] * 1e9, durations[-1],
                               delta=0.1 * durations[-1])


class PythonOnRealGpu(OnStreams, HardwareTest):
    packages = ("torch", "triton", "numpy")

    def test_graphs_and_cupti_agree_with_events(self):
        (softmax,) = self.python_example("softmax")
        softmax["params"].update(rows="64Ki", dtype="fp16")
        self.suite(*({**softmax, "name": name, "measure": measure} for name, measure in [
            ("event", {}), ("graph", {"launch": "graph"}), ("cupti", {"timer": "cupti"})]),
            rounds=1, warmup="200ms", samples=20)
        cases = self.measure()
        for index, case in enumerate(cases):
            self.assertNotIn("gate_timed_out", codes(case))
            by_events = cases[index % 2]["seconds"]["median"]
            self.assertAlmostEqual(case["seconds"]["median"] / by_events, 1, delta=0.15,
                                   msg=case["id"])
        self.assertEqual(cases[-1]["kernels"][0]["name"], "softmax_kernel")

    def test_a_side_stream_of_pytorchs_fails(self):
        self.assert_outcomes({"side": (self.function("""
            import torch
            side = torch.cuda.Stream()
            def run(x):
                with torch.cuda.stream(side): y = 2 * x
                side.synchronize()
                return y.clone()
            """, arrays="torch", args=[X, Y]), "^(stray_work|wrong_result)")})
