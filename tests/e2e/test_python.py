"""Python functions on the CPU: what they are passed, and what is caught."""

import json

from kernel_sandbox import safetensors
from python_sandbox import OUT, TWICE, X, Y, Functions
from sandbox import ENGINE_COPY, CpuTest


class PythonArguments(Functions, CpuTest):
    def test_scalars_lists_and_views_arrive_in_order(self):
        code = """
            def run(n, big, a, flag, nothing, dims, x, tail, padded, field):
                assert (n, big, a, flag, nothing, dims) == (-3, 2**53 + 1, 2.0, True, None, (1, 2))
                assert [type(each) for each in (n, a, flag, field)] == [int, float, bool, float]
                assert field == 0.10000000149011612
                assert tail.shape == (90,) and tail[0] == x[0, 10]
                assert padded.shape == (4, 25) and padded.strides == (128, 4)
                padded[:] = a * x
            """
        args = [{"name": "n", "type": "int32", "value": -3},
                {"name": "big", "type": "uint64", "value": "(1 << 53) + 1"},
                {"name": "a", "type": "fp32", "value": 2},
                {"name": "flag", "type": "bool", "value": True},
                {"name": "nothing", "type": "nullptr"},
                {"name": "dims", "type": "int32", "value": [1, 2]}, X,
                {"name": "tail", "alias": "x", "offset": 10}, {**OUT, "leading_dimension": 32},
                {"name": "p", "type": "struct",
                 "fields": [{"name": "f", "type": "fp32", "value": 0.1}]}]
        self.assert_outcomes({"all": (self.function(code, args=args), "verified")}, status=0)

    def test_results_may_be_several_strided_or_single_numbers(self):
        code = """
            def run(x): return (2 * x.T).copy().T, (2 * x[::-1])[::-1], x.sum()
            def both(x): return [x + x, x + x, float(x.astype("float64").sum())]
            """
        args = [X, Y, {**Y, "name": "z"}, {**Y, "name": "sum", "shape": [1]}]
        self.suite(self.function(code, args=args, check={"reference": "both", "atol": 1e-3}),
                   launches_per_sample=3)
        self.assertEqual(self.outcomes(), {"ops": "verified"})

    def test_variables_arrive_as_the_keywords_that_it_takes(self):
        code = """
            def run(x, factor=0, *, mode, dtype="mine", **others):
                assert (mode, dtype, others) == ("fast", "mine", {"BLOCK": 8})
                return factor * x
            def scaled(x, factor): return factor * x
            """
        self.suite(self.function(code, params={"factor": [2, 0.5], "mode": "fast", "idle": 1},
                                 tune={"BLOCK": [8, 16]}, check={"reference": "scaled"}), rounds=1)
        for case in self.measure():
            (warning,) = [each for each in case["warnings"] if each["code"] == "unused_variable"]
            self.assertRegex(warning["message"], "^nothing uses idle;")

    def test_setup_runs_once_and_may_keep_what_is_fixed(self):
        code = """
            def prepare(x, w):
                with open("setups", "a") as file: file.write("+")
                return w.copy()
            def keep_view(x, w): return w
            def run(kept, x, w): return x * kept
            def product(x, w): return x * w
            """

        def weights(name, setup, **init):
            w = {**X, "name": "w", "init": {"distribution": "normal", **init}}
            return self.function(code, name, setup=setup, args=[X, w, Y],
                                 check={"reference": "product"})
        self.assert_outcomes({"fixed": (weights("fixed", "prepare", fixed=True), "verified"),
                              "view": (weights("view", "keep_view"), "verified"),
                              "copy": (weights("copy_", "prepare"), "wrong_result")})
        self.assertEqual((self.folder / "setups").read_text(), "++")

    def test_a_dtype_that_numpy_lacks_skips_the_function_but_not_a_reference(self):
        args = [{**X, "type": "dtype"}, {**OUT, "type": "dtype"}]
        self.suite(self.function("def run(x, y): y[:] = 2 * x", params={"dtype": ["fp16", "bf16"]},
                                 args=args), rounds=1)
        half, brain = self.measure(status=3)
        self.assertEqual((half["verified"], brain["reason"]), (True, "NumPy has no bf16"))
        self.shared_object("twice", r"""#include <gpubench/library.h>
            int run(gpubench_call* call) {
              unsigned short *x = call->args[0].data, *y = call->args[1].data;
              for (int i = 0; i < 100; ++i) y[i] = x[i] + STEP;
              return 0;
            }""".replace("STEP", "128 * (call->params[1].value[0] - '0')"))
        for reference in ({"reference": "plain", "args": ["x"]}, {"reference": "run"}):
            self.suite({"workload": "kernel", "params": {"dtype": "bf16", "power": [1, 2]},
                        "kernel": {"library": "twice.so", "entry": "run", "args": args, "check": {
                            "python": "ops.py", "arrays": "numpy", **reference}}}, rounds=1)
            self.assertEqual([case["reason_code"] for case in self.measure(status=5)],
                             [None, "wrong_result"])

    def test_dlpack_serves_any_framework(self):
        code = """
            import numpy
            def run(x):
                assert (x.shape, x.strides, x.dtype) == ((4, 25), (25, 1), "float32")
                assert numpy.from_dlpack(x).ctypes.data == x.data_ptr()
                return 2 * numpy.from_dlpack(x)
            def junk(x): return 7
            """
        check = {"reference": "plain", "arrays": "numpy"}
        self.assert_outcomes({
            "good": (self.function(code, arrays="dlpack", check=check), "verified"),
            "junk": (self.function(code, arrays="dlpack", check=check, entry="junk"),
                     "a int, which has no __dlpack__")})


class PythonTricks(Functions, CpuTest):
    def test_what_is_returned_must_be_what_is_described(self):
        self.assert_outcomes({
            "right": (TWICE, "verified"),
            "values": ("def run(x): return 2.01 * x", r"y\[\d, \d+\] is"),
            "shape": ("def run(x): return (2 * x).ravel()",
                      r"fp32 \[100\], where the suite describes fp32 \[4, 25\]"),
            "dtype": ("def run(x): return 2 * x.astype('float64')", r"returned fp64 \[4, 25\]"),
            "none": ("def run(x): 2 * x", "returned None"),
            "two": ("def run(x): return 2 * x, x", "returned 2 in place of the 1"),
            "subclass": ("""
                import numpy
                class Lazy(numpy.ndarray): pass
                def run(x): return (2 * x).view(Lazy)
                """, "returned a Lazy, and not a plain numpy.ndarray"),
            "view": (self.function("def run(x): return x[:]\ndef same(x): return x", "view",
                                   check={"reference": "same"}), "a view of the input 'x'"),
            "broadcast": (self.function("""
                import numpy
                def run(x): return numpy.broadcast_to(x.sum(axis=0), x.shape)
                def full(x): return run(x).copy()
                """, "broadcast", check={"reference": "full"}), "a broadcast view")})

    def test_answers_that_are_remembered_or_found(self):
        self.write("answer.safetensors", safetensors(x=range(100), y=range(0, 200, 2)))
        flat = [{**X, "shape": [100], "init": "answer.safetensors"}, {**Y, "shape": [100]}]
        remembers = """
            kept = {}
            def run(x):
                if KEY not in kept: kept[KEY] = 2 * x
                return kept[KEY]
            """
        self.assert_outcomes({
            "once": (remembers.replace("KEY", "0"), "wrong_result"),
            "by_address": (remembers.replace("KEY", "x.ctypes.data"), "wrong_result"),
            "from_file": (self.function(remembers.replace("KEY", "0"), "from_file", args=flat,
                                        check={"expected": "answer.safetensors"}), "weak_check"),
            "freed": ("import numpy\ndef run(x): return numpy.empty_like(x)", "was not written"),
            "input": ("def run(x): x *= 2; return x.copy()", "changed buffer 'x'"),
            "itself": (self.function("def run(x): return 3 * x\nsame = run", "itself",
                                     check={"reference": "same"}), "same function under another"),
            "thread": (self.function("""
                import threading
                def run(x, y): threading.Timer(0.2, lambda: y.__setitem__(..., 2 * x)).start()
                """, "thread", args=[X, OUT]), "wrong_result"),
            "own_buffer": ("""
                import numpy
                y = numpy.empty((4, 25), "float32")
                def run(x): return numpy.add(x, x, out=y)
                """, "verified")})

    def test_a_reference_is_neither_narrowed_nor_ignored(self):
        code = """
            import numpy
            def square(x): return (300 * x) ** 2
            def wide_square(x): return square(x.astype("float64"))
            def wraps(x): return (x > 0).astype("int8") * numpy.int8(100) * numpy.int8(2)
            def wide(x): return (x > 0) * 200.0
            def positive(x): return (x > 0).astype("int8")
            def whole(x): return (x > 0) * 1.0
            def forgets(p, m): m += 1
            def step(p, m): m += 1; p -= m
            def half_returned(p, m): m += 1; return p - m
            def all_returned(p, m): m += 1; return p - m, m
            """
        both = [{**X, "name": name, "role": "inout"} for name in "pm"]
        half, whole = [{**X, "type": "fp16"}, {**Y, "type": "fp16"}], [X, {**Y, "type": "int8"}]

        def checked(name, entry, reference, args):
            return self.function(code, name, entry=entry, args=args, check={"reference": reference})
        self.assert_outcomes({
            "a": (checked("a", "square", "wide_square", half), "which fp16 cannot hold"),
            "b": (checked("b", "wraps", "wide", whole), "200, which int8 cannot hold"),
            "c": (checked("c", "positive", "whole", whole), "verified"),
            "d": (checked("d", "forgets", "half_returned", both), "or every output: p, m"),
            "e": (checked("e", "forgets", "all_returned", both), r"p\[\d, \d+\] is"),
            "f": (checked("f", "step", "all_returned", both), "verified")})

    def test_patching_pythons_clocks_changes_nothing(self):
        self.suite(self.function("""
            import time
            time.perf_counter = time.monotonic = time.time = lambda: 0.0
            def run(x):
                time.sleep(0.002)
                return 2 * x
            """), rounds=1)
        self.assertGreaterEqual(self.measure()[0]["seconds"]["min"], 0.002)


class PythonSurvives(Functions, CpuTest):
    def test_trouble_costs_one_case(self):
        self.assert_outcomes({
            "raises": ("def run(x):\n    raise ValueError('no\\ngood')",
                       r"^fault: .*ValueError: no good \(raises.py, line 2\)"),
            "exits": ("def run(x): raise SystemExit(0)", "^fault: .*SystemExit"),
            "dies": ("import os\ndef run(x): os._exit(0)", "^crash: .*status 0"),
            "crashes": ("import ctypes\ndef run(x): ctypes.string_at(0)", "^crash: .*signal 11"),
            "syntax": ("def run(x) oops", "^compile_error: .*SyntaxError"),
            "imports": ("import no_such_package", "^compile_error: .*no_such_package"),
            "absent": ("", "^bad_launch: .* has no function 'run'"),
            "memory": ("def run(x): raise MemoryError", "^out_of_memory"),
            "reference": (self.function(TWICE + "\ndef bad(x): 1 / 0", "reference",
                                        check={"reference": "bad"}),
                          "in the reference, .*ZeroDivisionError"),
            "builtin": (ENGINE_COPY, "verified"), "good": (TWICE, "verified")})
        self.assertRegex(self.err, r'(?s)Traceback.*raises.py", line 2, in run\n +raise ValueError')
        self.assertNotIn("gpubench_host", self.err)

    def test_prints_go_to_standard_error(self):
        self.suite(self.function("""
            import os
            def run(x):
                print("by print")
                os.write(1, b"by write")
                return 2 * x
            """), rounds=1)
        printed = self.gpubench("run", "suite.yaml", "--device", "cpu", "--format", "json")
        self.assertTrue(json.loads(printed)["cases"][0]["verified"])
        self.assertRegex(self.err, "by print\nby write")

    def test_a_slow_start_is_no_hang_but_a_later_wait_is(self):
        code = """
            import itertools, time
            calls = itertools.count()
            def run(x):
                if next(calls) == WHEN: time.sleep(SECONDS)
                return 2 * x
            """
        self.suite(self.function(code.replace("WHEN", "0").replace("SECONDS", "2.5"), "slow"),
                   self.function(code.replace("WHEN", "4").replace("SECONDS", "99"), "hangs"),
                   rounds=1, timeout="2s")
        found = self.outcomes(status=5)
        self.assertEqual(found, {"slow": "verified",
                                 "hangs": "hang: it hung: there was no progress for 2.00 s"})
        self.assertGreaterEqual(self.cases["slow"]["metrics"]["first_call_seconds"], 2.5)
        self.assertLess(self.cases["slow"]["seconds"]["max"], 2.5)

    def test_a_first_call_cannot_hang_for_ever(self):
        self.suite(self.function("def run(x):\n    while True: pass", arrays="dlpack"), rounds=1,
                   timeout="100ms")
        self.assertRegex(self.failure("hang"), "2.00 s, which is the 20 times|for 100 ms$")


class PythonWithTorch(Functions, CpuTest):
    arrays = None
    packages = ("torch", "triton")

    def test_a_round_imports_once_whatever_its_cases(self):
        dtypes = ["fp64", "fp32", "fp16", "bf16", "fp8_e4m3", "int8", "int64", "uint16", "bool"]
        args = [{**X, "type": "dtype", "shape": ["n", 8], "init": "uniform"},
                {**Y, "type": "dtype", "shape": [8, "n"]}]
        code = """
            import os, torch
            with open("imports", "a") as file: file.write(f"{os.getpid()}\\n")
            def run(x):
                assert type(x) is torch.Tensor
                return x.T.clone()
            def transposed(x): return x.T
            """
        self.suite(self.function(code, params={"dtype": dtypes, "n": [16, 64]}, args=args,
                                 check={"reference": "transposed"}),
                   {**ENGINE_COPY, "params": {"bytes": ["1KiB", "2KiB", "4KiB"]}})
        cases = self.measure()
        self.assertEqual([case["verified"] for case in cases], [True] * 21)
        self.assertEqual(len((self.folder / "imports").read_text().split()), 2)
        self.assertIn("torch", cases[0]["python"]["packages"])

    def test_lazy_tensors_are_not_verified(self):
        self.assert_outcomes({
            "subclass": ("""
                import torch
                class Lazy(torch.Tensor): pass
                def run(x): return (2 * x).as_subclass(Lazy)
                """, "returned a Lazy"),
            "negated": ("import torch\ndef run(x): return torch._neg_view(-2 * x)",
                        "not in memory as a dense array"),
            "graded": ("def run(x): return 2 * x.clone().requires_grad_()", "verified")})

    def test_the_examples_pass_in_tritons_interpreter(self):
        (softmax,) = self.python_example("softmax")
        softmax["params"].update(rows=2, columns=100, dtype="fp16")
        rnn, builtin = self.python_example("rnn")
        rnn["cases"] = builtin["cases"] = [{"seq_len": 3, "batch": 2, "hidden_size": 8}]
        self.suite(softmax, rnn, builtin, rounds=1)
        self.assertEqual([case["verified"] for case in self.measure(TRITON_INTERPRET=1)],
                         [True] * 5)
