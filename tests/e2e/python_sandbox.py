"""Suites with Python functions, run by the Python that $GPUBENCH_PYTHON names."""

import os
import shutil
import subprocess
import sys
import textwrap
import unittest
from pathlib import Path

import yaml

from kernel_sandbox import Kernels
from sandbox import GPUBENCH, ROOT

PYTHON = os.environ.get("GPUBENCH_PYTHON", sys.executable)
LIBRARY = Path(GPUBENCH).parents[1] / "lib/gpubench/libgpubench-python.so"
EXAMPLES = ROOT / "examples/python"

X = {"name": "x", "type": "fp32", "shape": [4, 25], "role": "in", "init": "normal"}
Y = {"name": "y", "type": "fp32", "shape": [4, 25], "role": "return"}
TWICE = "def run(x): return 2 * x"
OUT = {**Y, "role": "out"}
PLAIN = "def plain(x):\n    return x + x\n"


class Functions(Kernels):
    arrays = "numpy"
    packages = ("numpy",)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        if not LIBRARY.exists():
            raise unittest.SkipTest("this build has no library for Python")
        find = f"import importlib.util as u; exit(not all(map(u.find_spec, {cls.packages})))"
        if subprocess.run([PYTHON, "-c", find]).returncode != 0:
            raise unittest.SkipTest("there is no Python with PyTorch, NumPy and Triton; "
                                    "scripts/install-python makes one")

    def env(self, changes):
        return super().env({"GPUBENCH_PYTHON": PYTHON, "TRITON_HOME": self.folder, **changes})

    def function(self, code, name="ops", params=None, tune=None, **keys):
        """A benchmark of `run` in that code, which is checked against twice `x`."""
        self.write(f"{name}.py", textwrap.dedent(code) + "\n" + PLAIN)
        kernel = {"python": f"{name}.py", "entry": "run", "arrays": self.arrays, "args": [X, Y],
                  "check": {"reference": "plain", "args": ["x"]}, **keys}
        return {"name": name, "workload": "kernel", "params": params, "tune": tune,
                "kernel": kernel}

    def python_example(self, name):
        for path in EXAMPLES.glob(f"{name}.*"):
            shutil.copy(path, self.folder)
        return yaml.safe_load((EXAMPLES / f"{name}.yaml").read_text())["benchmarks"]

    def outcomes(self, *words, status=0, **env):
        """By benchmark: "verified", or the code and the reason."""
        cases = self.measure(*words, status=status, **env)
        self.cases = {case["benchmark"]: case for case in cases}
        return {case["benchmark"]: "verified" if case["verified"]
                else f"{case['reason_code']}: {case['reason']}" for case in cases}

    def assert_outcomes(self, wanted, status=5, **env):
        """Each name has its code or benchmark, and a pattern for its outcome."""
        self.suite(*(self.function(what, name) if isinstance(what, str) else {**what, "name": name}
                     for name, (what, _) in wanted.items()), rounds=1)
        found = self.outcomes(status=status, **env)
        for name, (_, pattern) in wanted.items():
            with self.subTest(name):
                self.assertRegex(found[name], pattern)
