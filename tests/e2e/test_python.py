"""Python functions on the CPU: what they are passed, what is caught, and what is recorded."""

import json
import os
import shutil
import subprocess
import sys

import jsonschema

from kernel_sandbox import safetensors
from python_sandbox import OUT, PLAIN, PYTHON, X, Y, Functions
from sandbox import ENGINE_COPY, GPUBENCH, ROOT, CpuTest, codes

TWICE = "def run(x): return 2 * x"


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


class PythonModules(Functions, CpuTest):
    def tree(self, folder, factor):
        self.write(f"{folder}/helper.py", f"FACTOR = {factor}\n")
        return self.function("def run(x):\n    import helper\n    return helper.FACTOR * x",
                             f"{folder}/ops")

    def test_modules_of_one_name_stay_apart_in_one_worker(self):
        self.write("good/check.py", "import helper\ndef plain(x): return helper.FACTOR * x")
        wrong = self.tree("bad", 3)
        wrong["kernel"]["check"] = {"python": "good/check.py", "reference": "plain"}
        self.assert_outcomes({"first": (self.tree("good", 2), "verified"),
                              "second": (wrong, "wrong_result"),
                              "third": (self.tree("good", 2), "verified")})

    def test_packages_modules_and_awkward_names(self):
        self.write("src/pack/__init__.py", "from .inner import run\n")
        self.write("src/pack/inner.py", "from . import scale\ndef run(x): return scale.BY * x\n"
                   + PLAIN)
        self.write("src/pack/scale.py", "BY = 2\n")
        check = {"python": "ops.py", "reference": "plain"}
        self.assert_outcomes({
            "module": (self.function("", python="pack", include=["src"], check=check), "verified"),
            "file": (self.function("", python="src/pack/inner.py"), "verified"),
            "installed": (self.function("def root(x): return abs(x)", "a", python="numpy",
                                        entry="ma.core.umath.fabs",
                                        check={"python": "a.py", "reference": "root"}), "verified"),
            "standard": (self.function(TWICE, "select"), "verified"),
            "dots": (self.function(TWICE, "01 ops-é.v2"), "verified")}, status=0)
        self.assertEqual(set(self.cases["module"]["python"]["modules"]),
                         {"ops", "pack", "pack.inner", "pack.scale"})
        self.assertNotIn("unwatched_include", sum(map(codes, self.cases.values()), []))
        self.assertEqual(list(self.folder.rglob("__pycache__")), [])

    def test_the_hash_follows_imports_and_not_the_checkouts_place(self):
        def planned(folder):
            self.suite(self.tree(folder, 2))
            return self.hash()
        self.assertEqual(planned("one"), planned("two"))
        before = self.hash()
        self.write("two/unrelated.py", "")
        self.assertEqual(self.hash(), before)
        self.write("two/helper.py", "FACTOR = 3\n")
        self.assertNotEqual(self.hash(), before)

    def hash(self):
        plan = self.gpubench("plan", "suite.yaml", "--device", "cpu", "--format", "json")
        return json.loads(plan)["cases"][0]["kernel_hash"]

    def test_stale_bytecode_is_never_run(self):
        self.suite(self.tree("code", 2), rounds=1)
        helper = self.folder / "code/helper.py"
        subprocess.run([PYTHON, "-m", "py_compile", helper], check=True)
        times = helper.stat()
        helper.write_text("FACTOR = 3\n")
        os.utime(helper, ns=(times.st_atime_ns, times.st_mtime_ns))
        self.failure("wrong_result")

    def test_an_edit_during_the_run_or_a_computed_import_is_noticed(self):
        self.write("hidden.py", "")
        self.suite(self.function("import importlib\nimportlib.import_module('hid' + 'den')\n"
                                 + TWICE))
        (case,) = self.measure()
        self.assertIn("unwatched_include", codes(case))
        self.assertEqual(set(case["python"]["modules"]), {"ops", "hidden"})
        self.suite(self.function("open(__file__, 'a').write('#')\n" + TWICE))
        self.failure("input_changed", status=3)

    def test_a_gate_runs_each_checkouts_own_modules(self):
        for side, seconds in (("old", 0.001), ("new", 0.02)):
            self.write(f"{side}/src/pace.py", f"SECONDS = {seconds}\n")
            benchmark = self.function("""
                import time, pace
                def run(x):
                    time.sleep(pace.SECONDS)
                    return 2 * x
                """, f"{side}/ops", python="ops.py", include=["src"])
            self.suite({**benchmark, "name": "ops"}, rounds=5, samples=5)
            (self.folder / "suite.yaml").rename(self.folder / side / "suite.yaml")
        gate = ("run", "new/suite.yaml", "--against", "old/suite.yaml", "--device", "cpu")
        self.gpubench(*gate, "-o", "out.json", status=1)
        self.assertTrue(self.results()["comparison"]["lock_step"])

        for suite in self.folder.glob("*/suite.yaml"):
            suite.write_text(suite.read_text().replace('["src"]', "null"))
        self.gpubench(*gate, status=2, PYTHONPATH=self.folder / "new/src")
        self.assertRegex(self.err, "old side would load .*new/src/pace.py")

        for ops in self.folder.glob("*/ops.py"):
            ops.write_text("import sys\nsys.path.insert(0, 'new/src')\n" + ops.read_text())
        self.gpubench(*gate, status=2)
        self.assertRegex(self.err, "old side would load .*new/src/pace.py")


class PythonEnvironments(Functions, CpuTest):
    BARE = """
        import ctypes
        def floats(array): return (ctypes.c_float * 100).from_address(array.data_ptr())
        def run(x, y): floats(y)[:] = [2 * value for value in floats(x)]
        def other(x, y): floats(y)[:] = [value + value for value in floats(x)]
        """

    def setUp(self):
        super().setUp()
        self.suite(self.function(self.BARE, arrays=None, args=[X, OUT],
                                 check={"reference": "other"}), ENGINE_COPY, rounds=1)

    def test_the_active_environment_is_used(self):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", "an env"], cwd=self.folder,
                       check=True)
        case, _ = self.measure(GPUBENCH_PYTHON="", VIRTUAL_ENV=self.folder / "an env")
        self.assertEqual((case["python"]["version"], case["python"]["packages"]),
                         (sys.version.split()[0], {}))
        schema = json.loads((ROOT / "schemas/results.schema.json").read_text())
        jsonschema.validate(self.results(), schema)
        self.gpubench("report", "out.json", "-o", "again.json", "-o", "out.csv")
        self.assertEqual(self.results("again.json")["cases"][0], case)
        self.assertEqual(float(self.rows()[0]["first_call_seconds"]),
                         case["metrics"]["first_call_seconds"])

        self.suite(self.function(TWICE, arrays="torch"))
        self.assertIn("has no torch", self.failure(
            "declined", status=3, GPUBENCH_PYTHON=self.folder / "an env/bin/python"))

    def test_without_a_usable_python_only_its_cases_are_skipped(self):
        self.write("old", "#!/bin/sh\necho 'it is Python 3.8' >&2; exit 1")
        (self.folder / "old").chmod(0o755)
        for env, cause in [({"GPUBENCH_PYTHON": "", "PATH": "", "VIRTUAL_ENV": "",
                             "CONDA_PREFIX": ""}, "no python3 on PATH"),
                           ({"GPUBENCH_PYTHON": "./absent"}, "which is not a program"),
                           ({"GPUBENCH_PYTHON": "./old"}, "it is Python 3.8")]:
            found = self.outcomes(status=3, **env)
            self.assertRegex(found["ops"], f"^declined: .*{cause}")
            self.assertEqual(found["engine"], "verified")

    def test_the_program_links_no_python(self):
        self.assertNotIn("python", subprocess.check_output(["ldd", GPUBENCH], text=True))
        alone = shutil.copy(GPUBENCH, self.folder)
        self.finish(self.start_run(program=alone), 3)
        self.assertIn("libgpubench-python.so' is missing", self.err)

    def test_mistakes_in_the_suite_are_named(self):
        for keys, message in [
                ({"python": "absent.py"}, "absent.py"), ({"python": "absent"}, "finds no module"),
                ({"grid": 1}, "'grid' means nothing for a Python function"),
                ({"options": ["-O3"]}, "without a 'source'"), ({"arrays": "troch"}, "'torch'"),
                ({"args": [X, {**Y, "init": "zeros"}]}, "a buffer that is returned"),
                ({"check": {"reference": "run"}}, "its own reference")]:
            self.suite(self.function(TWICE, **keys))
            self.gpubench("plan", "suite.yaml", status=2)
            self.assertIn(message, self.err)

    def test_the_tuner_passes_candidates_and_drops_wrong_ones(self):
        self.suite(self.function("""
            import time
            def run(x, WAY):
                time.sleep({"slow": 0.05, "good": 0.001, "wrong": 0}[WAY])
                return x * (3 if WAY == "wrong" else 2)
            """, tune={"WAY": ["slow", "wrong", "good"]}))
        self.gpubench("tune", "suite.yaml", "--device", "cpu", "--cache", "tuned.json")
        self.assertEqual(self.results("tuned.json")["entries"][0]["choice"], {"WAY": "good"})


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
