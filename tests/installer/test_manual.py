"""The manual page and the completions know what --help knows. Completions are tried in the real shells."""

import os
import pty
import re
import select
import signal
import termios

import pytest
from installed import output_of
from support import MEMTIDE

COMMANDS = re.findall(r"^  (\w+) ", output_of(MEMTIDE, "--help"), re.MULTILINE)

# Each makes Ctrl-T print the line that is being edited, and then empty it.
BASH = r"""
source "$SHARE/bash-completion/completions/memtide"
bind -x '"\C-t": printf "<%s|%s>\n" LINE "$READLINE_LINE"; READLINE_LINE='
"""
ZSH = r"""
fpath=("$SHARE/zsh/site-functions" $fpath)
autoload -U compinit && compinit -u -D
show() { printf '<%s|%s>\n' LINE "$BUFFER"; BUFFER= }
zle -N show && bindkey -e && bindkey '^T' show
"""
FISH = r"""
set fish_complete_path "$SHARE/fish/vendor_completions.d" $__fish_data_dir/completions
set fish_autosuggestion_enabled 0
bind \ct 'printf "<%s|%s>\n" LINE (commandline); commandline ""'
"""
SHELLS = {
    "bash": (["bash", "--norc", "-i"], BASH),
    "bash-completion": (["bash", "--norc", "-i"], "source /usr/share/bash-completion/bash_completion" + BASH),
    "zsh": (["zsh", "-f", "-i"], ZSH),
    "fish": (["fish", "--no-config", "-i"], FISH),
}


def options_of(command):
    return re.findall(r"^  (?:-\w,)?(--[\w-]+)", output_of(MEMTIDE, command, "--help"), re.MULTILINE)


def read_until(terminal, pattern):
    seen = ""
    while not (match := re.search(pattern, seen)):
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096).decode(errors="replace")
    return match


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, prefix, tmp_path_factory):
    """Types a line and Tab, and returns what the line has become."""
    home = tmp_path_factory.mktemp("home")
    for name in ("train.memtide", "script.py", "my-own-tool"):
        (home / name).touch(mode=0o755 if "tool" in name else 0o644)
    # Or fish would start making completions from every manual page, in the background.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    command, setup = SHELLS[request.param]
    (home / ".setup").write_text(setup + "printf 'set %s\\n' up\n")
    env = {"HOME": str(home), "PATH": f"{prefix}/bin:{home}:/usr/bin", "SHARE": f"{prefix}/share", "TERM": "xterm"}
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(home)
        os.execvpe(command[0], command, env | {"LC_ALL": "C.UTF-8"})

    def type_line(line):
        # Until the shell's editor has taken over, the terminal would handle the keys itself.
        while termios.tcgetattr(terminal)[3] & termios.ICANON:
            select.select([], [], [], 0.01)
        os.write(terminal, f"{line}\t\x14".encode())
        return read_until(terminal, r"<LINE\|(.*)>\r")[1].rstrip(" =")

    os.write(terminal, b"source .setup\n")
    read_until(terminal, "set up")
    yield type_line
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    os.close(terminal)


@pytest.mark.parametrize(
    ("typed", "added"),
    [
        ("memtide repo", "rt"),
        ("memtide --vers", "ion"),
        ("memtide report tr", "ain.memtide"),
        ("memtide report --sort al", "located"),
        ("memtide report --sort=al", "located"),
        ("memtide report --top 3 tr", "ain.memtide"),
        ("memtide report train.memtide --at p", "eak"),
        ("memtide report --filter tr", ""),
        ("memtide compare train.memtide tr", "ain.memtide"),
        ("memtide control train.memtide sn", "apshot"),
        ("memtide control train.memtide mark tr", ""),
        ("memtide run -o tr", "ain.memtide"),
        ("memtide run my-own", "-tool"),
        ("memtide run -o out --force -- my-own", "-tool"),
        ("memtide run -- my-own-tool scr", "ipt.py"),
        ("memtide run my-own-tool --exa", ""),
    ],
)
def test_a_line_is_completed(complete, typed, added):
    assert complete(typed) == typed + added


def test_every_command_and_option_is_completed(complete):
    def check(start, names):
        for name in names:
            if sum(other.startswith(name[:-1]) for other in names) == 1:
                assert complete(f"{start} {name[:-1]}") == f"{start} {name}"

    check("memtide", COMMANDS)
    for command in COMMANDS:
        check(f"memtide {command}", options_of(command))


def test_the_manual_page_has_every_command_and_option(prefix):
    page = output_of("man", "--local-file", prefix / "share/man/man1/memtide.1", env={"MANWIDTH": "300"})
    sections = dict(re.findall(r"^   (\w+)\n((?:(?: {7}.*)?\n)+)", page, re.MULTILINE))
    assert list(sections) == COMMANDS
    assert "report" in COMMANDS
    for command, section in sections.items():
        documented = re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", section, re.MULTILINE)
        assert ["--help", *documented] == options_of(command)
