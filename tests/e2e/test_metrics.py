"""The workloads' own metrics in `expect`, and the harness's ignorance of their parameters."""

import re
import xml.etree.ElementTree as ET

from made_up import MadeUpTest, skipped
from sandbox import ROOT, SMALL_CACHE, SMALL_RNN, CpuTest, strict_json, with_params


def verdicts(case):
    return [each["verdict"] for each in case["expectations"]]


class ExpectOnMetrics(CpuTest):
    def test_hit_rate_and_lookups_are_held_to_limits(self):
        self.suite({**SMALL_CACHE, "expect": {"hit_rate": ">= 0.1%", "lookups_per_s": ">= 1 /s"}})
        [case] = self.measure("-o", "out.csv", "-o", "out.xml")
        rate = case["metrics"]["hit_rate"]
        self.assertEqual([each["measured"] for each in case["expectations"]],
                         [case["metrics"]["lookups_per_s"], rate])
        self.assertEqual(float(self.rows()[0]["hit_rate"]), rate)
        self.assertIn(f"hit rate: {rate:.1%}", (self.folder / "out.xml").read_text())

        self.suite({**SMALL_CACHE, "expect": {"hit_rate": f"> {rate + 0.001}",
                                              "lookups_per_s": ">= 1000 G/s"}})
        self.assertEqual(verdicts(self.measure(status=1)[0]), ["missed", "missed"])

    def test_a_speedup_without_a_library_is_not_judged(self):
        self.suite({**SMALL_RNN, "expect": {"speedup": "<= 1000x"}})
        self.assertEqual(verdicts(self.measure(status=3)[0]), ["not_judged"])
        self.assertIn("no vendor's library was measured", self.err)

    def test_a_key_that_lost_its_lines_is_refused(self):
        (self.folder / "k.c").touch()
        for key, start in (("expect", "workload: memset\n  "),
                           ("check", "workload: kernel\n  kernel:\n    library: k.c\n"
                                     "    entry: k\n    ")):
            for rest in ("", "\n", " # none\n- workload: memset", " null", " ~\n"):
                with self.subTest(key=key, rest=rest):
                    (self.folder / "suite.yaml").write_text(f"benchmarks:\n- {start}{key}:{rest}")
                    _, err = self.start("plan", "suite.yaml", "--assume", "t4").communicate()
                    self.assertEqual(f"'{key}' has nothing after it" in err,
                                     rest.strip() not in ("null", "~"), err)

    def test_limits_that_cannot_be_meant_are_refused(self):
        for benchmark, expect, error in (
                ({"workload": "memcpy"}, {"hit_rate": ">= 1%"}, "unknown key 'hit_rate'"),
                ({"workload": "memcpy"}, {"speedup": ">= 1x"}, "unknown key 'speedup'"),
                (with_params(SMALL_CACHE, backing="device"), {"hit_rate": ">= 1%"},
                 "has no hit_rate"),
                (with_params(SMALL_RNN, impl="onednn"), {"speedup": ">= 1x"}, "has no speedup"),
                (SMALL_CACHE, {"hit_rate": "<= 90"}, "write 90%"),
                (SMALL_CACHE, {"lookups_per_s": ">= 5 GB/s"}, "unknown unit"),
                (SMALL_RNN, {"speedup": ">= 20%"}, "not a percentage")):
            with self.subTest(expect):
                self.suite({**benchmark, "expect": expect})
                self.gpubench("plan", "suite.yaml", "--device", "cpu", status=2)
                self.assertIn(error, self.err)


class ExpectOnStoredSpeedups(MadeUpTest):
    def rnn(self, impl, slower, **fields):
        return self.case(1, slower, id=f"rnn/impl={impl}", benchmark="rnn", workload="rnn_relu",
                         requested={"impl": impl}, params={"impl": impl, "batch": 4},
                         work={"flop_count": 1e6, "by_vendor_library": impl == "cudnn"}, **fields)

    def test_every_command_gives_the_same_verdict(self):
        library = self.rnn("cudnn", 1)
        for low, theirs, verdict, status in ((1.5, library, "met", 0), (2.5, library, "missed", 1),
                                             (0.1, skipped(library), "not_judged", 3)):
            with self.subTest(verdict):
                ours = self.rnn("stepwise", 0, expectations=[
                    {"metric": "speedup", "text": f">= {low}x", "low": low}])
                name = self.store(f"{verdict}/run.json", [ours, theirs])
                self.gpubench("report", name, "-o", "out.json", "-o", "out.xml")
                self.assertEqual(verdicts(self.results()["cases"][0]), [verdict])
                self.gpubench("report", name, "--filter", "*stepwise", "-o", "part.json")
                self.assertEqual(verdicts(self.results("part.json")["cases"][0]), [verdict])
                tests = ET.parse(self.folder / "out.xml").getroot()
                self.assertEqual((tests.get("failures"), tests.get("errors")),
                                 (str(int(status == 1)), str(int(status == 3))))
                self.compare(self.store("base.json", [self.rnn("stepwise", 0), theirs]), name,
                             status=status)
                fleet = self.finish(self.start("fleet", verdict), status)
                self.assertEqual("speedup" in fleet, status != 0)


class ImportedMetrics(CpuTest):
    def test_another_tools_counters_give_the_same_figures(self):
        self.suite(SMALL_CACHE)
        [case] = self.measure()
        (self.folder / "theirs.json").write_text(
            self.gpubench("report", "out.json", "--format", "gbench"))
        self.assertIn("hit rate", self.gpubench("report", "theirs.json", "-o", "out.csv"))
        [row] = self.rows()
        self.assertAlmostEqual(float(row["hit_rate"]), case["metrics"]["hit_rate"])
        self.assertNotIn("seconds_per_step", row)


class HarnessKnowsNoParameter(CpuTest):
    # The vendors' recipes are suites, and the recipe of a user's kernel has the word `dtype`.
    EXEMPT = re.compile(r"commands/reproduce/(claims/|recipes\.)|suite/recipe_|workload/formula")
    # These have other meanings too, so only their use as the name of a parameter is looked for.
    PLAIN_WORDS = frozenset({"bytes", "count", "data", "distribution", "dtype", "k", "loads", "m",
                             "memory", "n", "numa_node", "order", "rows", "threads"})

    def test_no_source_file_names_one(self):
        workloads = strict_json(self.gpubench("workloads", "--format", "json"))["workloads"]
        names = {param["name"] for workload in workloads for param in workload["params"]}
        self.assertLess(self.PLAIN_WORDS, names)
        counters = {"hit_rate", "lookups_per_batch", "host_bytes_per_batch", "occupancy"}
        special = "|".join(names - self.PLAIN_WORDS | counters)
        any_name = "|".join(names)
        naming = re.compile(
            rf'"/?(?:{special})=?"'
            rf'|(?:(?:params|requested)\.\w+\(|(?:item|name|axis|param), |(?:name|axis) [=!]= )'
            rf'"(?:{any_name})"')
        found = [f"{path.relative_to(ROOT)}: {match}"
                 for path in (ROOT / "harness").rglob("*")
                 if path.suffix in (".cpp", ".h") and not self.EXEMPT.search(str(path))
                 for match in naming.findall(re.sub(r"//.*", "", path.read_text()))]
        self.assertEqual(found, [], "give the parameter a ParamRole, and ask for that")
