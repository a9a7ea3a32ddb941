"""Small products, and the imitations of vendors' libraries."""

import unittest
from pathlib import Path

from sandbox import GPUBENCH

LIBRARIES = Path(GPUBENCH).parents[1] / "tests/standin-libraries/lib"
ONCE = {"rounds": 1, "warmup": 0, "samples": 1}
LAYOUTS = ["nn", "nt", "tn", "tt"]


def imitations():
    """The environment that puts them in place of the real ones."""
    if not LIBRARIES.is_dir():
        raise unittest.SkipTest("the imitations need CUDA's headers of cuBLASLt and NCCL")
    return {"GPUBENCH_CUBLASLT_LIBRARY": LIBRARIES / "libcublasLt.so.13",
            "GPUBENCH_HIPBLASLT_LIBRARY": LIBRARIES / "libhipblaslt.so.1",
            "GPUBENCH_NCCL_LIBRARY": LIBRARIES / "libnccl.so.2",
            "GPUBENCH_RCCL_LIBRARY": LIBRARIES / "librccl.so.1"}


def gemm(name="gemm", **params):
    return {"name": name, "workload": "gemm", "on_unsupported": "emulate",
            "params": {"m": 24, "n": 16, "k": 40, **params}}


def outcomes(cases):
    return {case["id"]: case["reason"] for case in cases if not case["verified"]}
