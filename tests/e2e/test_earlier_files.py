"""No output replaces a file that holds something which it lacks."""

import json
import os
import signal

from made_up_runs import case, run
from sandbox import ENGINE_COPY, KERNEL_COPY, CpuTest, StandInTest, with_params

ENDINGS = ("json", "csv", "txt", "md", "html", "xml", "gbench.json")
NOON = 1_798_718_400  # 2026-12-31T120000
SIZES = with_params(KERNEL_COPY, bytes=[1, 2], threads=1)


def outputs(*endings):
    return [word for ending in endings for word in ("-o", f"out.{ending}")]


class Earlier:
    def kept(self):
        return {path.name: path.read_bytes() for path in self.folder.glob("*.20??-*")}

    def age(self, *endings):
        """Dates those files at noon, and gives what would be kept of them."""
        for ending in endings:
            os.utime(self.folder / f"out.{ending}", (NOON, NOON))
        return {f"out.2026-12-31T120000.{ending}": (self.folder / f"out.{ending}").read_bytes()
                for ending in endings}

    def check_kept(self, earlier):
        """And puts them back."""
        self.assertEqual(self.kept(), earlier)
        for name in earlier:
            self.assertIn(f"is kept as '{name}', since", self.err)
            (self.folder / name).rename(self.folder / name.replace(".2026-12-31T120000", ""))

    def run_to(self, endings, *words, **options):
        self.gpubench("run", "suite.yaml", *outputs(*endings), *words, **options)


class EarlierFiles(Earlier, CpuTest):
    def setUp(self):
        super().setUp()
        self.suite(SIZES, rounds=1)

    def test_a_good_rerun_leaves_nothing_behind(self):
        self.suite(SIZES, with_params(ENGINE_COPY, direction="h2d"), rounds=1)
        self.gpubench("plan", "suite.yaml", *outputs("json", "csv", "txt"))
        (self.folder / "out.md").touch()
        for endings in (ENDINGS, ENDINGS, ENDINGS[1:]):
            self.run_to(endings)
        self.run_to(ENDINGS, "--set", "memcpy.bytes=3,4")
        self.assertEqual(sorted(path.name for path in self.folder.glob("*out*")),
                         sorted(f"out.{ending}" for ending in ENDINGS))
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_rerun_that_measures_less(self):
        self.run_to(ENDINGS)
        earlier = self.age(*ENDINGS)
        for words, status in [(["--set", "direction=h2d"], 3),
                              (["--filter", "*bytes=1*"], 0),
                              (["--device", "cpu", "--time-limit", "1ms"], 3)]:
            with self.subTest(words=words):
                self.run_to(ENDINGS, *words, status=status)
                self.check_kept(earlier)

    def test_a_rerun_that_a_time_limit_shortens(self):
        self.measure()
        earlier = self.age("json")
        # On a slow host it measures nothing, and exits 3.
        _, self.err = self.start_run("--set", "measure.warmup=1h", "--time-limit=1s").communicate()
        self.check_kept(earlier)

    def test_a_case_that_is_newly_skipped_shows_in_each_format(self):
        self.run_to(ENDINGS[1:])
        earlier = self.age(*ENDINGS[1:])
        self.run_to(ENDINGS[1:], "--set", "bytes=1,100TiB")
        self.check_kept(earlier)

    def test_a_filtered_rerun_shows_in_each_format(self):
        self.run_to(ENDINGS[1:])
        earlier = self.age(*ENDINGS[1:])
        for _ in range(2):
            self.run_to(ENDINGS[1:], "--filter", "*bytes=1*")
            self.assertEqual(self.kept(), earlier)

    def interrupt(self, endings):
        """Once the first case has been measured."""
        self.suite(SIZES, {**ENGINE_COPY, "measure": {"rounds": 1000}}, rounds=1)
        journal = self.folder / f"out.{endings[0]}.journal"
        before = journal.read_text() if journal.exists() else ""
        process = self.start("run", "suite.yaml", *outputs(*endings))

        def has_new_rounds():
            try:
                text = journal.read_text()
            except FileNotFoundError:
                return False
            return text != before and text.count("\n") > 3
        self.wait_until(has_new_rounds)
        process.send_signal(signal.SIGINT)
        self.finish(process, 130)
        return journal.read_bytes()

    def test_an_interrupted_rerun(self):
        for endings in (ENDINGS, ENDINGS[1:]):
            self.suite(SIZES, ENGINE_COPY, rounds=1)
            self.run_to(endings)
            earlier = self.age(*endings)
            self.interrupt(endings)
            self.check_kept(earlier)

    def test_every_unfinished_journal_is_kept(self):
        journals = [self.interrupt(["json"]) for _ in range(4)]
        self.measure("--rounds", "1")
        self.assertCountEqual([path.read_bytes() for path in self.folder.glob("*.previous")],
                              journals)

    def test_no_kept_file_is_replaced(self):
        for text in ("first", "second", '{"format": "gpubench-results", "cases": [{"id'):
            (self.folder / "out.json").write_text(text)
            self.age("json")
            self.measure()
        self.assertEqual({name[15:21]: text[:6] for name, text in self.kept().items()},
                         {"120000": b"first", "120001": b"second", "120002": b'{"form'})

    def test_a_file_that_cannot_be_kept_stays(self):
        long = self.folder / ("x" * 240 + ".json")
        long.write_text("earlier")
        self.gpubench("plan", "suite.yaml", "-o", long.name, status=3)
        self.assertIn("cannot keep the earlier", self.err)
        self.assertEqual(long.read_text(), "earlier")

    def test_other_commands_keep_results(self):
        (self.folder / "fleet").mkdir()
        for name, day in (("old.json", 1), ("fleet/new.json", 2)):
            (self.folder / name).write_text(json.dumps(run([case("a", {}, 1e-3)], day=day)))
        self.run_to(ENDINGS)
        for command, endings in [(["plan", "suite.yaml"], ("json", "csv", "txt")),
                                 (["compare", "old.json", "fleet/new.json"], ENDINGS[:3]),
                                 (["report", "old.json"], ("json",)),
                                 (["fleet", "fleet"], ("json", "txt", "html")),
                                 (["workloads"], ("json", "txt")),
                                 (["reproduce", "--dry-run"], ("json", "csv", "txt", "md"))]:
            with self.subTest(command=command):
                earlier = self.age(*endings)
                self.start(*command, *outputs(*endings)).communicate()
                self.assertEqual(self.kept(), earlier)
                self.start(*command, *outputs(*endings)).communicate()
                self.assertEqual(self.kept(), earlier)
                for name in earlier:
                    (self.folder / name).rename(self.folder / f"out.{name.split('.', 2)[2]}")

    def test_no_run_of_a_baseline_is_replaced(self):
        self.measure("--rounds", "2")
        (self.folder / "base").mkdir()
        for day in (1, 2):
            results = self.results()
            results["context"]["date"] = f"2020-01-0{day}T00:00:00Z"
            (self.folder / f"base/{day}.json").write_text(json.dumps(results))
        oldest = (self.folder / "base/1.json").read_text()
        for command in (["run", "suite.yaml", "--rounds", "2", "--baseline", "base"],
                        ["compare", "base", "out.json"]):
            self.gpubench(*command, "--last", "1", "-o", "base/1.json", status=2)
            self.assertIn("would be lost", self.err)
        self.assertEqual((self.folder / "base/1.json").read_text(), oldest)

    def test_an_emitted_suite_keeps_one_written_by_hand(self):
        (self.folder / "out.yaml").write_text("benchmarks: [{workload: memcpy}]")
        earlier = self.age("yaml")
        for _ in range(2):
            self.gpubench("reproduce", "nvidia-v100-deepbench", "--dry-run", "--emit", "out.yaml")
            self.assertEqual(self.kept(), earlier)
        self.assertIn("rnn_relu", (self.folder / "out.yaml").read_text())

    def test_a_link_stays_and_its_target_is_kept(self):
        self.measure()
        earlier = self.age("json")
        (self.folder / "latest.json").symlink_to("out.json")
        self.gpubench("plan", "suite.yaml", "-o", "latest.json")
        self.assertEqual(self.kept(), earlier)
        self.assertEqual(self.results()["format"], "gpubench-plan")


class EarlierFilesOfGpus(Earlier, StandInTest):
    def setUp(self):
        super().setUp()
        self.suite(KERNEL_COPY, rounds=1)

    def test_a_gpu_that_is_unusable_or_gone(self):
        for endings in (ENDINGS, ENDINGS[1:]):
            self.run_to(endings)
            earlier = self.age(*endings)
            self.run_to(endings, status=3, fault_at=1)
            self.check_kept(earlier)
            self.run_to(endings, LD_LIBRARY_PATH="", CUDA_VISIBLE_DEVICES="0")
            self.assertIn("the CPU is used", self.err)
            self.check_kept(earlier)

    def test_another_card_under_the_same_id(self):
        self.measure(devices="t4,t4", CUDA_VISIBLE_DEVICES=0)
        earlier = self.age("json")
        self.measure(devices="t4,t4", CUDA_VISIBLE_DEVICES=1)
        self.check_kept(earlier)

    def test_a_pass_does_not_erase_a_wrong_result(self):
        for _ in range(2):
            self.measure(status=5, skip_in="copy_bytes_x4:1")
        self.assertEqual(self.kept(), {})
        earlier = self.age("json")
        self.measure()
        self.check_kept(earlier)
        self.assertIn("it records a wrong result", self.err)

    def test_a_journal_goes_only_when_a_run_has_measured_its_cases(self):
        self.suite(KERNEL_COPY, rounds=2)
        journal, previous = (self.folder / f"out.json.journal{end}" for end in ("", ".previous"))
        # A run whose results cannot be written leaves its journal.
        with open("/dev/full", "w") as full:
            self.measure(status=3, popen={"stdout": full})
        rounds = journal.read_text()
        self.measure(status=3, fault_at=1)
        self.assertEqual(previous.read_text(), rounds)
        self.measure()
        self.assertEqual(list(self.folder.glob("*journal*")), [])

    def test_a_reproduction_outlives_a_dry_run(self):
        (self.folder / "report").write_text(
            "[CUDA Bandwidth Test] - Starting...\n Device 0: Tesla T4\n Quick Mode\n\n"
            " Host to Device Bandwidth, 1 Device(s)\n PINNED Memory Transfers\n"
            "   Transfer Size (Bytes)\tBandwidth(GB/s)\n   80000\t\t\t0.1\n\nResult = PASS\n")
        command = ["reproduce", "report", "--rounds", "2", *outputs(*ENDINGS[:4])]
        self.gpubench(*command)
        self.gpubench(*command)
        earlier = self.age(*ENDINGS[:4])
        self.gpubench(*command, "--dry-run")
        self.check_kept(earlier)
