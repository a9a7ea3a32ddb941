"""Our figures beside those of PyTorch and nvbandwidth."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator

from .job import Job
from .pack import GPUBENCH, ROOT
from .record import Check, Json, counted, failed, no_time, not_run, passed
from .suites import OWN, RESULTS, run_suite

PYTORCH_TIMES = "pytorch.json"
PYTORCH_ABSENT = 77


def judge_pytorch(times: Json) -> Iterator[Check]:
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for case in times["cases"]:
        groups[case["status"], case["reason"]].append(case["id"])
    for (status, reason), ids in groups.items():
        cases = f"PyTorch {times['version']}: {counted(len(ids), 'case')}"
        if status == "ok":
            yield passed(f"{cases} timed")
        else:
            verdict = {"skipped": not_run, "no_time": no_time, "failed": failed}[status]
            yield verdict(f"{cases}, such as {ids[0]}: {reason}")


def run_peers(job: Job) -> Iterator[Check]:
    """It measures its own suite, so that all three figures come from one card at one time."""
    yield from run_suite(OWN / "peers.yaml", (), job)
    if job.read(RESULTS) is None:
        yield not_run("PyTorch: there are no results to compare")
        return
    # Without our libraries, whose libstdc++ and libgomp may be older than PyTorch's.
    done = job.run(sys.executable, "-B", ROOT / "scripts/lib/torch_peer.py", RESULTS,
                   "--output", PYTORCH_TIMES, "--seconds", f"{0.8 * job.seconds_left:.0f}",
                   "--device", "cpu" if job.is_rehearsal else "cuda", packed_libraries=False)
    if done.status == PYTORCH_ABSENT:
        yield not_run(done.last_line)
    elif (times := job.read(PYTORCH_TIMES)) is None:
        yield failed(f"PyTorch: {done.failure().detail}")
    else:
        (job.folder / "pytorch.txt").write_text(done.output, encoding="utf-8")
        yield from judge_pytorch(times)


def run_python_examples(job: Job) -> Iterator[Check]:
    """gpubench verifies and times them, and then Triton's do_bench times the same calls."""
    done = job.run(sys.executable, "-B", ROOT / "scripts/lib/measure_python.py", "--program",
                   GPUBENCH, "--device", "cuda", "--rounds", "1")
    if done.status == PYTORCH_ABSENT:
        yield not_run(done.last_line)
    elif done.status != 0:
        yield done.failure()
    else:
        (job.folder / "do_bench.txt").write_text(done.output, encoding="utf-8")
        yield passed("the Python examples verified, and were timed beside do_bench")


def reproduce_nvbandwidth(job: Job) -> Iterator[Check]:
    program = shutil.which("nvbandwidth")
    if program is None:
        yield not_run("there is no nvbandwidth on the path")
        return
    done = job.run(program, packed_libraries=False)
    (job.folder / "nvbandwidth.txt").write_text(done.output, encoding="utf-8")
    if done.status != 0:
        yield failed(f"nvbandwidth: {done.failure().detail}")
        return
    done = job.gpubench("reproduce", "nvbandwidth.txt", "--rounds", "1", "--tolerance", "1%",
                        *(["--set", "bytes=16KiB"] if job.is_rehearsal else []),
                        "-o", "nvbandwidth.md", "-o", "claims.json")
    claims = (job.read("claims.json") or {}).get("claims", [])
    groups: dict[str, list[str]] = defaultdict(list)
    for claim in claims:
        groups[claim["verdict"]].append(claim["id"])
    for word, ids in groups.items():
        verdict = {"met": passed, "exceeds": passed, "not_run": not_run}.get(word, failed)
        yield verdict(f"{counted(len(ids), 'figure')} of nvbandwidth's: {word}, such as {ids[0]}")
    if not claims or done.status not in (0, 1, 3):
        yield done.failure()
