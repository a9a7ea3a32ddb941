"""`reproduce` reruns claims on devices whose true speeds are known, and explains shortfalls."""

import json
import re

from sandbox import ROOT, CpuTest, StandInTest, strict_json
from test_schemas import closed, validator
from test_vendor_reports import sample

# The stand-in's rates, in GB/s.
T4_UPLOAD, H100_UPLOAD, H100_PEER = 12, 55, 370
ONE_COPY = {"timer": "event", "cache": "warm", "warmup": 1, "samples": 2, "launches_per_sample": 1}


def bandwidth_test(rate, device="Tesla T4"):
    return (f"[CUDA Bandwidth Test] - Starting...\n Device 0: {device}\n Quick Mode\n\n"
            " Host to Device Bandwidth, 1 Device(s)\n PINNED Memory Transfers\n"
            f"   Transfer Size (Bytes)\tBandwidth(GB/s)\n   8000000\t\t\t{rate}\n\nResult = PASS\n")


def nvbandwidth(case, heading, *rows):
    lines = "".join(f" {i}  " + "  ".join(row) + "\n" for i, row in enumerate(rows))
    return (f"$ nvbandwidth -b 32\nnvbandwidth Version: v0.8\n"
            "Device 0: NVIDIA H100 80GB HBM3\nDevice 1: NVIDIA H100 80GB HBM3\n\n"
            f"Running {case}.\n{heading} bandwidth (GB/s)\n     0    1\n{lines}\n")


def uploads(*cells):
    return nvbandwidth("host_to_device_memcpy_ce", "memcpy CE CPU(row) -> GPU(column)", cells)


def figures(kind="measurement", **figure):
    figure = {"name": "ours", "device": "T4", "matches": "*T4*", "workload": "memcpy",
              "convention": "payload", "params": {"direction": "h2d", "bytes": "16MiB"},
              "measure": ONE_COPY, **figure}
    figure = {key: value for key, value in figure.items() if value is not None}
    return f"kind: {kind}\nfigures: {json.dumps([figure])}\n"


class Reproducing:
    """For a CpuTest or a StandInTest."""

    def reproduce(self, text, *words, status=0, **env):
        """Gives the claims."""
        (self.folder / "report").write_text(text, encoding="utf-8")
        self.gpubench("reproduce", "report", "--rounds", "2", "-o", "out.json", *words,
                      status=status, **env)
        self.document = self.results()
        return self.document["claims"]

    def verdicts(self, *words, **options):
        return [claim["verdict"] for claim in self.reproduce(*words, **options)]

    def topics(self, standing):
        (shortfall,) = self.document["shortfalls"]
        self.assertEqual(shortfall["unexplained"], not shortfall["observed"])
        return {clue["topic"] for clue in shortfall[standing]}


class ReproducedVerdicts(Reproducing, StandInTest):
    def test_the_tools_batch_is_what_runs_and_its_rate_is_the_devices(self):
        (claim,) = self.reproduce(bandwidth_test(12.0))
        self.assertEqual((claim["verdict"], claim["bytes_per_s"]), ("met", 12e9))
        self.assertAlmostEqual(claim["measured"] / 1e9, T4_UPLOAD, delta=0.2)
        self.assertAlmostEqual(claim["difference"], claim["measured"] / 12e9 - 1)
        (case,) = self.document["results"]["cases"]
        self.assertEqual((case["params"]["bytes"], case["measure"]["statistic"]), (8e6, "mean"))
        self.assertEqual([each["method"]["launches_per_sample"] for each in case["rounds"]],
                         [100, 100])
        self.assertEqual(self.document["shortfalls"], [])

    def test_a_rate_that_the_device_cannot_reach_is_named_and_never_met(self):
        for kind, status, verdict in (("measurement", 1, "short"), ("peak", 3, "not_run")):
            (claim,) = self.reproduce(figures(kind, value="900000 GB/s"), status=status)
            self.assertEqual(claim["verdict"], verdict)
            self.assertIn("can reach the claimed rate", claim["reason"])

    def test_the_tolerance_and_the_kind_set_the_limits(self):
        claims = [{"value": f"{rate} GB/s", "label": rate}
                  for rate in ("11.00", "11.70", "12.30", "13.00")]
        for kind, words, status, verdicts in (
                ("measurement", [], 1, "exceeds met met short"),
                ("measurement", ["--tolerance", "10%"], 0, "met met met met"),
                ("measurement", ["--tolerance", "1%"], 1, "exceeds exceeds short short"),
                ("floor", [], 1, "exceeds met short short"),
                ("peak", [], 0, "exceeds met met met")):
            with self.subTest(kind=kind, words=words):
                self.assertEqual(self.verdicts(figures(kind, claims=claims), *words, status=status),
                                 verdicts.split())

    def test_a_claim_that_only_its_rounding_saves_is_marked(self):
        claims = self.reproduce(figures(
            params={"direction": "h2d", "bytes": "16MiB", "host_memory": "pageable"},
            claims=[{"value": "0.01 TB/s", "label": "saved"}, {"value": "6 GB/s", "label": "met"}]))
        self.assertEqual([(claim["verdict"], claim["within_noise"]) for claim in claims],
                         [("met", True), ("met", False)])

    def test_a_longer_time_is_short(self):
        claims = [{"value": f"{time} ms", "label": time} for time in ("1.20", "1.40", "1.60")]
        self.assertEqual(self.verdicts(figures(convention=None, claims=claims), status=1),
                         ["short", "met", "exceeds"])

    def test_each_claim_counts_bytes_as_its_publisher_did(self):
        once, twice = self.reproduce(figures(
            "peak", params={"direction": "d2d", "bytes": "32MiB"}, value="320 GB/s",
            claims=[{"label": name, "convention": name} for name in ("payload", "read_write")]))
        self.assertAlmostEqual(twice["measured"] / once["measured"], 2, places=2)
        self.assertAlmostEqual(twice["measured"] / 270e9, 1, delta=0.05)

    def test_what_cannot_be_rerun_is_listed_and_outranks_a_shortfall(self):
        claims = self.reproduce(figures(value="20 GB/s", claims=[
            {"label": "slow"}, {"label": "secret", "why_not_rerun": "the method is not published"},
            {"label": "peer", "params": {"direction": "peer"}}]), status=3)
        self.assertEqual([claim["verdict"] for claim in claims], ["short", "not_run", "not_run"])
        self.assertIn("the method is not published", self.out)
        self.assertIn("GPU", claims[2]["reason"])
        self.assertIsNone(claims[2]["measured"])

    def test_another_dtype_does_not_stand_in_for_the_claims(self):
        (claim,) = self.reproduce(figures(
            workload="rnn_relu", convention=None, value="1 s",
            params={"dtype": "bf16", "seq_len": 2, "hidden_size": 8}), status=3)
        self.assertEqual(claim["verdict"], "not_run")
        self.assertIn("bf16", claim["reason"])

    def test_a_wrong_result_has_no_figure(self):
        report = figures(value="1 GB/s", params={"bytes": "16KiB", "engine": "kernel",
                                                 "words_per_thread": 4})
        (claim,) = self.reproduce(report, status=5, skip_in="copy_bytes_x4")
        self.assertEqual((claim["verdict"], claim["measured"]), ("not_run", None))

    def test_the_emitted_suite_measures_the_same(self):
        (claim,) = self.reproduce(bandwidth_test(12.0), "--emit", "suite.yaml")
        (rerun,) = self.document["results"]["cases"]
        (case,) = self.measure("--rounds", "2")
        self.assertEqual((case["params"], case["measure"]), (rerun["params"], rerun["measure"]))
        self.assertAlmostEqual(case["metrics"]["bytes_per_s"] / claim["measured"], 1, places=3)

    def test_outputs_follow_the_schema_and_keep_text_as_text(self):
        label = '=SUM(1) | "a", <b>'
        (claim,) = self.reproduce(figures(value="20 GB/s", label=label), "-o", "out.csv",
                                  "-o", "out.md", status=1)
        (row,) = self.rows()
        self.assertEqual((row["label"], row["verdict"]), ("'" + label, "short"))
        self.assertEqual(float(row["measured"]), claim["measured"])
        page = (self.folder / "out.md").read_text()
        self.assertIn('| `=SUM(1)` `\\|` `"a"`, `<b>` |', page)
        validator("reproduction", closed).validate(self.document)
        validator("results").validate(self.document["results"])


class ReproducedCauses(Reproducing, StandInTest):
    LOCAL = figures(value="300 GB/s", convention="read_write",
                    params={"direction": "d2d", "bytes": "32MiB"})

    def test_a_healthy_machines_shortfall_is_unexplained(self):
        self.reproduce(figures(value="14.0 GB/s"), status=1)
        self.assertEqual(self.topics("observed"), set())
        self.assertLessEqual({"device_model", "pcie_link", "throttling", "other_processes"},
                             self.topics("excluded"))
        self.assertIn("host", self.topics("conjecture"))
        self.assertIn("unexplained", self.out.lower())

    def test_each_planted_cause_is_the_one_observed(self):
        upload = figures(value="14.0 GB/s")
        for topics, report, words, env in (
                ("pcie_link", upload, [], {"pcie_width": 4}),
                ("pcie_link", figures(value="25.0 GB/s"), [], {}),
                ("other_processes", upload, [], {"other_processes": 2}),
                ("device_model", bandwidth_test(14.0, "NVIDIA L4"), [], {}),
                ("recipe", figures(value="12.0 GB/s"), ["--set", "bytes=4KiB"], {}),
                ("peak", self.LOCAL.replace("300 GB", "900 GB"), [], {}),
                ("power_cap", self.LOCAL, [], {"power_cap": 50}),
                ("throttling", upload, [], {"throttle": "0:100000:1.3"})):
            with self.subTest(topics=topics, env=env):
                self.reproduce(report, *words, status=1, **env)
                self.assertEqual(self.topics("observed"), set(topics.split()))
                self.assertNotIn("unexplained", self.out.lower())

    def test_what_cannot_be_read_is_not_excluded(self):
        self.reproduce(figures(value="14.0 GB/s"), status=1, pcie_width=8, no_nvml=1)
        self.assertEqual(self.topics("observed"), set())
        self.assertLessEqual({"pcie_link", "throttling", "other_processes"}, self.topics("unknown"))


class ReproducedMatrices(Reproducing, StandInTest):
    environment = {**StandInTest.environment, "devices": "h100,h100"}

    def places(self):
        return {place["name"]: place["short"] for check in self.document["checks"]
                for place in check["places"]}

    def test_a_slow_gpu_is_matched_by_rank_or_by_index(self):
        report = uploads("44.00", "55.00")
        self.assertEqual(self.verdicts(report, slowdown="1,1.25"), ["met", "met"])
        claims = self.reproduce(report, "--match", "cell", slowdown="1,1.25", status=1)
        self.assertEqual([claim["verdict"] for claim in claims], ["exceeds", "short"])
        self.assertAlmostEqual(claims[0]["measured"] / 1e9, H100_UPLOAD, delta=1)

    def test_one_slow_gpu_does_not_hide_behind_the_median(self):
        claims = self.reproduce(uploads("55.00", "55.00"), status=1, devices="h100,h100,h100",
                                CUDA_VISIBLE_DEVICES="0,1,2", slowdown="1,1,1.25")
        self.assertAlmostEqual(claims[0]["difference"], -0.2, delta=0.02)
        self.assertEqual(self.places(), {"cuda:0": False, "cuda:1": False, "cuda:2": True})

    def test_a_gpu_is_held_to_its_own_model_alone(self):
        report = uploads("55.00", "12.00").replace("1: NVIDIA H100 80GB HBM3", "1: Tesla T4")
        self.assertEqual(self.verdicts(report, devices="t4,h100"), ["met", "met"])
        self.assertEqual(self.verdicts(report, devices="t4", status=3), ["not_run", "met"])

    def test_a_figure_of_contention_needs_as_many_gpus(self):
        report = nvbandwidth("host_to_all_memcpy_ce", "memcpy CE CPU(row) -> GPU(column)",
                             ["20.00", "20.00"]).replace("-b 32", "-b 2")
        self.assertEqual(self.verdicts(report, status=3, devices="h100"), ["not_run"] * 2)
        self.assertIsNone(self.reproduce(report)[0]["reason"])
        self.reproduce(report, devices="h100,h100,h100", CUDA_VISIBLE_DEVICES="0,1,2")
        self.assertIn("3 GPUs were busy at once here, and 2 in the report", self.out)
        three = nvbandwidth("host_to_all_memcpy_ce", "memcpy CE CPU(row) -> GPU(column)",
                            ["20.00"] * 3).replace("-b 32", "-b 2")
        self.assertEqual(self.verdicts(three, status=3), ["not_run"] * 3)

    def test_the_shipped_suite_has_the_recipes_that_its_names_have_in_a_report(self):
        planned = strict_json(self.gpubench("plan", str(ROOT / "configs/nvbandwidth.yaml"),
                                            "--format", "json"))["cases"]
        suite = {case["benchmark"]: case["params"] for case in planned}
        fans = [name for name in suite if "all" in name]
        self.assertEqual(len(fans), 16)
        for name in fans:
            row = "CPU" if "host" in name else "GPU"
            arrow = "<-" if name.startswith("all_to_host") else "->"
            title = f"memcpy {name[-2:].upper()} {row}(row) {arrow} GPU(column)"
            report = nvbandwidth(name, title, ["20.00", "20.00"])
            claim = self.reproduce(report.replace("v0.8", "v0.10"), "--dry-run")[0]
            for key, value in claim["recipes"][0]["params"].items():
                if key in ("direction", "pattern", "initiator", "engine"):
                    self.assertEqual(suite[name][key], value, name)

    def test_peers_are_measured_each_way_and_need_two_gpus(self):
        report = nvbandwidth("device_to_device_memcpy_write_ce",
                             "memcpy CE GPU(row) <- GPU(column)", ["N/A", "360.00"],
                             ["360.00", "N/A"])
        for claim in self.reproduce(report):
            self.assertAlmostEqual(claim["measured"] / 1e9 / H100_PEER, 1, delta=0.06)
        self.assertEqual(len(self.places()), 2)
        self.assertEqual(self.verdicts(report, status=3, devices="h100"), ["not_run"] * 2)


class Catalogue(Reproducing, StandInTest):
    def listing(self, **env):
        document = strict_json(self.gpubench("reproduce", "--format", "json", **env))
        validator("catalogue", closed).validate(document)
        return document["entries"]

    def test_this_machines_entries_come_first(self):
        for model in ("t4", "h100"):
            entries = self.listing(devices=model)
            ours = [entry for entry in entries if entry["for_this_machine"]]
            self.assertEqual({entry["kind"] for entry in ours}, {"measurement", "floor", "peak"})
            self.assertEqual(entries[:len(ours)], ours)
            for entry in ours:
                self.assertIn(model, entry["name"])

    def test_every_entry_has_a_source_and_a_suite_that_plans(self):
        for entry in self.listing():
            with self.subTest(entry["name"]):
                self.assertTrue(entry["source"])
                claims = strict_json(self.gpubench("reproduce", entry["name"], "--dry-run",
                                                   "--format", "json"))["claims"]
                recipes = [recipe for claim in claims for recipe in claim["recipes"]]
                for recipe in recipes if "deepbench" in entry["name"] else []:
                    self.assertEqual((recipe["params"]["impl"], recipe["params"]["cudnn_algo"]),
                                     ("cudnn", "standard"))
                if recipes:
                    self.gpubench("reproduce", entry["name"], "--dry-run", "--emit", "suite.yaml")
                    self.gpubench("plan", "suite.yaml", "--assume", "h100,h100")

    def test_deepbench_is_not_judged_by_our_own_kernel(self):
        self.gpubench("reproduce", "nvidia-v100-deepbench", "--filter", "*1760*16", status=3)
        self.assertIn("cuDNN", self.out)
        self.gpubench("reproduce", "nvidia-v100-deepbench", "--set", "impl=auto", status=2)

    def test_the_manuals_example_is_met(self):
        example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/reproduce.md").read_text(), re.S)[1]
        self.assertEqual(self.verdicts(example, "--set", "measure.samples=2", "--set",
                                       "measure.warmup=1", devices="h100"), ["exceeds"] * 2)


class ReproduceRefusals(Reproducing, CpuTest):
    def refused(self, text, *words):
        (self.folder / "report").write_text(text, encoding="utf-8")
        self.gpubench("reproduce", "report", *words, status=2)
        self.assertEqual((self.folder / "report").read_text(encoding="utf-8"), text)
        return self.err

    def test_an_unknown_format_gets_the_known_ones(self):
        for tool in ("nvbandwidth", "bandwidthTest", "BabelStream", "rocm-bandwidth-test",
                     "TransferBench", "nccl-tests", "hipblaslt-bench", "RVS", "mamf-finder"):
            self.assertIn(tool, self.refused("12 GB/s, they said\n"))

    def test_a_misspelt_entry_gets_the_nearest(self):
        self.gpubench("reproduce", "nvidia-t4-peek", status=2)
        self.assertIn("nvidia-t4-peak", self.err)

    def test_a_bad_figure_is_named_with_its_line(self):
        for change, cause in (({"value": "12"}, "unit"), ({"value": "0 GB/s"}, "above zero"),
                              ({"convention": None}, "convention"), ({"valeu": 1}, "valeu"),
                              ({"params": {"direction": "up"}}, "direction"),
                              ({"workload": None}, "workload")):
            message = self.refused(figures(**{"value": "12 GB/s", **change}))
            self.assertRegex(message, f"report:2.*{cause}")

    def test_no_output_replaces_the_report(self):
        self.refused(sample("bandwidthtest.txt"), "--dry-run", "--emit", "report")

    def test_a_links_claim_is_not_rerun_on_the_cpu(self):
        self.assertEqual(self.verdicts(bandwidth_test(1.0), status=3), ["not_run"])
