"""The search for vendors' libraries, in made-up layouts. real_wheels.py has the real ones."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import unittest
from unittest import mock

from kernel_sandbox import Kernels
from library_sandbox import LibraryTest
from sandbox import STANDIN, CpuTest, HardwareTest, strict_json
from test_rnn import ONCE, STANDIN_CUDNN, small

SITE = "lib/python3.12/site-packages"
VERSIONS = """
int nvrtcVersion(int* major, int* minor) { *major = 12; *minor = 4; return 0; }
int cublasGetProperty(int which, int* value) { *value = 12 - which; return 0; }
int ncclGetVersion(int* code) { *code = 22105; return 0; }
const char* banner = "2.21.5+cuda12.0";
"""
# As the real one, it opens its parts and theirs by name, and aborts without them.
SHIM = """
#include <dlfcn.h>
#include <stdlib.h>
unsigned long cudnnGetVersion(void) {
  const char* names[] = {"libcudnn_adv.so.9", "libcudnn_heuristic.so.9", "libcublasLt.so.12",
                         "libnvrtc.so.12", "libnvrtc-builtins.so.12.4"};
  for (int i = 0; i < 5; ++i) if (!dlsym(dlopen(names[i], RTLD_NOW), "made_up")) abort();
  return 90100;
}
"""


class LibrarySearch(Kernels, LibraryTest):
    absent_libraries = ["CUBLASLT"]
    """The driver is for CUDA 12, so that the toolkit which the stand-in needs does not suit it."""

    environment = {**LibraryTest.environment, "driver_version": "12.4"}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        for file in ("libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so.12"):
            with contextlib.suppress(OSError):
                ctypes.CDLL(file)
                raise unittest.SkipTest("this machine's own CUDA 12 would be found first")

    def library(self, path, text="", soname=None):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", path,
                        f"-Wl,-soname,{soname or path.name}"],
                       input=text + "int made_up;", text=True, check=True)
        return path

    def cudnn(self, folder, cuda=12):
        """A file that does not load, so that a plan says which one it tried."""
        self.write(f"{folder}/libcudnn.so.9", "not a library")
        self.write(f"{folder}/libcudnn_adv.so.9", f"\0libcublasLt.so.{cuda}\0")
        return self.folder / folder / "libcudnn.so.9"

    def working_cudnn(self, folder, cuda=12):
        path = self.cudnn(folder, cuda)
        shutil.copy(STANDIN_CUDNN, path)
        self.library(path.with_name("libcudnn_adv.so.9"),
                     f'const char* needs = "libcublasLt.so.{cuda}";')
        return path

    def planned(self, **env):
        self.suite(small(impl="cudnn"))
        (case,) = strict_json(self.gpubench("plan", "suite.yaml", "--format", "json",
                                            **env))["cases"]
        return case

    def python(self, path, target=None):
        path = self.folder / path / "python3"
        path.parent.mkdir(parents=True, exist_ok=True)
        if target:
            path.symlink_to(target)
        else:
            path.touch()
        return path

    def test_each_kind_of_place_in_its_order(self):
        here = self.folder
        self.python("venv/bin", self.python("base/bin"))
        self.python("pyenv/shims")
        self.write("pyenv/version", "3.12.1\n")
        env = {"CUDA_HOME": here / "toolkit", "PYTHONPATH": here / "target",
               "VIRTUAL_ENV": here / "active [1]", "CONDA_PREFIX": here / "conda",
               "PATH": f"{here}/venv/bin/:{here}/pyenv/shims",
               "LD_LIBRARY_PATH": f"{STANDIN}:{here}/loader"}
        wheel = "nvidia/cudnn/lib"
        files = [self.cudnn(folder) for folder in (
            "loader", "toolkit/lib64", f"target/{wheel}", f"active [1]/{SITE}/{wheel}",
            f"conda/{SITE}/{wheel}", "conda/lib", f"venv/lib64/python3.9/site-packages/{wheel}",
            f"base/lib/python3/dist-packages/{wheel}", f"pyenv/versions/3.12.1/{SITE}/{wheel}",
            f"home/.local/{SITE}/nvidia/cu12/lib")]
        for file in files:
            self.assertIn(f"cuDNN does not load: {file}", self.planned(**env)["reason"])
            file.unlink()

    def test_never_the_current_folder(self):
        elsewhere = self.planned()["reason"]
        self.python("bin")
        self.python(".")
        for folder in (".", "lib", "nvidia/cudnn/lib", f"{SITE}/nvidia/cudnn/lib",
                       f".local/{SITE}/nvidia/cudnn/lib"):
            self.cudnn(folder)
        relative = {"PATH": "bin:.::", "PYTHONPATH": ":.", "VIRTUAL_ENV": ".", "HOME": "."}
        self.assertEqual(self.planned(**relative)["reason"], elsewhere)
        self.assertIn(f"does not load: {self.folder}/",
                      self.planned(VIRTUAL_ENV=self.folder)["reason"])

    def test_an_environment_that_pythonpath_also_names(self):
        file = self.cudnn(f"venv/{SITE}/nvidia/cudnn/lib")
        both = {"VIRTUAL_ENV": self.folder / "venv", "PYTHONPATH": self.folder / "venv"}
        self.assertIn(f"does not load: {file}", self.planned(**both)["reason"])

    def test_one_that_is_broken_or_for_a_newer_cuda_is_passed_over(self):
        self.cudnn("a/lib")
        newer = self.working_cudnn("b/lib", cuda=13)
        suited = self.working_cudnn("c/lib")
        self.library("c/lib/libcublas.so.12", VERSIONS)
        env = {"VIRTUAL_ENV": ":".join(str(self.folder / name) for name in "abc")}
        self.assertEqual(self.doctor(**env)["cuDNN"], ("passed", f"9.0.0, from {suited}"))
        self.assertEqual(self.planned(GPUBENCH_CUDNN_LIBRARY=newer, **env)["reason"],
                         f"{newer} is cuDNN for CUDA 13, and this GPU and its driver run nothing "
                         "newer than CUDA 12")

    def test_cuda_13_is_not_for_volta(self):
        env = {"GPUBENCH_CUDNN_LIBRARY": self.working_cudnn("lib", cuda=13), "driver_version": 13.0}
        self.assertIsNone(self.planned(devices="t4", **env)["reason"])
        self.assertIn("nothing newer than CUDA 12", self.planned(devices="v100", **env)["reason"])

    def test_a_wheels_library_gets_its_parts_and_doctor_gives_each_file(self):
        site = self.folder / "venv" / SITE / "nvidia"
        cudnn = self.library(site / "cudnn/lib/libcudnn.so.9", SHIM)
        self.library(site / "cudnn/lib/libcudnn_adv.so.9", 'const char* s = "libcublasLt.so.12";')
        nvrtc = self.library(site / "cuda_nvrtc/lib/libnvrtc.so.12", VERSIONS)
        cublas = self.library(site / "cublas/lib/libcublas.so.12", VERSIONS)
        nccl = self.library(site / "nccl/lib/libnccl.so.2", VERSIONS)
        for part in ("cudnn/lib/libcudnn_heuristic.so.9", "cublas/lib/libcublasLt.so.12",
                     "cuda_nvrtc/lib/libnvrtc-builtins.so.12.4"):
            self.library(site / part)
        checks = self.doctor(VIRTUAL_ENV=self.folder / "venv", GPUBENCH_CUPTI_LIBRARY=nccl)
        self.assertEqual([checks[name] for name in ("cuDNN", "NVRTC", "cuBLAS", "NCCL", "CUPTI")], [
            ("passed", f"9.1.0, from {cudnn}"), ("passed", f"12.4, from {nvrtc}"),
            ("passed", f"12.11.10, from {cublas}"), ("passed", f"2.21.5, from {nccl}"),
            ("note", f"{nccl} is not CUPTI: it has no cuptiGetVersion")])
        self.assertNotIn("oneDNN", checks)

        # Named, it finds the wheels beside it, in an environment that is not searched.
        self.assertEqual(self.doctor(GPUBENCH_CUDNN_LIBRARY=cudnn)["cuDNN"][0], "passed")
        (site / "cudnn/lib/libcudnn_heuristic.so.9").unlink()
        checks = self.doctor(VIRTUAL_ENV=self.folder / "venv")
        self.assertEqual((checks["cuDNN"][0], checks["NCCL"][0]), ("note", "passed"))
        self.assertIn("killed by signal", checks["cuDNN"][1])

    def test_without_its_cublas_cudnn_is_skipped_and_does_not_abort(self):
        self.suite(small(impl=["stepwise", "cudnn"]), **ONCE)
        cudnn = self.working_cudnn("lib", cuda=11)
        _, case = self.measure(GPUBENCH_CUDNN_LIBRARY=cudnn, driver_version=13.0)
        self.assertEqual(case["status"], "skipped")
        self.assertIn("needs cuBLAS 11, which was not found", case["reason"])


class AbsentLibrary(CpuTest):
    def test_doctor_says_where_it_looked_and_still_passes(self):
        for name in ("venv", "conda"):
            (self.folder / name).mkdir()
        self.gpubench("doctor", "--device", "cpu", VIRTUAL_ENV=self.folder / "venv",
                      CONDA_PREFIX=self.folder / "conda")
        (check,) = [check for check in self.results("gpubench-doctor.json")["checks"]
                    if check["name"] == "oneDNN"]
        if check["verdict"] == "passed":
            self.skipTest("this machine has oneDNN of its own")
        self.assertEqual(check["verdict"], "note")
        self.assertRegex(check["detail"], f"no libdnnl.so.3 in the loader's path, .*"
                         f"{self.folder}/venv, {self.folder}/conda, .*GPUBENCH_ONEDNN_LIBRARY")


class Sandboxes(CpuTest):
    def test_only_tests_on_hardware_inherit_the_libraries(self):
        variables = {"GPUBENCH_CUDNN_LIBRARY": "/lib.so", "GPUBENCH_TIMER": "host"}
        for kind, kept in ((HardwareTest, {"GPUBENCH_CUDNN_LIBRARY"}), (CpuTest, set())):
            sandbox = kind()
            sandbox.setUp()
            self.addCleanup(sandbox.doCleanups)
            with mock.patch.dict(os.environ, variables):
                self.assertEqual(sandbox.env({}).keys() & variables, kept)
