"""Results with known times, holding no more than the format's essential fields."""

import json
import math
import random

from sandbox import CpuTest, strict_json

T4 = {"id": "cuda:0", "backend": "cuda", "name": "Tesla T4", "uuid": "GPU-1", "arch": "sm_75",
      "warp_size": 32, "driver": "550", "is_gpu": True}
H100 = {**T4, "name": "NVIDIA H100", "arch": "sm_90"}


def skipped(case):
    return {**case, "status": "skipped", "reason": "too large", "reason_code": "too_large",
            "verified": False, "rounds": []}


def failed(case, code="wrong_result"):
    return {**skipped(case), "status": "failed", "reason": "it went wrong", "reason_code": code}


class MadeUpTest(CpuTest):
    def setUp(self):
        super().setUp()
        self.random = random.Random(1)
        self.stored = 0

    def case(self, size, slower=0.0, noise=0.002, rounds=5, **fields):
        times = [1e-3 * (1 + slower) * math.exp(self.random.gauss(0, noise)) for _ in range(rounds)]
        return {
            "id": f"copy/bytes={size}", "benchmark": "copy", "workload": "memcpy",
            "workload_version": 1, "device": "cuda:0", "requested": {"bytes": size},
            "params": {"bytes": size, "direction": "d2d"}, "substitutions": [],
            "measure": {"timer": "event", "cache": "cold", "launch": "stream",
                        "statistic": "median"},
            "status": "ok", "reason": None, "reason_code": None, "verified": True,
            "rounds": [{"samples": [time] * 3} for time in times],
            "work": {"payload_bytes": size, "read_bytes": size, "written_bytes": size,
                     "flop_count": 0},
            "counters": {}, "threshold": 0.03, "expectations": [], "warnings": [], **fields}

    def cases(self, count=6, **settings):
        return [self.case(size, **settings) for size in range(1, count + 1)]

    def store(self, name, cases, devices=(T4,), host="node1", **fields):
        """Each is dated a second after the last."""
        self.stored += 1
        minute, second = divmod(self.stored, 60)
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({
            "format": "gpubench-results", "version": 1, "complete": True, "name": "suite",
            "context": {"host": host, "date": f"2026-01-01T10:{minute:02}:{second:02}Z",
                        "gpubench": "0.1.0", "suite": "suite.yaml"},
            "devices": list(devices), "cases": cases, **fields}))
        return name

    def compare(self, *words, status=0):
        """Gives the cases by id, and keeps the rest as `comparison`."""
        self.comparison = strict_json(
            self.gpubench("compare", *words, "--format", "json", status=status))
        self.assertEqual(self.comparison["exit_status"], status)
        return {case["id"]: case for case in self.comparison["cases"]}

    def judge(self, base, new, *words, status=0):
        return self.compare(self.store("base.json", base), self.store("new.json", new), *words,
                            status=status)

    def notes(self, code):
        return " | ".join(note["message"] for note in self.comparison["notes"]
                          if note["code"] == code)
