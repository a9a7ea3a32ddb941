"""Makes gpubench's stream the current one of whichever frameworks are loaded."""

import sys
from types import ModuleType
from typing import Any, NamedTuple

from . import dlpack
from .failures import Refusal, report


class Place(NamedTuple):
    device: tuple[int, int]  # DLPack's type and index.
    stream: int

    @property
    def is_gpu(self) -> bool:
        return self.device[0] != dlpack.CPU


HOST = Place((dlpack.CPU, 0), 0)


def torch_reaches(torch: ModuleType, place: Place) -> bool:
    is_for_rocm = torch.version.hip is not None
    return is_for_rocm == (place.device[0] == dlpack.ROCM) and bool(torch.cuda.is_available())


def require_one_hip_runtime() -> None:
    """PyTorch's wheels bring their own, to which another's stream and memory mean nothing."""
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        files = sorted({line[line.index("/"):].strip() for line in maps if "/libamdhip64" in line})
    if len(files) > 1:
        raise Refusal("declined", f"two HIP runtimes are loaded, {' and '.join(files)}; name the "
                                  "framework's own in GPUBENCH_HIP_LIBRARY")


def lend_to_triton(triton: ModuleType, place: Place) -> None:
    """Triton takes its stream from PyTorch. Where that has no GPU, Triton must do without it."""
    modules: dict[str, Any] = sys.modules
    torch = modules.get("torch")
    modules["torch"] = None  # So it seems not to be installed, while Triton chooses its driver.
    try:
        triton.runtime.driver.active.get_current_stream = lambda device=None: place.stream
    except RuntimeError:
        pass  # It has no driver, which a launch will report, if there is one.
    finally:
        modules["torch"] = torch
        if torch is None:
            del modules["torch"]


def lend_to_frameworks(place: Place) -> None:
    index = place.device[1]
    torch = sys.modules.get("torch")
    if torch is not None and torch_reaches(torch, place):
        torch.cuda.set_device(index)
        torch.cuda.set_stream(torch.cuda.ExternalStream(place.stream, device=index))
    elif triton := sys.modules.get("triton"):
        lend_to_triton(triton, place)
    if cupy := sys.modules.get("cupy"):
        cupy.cuda.Device(index).use()
        cupy.cuda.ExternalStream(place.stream, index).use()
    if ffi := sys.modules.get("tvm_ffi"):  # TileLang's launcher, for arrays that are not PyTorch's.
        ffi.use_raw_stream(ffi.device(place.device[0], index), place.stream).__enter__()


def lend_stream(place: Place) -> None:
    if not place.is_gpu:
        return
    if place.device[0] == dlpack.ROCM:
        require_one_hip_runtime()
    try:
        lend_to_frameworks(place)
    except Exception as error:
        raise Refusal("declined", f"a framework cannot use this GPU: {report(error)}") from None
