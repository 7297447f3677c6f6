"""What one test allocated, and the line and the variable that are to blame for it."""

from __future__ import annotations

import bisect
import os
from collections.abc import Callable

from memtide._recorder import Span
from memtide._sizes import format_size
from memtide.capture import Capture
from memtide.report import Frame, Site


class Imports:
    """A module stays loaded whichever test is the first to import it, so what imports allocate is not counted."""

    def __init__(self, capture: Capture) -> None:
        self._levels = capture.query("SELECT time_s, imported FROM v_snapshots ORDER BY time_s")

    def within(self, span: Span) -> int:
        return max(0, self._at(span.to_s) - self._at(span.from_s))

    def _at(self, time_s: float) -> int:
        index = bisect.bisect_left(self._levels, (time_s + 5e-7,))
        return int(self._levels[index - 1][1]) if index else 0


def blame_for_leaving(capture: Capture, span: Span, size: int) -> list[str]:
    # A line that has replaced its blocks from an earlier test has not grown.
    return _blame(capture, span, size, "growth", lambda site: site.growth_bytes) or _blame(
        capture, span, size, "allocated", lambda site: min(site.bytes, site.allocated_bytes or 0)
    )


def blame_for_peak(capture: Capture, span: Span, size: int) -> list[str]:
    return _blame(capture, span, size, "allocated", lambda site: site.at_peak_bytes - site.bytes + site.growth_bytes)


def _blame(capture: Capture, span: Span, size: int, sort: str, share: Callable[[Site], int]) -> list[str]:
    """A line of text for each of the few sites that have a quarter of `size` or more."""
    report = capture.report(from_=f"{span.from_s:.6f}", to=f"{span.to_s:.6f}", sort=sort, top=100, show_hidden=True)
    # The snapshots of a very long run are thinned, and the nearest ones would show other tests too.
    if not report.tracked or abs(report.tracked.snapshots.from_s - span.from_s) > 2e-6:
        return []
    sites = sorted((site for site in report.sites if not _is_import(site)), key=share, reverse=True)
    return [_describe(site, share(site)) for site in sites[:3] if share(site) >= size / 4]


def _is_import(site: Site) -> bool:
    return any((frame.file or "").startswith("<frozen importlib") for frame in site.stack)


def _place(line: Frame) -> str:
    if not line.file:
        return line.function or line.library or "an unknown place"
    nearby = os.path.relpath(line.file)
    return f"{line.file if nearby.startswith('..') else nearby}:{line.line}"


def _describe(site: Site, size: int) -> str:
    text = f"{format_size(size)} made at {_place(site)}"
    if site.source:
        text += f"  `{site.source.strip()[:80]}`"
    if site.holder:
        text += f", held by {site.holder.path}"
    kept_at = site.holder.kept_at if site.holder else None
    # Other tests may add to the same variable on other lines.
    if kept_at and _place(kept_at) != _place(site) and _place(kept_at) in map(_place, site.stack):
        text += f", kept at {_place(kept_at)}"
    return "".join(letter if letter.isprintable() else " " for letter in text)
