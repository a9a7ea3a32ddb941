"""Both ends of DLPack 1, with the layouts and numbers of dlpack.h."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

CPU, CUDA, ROCM = 1, 2, 10

# By gpubench's name: DLPack's code and bits, and the name that the frameworks use.
DTYPES = {
    **{f"int{bits}": (0, bits, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": (2, bits, f"float{bits}") for bits in (16, 32, 64)},
    "bf16": (4, 16, "bfloat16"),
    "bool": (6, 8, "bool"),
    "fp8_e4m3": (10, 8, "float8_e4m3fn"),
    "fp8_e4m3fnuz": (11, 8, "float8_e4m3fnuz"),
    "fp8_e5m2": (12, 8, "float8_e5m2"),
    "fp8_e5m2fnuz": (13, 8, "float8_e5m2fnuz"),
}


class Layout(NamedTuple):
    address: int
    device: tuple[int, int]  # DLPack's type and index.
    dtype: str  # gpubench's name, if it has one.
    shape: Sequence[int]
    strides: Sequence[int]  # In bytes.


class DLTensor(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("device_type", ctypes.c_int32),
                ("device_id", ctypes.c_int32), ("ndim", ctypes.c_int32), ("code", ctypes.c_uint8),
                ("bits", ctypes.c_uint8), ("lanes", ctypes.c_uint16),
                ("shape", ctypes.POINTER(ctypes.c_int64)),
                ("strides", ctypes.POINTER(ctypes.c_int64)), ("byte_offset", ctypes.c_uint64)]


class DLManagedTensor(ctypes.Structure):
    _fields_ = [("tensor", DLTensor), ("manager_ctx", ctypes.c_void_p),
                ("deleter", ctypes.c_void_p)]


class DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = [("major", ctypes.c_uint32), ("minor", ctypes.c_uint32),
                ("manager_ctx", ctypes.c_void_p), ("deleter", ctypes.c_void_p),
                ("flags", ctypes.c_uint64), ("tensor", DLTensor)]


# A capsule keeps the address of its name, so these must live for good.
PLAIN, VERSIONED = b"dltensor", b"dltensor_versioned"

libc = ctypes.CDLL(None)
calloc = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(("calloc", libc))
FREE = ctypes.cast(libc.free, ctypes.c_void_p).value
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p,
                                ctypes.c_void_p)(("PyCapsule_New", ctypes.pythonapi))
is_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi))
open_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi))


def own_name(frameworks_name: str) -> str:
    return next((own for own, (*_, name) in DTYPES.items() if name == frameworks_name),
                frameworks_name)


class Array:
    """A view of one of gpubench's buffers. `data_ptr` and `dtype` are all that Triton needs."""

    def __init__(self, layout: Layout, stream: int = 0) -> None:
        self._layout = layout
        _, bits, self.dtype = DTYPES[layout.dtype]
        self.shape = tuple(layout.shape)
        self.strides = tuple(8 * step // bits for step in layout.strides)
        self.stream = stream

    def data_ptr(self) -> int:
        return self._layout.address

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._layout.device

    def __dlpack__(self, *, stream: int | None = None, max_version: tuple[int, int] | None = None,
                   dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self._layout.device):
            raise BufferError("gpubench lends its buffers only where they are")
        is_versioned = max_version is not None and max_version[0] >= 1
        kind: Any = DLManagedTensorVersioned if is_versioned else DLManagedTensor
        rank = len(self.shape)
        # One block holds it all, so the deleter is C's free and needs no Python.
        block = calloc(1, ctypes.sizeof(kind) + 16 * rank)
        managed = kind.from_address(block)
        managed.deleter = FREE
        if is_versioned:
            managed.major = 1
        shape, strides = ((ctypes.c_int64 * rank).from_address(block + ctypes.sizeof(kind) + at)
                          for at in (0, 8 * rank))
        shape[:], strides[:] = list(self.shape), list(self.strides)
        code, bits, _ = DTYPES[self._layout.dtype]
        managed.tensor = DLTensor(self._layout.address, *self._layout.device, rank, code, bits, 1,
                                  shape, strides)
        return new_capsule(block, VERSIONED if is_versioned else PLAIN, None)


def read_capsule(capsule: object) -> Layout | None:
    """The capsule stays unused, and keeps the memory for as long as it lives."""
    if is_capsule(capsule, VERSIONED):
        tensor = DLManagedTensorVersioned.from_address(open_capsule(capsule, VERSIONED)).tensor
    elif is_capsule(capsule, PLAIN):
        tensor = DLManagedTensor.from_address(open_capsule(capsule, PLAIN)).tensor
    else:
        return None
    dtype = next((name for name, (code, bits, _) in DTYPES.items()
                  if (code, bits, 1) == (tensor.code, tensor.bits, tensor.lanes)),
                 f"DLPack's type {tensor.code} of {tensor.bits} bits")
    shape = tensor.shape[:tensor.ndim]
    strides = (tensor.strides[:tensor.ndim] if tensor.strides
               else [math.prod(shape[axis + 1:]) for axis in range(tensor.ndim)])
    return Layout((tensor.data or 0) + tensor.byte_offset, (tensor.device_type, tensor.device_id),
                  dtype, shape, [step * tensor.bits // 8 for step in strides])
