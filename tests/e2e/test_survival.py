"""The capture survives what happens to the job, the recorder and the disk, and is nobody else's business."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest
from injection import read_until
from support import (
    AS_NOBODY,
    MEMTIDE,
    MIB,
    ONLY_AS_ROOT,
    PROGRAMS,
    PYTHON,
    WITH_NAMESPACES,
    Capture,
    children_of,
    environment,
    memtide,
    started,
    wait_until,
)

HOLD = "\nkept = b'x' * (60 << 20)\nprint(flush=True); input(); print('unharmed')"


def assert_holds_the_block(capture, complete):
    report = capture.report("--at", "peak")
    assert (report["complete"], round(report["sites"][0]["bytes"] / MIB)) == (complete, 60)
    assert complete or "cut off" in report["notices"][0]
    return report


def copy_of_main_file(capture, folder):
    return Capture(shutil.copy(capture.path, folder / "alone.memtide"))


def hold_at_whole_checkpoint(capture, reader):
    """The duration, if the main file has caught up. The reader then stops checkpoints, so no kill cuts one short."""
    query = "SELECT duration_s FROM v_run"
    reader.execute("BEGIN")
    ((duration,),) = reader.execute(query)
    with (
        contextlib.suppress(sqlite3.DatabaseError),
        contextlib.closing(sqlite3.connect(f"{capture.path.as_uri()}?immutable=1", uri=True)) as main_file,
    ):
        if main_file.execute(query).fetchall() == [(duration,)]:
            return duration
    reader.rollback()
    return None


def kill_everything(run):
    for pid in [*children_of(run.pid).values(), run.pid]:
        os.kill(pid, signal.SIGSTOP)
    for pid in [*children_of(run.pid).values(), run.pid]:
        os.kill(pid, signal.SIGKILL)
    run.communicate()


def test_a_segfault_keeps_the_last_allocation(capture):
    script = "import ctypes\nkept = b'x' * (60 << 20); ctypes.string_at(0)"
    capture.run(PYTHON, "-c", script, expect=-signal.SIGSEGV, cwd=capture.path.parent)
    assert assert_holds_the_block(capture, complete=True)["sites"][0]["line"] == 2


@pytest.mark.parametrize("flags", [(), ("--step", "x")], ids=["plain", "relayed"])
def test_when_all_die_at_once_the_main_file_alone_opens(capture, tmp_path, flags):
    with capture.running(PYTHON, "-c", HOLD, flags=flags) as run:
        run.stdout.readline()
        capture.wait_for_more()
        with contextlib.closing(sqlite3.connect(f"{capture.path.as_uri()}?mode=ro", uri=True)) as reader:
            committed = wait_until(lambda: hold_at_whole_checkpoint(capture, reader))
            # By the next commit that checkpoint has ended.
            capture.wait_for_more()
            kill_everything(run)
    for each in (copy_of_main_file(capture, tmp_path), capture):
        assert assert_holds_the_block(each, complete=False)["duration_s"] >= committed


def test_a_stopped_recorder_holds_up_neither_the_job_nor_memtide_run(capture):
    with capture.running(PYTHON, "-c", HOLD) as run:
        run.stdout.readline()
        recorder = children_of(run.pid)["memtide-rec"]
        os.kill(recorder, signal.SIGSTOP)
        try:
            output, errors = run.communicate("\n")
        finally:
            os.kill(recorder, signal.SIGCONT)
    assert (run.returncode, output) == (0, "unharmed\n")
    assert "has not finished yet" in errors
    wait_until(lambda: capture.report()["complete"])
    assert_holds_the_block(capture, complete=True)


@contextlib.contextmanager
def mounted(script, *arguments):
    """Runs the script in a mount namespace of its own. Yields the words that run a command in there."""
    command = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", f"{script}; echo; cat", "sh", *arguments]
    with started(*command) as keeper:
        if keeper.stdout.readline() != "\n":
            pytest.skip(f"cannot mount here: {keeper.stderr.read()}")
        yield ["nsenter", "--mount", "--target", str(keeper.pid)]


@WITH_NAMESPACES
def test_a_full_disk_is_reported_once_and_at_once(tmp_path):
    path = tmp_path / "run.memtide"
    with (
        mounted('mount -t tmpfs -o size=4m none "$1"', tmp_path) as inside,
        started(*inside, MEMTIDE, "run", "-o", path, PYTHON, "-c", HOLD) as run,
    ):

        def report():
            return subprocess.run([*inside, MEMTIDE, "report", path], capture_output=True, text=True, check=False)

        run.stdout.readline()
        wait_until(lambda: "<string>:2" in report().stdout)
        subprocess.run([*inside, "cp", "/dev/zero", tmp_path / "filler"], capture_output=True, check=False)
        said = read_until(run.stderr, "disk is full")
        output, errors = run.communicate("\n")
        assert (run.returncode, output, (said + errors).count("disk is full")) == (0, "unharmed\n", 1)
        assert "<string>:2" in report().stdout


@WITH_NAMESPACES
@pytest.mark.parametrize("fate", ["finished", "cut off", "cut off, without its index"])
def test_a_capture_on_read_only_media_opens(capture, tmp_path, fate):
    with capture.running(PYTHON, "-c", HOLD) as run:
        run.stdout.readline()
        capture.wait_for_more()
        run.communicate("\n") if fate == "finished" else kill_everything(run)
    if fate.endswith("index"):
        Path(f"{capture.path}-shm").unlink()
    with mounted('mount --bind -o ro "$1" "$1"', tmp_path) as inside:
        printed = subprocess.check_output([*inside, MEMTIDE, "report", capture.path, "--at", "peak", "--json"])
    assert json.loads(printed)["sites"] == assert_holds_the_block(capture, complete=fate == "finished")["sites"]


@pytest.mark.parametrize(
    "name", ["my run (1).memtide", "训练 テスト.memtide", "تشغيل 🧪.memtide", "-a?b#c%20\udce9\n.memtide"]
)
def test_any_name_will_do(tmp_path, name):
    (tmp_path / name).mkdir()
    capture = Capture(tmp_path / name / name)
    capture.run(PYTHON, "-c", HOLD, input="\n")
    assert_holds_the_block(capture, complete=True)
    assert os.listdir(capture.path.parent) == [name]


@pytest.mark.parametrize("kind", ["nfs", "slow", "lockless"])
def test_a_network_file_system_gets_a_journal_instead_of_a_log(capture, tmp_path, kind):
    """A preloaded library gives the kernel's answers for one. tests/vm tries a real one."""
    env = environment(
        LD_PRELOAD=PROGRAMS / "libremote_disk.so", REMOTE_DISK=kind, ASAN_OPTIONS="verify_asan_link_order=0"
    )
    with capture.running(PYTHON, "-c", HOLD, env=env) as run:
        run.stdout.readline()
        assert sorted(os.listdir(tmp_path)) == ["run.memtide", "run.memtide-journal"]
        wait_until(lambda: "<string>:2" in memtide("report", capture.path, env=env).stdout)
        with contextlib.closing(sqlite3.connect(capture.path)) as reader:
            if kind == "nfs":
                # For longer than the recorder waits for a lock.
                reader.executescript("BEGIN; SELECT count(*) FROM run")
                time.sleep(4.5)
        errors = run.communicate("\n")[1]
    assert "cut short" not in errors
    assert os.listdir(tmp_path) == ["run.memtide"]
    assert_holds_the_block(capture, complete=True)


def test_a_commit_that_was_cut_off_on_a_network_file_system_is_undone_in_a_copy(capture, tmp_path):
    capture.run(PYTHON, "-c", HOLD, input="\n")
    half_commit = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.executescript("PRAGMA cache_size = 1; BEGIN; DELETE FROM stacks; UPDATE names SET text = zeroblob(99999)")
os._exit(0)
"""
    subprocess.run([PYTHON, "-c", half_commit, capture.path], check=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(before) == 2
    assert_holds_the_block(capture, complete=True)
    assert memtide("report", capture.path, env=environment(TMPDIR=tmp_path)).returncode == 0
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@WITH_NAMESPACES
@pytest.mark.parametrize("ending", ["exit 0", "kill -9 $(cat /proc/$PPID/task/$PPID/children) $PPID"])
def test_nothing_is_left_in_dev_shm_or_the_temporary_folder(capture, ending):
    with mounted("mount -t tmpfs none /dev/shm") as inside:
        job = [MEMTIDE, "run", "-o", capture.path, "--keep-output", "sh", "-c", f"{PYTHON} -c pass; sleep 1; {ending}"]
        subprocess.run([*inside, *job], env=environment(TMPDIR="/dev/shm"), capture_output=True, check=False)
        assert subprocess.check_output([*inside, "ls", "-A", "/dev/shm"]) == b""
    assert capture.report()["complete"] == (ending == "exit 0")


@ONLY_AS_ROOT
def test_files_and_sockets_are_closed_to_other_users(capture, tmp_path, public_memtide):
    script = 'echo "$MEMTIDE_SOCKET $MEMTIDE_MARKS"; read -r line; echo unharmed'
    with capture.running("sh", "-c", script, umask=0) as run:
        rings, marks = run.stdout.readline().split()
        assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}
        probe = public_memtide.parent.parent / "lib" / "memtide" / "libmemtide-probe.so"
        env = {"LD_PRELOAD": str(probe), "MEMTIDE_SOCKET": rings, "MEMTIDE_MARKS": marks}
        for user, label in ((AS_NOBODY, "stranger"), ({}, "owner")):
            subprocess.run(
                ["sh", "-c", '"$0" mark "$1"', public_memtide, label],
                env=env | {"ASAN_OPTIONS": "verify_asan_link_order=0"},
                check=True,
                **user,
            )
        assert run.communicate("\n")[0] == "unharmed\n"
    assert capture.query("SELECT label FROM v_marks") == [("owner",)]
    commands = " ".join(command for (command,) in capture.query("SELECT command FROM v_processes"))
    assert "owner" in commands
    assert "stranger" not in commands
