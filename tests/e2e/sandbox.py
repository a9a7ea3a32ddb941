"""Runs the program that $GPUBENCH names, as a user would, in a folder of its own."""

import csv
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GPUBENCH = str(Path(os.environ.get("GPUBENCH", ROOT / "build/test/bin/gpubench")).resolve())
PLUGIN = Path(GPUBENCH).parents[1] / "lib/gpubench/libgpubench-sycl.so"
STANDIN = os.environ.get("GPUBENCH_STANDIN", "")

# Settings under which a case costs a few launches.
BRIEF = {"rounds": 2, "warmup": 1, "samples": 3, "cache": "warm", "launches_per_sample": 1}
KERNEL_COPY = {"workload": "memcpy", "params": {"bytes": "16KiB", "engine": "kernel"}}
ENGINE_COPY = {"name": "engine", "workload": "memcpy", "params": {"bytes": "1MiB"}}
SMALL_RNN = {"workload": "rnn_relu", "params": {"seq_len": 3, "batch": 2, "hidden_size": 9}}
SMALL_CACHE = {"workload": "cache_lookup", "params": {
    "tables": 2, "rows": 300, "dim": 12, "batch": 5, "bag_size": 7, "sets": 2, "batches": 3}}


def strict_json(text):
    def refuse(token):
        raise AssertionError(f"{token} is not JSON")
    return json.loads(text, parse_constant=refuse)


def codes(case):
    return [warning["code"] for warning in case["warnings"]]


def samples(case):
    return [sample for each in case["rounds"] for sample in each["samples"]]


def with_params(benchmark, **params):
    return {**benchmark, "params": {**benchmark["params"], **params}}


class CpuTest(unittest.TestCase):
    """No GPU is visible."""

    environment = {"CUDA_VISIBLE_DEVICES": ""}
    other_gpus = {"HIP_VISIBLE_DEVICES": "-1", "GPUBENCH_SYCL_PLUGIN": "no-plug-in"}
    device_flags = ["--device", "cpu"]

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def env(self, changes):
        """A name in lower case is a setting of the stand-in GPU."""
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("GPUBENCH_", "STANDIN_GPU_", "NO_COLOR"))}
        changes = {f"STANDIN_GPU_{name.upper()}" if name.islower() else name: str(value)
                   for name, value in {**self.environment, **changes}.items()}
        return {**inherited, **self.other_gpus, "GPUBENCH_LOCK_DIR": str(self.folder),
                "GPUBENCH_CACHE_DIR": str(self.folder / "cache"), **changes}

    def suite(self, *benchmarks, base=BRIEF, **measure):
        text = json.dumps({"measure": {**base, **measure}, "benchmarks": benchmarks})
        (self.folder / "suite.yaml").write_text(text)

    def start(self, *words, popen=None, program=GPUBENCH, **env):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **(popen or {})}
        process = subprocess.Popen([program, *words], cwd=self.folder, env=self.env(env),
                                   stdin=subprocess.DEVNULL, encoding="utf-8", **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process, status=0):
        self.out, self.err = process.communicate(timeout=300)
        self.assertEqual(process.returncode, status, f"\n{self.out}\n{self.err}")
        # A worker's sanitizer report does not reach the exit status.
        self.assertNotRegex(self.err or "", "Sanitizer|runtime error")
        return self.out

    def gpubench(self, *words, status=0, **options):
        return self.finish(self.start(*words, **options), status)

    def start_run(self, *words, **options):
        return self.start("run", "suite.yaml", "-o", "out.json", *self.device_flags, *words,
                          **options)

    def measure(self, *words, status=0, **options):
        """Runs the suite, and gives its cases."""
        self.finish(self.start_run(*words, **options), status)
        return self.results()["cases"]

    def results(self, name="out.json"):
        return strict_json((self.folder / name).read_text(encoding="utf-8"))

    def rows(self, name="out.csv"):
        with open(self.folder / name, newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file, strict=True))

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "waited in vain")
            time.sleep(0.01)


class StandInTest(CpuTest):
    """The stand-in GPU is the driver. Its times are a model's, with known answers."""

    environment = {"LD_LIBRARY_PATH": STANDIN, "devices": "t4", "CUDA_VISIBLE_DEVICES": "0,1"}
    device_flags = []
    absent_libraries = ["CUBLASLT", "NCCL"]

    @classmethod
    def setUpClass(cls):
        if not STANDIN:
            raise unittest.SkipTest("the stand-in GPU needs a CUDA toolkit")

    def env(self, changes):
        """The toolkit's own cannot run on the stand-in, so a test that wants one must name it."""
        absent = {f"GPUBENCH_{name}_LIBRARY": "absent.so" for name in self.absent_libraries}
        return {**absent, **super().env(changes)}

    def log(self, **wanted):
        """Takes the entries that runs with log="log" have left."""
        path = self.folder / "log"
        entries = [json.loads(line) for line in path.read_text().splitlines()]
        path.unlink()
        return [entry for entry in entries if wanted.items() <= entry.items()]

    def kernels(self):
        return [entry["kernel"] for entry in self.log(type="launch")]

    def timed_and_untimed(self):
        """The launches of each sample, and all others. How many samples are taken and thrown away
        depends on the host's speed, so no test may count on it."""
        timed, untimed, timing = [], [], False
        for entry in self.log(type="launch"):
            if entry["kernel"] == "measure_stamp":
                timing = not timing
                if timing:
                    timed.append([])
            else:
                (timed[-1] if timing else untimed).append(entry)
        return timed, untimed


class SyclTest(CpuTest):
    """SYCL's CPU device runs the GPU kernels."""

    other_gpus = {"HIP_VISIBLE_DEVICES": "-1", "ONEAPI_DEVICE_SELECTOR": "opencl:cpu"}
    device_flags = ["--device", "sycl"]

    @classmethod
    def setUpClass(cls):
        if not PLUGIN.exists():
            raise unittest.SkipTest("the SYCL plug-in needs DPC++")


class HardwareTest(CpuTest):
    environment = {}
    other_gpus = {}
    device_flags = ["--device", "gpu"]

    def env(self, changes):
        """The variables that describe this machine are kept."""
        pattern = r"GPUBENCH_(\w+_LIBRARY|NVCC|HIPCC|SYCL_PLUGIN|CONFIDENTIAL_COMPUTE)"
        kept = {name: value for name, value in os.environ.items() if re.fullmatch(pattern, name)}
        return {**kept, **super().env(changes)}

    @classmethod
    def setUpClass(cls):
        listing = subprocess.run([GPUBENCH, "devices", "--format", "json"], capture_output=True)
        if not any(device["is_gpu"] for device in json.loads(listing.stdout)["devices"]):
            raise unittest.SkipTest("there is no GPU")
