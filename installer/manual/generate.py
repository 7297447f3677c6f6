"""Fills each @NAME@ in the templates of the manual pages and shell completions, from what memtide --help prints."""

import argparse
import re
from pathlib import Path

import completions
import man_pages
from help_text import read_program


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtide", type=Path, help="the program")
    parser.add_argument("folder", type=Path, help="where each template's result goes, without the .in")
    parser.add_argument("templates", type=Path, nargs="+")
    arguments = parser.parse_args()

    program = read_program(arguments.memtide)
    parts = man_pages.parts(program) | completions.parts(program)
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for template in arguments.templates:
        text = re.sub(r"@([A-Z_]+)@", lambda match: parts[match[1]], template.read_text(encoding="utf-8"))
        (arguments.folder / template.stem).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
