"""The job sees the environment that it would have without memtide, and its children are recorded all the same."""

import os
import subprocess
from pathlib import Path

import pytest
from support import ENVIRONMENTS, MIB, PRELOADS, PROGRAMS, PYTHON, marked

MODES = pytest.mark.parametrize("flags", [(), ("--no-stacks",)], ids=["stacks", "no stacks"])
BARE = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "LD_PRELOAD", "ASAN_OPTIONS")}
USERS = {"PYTHONPATH": "/opt/own", "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "detect_leaks=0"}
SHOW = 'echo "${PYTHONPATH-unset} ${LD_PRELOAD-unset} ${ASAN_OPTIONS-unset}"'
STEP = "import memtide; memtide.step(7)"


def assert_prints_the_same(capture, *command, flags=(), env=BARE, **options):
    alone = subprocess.check_output(command, env=env, text=True, **options)
    assert alone
    assert capture.run(*command, flags=flags, env=env, **options).stdout == alone


def steps(capture):
    return capture.query("SELECT number FROM v_steps")


@MODES
@pytest.mark.parametrize(
    "own", [{}, pytest.param(USERS, marks=PRELOADS), dict.fromkeys(USERS, "")], ids=["unset", "set", "empty"]
)
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shell_and_the_shells_beneath_it(capture, shell, own, flags):
    script = f"{SHOW}; export PYTHONPATH=$PYTHONPATH:x; sh -c '{SHOW}'; unset PYTHONPATH; env bash -c '{SHOW}'"
    assert_prints_the_same(capture, shell, "-c", script, flags=flags, env=BARE | own)


@MODES
def test_make_takes_its_default_and_python_still_finds_the_module(capture, tmp_path, flags):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "shelf.py").write_text("print('found')")
    rules = f"export PYTHONPATH ?= own\nall:\n\t@echo $(PYTHONPATH) $(origin LD_PRELOAD)\n\t@{PYTHON} -c '$(CODE)'\n"
    (tmp_path / "Makefile").write_text(rules)
    result = capture.run("make", "-s", f"CODE=import shelf; {STEP}", flags=flags, env=BARE, cwd=tmp_path)
    assert (result.stdout, steps(capture)) == ("own undefined\nfound\n", [(7,)])


@MODES
@pytest.mark.parametrize("before", ["", "PYTHONPATH=/opt/own", "unset PYTHONPATH;"])
def test_the_module_is_found_beneath_a_shell(capture, python, before, flags):
    capture.run("sh", "-c", f"{before} {python} -c '{STEP}'", flags=flags, env=BARE)
    assert steps(capture) == [(7,)]


def test_python_sees_and_hands_on_only_its_own_variables(capture):
    script = f"""
import os, subprocess
print([os.environ.get(name) for name in {list(USERS)}], flush=True)
subprocess.run({SHOW!r}, shell=True)
subprocess.run({SHOW!r}, shell=True, env=os.environ | {{"LD_PRELOAD": "libm.so.6"}})
"""
    assert_prints_the_same(capture, PYTHON, "-c", script)


WAYS = "execl execle execlp execv execve execvp execvpe fexecve posix_spawn posix_spawnp system popen"


@pytest.mark.parametrize("way", WAYS.split())
def test_each_way_to_start_a_program_hands_on_the_probe_unseen(capture, way):
    assert_prints_the_same(capture, PROGRAMS / "starts", way, f"{SHOW}; {PROGRAMS / 'habits'} results")
    assert round(capture.sites()[marked("habits.c", "KEPT")]["bytes"] / MIB) == 40


def test_a_script_that_sets_its_own_preload_keeps_its_stacks(capture):
    assert_prints_the_same(capture, "sh", "-c", f"export LD_PRELOAD=libm.so.6; {SHOW}; {PROGRAMS / 'habits'} results")
    assert marked("habits.c", "KEPT") in capture.sites()


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs Go")
def test_a_go_launcher_hands_on_the_probe(capture, tmp_path):
    """Go starts programs without the C library."""
    tools = Path(ENVIRONMENTS) / "tools" / "bin"
    # The go command is itself such a launcher, of the program that CC names.
    compiler = tmp_path / "cc"
    compiler.write_text(f"#!/bin/sh\n{PROGRAMS / 'habits'} results >/dev/null\n")
    compiler.chmod(0o755)
    env = BARE | {"CC": str(compiler), "CGO_ENABLED": "1", "HOME": str(tmp_path), "GOTOOLCHAIN": "local"}
    capture.run(tools / "go", "env", "GOGCCFLAGS", env=env)
    assert marked("habits.c", "KEPT") in capture.sites()
