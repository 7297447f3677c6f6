#!/usr/bin/env python3
"""Captures with known answers: replay them through the diagnosis, or record them anew."""

import argparse
import json
import lzma
import re
import shutil
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

from recording import add_missing_columns, cases_in, cpu_load, record, slim
from scoring import answers_in, print_score, score

HERE = Path(__file__).resolve().parent
ARCHIVES = HERE / "captures"


def unpack(memtide, folder):
    for archive in ARCHIVES.glob("*.tar.xz"):
        with tarfile.open(archive) as tar:
            tar.extractall(folder)
    add_missing_columns(memtide, folder.rglob("*.memtide"))


def pack(folder):
    """One archive for each set, so that a set can be recorded anew by itself."""
    ARCHIVES.mkdir(exist_ok=True)
    for each in sorted(filter(Path.is_dir, folder.iterdir())):
        filters = [{"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "lc": 0, "pb": 0}]
        with (
            tempfile.TemporaryDirectory() as scratch,
            lzma.open(ARCHIVES / f"{each.name}.tar.xz", "wb", filters=filters) as stream,
            tarfile.open(fileobj=stream, mode="w") as tar,
        ):
            for path in sorted(each.iterdir()):
                copy = Path(shutil.copy(path, scratch))
                if copy.suffix == ".memtide":
                    slim(copy)
                member = tarfile.TarInfo(f"{each.name}/{path.name}")
                member.size = copy.stat().st_size
                with copy.open("rb") as content:
                    tar.addfile(member, content)


def record_all(options, folder):
    def record_one(job):
        name, program, truth, cured = job
        answer = record(options.memtide, options.python, program, truth, folder / f"{name}.memtide", cured)
        (folder / f"{name}.json").write_text(json.dumps(answer))
        print(name, flush=True)

    jobs = [
        (f"{cases.name}{'-loaded' * options.load}/{program.stem}{'-cured' * cured}", program, truth, cured)
        for cases in options.cases or sorted((HERE / "programs").iterdir())
        for program, truth in cases_in(cases)
        for cured in ([False, True] if "--fixed" in program.read_text() else [False])
    ]
    with cpu_load() if options.load else nullcontext(), ThreadPoolExecutor(options.jobs) as pool:
        for done in [pool.submit(record_one, job) for job in jobs if re.search(options.only, job[0])]:
            done.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["score", "record", "pack"])
    parser.add_argument(
        "--memtide", type=lambda path: Path(path).resolve(), default=str(HERE / "../../build/release/bin/memtide")
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="the captures to score or record")
    parser.add_argument(
        "--folder", type=lambda path: Path(path).resolve(), help="keep the captures here, and leave the archives alone"
    )
    parser.add_argument("--python", type=Path, default=sys.executable, help="one with the programs' libraries")
    parser.add_argument("--cases", type=Path, action="append", help="a folder of programs, with their expected.json")
    parser.add_argument("--load", action="store_true", help="record beside a load on every core")
    parser.add_argument("--jobs", type=int, default=3, help="recordings at once")
    options = parser.parse_args()
    if options.command == "pack" and not options.folder:
        parser.error("pack needs --folder")
    if options.command == "record" and options.only and not options.folder:
        parser.error("an archive holds a whole set, so --only needs --folder")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        if options.command == "record":
            record_all(options, folder)
        if options.command == "pack" or (options.command == "record" and not options.folder):
            pack(folder)
        if options.command == "score":
            if not options.folder:
                unpack(options.memtide, folder)
            print_score(score(options.memtide, folder, options.only), answers_in(folder))


if __name__ == "__main__":
    main()
