"""Finds the files that a target may import, without running any of them."""

import ast
import importlib.util
import sys
import warnings
from collections.abc import Iterator
from importlib import machinery
from pathlib import Path

from .failures import Refusal
from .modules import Target, is_users, search_path

SUFFIXES = [*machinery.EXTENSION_SUFFIXES, *machinery.SOURCE_SUFFIXES]


def files_on_the_way(name: str) -> Iterator[tuple[str, Path | None]]:
    """For a.b.c, those of a, a.b and a.b.c, as far as they exist. A namespace has none."""
    so_far, *parts = name.split(".")
    if not so_far or so_far in sys.stdlib_module_names or so_far == "__main__":
        return
    spec = importlib.util.find_spec(so_far)
    if spec is None:
        return
    yield so_far, Path(spec.origin) if spec.origin and spec.has_location else None
    folders = [Path(folder) for folder in spec.submodule_search_locations or []]
    for part in parts:
        files = [folder / f"{stem}{suffix}" for folder in folders
                 for stem in (f"{part}/__init__", part) for suffix in SUFFIXES]
        file = next(filter(Path.is_file, files), None)
        folders = [folder / part for folder in folders if (folder / part).is_dir()]
        if file is None and not folders:
            return
        so_far += f".{part}"
        yield so_far, file


def imported_by(name: str, file: Path) -> Iterator[str]:
    """Also in functions and false branches. Importing the file will report a syntax error."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError, OSError, RecursionError):
        return
    package = name.split(".") if file.stem == "__init__" else name.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[:len(package) + 1 - node.level] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*base, node.module, alias.name]))


def files_of(target: Target) -> list[str]:
    """The target's own file comes first. Of installed packages, only the target's is included."""
    search_path.switch_to(target.folders)
    steps = dict(files_on_the_way(target.name))
    if target.file is not None:
        own: Path | None = Path(target.file)
    elif target.name in steps:
        own = steps[target.name]
    else:
        raise Refusal("bad_launch", f"{sys.executable} finds no module '{target.name}'; the name "
                                    "of a file must end in .py")
    if own is None:
        raise Refusal("bad_launch", f"'{target.name}' is a folder without __init__.py")
    if target.file is None and not is_users(str(own)):
        top = steps[target.top_name] or own
        package = sorted(top.parent.rglob("*.py")) if top.stem == "__init__" else []
        return [str(file) for file in dict.fromkeys([own, *package])]

    found = {own.resolve(): own}
    wanted = [target.name, *imported_by(target.name, own)]
    asked: set[str] = set()
    for name in wanted:
        if name in asked:
            continue
        asked.add(name)
        for module, file in files_on_the_way(name):
            if file is None or file.resolve() in found or not is_users(str(file)):
                continue
            found[file.resolve()] = file
            if file.suffix == ".py":
                wanted.extend(imported_by(module, file))
    return [str(file) for file in found.values()]
