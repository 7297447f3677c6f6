"""The recorder's own processor time and memory."""

import json
import sqlite3
from contextlib import closing

from measuring import MIB, row, share_of_core, watch_recorder


def report_of(setting):
    return json.loads(setting.output_of([setting.memtide, "report", "--json", setting.capture]))


def probes_at(setting, share):
    """What the ledger gives to all the job's probes, that far into the run."""
    with closing(sqlite3.connect(setting.capture)) as capture:
        query = "SELECT profiler FROM v_ledger_samples WHERE image IS NULL AND time_s <= ? ORDER BY time_s DESC"
        return capture.execute(query, [share * setting.seconds]).fetchone()[0]


def describe(setting, title, *job):
    readings = watch_recorder(setting, setting.recorded(setting.job(job[0], setting.seconds, *job[1:])))
    # The last seconds are the job's tear-down.
    steady = readings[len(readings) // 2 : -3]
    report = report_of(setting)
    row(
        title,
        f"{len(report['processes'])} processes, {report['peak_bytes'] / MIB:.0f} MiB",
        f"{share_of_core(steady):.1%} of a core in the second half",
        f"RSS {steady[0].rss / MIB:.0f} to {steady[-1].rss / MIB:.0f} MiB then",
        f"{max(reading.rss for reading in readings) / MIB:.0f} MiB at most",
        f"probes {probes_at(setting, 0.5) / MIB:.0f} to {probes_at(setting, 1) / MIB:.0f} MiB",
        f"capture {setting.capture.stat().st_size / 1e6:.1f} MB, {report['verdict']}",
    )


def recorder(setting):
    describe(setting, "DataLoader", "loader", 8, 860)


def wide(setting):
    describe(setting, "64 workers", "workers", 64)
    describe(setting, "256 threads", "threads", 256)
    describe(setting, "16 GiB", "large", 16 << 10)


def census(setting):
    for flags in (["--no-holders"], []):
        readings = watch_recorder(setting, setting.recorded(setting.job("many_objects", setting.seconds), *flags))
        holders = [finding["holder"]["path"] for finding in report_of(setting)["findings"] if finding["holder"]]
        row(
            f"Ten million objects {' '.join(flags)}",
            f"{readings[-1].cpu:.1f} s of processor time, {share_of_core(readings):.2%} of a core",
            f"{share_of_core(readings[len(readings) // 2 : -3]):.2%} in the second half",
            f"RSS at most {max(reading.rss for reading in readings) / MIB:.0f} MiB",
            holders,
        )
