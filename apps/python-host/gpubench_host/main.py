"""Loads gpubench's library into this interpreter, and hands the process over to it."""

import ctypes
import json
import re
import sys
from pathlib import Path

from . import function  # noqa: F401  (the library looks it up, when our folder is off the path)
from .failures import Refusal
from .modules import Target
from .scan import files_of

ANSWER_DESCRIPTOR = 3


def release_of(library: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", library.resolve().name)]


def load(library: str, own_runtime: str) -> ctypes.PyDLL:
    """A process has one runtime of each name, and a conda environment's packages need its own."""
    folder = Path(sys.base_prefix, "lib")
    runtimes = [path for path in (folder / "libstdc++.so.6", Path(own_runtime)) if path.is_file()]
    if runtimes:
        ctypes.CDLL(str(max(runtimes, key=release_of)))
    if (folder / "libgomp.so.1").is_file():
        ctypes.CDLL(str(folder / "libgomp.so.1"))
    return ctypes.PyDLL(library)


def answer_scan(request: str) -> None:
    answer: dict[str, object]
    try:
        answer = {"files": files_of(Target.parse(json.loads(request)))}
    except Refusal as refusal:
        answer = {"error": str(refusal)}
    with open(ANSWER_DESCRIPTOR, "w", encoding="utf-8") as out:
        json.dump(answer, out)


def run(library: str, own_runtime: str, command: str, argument: str = "") -> int:
    del sys.argv[1:]  # A user's module may parse them as it is imported.
    serve = load(library, own_runtime).gpubench_serve
    if command == "scan":
        answer_scan(argument)
        return 0
    return int(serve(argument.encode(errors="surrogateescape") if argument else None))
