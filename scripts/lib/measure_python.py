"""Measures what the harness adds to a Python call, and compares its medians with PyTorch's tools.

Run it with the Python that has PyTorch. On the CPU the peer is torch.utils.benchmark. On a GPU it
is Triton's do_bench, for the shipped examples. Exits 77 where PyTorch cannot use that device.
"""

import argparse
import importlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Json = dict[str, Any]

ABSENT = 77
EXAMPLES = Path(__file__).resolve().parents[2] / "examples/python"
FUNCTIONS = """
import torch
def nothing(x, y, z): pass
def add(x): return x + x
def softmax(x): return torch.softmax(x, -1)
def matmul(x): return x @ x
def add_plain(x): return 2 * x.double()
def softmax_plain(x): return torch.softmax(x.double(), -1)
def matmul_plain(x): return x.double() @ x.double()
"""
SIZES = {"add": 16, "softmax": 256, "matmul": 512}


def run(program: Path, suite: Path, *flags: str) -> list[Json]:
    done = subprocess.run([program, "run", suite, "--format", "json", *flags], check=True,
                          stdout=subprocess.PIPE,
                          env={**os.environ, "GPUBENCH_PYTHON": sys.executable})
    cases: list[Json] = json.loads(done.stdout)["cases"]
    return cases


def write_cpu_suite(folder: Path) -> Path:
    def buffer(name: str, size: int, role: str = "in") -> Json:
        init = {"init": "normal"} if role == "in" else {}
        return {"name": name, "type": "fp32", "shape": [size, size], "role": role, **init}

    kernels: dict[str, Json] = {"nothing": {"args": [buffer(name, 16) for name in "xyz"]}}
    for name, size in SIZES.items():
        kernels[name] = {"args": [buffer("x", size), buffer("y", size, "return")],
                         "check": {"reference": f"{name}_plain"}}
    (folder / "functions.py").write_text(FUNCTIONS)
    (folder / "suite.yaml").write_text(json.dumps({
        "measure": {"cache": "warm", "rounds": 1, "max_time": "300ms"},
        "benchmarks": [{"name": name, "workload": "kernel",
                        "kernel": {"python": "functions.py", "entry": name, **keys}}
                       for name, keys in kernels.items()]}))
    return folder / "suite.yaml"


def time_with_pytorch() -> None:
    """In a process of its own, as each of gpubench's rounds is."""
    import torch
    from torch.utils.benchmark import Timer
    names: Json = {}
    exec(FUNCTIONS, names)
    times = {"nothing": min(timeit.repeat("nothing(1, 2, 3)", globals=names, number=10**5)) / 1e5}
    for name, size in SIZES.items():
        timer = Timer(f"{name}(x)", globals={**names, "x": torch.randn(size, size)},
                      num_threads=torch.get_num_threads())
        times[name] = timer.blocked_autorange(min_run_time=0.5).median
    print(json.dumps(times))


def spread(times: list[float]) -> str:
    middle, least, most = 1e6 * statistics.median(times), 1e6 * min(times), 1e6 * max(times)
    return f"{middle:9.3f} ({least:.3f} to {most:.3f})"


def compare_on_cpu(program: Path, rounds: int) -> None:
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        suite = write_cpu_suite(Path(folder))
        for _ in range(rounds):
            ours.append({case["benchmark"]: case["seconds"]["median"]
                         for case in run(program, suite, "--device", "cpu")})
            theirs.append(json.loads(subprocess.check_output([sys.executable, __file__, "--peer"])))
    print(f"Microseconds: the median and range of {rounds} processes, in turns")
    print(f"{'':9}{'gpubench':<34}{'PyTorch, or a bare loop':<34}ratio")
    for name in ours[0]:
        mine, peers = ([times[name] for times in side] for side in (ours, theirs))
        ratio = statistics.median(mine) / statistics.median(peers)
        print(f"{name:9}{spread(mine):<34}{spread(peers):<34}{ratio:.3f}")


def example_call(case: Json) -> Callable[[], object]:
    import torch
    params = case["params"]
    is_triton = params["variant"] == "triton"
    if case["benchmark"] == "softmax":
        module = importlib.import_module("softmax")
        dtype = {"fp16": torch.float16, "bf16": torch.bfloat16}[params["dtype"]]
        x = torch.randn(params["rows"], params["columns"], dtype=dtype, device="cuda")
        return partial(module.softmax if is_triton else module.softmax_torch, x)
    module = importlib.import_module("rnn")
    hidden = params["hidden_size"]
    args = [torch.randn(params["seq_len"], params["batch"], hidden, device="cuda"),
            *(0.05 * torch.randn(shape, device="cuda")
              for shape in [(hidden, hidden), (hidden, hidden), (hidden,), (hidden,)])]
    return partial(module.rnn, *args) if is_triton else partial(
        module.rnn_torch, module.make_module(*args), *args)


def compare_on_gpu(program: Path, rounds: int) -> None:
    from triton.testing import do_bench
    sys.path.insert(0, str(EXAMPLES))
    print(f"{'events, us':>12}{'on host':>12}{'do_bench':>12}  case")
    for suite in sorted(EXAMPLES.glob("*.yaml")):
        for case in run(program, suite, "--device", "cuda:0", "--rounds", str(rounds),
                        "--set", "measure.max_time=100ms"):
            if case["workload"] != "kernel":
                continue
            peer = do_bench(example_call(case), return_mode="median") * 1e3
            on_host = case["metrics"]["host_seconds"] or float("nan")
            print(f"{case['seconds']['median'] * 1e6:12.2f}{on_host * 1e6:12.2f}{peer:12.2f}  "
                  f"{case['id']}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, help="gpubench")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        time_with_pytorch()
        return 0
    if options.program is None:
        parser.error("--program is required")
    if not all(map(importlib.util.find_spec, ("torch", "triton"))) or (
            options.device == "cuda" and not importlib.import_module("torch").cuda.is_available()):
        print(f"there is no PyTorch with Triton for the device {options.device}")
        return ABSENT
    (compare_on_cpu if options.device == "cpu" else compare_on_gpu)(options.program, options.rounds)
    return 0


if __name__ == "__main__":
    sys.exit(main())
