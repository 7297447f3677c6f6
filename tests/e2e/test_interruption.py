"""Ctrl-C and its like, in the middle of an import or a merge."""

import fcntl
import os
import signal

import pytest
from imports import memory_log
from support import BUILD, TESTS, Capture, environment, memtide

RANKS = [TESTS / "fixtures" / "format-4.memtide", TESTS / "fixtures" / "format-5.memtide"]
HAS_WINDOW = (BUILD / "bin" / "memtide-gui").exists()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "job.log").write_text("\n".join(memory_log(range(100, 200))))
    (tmp_path / "watched").mkdir()
    return tmp_path / "watched"


def interrupted(folder, number, *words, disposition=signal.SIG_DFL, again=False):
    """The kernel sends the signal when the command first puts something into the folder, or each time."""

    def watch():
        if number != signal.SIGKILL:
            signal.signal(number, disposition)
        descriptor = os.open(folder, os.O_RDONLY)
        os.set_inheritable(descriptor, True)
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, number)
        fcntl.fcntl(descriptor, fcntl.F_NOTIFY, fcntl.DN_CREATE | (fcntl.DN_MULTISHOT if again else 0))

    if "thread" in os.environ.get("MEMTIDE_SANITIZERS", ""):
        pytest.skip("ThreadSanitizer makes a temporary file of its own before the command starts")
    variables = environment(TMPDIR=folder, XDG_RUNTIME_DIR=folder.parent, XDG_CONFIG_HOME=folder.parent)
    variables |= {"QT_QPA_PLATFORM": "offscreen", "ASAN_OPTIONS": "detect_leaks=0"}
    return memtide(*words, preexec_fn=watch, close_fds=False, cwd=folder.parent, env=variables)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("words", [["import", "job.log"], ["merge", *RANKS]], ids=["import", "merge"])
def test_the_capture_that_was_to_be_replaced_stays(folder, number, words):
    (folder / "old").write_text("precious")
    result = interrupted(folder, number, *words, "-o", folder / "old", "--force", again=True)
    assert (result.returncode, result.stderr) == (-number, "")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old": "precious"}


@pytest.mark.parametrize(
    "words",
    [
        ["report", *RANKS],
        ["export", *RANKS, "--format", "folded"],
        ["check", RANKS[0], "--baseline", *RANKS],
        pytest.param(["open", "job.log"], marks=pytest.mark.skipif(not HAS_WINDOW, reason="needs the window")),
    ],
    ids=lambda words: words[0],
)
def test_no_temporary_capture_is_left(folder, words):
    result = interrupted(folder, signal.SIGINT, *words)
    assert (result.returncode, result.stdout, list(folder.iterdir())) == (-signal.SIGINT, "", [])


def test_it_also_stays_after_a_kill(folder):
    (folder / "old").write_text("precious")
    result = interrupted(folder, signal.SIGKILL, "import", "job.log", "-o", folder / "old", "--force")
    assert (result.returncode, (folder / "old").read_text()) == (-signal.SIGKILL, "precious")


def test_a_signal_that_is_ignored_stays_so(folder):
    result = interrupted(folder, signal.SIGHUP, "import", "job.log", "-o", folder / "new", disposition=signal.SIG_IGN)
    assert result.returncode == 0, result.stderr
    assert Capture(folder / "new").report()["duration_s"] == 990
