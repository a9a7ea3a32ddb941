"""Builds the programs that time oneDNN outside gpubench."""

from __future__ import annotations

import os
from pathlib import Path

from measure_peers import output_of


def build_loop(name: str, folder: Path) -> str:
    """Compiles NAME.cpp against the oneDNN that GPUBENCH_ONEDNN_LIBRARY names."""
    onednn = Path(os.environ["GPUBENCH_ONEDNN_LIBRARY"]).parents[1]
    program = str(folder / name)
    output_of(["c++", "-std=c++20", "-O2", f"-I{onednn}/include", f"-L{onednn}/lib",
               str(Path(__file__).with_name(f"{name}.cpp")), "-ldnnl", "-o", program])
    return program
