"""What a region holds. Each instruction counts once, whichever side of a branch it is on."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from machine_code.listing import Instruction, Kind
from machine_code.loops import Region


@dataclass(frozen=True)
class Counts:
    instructions: int
    stall_cycles: int
    multiply_adds: int
    matrix: int
    barriers: int
    global_loads: int
    in_flight: int
    global_waits: int
    shared_loads: int
    shared_waits: int


def follow_loads(region: Region, kind: Kind) -> tuple[int, int]:
    """The most loads of that kind in flight, and how many instructions wait for any."""
    # For each counter, the loads that each of its increments stands for, the oldest first.
    pending: dict[str, list[int]] = defaultdict(list)
    uncounted = 0

    def finish(instruction: Instruction) -> bool:
        finished = 0
        for counter, limit in instruction.awaits:
            while len(pending[counter]) > limit:
                finished += pending[counter].pop(0)
        return finished > 0

    most = waits = 0
    # A loop's second turn may wait for the loads of its first.
    for _ in range(2 if region.depth > 0 else 1):
        waits = 0
        for each in region.instructions:
            waits += finish(each)
            uncounted += each.kind is kind
            # A load that raises no counter is covered by the next that does, or by the commit of a
            # group of asynchronous copies.
            covers = each.kind is kind or (each.opcode == "LDGDEPBAR" and kind is Kind.GLOBAL_LOAD)
            for counter in each.raises:
                pending[counter].append(uncounted if covers else 0)
                uncounted = 0 if covers else uncounted
            most = max(most, uncounted + sum(sum(loads) for loads in pending.values()))
    return most, waits


def count(region: Region) -> Counts:
    kinds = Counter(each.kind for each in region.instructions)
    in_flight, global_waits = follow_loads(region, Kind.GLOBAL_LOAD)
    return Counts(
        instructions=len(region.instructions),
        stall_cycles=sum(each.stall_cycles for each in region.instructions),
        multiply_adds=kinds[Kind.MULTIPLY_ADD], matrix=kinds[Kind.MATRIX],
        barriers=kinds[Kind.BARRIER], global_loads=kinds[Kind.GLOBAL_LOAD], in_flight=in_flight,
        global_waits=global_waits, shared_loads=kinds[Kind.SHARED_LOAD],
        shared_waits=follow_loads(region, Kind.SHARED_LOAD)[1])
