"""`report`, and the formats of other tools."""

import json
import os
import shutil
import statistics
import threading

from sandbox import ENGINE_COPY, ROOT, SMALL_CACHE, SMALL_RNN, CpuTest, strict_json, with_params

DATA = ROOT / "tests/data/results"
FIXTURE = str(DATA / "version1.json")
PEER_COPY = {"name": "peer", "workload": "memcpy", "params": {"direction": "peer"}}


class Report(CpuTest):
    def test_a_stored_run_renders_as_it_did_when_it_ran(self):
        # Two benchmarks of one name, and two cases that come to the same work.
        self.suite({**ENGINE_COPY, "expect": {"time": "< 1 min"}}, PEER_COPY,
                   with_params(SMALL_RNN, input_size=["auto", 9]),
                   with_params(SMALL_RNN, batch=3), SMALL_CACHE)
        cases = self.measure("-o", "out.csv", "-o", "out.txt", "-o", "out.gbench.json")
        self.assertEqual(sum(case["same_as"] is not None for case in cases), 1)
        for ending in (".json", ".csv", ".txt", ".gbench.json"):
            self.gpubench("report", "out.json", "-o", "again" + ending)
            self.assertEqual((self.folder / f"again{ending}").read_bytes(),
                             (self.folder / f"out{ending}").read_bytes(), ending)

    def test_it_exits_0_whatever_the_results_say(self):
        self.assertIn("FAILED", self.gpubench("report", str(DATA / "google-benchmark.json")))

    def test_filters(self):
        self.gpubench("report", FIXTURE, "--filter", "copy", "--exclude", "*1MiB", "-o", "out.json")
        self.assertEqual([case["id"] for case in self.results()["cases"]], ["copy/bytes=64KiB"])
        self.gpubench("report", FIXTURE, "--filter", "cpoy", status=3)
        self.assertIn("leave no case", self.err)

    def test_several_runs_make_one_csv(self):
        (self.folder / "runs").mkdir()
        shutil.copy(FIXTURE, self.folder / "runs")
        self.gpubench("report", "runs", str(DATA / "nvbench-2021.json"), "-o", "out.csv")
        theirs, ours, *_ = self.rows()
        self.assertEqual((theirs["param_N"], theirs["param_bytes"]), ("1024", ""))
        self.assertEqual((ours["param_N"], ours["param_bytes"], ours["file"]),
                         ("", "65536", "runs/version1.json"))

    def test_json_takes_one_run_and_nothing_is_written_otherwise(self):
        for name in ("out.json", "out.gbench.json"):
            self.gpubench("report", FIXTURE, FIXTURE, "-o", "out.csv", "-o", name, status=2)
            self.assertIn("holds one run", self.err)
            self.assertEqual((self.out, list(self.folder.iterdir())), ("", []))

    def test_an_input_is_never_overwritten(self):
        shutil.copy(FIXTURE, self.folder / "in.json")
        for source in ("in.json", "."):
            self.gpubench("report", source, "--filter", "copy", "-o", "in.json", status=2)
            self.assertIn("is an input", self.err)
        self.assertEqual(len(self.results("in.json")["cases"]), 5)

    def test_what_is_not_results_is_named(self):
        self.suite(ENGINE_COPY)
        self.gpubench("plan", "suite.yaml", "--device", "cpu", "-o", "plan.json", "-o", "plan.csv")
        (self.folder / "cut.json").write_bytes((DATA / "version1.json").read_bytes()[:5000])
        (self.folder / "empty").mkdir()
        for name, cause in (("plan.json", "gpubench-plan"), ("plan.csv", "not JSON"),
                            ("cut.json", "truncated"), ("empty", "no *.json"),
                            ("absent.json", "No such file")):
            self.gpubench("report", name, status=2)
            self.assertIn(name, self.err)
            self.assertIn(cause, self.err)

    def test_a_pipe(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        content = (DATA / "version1.json").read_bytes()
        threading.Thread(target=pipe.write_bytes, args=[content], daemon=True).start()
        self.assertIn("5 cases: 4 verified", self.gpubench("report", "pipe"))

    def test_a_files_text_stays_text(self):
        results = json.loads((DATA / "version1.json").read_text())
        results["context"]["date"] = "=1,2"
        results["cases"][0].update(id="=cmd()\x1b[2J", benchmark="\x1b[2J", params={"dtype": 16})
        (self.folder / "in.json").write_text(json.dumps(results))
        self.assertNotIn("\x1b", self.gpubench("report", "in.json", "-o", "out.csv"))
        row = self.rows()[0]
        self.assertEqual((row["date"], row["id"][:3]), ("'=1,2", "'=c"))


class Imported(CpuTest):
    def report(self, name):
        table = self.gpubench("report", str(DATA / name), "-o", "out.json", "-o", "out.csv")
        self.assertNotRegex(table, "verified|95% CI")
        self.assertIn("in one process", table)
        case, row = self.results()["cases"][0], self.rows()[0]
        self.assertEqual((case["verified"], row["verified"]), (False, "false"))
        self.assertEqual((case["seconds"]["ci_low"], row["ci_low_s"]), (None, ""))
        self.assertIn("in one process", row["warnings"])
        return table, case, row

    def test_a_mean_is_not_passed_off_as_anything_else(self):
        table, case, row = self.report("nvbench.json")
        self.assertRegex(table, r"2.00 us +2.00% of 500 +4.10 GB/s")
        known = {key: value for key, value in case["seconds"].items() if value is not None}
        self.assertEqual(known, {"mean": 2e-6, "spread_within": 0.02})
        self.assertEqual([row[key] for key in ("median_s", "mean_s", "min_s", "max_s", "samples")],
                         ["", "2e-06", "", "", "500"])

    def test_google_benchmark_does_not_say_how_it_measured(self):
        for name in ("google-benchmark.json", "google-benchmark-aggregates.json"):
            table, case, row = self.report(name)
            self.assertNotRegex(table, "timer|cache|payload")
            self.assertEqual([row[key] for key in ("timer", "cache", "bytes_convention")], [""] * 3)
            self.assertIsNone(case["measure"]["timer"])
            self.assertIsNone(case["metrics"]["bytes_convention"])
            self.assertEqual((case["work"]["payload_bytes"], row["samples"]), (4096, "3"))

            # Its own aggregates are the reference.
            _, _, _, cv = own = json.loads((DATA / name).read_text())["benchmarks"][-7:-3]
            self.assertAlmostEqual(case["seconds"]["mean"] * 1e6 / own[0]["real_time"], 1)
            self.assertAlmostEqual(case["seconds"]["spread_within"], cv["real_time"])


class GoogleBenchmarkOutput(CpuTest):
    def rows_of(self, source):
        return strict_json(self.gpubench("report", source, "--format", "gbench"))["benchmarks"]

    def test_a_round_is_a_repetition(self):
        case = json.loads((DATA / "version1.json").read_text())["cases"][0]
        times = [1e9 * statistics.median(each["samples"]) for each in case["rounds"]]
        mean, deviation = statistics.mean(times), statistics.stdev(times)
        rows = [row for row in self.rows_of(FIXTURE) if row["run_name"] == case["id"]]
        self.assertEqual([row["name"].removeprefix(case["id"]) for row in rows],
                         ["", "", "", "_mean", "_median", "_stddev", "_cv"])
        wanted = [*times, mean, statistics.median(times), deviation, deviation / mean]
        for row, time in zip(rows, wanted):
            self.assertAlmostEqual(row["real_time"], time)
        self.assertAlmostEqual(rows[0]["bytes_per_second"] * times[0] / 1e9, 2 * 65536)

    def test_every_row_has_what_its_readers_need_and_no_zero_passes_for_a_time(self):
        rows = self.rows_of(str(DATA / "nvbench.json"))
        for row in rows:
            self.assertLessEqual({"iterations", "real_time", "cpu_time", "threads"}, set(row))
            self.assertEqual(row["time_unit"], "ns")
            if row["real_time"] == 0:
                self.assertNotEqual(row["name"], row["run_name"])
                self.assertEqual(row["run_type"], "aggregate")
        self.assertEqual(len({row["name"] for row in rows}), len(rows))
        self.assertEqual([row["error_message"] for row in rows if row.get("error_occurred")],
                         ["Unexpected error: illegal address"])

    def test_it_reads_back(self):
        self.gpubench("report", FIXTURE, "-o", "out.gbench.json")
        self.gpubench("report", "out.gbench.json", "-o", "out.json")
        before = json.loads((DATA / "version1.json").read_text())["cases"]
        self.assertEqual([(case["id"], case["status"]) for case in self.results()["cases"]],
                         [(case["id"], case["status"]) for case in before])
