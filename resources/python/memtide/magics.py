"""The IPython extension: `%load_ext memtide`, `%%memtide` and `%memtide`."""

from __future__ import annotations

import argparse
import ast
import atexit
import os
import shlex
import sys
import time
from typing import Any, NoReturn

from IPython.core.error import UsageError
from IPython.display import display

from memtide import recording
from memtide._commands import Error, run
from memtide._kernel_log import KernelLog
from memtide._recorder import readable_by_children
from memtide.capture import Capture

_HELP = """Say what is in memory, and why it grows.

    %%memtide [-o FILE] [--force]   record this cell, and show the report
    %memtide top [--top N]          the kernel's variables, largest first
    %memtide report                 the report on this kernel so far
    %memtide last                   the report on the last kernel of this notebook that was killed
    %memtide stop                   stop recording the kernel in the background
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\n{_HELP}")


class _Magics:
    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self.log = KernelLog()

    def __call__(self, line: str, cell: str | None = None) -> object:
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise UsageError(str(error)) from None
        if cell is not None:
            return self._record_cell(words, cell)
        try:
            self._obey(words)
        except Error as error:
            raise UsageError(str(error)) from None
        return None

    def _obey(self, words: list[str]) -> None:
        if words[:1] == ["top"]:
            with readable_by_children():
                print(run("top", str(os.getpid()), *words[1:]), end="")
        elif words == ["report"]:
            if not self.log.path:
                raise Error("the kernel is not being recorded: start that with %reload_ext memtide")
            capture = Capture(self.log.path)
            capture.wait_for(self.log.read_variables())
            _show(capture)
        elif words == ["last"]:
            dead = self.log.of_dead_kernels()
            if not dead:
                raise Error("no kernel of this notebook has been killed while memtide was loaded")
            print(f"The capture is {dead[0].resolve()}")
            _show(Capture(dead[0]))
        elif words == ["stop"]:
            self.log.stop()
        else:
            raise Error(_HELP)

    def _record_cell(self, words: list[str], cell: str) -> object:
        parser = _Parser(add_help=False)
        parser.add_argument("-o", "--output")
        parser.add_argument("--force", action="store_true")
        arguments = parser.parse_args(words)
        statements, last = self._compile(cell)
        # Among the kernel's own captures, it is found again if the cell is killed.
        name = str(self.log.folder).replace("%", "%%") + "/cell-%t-%h-%p.memtide"
        try:
            recorded = recording.record(os.path.expanduser(arguments.output or name), force=arguments.force)
        except Error as error:
            raise UsageError(str(error)) from None
        try:
            with self.log.listing(recorded.path), recorded:
                exec(statements, self._shell.user_global_ns, self._shell.user_ns)
                output = eval(last, self._shell.user_global_ns, self._shell.user_ns)
                return None if cell.rstrip().endswith(";") else output
        finally:
            try:
                _show(recorded.capture)
            except Error as error:
                print(f"memtide: {error}", file=sys.stderr)
            if not arguments.output:
                recorded.path.unlink(missing_ok=True)

    def _compile(self, cell: str) -> tuple[Any, Any]:
        """The cell's statements, and the expression that gives its output."""
        compiler = self._shell.compile
        # The magic's own line counts, so that the numbers are those that the notebook shows.
        source = "\n" * (1 + len(cell) - len(cell.lstrip("\n"))) + self._shell.transform_cell(cell)
        file = compiler.cache(source, len(self._shell.history_manager.input_hist_raw) - 1)
        tree = self._shell.transform_ast(compiler.ast_parse(source, file))
        last = tree.body.pop().value if tree.body and isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
        return compiler(tree, file, "exec"), compiler(ast.fix_missing_locations(ast.Expression(last)), file, "eval")


def _show(capture: Capture) -> None:
    display({"text/plain": capture.text(), "text/html": capture._repr_html_()}, raw=True)


_loaded: list[_Magics] = []


def load_ipython_extension(shell: Any) -> None:
    magics = _Magics(shell)

    def memtide(line: str, cell: str | None = None) -> object:
        return magics(line, cell)

    memtide.__doc__ = _HELP
    shell.register_magic_function(memtide, "line_cell")
    _loaded.append(magics)
    recording._stand_ins.append(magics.log.paused)
    atexit.register(magics.log.stop)
    if shell.has_trait("exit_now"):
        # Jupyter kills a kernel that is slow to shut down, and then nothing is run at its exit.
        shell.observe(lambda change: magics.log.stop(), "exit_now")
    if dead := magics.log.of_dead_kernels():
        ended = time.strftime("%Y-%m-%d %H:%M", time.localtime(dead[0].stat().st_mtime))
        print(f"memtide: a kernel of this notebook was killed at {ended}. %memtide last shows what it held, and why.")
    try:
        magics.log.start()
    except (Error, OSError) as error:
        print(f"memtide: the kernel is not being recorded: {error}", file=sys.stderr)


def unload_ipython_extension(shell: Any) -> None:
    while _loaded:
        log = _loaded.pop().log
        recording._stand_ins.remove(log.paused)
        log.stop()
