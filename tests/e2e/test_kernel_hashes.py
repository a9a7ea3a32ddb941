"""What a user's kernel loads and includes: that it is its own, and that its hashes cover it."""

import json
import shutil
import subprocess

from kernel_sandbox import ARGS, RIGHT, Kernels, changed, safetensors
from sandbox import ROOT, CpuTest, StandInTest, codes

WRAPPER = r"""
#include <gpubench/library.h>
float factor(void);
int twice(gpubench_call* call) {
  for (size_t i = 0; i < call->args[1].count; ++i)
    ((float*)call->args[2].data)[i] = factor() * ((float*)call->args[1].data)[i];
  return 0;
}
int plain(gpubench_call* call) {
  for (size_t i = 0; i < call->args[1].count; ++i)
    ((float*)call->args[2].data)[i] = 2 * ((float*)call->args[1].data)[i];
  return 0;
}
"""
BESIDE = "-Wl,-rpath,$ORIGIN"
OLD_ONE = {"reference": "twice", "library": "old/wrap.so"}


def factor(value):
    return f"float factor(void) {{ return {value}; }}\n"


class Libraries(Kernels):
    def core(self, folder, value, *flags):
        self.shared_object(f"{folder}/libcore", factor(value), *flags)

    def wrapper(self, folder, *flags, text=WRAPPER):
        self.shared_object(f"{folder}/wrap", text, f"-L{folder}", *flags)

    def build(self, folder, value):
        self.core(folder, value)
        self.wrapper(folder, "-lcore", BESIDE)

    def library(self, folder="new", check=None, **keys):
        return self.twice(name=folder, source=None, grid=None, block=None,
                          library=f"{folder}/wrap.so", check=check or OLD_ONE, **keys)

    def planned(self, *words, **env):
        return json.loads(self.gpubench("plan", "suite.yaml", *self.device_flags, "--format",
                                        "json", *words, **env))["cases"]


class LinkedLibraries(Libraries, CpuTest):
    def test_a_reference_uses_its_own_library_of_the_same_name(self):
        self.write("versions", "V1 { global: factor; local: *; };")
        for flags in [(), ("-Wl,-soname,libcore.so", "-Wl,--version-script=versions")]:
            with self.subTest(flags):
                for folder, value in (("old", 2), ("new", 3)):
                    self.core(folder, value, *flags)
                    self.wrapper(folder, "-lcore", BESIDE)
                self.suite(self.library())
                self.failure("wrong_result")
                self.core("new", 2, *flags)
                self.assertTrue(self.measure()[0]["verified"])

    def test_each_case_runs_its_own_libraries_however_deep(self):
        for folder, value in (("a", 2), ("b", 3), ("c", 2)):
            self.shared_object(f"{folder}/libdeep", factor(value).replace("factor", "deep"))
            self.shared_object(f"{folder}/libcore", "float deep(void);" + factor("deep()"),
                               f"-L{folder}", "-ldeep", BESIDE)
            self.wrapper(folder, "-lcore", BESIDE)
        self.suite(*(self.library(folder, {"reference": "plain"}) for folder in "acb"), rounds=1)
        self.assertEqual([case["reason_code"] for case in self.measure(status=5)],
                         [None, None, "wrong_result"])

    def test_a_variable_of_an_inline_function_is_not_shared(self):
        for folder, value in (("old", 2), ("new", 3)):
            inline = f"inline float& factor() {{ static float f = {value}; return f; }}"
            self.write(f"{folder}/wrap.cpp", WRAPPER.replace("int twice", 'extern "C" int twice')
                       .replace("float factor(void);", inline))
            subprocess.run(["c++", "-shared", "-fPIC", "-I", ROOT / "include", "wrap.cpp", "-o",
                            "wrap.so"], cwd=self.folder / folder, check=True)
        self.suite(self.library())
        self.failure("wrong_result")

    def test_the_code_under_test_does_not_override_what_the_reference_calls(self):
        self.shared_object("common/libcore", "float inner(void) { return 2; }" + factor("inner()"))
        link = ("-Lcommon", "-lcore", "-Wl,-rpath,$ORIGIN/../common")
        self.wrapper("old", *link)
        self.wrapper("new", *link, text=WRAPPER + "float inner(void) { return 3; }")
        self.suite(self.library())
        self.failure("wrong_result")

    def test_a_library_that_makes_its_symbols_global_fails(self):
        self.build("old", 2)
        self.core("new", 3)
        self.wrapper("new", "-lcore", "-ldl", BESIDE, text=WRAPPER + """#include <dlfcn.h>
            __attribute__((constructor)) static void start(void) {
              dlopen("libcore.so", RTLD_NOW | RTLD_GLOBAL);
            }""")
        self.suite(self.library())
        self.assertRegex(self.failure("bad_launch"), "old/libcore.so.*'factor' of .*new/libcore.so")

    def test_a_reference_that_can_only_reach_the_code_under_test_proves_nothing(self):
        self.build("old", 2)
        self.build("new", 3)
        self.suite(self.library())
        self.finish(self.start_run(LD_LIBRARY_PATH=self.folder / "new"), 2)
        self.assertRegex(self.err, "would load .*new/libcore.so.*not its own .*old/libcore.so")
        (self.folder / "old/libcore.so").unlink()
        self.assertIn("libcore.so: cannot open", self.failure("declined", status=3))
        self.wrapper("old", "-Lnew", "-lcore", "-Wl,-rpath,$ORIGIN/../new")
        self.assertIn("both may be wrong alike", self.failure("weak_check"))
        self.assertFalse(self.results()["cases"][0]["verified"])
        self.wrapper("old", "-Wl,--no-as-needed", self.folder / "new/wrap.so")
        self.finish(self.start_run(), 2)
        self.assertIn("which is the code under test", self.err)
        (self.folder / "old/wrap.so").unlink()
        (self.folder / "old/wrap.so").symlink_to("../new/wrap.so")
        self.finish(self.start_run(), 2)
        self.assertIn("cannot be its own reference", self.err)

    def test_a_truncated_library_is_refused(self):
        self.build("new", 2)
        self.suite(self.library(check={"reference": "plain"}))
        self.write("new/wrap.so", (self.folder / "new/wrap.so").read_bytes()[:2000])
        self.finish(self.start_run(), 2)
        self.assertIn("damaged or truncated", self.err)

    def test_the_hash_covers_what_is_linked_and_the_tolerances_but_no_path(self):
        def hash_of(folder, **tolerances):
            self.suite(self.library(folder, {"reference": "plain", **tolerances}))
            return self.planned()[0]["kernel_hash"]

        self.build("new", 2)
        shutil.copytree(self.folder / "new", self.folder / "moved")
        first = hash_of("new")
        self.assertEqual(hash_of("moved"), first)
        self.core("moved", "1.5f + 0.5f; } int other(void) { return 0")
        self.assertEqual(len({first, hash_of("moved"), hash_of("new", rtol=0.5),
                              hash_of("new", atol=0.5)}), 4)

    def test_the_hash_covers_a_library_that_is_opened_by_name(self):
        self.wrapper("new", BESIDE, text=WRAPPER + """
            #include <dlfcn.h>
            float factor(void) { return dlopen("libcore.so", RTLD_NOW) ? 2 : 0; }""")
        self.suite(self.library(check={"reference": "plain"}))
        hashes = set()
        for value in (2, 3, 2):
            self.core("new", value)
            hashes.add(self.planned()[0]["kernel_hash"])
        self.assertEqual(len(hashes), 2)

    def test_a_large_librarys_hash_is_kept_until_it_changes(self):
        self.build("new", 2)
        self.suite(self.library(check={"reference": "plain"}))
        core = self.folder / "new/libcore.so"
        core.write_bytes(core.read_bytes() + bytes(16 << 20))
        first = self.planned()[0]["kernel_hash"]
        self.wait_until(lambda: self.planned() and any(self.folder.glob("cache/kernels/*")))
        self.assertEqual(self.planned()[0]["kernel_hash"], first)
        core.write_bytes(core.read_bytes()[:-1] + b"1")
        self.assertNotEqual(self.planned()[0]["kernel_hash"], first)

    def test_tuning_and_resuming_notice_a_changed_dependency(self):
        self.build("new", 2)
        benchmark = self.library(check={"reference": "plain"}, tune={"way": [1]})
        self.suite(benchmark)
        self.gpubench("tune", "suite.yaml", *self.device_flags, "--cache", "c.json")
        self.assertEqual(self.results("c.json")["entries"][0]["params"], {"n": 100})
        self.assertTrue(self.measure("--tuned", "c.json")[0]["tuned"])
        self.core("changed", "2; } int other(void) { return 0")
        self.suite(benchmark, rounds=1000)
        process = self.start_run()
        journal = self.folder / "out.json.journal"
        self.wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 1)
        process.kill()
        self.finish(process, -9)
        (self.folder / "changed/libcore.so").replace(self.folder / "new/libcore.so")
        self.finish(self.start_run("--resume"), 2)
        self.assertIn("its kernel", self.err)
        self.suite(benchmark)
        self.assertIn("stale_tuning", codes(self.measure("--tuned", "c.json")[0]))


class CaseIdentity(Libraries, CpuTest):
    def identity(self, **keys):
        self.suite(self.twice(**keys))
        (case,) = self.planned()
        self.assertNotIn("hash", case["id"])
        return case["params"]["problem_hash"], case["params"]["check_hash"]

    def test_it_follows_the_problem_and_the_check_and_not_the_code(self):
        problem, check = self.identity()
        scratch = {"name": "s", "type": "int8", "shape": ["n"], "role": "scratch"}
        tile = {"name": "t", "type": "int32", "value": "TILE"}
        for same in [{"body": RIGHT + "// faster"}, {"block": 32, "grid": 4},
                     {"args": changed(ARGS, 2, shape=[100])},
                     {"args": [*ARGS, scratch, tile], "tune": {"TILE": [4, 8]}}]:
            self.assertEqual(self.identity(**same), (problem, check), same)
        for args in [changed(ARGS, 0, value="n - 1"), changed(ARGS, 1, shape=["n / 2"]),
                     changed(ARGS, 1, type="fp16"), changed(ARGS, 1, init="zeros"),
                     changed(ARGS, 1, init={"distribution": "normal", "std": 2})]:
            other, same = self.identity(args=args)
            self.assertEqual((other == problem, same), (False, check), args)
        checks = {check}
        for other in [None, {"reference": "other"}, {"reference": "twice_plain", "atol": 1}]:
            same, hashed = self.identity(check=other)
            self.assertEqual(same, problem)
            checks.add(hashed)
        for value in (1, 2):
            self.write("y.safetensors", safetensors(y=100 * [value]))
            checks.add(self.identity(check={"expected": "y.safetensors"})[1])
        self.assertEqual(len(checks), 6)

    def test_a_shape_that_a_tuned_value_sets_is_the_same_problem(self):
        args = changed(ARGS, 2, shape=["n / TILE"])
        self.assertEqual(self.identity(args=args, tune={"TILE": [4, 5]}),
                         self.identity(args=args, tune={"TILE": [5, 4]}))

    def test_results_record_the_tolerance_and_the_largest_error(self):
        self.build("new", 2.5)
        self.suite(self.library(check={"reference": "plain", "rtol": 0.5, "atol": 0.125},
                                args=changed(ARGS, 1, init=4)))
        self.assertEqual(self.measure()[0]["counters"],
                         {"rtol": 0.5, "atol": 0.125, "max_abs_error": 2})

    def test_limits_and_reserved_names(self):
        many = [{"name": f"a{i}", "type": "int32", "value": f"v{i % 1023}"} for i in range(4097)]
        variables = {"n": 1, **{f"v{i}": i for i in range(1023)}}
        self.identity(args=ARGS + many[:4093], params=variables)
        for keys, error in [({"args": many}, "4097 entries, over the limit of 4096"),
                            ({"params": {**variables, "w": 1}}, "at most 1024 variables"),
                            ({"params": {"n": 1, "check_hash": 1}}, "results use that name")]:
            self.suite(self.twice(**keys))
            self.gpubench("plan", "suite.yaml", status=2)
            self.assertIn(error, self.err)


GPU_CORE = r"""
#include <gpubench/library.h>
__global__ void scale(const float* x, float* y) { y[threadIdx.x] = FACTOR * x[threadIdx.x]; }
extern "C" void run(gpubench_call* call) {
  scale<<<1, 100, 0, (cudaStream_t)call->stream>>>((float*)call->args[1].data,
                                                   (float*)call->args[2].data);
}
"""
GPU_WRAPPER = """#include <gpubench/library.h>
void run(gpubench_call*);
int twice(gpubench_call* call) { return run(call), 0; }
"""


class IncludedAndLinkedOnGpu(Libraries, StandInTest):
    def scaled(self, before="", **keys):
        return self.twice("if (i < n) y[i] = FACTOR * x[i];", before=before, **keys)

    def test_a_reference_runs_the_kernels_of_its_own_library(self):
        self.write("core.cu", GPU_CORE)
        for folder, value in (("old", 2), ("new", 3)):
            (self.folder / folder).mkdir()
            self.nvcc("-arch=sm_75", "-cudart", "shared", "-shared", "-Xcompiler", "-fPIC", "-I",
                      ROOT / "include", f"-DFACTOR={value}", "core.cu",
                      "-o", f"{folder}/libcore.so")
            self.wrapper(folder, "-lcore", BESIDE, text=GPU_WRAPPER)
        shutil.copytree(self.folder / "old", self.folder / "same")
        self.suite(self.library("same"), self.library("new"))
        cases = self.measure(status=5)
        self.assertEqual([(case["verified"], case["reason_code"]) for case in cases],
                         [(True, None), (False, "wrong_result")])

    def test_a_header_that_an_option_finds_is_compiled_again_when_it_changes(self):
        self.write("inc/factor.h", "#define FACTOR 2\n")
        self.suite(self.scaled('#include "factor.h"\n', options=["{o}"],
                               params={"n": 9, "o": "-Iinc"}), rounds=1)
        self.assertTrue(self.measure()[0]["verified"])
        self.write("inc/factor.h", "#define FACTOR 3\n")
        self.failure("wrong_result")

    def test_the_hash_covers_a_header_however_it_is_named(self):
        plain = '#include "factor.h"\n'
        ways = [(plain, {"options": ["{o}"]}, option) for option in (
            "-I inc", "--include-path=inc", "-isysteminc", "-Wp,-Iinc", f"-I{self.folder}/inc")]
        ways += [(plain, {"options": ["-iquote", "{o}"]}, "inc"),
                 ("", {"options": ["--pre-include={o}"]}, "inc/factor.h"),
                 ("", {"options": ["-include", "factor.h"], "include": "inc"}, 0),
                 ('#define H "inc/factor.h"\n#include H\n', {}, 0),
                 ("#include H\n", {"options": ['-DH="{o}"']}, "inc/factor.h"),
                 ("#include H\n", {"macros": {"H": "<inc/factor.h>"}}, 0)]
        self.suite(*(self.scaled(before, name=f"k{i}", params={"n": 9, "o": value}, **keys)
                     for i, (before, keys, value) in enumerate(ways)))
        hashes = []
        for value in (2, 3):
            self.write("inc/factor.h", f"#define FACTOR {value}\n")
            hashes.append([case["kernel_hash"] for case in self.planned()])
        self.assertEqual([way for way, old, new in zip(ways, *hashes) if old == new], [])

    def test_the_hash_covers_a_header_that_the_environment_finds(self):
        self.suite(self.scaled("#include <factor.h>\n"))
        hashes = set()
        for value in (2, 3, 2):
            self.write("inc/factor.h", f"#define FACTOR {value}\n")
            hashes.add(self.planned(CPATH="elsewhere:inc")[0]["kernel_hash"])
        self.assertEqual(len(hashes), 2)

    def test_tuning_is_stale_when_any_candidates_header_changes(self):
        for folder in "ab":
            self.write(f"{folder}/factor.h", "#define FACTOR 2\n")
        self.suite(self.scaled('#include "factor.h"\n', options=["{o}"],
                               tune={"o": ["-Ia", "-Ib"]}))
        self.gpubench("tune", "suite.yaml", "--cache", "c.json")
        self.assertNotIn("stale_tuning", codes(self.planned("--tuned", "c.json")[0]))
        self.write("b/factor.h", "#define FACTOR (1 + 1)\n")
        self.assertIn("stale_tuning", codes(self.planned("--tuned", "c.json")[0]))
