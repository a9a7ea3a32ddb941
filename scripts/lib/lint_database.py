"""usage: lint_database.py BUILD FOLDER

Writes the build's compile commands to FOLDER as clang-tidy needs them: one for each source file,
though the build compiles a folder at a time, and without GCC's precompiled headers.
"""

import json
import re
import sys
from pathlib import Path


def sources_of(unit: str) -> list[str]:
    if Path(unit).parent.name != "Unity":
        return [unit]
    return re.findall(r'^#include "(.*)"$', Path(unit).read_text(), flags=re.MULTILINE)


def main(build: Path, folder: Path) -> None:
    entries = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = re.sub(r" -include \S*cmake_pch\.hxx", "", entry["command"])
        entries += [{**entry, "file": source, "command": command.replace(entry["file"], source)}
                    for source in sources_of(entry["file"])]
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
