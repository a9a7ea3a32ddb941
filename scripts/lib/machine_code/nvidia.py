"""Reads `cuobjdump -sass`."""

from __future__ import annotations

import re
from pathlib import Path

from machine_code.listing import (Instruction, Kernel, Kind, Unreadable, find_tool, kind_of,
                                  output_of)

TARGET = "sm_90"
KINDS = {
    Kind.GLOBAL_LOAD: r"(LDG|LD|LDGSTS)\b",  # LD takes any address; ours are all global.
    Kind.SHARED_LOAD: r"(LDS|LDSM)\b",
    Kind.MULTIPLY_ADD: r"(FFMA|DFMA|HFMA2)\b",
    Kind.MATRIX: r"[A-Z]+MMA\b",
    Kind.BARRIER: r"BAR\b",
    Kind.INDIRECT_JUMP: r"(BRXU?|JMXU?)\b",
}
LINES = re.compile(r"/\*([0-9a-f]{4,})\*/ +(@\S+ +)?([^\s;]+)([^;]*); +/\* 0x\w{16} \*/\n"
                   r" +/\* 0x(\w{16}) \*/")
SCOREBOARDS = 6


def decode(address: str, guard: str, opcode: str, operands: str, second_word: str) -> Instruction:
    # From bit 41: 4 bits of stall cycles, 1 to yield, 3 for the scoreboard that guards the result,
    # 3 for the one that guards the operands, and a mask of those to wait for.
    control = int(second_word, 16) >> 41
    result = control >> 5 & 7
    awaits = [(f"SB{each}", 0) for each in range(SCOREBOARDS) if control >> (11 + each) & 1]
    if opcode == "DEPBAR.LE":
        scoreboard, limit = operands.split(",")[:2]
        awaits.append((scoreboard.strip(), int(limit, 16)))
    # BRA.DIV leads to a copy of the code for a warp that has diverged, which is left out.
    jumps = re.match(r"BRA(?!\.DIV)|CALL\.REL", opcode)
    ends = re.match(r"BRA|EXIT|RET", opcode) and not guard and "," not in operands
    return Instruction(
        address=int(address, 16), opcode=opcode,
        # The assembler also loads constants with an HFMA2 of zeros.
        kind=Kind.OTHER if "-RZ, RZ" in operands else kind_of(opcode, KINDS),
        stall_cycles=control & 15, target=int(operands.split()[-1], 16) if jumps else None,
        falls_through=not ends, raises=(f"SB{result}",) if result < SCOREBOARDS else (),
        awaits=tuple(awaits))


def parse(listing: str, usage: str) -> list[Kernel]:
    registers = dict(re.findall(r"Function (\S+):\s+REG:(\d+)", usage))
    parts = re.split(r"Function : (\S+)", listing)
    kernels = []
    for name, text in zip(parts[1::2], parts[2::2]):
        instructions = [decode(*each) for each in LINES.findall(text)]
        addresses = [each.address for each in instructions]
        if not addresses or addresses != list(range(0, 16 * len(addresses), 16)):
            raise Unreadable(f"some instructions of {name} were not understood")
        if name not in registers:
            raise Unreadable(f"cuobjdump gave no count of registers for {name}")
        kernels.append(Kernel(name, int(registers[name]), instructions))
    return kernels


def read(path: Path) -> list[Kernel]:
    tool = find_tool("GPUBENCH_CUOBJDUMP", "cuobjdump")
    listing, usage = (output_of(tool, part, "-arch", TARGET, path)
                      for part in ("-sass", "-res-usage"))
    return parse(listing, usage) if re.search(rf"code for {TARGET}\b", listing) else []


def files_in(images: Path) -> list[Path]:
    return sorted(images.glob("*.fatbin"))
