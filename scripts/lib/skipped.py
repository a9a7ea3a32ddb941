"""Says which tests CTest skipped, grouped by reason, from its JUnit report.

usage: python3 skipped.py REPORT.xml [ALLOWED]
With ALLOWED, a regular expression, it exits 1 unless that matches every skip's "NAME: REASON".
"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple, Optional
from xml.etree import ElementTree

# How GoogleTest, unittest and the placeholders in CMake files give a reason.
REASON = re.compile(r""": Skipped\n(.+)|\bskipped ['"](.*)['"]$|^skipped: (.+)""", re.MULTILINE)
NAMES_SHOWN = 3


class Skip(NamedTuple):
    test: str
    reason: str


def read_skips(report: str) -> Iterator[Skip]:
    for case in ElementTree.parse(report).iter("testcase"):
        # CTest calls a unittest class passed if any of its methods ran, so read all output.
        output = case.findtext("system-out", "")
        reasons = {"".join(groups) for groups in REASON.findall(output)}
        if not reasons and case.get("status") not in ("run", "fail"):
            reasons = {"no reason was given"}
        yield from (Skip(case.attrib["name"], reason) for reason in sorted(reasons))


def abridge(tests: list[str]) -> str:
    """Names a few tests, or else counts them by the first part of their names."""
    if len(tests) <= NAMES_SHOWN:
        return ", ".join(tests)
    prefixes = Counter(test.split(".")[0] for test in tests)
    return ", ".join(f"{count} of {prefix}.*" for prefix, count in prefixes.items())


def show(title: str, skips: list[Skip]) -> None:
    by_reason = defaultdict(list)
    for skip in sorted(skips):
        by_reason[skip.reason].append(skip.test)
    if by_reason:
        print(f"\n{title}")
    for reason, tests in sorted(by_reason.items()):
        print(f"  {reason}\n      {abridge(tests)}")


def main(report: str, allowed: Optional[str] = None) -> int:
    skips = list(read_skips(report))
    refused = [skip for skip in skips
               if allowed is not None and not re.search(allowed, f"{skip.test}: {skip.reason}")]
    show("Skipped:", [skip for skip in skips if skip not in refused])
    show("FAILED, because these must not be skipped here:", refused)
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
