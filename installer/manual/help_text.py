"""Reads memtide's commands and their arguments from what --help prints."""

from __future__ import annotations

import enum
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

# Where CLI11 starts a description: on the next line, if the name reaches that far.
DESCRIPTION_COLUMN = 30
FILE_TYPES = {"FILE", "INPUT", "OUT", "PATH", "PNG"}
CLI11_NOTES = re.compile(r" (REQUIRED|Excludes:|Needs:|\.\.\.|x \d|\[).*")


class Kind(enum.Enum):
    """What can be offered for a value."""

    TEXT = "text"
    FILE = "file"
    PID = "pid"
    CHOICE = "choice"
    JOB = "job"


@dataclass(frozen=True)
class Argument:
    names: list[str]
    # Empty for a flag.
    value: str
    description: str
    required: bool = False
    repeats: bool = False

    @property
    def choices(self) -> list[str]:
        return [word for word in self.value.split("|") if word.islower()]

    @property
    def kind(self) -> Kind:
        if self.choices:
            return Kind.CHOICE
        if self.names[-1] in ("PID", "--pid"):
            return Kind.PID
        if self.value == "COMMAND":
            return Kind.JOB
        is_positional = not self.names[0].startswith("-")
        return Kind.FILE if self.value in FILE_TYPES or (is_positional and self.value != "LABEL") else Kind.TEXT


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    options: list[Argument]
    positionals: list[Argument]
    notes: list[str]


@dataclass(frozen=True)
class Program:
    version: str
    itself: Command
    commands: list[Command]


# memtide takes it off the command line before CLI11 sees that, so --help does not list it.
JOB = Argument(["COMMAND"], "COMMAND", "The job, with its arguments", required=True, repeats=True)


def entries_of(lines: list[str]) -> list[tuple[str, str]]:
    """Each name with its description."""
    entries: list[tuple[str, str]] = []
    for line, following in zip(lines, [*lines[1:], ""]):
        if line[:DESCRIPTION_COLUMN].isspace():
            name, description = entries.pop()
            entries.append((name, f"{description} {line.strip()}".strip()))
        elif following[:DESCRIPTION_COLUMN].isspace() and "  " not in line.strip():
            entries.append((line.strip(), ""))
        else:
            entries.append((line[:DESCRIPTION_COLUMN].strip(), line[DESCRIPTION_COLUMN:].strip()))
    return entries


def argument_of(entry: str, description: str, usage: str) -> Argument:
    names, _, value = CLI11_NOTES.sub("", re.sub(r", +", ",", entry)).partition(" ")
    if members := re.search(r"\{(.*)\}", value):
        value = members[1].replace(",", "|")
    if not names.startswith("-") and "|" not in value:
        value = names
    repeats = " ..." in entry or f"{names}(" in usage or f"{names}..." in usage
    return Argument(names.split(","), value, description, " REQUIRED" in entry, repeats)


def parse(name: str, text: str) -> tuple[Command, list[str]]:
    """The command, and the names of those beneath it."""
    head, *paragraphs = [paragraph.strip("\n").splitlines() for paragraph in text.strip().split("\n\n")]
    command = Command(name, head[0], [], [], [])
    beneath: list[str] = []
    for title, *lines in filter(None, paragraphs):
        if not (title.endswith(":") and lines and lines[0].startswith("  ")):
            command.notes.append(" ".join([title, *lines]))
        elif title.lower() == "subcommands:":
            beneath += [entry for entry, _ in entries_of(lines)]
        else:
            for entry, description in entries_of(lines):
                arguments = command.options if entry.startswith("-") else command.positionals
                arguments.append(argument_of(entry, description, usage=head[-1]))
    if name == "run":
        command.positionals.append(JOB)
    return command, beneath


def read_program(memtide: Path) -> Program:
    def output_of(*words: str) -> str:
        return subprocess.check_output([str(memtide), *words], encoding="utf-8")

    itself, names = parse("memtide", output_of("--help"))
    if not names:
        raise SystemExit(f"found no commands in what '{memtide} --help' prints")
    commands = [parse(name, output_of(name, "--help"))[0] for name in names]
    return Program(output_of("--version").split()[-1], itself, commands)
