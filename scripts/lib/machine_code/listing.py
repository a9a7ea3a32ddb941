"""A kernel's instructions, in terms that both vendors share."""

from __future__ import annotations

import enum
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


class Unreadable(Exception):
    """A tool is missing, or its output is not what this package knows."""


class Kind(enum.Enum):
    GLOBAL_LOAD = enum.auto()
    SHARED_LOAD = enum.auto()
    MULTIPLY_ADD = enum.auto()
    MATRIX = enum.auto()
    BARRIER = enum.auto()
    INDIRECT_JUMP = enum.auto()
    OTHER = enum.auto()


@dataclass(frozen=True)
class Instruction:
    address: int
    opcode: str
    kind: Kind
    stall_cycles: int
    target: int | None  # Of a branch.
    falls_through: bool
    # The hardware counts unfinished work. An instruction may raise some counters, and may first
    # wait until others have fallen to a limit.
    raises: tuple[str, ...]
    awaits: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Kernel:
    name: str
    registers: int
    instructions: list[Instruction]


def kind_of(opcode: str, patterns: dict[Kind, str]) -> Kind:
    return next((kind for kind, each in patterns.items() if re.match(each, opcode)), Kind.OTHER)


def find_tool(variable: str, *names: str) -> Path:
    """The program that the variable names, or else the first of those on PATH."""
    for name in [os.environ[variable]] if os.environ.get(variable) else names:
        if found := shutil.which(name):
            return Path(found)
    raise Unreadable(f"{names[-1]} was not found; set {variable} to its path")


def output_of(tool: Path, *arguments: str | Path) -> str:
    # cuobjdump looks for nvdisasm on PATH.
    path = os.pathsep.join([str(tool.parent), os.environ.get("PATH", "")])
    done = subprocess.run([tool, *arguments], capture_output=True, text=True,
                          env={**os.environ, "PATH": path})
    if done.returncode != 0:
        raise Unreadable(f"{tool.name} failed: {done.stderr.strip()}")
    return done.stdout
