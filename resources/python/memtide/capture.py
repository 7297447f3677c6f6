"""Reads a capture through the commands `report` and `export`."""

from __future__ import annotations

import contextlib
import html
import io
import json
import os
import sqlite3
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memtide._commands import Error, options, run
from memtide.report import Report

if TYPE_CHECKING:
    import pandas

_ALL_ROWS = 1_000_000
_SITE_COLUMNS = (
    "file line function library source bytes error_bytes growth_bytes at_peak_bytes allocated_bytes blocks holder"
)
_VARIABLE_COLUMNS = "path type bytes pid length size_is shared_with copy_of pins_larger_base"


class Capture:
    """One capture, or those of all ranks of a job.

    Each method takes the options of `memtide report` as keywords: `from_="epoch 2"`, `to=90`, `at="peak"`,
    `device="gpu"`, `pid=4711`, `top=20`, `group_by="function"`. Each raises Error if the command fails.
    """

    def __init__(self, path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> None:
        self.paths = [Path(each).absolute() for each in (path, *more)]

    def _run(self, command: str, **selection: object) -> str:
        return run(command, *options(**selection), *map(str, self.paths))

    def report(self, **selection: object) -> Report:
        return Report(json.loads(self._run("report", json=True, **selection)))

    def text(self, **selection: object) -> str:
        return self._run("report", **selection)

    def html(self, **selection: object) -> str:
        """A page that needs nothing else."""
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "report.html")
            self._run("report", html=page, **selection)
            return page.read_text(encoding="utf-8", errors="replace")

    def timeline(self, **selection: object) -> pandas.DataFrame:
        """A row for each reading, with the footprint and the ledger in bytes. Its index is the time in seconds."""
        import pandas

        table = self._run("export", format="csv", table="timeline", **selection)
        return pandas.read_csv(io.StringIO(table), index_col=0)

    def sites(self, **selection: object) -> pandas.DataFrame:
        """A row for each line that allocates."""
        import pandas

        selection.setdefault("top", _ALL_ROWS)
        sites = self.report(**selection).sites
        rows = [site.json | {"holder": site.holder and site.holder.path} for site in sites]
        return pandas.DataFrame(rows, columns=_SITE_COLUMNS.split())

    def variables(self, **selection: object) -> pandas.DataFrame:
        """A row for each large variable at the peak."""
        import pandas

        peak = self.report(**selection).peak
        return pandas.DataFrame(peak.json["variables"] if peak else [], columns=_VARIABLE_COLUMNS.split())

    def wait_for(self, time_s: float) -> None:
        """Waits until a capture that is being recorded holds that moment, but no longer than a few seconds."""
        deadline = time.monotonic() + 10
        while self.query("SELECT duration_s FROM v_run")[0][0] < time_s and time.monotonic() < deadline:
            time.sleep(0.05)

    def query(self, sql: str, *values: object) -> list[Any]:
        """The rows of a query on the views of docs/capture-format.md, in the first capture."""
        try:
            with contextlib.closing(sqlite3.connect(f"{self.paths[0].as_uri()}?mode=ro", uri=True)) as database:
                return database.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise Error(f"cannot query {self.paths[0]}: {error}") from error

    def __repr__(self) -> str:
        return f"memtide.open({', '.join(repr(str(path)) for path in self.paths)})"

    def _repr_html_(self) -> str:
        # The frame keeps the page's styles and scripts apart from the notebook's.
        return (
            f'<iframe title="memtide report" sandbox="allow-scripts" srcdoc="{html.escape(self.html())}" '
            'style="width: 100%; height: 720px; border: 0"></iframe>'
        )


def open(path: str | os.PathLike[str], *more: str | os.PathLike[str]) -> Capture:
    """Several captures are taken together as one job. Raises Error if one cannot be read."""
    capture = Capture(path, *more)
    capture.report(at="end", top=1)
    return capture
