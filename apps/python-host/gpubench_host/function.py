"""One of a user's functions, as kernels/user_kernel/python drives it. Values cross as JSON."""

import functools
import inspect
import json
import os
import platform
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import metadata
from typing import Any

from . import dlpack
from .dlpack import Layout
from .failures import Refusal, explain, report
from .frameworks import choose_framework
from .modules import Target, import_target, is_users, loaded_files, search_path
from .streams import HOST, Place, lend_stream

__all__ = ["Function", "explain"]

DEVICE_TYPES = {"cpu": dlpack.CPU, "cuda": dlpack.CUDA, "hip": dlpack.ROCM}
# Their versions are recorded wherever they are loaded.
FRAMEWORKS = ("torch", "triton", "numpy", "cupy", "jax", "numba", "tilelang", "flashinfer",
              "flag_gems", "helion", "cutlass")

# A module is imported once in a worker, whichever of a target's cases comes first.
imported_for: dict[Target, dict[str, str]] = {}


def version_of(name: str) -> str:
    try:
        return str(vars(sys.modules[name]).get("__version__") or metadata.version(name))
    except metadata.PackageNotFoundError:
        return "unknown"


def keywords_of(function: Callable[..., object], positional: int) -> tuple[set[str], bool]:
    """The names that it takes after so many arguments, and whether it takes any other."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # Functions written in C often have no signature.
        return set(), False
    names = {each.name for index, each in enumerate(parameters)
             if each.kind is each.KEYWORD_ONLY
             or (each.kind is each.POSITIONAL_OR_KEYWORD and index >= positional)}
    return names, any(each.kind is each.VAR_KEYWORD for each in parameters)


class Function:
    def __init__(self, request: str) -> None:
        self.request = json.loads(request)
        self.target = Target.parse(self.request)
        self.is_reference: bool = self.request["is_reference"]
        self.device = Place((DEVICE_TYPES[self.request["backend"]], self.request["index"]),
                            self.request["stream"])
        self.passed: set[str] = set()
        self.held: list[object] = []
        self.views: list[object] = []

        # Before the user's folder is on the path, where a copy.py would break its import.
        search_path.switch_to(())
        self.framework = choose_framework(self.request["arrays"], self.device, self.is_reference)
        self.framework.release_cached_memory()
        self.lacking = [name for name in self.request["dtypes"]
                        if not self.framework.has_dtype(name)]
        self.is_on_copies = not self.framework.reaches_device or bool(self.lacking)
        if self.is_on_copies:
            self.move_to_host()
        self.activate()
        self.files_before = loaded_files()
        try:
            self.module = import_target(self.target)
        except Refusal:
            raise
        except BaseException as error:
            raise Refusal("compile_error", f"importing it raised {report(error)}") from None
        lend_stream(self.device)
        self.entry = self.find(self.request["entry"])

    def move_to_host(self) -> None:
        """A reference need not be quick, so it can work on copies, in a wider type if it must."""
        name = self.framework.name
        if not self.is_reference or self.request["arrays"] == "cupy":
            raise Refusal("declined", f"{name} has no {self.lacking[0]}" if self.lacking else
                          f"{name} cannot use this GPU's memory; install a framework that can, or "
                          "set 'arrays: dlpack'")
        self.framework.place = HOST

    def find(self, name: str) -> Callable[..., object]:
        try:
            found: Any = functools.reduce(getattr, name.split("."), self.module)
        except AttributeError:
            found = None
        if not callable(found):
            raise Refusal("bad_launch", f"'{self.request['path']}' has no function '{name}'")
        function: Callable[..., object] = found
        return function

    def needs(self) -> str:
        return json.dumps({"is_on_copies": self.is_on_copies, "lacking": self.lacking,
                           "identity": id(self.entry)})

    def activate(self) -> None:
        """After another function's turn, since a call may import."""
        search_path.switch_to(self.target.folders)
        lend_stream(self.device)

    def constant(self, request: str) -> object:
        value = json.loads(request)
        return tuple(value) if isinstance(value, list) else value

    def view(self, request: str) -> object:
        self.views.append(self.framework.view(Layout(device=self.framework.place.device,
                                                     **json.loads(request))))
        return self.views[-1]

    def with_variables(self, function: Callable[..., object], first: tuple[object, ...],
                       count: int) -> Callable[..., object]:
        names, takes_any = keywords_of(function, len(first) + count)
        keywords = {name: value for name, value in self.request["variables"].items()
                    if name in names or (takes_any and name in self.request["tuned"])}
        self.passed.update(keywords)
        if not first and not keywords:
            return function
        return functools.partial(function, *first, **keywords)

    def set_up(self, args: tuple[object, ...]) -> Callable[..., object]:
        """Gives what a launch calls with such arguments."""
        state = None
        if name := self.request["setup"]:
            state = self.with_variables(self.find(name), (), len(args))(*args)
        call = self.with_variables(self.entry, () if state is None else (state,), len(args))
        is_read = self.request["returned"] or self.is_reference
        return self.framework.returning(call) if is_read else call

    def arrays_in(self, result: Any) -> list[object]:
        """One for each output that it was not passed. A reference may return them all."""
        returned, outputs = self.request["returned"], self.request["outputs"]
        values = list(tuple.__iter__(result)) if isinstance(result, tuple) else (
            result if type(result) is list else [result])
        if self.is_reference and not returned and all(
                value is None or any(value is view for view in self.views) for value in values):
            return []
        if len(values) == len(returned) or (self.is_reference and len(values) == len(outputs)):
            return values
        if not self.is_reference or returned == outputs:
            raise Refusal("wrong_result", f"it returned {len(values)} in place of the "
                                          f"{len(returned)} that 'args' describes")
        raise Refusal("wrong_result", f"it returned {len(values)}, but must return either "
                                      f"{', '.join(returned) or 'nothing'}, and write the rest in "
                                      f"place, or every output: {', '.join(outputs)}")

    def layouts_of(self, result: Any) -> str:
        """They are valid until `release`."""
        try:
            values = self.arrays_in(result)
            self.held = [self.framework.plain(value, self.is_reference) for value in values]
            layouts = [self.framework.layout_of(value) for value in self.held]
            allowed = {self.device.device} | ({HOST.device} if self.is_reference else set())
            if any(layout.device not in allowed for layout in layouts):
                raise Refusal("wrong_result", "it returned an array on another device")
        except Refusal as refusal:
            raise Refusal(refusal.kind, f"wrong result: {refusal}") from None
        return json.dumps([{**layout._asdict(), "is_on_host": layout.device == HOST.device}
                           for layout in layouts])

    def release(self, sizes: str) -> None:
        self.held = []
        self.framework.poison_free_memory(json.loads(sizes))

    def keeping_allocations(self) -> AbstractContextManager[object]:
        return self.framework.keeping_allocations()

    def account(self) -> str:
        """Of what has been loaded and passed so far."""
        self.activate()
        loaded = loaded_files()
        scanned = set(self.request["files"])
        modules = imported_for.setdefault(self.target, {})
        modules.update({name: file for name, file in loaded.items()
                        if (file in scanned or self.files_before.get(name) != file)
                        and self.is_users_source(name, file)})
        packages = [name for name in FRAMEWORKS if name in sys.modules]
        if self.target.file is None and self.target.top_name not in modules:
            packages.append(self.target.top_name)
        return json.dumps({"version": platform.python_version(), "passed": sorted(self.passed),
                           "packages": {name: version_of(name) for name in packages},
                           "files": modules})

    def is_users_source(self, name: str, file: str) -> bool:
        """Compilers write modules into their caches, and import them from there by location."""
        stem = os.path.join(*name.split("."))
        places = tuple(os.path.abspath(os.path.join(folder, stem)) for folder in sys.path)
        is_on_path = os.path.abspath(file).startswith(places)
        return (file in self.request["files"] or is_on_path) and is_users(file)
