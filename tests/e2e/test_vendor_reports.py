"""What `reproduce` reads from each tool's output: values, counting and recipes."""

from sandbox import ROOT, CpuTest, strict_json

REPORTS = ROOT / "tests/data/reports"
GB = 1e9


def sample(name):
    return (REPORTS / name).read_text(encoding="utf-8")


def timing(timer="event", warmup=0, samples=1, launches=1, statistic="mean", cache="warm"):
    return {"timer": timer, "cache": cache, "launch": "stream", "warmup": str(warmup),
            "samples": str(samples), "launches_per_sample": str(launches), "statistic": statistic}


def settings(text):
    return dict(word.split("=") for word in text.split())


class Reading:
    """For a CpuTest."""

    def read(self, text):
        """Gives the claims by their ids, of which there are none if the text is refused."""
        (self.folder / "report").write_bytes(text.encode())
        process = self.start("reproduce", "report", "--dry-run", "--format", "json")
        out, self.err = process.communicate(timeout=60)
        self.assertIn(process.returncode, (0, 2), f"{self.err}\n{text}")
        if process.returncode == 2:
            self.assertIn("the formats known are", self.err)
        document = strict_json(out) if out else {"reports": [], "claims": []}
        self.reports = document["reports"]
        self.notices = "\n".join(notice for each in self.reports for notice in each["notices"])
        self.claims = {claim["id"]: claim for claim in document["claims"]}
        self.assertEqual(len(self.claims), len(document["claims"]))
        for claim in self.claims.values():
            self.assertNotEqual(bool(claim["recipes"]), bool(claim["reason"]), claim)
            self.assertNotIn("cannot run its recipe", claim["reason"] or "")
        return self.claims

    def check(self, name, value, *params, measure=None):
        """Each of `params` is the whole of one recipe's."""
        claim = self.claims[name]
        published = claim.get(claim["quantity"], claim.get("seconds"))
        self.assertAlmostEqual(published / value, 1, places=12)
        self.assertEqual([recipe["params"] for recipe in claim["recipes"]],
                         [settings(text) for text in params])
        for recipe in claim["recipes"]:
            if "count" in recipe["params"] and claim["quantity"] == "bytes_per_s":
                self.assertEqual(recipe["params"]["count"], claim["bytes_convention"])
            if measure:
                self.assertEqual(recipe["measure"], measure)
        return claim

    def assumed(self, name):
        return "; ".join(self.claims[name]["assumed"])

    def figures(self):
        return [claim["printed"].split()[0] for claim in self.claims.values()]


class NvbandwidthReports(Reading, CpuTest):
    BATCHES = timing(warmup=4, samples=3, launches=16, statistic="median")
    HOST = "bytes=512MiB count=payload host_memory=pinned engine=copy "
    PEER = "bytes=512MiB count=payload direction=peer "

    def test_host_copies(self):
        self.assertEqual(len(self.read(sample("nvbandwidth-0.8.txt"))), 20)
        self.assertEqual([(each["tool"], each["tool_version"], each["driver"])
                          for each in self.reports], [("nvbandwidth", "0.8", "550.54.15")])
        name = "host_to_device_memcpy_ce/host to GPU 1"
        claim = self.check(name, 52.5 * GB, self.HOST + "direction=h2d dst=1", measure=self.BATCHES)
        self.assertEqual((claim["device"], claim["rounding"]), ("NVIDIA H100 80GB HBM3", 5e6))
        self.assertRegex(self.assumed(name), "512MiB.*median of 3")
        self.check("all_to_host_bidirectional_memcpy_ce/GPU 0 to host", 31.11 * GB, self.HOST +
                   "direction=d2h src=0 bidirectional=true pattern=all_to_one timed=one")
        self.assertIn("waived", self.notices)

    def test_the_row_issues_a_peer_copy_whatever_the_arrow_shows(self):
        self.read(sample("nvbandwidth-0.8.txt"))
        self.check("device_to_device_memcpy_read_ce/GPU 1 to GPU 0", 301.01 * GB,
                   self.PEER + "engine=copy src=1 dst=0 initiator=dst")
        self.check("device_to_device_memcpy_write_sm/GPU 0 to GPU 1", 321.01 * GB,
                   self.PEER + "engine=kernel src=0 dst=1 initiator=src")

    def test_a_total_is_the_sum_of_two_directions(self):
        self.read(sample("nvbandwidth-0.8.txt"))
        test = "device_to_device_bidirectional_memcpy_write_ce"
        both = self.PEER + "engine=copy initiator=src bidirectional=true timed=one "
        self.check(test + "_write1/GPU 1 to GPU 0", 201 * GB, both + "src=1 dst=0")
        self.check(test + "_write2/GPU 0 to GPU 1", 203 * GB, both + "src=0 dst=1")
        self.check(test + "_total/GPU 0 and GPU 1", 404 * GB,
                   both + "src=1 dst=0", both + "src=0 dst=1")

    def test_what_changed_between_versions(self):
        fan = self.PEER + "engine=kernel pattern=one_to_all src=0 timed=all initiator="
        local = "direction=d2d engine=copy src=0 "
        for version, initiator, counting in [("0.8", "src", "bytes=512MiB count=payload"),
                                             ("0.10.0", "dst", "bytes=512MiB count=payload"),
                                             ("0.11.0", "dst", "bytes=4GiB count=read_write")]:
            self.read(sample("nvbandwidth-0.8.txt").replace("v0.8", "v" + version))
            self.check("all_to_one_read_sm/GPU 0 to all", 341.5 * GB, fan + initiator)
            self.check("device_local_copy/within GPU 0", 1201.5 * GB, local + counting)
        self.read(sample("nvbandwidth-0.8.txt").split("\n", 2)[2])
        self.assertIn("counted once", self.assumed("device_local_copy/within GPU 0"))

    def test_the_first_versions(self):
        self.assertEqual(len(self.read(sample("nvbandwidth-0.2.txt"))), 8)
        peer = "bytes=64MiB count=payload direction=peer initiator=dst "
        both = peer + "bidirectional=true timed=one "
        test = "device_to_device_bidirectional_memcpy_read"
        self.check(test + "_ce/GPU 1 to GPU 0", 251 * GB, both + "engine=copy src=1 dst=0")
        self.check(test + "_sm/GPU 0 and GPU 1", 501 * GB,
                   both + "engine=kernel src=1 dst=0", both + "engine=kernel src=0 dst=1")
        self.check("one_to_all_read_sm/all to GPU 1", 262 * GB,
                   peer + "engine=kernel pattern=all_to_one dst=1 timed=all")

    def test_json(self):
        self.assertEqual(len(self.read(sample("nvbandwidth-0.8.json"))), 10)
        claim = self.check("device_to_host_memcpy_ce/GPU 1 to host", 26.25 * GB,
                           self.HOST + "direction=d2h src=1", measure=self.BATCHES)
        self.assertAlmostEqual(claim["rounding"], 5e4)
        self.check("device_to_device_bidirectional_memcpy_read_sm_read2/GPU 0 to GPU 1", 23.25 * GB,
                   self.PEER + "engine=kernel initiator=dst bidirectional=true timed=one "
                   "src=0 dst=1")
        self.check("device_to_device_latency_sm/GPU 0 reads GPU 1", 1101.5e-9,
                   "bytes=2MiB stride=128 order=sequential loads=100000 memory=peer src=1 dst=0")
        self.assertIn("'all_to_one_write_ce' was waived", self.notices)

    def test_a_command_above_the_output_replaces_the_defaults(self):
        self.read("$ ./nvbandwidth -b 1024 --testSamples=7 -m\n" + sample("nvbandwidth-0.8.txt"))
        name = "host_to_device_memcpy_ce/host to GPU 0"
        self.check(name, 51.25 * GB, self.HOST + "bytes=1GiB direction=h2d dst=0",
                   measure=timing(warmup=4, samples=7, launches=16))
        self.assertEqual(self.assumed(name), "")

    def test_what_cannot_be_rerun_is_listed(self):
        self.read(sample("nvbandwidth-0.8.txt").replace("write_sm", "write_tma"))
        claim = self.check("device_to_device_memcpy_write_tma/row 0, column 1", 321.01 * GB)
        self.assertIn("tensor memory accelerator", claim["reason"])
        self.read("SUM host_to_device_memcpy_ce 103.75\n")
        self.check("host_to_device_memcpy_ce/SUM", 103.75 * GB)

    def test_a_row_with_a_comment_or_a_changed_figure(self):
        self.read(sample("nvbandwidth-0.8.txt").replace("52.50", "25.50   <-- slow"))
        self.assertEqual(self.figures()[:2], ["51.25", "25.50"])
        self.assertIn("do not add up", self.notices)


class BandwidthTestReports(Reading, CpuTest):
    COPIES = timing(launches=100)
    PINNED = "count=payload engine=copy host_memory=pinned "

    def test_tables(self):
        self.assertEqual(len(self.read(sample("bandwidthtest.txt"))), 4)
        claim = self.check("h2d_pinned/1MB", 11.2 * GB, self.PINNED + "bytes=1MB direction=h2d",
                           measure=self.COPIES)
        self.assertEqual(claim["device"], "Tesla T4")
        self.check("d2h_pageable/32MB", 6.4 * GB, "bytes=32MB count=payload engine=copy "
                   "direction=d2h host_memory=pageable mode=sync",
                   measure=timing("host", samples=100))
        self.check("d2d/32MB", 239.5 * GB, "bytes=32MB count=read_write engine=copy direction=d2d",
                   measure=self.COPIES)

    def test_csv(self):
        self.assertEqual(len(self.read(sample("bandwidthtest-csv.txt"))), 3)
        self.check("d2h_pinned/1kB", 0.5 * GB, self.PINNED + "bytes=1kB direction=d2h")
        self.check("d2d/68MB", 241.7 * GB, "bytes=68MB count=read_write engine=copy direction=d2d")

    def test_its_megabyte_is_not_a_million_bytes(self):
        text = sample("bandwidthtest-megabytes.txt")
        params = self.PINNED + "bytes=32MiB direction=h2d"
        self.read(text)
        self.check("h2d_pinned/32MiB", 10000.5 * 1_024_000, params, measure=self.COPIES)
        self.assertIn("1,024,000", self.assumed("h2d_pinned/32MiB"))
        self.read(text.replace("[CUDA Bandwidth Test] - Starting", "[bandwidthTest] starting"))
        self.check("h2d_pinned/32MiB", 10000.5 * 2**20, params, measure=timing(launches=10))

    def test_all_devices_are_summed_and_the_command_picks_the_timer(self):
        self.read("$ ./bandwidthTest --device=all --cputiming\n" +
                  sample("bandwidthtest.txt").replace("1 Device(s)", "2 Device(s)"))
        params = self.PINNED + "bytes=32MB direction=h2d dst="
        self.check("h2d_pinned/32MB", 12.3 * GB, params + "0", params + "1",
                   measure=timing("host", launches=100))

    def test_rows_whose_heading_is_cut_off_are_listed(self):
        self.read(sample("bandwidthtest.txt").split("(GB/s)\n", 1)[1])
        self.assertEqual(self.figures(), ["11.2", "12.3", "6.4", "239.5"])
        self.check("unnamed_table/32MB", 12.3 * GB)


class BabelStreamReports(Reading, CpuTest):
    def test_text(self):
        self.assertEqual(len(self.read(sample("babelstream-5.txt"))), 5)
        for kernel, rate in [("Copy", 1301000.125), ("Mul", 1302000.25), ("Add", 1303000.375),
                             ("Triad", 1304000.5), ("Dot", 1205000.625)]:
            claim = self.check(f"babelstream/{kernel}", rate * 1e6,
                               f"op={kernel.lower()} bytes=256MiB dtype=fp64",
                               measure=timing("host", warmup=1, samples=49, statistic="min"))
            self.assertEqual(claim["bytes_convention"], "read_write")
        self.assertIn("33554432 elements", self.assumed("babelstream/Dot"))
        self.assertIn("Init (10000 M", self.notices)
        table = sample("babelstream-5.txt").split("Function")[1].replace("1304000.500", "inf")
        self.assertEqual(len(self.read("$ ./cuda-stream --float -n 20\nFunction" + table)), 4)
        self.check("babelstream/Dot", 1205000.625e6, "op=dot bytes=256MiB dtype=fp32 threads=all",
                   measure=timing("host", warmup=1, samples=19, statistic="min"))
        self.assertIn("Triad has no finite rate", self.notices)

    def test_one_kernel_in_isolation_is_a_mean(self):
        self.read(sample("babelstream-6.txt"))
        self.check("babelstream/Triad", 1200.5 * 2**30, "op=triad bytes=400000004 dtype=fp32",
                   measure=timing("host", samples=20))
        self.assertEqual(self.assumed("babelstream/Triad"), "")

    def test_csv(self):
        self.assertEqual(len(self.read(sample("babelstream.csv"))), 3)
        self.check("babelstream/Copy", 1312340e6, "op=copy bytes=1GiB dtype=fp32 threads=all",
                   measure=timing("host", warmup=1, samples=99, statistic="min"))
        self.assertAlmostEqual(self.check("babelstream/Nstream", 1123450e6)["rounding"], 5e6)

    def test_a_table_alone_implies_its_size(self):
        text = sample("babelstream-5.txt")
        self.read(text[text.index("Function"):])
        self.check("babelstream/Add", 1303000.375e6, "op=add bytes=256MiB dtype=fp64 threads=all")
        self.assertRegex(self.assumed("babelstream/Add"), "double.*rates and times.*100 launches")

    def test_a_cpu_keeps_the_tools_threads(self):
        for model, threads in (("OpenMP", "all"), ("TBB", "all"), ("Serial", "1")):
            self.read(sample("babelstream-5.txt").replace("n: CUDA", f"n: {model}"))
            self.check("babelstream/Add", 1303000.375e6,
                       f"op=add bytes=256MiB dtype=fp64 threads={threads}")

    def test_the_first_versions_have_binary_sizes(self):
        self.read(sample("babelstream-5.txt").replace("5.0", "1.0", 1)
                  .replace("268.4 MB", "256.0 MB").replace("805.3 MB", "768.0 MB"))
        self.check("babelstream/Add", 1303000.375e6, "op=add bytes=256MiB dtype=fp64")

    def test_rates_that_do_not_fit_the_size_are_not_rerun(self):
        self.read(sample("babelstream-5.txt").replace("268.4 MB", "134.2 MB"))
        self.assertIn("do not fit", self.check("babelstream/Add", 1303000.375e6)["reason"])

    def test_each_run_keeps_its_settings(self):
        self.read(sample("babelstream-5.txt") + sample("babelstream-6.txt"))
        self.check("babelstream/Triad", 1304000.5e6, "op=triad bytes=256MiB dtype=fp64")
        self.check("babelstream_2/Triad", 1200.5 * 2**30, "op=triad bytes=400000004 dtype=fp32")


class RocmBandwidthTestReports(Reading, CpuTest):
    BEST = timing(samples=5, statistic="min")
    HOST = "count=payload engine=copy host_memory=pinned "
    PEER = "count=payload engine=copy direction=peer initiator=src "

    def test_matrices(self):
        self.assertEqual(len(self.read(sample("rocm-bandwidth-test-2.6.txt"))), 22)
        name = "unidirectional_peak/CPU 1 to GPU 0"
        claim = self.check(name, 26.012 * GB, self.HOST + "bytes=64MiB direction=h2d numa_node=1 "
                           "dst=0", measure=self.BEST)
        self.assertEqual(claim["device"], "AMD Instinct MI210")
        self.assertRegex(self.assumed(name), "5 copies.*64MiB")
        self.check("unidirectional_peak/GPU 1 to CPU 0", 27.03 * GB,
                   self.HOST + "bytes=64MiB direction=d2h numa_node=0 src=1")
        self.check("unidirectional_peak/GPU 1 to GPU 0", 40.032 * GB,
                   self.PEER + "bytes=64MiB src=1 dst=0")
        self.check("unidirectional_peak/within GPU 1", 1000.033 * GB,
                   "bytes=64MiB count=read_write engine=copy direction=d2d src=1")
        self.check("bidirectional_peak/GPU 0 and GPU 1", 75.023 * GB,
                   self.PEER + "bytes=64MiB src=0 dst=1 bidirectional=true timed=all")

    def test_the_first_versions_make_four_copies_and_print_six_decimals(self):
        text = sample("rocm-bandwidth-test-1.0.txt")
        self.assertEqual(len(self.read(text)), 5)
        self.check("unidirectional_peak/GPU 0 to CPU 0", 14.234567 * GB,
                   self.HOST + "bytes=64MiB direction=d2h numa_node=0 src=0",
                   measure=timing(samples=4, statistic="min"))
        self.read(text[text.index("Unidirectional"):text.index("401.3456") + 8])
        self.assertEqual(self.figures(), ["13.123456", "14.234567"])

    def test_sweep(self):
        text = sample("rocm-bandwidth-test-sweep.txt")
        params = self.HOST + "bytes=128MiB direction=h2d bidirectional=true timed=all"
        self.assertEqual(len(self.read(text)), 4)
        self.check("cpu0_and_gpu2_peak/128MiB", 45.5 * GB, params, measure=self.BEST)
        self.check("cpu0_and_gpu2_average/128MiB", 44.375 * GB, params,
                   measure=timing(warmup=1, samples=4))
        self.read("$ ROCM_BW_ITER_CNT=20 rocm-bandwidth-test -b 0,2 -m 1,128\n" + text)
        self.check("cpu0_and_gpu2_peak/128MiB", 45.5 * GB, params,
                   measure=timing(samples=21, statistic="min"))

    def test_a_sweep_for_latency_claims_times(self):
        self.read("Launch Command is: rocm-bandwidth-test -s 3 -d 2 -l\n"
                  "==== Unidirectional Benchmark Result ====\n"
                  "==== Src Device Id: 3 Src Device Type: Gpu ====\n"
                  "==== Dst Device Id: 2 Dst Device Type: Gpu ====\n"
                  "Data Size  Avg Time(us)  Avg BW(GB/s)  Min Time(us)  Peak BW(GB/s)\n"
                  "1 Bytes    5.500         0.000         5.250         0.000\n")
        self.check("gpu3_to_gpu2_min_time/1 byte", 5.25e-6, self.PEER + "bytes=1 src=1 dst=0")

    def test_a_matrix_whose_title_is_cut_off_is_listed(self):
        text = sample("rocm-bandwidth-test-2.6.txt")
        self.assertEqual(len(self.read(text.split("bandwidth GB/s", 1)[1])), 22)
        self.assertEqual(sum("title" in (each["reason"] or "") for each in self.claims.values()),
                         12)


class TransferBenchReports(Reading, CpuTest):
    KERNEL = "bytes=4MiB count=payload engine=kernel "

    def test_one_way(self):
        self.assertEqual(len(self.read(sample("transferbench-1.62.txt"))), 27)
        self.check("unidirectional/GPU 1 to GPU 0", 48.21 * GB, self.KERNEL + "direction=peer "
                   "initiator=src src=1 dst=0", measure=timing(warmup=5, samples=20))
        self.check("unidirectional/within GPU 0", 1500.11 * GB, self.KERNEL + "direction=d2d src=0")
        self.check("unidirectional/GPU 1 to CPU 0", 24.2 * GB,
                   self.KERNEL + "direction=d2h host_memory=pinned numa_node=0 src=1")
        self.check("unidirectional/within CPU 0", 30 * GB,
                   "bytes=4MiB count=payload direction=h2h numa_node=0 threads=2",
                   measure=timing("host", warmup=5, samples=20))
        self.assertIn("CPU threads",
                      self.check("unidirectional/CPU 0 to GPU 1", 18.02 * GB)["reason"])
        self.assertIn("18.02 24.15 48.17", self.notices)

    def test_both_ways(self):
        self.read(sample("transferbench-1.62.txt"))
        both = self.KERNEL + "direction=peer initiator=src bidirectional=true timed=one "
        self.check("bidirectional_outgoing/GPU 0 to GPU 1", 41.12 * GB, both + "src=0 dst=1")
        self.check("bidirectional_incoming/GPU 1 to GPU 0", 42.12 * GB, both + "src=1 dst=0")
        self.check("bidirectional_total/GPU 0 and GPU 1", 83.24 * GB,
                   both + "src=0 dst=1", both + "src=1 dst=0")

    def test_old_layouts(self):
        self.read(sample("transferbench-1.15.txt"))
        both = ("bytes=16MiB count=payload engine=copy direction=peer initiator=dst "
                "bidirectional=true timed=one ")
        self.check("bidirectional_total/GPU 0 and GPU 1", 71.25 * GB,
                   both + "src=0 dst=1", both + "src=1 dst=0", measure=timing(warmup=3, samples=10))
        self.assertEqual(len(self.read(sample("transferbench-1.10.csv"))), 4)
        self.check("unidirectional/GPU 1 to GPU 0", 37.5 * GB,
                   self.KERNEL + "bytes=8MiB direction=peer initiator=src src=1 dst=0")

    def test_the_default_size_depends_on_the_version(self):
        text = sample("transferbench-1.62.txt").replace("Bytes Per Direction 4194304", "...")
        for version, size in [("1.58", "64MiB"), ("1.59", "256MiB")]:
            self.read(text.replace("1.62", version))
            self.check("unidirectional/within GPU 0", 1500.11 * GB,
                       self.KERNEL + f"bytes={size} direction=d2d src=0")
            self.assertIn(size, self.assumed("unidirectional/within GPU 0"))

    def test_another_preset_is_not_taken_for_p2p(self):
        self.read(sample("transferbench-1.15.txt").rsplit("    GPU 01", 1)[0] +
                  "SRC\\DST  GPU 00  GPU 01  STotal\nGPU 01   51.083     N/A  51.083\n")
        self.assertEqual(self.figures(), ["71.25", "51.083"])
        self.assertIn("all_to_all/GPU 1 to GPU 0", self.claims)

    def test_averages_alone_are_listed(self):
        self.read("Averages (During UniDir):       N/A      5.25      7.50       N/A\n")
        self.check("unidirectional_averages/GPU to CPU", 7.5 * GB)


class UnknownReports(CpuTest):
    def test_the_formats_are_named(self):
        for content, cause in [(b"Copy: 12.5 GB/s\n0 1.000 2.000\n", "not the output of a known"),
                               (b"", "empty"), (bytes(range(256)), ""),
                               (b"nvbandwidth Version: v0.8\n", "no figure")]:
            (self.folder / "report").write_bytes(content)
            self.gpubench("reproduce", "report", "--dry-run", status=2)
            self.assertIn(cause, self.err)
            for tool in ("nvbandwidth", "bandwidthTest", "BabelStream", "rocm-bandwidth-test",
                         "TransferBench"):
                self.assertIn(tool, self.err)
