"""`init`: the suites that it writes from sources and images, and the marks that it leaves."""

import json
import os
import re
import shlex
from pathlib import Path

import jsonschema
import yaml

from kernel_sandbox import Kernels
from sandbox import BRIEF, GPUBENCH, ROOT, CpuTest, HardwareTest, StandInTest

MARK = "FILL_IN"

# It compiles, so that nvcc's symbols can say what its types are.
REAL_FILE = r"""
#include <cstdint>
#include <cstdio>
#include <cuda_fp16.h>
#include "lib/more.cuh"
#include "lib/more.cuh"
// __global__ void in_comment(int n) {}
/* __global__ void in_block(int n) { */
const char* text = "__global__ void in_string(int n) {", *raw = R"x(" { )" )x";
const char brace = '{';
const int many = 1'000;
#if 0
__global__ void it's_never_compiled(int n) {
#endif
#define WIDE 2
#if defined(WIDE) && WIDE > 1
typedef double real;
#else
typedef float real;
#endif
typedef float* floats;
using reads = const float*;
#define DEFINE(name, type, ...) \
  __global__ void name##_##type(const type* x, ##__VA_ARGS__) {}
DEFINE(fill, short)
DEFINE(fill, uint8_t, long long n, bool flag)
namespace outer { namespace {
typedef unsigned short real;
}
namespace inner {
__global__ void __launch_bounds__(256, 2) nested(real* x, ::real const* y, lib::index i) {}
} }
static __global__ void constness(const floats a, reads b, float* const c, const float d[],
                                 const volatile half* __restrict__ e, unsigned n = (1 < 2)) {}
#ifdef __cplusplus
extern "C++" {
#endif
__launch_bounds__(64) __global__ void vectors(const float4* x, uchar2*, std::size_t n, real a) {
#ifdef FAST
  for (int i = 0; i < 2; ++i) {
#else
  for (int i = 0; i < 4; ++i) {
#endif
  }
}
#ifdef __cplusplus
}
#endif
__global__ void empty(void);
__global__ void empty(void) {}
int main() { typedef char real; constness<<<1, 1>>>(0, 0, 0, 0, 0); std::puts("}"); }
"""
REAL_HEADER = """
#ifndef MORE_CUH
#define MORE_CUH
namespace lib { using index = std::int64_t; }
using namespace lib;
__global__ void in_header(const signed char* x, lib::index n) {}
#endif
"""
REAL_KERNELS = {
    "in_header": ["x int8 in", "n int64"],
    "fill_short": ["x int16 in"],
    "fill_uint8_t": ["x uint8 in", "n int64", "flag bool"],
    "outer::inner::nested": ["x uint16 ?", "y fp64 in", "i int64"],
    "constness": ["a fp32 ?", "b fp32 in", "c fp32 ?", "d fp32 in", "e fp16 in", "n uint32"],
    "vectors": ["x fp32 in 4", "arg2 uint8 ? 2", "n uint64", "a fp64"],
    "empty": []}


def arguments(benchmark):
    """Each as its name, type, role and lanes, with ? for a mark."""
    return [" ".join([each["name"], each["type"], each.get("role", ""),
                      *map(str, each.get("shape", [])[1:])]).strip().replace(MARK, "?")
            for each in benchmark["kernel"]["args"]]


class Drafts(Kernels):
    def init(self, file, *words):
        """The benchmarks, by name."""
        suite = self.folder / "draft.yaml"
        suite.unlink(missing_ok=True)
        self.gpubench("init", file, "-o", suite.name, *words)
        self.text = suite.read_text()
        return {each["name"]: each for each in yaml.safe_load(self.text)["benchmarks"]}

    def draft(self, source):
        self.write("k.cu", source)
        return self.init("k.cu")

    def write_real_file(self):
        self.write("real.cu", REAL_FILE)
        self.write("lib/more.cuh", REAL_HEADER)


class Init(Drafts, CpuTest):
    def test_a_real_file_is_read_however_it_was_saved(self):
        self.write_real_file()
        windows = REAL_FILE.replace("\n", "\r\n")
        for content in (REAL_FILE, windows.encode("utf-8-sig"), windows.encode("utf-16"),
                        ("// caf\xe9" + REAL_FILE).encode("latin-1"),
                        REAL_FILE.replace("static ", "static\xa0")):
            self.write("real.cu", content)
            found = {name: arguments(each) for name, each in self.init("real.cu").items()}
            self.assertEqual(found, REAL_KERNELS)
            self.assertIn("real.cu:26: fill_uint8_t(const uint8_t* x, long long n, bool flag)\n",
                          self.out)
            self.assertNotIn("cannot", self.err)

    def test_a_type_in_doubt_is_marked(self):
        either = "#ifdef OPTION\n{}\n#else\n{}\n#endif\n".format
        for before, parameter, why in [
                (either("typedef double t;", "typedef float t;"), "t* x", "depends on an #if"),
                (either("#define t double", "#define t float"), "t* x", "depends on an #if"),
                (either("#define SIGN unsigned", "#define SIGN"), "SIGN int x", "an #if"),
                (either("#define W long", "#define W") + "using t = int W;", "t x", "an #if"),
                ("#ifndef t\n#define t float\n#endif\n", "t* x", "depends on an #if"),
                ("#define t float\n#if __CUDA_ARCH__ > 700\n#undef t\n#endif\n", "t x", "an #if"),
                ("", "\n#ifdef OPTION\nfloat* x\n#endif\n", "depends on an #if"),
                ('#include "absent.h"\n', "real* x", "cannot find absent.h"),
                ("", "UNKNOWN int x", "does not understand"),
                ("typedef float t __attribute__((ext_vector_type(4)));", "t* x", "cannot tell"),
                ("typedef float t[4];", "t* x", "array"),
                ("typedef double *p, half;", "half* x", "cannot tell"),
                ("struct half { int bits; };", "half* x", "half is a struct"),
                ("typedef struct { int n : 3; } Args;", "Args x", "Args is a struct"),
                ("struct alignas(16) Args { int n; };", "Args x", "Args is a struct"),
                ("struct Args : Base { int n; };", "Args x", "Args is a struct"),
                ("struct Args { union { int n; }; };", "Args x", "Args is a struct"),
                ("enum class Mode : char { a };", "Mode x", "Mode is an enum"),
                ("using t = int; namespace a { using t = float; } using namespace a;", "t x",
                 "several namespaces"),
                ("using type = int;", "typename Traits<int, 2>::type x", "cannot tell"),
                ("", "const float** x", "buffer of pointers"),
                ("", "float (*x)[4]", "does not understand"),
                ("", "void* x", "void does not say"),
                ("", "long double x", "no such type")]:
            with self.subTest(before=before, parameter=parameter):
                found = self.draft(f"{before}__global__ void k({parameter}) {{}}")
                (argument,) = arguments(found["k"])
                self.assertRegex(argument, r"^x \?( \?)?$")
                self.assertIn(why, self.text)

    def test_a_plain_struct_is_written_with_its_fields(self):
        (kernel,) = self.draft("""
            typedef struct { short tag; float4 v; } Inner;
            struct Args {
              static constexpr int kSize = 3;
              const float *x, *y;
              __device__ Args() : n(1), inner{} {}
              __device__ int twice() const { return 2 * n; }
              int n = 4, dims[kSize];
              Inner inner;
            };
            __global__ void k(Args args) {}""").values()
        (struct,) = kernel["kernel"]["args"]
        x, y, n, dims, inner = struct["fields"]
        self.assertEqual([(each["name"], each["type"], each.get("role")) for each in (x, y, n)],
                         [("x", "fp32", "in"), ("y", "fp32", "in"), ("n", "int32", None)])
        self.assertEqual((dims["type"], dims["value"]), ("int32", [MARK]))
        self.assertEqual([each["type"] for each in inner["fields"]], ["int16", "float4"])

    def test_template_parameters_become_variables(self):
        found = self.draft("""
            typedef double T;
            template <class T, int N, unsigned TILE = 32u, int AREA = TILE * TILE,
                      typename = std::enable_if_t<(N > 1)>>
            __global__ void one(const T* x, T a, int n, const int* rows) {}
            template <typename A, typename B> __global__ void two(const A* a, B* b) {}
            template <typename T = double> __global__ void chosen(T* x) {}
            template <typename F> __global__ void functor(F f) {}
            #ifndef DTYPE
            #define DTYPE float
            #endif
            __global__ void macro(const DTYPE* x) {}
        """)
        self.assertEqual(
            [(each["kernel"]["entry"], each["params"], arguments(each)) for each in found.values()],
            [("one<dtype, N, TILE>", {"dtype": "fp32", "N": MARK, "TILE": 32, "n_2": MARK},
              ["x dtype in", "a dtype", "n int32", "rows int32 in"]),
             ("two<A, B>", {"A": MARK, "B": MARK}, ["a ? in", "b ? ?"]),
             ("chosen<dtype>", {"dtype": "fp64"}, ["x dtype ?"]),
             ("functor<dtype>", {"dtype": MARK}, ["f dtype"]),
             ("macro", {"dtype": "fp32"}, ["x dtype in"])])
        self.assertEqual([each.get("init") for each in found["one"]["kernel"]["args"]],
                         ["normal", None, None, MARK])

    def test_what_a_kernel_needs_besides_its_arguments_is_marked(self):
        found = self.draft("""
            __constant__ float weights[4], bias;
            __constant__ float fixed[2] = {1, 2};
            template <class T> struct Shared {
              __device__ operator T*() { extern __shared__ int all[]; return (T*)all; }
            };
            __device__ float weigh(int i);
            __global__ void plain(float* y) { __shared__ float s[2]; y[0] = fixed[0]; }
            __global__ void direct(float* y) { extern volatile __shared__ float s[]; }
            __global__ void indirect(float* y) { float* s = Shared<float>(); }
            __global__ void weighed(float* y) { y[0] = weigh(0); }
            __global__ void twin(float* y) {}
            __global__ void twin(double* y) {}
            __device__ float weigh(int i) { return weights[i]; }
        """)
        self.assertEqual([name for name, each in found.items() if "shared_bytes" in each["kernel"]],
                         ["direct", "indirect"])
        self.assertEqual([name for name, each in found.items() if each.get("description") == MARK],
                         ["twin", "twin_2"])
        self.assertEqual([name for name, each in found.items() if "globals" in each["kernel"]],
                         ["weighed"])
        self.assertIn("device variable weights", self.text)

    def test_marks_are_refused_with_their_lines(self):
        self.draft("__global__ void k(int n, float* y) {}")
        lines = [str(number) for number, line in enumerate(self.text.splitlines(), 1)
                 if MARK in line.split("#")[0]]
        for command in ("run", "plan"):
            self.gpubench(command, "draft.yaml", status=2)
            self.assertRegex(self.err, rf"draft.yaml:{lines[0]}:\d+: replace {MARK} .* 'n'; "
                                       rf"it is also on lines {', '.join(lines[1:])}\n")

    def test_paths_stay_text_and_lead_from_the_suite(self):
        name = 'my "k": #1, {a}.cu'
        self.write(f"src/{name}", "#include <t.h>\n__global__ void null(t no) {}")
        self.write("inc: 1/t.h", "typedef short t;")
        (self.folder / "out").mkdir()
        self.gpubench("init", f"src/{name}", "-I", "inc: 1", "-o", "out/s.yaml")
        (benchmark,) = yaml.safe_load((self.folder / "out/s.yaml").read_text())["benchmarks"]
        kernel = benchmark["kernel"]
        self.assertEqual((kernel["source"], kernel["include"], kernel["entry"]),
                         (f"../src/{name}", ["../inc: 1"], "null"))
        self.assertEqual(arguments(benchmark), ["no int16"])

    def test_nothing_is_overwritten(self):
        self.write("k.cu", "__global__ void k() {}")
        self.write("k.yaml", "mine")
        (self.folder / "suite.yaml").symlink_to("absent")
        for words in (["k.cu"], ["k.cu", "-o", "k.cu"], []):
            self.gpubench("init", *words, status=2)
            self.assertIn("already exists", self.err)
        self.assertEqual((self.folder / "k.yaml").read_text(), "mine")
        self.assertFalse((self.folder / "absent").exists())

    def test_bad_input_is_named_and_leaves_no_file(self):
        doubling = "".join(f"#define A{i} A{i + 1} A{i + 1}\n" for i in range(40)) + "A0"
        for content, words, why in [
                ("int main() {}", [], "found no __global__ function in 'k.cu'"),
                ("__global__ void NAME(a)(int n) {}", [], "cannot read the kernel at k.cu:1"),
                ("__global__ void k() {}", ["--kernel", "j"], "no kernel's name matches 'j'"),
                ("__global__ void k() {}", ["-I", "absent"], "'absent' is not a folder"),
                ('#include "k.cu"', [], "headers nest deeper than the limit"),
                (doubling, [], "over the limit of 8000000 tokens"),
                (b"\x7fELF" + bytes(100), [], "a host's program"),
                (b"\x50\xed\x55\xba\x01", [], "cut short or damaged"),
                (b"CCOB\x02\x00", [], "compressed image")]:
            self.write("k.cu", content)
            self.gpubench("init", "k.cu", *words, status=2)
            self.assertIn(why, self.err)
            self.assertEqual(os.listdir(self.folder), ["k.cu"])

    def test_the_starter_suite_has_every_workload_and_fits_its_schema(self):
        self.gpubench("init")
        text = (self.folder / "suite.yaml").read_text()
        schema = re.match(r"# yaml-language-server: \$schema=(.*)", text)[1]
        jsonschema.validate(yaml.safe_load(text), json.loads(Path(schema).read_text()))
        self.gpubench("plan", "suite.yaml", "--assume", "h100,h100", "-o", "out.json")
        cases = self.results()["cases"]
        self.assertEqual({case["workload"] for case in cases if case["status"] == "ok"},
                         {page.stem for page in ROOT.glob("docs/workloads/*.md")} - {"kernel"})

    def test_an_amd_code_object_lists_its_kernels(self):
        objects = sorted(Path(GPUBENCH).parents[1].glob("images/memset.*.co"))
        if not objects:
            self.skipTest("no code objects were built for AMD's GPUs")
        # It takes one struct.
        self.assertEqual(arguments(self.init(objects[0])["fill_bytes_x4"]), ["arg1 ?"])


class FollowsGuide(Drafts):
    def test_the_guide_leads_to_a_verified_time(self):
        blocks = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/first-kernel.md").read_text(), re.S)
        source, init, draft, filled, commands = blocks
        self.write("scale.cu", source)
        self.gpubench(*shlex.split(init)[1:])
        self.assertEqual(yaml.safe_load((self.folder / "scale.yaml").read_text()),
                         yaml.safe_load(draft))
        self.write("scale.yaml", f"{filled}measure: {json.dumps(BRIEF)}\n")
        for line in commands.splitlines():
            self.gpubench(*shlex.split(line)[1:], *self.size_flags)
        self.assertIn("1 verified", self.out)


class InitOnRealGpu(FollowsGuide, HardwareTest):
    size_flags = []


class InitOnStandIn(FollowsGuide, StandInTest):
    size_flags = ["--set", "n=1000"]

    def test_the_compilers_symbols_have_the_same_types(self):
        def unnamed(kernels):
            return {name: [each.split()[1:] for each in args] for name, args in kernels.items()}

        self.write_real_file()
        self.write("real.cu", REAL_FILE + 'extern "C" __global__ void f(int n, float* y) {}')
        self.nvcc("-fatbin", "-no-compress", "-arch=sm_75", "-w", "--keep", "real.cu")
        for image, of_c in [("real.fatbin", ["arg1 ?", "arg2 ?"]),
                            ("real.ptx", ["arg1 ?", "arg2 ?"]), ("real.sm_75.cubin", None)]:
            found = self.init(image)
            plain = found.pop("f")
            self.assertEqual(plain["kernel"]["image"], image)
            self.assertEqual(arguments(plain) if of_c else plain["kernel"]["args"], of_c or MARK)
            self.assertEqual(unnamed({name: arguments(each) for name, each in found.items()}),
                             unnamed(REAL_KERNELS))
