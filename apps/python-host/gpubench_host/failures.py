"""From an exception to the failure of a case."""

import importlib
import json
import os
import sys
import traceback
from typing import Literal

Kind = Literal["wrong_result", "fault", "compile_error", "bad_launch", "out_of_memory", "declined"]

LONGEST_MESSAGE = 400


class Refusal(Exception):
    """Its message says all, so it needs no traceback."""

    def __init__(self, kind: Kind, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def report(error: BaseException) -> str:
    """Prints the traceback without our own frames, and gives one line about it."""
    ours = (os.path.dirname(__file__), os.path.dirname(importlib.__file__), "<frozen importlib")
    account = traceback.TracebackException.from_exception(error)
    account.stack[:] = [frame for frame in account.stack if not frame.filename.startswith(ours)]
    print("".join(account.format()), end="", file=sys.__stderr__)

    text = " ".join(str(error).split())
    if len(text) > LONGEST_MESSAGE:  # A compiler's cause may be at either end.
        text = f"{text[:LONGEST_MESSAGE // 2]} ... {text[-LONGEST_MESSAGE // 2:]}"
    line = type(error).__name__ + (f": {text}" if text else "")
    if not account.stack:
        return line
    first = account.stack[0]
    return f"{line} ({os.path.basename(first.filename)}, line {first.lineno})"


def explain(error: BaseException) -> str:
    kind: Kind = "fault"
    if isinstance(error, Refusal):
        kind, message = error.kind, str(error)
    else:
        if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
            kind = "out_of_memory"
        message = f"the function raised {report(error)}"
    return json.dumps({"failure": kind, "message": message.encode(errors="replace").decode()})
