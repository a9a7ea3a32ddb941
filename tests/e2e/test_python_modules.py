"""Which Python and which modules a function gets, and what is recorded of them."""

import json
import os
import shutil
import subprocess
import sys

import jsonschema

from python_sandbox import OUT, PLAIN, PYTHON, TWICE, X, Y, Functions
from sandbox import ENGINE_COPY, GPUBENCH, ROOT, CpuTest, codes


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
