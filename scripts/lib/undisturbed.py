"""Keeps other programs on this machine out of a comparison. A virtual machine's neighbours stay."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
PATIENCE_SECONDS = 600
TOLERATED_SHARE = 0.08  # Of all the processors' time.
TICK = 1 / os.sysconf("SC_CLK_TCK")


def others_seconds() -> float:
    """Grows by the processor time that is not idle, the hypervisor's, ours or our children's."""
    lines = [line.split() for line in Path("/proc/stat").read_text().splitlines()
             if line.startswith("cpu")]
    idle, waiting, stolen = (int(lines[0][column]) * TICK for column in (4, 5, 8))
    return time.monotonic() * (len(lines) - 1) - idle - waiting - stolen - sum(os.times()[:4])


def watch(action: Callable[[], T]) -> tuple[T, bool]:
    """Also says whether others left the processors alone meanwhile."""
    start, before = time.monotonic(), others_seconds()
    result = action()
    offered = (time.monotonic() - start) * (os.cpu_count() or 1)
    return result, others_seconds() - before <= TOLERATED_SHARE * offered + 2 * TICK


def undisturbed(measure: Callable[[], T]) -> T:
    """Measures again if others ran meanwhile, whatever the result was."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        result, was_quiet = watch(measure)
        if was_quiet:
            return result
        print("another program ran, so that turn will be taken again", file=sys.stderr)
        while time.monotonic() < deadline and not watch(lambda: time.sleep(0.5))[1]:
            pass
    sys.exit(f"other programs kept this machine busy for {PATIENCE_SECONDS} s")
