"""Finds the program `memtide` that belongs to this module, and runs it."""

from __future__ import annotations

import functools
import os
from pathlib import Path

# By name, since the job's tests may replace what the module subprocess holds.
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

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
            if not isinstance(value, (str, bytes, os.PathLike, int, float)) or value in ("", b""):
                raise Error(f"{option} takes text or a number, and not {value!r}")
            words.append(f"{option}={value if isinstance(value, (int, float)) else os.fsdecode(value)}")
    return words


def run(*words: str, **settings: Any) -> str:
    """Returns the standard output. `settings` are those of Popen."""
    settings.setdefault("stdout", PIPE)
    with Popen([program(), *words], stdin=DEVNULL, stderr=PIPE, **settings) as process:
        output, errors = process.communicate()
    # In a program that ignores SIGCHLD, every child seems to exit with 0.
    if process.returncode != 0 or (errors.startswith(b"memtide: ") and not output):
        reason = errors.decode(errors="replace").strip().removeprefix("memtide: ")
        raise Error(reason or f"memtide ended with status {process.returncode}")
    return str((output or b"").decode(errors="replace"))
