"""The list of the tests that left most behind."""

from __future__ import annotations

from memtide._sizes import format_size

LEAST_LISTED = 256 << 10
# What a test has left, its id, and lines of text on the cause. xdist can send only plain types.
Leaver = tuple[int, str, list[str]]


def _sum(leavers: list[Leaver]) -> int:
    return sum(size for size, _, _ in leavers)


def by_function(leavers: list[Leaver]) -> list[list[Leaver]]:
    """The cases of a parametrized test go together. The largest comes first, at both levels."""
    functions: dict[str, list[Leaver]] = {}
    for leaver in sorted(leavers, reverse=True):
        path, _, name = leaver[1].partition("::")
        functions.setdefault(f"{path}::{name.partition('[')[0]}", []).append(leaver)
    return sorted(functions.values(), key=_sum, reverse=True)


def list_leavers(leavers: list[Leaver], most: int) -> list[str]:
    if not leavers:
        return [f"No test left {format_size(LEAST_LISTED)} or more behind."]
    lines = [f"{len(leavers)} test{'s' if len(leavers) > 1 else ''} left {format_size(_sum(leavers))} behind:"]
    functions = by_function(leavers)
    for cases in functions[:most]:
        test, blame = next(((test, blame) for _, test, blame in cases if blame), cases[0][1:])
        others = f" and {len(cases) - 1} more of its cases; in this one:" if len(cases) > 1 else ""
        lines += [f"{format_size(_sum(cases)):>10}  {test}{others}", *(f"{'':14}{line}" for line in blame)]
    if rest := [leaver for cases in functions[most:] for leaver in cases]:
        lines.append(f"{format_size(_sum(rest)):>10}  in {len(rest)} more")
    return lines
