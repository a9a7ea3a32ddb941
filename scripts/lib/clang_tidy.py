"""Runs clang-tidy on source files, with a build's flags, in parallel and through ccache.

Most of the time for one file goes into reading headers. So where the build compiles a folder as one
unit and all of its files are named, they are joined into one text and checked at once. They are
joined rather than included, because several checks look only at the main file.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# A directive between two files lets the second include what the first did.
SEPARATOR = "#undef GPUBENCH_NEXT_FILE\n"


@dataclass
class Unit:
    sources: list[Path]
    flags: list[str]


def flags_of(command: str) -> list[str]:
    """Without the compiler, its input and output, or GCC's precompiled headers."""
    return shlex.split(re.sub(r" -include \S*cmake_pch\.hxx| -o \S+ -c .*", "", command))[1:]


def units_of(build: Path, wanted: set[Path], join: bool) -> list[Unit]:
    units = []
    flags_by_folder: dict[Path, list[str]] = {}
    unseen = set(wanted)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        sources = [Path(entry["file"])]
        if sources[0].parent.name == "Unity":
            sources = list(map(Path, re.findall(r'#include "(.*)"', sources[0].read_text())))
        flags = flags_of(entry["command"])
        flags_by_folder[sources[0].parent] = flags
        if join and unseen.issuperset(sources):
            units.append(Unit(sources, flags))
        else:
            units += [Unit([source], flags) for source in sources if source in unseen]
        unseen.difference_update(sources)
    # A file that only other builds compile takes the flags of a neighbour.
    for source in unseen:
        if source.parent not in flags_by_folder:
            sys.exit(f"{build} has no flags for {source}")
        units.append(Unit([source], flags_by_folder[source.parent]))
    return units


def place_of(line: int, sources: list[Path]) -> str:
    for source in sources:
        length = source.read_text().count("\n")
        if line <= length:
            break
        line -= length + 1
    return f"{source}:{line}"


def check(unit: Unit, work: Path, tidy: list[str]) -> bool:
    first = unit.sources[0]
    configs = [folder / ".clang-tidy" for folder in first.parents
               if folder.is_relative_to(ROOT) and (folder / ".clang-tidy").exists()]
    stamp = work / first.relative_to(ROOT).with_suffix(".passed")
    stamp.parent.mkdir(parents=True, exist_ok=True)
    main = first
    if len(unit.sources) > 1:
        main = stamp.with_name(f"joined_{first.name}")
        text = SEPARATOR.join(source.read_text() for source in unit.sources)
        # ccache does not trust a file that was written this second.
        if not main.exists() or main.read_text() != text:
            main.write_text(text)
            os.utime(main, (0, 0))
    stamp.write_text("passed")
    result = subprocess.run(
        [ROOT / "cmake/through-ccache", main, stamp, *tidy, main, "--", *unit.flags,
         f"-iquote{first.parent}", f"-Wp,-MD,{stamp}.d"],
        env={**os.environ, "CCACHE_EXTRAFILES": ":".join(map(str, configs))},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = re.sub(rf"{re.escape(str(main))}:(\d+)",
                    lambda match: place_of(int(match[1]), unit.sources), result.stdout)
    print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", output), end="", flush=True)
    return result.returncode == 0


def copy_configs(sources: set[Path], work: Path) -> None:
    """clang-tidy looks for its settings in the folders above a joined text."""
    for stale in work.rglob(".clang-tidy"):
        stale.unlink()
    for folder in {parent for source in sources for parent in source.relative_to(ROOT).parents}:
        if (ROOT / folder / ".clang-tidy").exists():
            (work / folder).mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / folder / ".clang-tidy", work / folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tidy", type=shlex.split, required=True, help="the command")
    parser.add_argument("--jobs", type=int, required=True)
    parser.add_argument("--apart", action="store_true", help="never join files")
    parser.add_argument("--flags", type=shlex.split, help="in place of the build's")
    parser.add_argument("build", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()

    sources = {source.resolve() for source in args.sources}
    units = ([Unit([source], args.flags) for source in sources] if args.flags
             else units_of(args.build, sources, not args.apart))
    # The largest first, so that no core is left idle at the end.
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))
    work = args.build / "lint"
    copy_configs(sources, work)
    with ThreadPoolExecutor(args.jobs) as pool:
        passed = list(pool.map(lambda unit: check(unit, work, args.tidy), units))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
