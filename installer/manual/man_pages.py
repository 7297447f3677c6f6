"""The parts of the manual pages that follow from --help, in roff."""

from __future__ import annotations

from help_text import Argument, Command, Kind, Program


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("|", r"|\:")
    escaped = "".join(letter if letter.isascii() else rf"\[u{ord(letter):04X}]" for letter in escaped)
    return rf"\&{escaped}" if escaped.startswith(".") else escaped


def synopsis_of(command: Command) -> str:
    words = [rf"\fBmemtide {roff(command.name)}\fR", r"[\fIOPTIONS\fR]"]
    for option in command.options:
        if option.required:
            words.append(rf"\fB{roff(option.names[0])}\fR \fI{roff(option.value)}\fR")
    for positional in command.positionals:
        if positional.kind is Kind.JOB:
            words.append(r"[\fB\-\-\fR]")
        word = rf"\fI{positional.names[0]}\fR" + ("..." if positional.repeats else "")
        words.append(word if positional.required else f"[{word}]")
    return " ".join(words)


def item_of(argument: Argument) -> str:
    names = ", ".join(rf"\fB{roff(name)}\fR" for name in argument.names)
    value = rf" \fI{roff(argument.value)}\fR" if argument.value not in ("", argument.names[0]) else ""
    return f".TP\n{names}{value}\n{roff(argument.description)}"


def items_of(command: Command) -> list[str]:
    return [item_of(argument) for argument in command.positionals + command.options if "--help" not in argument.names]


def section_of(command: Command) -> str:
    notes = [f".PP\n{roff(note)}" for note in command.notes]
    heading = [f".SS {roff(command.name)}", synopsis_of(command), ".PP", roff(command.summary) + "."]
    return "\n".join(heading + items_of(command) + notes)


def parts(program: Program) -> dict[str, str]:
    (window,) = [command for command in program.commands if command.name == "open"]
    return {
        "VERSION": program.version,
        "SYNOPSES": "\n.br\n".join(map(synopsis_of, program.commands)),
        "OPTIONS": "\n".join(map(item_of, program.itself.options)),
        "SECTIONS": "\n".join(map(section_of, program.commands)),
        "WINDOW_OPTIONS": "\n".join(items_of(window)),
    }
