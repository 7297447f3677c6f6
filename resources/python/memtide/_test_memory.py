"""What one test allocated, and the line and the variable that are to blame for it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from memtide._recorder import Span
from memtide._sizes import format_size
from memtide.capture import Capture
from memtide.report import Frame, Site


@dataclass(frozen=True)
class Blame:
    """Each method returns a line of text for each of the few sites that have a quarter of the size or more."""

    capture: Capture
    # Paths are shown from here.
    root: Path
    # The file and the name of each fixture that outlives a test.
    wider_fixtures: Collection[tuple[str, str]]

    def for_leaving(self, span: Span) -> list[str]:
        size = span.live.bytes
        # A line that has replaced its blocks from an earlier test has not grown.
        return self._name(span, size, "growth", lambda site: site.growth_bytes) or self._name(
            span, size, "allocated", lambda site: min(site.bytes, site.allocated_bytes or 0)
        )

    def for_peak(self, span: Span) -> list[str]:
        size = span.peak.bytes
        return self._name(span, size, "allocated", lambda site: site.at_peak_bytes - site.bytes + site.growth_bytes)

    def _name(self, span: Span, size: int, sort: str, share: Callable[[Site], int]) -> list[str]:
        times = {"from_": f"{span.from_s:.6f}", "to": f"{span.to_s:.6f}"}
        report = self.capture.report(**times, sort=sort, top=100, show_hidden=True)
        # The snapshots of a very long run are thinned, and the nearest ones would show other tests too.
        if not report.tracked or abs(report.tracked.snapshots.from_s - span.from_s) > 2e-6:
            return []
        sites = sorted(filter(self._counts, report.sites), key=share, reverse=True)
        return [self._describe(site, share(site)) for site in sites[:3] if share(site) >= size / 4]

    def _counts(self, site: Site) -> bool:
        """The capture also has what the span leaves out."""
        calls = [(frame.file or "", (frame.function or "").rpartition(".")[2]) for frame in site.stack]
        return "/_pytest/" not in (site.file or "") and not any(
            call[0].startswith("<frozen importlib") or call in self.wider_fixtures for call in calls
        )

    def _place(self, frame: Frame) -> str:
        if not frame.file:
            return frame.function or frame.library or "an unknown place"
        file = Path(frame.file)
        return f"{file.relative_to(self.root) if file.is_relative_to(self.root) else file}:{frame.line}"

    def _describe(self, site: Site, size: int) -> str:
        text = f"{format_size(size)} made at {self._place(site)}"
        if site.source:
            text += f"  `{site.source.strip()[:80]}`"
        if site.holder:
            text += f", held by {site.holder.path}"
        kept_at = self._place(site.holder.kept_at) if site.holder and site.holder.kept_at else ""
        # Other tests may add to the same variable on other lines.
        if kept_at != self._place(site) and kept_at in map(self._place, site.stack):
            text += f", kept at {kept_at}"
        return "".join(letter if letter.isprintable() else " " for letter in text)
