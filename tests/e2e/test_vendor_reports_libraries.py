"""What `reproduce` reads from the logs of collectives, matrix products and concurrent copies."""

import json
import re

from sandbox import CpuTest
from test_vendor_reports import GB, Reading, sample, timing

TFLOP = 1e12


def collective_log(columns, start, factor, ranks=4, hosts=1, wrong=("0", "0"), size=1 << 30):
    """Of one row, which took 5000 us."""
    text = f"# nThread 1 nGpus 1 minBytes {size} warmup iters: 5 iters: 20 validation: 1\n"
    for rank in range(ranks):
        text += f"#   Rank {rank} Pid 1 on node{rank * hosts // ranks} device {rank} [0x00] A100\n"
    rate = size / 5e6
    text += f"# size count type {columns} time algbw busbw error time algbw busbw error\n"
    return text + f"{size} {start}" + "".join(
        f" 5000.0 {rate:.2f} {rate * factor:.2f} {each}" for each in wrong) + "\n"


class LibraryReading(Reading):
    def reasons(self, text):
        return {claim["reason"] for claim in self.read(text).values()}

    def refusal(self, text):
        (reason,) = self.reasons(text)
        return reason

    def params(self, text):
        return next(iter(self.read(text).values()))["recipes"][0]["params"]


class CollectiveReports(LibraryReading, CpuTest):
    SUM = "op=all_reduce dtype=fp32 ranks=4 "
    WHOLE, PART = f"{1 << 28} float", f"{1 << 26} float"

    def test_each_size_is_a_claim_and_their_average_is_none(self):
        self.assertEqual(len(self.read(sample("nccl-tests.txt"))), 6)
        claim = self.check("all_reduce/1GiB", 357.87 * GB, self.SUM + "bytes=1GiB in_place=false",
                           measure=timing("host", warmup=4, launches=50))
        self.assertEqual((claim["bytes_convention"], claim["library"], claim["device"]),
                         ("bus", "NCCL 2.21.5", "NVIDIA H100 80GB HBM3"))
        self.check("all_reduce_in_place_time/64", 11.75e-6, self.SUM + "bytes=64 in_place=true")
        self.assertIn("126.158 GB/s is over all sizes", self.notices)
        self.assertEqual(self.read("# Avg bus bandwidth    : 126.158\n"), {})
        self.assertIn("no peak", self.err)

    def test_old_columns_tell_the_collective(self):
        for op, *log in (("all_reduce", "redop", self.WHOLE + " sum", 1.5),
                         ("reduce_scatter", "redop", self.PART + " sum", 0.75),
                         ("all_gather", "", self.PART, 0.75),
                         ("all_to_all", "redop", self.PART, 0.75),
                         ("broadcast", "root", self.WHOLE + " 0", 1)):
            params = self.params(collective_log(*log))
            self.assertEqual((params["op"], params["ranks"], params["bytes"]), (op, "4", "1GiB"))
        self.assertIn("has no reduce", self.refusal(
            collective_log("redop root", self.WHOLE + " sum 0", 1)))

    def test_a_collective_in_doubt_needs_its_command(self):
        log = collective_log("redop root", self.PART + " none -1", 0.75, wrong=("N/A", "N/A"))
        self.assertIn("all_gather or all_to_all", self.refusal(log))
        self.assertEqual(self.params("$ mpirun -n 4 alltoall_perf -c 0\n" + log)["op"],
                         "all_to_all")
        self.assertEqual(list(self.claims), ["all_to_all/1GiB"])
        self.assertIn("figures are those of all_reduce",
                      self.refusal("$ ./broadcast_perf -g 4\n" + sample("nccl-tests.txt")))

    def test_several_nodes_are_read_and_not_rerun(self):
        log = collective_log("redop", self.WHOLE + " sum", 1.75, ranks=8, hosts=2)
        self.assertIn("of 2 nodes", self.refusal(log))
        self.assertEqual(self.figures(), ["375.81"] * 2)
        first_node = "".join(line for line in log.splitlines(True) if "node1" not in line)
        self.assertIn("its 8 ranks is cut off", self.refusal(first_node))

    def test_nodes_that_share_a_name_are_told_from_ranks_that_see_one_gpu(self):
        log = collective_log("redop", self.WHOLE + " sum", 1.5).replace("device 2", "device 0")
        self.assertIn("with one name", self.refusal(log.replace("device 3", "device 1")))
        self.assertEqual(self.params(re.sub(r"device \d", "device 0", log))["ranks"], "4")

    def test_a_list_of_ranks_that_only_looks_whole(self):
        log = collective_log("root", self.WHOLE + " 0", 1)
        self.assertEqual(self.reasons(log), {None})
        for text, words in (("$ mpirun -np 16 ./broadcast_perf -g 1\n" + log, "cut off"),
                            (log.replace("# size", "...\n# size"), "cut off"),
                            (log.replace("# size", "b:1:1 [0] NCCL INFO nNodes 2 \n# size"),
                             "of 2 nodes"),
                            (re.sub(r"device \d \[0x00", "device 0 [0x18", log), "the same GPU")):
            self.assertIn(words, self.refusal(text))

    def test_a_row_that_the_librarys_log_splits(self):
        text = sample("nccl-tests.txt")
        expected = [(claim["printed"], claim["recipes"]) for claim in self.read(text).values()]
        text = text.replace("-1    12.25", "-1node07:4711:4711 [0] NCCL INFO Connected all rings\n"
                            "node07:4711:4712 [1] NCCL INFO 16 coll channels, 16 p2p\n  12.25")
        text = "".join(f"[1,0]<stdout>:{line}" for line in text.splitlines(True))
        claims = self.read(text.replace("-1   4500.5", "-1[1,0]<stdout>:  4500.5")).values()
        self.assertEqual([(claim["printed"], claim["recipes"]) for claim in claims], expected)

    def test_a_row_that_cannot_be_right(self):
        text = sample("nccl-tests.txt")
        self.read(text.replace("20.50", "30.50").replace("357.87      0", "357.87     12"))
        self.assertIn("do not fit", self.claims["all_reduce/256KiB"]["reason"])
        self.assertIn("wrong", self.claims["all_reduce/1GiB"]["reason"])
        self.assertIsNone(self.claims["all_reduce_in_place/1GiB"]["reason"])

    def test_json(self):
        text = sample("nccl-tests.json")
        for saved in (text, json.dumps(json.loads(text), indent=2)):
            self.assertEqual(len(self.read(saved)), 4)
            claim = self.check("all_gather_in_place/256MiB bfloat16", 319.122793 * GB,
                               "op=all_gather dtype=bf16 ranks=4 bytes=256MiB in_place=true",
                               measure=timing("host", warmup=2, launches=20))
            self.assertEqual(claim["library"], "NCCL 2.27.3")
            self.assertIn("NCCL_ALGO=Ring", claim["differences"][0])

    def test_the_json_of_rccl_tests(self):
        row = {"numCycle": 0, "name": "AllReduce", "nodes": 1, "ranks": 8, "ranksPerNode": 8,
               "gpusPerRank": 1, "size": 1 << 30, "type": "half", "redop": "sum", "inPlace": 1,
               "time": 6250.125, "algBw": 171.795256, "busBw": 300.641698, "wrong": "0"}
        self.read(f"[\n{json.dumps(row)}\n]\n")
        self.check("all_reduce_in_place/1GiB half", 300.641698 * GB,
                   "op=all_reduce dtype=fp16 ranks=8 bytes=1GiB in_place=true")
        self.assertIn("of 2 nodes", self.refusal(json.dumps([{**row, "nodes": 2}])))


class ProductReports(LibraryReading, CpuTest):
    def test_hipblaslt_bench(self):
        self.read(sample("hipblaslt-bench.txt"))
        claim = self.check(
            "gemm/bf16 2048x4096x8192 tn", 500.25 * TFLOP,
            "impl=library algorithm=1 m=2048 n=4096 k=8192 layout=tn dtype=bf16 pattern=trig "
            "alpha=1 beta=0 lda=8192 ldb=8192 ldc=2048 rotate=256MiB",
            measure=timing(warmup=40, launches=200))
        self.assertEqual([claim[key] for key in ("library", "input_data", "clock_hz", "device")],
                         ["hipBLASLt 0.12.1", "trig", 1.3e9, "AMD Instinct MI300X"])

    def test_another_products_command_is_not_used(self):
        text = sample("hipblaslt-bench.txt").replace("-m 2048", "-m 1024")
        self.assertEqual(self.params(text)["pattern"], "normal")
        self.assertIn("asks for something else", self.notices)
        self.assertIsNone(self.claims["gemm/bf16 2048x4096x8192 tn"]["input_data"])

    def test_fp8_has_the_devices_form_and_another_output(self):
        text = sample("hipblaslt-bench.txt").replace("bf16_r", "f8_r")
        self.assertEqual(self.params(text.replace("gfx942", "gfx950"))["dtype"], "fp8_e4m3")
        self.assertEqual(self.params(text)["dtype"], "fp8_e4m3fnuz")
        self.assertIn("the rerun's is bf16", next(iter(self.claims.values()))["differences"][0])

    def test_only_the_fastest_algorithm_is_a_claim(self):
        text = sample("hipblaslt-bench.txt")
        first = text[text.index("[0]:"):]
        second = first.replace("[0]", "[1]").replace("500250", "549756").replace("274.741", "250")
        self.assertEqual(self.params(text + second + "Winner:\n" + second)["algorithm"], "auto")
        self.assertEqual(self.figures(), ["549756"])

    def test_what_is_no_plain_product_is_not_rerun(self):
        text = sample("hipblaslt-bench.txt")
        self.assertIn("gelu", self.refusal(text.replace("none", "gelu")))
        self.assertIn("do not fit", self.refusal(text.replace("500250", "900250")))

    def test_rocblas_bench_has_its_types_in_its_command(self):
        text = sample("rocblas-bench.txt")
        self.read(text)
        self.check("gemm/fp16 512x1024x256 nt batch 3", 80.1255 * TFLOP,
                   "impl=library algorithm=1 m=512 n=1024 k=256 batch=3 layout=nt dtype=fp16 "
                   "out_dtype=fp32 pattern=normal alpha=1.5 beta=1 lda=512 ldb=1024 ldc=512 "
                   "stride_a=4096 stride_b=2048", measure=timing("host", warmup=2, launches=10))
        self.assertIn("paste the command", self.refusal(text.split("\n", 1)[1]))

    def test_rvs(self):
        self.assertEqual(len(self.read(sample("rvs.txt"))), 4)
        self.check("gst_552tflops_4k4k8k_trig_bf16/GPU 11111", 600.002 * TFLOP,
                   "impl=library algorithm=1 m=4864 n=4096 k=8192 layout=tn dtype=bf16 "
                   "pattern=trig alpha=1 beta=0 lda=8320 ldb=8320 ldc=4992 heat_seconds=5",
                   measure=timing("host", 1, 5, 1000, "min"))
        self.assertIn("GPU 22222 missed", self.notices)
        self.check("babel_gpu_11111/Triad", 3800000.125 * 2**20, "op=triad bytes=1GiB dtype=fp32",
                   measure=timing("host", 1, 499, 1, "min"))

    def test_an_unknown_action_of_rvs_needs_its_configuration(self):
        log = "[RESULT] [ 1.000001] [ours] [GPU:: 7] GFLOPS 9000 Target GFLOPS: 0 met: TRUE\n"
        self.assertIn("paste its configuration", self.refusal(log))
        params = self.params("actions:\n- name: ours\n  matrix_size_a: 64\n  matrix_size_b: 128\n"
                             "  matrix_size_c: 256\n  ops_type: dgemm\n" + log)
        self.assertEqual([params[key] for key in ("m", "n", "k", "dtype", "layout", "beta")],
                         ["64", "128", "256", "fp64", "nt", "1"])

    def test_mamf_finders_runs_that_are_mixed(self):
        summary = "the best outcomes were:\nmean: 35.1 TFLOPS @ 16x32x64 (MxNxK)\n"
        self.assertIn("are mixed", self.refusal(
            "** Dtype: torch.float16\n** Dtype: torch.float32\n" + 2 * summary))

    def test_mamf_finder_is_row_major(self):
        self.assertEqual(len(self.read(sample("mamf-finder.txt"))), 3)
        self.check("mamf/max at 3072x4096x8192", 720.3 * TFLOP,
                   "impl=library algorithm=1 m=4096 n=3072 k=8192 layout=tn dtype=fp16 "
                   "pattern=normal heat_seconds=30",
                   measure=timing("event", 50, 40, 1, "min", "cold"))
        self.assertIn("650.4 TFLOP/s is an average", self.notices)
        self.read("The best outcome was 99.5TFLOPS @ 64x128x256 (MxNxK) (tried 9 shapes)\n")
        self.check("mamf/max at 64x128x256", 99.5 * TFLOP,
                   "impl=library algorithm=1 m=256 n=64 k=128 layout=nn dtype=bf16 pattern=normal")


class PeerReports(LibraryReading, CpuTest):
    def test_p2p_test(self):
        self.assertEqual(len(self.read(sample("p2p-test.txt"))), 20)
        peer = "count=payload direction=peer engine=copy "
        self.check("unidirectional_enabled/GPU 0 to GPU 1", 270.12 * GB,
                   peer + "bytes=160MB src=0 dst=1 initiator=src",
                   measure=timing(warmup=1, launches=5))
        self.check("unidirectional_enabled_reads/GPU 1 to GPU 0", 260.12 * GB,
                   peer + "bytes=160MB src=1 dst=0 initiator=dst")
        self.check("bidirectional_enabled/GPU 0 and GPU 1", 510.12 * GB,
                   peer + "bytes=160MB src=0 dst=1 initiator=src bidirectional=true timed=all")
        self.check("unidirectional_disabled/within GPU 1", 1502.22 * GB,
                   "bytes=160MB count=read_write direction=d2d engine=copy src=1")
        self.check("latency_enabled/GPU 1 to GPU 0", 3.21e-6,
                   peer + "bytes=16 src=1 dst=0 initiator=src")
        self.assertIn("disabled", self.claims["unidirectional_disabled/GPU 0 to GPU 1"]["reason"])

    def test_the_options_of_p2p_test_and_gpus_without_access(self):
        self.read("$ ./p2pBandwidthLatencyTest --sm_copy --numElems=1024\n" +
                  sample("p2p-test.txt").replace("Device=1 CAN ", "Device=1 CANNOT "))
        self.check("unidirectional_enabled/GPU 0 to GPU 1", 270.12 * GB,
                   "count=payload direction=peer engine=kernel bytes=4KiB src=0 dst=1 "
                   "initiator=src")
        self.assertIn("no peer access",
                      self.claims["unidirectional_enabled/GPU 1 to GPU 0"]["reason"])

    def test_transferbench_all_to_all(self):
        text = sample("transferbench-a2a.txt")
        self.assertEqual(len(self.read(text)), 6)
        self.check("all_to_all/GPU 2 to GPU 1", 42.2 * GB,
                   "bytes=32MiB count=payload direction=peer engine=kernel initiator=dst "
                   "pattern=all timed=one src=2 dst=1", measure=timing(warmup=3, samples=25))
        self.assertEqual(len(self.read(text.replace("42.100 ", ""))), 4)
        self.assertIn("of 2 nodes", self.refusal(text.replace("e(s)]", "e(s)] [#Ranks:2]")))

    def test_transferbench_configurations(self):
        def test(number, total, *routes):
            return f"Test {number}:\n" + "".join(
                f" Transfer 0{i} | 5{i}.500 GB/s | 0.020 ms | 1048576 bytes | {route}\n"
                for i, route in enumerate(routes)
            ) + f" Aggregate (CPU) | 9.000 GB/s | 0.100 ms | {total << 20} bytes | Overhead: 0 ms\n"

        out, back = "G0 -> GPU00:004 -> G1", "G1 -> GPU01:004 -> G0"
        self.read(test(1, 1, "C1 -> D002:001 -> G2") + test(2, 2, out, back) + test(3, 2, out) +
                  test(4, 2, out, "G0 -> GPU00:004 -> G2"))
        self.check("transfers/Test 1: CPU 1 to GPU 2, 1MiB", 50.5 * GB, "bytes=1MiB count=payload "
                   "direction=h2d engine=copy host_memory=pinned numa_node=1 dst=2")
        self.check("transfers/Test 2: GPU 1 to GPU 0, 1MiB", 51.5 * GB,
                   "bytes=1MiB count=payload direction=peer engine=kernel initiator=src src=1 "
                   "dst=0 bidirectional=true timed=one")
        for number, reason in ((3, "more transfers"), (4, "one of 2 transfers")):
            self.assertIn(reason,
                          self.claims[f"transfers/Test {number}: GPU 0 to GPU 1, 1MiB"]["reason"])
