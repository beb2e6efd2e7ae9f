"""The output formats of `sauqe check`: text, JSON and JUnit XML."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from comet_sauqe.estimate import Finding
from comet_sauqe.segment import Segment

_LOCATION = re.compile(r"(?s)(?P<file>.*?)(?:, sheet (?P<sheet>.*))?, (?:line|row) (?P<line>\d+)")
# These would control a terminal or break a line, and XML cannot represent most of them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


@dataclass
class FileResult:
    """The findings of one input, as JSON objects, or the error that prevented reading it."""

    name: str
    segment_count: int = 0
    findings: list[dict[str, Any]] = field(default_factory=list)
    error: str | None = None

    def add_segment(self, segment: Segment, findings: Sequence[Finding]) -> None:
        """Count `segment`, and record its `findings` with their file and line."""
        self.segment_count += 1
        if not findings:
            return
        match = _LOCATION.fullmatch(segment.location)
        location = {
            "file": match["file"] if match else self.name,
            "sheet": match and match["sheet"],
            "line": int(match["line"]) if match else self.segment_count,
            "id": segment.id,
        }
        present = {name: value for name, value in location.items() if value is not None}
        self.findings += [present | vars(finding) for finding in findings]


def format_text(results: Sequence[FileResult]) -> str:
    """Return one `file:line: message` line for each finding."""
    return "".join(f"{_format_line(f)}\n" for result in results for f in result.findings)


def format_json(results: Sequence[FileResult]) -> str:
    """Return a JSON array of the findings."""
    findings = [finding for result in results for finding in result.findings]
    return json.dumps(findings, ensure_ascii=False, indent=2) + "\n"


def format_junit(results: Sequence[FileResult]) -> str:
    """Return JUnit XML: a suite for each file, with a failed case for each finding."""
    root = ElementTree.Element("testsuites", name="sauqe check")
    for result in results:
        name = _escape_unprintable(result.name)
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        for finding in result.findings:
            line, check = str(finding["line"]), finding["check"]
            title = (
                f"line {line}: {check} at {finding['side']}[{finding['start']}:{finding['end']}]"
            )
            case = ElementTree.SubElement(
                suite, "testcase", classname=name, name=title, file=name, line=line
            )
            message = _escape_unprintable(finding["message"])
            failure = ElementTree.SubElement(case, "failure", type=check, message=message)
            failure.text = _format_line(finding)
        if result.error or not result.findings:
            case = ElementTree.SubElement(suite, "testcase", classname=name, name="all segments")
            if result.error:
                ElementTree.SubElement(case, "error", message=_escape_unprintable(result.error))
        counts = {
            "tests": len(suite),
            "failures": len(result.findings),
            "errors": int(bool(result.error)),
        }
        suite.attrib.update({key: str(count) for key, count in counts.items()})
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


FORMATTERS: dict[str, Callable[[Sequence[FileResult]], str]] = {
    "text": format_text,
    "json": format_json,
    "junit": format_junit,
}


def _format_line(finding: dict[str, Any]) -> str:
    sheet = f" (sheet {finding['sheet']})" if "sheet" in finding else ""
    return _escape_unprintable("{file}:{line}: {check}: {message}".format_map(finding) + sheet)


def _escape_unprintable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
