"""Pasting a report changes none of its claims, and cutting it invents none."""

import random
import re

from sandbox import CpuTest
from test_vendor_reports import REPORTS, Reading, sample

NAMES = sorted(path.name for path in REPORTS.iterdir() if path.suffix != ".md")

PREFIXES = [
    lambda n: "",
    lambda n: "    ",
    lambda n: "\t",
    lambda n: "> ",
    lambda n: "# ",
    lambda n: "node07: ",
    lambda n: "[1,0]<stdout>:",
    lambda n: " 0: ",
    lambda n: f"{n:6}\t",
    lambda n: f"2025-03-01T10:{n // 60:02}:{n % 60:02}.{n * 7919 % 1000:03}Z ",
    lambda n: f"[{n * 1.37:12.6f}] \x1b[32mINFO\x1b[0m bench.py:88 | ",
]
LOG_LINES = ["+ module load cuda/12.4", "Sat Mar  1 10:00:00 UTC 2025", "```", "real\t0m12.345s",
             "Is 12.5 GB/s what 2 GPUs should reach?", "srun: job 4711 queued", "[WARN] fan 3: 80%"]


def decorated(text, prefix, rng):
    lines = text.splitlines()
    for _ in range(3):
        lines.insert(rng.randrange(len(lines) + 1), rng.choice(LOG_LINES))
    lines = [prefix(n) + line + rng.choice(["", "  "]) for n, line in enumerate(lines, 1)]
    ending = rng.choice(["\n", "\r\n"])
    return ending.join(rng.sample(LOG_LINES, 2) + lines + rng.sample(LOG_LINES, 2))


def meaning(claims):
    return {name: {key: value for key, value in claim.items() if key != "line"}
            for name, claim in claims.items()}


def cuts(text, rng):
    """Offsets of which most are within a figure."""
    inside = [at for found in re.finditer(r"\d+\.\d+|\d{6,}", text)
              for at in range(found.start() + 1, found.end())]
    return rng.sample(inside, 6) + rng.sample(range(len(text)), 2)


class PastedReports(Reading, CpuTest):
    def test_decoration_changes_no_claim(self):
        rng = random.Random(1)
        for name in NAMES:
            expected = meaning(self.read(sample(name)))
            self.assertTrue(expected, name)
            for prefix in rng.sample(PREFIXES, 6):
                text = decorated(sample(name), prefix, rng)
                self.assertEqual(meaning(self.read(text)), expected, text)

    def test_the_encoding_changes_no_claim(self):
        def claims(content):
            (self.folder / "report").write_bytes(content)
            return self.gpubench("reproduce", "report", "--dry-run", "--format", "csv")

        text = sample("nvbandwidth-0.8.txt")
        expected = claims(text.encode())
        for saved in (text.encode("utf-8-sig"), text.encode("utf-16"), text.encode("utf-16")[:-1],
                      text.replace("  ", " \u00a0").encode("latin-1")):
            self.assertEqual(claims(saved), expected, saved[:20])

    def test_csv_that_a_spreadsheet_saved_again(self):
        for name in ("babelstream.csv", "transferbench-1.10.csv"):
            text = sample(name)
            expected = meaning(self.read(text))
            for saved in (text.replace(",", ";").replace(".", ","),
                          re.sub(r"[^,\n]+(?=,)|(?<=,)[^,\n]+", r'"\g<0>"', text)):
                self.assertEqual(meaning(self.read(saved)), expected, saved)

    def test_several_tools_in_one_log(self):
        names = ["bandwidthtest.txt", "nvbandwidth-0.8.json", "transferbench-1.62.txt",
                 "rocm-bandwidth-test-2.6.txt", "babelstream-5.txt", "nvbandwidth-0.2.txt"]
        expected = [(claim["printed"], claim["recipes"])
                    for name in names for claim in self.read(sample(name)).values()]
        claims = self.read("".join(map(sample, names))).values()
        self.assertCountEqual([(claim["printed"], claim["recipes"]) for claim in claims], expected)

    def test_hosts_that_write_at_once(self):
        first = sample("bandwidthtest.txt")
        pairs = zip(first.splitlines(), first.replace("12.3", "3.1").splitlines())
        self.read("".join(f"node1: {one}\nnode2: {other}\n" for one, other in pairs))
        self.assertEqual(self.figures(), "11.2 12.3 6.4 239.5 11.2 3.1 6.4 239.5".split())


class CutReports(Reading, CpuTest):
    def check_part(self, whole, text):
        """A figure is the whole report's, as are its unit and recipe unless now assumed."""
        for claim in self.read(text).values():
            if re.search("/SUM$|_averages/", claim["id"]) and not claim["recipes"]:
                continue  # All that is left of its matrix.
            words = 1 if any("rates in" in each for each in claim["assumed"]) else 2
            same = [each for each in whole
                    if each["printed"].split()[:words] == claim["printed"].split()[:words]]
            self.assertTrue(same, f"{claim}\n{text}")
            if claim["recipes"] and not set(claim["assumed"]) - set(same[0]["assumed"]):
                self.assertIn(claim["recipes"], [each["recipes"] for each in same], text)

    def test_no_cut_gives_a_wrong_claim(self):
        rng = random.Random(2)
        for name in NAMES:
            text = sample(name)
            whole = list(self.read(text).values())
            for at in cuts(text, rng):
                self.check_part(whole, text[:at])
                self.check_part(whole, text[at:])

    def test_a_cut_number_is_noticed_and_those_before_it_are_kept(self):
        for name, end, kept in [("nvbandwidth-0.8.txt", "52.5", ["51.25"]),
                                ("nvbandwidth-0.8.json", '"26.2', ["26.1234"]),
                                ("bandwidthtest.txt", "\t12.", ["11.2"]),
                                ("bandwidthtest-csv.txt", "= 13", ["0.5"]),
                                ("babelstream.csv", ",9876", ["1.31234e+06"]),
                                ("rocm-bandwidth-test-2.6.txt", "26.002      26.00", ["26.002"]),
                                ("transferbench-1.15.txt", "72.5", ["71.25"]),
                                ("transferbench-1.10.csv", "Local,36.2", ["601.25"])]:
            text = sample(name)
            self.read(text[:text.index(end) + len(end)])
            self.assertEqual(self.figures(), kept)
            self.assertIn("cut short", self.notices)
