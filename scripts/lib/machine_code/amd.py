"""Reads `llvm-objdump --disassemble`. Later families than gfx9 have other counters."""

from __future__ import annotations

import re
from pathlib import Path

from machine_code.listing import (Instruction, Kernel, Kind, Unreadable, find_tool, kind_of,
                                  output_of)

TARGET = "gfx942"
KINDS = {
    Kind.GLOBAL_LOAD: r"(global|flat|buffer)_load",
    Kind.SHARED_LOAD: r"ds_read",
    Kind.MULTIPLY_ADD: r"v_(pk_)?(fma|dot)",
    Kind.MATRIX: r"v_s?mfma",
    Kind.BARRIER: r"s_barrier",
    Kind.INDIRECT_JUMP: r"s_setpc",
}
COUNTERS = {"vmcnt": r"(global|flat|buffer|scratch)_(load|store|atomic)",
            "lgkmcnt": r"ds_|flat_|s_(buffer_)?load"}
LINE = re.compile(r"(?m)^\t(\S+)(.*?) *// ([0-9A-F]+):")


def decode(opcode: str, operands: str, address: str) -> Instruction:
    target = None
    if re.match(r"s_c?branch", opcode):
        # A signed 16-bit count of words, from the next instruction.
        words = (int(operands) + 0x8000) % 0x10000 - 0x8000
        target = int(address, 16) + 4 + 4 * words
    return Instruction(
        address=int(address, 16), opcode=opcode, kind=kind_of(opcode, KINDS),
        stall_cycles=int(operands, 0) + 1 if opcode == "s_nop" else 0, target=target,
        falls_through=opcode not in ("s_branch", "s_endpgm"),
        raises=tuple(name for name, each in COUNTERS.items() if re.match(each, opcode)),
        awaits=tuple((name, int(limit))
                     for name, limit in re.findall(r"(\w+cnt)\((\d+)\)", operands)))


def parse(listing: str, notes: str) -> list[Kernel]:
    # The keys of each kernel's metadata are in alphabetical order.
    registers = dict(re.findall(r"(?s)\.symbol: +(\S+)\.kd.*?\.vgpr_count: +(\d+)", notes))
    parts = re.split(r"(?m)^\w+ <(\S+)>:$", listing)
    texts = dict(zip(parts[1::2], parts[2::2]))
    kernels = []
    for name, count in registers.items():
        instructions = [decode(*each) for each in LINE.findall(texts.get(name, ""))]
        if not instructions or any(each.opcode.startswith((".", "<")) for each in instructions):
            raise Unreadable(f"some instructions of {name} were not understood")
        kernels.append(Kernel(name, int(count), instructions))
    return kernels


def llvm_tool(name: str) -> Path:
    return find_tool(f"GPUBENCH_{name.upper()}",
                     *(f"llvm-{name}-{version}" for version in (22, 21, 20, 19)), f"llvm-{name}")


def read(path: Path) -> list[Kernel]:
    notes = output_of(llvm_tool("readelf"), "--notes", path)
    if f"amdhsa--{TARGET}" not in notes:
        return []
    return parse(output_of(llvm_tool("objdump"), "--disassemble", path), notes)


def files_in(images: Path) -> list[Path]:
    return sorted(images.glob(f"*.{TARGET}.co"))
