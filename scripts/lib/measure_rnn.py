"""Compares the CPU's rnn_relu with oneDNN's, with the same arithmetic and packed weights.

oneDNN is timed by a program of its own. The two take turns at each shape, in fresh processes.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from measure_peers import RunFailed, output_of, ratio_with_interval, with_interval
from onednn_bare import build_loop
from undisturbed import undisturbed


class Shape(NamedTuple):
    seq_len: int
    batch: int
    hidden_size: int

    def flops(self) -> int:
        return 4 * self.seq_len * self.batch * self.hidden_size**2

    def __str__(self) -> str:
        return " x ".join(map(str, self))


@dataclass(frozen=True)
class Family:
    shapes: list[Shape]
    turns_in_round: int
    measure: dict[str, object]
    peer_sampling: list[str]  # The least samples and seconds.


FAMILIES = {
    "flaggems": Family([Shape(16, 4, 32), Shape(32, 8, 64), Shape(64, 16, 128)], 3,
                       {"max_time": "50ms"}, ["10", "0.05"]),
    "deepbench": Family([Shape(50, batch, hidden) for hidden in (1760, 2048, 2560)
                         for batch in (16, 32, 64, 128)], 1,
                        {"warmup": 0, "samples": 2}, ["2", "0"])}
DTYPES = ("fp32", "bf16")


@dataclass
class Duel:
    """The seconds of each turn at one shape, dtype and count of threads."""
    shape: Shape
    dtype: str
    threads: int
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)
    peak: float = 0

    def time_ours(self, program: str, family: Family, folder: Path) -> None:
        params = dict(self.shape._asdict(), dtype=self.dtype, threads=self.threads, impl="packed")
        suite = folder / "suite.yaml"
        suite.write_text(json.dumps({
            "measure": {"rounds": 1, "cache": "warm", **family.measure},
            "benchmarks": [{"workload": "rnn_relu", "params": params}]}))
        (case,) = json.loads(undisturbed(lambda: output_of(
            [program, "run", str(suite), "--device", "cpu", "--format", "json"])))["cases"]
        (only,) = case["rounds"]
        self.ours.append(statistics.median(only["samples"]))
        self.peak = max(self.peak, only["peak_flop_per_s"])

    def time_theirs(self, loop: str, family: Family) -> None:
        # Unbound, two of its threads may be left on one processor.
        self.theirs.append(float(undisturbed(lambda: output_of(
            [loop, *map(str, self.shape), self.dtype, *family.peer_sampling],
            OMP_NUM_THREADS=str(self.threads), OMP_PROC_BIND=str(self.threads > 1)))))

    def rate(self, seconds: list[float]) -> float:
        return self.shape.flops() / statistics.geometric_mean(seconds)


def measure(program: str, loop: str, folder: Path, family: Family, thread_counts: list[int],
            rounds: int) -> list[Duel]:
    groups = [[Duel(shape, dtype, threads) for threads in thread_counts]
              for dtype in DTYPES for shape in family.shapes]
    for turn, group in itertools.product(range(rounds * family.turns_in_round), groups):
        # Every two times that are compared are adjacent, and a drift favours nobody.
        first, *rest = group[::-1] if turn % 2 else group
        first.time_theirs(loop, family)
        first.time_ours(program, family, folder)
        for duel in rest:
            duel.time_ours(program, family, folder)
            duel.time_theirs(loop, family)
    return [duel for group in groups for duel in group]


def mean_of_each_turn(times: list[list[float]]) -> list[float]:
    return [statistics.geometric_mean(turn) for turn in zip(*times)]


def worst(pairs: list[tuple[list[float], list[float]]]) -> str:
    return with_interval(*min(pairs, key=lambda pair: ratio_with_interval(*pair)))


def summary_of(duels: list[Duel], alone: list[Duel]) -> list[object]:
    peak = max(duel.peak for duel in duels)
    shares = [[duel.rate(duel.ours) / peak for duel in duels],
              [duel.rate(duel.theirs) / peak for duel in duels]]
    return [with_interval(mean_of_each_turn([duel.theirs for duel in duels]),
                          mean_of_each_turn([duel.ours for duel in duels])),
            worst([(duel.theirs, duel.ours) for duel in duels]),
            "" if duels == alone else worst([(a.ours, b.ours) for a, b in zip(alone, duels)]),
            f"{peak / 1e9:.0f}", *(f"{min(each):.0%} to {max(each):.0%}" for each in shares),
            f"{1 / statistics.geometric_mean(shares[1]):.2f}"]


def print_table(columns: list[str], rows: list[list[object]]) -> None:
    print()
    table: list[Sequence[object]] = [columns, ["---"] * len(columns), *rows]
    for row in table:
        print("| " + " | ".join(map(str, row)) + " |")


def report(measured: dict[str, list[Duel]], thread_counts: list[int]) -> None:
    summaries: list[list[object]] = []
    details: list[list[object]] = []
    for (name, duels), dtype in itertools.product(measured.items(), DTYPES):
        by_threads = {threads: [each for each in duels if (each.dtype, each.threads)
                                == (dtype, threads)] for threads in thread_counts}
        for threads, members in by_threads.items():
            summaries.append([name, dtype, threads, *summary_of(members, by_threads[1])])
            details += [[duel.shape, dtype, threads, f"{duel.rate(duel.ours) / 1e9:.0f}",
                         f"{duel.rate(duel.theirs) / 1e9:.0f}",
                         with_interval(duel.theirs, duel.ours),
                         "" if duel is alone else with_interval(alone.ours, duel.ours)]
                        for duel, alone in zip(members, by_threads[1])]
    print_table(["Shapes", "dtype", "Threads", "Speed-up (95% interval)", "Worst shape",
                 "Worst shape over one thread", "Peak, GFLOP/s", "Ours, of peak",
                 "oneDNN, of peak", "Speed-up at peak"], summaries)
    print_table(["Steps x batch x hidden", "dtype", "Threads", "Ours, GFLOP/s", "oneDNN, GFLOP/s",
                 "Speed-up (95% interval)", "Over one thread"], details)


def main() -> None:
    parser = argparse.ArgumentParser(prog="measure-rnn", description=__doc__, allow_abbrev=False)
    parser.add_argument("--program", required=True, help="a release build of gpubench")
    parser.add_argument("--shapes", choices=list(FAMILIES))
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("an interval needs at least 2 rounds")

    devices = json.loads(output_of([arguments.program, "devices", "--format", "json"]))["devices"]
    (cpu,) = (device for device in devices if device["id"] == "cpu")
    thread_counts = sorted({1, cpu["processors"]})
    with tempfile.TemporaryDirectory() as folder:
        loop = build_loop("onednn_rnn_loop", Path(folder))
        measured = {name: measure(arguments.program, loop, Path(folder), FAMILIES[name],
                                  thread_counts, arguments.rounds)
                    for name in ([arguments.shapes] if arguments.shapes else FAMILIES)}
    print(f"{cpu['name']} ({cpu['arch']}), {arguments.rounds} rounds")
    report(measured, thread_counts)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(f"measure-rnn: {failure}")
