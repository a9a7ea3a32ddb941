"""Times PyTorch at the shapes in gpubench's results, and prints both times side by side.

usage: python3 torch_peer.py RESULTS.json...
Exits 77 where there is no PyTorch with CUDA.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

ABSENT = 77

try:
    import torch
except ImportError as problem:
    print(f"PyTorch cannot be imported: {problem}")
    sys.exit(ABSENT)

Json = dict[str, Any]
Work = Callable[[], object]

TOTAL_SECONDS = 50.0
CASE_SECONDS = 0.25
MIN_SAMPLES = 5
MAX_SAMPLES = 50
# Long enough, at any clock of up to 3 GHz, to keep the device busy for a second.
CYCLES_PER_SECOND = 3e9
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


class NoPeer(Exception):
    """PyTorch has nothing that does the same work."""


def prepare_rnn(params: Json) -> tuple[Work, str]:
    if params["skip_input"]:
        raise NoPeer("torch.nn.RNN cannot skip the input projection")
    place = {"device": "cuda", "dtype": DTYPES[params["dtype"]]}
    names = ("input_size", "hidden_size", "num_layers", "bias", "batch_first", "bidirectional")
    rnn = torch.nn.RNN(nonlinearity="relu", **{name: params[name] for name in names}, **place)
    rnn.eval().flatten_parameters()
    outer = ("batch", "seq_len") if params["batch_first"] else ("seq_len", "batch")
    inputs = torch.randn(*(params[name] for name in outer), params["input_size"], **place)
    # Made here, or each call would pay for a tensor of zeros.
    state = torch.zeros_like(rnn(inputs)[1])
    engine = "cuDNN" if torch.backends.cudnn.is_acceptable(inputs) else "perhaps not cuDNN"
    return lambda: rnn(inputs, state), f"nn.RNN, {engine}"


def prepare_copy(params: Json) -> tuple[Work, str]:
    if params["direction"] not in ("h2d", "d2h", "d2d"):
        raise NoPeer("only copies to, from and within one device are compared")

    def allocate(side: str) -> Any:
        if side == "d":
            return torch.ones(params["bytes"], dtype=torch.uint8, device="cuda")
        pinned = params["host_memory"] == "pinned"
        return torch.ones(params["bytes"], dtype=torch.uint8, pin_memory=pinned)

    source, target = (allocate(side) for side in params["direction"].split("2"))
    return lambda: target.copy_(source, non_blocking=True), "Tensor.copy_"


PEERS = {"rnn_relu": prepare_rnn, "memcpy": prepare_copy}


def median_seconds(work: Work, flush: Work, launches: int, blocks_host: bool) -> float:
    """Times one launch with events, as gpubench does, leaving out the cost of submitting it."""
    def submit() -> None:
        for _ in range(launches):
            work()

    submit()
    torch.cuda.synchronize()
    before = time.perf_counter()
    submit()
    # A delay holds the stream until the sample is queued. A call that waits for the stream would
    # wait for the delay as well, and then queue its work late.
    delay = 0.0 if blocks_host else min(2 * (time.perf_counter() - before) + 1e-3, 0.1)

    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    samples: list[float] = []
    deadline = time.monotonic() + CASE_SECONDS
    while len(samples) < (MAX_SAMPLES if time.monotonic() < deadline else MIN_SAMPLES):
        flush()
        torch.cuda._sleep(int(delay * CYCLES_PER_SECOND))
        start.record()
        submit()
        end.record()
        end.synchronize()
        samples.append(start.elapsed_time(end) / 1e3 / launches)
    return statistics.median(samples)


def compare(case: Json, evict: Work) -> str:
    params, measure = case["params"], case["measure"]
    work, peer = PEERS[case["workload"]](params)
    launches = measure.get("launches_per_sample")
    theirs = median_seconds(
        work, flush=evict if measure["cache"] == "cold" else lambda: None,
        launches=launches if isinstance(launches, int) else 1,
        blocks_host=params.get("host_memory") == "pageable" and params["direction"] != "d2d")
    ours = case["seconds"]["median"]
    return (f"{ours * 1e6:12.2f} {theirs * 1e6:12.2f} {ours / theirs:8.2f}  {case['id']} "
            f"({peer}; {measure['cache']}; ours by {measure['launch']} launch)")


def comparable_cases(paths: list[str]) -> Iterator[Json]:
    for path in paths:
        with open(path, encoding="utf-8") as file:
            cases = json.load(file)["cases"]
        yield from (case for case in cases if case["workload"] in PEERS
                    and case["status"] == "ok" and case["device"] == "cuda:0")


def main(paths: list[str]) -> int:
    if not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} finds no CUDA device")
        return ABSENT
    cases = list(comparable_cases(paths))
    if not cases:
        print("the results have no case to compare")
        return ABSENT
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False  # Our fp32 is not rounded to TF32.
    # Reading, unlike writing, leaves no dirty lines for the sample to write back.
    evict = torch.ones(2 * torch.cuda.get_device_properties(0).L2_cache_size // 4,
                       device="cuda").sum

    print(f"PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}, "
          f"{torch.cuda.get_device_name(0)}. Medians; PyTorch's come from one process.")
    print(f"{'ours, us':>12} {'PyTorch, us':>12} {'ratio':>8}  case")
    deadline = time.monotonic() + TOTAL_SECONDS
    status = 0
    for case in cases:
        try:
            if time.monotonic() > deadline:
                raise NoPeer("out of time")
            print(compare(case, evict), flush=True)
        except NoPeer as reason:
            print(f"{'not run':>34}  {case['id']}: {reason}")
        except RuntimeError as error:
            print(f"{'FAILED':>34}  {case['id']}: {error}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
