"""Prints a table of counts for each target's kernels. scripts/count-instructions has the usage."""

from __future__ import annotations

import argparse
import dataclasses
import re
import sys
from pathlib import Path

from machine_code import amd, nvidia
from machine_code.counts import Counts, count
from machine_code.listing import Kernel, Unreadable
from machine_code.loops import hot_loop, regions_of

VENDORS = {nvidia.TARGET: nvidia, amd.TARGET: amd}
TARGET_OF_SUFFIX = {".fatbin": nvidia.TARGET, ".cubin": nvidia.TARGET, ".co": amd.TARGET}
COLUMNS = ["Kernel", "Part", "Registers",
           *(each.name.replace("_", " ").capitalize() for each in dataclasses.fields(Counts))]


def kernels_in(path: Path, target: str) -> list[Kernel]:
    vendor = VENDORS[target]
    if path.is_dir():
        return [each for file in vendor.files_in(path / "images") for each in vendor.read(file)]
    if path.suffix not in TARGET_OF_SUFFIX or not path.exists():
        raise Unreadable(f"{path} is not a build folder, or a .fatbin, .cubin or .co file")
    return list(vendor.read(path)) if TARGET_OF_SUFFIX[path.suffix] == target else []


def rows_of(kernel: Kernel, all_loops: bool) -> list[list[object]]:
    try:
        regions = regions_of(kernel)
    except Unreadable as reason:
        return [[kernel.name, f"not known: {reason}", kernel.registers]]
    rows: list[list[object]] = [
        [kernel.name, "whole", kernel.registers, *dataclasses.astuple(count(regions[0]))]]
    hot = hot_loop(regions)
    for loop in regions[1:]:
        if loop is hot or all_loops:
            part = "hot loop" if loop is hot else "loop"
            if all_loops:
                part += f" at {loop.instructions[0].address:#x}, depth {loop.depth}"
            rows.append([kernel.name, part, "", *dataclasses.astuple(count(loop))])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(prog="count-instructions")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--all-loops", action="store_true")
    parser.add_argument("--kernels", default="", metavar="REGEX")
    parser.add_argument("--target", choices=VENDORS)
    arguments = parser.parse_args()
    wanted = re.compile(arguments.kernels)
    targets = [arguments.target] if arguments.target else list(VENDORS)
    found = {target: [each for path in arguments.paths for each in kernels_in(path, target)
                      if wanted.search(each.name)] for target in targets}
    if not any(found.values()):
        raise Unreadable(f"no such kernel was found for {' or '.join(targets)}")
    print("These are counts from machine code, not times.")
    for target, kernels in found.items():
        print(f"\n{target}: {len(kernels)} kernels\n")
        rows = [row for kernel in sorted(kernels, key=lambda each: each.name)
                for row in rows_of(kernel, arguments.all_loops)]
        if rows:
            print(f"| {' | '.join(COLUMNS)} |\n{'| --- ' * len(COLUMNS)}|")
        for row in rows:
            print(f"| {' | '.join(str(cell) for cell in row)} |")


if __name__ == "__main__":
    try:
        main()
    except (Unreadable, re.error) as failure:
        sys.exit(f"count-instructions: {failure}")
