"""Imports users' modules. One worker may meet several of the same name, as of two checkouts."""

import importlib.util
import os
import sys
import sysconfig
from dataclasses import dataclass
from importlib import machinery
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .failures import Refusal

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
OURS = Path(__file__).resolve().parent.parent


def is_users(path: str) -> bool:
    """It is not part of Python, of an installed package or of gpubench."""
    real = Path(path).resolve()
    return not ({"site-packages", "dist-packages"} & set(real.parts)
                or real.is_relative_to(STANDARD_LIBRARY) or real.is_relative_to(OURS))


@dataclass(frozen=True)
class Target:
    """A suite's `python`."""

    name: str
    file: str | None
    folders: tuple[str, ...]  # These go first on the module search path.

    @staticmethod
    def parse(request: dict[str, Any]) -> "Target":
        if request["folder"]:
            return Target(request["path"], None, (*request["include"], request["folder"]))
        file = Path(os.path.abspath(request["path"]))
        root, parts = file.parent, [file.stem]
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            root, parts = root.parent, [root.name, *parts]
        folders = dict.fromkeys((str(root), str(file.parent), *request["include"]))
        return Target(".".join(parts).removesuffix(".__init__"), str(file), tuple(folders))

    @property
    def top_name(self) -> str:
        return self.name.partition(".")[0]


class SourceOnlyLoader(machinery.SourceFileLoader):
    """Cached bytecode passes for current after an edit within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def find_in_users_folder(folder: str) -> machinery.FileFinder:
    if not os.path.isdir(folder) or not is_users(folder):
        raise ImportError(folder)
    return machinery.FileFinder(
        folder, (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (SourceOnlyLoader, machinery.SOURCE_SUFFIXES))


def location_of(spec: machinery.ModuleSpec | None) -> str | None:
    if spec is None:
        return None
    first = spec.origin or next(iter(spec.submodule_search_locations or []), None)
    return os.path.realpath(first) if first else None


class SearchPath:
    def __init__(self) -> None:
        self.folders: tuple[str, ...] = ()
        self.usual: list[str] | None = None
        self.paths: dict[tuple[str, ...], list[str]] = {}  # A module may add to its own.
        self.set_aside: dict[tuple[str, str], dict[str, ModuleType]] = {}

    def switch_to(self, folders: tuple[str, ...]) -> None:
        if self.usual is None:
            self.usual = list(sys.path)
            sys.path_hooks.insert(0, find_in_users_folder)
            sys.path_importer_cache.clear()
        elif folders == self.folders:
            return
        before = self.paths[self.folders] = list(sys.path)
        self.folders = folders
        sys.path[:] = self.paths.get(folders, [*folders, *self.usual])
        changed = list(set(before) ^ set(sys.path) | set(folders))
        names = {name.partition(".")[0] for name in sys.modules} | {n for n, _ in self.set_aside}
        for name in names - sys.stdlib_module_names - {"__main__", __package__}:
            if machinery.PathFinder.find_spec(name, changed):
                self.resolve_again(name)

    def resolve_again(self, name: str) -> None:
        loaded = location_of(getattr(sys.modules.get(name), "__spec__", None))
        own = {each: sys.modules.pop(each) for each in list(sys.modules)
               if each.partition(".")[0] == name}
        if loaded:
            self.set_aside[name, loaded] = own
        if wanted := location_of(importlib.util.find_spec(name)):
            sys.modules.update(self.set_aside.pop((name, wanted), {}))


search_path = SearchPath()
by_location: dict[str, ModuleType] = {}


def can_be_named(target: Target) -> bool:
    """`import` would not find select.py, which is also Python's, or ops.v2.py."""
    return (target.file is None or target.file.endswith(".py") and "." not in Path(target.file).stem
            and target.top_name not in sys.stdlib_module_names)


def import_target(target: Target) -> ModuleType:
    search_path.switch_to(target.folders)
    if target.file is None or can_be_named(target):
        module = importlib.import_module(target.name)
        if target.file and not os.path.samefile(module.__file__ or os.sep, target.file):
            raise Refusal("bad_launch", f"'{target.file}' is hidden by '{module.__file__}', which "
                                        "has the same name as a module; rename one")
        return module
    if target.file not in by_location:
        name = f"gpubench_file_{len(by_location)}"
        loader = SourceOnlyLoader(name, target.file)
        spec = importlib.util.spec_from_file_location(name, target.file, loader=loader)
        assert spec is not None
        module = importlib.util.module_from_spec(spec)
        by_location[target.file] = sys.modules[name] = module
        loader.exec_module(module)
    return by_location[target.file]


def loaded_files() -> dict[str, str]:
    """By the names of their modules. A lazy module must not be asked for an attribute."""
    files = {name: object.__getattribute__(module, "__dict__").get("__file__")
             for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}
    return {name: file for name, file in files.items() if isinstance(file, str)}
