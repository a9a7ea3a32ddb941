"""The types of array that a function can take and return."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType, SimpleNamespace
from typing import Any

from . import dlpack
from .dlpack import DTYPES, Layout
from .failures import Refusal
from .streams import HOST, Place, torch_reaches

POISON = 0xFF
NUMPY_LACKS = ("bf16", "fp8")


def require(name: str) -> ModuleType:
    if importlib.util.find_spec(name) is None:
        raise Refusal("declined", f"{sys.executable} has no {name}; install it, or name another "
                                  "Python in GPUBENCH_PYTHON")
    return importlib.import_module(name)


def require_exactly(kind: type, value: object) -> None:
    """A subclass may put off its work until somebody looks."""
    if type(value) is not kind:
        found = "None" if value is None else f"a {type(value).__name__}"
        raise Refusal("wrong_result", f"it returned {found}, and not a plain "
                                      f"{kind.__module__}.{kind.__name__}")


class DLPack:
    """Any framework's arrays. The others know one framework, and need not export in the timing."""

    name = "DLPack"

    def __init__(self, place: Place) -> None:
        self.place = place
        self.reaches_device = True

    def has_dtype(self, dtype: str) -> bool:
        return True

    def view(self, layout: Layout) -> object:
        return dlpack.Array(layout, self.place.stream)

    def returning(self, function: Callable[..., object]) -> Callable[..., object]:
        """Exporting ends any lazy work and joins our stream, so it is part of the call."""
        options = {"stream": self.place.stream} if self.place.is_gpu else {}

        def export(value: Any) -> object:
            if not hasattr(value, "__dlpack__"):
                return value
            try:
                return value.__dlpack__(**options, max_version=(1, 0))
            except TypeError:  # The producer is older than DLPack 1.
                return value.__dlpack__(**options)

        def call(*args: object) -> object:
            result = function(*args)
            is_several = isinstance(result, (tuple, list))
            return tuple(map(export, result)) if is_several else export(result)  # type: ignore
        return call

    def plain(self, value: Any, is_reference: bool) -> Any:
        """What `layout_of` can read, and what owns that memory."""
        return value

    def layout_of(self, value: Any) -> Layout:
        layout = dlpack.read_capsule(value)
        if layout is None:
            raise Refusal("wrong_result", f"it returned a {type(value).__name__}, which has no "
                                          "__dlpack__")
        return layout

    def poison_free_memory(self, sizes: list[int]) -> None:
        """An allocator gives out again what was just freed, with the right answer still in it."""

    def release_cached_memory(self) -> None:
        """What an earlier case freed, which our own allocations could not otherwise have."""

    def keeping_allocations(self) -> AbstractContextManager[object]:
        """For a capture. While this lives, no other work gets the memory of its launches."""
        return nullcontext()


class NumPy(DLPack):
    name = "NumPy"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.module = require("numpy")
        self.reaches_device = not place.is_gpu

    def has_dtype(self, dtype: str) -> bool:
        return not dtype.startswith(NUMPY_LACKS)

    def view(self, layout: Layout) -> object:
        # In older releases, from_dlpack gives arrays that cannot be written.
        return self.module.asarray(SimpleNamespace(__array_interface__={
            "version": 3, "data": (layout.address, False), "shape": tuple(layout.shape),
            "strides": tuple(layout.strides),
            "typestr": self.module.dtype(DTYPES[layout.dtype][2]).str}))

    def returning(self, function: Callable[..., object]) -> Callable[..., object]:
        return function

    def plain(self, value: Any, is_reference: bool) -> Any:
        is_number = isinstance(value, self.module.generic)
        if is_number or (is_reference and value is not None):
            value = self.module.asarray(value)
        require_exactly(self.module.ndarray, value)
        return value

    def layout_of(self, value: Any) -> Layout:
        return Layout(value.ctypes.data, HOST.device, dlpack.own_name(str(value.dtype)),
                      value.shape, value.strides)

    def poison_free_memory(self, sizes: list[int]) -> None:
        _ = [self.module.full(size, POISON, "uint8") for size in sizes]


class CuPy(NumPy):
    name = "CuPy"

    def __init__(self, place: Place) -> None:
        if not place.is_gpu:
            raise Refusal("declined", "CuPy needs a GPU")
        DLPack.__init__(self, place)
        self.module = require("cupy")

    def view(self, layout: Layout) -> object:
        return self.module.from_dlpack(dlpack.Array(layout))

    def plain(self, value: Any, is_reference: bool) -> Any:
        if is_reference and value is not None:
            value = self.module.asarray(value)
        require_exactly(self.module.ndarray, value)
        return value

    def layout_of(self, value: Any) -> Layout:
        return Layout(value.data.ptr, (self.place.device[0], value.device.id),
                      dlpack.own_name(str(value.dtype)), value.shape, value.strides)

    def release_cached_memory(self) -> None:
        self.module.get_default_memory_pool().free_all_blocks()

    def keeping_allocations(self) -> AbstractContextManager[object]:
        raise Refusal("declined", "CuPy cannot keep memory for 'launch: graph'")


class KeptPool(AbstractContextManager[object]):
    def __init__(self, torch: ModuleType) -> None:
        self.pool = torch.cuda.MemPool()
        self.use = torch.cuda.use_mem_pool(self.pool)

    def __enter__(self) -> object:
        return self.use.__enter__()

    def __exit__(self, *error: object) -> None:
        self.use.__exit__(*error)


class Torch(DLPack):
    name = "PyTorch"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.torch = require("torch")
        self.name = f"PyTorch {self.torch.__version__}"
        self.reaches_device = not place.is_gpu or torch_reaches(self.torch, place)

    def has_dtype(self, dtype: str) -> bool:
        return hasattr(self.torch, DTYPES[dtype][2])

    def view(self, layout: Layout) -> object:
        if not layout.dtype.startswith("fp8"):
            return self.torch.from_dlpack(dlpack.Array(layout))
        # PyTorch had these types for years before its DLPack did.
        as_bytes = self.torch.from_dlpack(dlpack.Array(layout._replace(dtype="uint8")))
        return as_bytes.view(getattr(self.torch, DTYPES[layout.dtype][2]))

    def returning(self, function: Callable[..., object]) -> Callable[..., object]:
        return function

    def plain(self, value: Any, is_reference: bool) -> Any:
        if is_reference and value is not None:
            value = self.torch.as_tensor(value).resolve_neg()
        require_exactly(self.torch.Tensor, value)
        if (value.layout != self.torch.strided or value.is_nested or value.is_neg()
                or value.device.type not in ("cpu", "cuda") or value.data_ptr() == 0):
            raise Refusal("wrong_result", "it returned a tensor whose values are not in memory as "
                                          "a dense array")
        return value

    def layout_of(self, value: Any) -> Layout:
        gpu = dlpack.CUDA if self.torch.version.hip is None else dlpack.ROCM
        device = (gpu, value.device.index) if value.device.type == "cuda" else HOST.device
        return Layout(value.data_ptr(), device,
                      dlpack.own_name(str(value.dtype).removeprefix("torch.")), tuple(value.shape),
                      [step * value.element_size() for step in value.stride()])

    def poison_free_memory(self, sizes: list[int]) -> None:
        device = "cuda" if self.place.is_gpu else "cpu"
        _ = [self.torch.full((size,), POISON, dtype=self.torch.uint8, device=device)
             for size in sizes]

    def release_cached_memory(self) -> None:
        if self.place.is_gpu and self.reaches_device:
            self.torch.cuda.empty_cache()

    def keeping_allocations(self) -> AbstractContextManager[object]:
        if not hasattr(self.torch.cuda, "use_mem_pool"):
            raise Refusal("declined", f"{self.name} cannot keep memory for 'launch: graph'")
        return KeptPool(self.torch)


def choose_framework(arrays: str, place: Place, is_reference: bool) -> DLPack:
    if arrays == "auto":
        preferred = ("torch", "cupy" if place.is_gpu and not is_reference else "numpy")
        arrays = next(filter(importlib.util.find_spec, preferred), "dlpack")
    return {"torch": Torch, "numpy": NumPy, "cupy": CuPy, "dlpack": DLPack}[arrays](place)
