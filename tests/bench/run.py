"""Measures what memtide costs, and prints the rows of docs/performance.md. Nothing else should be running."""

import argparse
import sys
import tempfile
from pathlib import Path

import job_cost
import recorder_cost
import scale
from measuring import Setting

PARTS = {
    part.__name__: part
    for part in (
        job_cost.overhead,
        job_cost.real_jobs,
        job_cost.instructions,
        job_cost.waits,
        job_cost.peers,
        job_cost.start_up,
        job_cost.finish,
        job_cost.short_processes,
        job_cost.probe_memory,
        job_cost.gpu,
        recorder_cost.recorder,
        recorder_cost.wide,
        recorder_cost.census,
        scale.scale,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=[name for name in PARTS if name != "gpu"])
    parser.add_argument("--python", default=sys.executable, help="with the packages that docs/performance.md names")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=300, help="the length of each long job")
    parser.add_argument("--generated", type=Path, help="a folder in which to keep the generated runs for next time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        setting = Setting(
            build=options.build.resolve(),
            python=options.python,
            rounds=options.rounds,
            seconds=options.seconds,
            folder=Path(folder),
            generated=options.generated or Path(folder),
        )
        for name in options.parts:
            PARTS[name](setting)


main()
