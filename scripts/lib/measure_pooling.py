"""Compares the CPU's pooled forward with PyTorch's quantized embedding bags, which are FBGEMM's.

Both pool bags of 20 uniform rows of 128 values into fp32, from one table in huge pages, and take
successive batches.
"""

from __future__ import annotations

import argparse
import json
import mmap
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from measure_peers import RunFailed, output_of, with_interval
from undisturbed import undisturbed

DIM, BAG, BATCH = 128, 20, 2048
OPERATORS = {"int8": "byte", "int4": "4bit", "int2": "2bit"}
SAMPLES = 48


@dataclass(frozen=True)
class Size:
    name: str
    rows: int
    batches: int
    turns_in_round: int


class Peer:
    def __init__(self, dtype: str, size: Size) -> None:
        name = f"embedding_bag_{OPERATORS[dtype]}"
        rows = getattr(torch.ops.quantized, f"{name}_prepack")(torch.randn(2000, DIM))
        memory = mmap.mmap(-1, size.rows * rows.shape[1], mmap.MAP_PRIVATE)
        memory.madvise(mmap.MADV_HUGEPAGE)
        self.table = torch.frombuffer(memory, dtype=torch.uint8).view(size.rows, -1)
        self.table.view(-1, *rows.shape).copy_(rows)
        self.pool: Any = getattr(torch.ops.quantized, f"{name}_rowwise_offsets")
        self.batches = [torch.randint(size.rows, (BATCH * BAG,), dtype=torch.int32)
                        for _ in range(size.batches)]
        self.offsets = torch.arange(0, BATCH * BAG + 1, BAG, dtype=torch.int32)

    def seconds(self, threads: int) -> float:
        torch.set_num_threads(threads)
        times = []
        for turn in range(2 * SAMPLES):
            indices = self.batches[turn % len(self.batches)]
            start = time.perf_counter()
            self.pool(self.table, indices, self.offsets, include_last_offset=True)
            times.append(time.perf_counter() - start)
        return statistics.median(times[SAMPLES:])


def our_seconds(program: str, dtype: str, size: Size, threads: int) -> float:
    params = {"tables": 1, "rows": size.rows, "dim": DIM, "batch": BATCH, "bag_size": BAG,
              "batches": size.batches, "dtype": dtype, "output_dtype": "fp32", "backing": "device",
              "phase": "forward", "threads": threads}
    measure = {"rounds": 1, "warmup": SAMPLES, "samples": SAMPLES, "launches_per_sample": 1}
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        suite.write_text(json.dumps({
            "measure": measure, "benchmarks": [{"workload": "cache_lookup", "params": params}]}))
        (case,) = json.loads(output_of([program, "run", str(suite), "--device", "cpu",
                                        "--format", "json"]))["cases"]
    return float(case["seconds"]["median"])


def compare(program: str, size: Size, thread_counts: list[int], rounds: int) -> None:
    peers = {dtype: Peer(dtype, size) for dtype in OPERATORS}
    allowed = sorted(os.sched_getaffinity(0))
    for threads in thread_counts:
        # Two cores of a shared host have different neighbours, so both sides use the same.
        os.sched_setaffinity(0, allowed[-threads:])
        ours: dict[str, list[float]] = {dtype: [] for dtype in peers}
        theirs: dict[str, list[float]] = {dtype: [] for dtype in peers}
        for _ in range(rounds * size.turns_in_round):
            for dtype, peer in peers.items():
                own, other = undisturbed(lambda: (our_seconds(program, dtype, size, threads),
                                                  peer.seconds(threads)))
                ours[dtype].append(own)
                theirs[dtype].append(other)
        print(f"| {size.name} | {threads} | "
              + " | ".join(with_interval(theirs[dtype], ours[dtype]) for dtype in peers) + " |",
              flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="measure-pooling", description=__doc__)
    parser.add_argument("--program", required=True, help="a release build of gpubench")
    parser.add_argument("--rounds", type=int, default=8)
    arguments = parser.parse_args()
    if arguments.rounds < 2:
        parser.error("an interval needs at least 2 rounds")
    if "-DUSE_FBGEMM" not in torch.__config__.show():
        raise RunFailed("this PyTorch was built without FBGEMM")
    devices = json.loads(output_of([arguments.program, "devices", "--format", "json"]))["devices"]
    (cpu,) = (device for device in devices if device["id"] == "cpu")
    print(f"{cpu['name']} ({cpu['arch']}), PyTorch {torch.__version__}, "
          f"{arguments.rounds} rounds\n\n"
          "| Rows | Threads | int8 (95% interval) | int4 | int2 |\n"
          + "| --- " * 5 + "|")
    for size in (Size("2,000", 2000, 4, 25), Size("8,000,000", 8_000_000, 2 * SAMPLES, 1)):
        compare(arguments.program, size, sorted({1, cpu["processors"]}), arguments.rounds)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(f"measure-pooling: {failure}")
