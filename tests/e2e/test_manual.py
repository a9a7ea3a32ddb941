"""The shipped suites, and the manual's commands and links as they are written."""

import json
import os
import re
import shlex
import shutil
import subprocess

from made_up_fleet import host
from sandbox import ENGINE_COPY, GPUBENCH, ROOT, CpuTest, StandInTest

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def commands_in(page):
    """Of gpubench, in indented blocks and in tables. Those with a placeholder are left out."""
    text = page.read_text()
    lines = re.findall(r"^    ((?:srun .*? |mpirun .*? |build/bin/)?gpubench .*)", text, re.M)
    lines += re.findall(r"`(gpubench [^`]*)`", text)
    return [line for line in lines if not re.search(r"\b[A-Z]{3,}\b", line.split(" # ")[0])]


class ShippedSuites(CpuTest):
    def test_each_is_found_by_name_and_can_be_planned(self):
        for path in ROOT.glob("configs/*.yaml"):
            for gpus in ("h100,h100", "mi300x,mi300x", "t4,t4"):
                plan = json.loads(self.gpubench("plan", path.stem, "--assume", gpus,
                                                "--format", "json"))
                self.assertIn("ok", {case["status"] for case in plan["cases"]}, path)

    def test_a_file_comes_first_and_a_mistake_is_named(self):
        self.suite(ENGINE_COPY)
        (self.folder / "suite.yaml").rename(self.folder / "quick")
        self.assertIn("1 case:", self.gpubench("plan", "quick"))
        self.gpubench("plan", "quikc", status=2)
        self.assertIn("did you mean 'quick'", self.err)
        self.gpubench("plan", "memory.yaml", status=2)


class Manual(CpuTest):
    def test_links_lead_somewhere(self):
        def anchors(page):
            titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
            return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

        for page in PAGES:
            for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page}: {path}")
                if anchor:
                    self.assertIn(anchor, anchors(target), f"{page}: {path}")

    def test_the_man_page_has_every_flag(self):
        page = self.gpubench("--generate", "man").replace("\\-", "-")
        for command in re.findall(r"^  (\w+) ", self.gpubench("--help"), re.M):
            section = page.split(f".SS {command}\n")[1].split(".SS")[0]
            for flag in re.findall(r"^  (?:-\w,)?(--[a-z-]+)", self.gpubench(command, "-h"), re.M):
                self.assertTrue(flag in section or flag == "--help", (command, flag))

    def test_completion_in_bash(self):
        (self.folder / "completion").write_text(self.gpubench("--generate", "bash"))
        for line, offered in [("fl", "fleet"), ("run qu", "quick"), ("run compl", "completion"),
                              ("run quick --conc", "--concurrent"), ("fleet --conc", ""),
                              ("plan x --timer g", "globaltimer")]:
            words = ["gpubench", *line.split()]
            script = (f"source completion; COMP_WORDS=({' '.join(words)}); "
                      f"COMP_CWORD={len(words) - 1}; _gpubench gpubench {words[-1]} {words[-2]}; "
                      'echo "${COMPREPLY[@]}"')
            self.assertEqual(subprocess.run(["bash", "-c", script], cwd=self.folder, text=True,
                                            capture_output=True).stdout.strip(), offered)


class ManualCommands(StandInTest):
    """Each runs in a folder that has the files that the manual speaks of."""

    environment = {**StandInTest.environment, "devices": "h100,h100"}
    # The stand-in takes minutes for what a GPU does in seconds, so these are only planned.
    LARGE = re.compile(r"\b(run|tune) (quick|acceptance|memory|configs/|examples/)")

    def setUp(self):
        super().setUp()
        for name in ("configs", "examples"):
            (self.folder / name).symlink_to(ROOT / name)
        self.suite({**ENGINE_COPY, "params": {"bytes": ["4KiB", "8KiB", "16KiB", "32KiB"]}})
        for name in ("old", "results"):
            (self.folder / name).mkdir()
        shutil.copy(self.folder / "suite.yaml", self.folder / "old")
        (self.folder / "old/gpubench").symlink_to(GPUBENCH)
        self.gpubench("run", "suite.yaml", "-o", "results.json")
        self.gpubench("accept", "results.json", "--into", "baselines")
        self.gpubench("run", "suite.yaml", "-o", "results.json")  # Not the accepted one.
        for name in "abc":
            (self.folder / f"results/{name}.json").write_text(json.dumps(host(name)))
        (self.folder / "hosts.txt").write_text("a\nb\nc\n")
        (self.folder / "tuned.json").touch()
        shutil.copy(ROOT / "tests/data/results/nvbench.json", self.folder)
        shutil.copy(next(ROOT.glob("tests/data/reports/*nvbandwidth*.txt")),
                    self.folder / "nvbandwidth.txt")

    def as_runnable(self, line):
        words = shlex.split(re.sub(r"^.*?gpubench ", "", line), comments=True)
        if words[0] == "reproduce" and len(words) > 1:
            return [*words, "--dry-run"]
        if words[0] == "profile":  # It finds its one case, which needs a GPU.
            self.gpubench(*words[:2], "--device", "cpu", *words[2:], status=3)
            self.assertIn("cannot run", self.err)
            return ["plan", words[1]]
        if not self.LARGE.search(line):
            return words
        # The whole command is parsed first, and then finds nothing to measure.
        self.gpubench(*words, "--filter", "no case", status=3)
        self.assertIn("leave no case", self.err)
        return ["plan", words[1]]

    def test_they_run_as_written(self):
        done = 0
        for page in PAGES:
            for line in dict.fromkeys(commands_in(page)):
                needs_operand = re.fullmatch(
                    r"gpubench (run|report|tune|fleet|compare|profile)", line)
                if needs_operand or "sycl" in line or line == "gpubench doctor":
                    continue
                with self.subTest(page=os.path.relpath(page, ROOT), line=line):
                    self.gpubench(*self.as_runnable(line))
                    done += 1
        self.assertGreater(done, 25)
