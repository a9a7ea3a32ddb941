"""Compares the CPU's copy and triad with likwid-bench's best kernels and the C library's memcpy.

Every rate is the bytes read plus written over the mean time of passes that run back to back, which
is how likwid-bench counts. Each turn is a fresh process.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from undisturbed import undisturbed

PASSES = 8
FINALISTS = 2
ARRAYS = {"copy": 2, "triad": 3}
# likwid-bench's `stream` is this triad; its `triad` has four arrays, and `_sp` is single precision.
LIKWID_KERNELS = {"copy": r"copy\w*", "triad": r"stream(?!_sp)\w*"}
# Student's t for a two-sided 95% interval, by degrees of freedom. The last is safe for more.
STUDENT = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179,
           2.160, 2.145, 2.131, 2.120, 2.110, 2.101, 2.093]


class RunFailed(Exception):
    pass


def output_of(command: list[str], **env: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env})
    except OSError as error:
        raise RunFailed(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode != 0:
        raise RunFailed(f"{' '.join(command)} exited with {done.returncode}\n{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Work:
    op: str
    threads: int
    array_bytes: int


@dataclass
class Contender:
    name: str
    work: Work
    rates: list[float] = field(default_factory=list, init=False)

    def measure(self) -> float:
        raise NotImplementedError

    def rate(self) -> float:
        return statistics.geometric_mean(self.rates)


@dataclass
class Likwid(Contender):
    kernel: str
    huge_pages: bool

    def measure(self) -> float:
        kilobytes = ARRAYS[self.work.op] * self.work.array_bytes // 1000
        # -W has each thread touch its share first. The tunable, from glibc 2.35 on, has malloc ask
        # for huge pages, as gpubench does.
        text = output_of(["likwid-bench", "-t", self.kernel, "-i", str(PASSES),
                          "-W", f"N:{kilobytes}kB:{self.work.threads}"],
                         GLIBC_TUNABLES=f"glibc.malloc.hugetlb={int(self.huge_pages)}")
        found = re.search(r"(?m)^MByte/s:\s+([\d.]+)$", text)
        if not found:
            raise RunFailed(f"likwid-bench gave no rate for {self.kernel}\n{text}")
        return float(found[1]) * 1e6


@dataclass
class Gpubench(Contender):
    program: str
    workload: str
    params: dict[str, object]

    def measure(self) -> float:
        params = dict(self.params, bytes=self.work.array_bytes, threads=self.work.threads)
        measure = {"rounds": 1, "cache": "warm", "warmup": 0, "samples": PASSES,
                   "launches_per_sample": 1, "statistic": "mean"}
        with tempfile.TemporaryDirectory() as folder:
            suite = Path(folder, "suite.yaml")
            suite.write_text(json.dumps({
                "measure": measure, "benchmarks": [{"workload": self.workload, "params": params}]}))
            (case,) = json.loads(output_of([self.program, "run", str(suite), "--device", "cpu",
                                            "--format", "json"]))["cases"]
        seconds: list[float] = case["rounds"][0]["samples"]
        return ARRAYS[self.work.op] * self.work.array_bytes / statistics.mean(seconds)


def likwid_finalists(work: Work) -> list[Likwid]:
    """The fastest in one try of every kernel. Those tries count for nothing else."""
    listing = output_of(["likwid-bench", "-a"])
    tried = []
    for kernel in re.findall(rf"(?m)^({LIKWID_KERNELS[work.op]}) - ", listing):
        contender = Likwid(f"likwid {kernel}, huge pages", work, kernel, huge_pages=True)
        try:
            tried.append((undisturbed(contender.measure), contender))
        except RunFailed as failure:  # As it does for instructions that this processor lacks.
            print(f"left out: {str(failure).splitlines()[0]}", file=sys.stderr)
    if not tried:
        raise RunFailed(f"none of likwid-bench's kernels for {work.op} ran")
    tried.sort(key=lambda entry: -entry[0])
    print(f"{work.op} on {work.threads}, in GB/s:",
          ", ".join(f"{each.kernel} {rate / 1e9:.1f}" for rate, each in tried), file=sys.stderr)
    return [contender for _, contender in tried[:FINALISTS]]


def ratio_with_interval(ours: list[float], theirs: list[float]) -> tuple[float, float, float]:
    """The geometric mean of the rounds' ratios, and its 95% interval."""
    logs = [math.log(a / b) for a, b in zip(ours, theirs)]
    middle = statistics.mean(logs)
    margin = (STUDENT[min(len(logs) - 1, len(STUDENT)) - 1] * statistics.stdev(logs)
              / math.sqrt(len(logs)))
    return math.exp(middle), math.exp(middle - margin), math.exp(middle + margin)


def with_interval(ours: list[float], theirs: list[float]) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*ratio_with_interval(ours, theirs))


def compare(program: str, work: Work, rounds: int, main_rounds: int) -> None:
    finalists = likwid_finalists(work)
    best = finalists[0].kernel
    ours = [Gpubench(f"stream {work.op}", work, program, "stream", {"op": work.op})]
    others: list[Contender] = [Likwid(f"likwid {best}, its own pages", work, best, False)]
    if work.op == "copy":
        ours.append(Gpubench("memcpy kernel", work, program, "memcpy", {"engine": "kernel"}))
        others.append(Gpubench("C library's memcpy, huge pages", work, program, "memcpy",
                               {"engine": "copy"}))

    order = [*finalists[:1], *ours, *finalists[1:], *others]
    for turn in range(max(rounds, main_rounds)):
        for contender in order:
            if turn < rounds or contender not in others:
                contender.rates.append(undisturbed(contender.measure))
        order.reverse()  # So that a drift favours nobody.

    for own in ours:
        for peer in [max(finalists, key=Contender.rate), *others]:
            rates = own.rates[:len(peer.rates)]
            print(f"| {own.name} | {work.threads} | {len(rates)} | "
                  f"{statistics.geometric_mean(rates) / 1e9:.1f} | {peer.name} | "
                  f"{peer.rate() / 1e9:.1f} | {with_interval(rates, peer.rates)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="measure-peers", description=__doc__, allow_abbrev=False)
    parser.add_argument("--program", required=True, help="a release build of gpubench")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--triad-rounds", type=int, default=0,
                        help="if more, the rounds against likwid-bench's best triad on all threads")
    parser.add_argument("--bytes", type=int, help="of each array; by default far out of cache")
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("an interval needs at least 2 rounds")

    devices = json.loads(output_of([arguments.program, "devices", "--format", "json"]))["devices"]
    (cpu,) = (device for device in devices if device["id"] == "cpu")
    least = max(4 * cpu["cache_bytes"], 10**6)
    if arguments.bytes is not None and arguments.bytes < least:
        parser.error(f"--bytes must be at least {least}, to be out of cache")
    # likwid-bench takes its size in thousands.
    array_bytes = math.ceil((arguments.bytes or max(least, 256 * 10**6)) / 1000) * 1000
    print(f"{cpu['name']} ({cpu['arch']}), arrays of {array_bytes} bytes\n\n"
          "| Ours | Threads | Rounds | GB/s | Peer | GB/s | Ratio (95% interval) |\n"
          + "| --- " * 7 + "|", flush=True)
    for op in ARRAYS:
        for threads in sorted({1, cpu["processors"]}):
            is_long = op == "triad" and threads == cpu["processors"]
            compare(arguments.program, Work(op, threads, array_bytes), arguments.rounds,
                    arguments.triad_rounds if is_long else 0)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(f"measure-peers: {failure}")
