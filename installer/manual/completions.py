"""The tables in each shell's completion script."""

from __future__ import annotations

import re
from shlex import quote

from help_text import Argument, Command, Kind, Program


def bash_offer(argument: Argument) -> str:
    return quote(" ".join([argument.kind.value, *argument.choices]))


def bash_case(pattern: str, command: Command, positionals: list[str]) -> str:
    names = [name for option in command.options for name in option.names]
    values = [f"[{name}]={bash_offer(option)}" for option in command.options if option.value for name in option.names]
    rest = [bash_offer(positional) for positional in command.positionals[-1:] if positional.repeats]
    return (
        f"        {pattern}) options=({' '.join(names)}) values=({' '.join(values)})"
        f" positionals=({' '.join(positionals)}) rest={''.join(rest)} ;;"
    )


def bash_table(program: Program) -> str:
    names = quote(" ".join([Kind.CHOICE.value, *(command.name for command in program.commands)]))
    cases = [bash_case(each.name, each, list(map(bash_offer, each.positionals))) for each in program.commands]
    return "\n".join([bash_case("''", program.itself, [names]), *cases])


def zsh_text(text: str) -> str:
    return re.sub(r"([][:\\])", r"\\\1", text)


def zsh_action(argument: Argument) -> str:
    actions = {Kind.FILE: "_files", Kind.PID: "_pids", Kind.JOB: "_normal"}
    return actions.get(argument.kind, f"({' '.join(argument.choices)})")


def zsh_specifications(command: Command) -> str:
    specifications = []
    for option in command.options:
        for name in option.names:
            joint = "" if not option.value else "=" if name.startswith("--") else "+"
            value = f":{zsh_text(option.value)}:{zsh_action(option)}" if option.value else ""
            specifications.append(f"{'*' * option.repeats}{name}{joint}[{zsh_text(option.description)}]{value}")
    for positional in command.positionals:
        # After '*:::', the job's words are completed as a command line of their own.
        start = "(-)*:::" if positional.kind is Kind.JOB else "*:" if positional.repeats else ":"
        specifications.append(f"{start}{zsh_text(positional.description)}:{zsh_action(positional)}")
    return " \\\n            ".join(map(quote, specifications))


def zsh_cases(program: Program) -> str:
    return "\n".join(
        f"        {command.name}) _arguments -S : \\\n            {zsh_specifications(command)} ;;"
        for command in program.commands
    )


def fish_text(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_offer(argument: Argument, job_words: str = "") -> str:
    offers = {Kind.TEXT: "", Kind.PID: "(__fish_complete_pids)", Kind.JOB: f"(__memtide_complete_job {job_words})"}
    words = offers.get(argument.kind, " ".join(argument.choices))
    return "--force-files" if argument.kind is Kind.FILE else f"--no-files --arguments {fish_text(words)}"


def fish_option(option: Argument, condition: str) -> str:
    names = " ".join(f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names)
    value = f" --require-parameter {fish_offer(option)}" if option.value else ""
    return f"complete -c memtide -n {fish_text(condition)} {names}{value} -d {fish_text(option.description)}"


def fish_lines(command: Command) -> list[str]:
    with_values = " ".join(name for option in command.options if option.value for name in option.names)

    def when(test: str, count: int) -> str:
        return f"__memtide_has_positionals {command.name} {test} {count} {with_values}".strip()

    has_job = any(positional.kind is Kind.JOB for positional in command.positionals)
    lines = [f"complete -c memtide -n __memtide_needs_command -a {command.name} -d {fish_text(command.summary)}"]
    lines += [fish_option(option, when("-eq" if has_job else "-ge", 0)) for option in command.options]
    for index, positional in enumerate(command.positionals):
        condition = fish_text(when("-ge" if positional.repeats else "-eq", index))
        lines.append(f"complete -c memtide -n {condition} {fish_offer(positional, with_values)}")
    return lines


def parts(program: Program) -> dict[str, str]:
    fish = [fish_option(option, "__memtide_needs_command") for option in program.itself.options]
    fish += [line for command in program.commands for line in fish_lines(command)]
    return {
        "BASH_CASES": bash_table(program),
        "ZSH_OPTIONS": zsh_specifications(program.itself),
        "ZSH_COMMANDS": "\n".join("    " + quote(f"{each.name}:{each.summary}") for each in program.commands),
        "ZSH_CASES": zsh_cases(program),
        "FISH_LINES": "\n".join(fish),
    }
