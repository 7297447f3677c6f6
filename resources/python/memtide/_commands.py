"""Finds the program `memtide` that belongs to this module, and runs it."""

from __future__ import annotations

import functools
import subprocess
from pathlib import Path

PROBE = "lib/memtide/libmemtide-probe-inject.so"


class Error(Exception):
    """memtide could not do what was asked. The text says why."""


@functools.cache
def prefix() -> Path:
    """Every kind of installation has this module somewhere beneath the folder that holds bin and lib."""
    for folder in Path(__file__).resolve().parents:
        if (folder / PROBE).is_file() and (folder / "bin/memtide").is_file():
            return folder
    raise Error(f"no folder above {Path(__file__).parent} holds bin/memtide and {PROBE}: install memtide again")


def program() -> Path:
    return prefix() / "bin/memtide"


def options(**values: object) -> list[str]:
    """As words for the command line, in the form that no value can turn into another option."""
    words = []
    for name, value in values.items():
        option = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            words.append(option)
        elif value is not None and value is not False:
            words.append(f"{option}={value}")
    return words


def failure_of(result: subprocess.CompletedProcess[bytes]) -> Error:
    reason = result.stderr.decode(errors="replace").strip().removeprefix("memtide: ")
    return Error(reason or f"memtide ended with status {result.returncode}")


def run(*words: str) -> str:
    """Returns the standard output."""
    result = subprocess.run([program(), *words], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if result.returncode != 0:
        raise failure_of(result)
    return result.stdout.decode(errors="replace")
