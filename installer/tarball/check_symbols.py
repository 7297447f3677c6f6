"""Fails unless every ELF file in an unpacked tarball needs nothing but glibc 2.28 and what is in the tarball."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

NEWEST_GLIBC = (2, 28)
GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}


def problems_of(file: Path, root: Path) -> Iterator[str]:
    headers = subprocess.check_output(
        ["readelf", "--dynamic", "--version-info", "--wide", str(file)], text=True, env=os.environ | {"LC_ALL": "C"}
    )
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", headers)
    search_path = [entry for path in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", headers) for entry in path.split(":")]
    folders = [Path(entry.replace("$ORIGIN", str(file.parent))).resolve() for entry in search_path]

    for entry, folder in zip(search_path, folders):
        if not entry.startswith("$ORIGIN") or not folder.is_relative_to(root):
            yield f"looks for libraries in {entry}"
    if "(RUNPATH)" in headers:
        yield "has a RUNPATH, which LD_LIBRARY_PATH would override"
    for name in needed:
        if name not in GLIBC and not any((folder / name).is_file() for folder in folders):
            yield f"needs {name}"
    if file.name.startswith("libmemtide-probe") and (needed != ["libc.so.6"] or search_path):
        yield "would bring more than itself into the job"
    for version in sorted(set(re.findall(r"Name: GLIBC_(\S+) +Flags", headers))):
        if not version[0].isdigit() or tuple(map(int, version.split("."))) > NEWEST_GLIBC:
            yield f"needs GLIBC_{version}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder.resolve()

    files = [path for path in sorted(root.rglob("*")) if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]
    problems = [f"{file.relative_to(root)} {problem}" for file in files for problem in problems_of(file, root)]
    print("\n".join([*problems, f"check_symbols: {len(problems)} problems in {len(files)} ELF files"]))
    return 0 if files and not problems else 1


if __name__ == "__main__":
    sys.exit(main())
