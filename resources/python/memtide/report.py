"""The JSON of `memtide report`, as objects.

Every field of docs/report-json.md is an attribute. The classes declare the types of those that are used most.
"""

from __future__ import annotations

from typing import Any


class Fields:
    """One object of the JSON, which is kept as it is in `json`."""

    def __init__(self, json: dict[str, Any]) -> None:
        self.json = json

    def __getattr__(self, name: str) -> Any:
        # Copying and unpickling ask for attributes before there are any.
        if name not in vars(self).get("json", ()):
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return _as_objects(self.json[name], _CLASSES.get(name, Fields))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.json]

    def __repr__(self) -> str:
        plain = {name: value for name, value in self.json.items() if isinstance(value, (str, int, float))}
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in plain.items())})"


class Frame(Fields):
    file: str | None
    line: int | None
    function: str | None
    library: str | None


class Line(Frame):
    source: str | None


class Holder(Fields):
    path: str
    type: str | None
    items: int
    bytes: int | None
    kept_at: Line | None


class Site(Line):
    bytes: int
    growth_bytes: int
    error_bytes: int
    at_peak_bytes: int
    allocated_bytes: int | None
    holder: Holder | None
    stack: list[Frame]


class Variable(Fields):
    path: str
    type: str
    bytes: int
    pid: int | None


class Finding(Fields):
    kind: str
    summary: str
    advice: str
    evidence: list[str]
    confidence: str
    bytes: int | None
    bytes_per_s: int | None
    bytes_per_step: int | None
    phase: str | None
    site: Line | None
    call_path: list[Frame]
    holder: Holder | None


class Peak(Fields):
    time_s: float
    bytes: int
    phase: str | None
    sites: list[Site]
    variables: list[Variable]


class Report(Fields):
    verdict: str
    explanation: str
    findings: list[Finding]
    duration_s: float
    complete: bool
    peak_bytes: int | None
    peak: Peak | None
    sites: list[Site]
    holders: list[Holder]
    notices: list[str]


_CLASSES: dict[str, type[Fields]] = {
    "call_path": Frame,
    "findings": Finding,
    "holder": Holder,
    "holders": Holder,
    "kept_at": Line,
    "peak": Peak,
    "site": Line,
    "sites": Site,
    "stack": Frame,
    "variables": Variable,
}


def _as_objects(value: object, kind: type[Fields]) -> object:
    if isinstance(value, list):
        return [_as_objects(item, kind) for item in value]
    return kind(value) if isinstance(value, dict) else value
