"""The stages, the most valuable first, and their budgets."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple

from . import peers, probes, test_programs
from .job import Job
from .record import Check, UsageError
from .sanitizer import run_sanitizer
from .suites import OWN, SHIPPED, run_suite

Action = Callable[[Job], Iterator[Check]]


class Stage(NamedTuple):
    name: str
    host_seconds: float
    card_seconds: float
    action: Action

    @property
    def budget(self) -> float:
        return self.host_seconds + self.card_seconds


def suite(path: Path, *flags: str) -> Action:
    return partial(run_suite, path, flags)


EACH_CUDNN_ALGO = ("--set", "impl=cudnn", "--rounds", "2", "--set",
                   "cudnn_algo=standard,persist_static,persist_dynamic,persist_static_small_h")

# A suite's host seconds are the CPU time of its first round, from the program host-share on an AMD
# EPYC, times its rounds; a case of cuDNN's counts as one of ours. Later rounds and more cores only
# shorten that. The other host seconds, and all the card's, are estimates. The card's are for
# starting workers, compiling, warming up and sampling on an H100.
STAGES = [
    # Name, host seconds, card seconds, action.
    Stage("doctor", 1, 15, probes.run_doctor),
    Stage("unit-tests", 5, 20, test_programs.run_unit_tests),
    Stage("e2e-tests", 5, 150, test_programs.run_end_to_end_tests),
    Stage("alarms", 1, 8, probes.check_alarms),
    Stage("mask", 1, 4, probes.check_mask),
    Stage("workers", 1, 12, probes.time_workers),
    Stage("quick", 2, 12, suite(SHIPPED / "quick.yaml")),
    Stage("memcheck", 5, 30, partial(run_sanitizer, "memcheck")),
    Stage("synccheck", 5, 25, partial(run_sanitizer, "synccheck")),
    Stage("racecheck", 5, 45, partial(run_sanitizer, "racecheck")),
    Stage("rnn", 2, 50, suite(SHIPPED / "rnn.yaml")),
    Stage("peers", 10, 50, peers.run_peers),
    Stage("gemm", 25, 35, suite(SHIPPED / "gemm.yaml", "--rounds", "1")),
    Stage("collective", 1, 10, suite(SHIPPED / "collective.yaml", "--rounds", "1")),
    Stage("python", 30, 50, peers.run_python_examples),
    Stage("deepbench-rnn", 65, 80, suite(SHIPPED / "deepbench-rnn.yaml")),
    Stage("rnn-algos", 1, 35, suite(SHIPPED / "rnn.yaml", *EACH_CUDNN_ALGO)),
    Stage("deepbench-algos", 52, 50, suite(SHIPPED / "deepbench-rnn.yaml", *EACH_CUDNN_ALGO)),
    Stage("rnn-widths", 6, 35, suite(SHIPPED / "rnn-widths.yaml", "--rounds", "2")),
    Stage("rnn-lengths", 3, 20, suite(OWN / "rnn-lengths.yaml")),
    Stage("memcpy", 2, 20, suite(SHIPPED / "memcpy.yaml")),
    Stage("memory", 16, 15, suite(SHIPPED / "memory.yaml")),
    Stage("memory-sizes", 26, 30, suite(OWN / "memory-sizes.yaml")),
    Stage("cache", 27, 25, suite(SHIPPED / "cache.yaml")),
    Stage("latency", 5, 50, suite(SHIPPED / "latency.yaml")),
    Stage("nvbandwidth", 19, 50, suite(SHIPPED / "nvbandwidth.yaml")),
    Stage("acceptance", 14, 15, suite(SHIPPED / "acceptance.yaml")),
    Stage("nvbandwidth-tool", 7, 60, peers.reproduce_nvbandwidth),
]


def all_stages() -> list[Stage]:
    """A shipped suite that has no row above still runs: last, and with a guess for a budget."""
    names = {stage.name for stage in STAGES}
    return [*STAGES, *(Stage(path.stem, 30, 30, suite(path))
                       for path in sorted(SHIPPED.glob("*.yaml")) if path.stem not in names)]


def choose_stages(patterns: str) -> list[str]:
    names = [stage.name for stage in all_stages()]
    chosen = set()
    for pattern in patterns.split(","):
        matches = {name for name in names if fnmatchcase(name, pattern.strip())}
        if not matches:
            raise UsageError(f"no stage matches '{pattern}'; they are {', '.join(names)}")
        chosen |= matches
    return [name for name in names if name in chosen]
