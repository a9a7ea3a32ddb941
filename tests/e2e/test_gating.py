"""Runs that end in a verdict: --baseline, --against, and `expect`."""

import json
import signal

from sandbox import (BRIEF, ENGINE_COPY, GPUBENCH, KERNEL_COPY, SMALL_RNN, CpuTest, StandInTest,
                     codes, with_params)

# The start of a command whose program acts as the releases before lock step do.
RELEASED = "unset GPUBENCH_WORKER_PLAN; "


class GatedRuns:
    def gate(self, *words, status=0, **env):
        """Gives each case's verdict and its number of rounds, by benchmark."""
        cases = self.measure(*words, status=status, **env)
        rounds = {case["id"]: len(case["rounds"]) for case in cases}
        self.comparison = self.results()["comparison"]
        self.assertEqual(self.comparison["exit_status"], status)
        return {case["benchmark"]: (case["verdict"], rounds.get(case["id"]))
                for case in self.comparison["cases"]}

    def keep(self, name):
        source = "out.json" if name.endswith(".json") else "suite.yaml"
        (self.folder / source).rename(self.folder / name)

    def note_codes(self):
        return [note["code"] for note in self.comparison["notes"]]


class AgainstABaseline(GatedRuns, StandInTest):
    def setUp(self):
        super().setUp()
        self.suite(ENGINE_COPY, with_params(SMALL_RNN, dtype="bf16"), rounds=3,
                   launches_per_sample=8)
        self.measure()
        self.keep("base.json")

    def test_settled_cases_get_no_more_rounds(self):
        self.assertEqual(self.gate("--baseline", "base.json"),
                         {"engine": ("unchanged", 3), "rnn_relu": ("unchanged", 3)})

    def test_a_suspect_is_confirmed_with_the_most_rounds(self):
        verdicts = self.gate("--baseline", "base.json", "--max-rounds", "4", slowdown=1.1, status=1)
        self.assertEqual(verdicts["engine"], ("regressed", 4))
        self.assertAlmostEqual(self.comparison["cases"][0]["ratio"], 1.1, delta=0.02)
        self.assertIn("--baseline base.json", self.comparison["cases"][0]["rerun"])
        self.assertEqual(self.gate("--baseline", "base.json", "--filter", "engine", slowdown=1.1,
                                   status=1), {"engine": ("regressed", 9)})

    def test_resuming_keeps_the_extra_rounds(self):
        words = ("--baseline", "base.json", "--filter", "engine", "--max-rounds", "60")
        process = self.start_run(*words, slowdown=1.1)
        journal = self.folder / "out.json.journal"
        self.wait_until(lambda: journal.exists() and journal.read_text().count("\n") > 8)
        process.send_signal(signal.SIGTERM)
        self.finish(process, 143)
        before = self.results()["cases"][0]["rounds"]
        self.assertEqual(self.gate(*words, "--resume", slowdown=1.2, status=1),
                         {"engine": ("regressed", 60)})
        self.assertEqual(self.results()["cases"][0]["rounds"][:len(before)], before)

    def test_spelling_out_a_default_loses_no_history(self):
        self.suite(with_params(ENGINE_COPY, direction="d2d", count="auto"),
                   with_params(SMALL_RNN, dtype="bf16", input_size=9), rounds=3,
                   launches_per_sample=8)
        self.assertEqual({verdict for verdict, _ in self.gate("--baseline", "base.json").values()},
                         {"unchanged"})

    def test_a_substituted_dtype_does_not_compare_with_the_real_one(self):
        verdicts = self.gate("--baseline", "base.json", "--across-devices", devices="h100",
                             status=3)
        self.assertEqual((verdicts["engine"][0], verdicts["rnn_relu"][0]),
                         ("improved", "incomparable"))

    def test_a_fault_outranks_a_regression(self):
        verdicts = self.gate("--baseline", "base.json", "--max-rounds", "3", slowdown=1.2,
                             fault_in="rnn_matrix_block_fp16_x1", status=5)
        self.assertEqual(verdicts, {"rnn_relu": ("failed", 0), "engine": ("regressed", 3)})

    def test_mistakes_are_refused_before_anything_runs(self):
        for words in (["--baseline", "absent.json"], ["--baseline", ""], ["--threshold", "5%"],
                      ["--must-resolve", "5%"], ["--baseline", "base.json", "--rounds", "1"],
                      ["--baseline", "base.json", "-o", "base.json"],
                      ["--baseline", "base.json", "--max-rounds", "many"],
                      ["--baseline", "base.json", "--against", "suite.yaml"],
                      ["--against", "absent.yaml"], ["--against-binary", "./absent"]):
            self.finish(self.start_run(*words, log="log"), 2)
            self.assertFalse((self.folder / "log").exists(), words)


class Alternating(GatedRuns, StandInTest):
    def old_build(self, settings):
        """A program whose command starts with those settings."""
        script = self.folder / "old-gpubench"
        script.write_text(f'#!/bin/sh\n{settings} exec "{GPUBENCH}" "$@"\n')
        script.chmod(0o755)
        return "old-gpubench"

    def test_two_suites_take_turns(self):
        self.suite(ENGINE_COPY, KERNEL_COPY, rounds=4, launches_per_sample=8)
        self.keep("old.yaml")
        self.suite(with_params(ENGINE_COPY, direction="d2d"), SMALL_RNN, rounds=4,
                   launches_per_sample=8)
        self.assertEqual(self.gate("--against", "old.yaml"), {
            "engine": ("unchanged", 4), "memcpy": ("removed", None), "rnn_relu": ("new", 4)})
        self.assertTrue(self.comparison["paired"])
        self.assertIn("identical_code", self.note_codes())

    def test_a_benchmark_may_not_lose_all_its_comparisons(self):
        self.suite(ENGINE_COPY, KERNEL_COPY, launches_per_sample=8)
        self.keep("old.yaml")
        self.suite(ENGINE_COPY, with_params(KERNEL_COPY, bytes="8KiB"), launches_per_sample=8)
        self.gate("--against", "old.yaml", "--max-rounds", "2", status=3)
        self.assertIn("no case of its benchmark is compared", self.out)
        self.gate("--against", "old.yaml", "--max-rounds", "2", "--allow-missing", "memcpy")

    def test_a_failed_case_is_not_called_identical(self):
        self.suite(ENGINE_COPY, KERNEL_COPY, rounds=3, launches_per_sample=8)
        self.gate("--against", "suite.yaml", fault_in="copy_bytes_x4", status=5)
        self.assertNotIn("identical_code", self.note_codes())

    def test_a_slower_build_regresses_in_lock_step_or_in_whole_rounds(self):
        self.suite(ENGINE_COPY, rounds=4, launches_per_sample=8)
        for settings, in_lock_step in (("", True), (RELEASED, False)):
            old = self.old_build(settings + "STANDIN_GPU_SLOWDOWN=0.8")
            verdicts = self.gate("--against-binary", old, "--max-rounds", "4", log="log", status=1)
            self.assertEqual(verdicts, {"engine": ("regressed", 4)})
            self.assertAlmostEqual(self.comparison["cases"][0]["ratio"], 1.25, delta=0.02)
            self.assertEqual("whole_turns" not in self.note_codes(), in_lock_step)
            sides = {entry["pid"]: "new" if entry["time_scale"] == 1 else "old"
                     for entry in self.log()}
            self.assertIn(list(sides.values()), (["old", "new", "new", "old"] * 2,
                                                 ["new", "old", "old", "new"] * 2))
        self.finish(self.start_run("--against-binary", old, "--resume"), 2)
        self.assertIn("cannot be resumed", self.err)

    def test_a_case_that_the_change_mends_passes_only_if_allowed(self):
        self.suite(ENGINE_COPY, KERNEL_COPY, rounds=3, launches_per_sample=8)
        old = self.old_build("STANDIN_GPU_FAULT_IN=copy_bytes_x4")
        self.assertEqual(self.gate("--against-binary", old, status=3)["memcpy"][0], "incomparable")
        self.assertEqual(self.gate("--against-binary", old, "--allow-missing", "memcpy"),
                         {"engine": ("unchanged", 3), "memcpy": ("new", 3)})

    def test_an_interruption_keeps_the_whole_rounds(self):
        self.suite(ENGINE_COPY, rounds=1000)
        old = self.old_build(RELEASED + "echo >>turns;")
        process = self.start_run("--against-binary", old)
        turns = self.folder / "turns"
        self.wait_until(lambda: turns.exists() and len(turns.read_text()) > 4)
        process.send_signal(signal.SIGTERM)
        self.finish(process, 143)
        results = self.results()
        self.assertEqual((results["complete"], results["comparison"]["exit_status"]), (False, 3))
        self.assertGreater(len(results["cases"][0]["rounds"]), 1)
        self.assertIn("interrupted", codes(results["cases"][0]))


class AlternatingOnCpu(GatedRuns, CpuTest):
    def test_flags_reach_both_sides(self):
        self.suite(KERNEL_COPY, SMALL_RNN)
        verdicts = self.gate("--against", "suite.yaml", "--set", "threads=1", "--exclude", "rnn*",
                             "--max-rounds", "2", "--threshold", "99%", "--must-resolve", "none")
        self.assertEqual(list(verdicts), ["memcpy"])
        self.assertEqual(self.comparison["cases"][0]["base_rounds"], 2)


class Expectations(StandInTest):
    def expect(self, entries, *words, status=0, benchmark=ENGINE_COPY):
        self.suite({**benchmark, "expect": entries}, base={**BRIEF, "launches_per_sample": 8})
        return [[each["verdict"] for each in case["expectations"]]
                for case in self.measure(*words, status=status)]

    def test_floors_ceilings_and_tolerances(self):
        self.assertEqual(self.expect({"bandwidth": ">= 1 GB/s", "time": "< 1 ms"}), [["met"] * 2])
        rate = self.results()["cases"][0]["metrics"]["bytes_per_s"] / 1e9
        self.assertEqual(self.expect({"bandwidth": f"{rate * 1.05} GB/s +- 10%"}), [["met"]])
        for text in (f">= {rate * 1.02} GB/s", f"<= {rate * 0.98} GB/s", f">= {rate} GiB/s",
                     f"{rate * 1.2} GB/s +- 10%", f"{rate * 0.8} GB/s +- 10%"):
            self.assertEqual(self.expect({"bandwidth": text}, status=1), [["missed"]])
            self.assertIn(text, self.err)
            self.assertIn(text, self.out)
        self.gpubench("compare", "out.json", "out.json", status=1)

    def test_entries_are_chosen_by_device_and_parameters(self):
        entries = [{"device": "*H100*", "time": "<= 1 ns"},
                   {"device": "*t4*", "where": {"bytes": "1MiB", "direction": "d2d"},
                    "time": "<= 1 s"}]
        two_sizes = with_params(ENGINE_COPY, bytes=["4KiB", "1MiB"])
        self.assertEqual(self.expect(entries, benchmark=two_sizes), [[], ["met"]])
        self.expect(entries, "--set", "bytes=8KiB")
        self.assertIn("applies to no case", self.err)
        self.assertEqual(self.expect(entries[:1], status=3), [["not_judged"]])
        self.assertIn("no entry of 'expect' matches this device", self.err)

    def test_a_case_that_did_not_run_as_asked_cannot_pass(self):
        limit = {"time": "<= 1 s"}
        self.expect(limit, benchmark=with_params(SMALL_RNN, dtype="bf16"), status=3)
        self.expect(limit, benchmark=with_params(ENGINE_COPY, bytes=["1MiB", "1TiB"]), status=3)


class ExpectationMistakes(CpuTest):
    def test_each_is_refused_with_its_cause(self):
        for entry, cause in (
                ({"bandwidth": ">= 48"}, "needs a unit"), ({"time": "<= 5"}, "needs a unit"),
                ({"flops": ">= 5 GB/s"}, "GFLOP/s"), ({"bandwidth": ">= 48 Gb/s"}, "means bits"),
                ({"bandwidth": "48 GB/s"}, "say how"), ({"time": ">= -1 s"}, "above zero"),
                ({"time": "1 s +- 200%"}, "below 100%"), ({"time": "1 s +- 5"}, "needs a unit"),
                ({"bandwith": ">= 1 GB/s"}, "did you mean"), ({"device": "*"}, "needs a"),
                ({"flops": ">= 1 GFLOP/s"}, "has no flops"),
                ({"where": {"bytes": "2MiB"}, "time": "<= 1 s"}, "no case"),
                ({"where": {"direction": "h2d"}, "time": "<= 1 s"}, "no case")):
            self.suite({**ENGINE_COPY, "expect": entry})
            self.gpubench("plan", "suite.yaml", "--device", "cpu", status=2)
            self.assertRegex(self.err, f"suite.yaml:1:.*{cause}")

    def test_a_limit_or_pattern_without_quotes(self):
        for line in ("bandwidth: >= 48 GB/s", "device: *H100*"):
            (self.folder / "suite.yaml").write_text(
                f"benchmarks:\n- workload: memcpy\n  expect:\n    {line}\n")
            self.gpubench("plan", "suite.yaml", status=2)
            self.assertRegex(self.err, "suite.yaml:4:.* in quotes")

    def test_a_plan_foresees_a_device_without_an_entry(self):
        self.suite({**ENGINE_COPY, "expect": {"device": "*H100*", "time": "<= 1 s"}})
        self.assertIn("exits 3", self.gpubench("plan", "suite.yaml", "--assume", "t4"))
        self.assertNotIn("exits 3", self.gpubench("plan", "suite.yaml", "--assume", "h100"))

    def test_units_and_signs_as_people_write_them(self):
        self.suite({**SMALL_RNN, "expect": [
            {"bandwidth": "\u2265 1.5 GiB/s"}, {"flops": ">=2TFLOPS"}, {"time": "10us \u00b1 1us"},
            {"bandwidth": "10 MB/s +/- 5 %"}]})
        (case,) = json.loads(self.gpubench("plan", "suite.yaml", "--format", "json"))["cases"]
        self.assertEqual((case["required"], len(case["expectations"])), (True, 4))
        for each, (low, high) in zip(case["expectations"], (
                (1.5 * 2**30, 0), (2e12, 0), (9e-6, 11e-6), (9.5e6, 10.5e6))):
            self.assertAlmostEqual(each["low"] / low, 1)
            self.assertAlmostEqual(each["high"] or 0, high)
