"""Times PyTorch at the shapes in gpubench's results, and prints both times side by side.

Exits 1 if PyTorch failed at a case, and 77 where there is no PyTorch for the device.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

ABSENT = 77
STARTED = time.monotonic()

try:
    import torch
except (ImportError, OSError) as problem:
    print(f"PyTorch cannot be imported: {problem}")
    sys.exit(ABSENT)

Json = dict[str, Any]
Work = Callable[[], object]

CASE_SECONDS = 0.25
MIN_SAMPLES = 5
MAX_SAMPLES = 50
# Long enough, at any clock of up to 3 GHz, to keep the device busy for a second.
CYCLES_PER_SECOND = 3e9
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


class NoPeer(Exception):
    """PyTorch has nothing that does the same work."""


class Peer(NamedTuple):
    work: Work
    call: str
    blocks_host: bool = False


def require(params: Json, **allowed: tuple[object, ...]) -> None:
    for name, values in allowed.items():
        if params[name] not in values:
            raise NoPeer(f"PyTorch is not compared with {name}={params[name]}")


def prepare_rnn(params: Json, device: str) -> Peer:
    require(params, skip_input=(False,), dtype=tuple(DTYPES))
    place: Json = {"device": device, "dtype": DTYPES[params["dtype"]]}
    names = ("input_size", "hidden_size", "num_layers", "bias", "batch_first", "bidirectional")
    rnn = torch.nn.RNN(nonlinearity="relu", **{name: params[name] for name in names}, **place)
    rnn.eval().flatten_parameters()
    outer = ("batch", "seq_len") if params["batch_first"] else ("seq_len", "batch")
    inputs = torch.randn(*(params[name] for name in outer), params["input_size"], **place)
    # Made here, or each call would pay for a tensor of zeros.
    state = (torch.rand_like if params["has_h0"] else torch.zeros_like)(rnn(inputs)[1])
    # flatten_parameters passes over bf16, so cuDNN then needs the weights copied at every call.
    is_flat = len({weight.untyped_storage().data_ptr() for weight in rnn.parameters()}) == 1
    return Peer(lambda: rnn(inputs, state), f"nn.RNN{'' if is_flat else ', weights not flat'}")


def prepare_copy(params: Json, device: str) -> Peer:
    require(params, direction=("h2d", "d2h", "d2d"), host_memory=("pinned", "pageable"),
            bidirectional=(False,), pattern=("single",), mode=("async",))
    pinned = params["host_memory"] == "pinned"

    def allocate(side: str) -> Any:
        if side == "d":
            return torch.ones(params["bytes"], dtype=torch.uint8, device=device)
        return torch.ones(params["bytes"], dtype=torch.uint8, pin_memory=pinned and device != "cpu")

    source, target = (allocate(side) for side in params["direction"].split("2"))
    return Peer(lambda: target.copy_(source, non_blocking=True), "Tensor.copy_",
                blocks_host=not pinned and params["direction"] != "d2d")


def prepare_fill(params: Json, device: str) -> Peer:
    require(params, mode=("async",))
    target = torch.empty(params["bytes"], dtype=torch.uint8, device=device)
    return Peer(lambda: target.fill_(1), "Tensor.fill_")


def prepare_product(params: Json, device: str) -> Peer:
    require(params, layout=("tn",), batch=(1,), beta=(0,), pattern=("normal",), dtype=tuple(DTYPES))
    place: Json = {"device": device, "dtype": DTYPES[params["dtype"]]}
    left, right = (torch.randn(params[side], params["k"], **place) for side in "nm")
    product = torch.empty(params["n"], params["m"], **place)
    return Peer(lambda: torch.mm(left, right.t(), out=product), "torch.mm")


PEERS = {"rnn_relu": prepare_rnn, "memcpy": prepare_copy, "memset": prepare_fill,
         "gemm": prepare_product}


def time_on_host(work: Work) -> float:
    before = time.perf_counter()
    work()
    return time.perf_counter() - before


def event_timer(submit: Work, blocks_host: bool) -> Callable[[], float]:
    """Times with events, as gpubench does, leaving out the cost of submitting."""
    torch.cuda.synchronize()
    # A delay holds the stream until the sample is queued. A call that waits for the stream would
    # wait for the delay as well, and then queue its work late.
    delay = 0.0 if blocks_host else min(2 * time_on_host(submit) + 1e-3, 0.1)
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))

    def sample() -> float:
        torch.cuda._sleep(int(delay * CYCLES_PER_SECOND))
        start.record()
        submit()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3

    return sample


def median_seconds(peer: Peer, measure: Json, device: str, evict: Work) -> float:
    """Of one launch, with gpubench's batching and cache state."""
    batched = measure.get("launches_per_sample")
    launches = batched if isinstance(batched, int) else 1

    def submit() -> None:
        for _ in range(launches):
            peer.work()

    submit()
    sample = (event_timer(submit, peer.blocks_host) if device == "cuda"
              else lambda: time_on_host(submit))
    samples: list[float] = []
    deadline = time.monotonic() + CASE_SECONDS
    while len(samples) < (MAX_SAMPLES if time.monotonic() < deadline else MIN_SAMPLES):
        if measure["cache"] == "cold":
            evict()
        samples.append(sample() / launches)
    return statistics.median(samples)


def comparable_cases(paths: list[Path]) -> Iterator[Json]:
    for path in paths:
        yield from (case for case in json.loads(path.read_text(encoding="utf-8"))["cases"]
                    if case["workload"] in PEERS and case["status"] == "ok"
                    and case["device"] == "cuda:0" and case["params"].get("impl") != "cudnn")


def compare(case: Json, device: str, evict: Work, deadline: float) -> Json:
    if time.monotonic() > deadline:
        return {"status": "no_time", "reason": "out of time"}
    try:
        peer = PEERS[case["workload"]](case["params"], device)
        return {"status": "ok", "reason": "", "call": peer.call,
                "seconds": median_seconds(peer, case["measure"], device, evict)}
    except NoPeer as reason:
        return {"status": "skipped", "reason": str(reason)}
    except RuntimeError as error:
        return {"status": "failed", "reason": str(error).partition("\n")[0]}


def describe(case: Json, row: Json) -> str:
    if row["status"] != "ok":
        verdict = "FAILED" if row["status"] == "failed" else "not run"
        return f"{verdict:>34}  {case['id']}: {row['reason']}"
    ours, theirs = case["seconds"]["median"], row["seconds"]
    return (f"{ours * 1e6:12.2f} {theirs * 1e6:12.2f} {ours / theirs:8.2f}  {case['id']} "
            f"({row['call']}; {case['measure']['cache']})")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, help="also writes PyTorch's times, as JSON")
    parser.add_argument("--seconds", type=float, default=50, help="after which no case starts")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda",
                        help="cpu only rehearses this program")
    arguments = parser.parse_args()
    device = arguments.device
    if device == "cuda" and not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} finds no CUDA device")
        return ABSENT
    cases = list(comparable_cases(arguments.results))
    if not cases:
        print("the results have no case to compare with PyTorch")
        return ABSENT
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False  # Our fp32 is not rounded to TF32.
    place, cache_bytes = "the CPU", 0
    if device == "cuda":
        card = torch.cuda.get_device_properties(0)
        place = f"{card.name}, cuDNN {torch.backends.cudnn.version()}"
        cache_bytes = card.L2_cache_size
    # Reading, unlike writing, leaves no dirty lines for the sample to write back.
    evict = torch.ones(2 * cache_bytes // 4, dtype=torch.float32, device=device).sum

    print(f"PyTorch {torch.__version__} on {place}. Medians; PyTorch's come from one process.")
    print(f"{'ours, us':>12} {'PyTorch, us':>12} {'ratio':>8}  case")
    rows = []
    for case in cases:
        rows.append({"id": case["id"], **compare(case, device, evict, STARTED + arguments.seconds)})
        print(describe(case, rows[-1]), flush=True)
    if arguments.output:
        arguments.output.write_text(json.dumps({"version": torch.__version__, "cases": rows}))
    return int(any(row["status"] == "failed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
