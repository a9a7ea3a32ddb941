"""Compares the CPU's gemm with oneDNN's, and oneDNN through gpubench with oneDNN in a bare loop."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure_peers import RunFailed, output_of, ratio_with_interval
from onednn_bare import build_loop

Json = dict[str, Any]

DTYPES = ["fp32", "bf16"]
SIDES = [512, 1024, 2048, 4096]
LOOP_SECONDS = 0.3


def measure(program: str, folder: Path, params: Json, **settings: object) -> list[Json]:
    suite = folder / "suite.yaml"
    suite.write_text(json.dumps({"measure": settings, "benchmarks": [
        {"workload": "gemm", "params": {"threads": "all", **params}}]}))
    cases: list[Json] = json.loads(output_of(
        [program, "run", str(suite), "--device", "cpu", "--format", "json"]))["cases"]
    return cases


def compare_kernels(program: str, folder: Path, rounds: int) -> None:
    print("| dtype | m, n and k | Ours, GFLOP/s | Of peak | Ratio to oneDNN (95% interval) |\n"
          + "| --- " * 5 + "|")
    cases = measure(program, folder, {"dtype": DTYPES, "m": SIDES, "impl": ["builtin", "onednn"]},
                    rounds=rounds, max_time="500ms")
    for case in sorted((each for each in cases if "speedup" in each),
                       key=lambda each: DTYPES.index(each["params"]["dtype"])):
        figures, ratio = case["metrics"], case["speedup"]
        print(f"| {case['params']['dtype']} | {case['params']['m']} | "
              f"{figures['flop_per_s'] / 1e9:.0f} | {figures['share_of_peak']:.0%} | "
              f"{ratio['ratio']:.2f} ({ratio['ci_low']:.2f} to {ratio['ci_high']:.2f}) |")


def compare_with_loop(program: str, folder: Path, pairs: int) -> None:
    loop = build_loop("onednn_loop", folder)
    print("\n| dtype | m, n and k | oneDNN's time in gpubench over a bare loop's "
          f"({pairs} pairs) |\n" + "| --- " * 3 + "|")
    for dtype, side in zip(DTYPES, SIDES):
        inside, bare = [], []
        for _ in range(pairs):
            (case,) = measure(program, folder, {"dtype": dtype, "m": side, "impl": "onednn"},
                              rounds=1, warmup=1, precision="0.01%", max_time=f"{LOOP_SECONDS}s")
            inside.append(case["seconds"]["median"])
            bare.append(float(output_of([loop, str(side), dtype, str(LOOP_SECONDS)])))
        ratio, low, high = ratio_with_interval(inside, bare)
        print(f"| {dtype} | {side} | {ratio:.3f} ({low:.3f} to {high:.3f}) |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--program", required=True, help="a release build of gpubench")
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare_kernels(arguments.program, Path(folder), arguments.rounds)
        compare_with_loop(arguments.program, Path(folder), 8 * arguments.rounds)


if __name__ == "__main__":
    try:
        main()
    except RunFailed as failure:
        sys.exit(f"measure_gemm: {failure}")
