"""Markdown, JUnit XML and the HTML report, read as their consumers read them."""

import html
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import made_up_runs as made
from sandbox import CpuTest, ENGINE_COPY

# Whatever these would do if they were not text, "evil" is in it.
HOSTILE = ("<img src=//evil.invalid/x onerror=evil()></style></title><evil>\" evil='1' ]]> &evil; "
           "@evil :evil: [evil](//evil.invalid) www.evil.invalid a|evil \\|evil `evil ``` **evil** "
           "\n# evil\x01\uffff")
OUTPUTS = ["-o", "out.md", "-o", "out.xml", "-o", "out.html"]
VOID_TAGS = {"meta", "img", "wbr"}


class Page(HTMLParser):
    """Makes a tree of HTML in which every element is closed, in order."""

    def __init__(self, text):
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.builder.start("document", {})
        self.feed(text)
        self.root = self.builder.end("document")

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag in VOID_TAGS:
            self.builder.end(tag)

    def handle_endtag(self, tag):
        if tag not in VOID_TAGS:
            assert self.builder.end(tag).tag == tag, f"</{tag}> closes something else"

    def handle_data(self, data):
        self.builder.data(data)


def text_of(element):
    return "".join(element.itertext())


def share(element, attribute):
    return float(element.get(attribute).rstrip("%")) / 100


class Reports:
    """Mixed into a test: renders all three formats, and parses them."""

    def store(self, name, run):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(json.dumps(run))

    def render(self, *words, status=0):
        self.gpubench(*words, *OUTPUTS, status=status)
        self.markdown = (self.folder / "out.md").read_text(encoding="utf-8")
        self.junit = ElementTree.parse(self.folder / "out.xml").getroot()
        self.page = Page((self.folder / "out.html").read_text(encoding="utf-8")).root

    def report(self, run):
        self.store("run.json", run)
        self.render("report", "run.json")

    def compare(self, base, new, *words, status):
        self.store("base.json", made.run(base))
        self.store("new.json", made.run(new, day=2))
        self.render("compare", "base.json", "new.json", *words, status=status)

    def compare_hostile(self):
        """Every text that a file can hold is hostile, in every section."""
        def run(day, slowdown):
            cases = made.every_chart(day, slowdown, name=HOSTILE)
            cases += [made.copy("sweep", {"bytes": size, HOSTILE: HOSTILE + end}, 1e9, day=day,
                                warnings=[{"code": "throttled", "message": HOSTILE}])
                      for size in (1024, 4096) for end in "ab"]
            cases += [made.not_run("skip", "skipped", "unsupported", HOSTILE),
                      made.case("x" * 300, {}, 1e-3, day=day)]
            if slowdown > 1:
                cases.append(made.not_run("fail", "failed", "crash", HOSTILE))
            return made.run(cases, day, gpus=4, name=HOSTILE, host=HOSTILE,
                            device={"name": HOSTILE, "driver": HOSTILE, "notices": [HOSTILE]})
        for day in (1, 2, 3):
            self.store(f"base/{day}\udcff<evil>.json", run(day, 1))
        self.store("new.json", run(4, 1.5))
        self.render("compare", "base", "new.json", "--format", "markdown", status=5)

    def section(self, name):
        return self.page.find(f".//section[@id='{name}']")

    def outcomes(self):
        """Each testcase's name and element, once the totals are seen to agree with them."""
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            for element in (self.junit, *self.junit):
                self.assertEqual(int(element.get(attribute)), len(element.findall(f".//{tag}")))
        return {case.get("name"): "".join(each.tag for each in case if each.tag != "system-out")
                for case in self.junit.iter("testcase")}


class ReportedVerdicts(Reports, CpuTest):
    def test_a_run_writes_all_three(self):
        self.suite(ENGINE_COPY)
        self.render("run", "suite.yaml", *self.device_flags)
        self.assertRegex(self.markdown, r"(?s)^## gpubench: Passed\n.*B/s \|.*\| verified")
        self.assertEqual(self.outcomes(), {"engine/bytes=1MiB": ""})
        self.assertEqual(self.page.findtext(".//h1"), "Passed")

    def test_a_missed_expectation_is_a_failure(self):
        self.suite({**ENGINE_COPY, "expect": {"time": "< 1 ns"}})
        self.render("run", "suite.yaml", *self.device_flags, status=1)
        self.assertEqual(self.outcomes(), {"engine/bytes=1MiB": "failure"})
        for text in (self.markdown, text_of(self.section("problems"))):
            self.assertRegex(text, "missed expectation.*1 ns is expected")

    def test_each_verdict_has_its_place(self):
        skip = made.not_run("skip", "skipped", "unsupported", "needs a peer")
        names = ("same", "slow", "slower", "broken", "other")
        base = [made.case(name, {}, 1e-3) for name in (*names, "gone")]
        noisy = made.case("noisy", {}, 1e-3, noise=0.4)
        new = [made.case("same", {}, 1e-3), made.case("slow", {}, 1.2e-3),
               made.case("slower", {}, 1.5e-3), made.not_run("broken", "failed", "crash", "SIGBUS"),
               made.case("other", {}, 1e-3, workload_version=2)]
        self.compare([*base, skip, noisy], [*new, skip, noisy], "--must-resolve", "10%", status=5)
        self.assertEqual(self.outcomes(), {
            "same": "", "slow": "failure", "slower": "failure", "noisy": "failure",
            "broken": "error", "other": "error", "gone": "error", "skip": "skipped"})
        self.assertRegex(self.junit.findtext(".//testcase[@name='slow']/failure"),
                         r"(?s)\+20\.0%.*rerun: gpubench run .*slow")
        shown, folded = self.markdown.split("<summary>1 unchanged case</summary>")
        self.assertRegex(shown, r"(?s)^## gpubench: A case failed\n.*```sh\ngpubench run "
                                r".*\| `broken`.*\| `slower`.*\+50\.0%.*\| `slow`")
        self.assertIn("needs a peer", folded.split("</details>")[1])
        self.assertEqual(("`same`" in shown, "`same`" in folded), (False, True))
        problems = [each.text for each in self.section("problems").iter("b")]
        self.assertEqual(problems[:3], ["broken", "slower", "slow"])

    def test_a_run_that_did_not_pass_is_never_green(self):
        for run in (made.run([made.case("fine", {}, 1e-3)], complete=False),
                    made.run([made.not_run("skip", "skipped", "unsupported", "no")])):
            self.report(run)
            self.assertEqual(self.outcomes()["verdict"], "error")
            self.assertEqual(self.page.findtext(".//h1"), "Could not tell")

    def test_a_case_that_the_gate_left_out_is_not_red(self):
        cases = [made.case("fine", {}, 1e-3), made.not_run("broken", "failed", "crash", "SIGBUS")]
        self.compare(cases, cases, "--filter", "fine", status=0)
        self.assertNotIn("error", self.outcomes().values())

    def test_another_tools_data_is_not_called_verified(self):
        self.report({"context": {"date": "2026-03-01T02:00:00+00:00", "num_cpus": 2},
                     "benchmarks": [{"name": "BM_copy/8", "iterations": 9, "real_time": time,
                                     "cpu_time": time, "time_unit": "ns"} for time in (5, 6, 7)]})
        for text in (self.markdown, text_of(self.junit), text_of(self.page.find(".//body"))):
            self.assertIn("Google Benchmark, in one process", text)
            self.assertNotRegex(text, "verified|Passed|cold|95% CI")

    def test_ten_thousand_cases_fit_and_what_is_left_out_is_counted(self):
        def cases(seconds):
            rounds = made.case("many", {}, seconds)["rounds"]
            brief = [{"samples": each["samples"][:2]} for each in rounds]
            one = made.case("many", {}, seconds, rounds=brief)
            return [{**one, "id": f"many/n={n}", "params": {"n": n}, "requested": {"n": n}}
                    for n in range(1, 10_001)]
        self.compare(cases(1e-3), cases(2e-3), status=1)
        self.assertLess(len(self.markdown), 65_536)
        left_out = int(re.search(r"Left out.* (\d+) compared cases", self.markdown)[1])
        self.assertEqual(self.markdown.count("| `many/n=") + left_out, 10_000)
        self.assertEqual(self.markdown.count("```sh"), 10)
        self.assertIn("9990 rerun commands", self.markdown)
        self.assertEqual(len(self.outcomes()), 10_000)
        self.assertIn("Showing the worst 40 of 10000", text_of(self.section("comparison")))
        self.assertIn("80 of 10000 points", text_of(self.section("scaling")))
        self.assertLess((self.folder / "out.html").stat().st_size, 4e6)


class Charts(Reports, CpuTest):
    def test_bandwidth_and_its_peak_share_a_way_of_counting(self):
        self.report(made.run([made.copy("copy", {"bytes": size}, rate, peak=320e9)
                              for size, rate in ((1024, 50e9), (4096, 100e9), (16384, 150e9))]))
        chart = self.section("bandwidth")
        ticks = {each.text: share(each, each.get("class")) for each in chart.iter("text")
                 if each.get("class") in "xy"}
        places = [(share(each, "x"), share(each, "y")) for each in chart.findall(".//svg[title]")]
        self.assertEqual(places, [(ticks[x], ticks[y]) for x, y in (
            ("1 KiB", "50 GB/s"), ("4 KiB", "100 GB/s"), ("16 KiB", "150 GB/s"))])
        self.assertEqual(chart.findtext(".//text[@class='level']"), "memory peak 160 GB/s")
        self.assertAlmostEqual(share(chart.find(".//line[@class='level']"), "y1"),
                               ticks["0"] + 1.6 * (ticks["100 GB/s"] - ticks["0"]))

    def test_the_data_chooses_the_charts(self):
        self.report(made.run(made.every_chart(), gpus=4))
        self.assertIn("chase/bytes=8192: 25.0 ns", text_of(self.section("latency")))
        rows = [[text_of(cell) for cell in row] for row in self.section("pairs").iter("tr")]
        self.assertEqual(rows[1][0], "from sender")
        self.assertEqual(rows[5], ["cuda:3", "13.0 GB/s", "13.0 GB/s", "40.0 GB/s", ""])
        bars = self.section("speedups").findall(".//rect")[:3]
        self.assertEqual([bar.get("class") for bar in bars], ["bar", "bar", "bar hollow"])
        self.assertAlmostEqual(share(bars[1], "width") / share(bars[0], "width"), 2, places=2)
        self.assertIn("bf16 -> fp16, substituted", text_of(self.section("speedups")))
        self.assertEqual(len(self.section("samples").find(".//figure").findall(".//rect")), 5)
        self.assertIsNone(self.section("trends"))

    def test_a_trend_leaves_out_another_device_model(self):
        for day, model in ((1, "T4"), (2, "H100"), (3, "T4")):
            self.store(f"runs/{day}.json", made.run([made.case("one", {}, day * 1e-3)], day,
                                                    device={"name": model}))
        self.render("report", "runs")
        self.assertEqual([each.text for each in self.section("trends").iter("title")],
                         ["2026-03-01T02:00:00Z: 1.00 ms", "2026-03-03T02:00:00Z: 3.00 ms"])
        self.assertEqual(len(self.junit), 3)


class HostileNamesInReports(Reports, CpuTest):
    def test_stay_text(self):
        self.compare_hostile()
        spelled = HOSTILE.replace("\n", "\\n").replace("\x01\uffff", "\\x01\\uffff")
        self.assertEqual(self.junit[0].get("hostname"), spelled)
        self.assertEqual(self.outcomes()[f"{spelled}/dtype=fp32/hidden=256"], "failure")

        for name in ("problems", "comparison", "trends", "bandwidth", "speedups", "samples",
                     "warnings", "results", "context"):
            self.assertIn(spelled, text_of(self.section(name)), name)
        for element in self.page.iter():
            self.assertNotIn(element.tag, ("evil", "img", "script", "link"))
            self.assertFalse({"evil", "src", "onerror"} & set(element.attrib))
            self.assertRegex(element.get("href", "#a"), r"^#\w+$")

        blocks = re.sub(r"(?m)^(`{3,})sh\n.*\n\1$", "", self.markdown)
        self.assertIn("evil", blocks)
        self.assertNotIn("evil", re.sub(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)", "", blocks))
        tables = re.findall(r"(?m)(?:^\|.*\n)+", blocks)
        self.assertEqual(len(tables), 2)
        for table in tables:
            bars = {len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}
            self.assertEqual(len(bars), 1)


# Loads the report into a frame as wide as a phone, and writes down what became of it.
PROBE = """<iframe src="out.html" style="width: 390px; border: 0"></iframe><pre></pre>
<script>onload = () => {
  const frame = frames[0], root = frame.document.documentElement;
  root.querySelectorAll("details").forEach(each => each.open = true);
  document.querySelector("pre").textContent = JSON.stringify({
    tags: [...root.querySelectorAll("*")].map(each => each.localName),
    requests: frame.performance.getEntriesByType("resource").map(each => each.name),
    overflow: root.scrollWidth - root.clientWidth,
    background: frame.getComputedStyle(frame.document.body).backgroundColor});
}</script>"""


class SlowRenderers(Reports, CpuTest):
    """Chromium, and GitHub's own Markdown parser."""

    def output_of(self, program, *words):
        if not shutil.which(program):
            self.skipTest(f"{program} is not installed")
        return subprocess.run([program, *words], cwd=self.folder, capture_output=True, check=True,
                              encoding="utf-8", timeout=300).stdout

    def probe(self, *flags):
        (self.folder / "probe.html").write_text(PROBE)
        dom = self.output_of(
            "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom",
            "--allow-file-access-from-files", "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={self.folder}/profile",
            "--enable-logging", f"--log-file={self.folder}/console.log", *flags,
            (self.folder / "probe.html").as_uri())
        # What the page asks for and its policy refuses shows only here.
        self.assertNotIn("Content Security Policy", (self.folder / "console.log").read_text())
        return json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))

    def test_chromium(self):
        self.compare_hostile()
        light = self.probe()
        self.assertEqual(light["requests"], [])
        self.assertEqual(light["tags"], [each.tag for each in self.page.find("html").iter()][1:])
        self.assertEqual(light["overflow"], 0)
        dark = self.probe("--blink-settings=preferredColorScheme=0")
        red = [int(re.search(r"\d+", each["background"])[0]) for each in (light, dark)]
        self.assertGreater(red[0], red[1] + 128)

    def test_github_markdown(self):
        self.compare_hostile()
        page = Page(self.output_of("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink",
                                   "-e", "strikethrough", "out.md")).root
        self.assertIn(r"a|evil \\x7cevil", text_of(page.find(".//table")))
        self.assertIn("**regressed**", self.markdown)
        self.assertIn("regressed", [each.text for each in page.findall(".//td/strong")])
        for element in page.iter():
            self.assertNotIn(element.tag, ("a", "img", "evil", "em", "h1"))
            self.assertNotIn("evil", element.tail or "")
            if element.tag != "code":
                self.assertNotIn("evil", element.text or "")


class CsvControls(CpuTest):
    def test_they_are_spelled_out_in_every_csv(self):
        name, shown = "a\x1b[2J\r\n\t\x9b\u202eb", r"a\x1b[2J\x0d\n\x09\u009b\u202eb"
        (self.folder / "in.json").write_text(
            json.dumps({"benchmarks": [{"name": name, "real_time": 5}]}))
        (self.folder / "in.yaml").write_text("kind: measurement\nfigures: " + json.dumps(
            [{"name": "n", "label": name, "value": "1 ms", "why_not_rerun": "none"}]))
        for column, words in (("id", ["report", "in.json"]),
                              ("id", ["compare", "in.json", "in.json"]),
                              ("label", ["reproduce", "in.yaml", "--dry-run"])):
            self.start(*words, "-o", "out.csv").communicate(timeout=60)
            self.assertEqual([row[column] for row in self.rows()], [shown], words)
            (self.folder / "out.csv").unlink()


class ToolVersions(CpuTest):
    def test_a_change_of_convention_is_no_regression(self):
        for version, time in (("v1.8.5", 125), ("v1.9.1", 1000), ("v0.0.0", 125)):
            rows = [{"name": "a/threads:8", "real_time": time * (1 + step / 1000)}
                    for step in range(5)]
            (self.folder / version).write_text(
                json.dumps({"context": {"library_version": version}, "benchmarks": rows}))
        self.assertIn("1 unchanged", self.gpubench("compare", "v1.8.5", "v1.9.1"))
        self.assertRegex(self.gpubench("compare", "v0.0.0", "v1.9.1", status=3),
                         "incomparable.*v0.0.0.*1.9.0")
