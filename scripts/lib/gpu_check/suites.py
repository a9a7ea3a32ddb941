"""Runs a suite, and says which of its cases passed, failed and did not run."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from .job import SECONDS_TO_STOP, Completed, Job
from .pack import ROOT
from .record import Check, Json, counted, failed, no_time, not_run, note, passed

SHIPPED = ROOT / "configs"
OWN = Path(__file__).with_name("suites")
RESULTS = "results.json"
CPU_ONLY = ("packed", "onednn")  # The shipped suites have these too, which no card can run.
COULD_NOT_TELL = 3
# The stand-in GPU interprets PTX, so a rehearsal holds each of these parameters to its value here.
REHEARSAL_SIZES = {"bytes": 16384, "loads": 64, "seq_len": 2, "batch": 2, "hidden_size": 16,
                   "input_size": 16, "tables": 1, "rows": 300, "dim": 16, "bag_size": 4,
                   "batches": 2, "m": 16, "n": 16, "k": 32, "heat_seconds": 0, "rotate": 0}
REHEARSAL_MEASURE = {"rounds": 1, "warmup": 0, "samples": 2, "launches_per_sample": 1,
                     "cache": "warm"}


def shrink(plan: Json) -> Json:
    """A suite of the plan's cases at small sizes, less those that then coincide."""
    benchmarks: dict[str, Json] = {}
    for case in plan["cases"]:
        params = {**case["requested"], **{
            name: min(value, REHEARSAL_SIZES[name]) if isinstance(value, int)
            else REHEARSAL_SIZES[name]
            for name, value in case["params"].items() if name in REHEARSAL_SIZES}}
        rows = benchmarks.setdefault(case["benchmark"], {
            "name": case["benchmark"], "workload": case["workload"], "cases": []})["cases"]
        if params not in rows:
            rows.append(params)
    return {"name": plan["name"], "measure": REHEARSAL_MEASURE,
            "benchmarks": list(benchmarks.values())}


def measure(job: Job, suite: Path, *flags: str) -> Completed:
    """Leaves RESULTS and results.csv, unless the program could not get that far."""
    if job.is_rehearsal:
        planned = job.gpubench("plan", suite, *flags, "--device", "cuda", "-o", "plan.json")
        if (plan := job.read("plan.json")) is None:
            return planned
        suite, flags = job.folder / "small.yaml", ()
        suite.write_text(json.dumps(shrink(plan)))
    # At its own limit the program drops later rounds and saves the rest, so that comes first.
    limit = max(1, 0.9 * job.seconds_left - SECONDS_TO_STOP)
    return job.gpubench("run", suite, *flags, "--device", "cuda", "--time-limit", f"{limit:.0f}s",
                        "-o", RESULTS, "-o", "results.csv")


def warning_codes(case: Json) -> list[str]:
    return [warning["code"] for warning in case["warnings"]]


def is_sound(case: Json) -> bool:
    return case["status"] == "ok" and case["verified"] and "above_peak" not in warning_codes(case)


def judge_cases(results: Json, done: Completed) -> list[Check]:
    good: list[Json] = []
    others: dict[tuple[str, str], list[Json]] = defaultdict(list)
    for case in results["cases"]:
        if case["status"] == "skipped" and case.get("params", {}).get("impl") in CPU_ONLY:
            continue
        if case["status"] != "ok":
            others[case["status"], case["reason_code"]].append(case)
        elif not is_sound(case):
            code = "above_peak" if case["verified"] else "unverified"
            others["failed", code].append({**case, "reason": "its figure cannot be trusted"})
        else:
            good.append(case)

    checks = [passed(f"{counted(len(good), 'case')} verified")] if good else []
    for (status, code), cases in others.items():
        verdict = no_time if code == "time_limit" else not_run if status == "skipped" else failed
        checks.append(verdict(f"{counted(len(cases), 'case')}, {code}, such as {cases[0]['id']}: "
                              f"{cases[0]['reason']}"))
    # Whatever else makes the program exit other than 0, such as a missed expectation, is a failure.
    explained = any(status == "failed" and code != "time_limit" for status, code in others) or (
        done.status == COULD_NOT_TELL and (not good or any(each.out_of_time for each in checks)))
    if done.status != 0 and not explained:
        checks.append(done.failure())
    if warnings := Counter(code for case in good for code in warning_codes(case)):
        checks.append(note("warnings: " + ", ".join(
            f"{code} in {count}" for code, count in warnings.most_common())))
    return checks


def run_suite(suite: Path, flags: tuple[str, ...], job: Job) -> Iterator[Check]:
    done = measure(job, suite, *flags)
    results = job.read(RESULTS)
    yield from [done.failure()] if results is None else judge_cases(results, done)
