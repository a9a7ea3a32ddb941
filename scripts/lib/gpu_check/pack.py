"""gpu-pack/: a build's programs and their libraries, ready for a machine with no build tools."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from .record import UsageError

ROOT = Path(__file__).resolve().parents[3]
PACK = ROOT / "gpu-pack"
MANIFEST = PACK / "manifest.json"
GPUBENCH = PACK / "bin/gpubench"
# Those for which tests/unit/CMakeLists.txt registers tests named Gpu*.
TEST_PROGRAMS = ("backends_tests", "kernels_tests", "measure_tests")
MIB = 1 << 20
# Of the pack and the source tree together, since they travel together.
MOST_BYTES = 64 * MIB
# These must be the machine's own: glibc belongs with its loader, and the driver with its kernel.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|cuda|nvidia-.*))"
                            r"\.so")


class Manifest(NamedTuple):
    commit: str
    programs_hash: str


def read_manifest() -> Manifest:
    if not MANIFEST.exists():
        raise UsageError(f"{MANIFEST} is missing; run 'scripts/check-on-gpu pack' where the "
                         "program is built")
    return Manifest(**json.loads(MANIFEST.read_text()))


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        raise UsageError(f"{command[0]} failed: {done.stdout}{done.stderr}")
    return done.stdout


def copy_program(program: Path) -> None:
    output_of("strip", "-o", PACK / "bin" / program.name, program)
    libraries = output_of("ldd", program)
    if "not found" in libraries:
        raise UsageError(f"{program} lacks a library:\n{libraries}")
    for name, path in re.findall(r"(\S+) => (/.*) \(0x", libraries):
        if not SYSTEM_LIBRARY.match(name):
            output_of("strip", "--strip-debug", "-o", PACK / "lib" / name, path)


def copy_python_host(build: Path) -> None:
    """It needs no library that the program does not."""
    library = build / "lib/gpubench/libgpubench-python.so"
    if library.exists():
        folder = PACK / "lib/gpubench"
        shutil.copytree(library.with_name("python"), folder / "python")
        output_of("strip", "-o", folder / library.name, library)


def pack(build: Path) -> None:
    programs = [build / "bin" / name for name in ("gpubench", *TEST_PROGRAMS)]
    for program in programs:
        if not program.exists():
            raise UsageError(f"{program} is missing; run scripts/test first")
    if (build / "CMakeCache.txt").exists():
        # The evidence names a commit, so the programs must not be older than it.
        print(f"bringing {build} up to date", flush=True)
        output_of("cmake", "--build", build, "--target", *(program.name for program in programs))
    commit = output_of("git", "describe", "--always", "--dirty", "--abbrev=10", "--exclude=*")
    sources = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")

    shutil.rmtree(PACK, ignore_errors=True)
    for folder in ("bin", "lib"):
        (PACK / folder).mkdir(parents=True)
    digest = hashlib.sha256()
    for program in programs:
        copy_program(program)
        digest.update((PACK / "bin" / program.name).read_bytes())
    copy_python_host(build)

    files = {*PACK.rglob("*"), *(ROOT / name for name in sources.split("\0"))}
    size = sum(file.stat().st_size for file in files if file.is_file())
    if size > MOST_BYTES:
        raise UsageError(f"{PACK} and the source tree have {size / MIB:.0f} MiB, over the limit "
                         f"of {MOST_BYTES // MIB}")
    MANIFEST.write_text(json.dumps(Manifest(commit.strip(), digest.hexdigest())._asdict()))
    print(f"packed into {PACK}: {size / MIB:.0f} MiB with the source tree. The other machine needs "
          f"{os.confstr('CS_GNU_LIBC_VERSION')} or later")
