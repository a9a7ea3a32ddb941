"""Every command that prints a report, in each format that it offers and each that it lacks."""

import json
import re

import made_up_fleet
import made_up_runs as made
from sandbox import KERNEL_COPY, CpuTest, with_params
from test_formats import Page, text_of

ENDINGS = {"table": "txt", "json": "json", "csv": "csv", "markdown": "md", "html": "html",
           "junit": "xml", "gbench": "gbench.json"}
FOR_PEOPLE = {"table", "markdown", "html"}
ON_CPU = ("--device", "cpu")
# Its words, its formats for programs, and a word that the other three must show.
COMMANDS = [
    (("run", "suite.yaml", *ON_CPU), "json csv junit gbench", "verified"),
    (("plan", "suite.yaml", *ON_CPU), "json csv", "planned"),
    (("report", "old/a.json"), "json csv junit gbench", "verified"),
    (("compare", "old/a.json", "new/a.json"), "json csv junit", "+50.0%"),
    (("compare", "old", "new"), "json csv junit", "a/one"),
    (("fleet", "fleet"), "json", "reseat"),
    (("tune", "tune.yaml", *ON_CPU, "--cache", "choices"), "json", "candidate"),
    (("reproduce", "claims.yaml", *ON_CPU, "--rounds", "1"), "json csv", "exceeds"),
    (("reproduce", "--dry-run"), "json csv", "nvidia-v100-deepbench"),
    (("devices",), "json", "available"),
    (("doctor", *ON_CPU), "json", "passed"),
    (("workloads", "memset"), "json", "meaning"),
]


class EveryFormat(CpuTest):
    def setUp(self):
        super().setUp()
        self.suite(KERNEL_COPY, rounds=1)
        files = {f"fleet/{name}.json": made_up_fleet.host(name, cases=1) for name in "abc"}
        made_up_fleet.slow_down(files["fleet/a.json"], 2, made_up_fleet.on_gpu(5), pcie_width=8)
        files["old/a.json"] = made.run([made.case("one", {}, 1e-3)])
        files["new/a.json"] = made.run([made.case("one", {}, 1.5e-3)], day=2)
        files["tune.yaml"] = {"measure": {"rounds": 2, "warmup": 1, "samples": 3}, "benchmarks": [
            {**with_params(KERNEL_COPY, bytes=64), "tune": {"threads": [1]}}]}
        files["claims.yaml"] = {"kind": "measurement", "figures": [
            {"name": "n", "value": "1000 s", **KERNEL_COPY,
             "measure": {"warmup": 1, "samples": 3}}]}
        for name, content in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(json.dumps(content))

    def test_each_that_is_offered_is_written(self):
        for number, (words, for_programs, word) in enumerate(COMMANDS):
            with self.subTest(words=words):
                offered = FOR_PEOPLE | set(for_programs.split())
                listed = re.search("standard output: (.*)", self.gpubench(words[0], "--help"))[1]
                self.assertEqual(set(re.split(", | or ", listed)), offered)
                files = {name: self.folder / f"{number}.{ENDINGS[name]}" for name in offered}
                process = self.start(*words, *(f"--output={file}" for file in files.values()))
                out, err = process.communicate(timeout=300)
                self.assertIn(process.returncode, (0, 1), err)
                texts = {name: file.read_text(encoding="utf-8") for name, file in files.items()}
                self.assertEqual([name for name, text in texts.items() if not text.strip()], [])
                self.assertEqual(texts["table"], out)
                self.assertTrue(texts["markdown"].startswith("## gpubench"))
                page = Page(texts["html"]).root
                self.assertTrue(page.findtext(".//h1"))
                for text in (out, texts["markdown"], text_of(page.find(".//main"))):
                    self.assertIn(word, text)

    def test_any_other_is_refused_before_any_work(self):
        before = sorted(self.folder.rglob("*"))
        for words, for_programs, _ in COMMANDS:
            for name in {*ENDINGS, "pdf"} - FOR_PEOPLE - set(for_programs.split()):
                for flag in (f"--format={name}", f"--output=out.{ENDINGS.get(name, name)}"):
                    with self.subTest(words=words, flag=flag):
                        self.assertEqual(self.gpubench(*words, "-o", "out.txt", flag, status=2), "")
                        self.assertRegex(self.err, r"^gpubench: error: [^\n]*\(valid: [^\n]*\n$")
                        self.assertEqual(sorted(self.folder.rglob("*")), before)

    def test_another_commands_page_does_not_erase_results(self):
        both = ("-o", "out.md", "-o", "out.html")
        for words in (("plan", "suite.yaml", *ON_CPU), ("fleet", "fleet"), ("workloads",),
                      ("reproduce", "claims.yaml", "--dry-run")):
            with self.subTest(words=words):
                self.gpubench("report", "old/a.json", *both)
                _, err = self.start(*words, *both).communicate(timeout=300)
                self.assertEqual(err.count("it has results, and the new one has none"), 2)
                _, err = self.start(*words, *both).communicate(timeout=300)
                self.assertNotIn("is kept", err)
