"""No recording and no good file is lost, whatever the job or another command does to its path."""

import contextlib
import os
import re
import resource
import shutil
import signal
import time

import pytest
from injection import read_until
from support import FIXTURES, MEMTIDE, MIB, PYTHON, Capture, children_of, memtide, started, wait_until

PAUSE = "print(flush=True); input()"
JOB = f"\nearly = b'x' * (60 << 20)\n{PAUSE}\nlate = b'x' * (30 << 20)"


@pytest.fixture
def in_folder(tmp_path):
    (tmp_path / "out").mkdir()
    return Capture(tmp_path / "out" / "run.memtide")


def blocks(capture):
    """In MiB, from before the pause and from after it."""
    sites = capture.sites()
    return [round(sites["<string>", line]["bytes"] / MIB) for line in (2, 4) if ("<string>", line) in sites]


def assert_whole(capture):
    assert capture.query("PRAGMA integrity_check") == [("ok",)]
    assert (capture.report()["complete"], capture.report()["exit"]["code"]) == (True, 0)
    assert blocks(capture) == [60, 30]


def record_after(script, folder, output="out/run.memtide"):
    """The shell's script runs between the two blocks."""
    job = JOB.replace(PAUSE, "import subprocess, sys; subprocess.check_call(sys.argv[1:])")
    result = memtide("run", "-o", output, "--", PYTHON, "-c", job, "sh", "-ec", script, cwd=folder)
    assert result.returncode == 0, result.stderr
    return result.stderr


def writers(folder):
    """Each command that writes a file, up to that file's name."""
    log = folder / "input.log"
    log.write_text("rss=5 MB\n")
    return [
        ["export", FIXTURES[0], "--format", "perfetto", "-o"],
        ["import", log, "-o"],
        ["merge", *FIXTURES, "-o"],
        ["control", FIXTURES[0], "copy"],
    ]


@pytest.mark.parametrize(
    "script",
    [
        "rm out/*",
        "rm -r out",
        "rm -r out; mkdir out",
        "mv out old; mkdir out",
        "mv out/run.memtide .",
        "cp -r out old; rm -r out; mv old out",
        "rm out/*-wal out/*-shm",
    ],
)
def test_a_job_that_clears_its_folder_is_recorded_whole_at_the_path_asked_for(in_folder, tmp_path, script):
    assert "memtide report out/run.memtide" in record_after(script, tmp_path)
    assert os.listdir(tmp_path / "out") == ["run.memtide"]
    assert_whole(in_folder)


def test_the_folder_may_be_the_one_that_memtide_was_started_in(in_folder):
    record_after('rm -r "$PWD"', in_folder.path.parent, "run.memtide")
    assert_whole(in_folder)


def test_the_capture_is_back_while_the_job_runs_and_is_guarded_as_before(in_folder):
    with in_folder.running(PYTHON, "-c", JOB) as run:
        run.stdout.readline()
        shutil.rmtree(in_folder.path.parent)
        in_folder.path.parent.mkdir()
        wait_until(lambda: "written again" in memtide("report", in_folder.path).stdout)
        assert "still being recorded" in in_folder.run("true", expect=125).stderr
        assert memtide("control", in_folder.path, "mark", "back").returncode == 0
        wait_until(lambda: in_folder.query("SELECT label FROM v_marks") == [("back",)])
        shutil.rmtree(in_folder.path.parent)
        run.communicate("\n")
    assert_whole(in_folder)
    assert in_folder.query("SELECT label FROM v_marks") == [("back",)]


@pytest.mark.parametrize(
    "script", ["rm out/*; cp own out/run.memtide", "cp own new; mv new out/run.memtide"], ids=["made", "moved"]
)
@pytest.mark.parametrize("content", [b"results\n", FIXTURES[0].read_bytes()], ids=["text", "capture"])
def test_a_file_that_the_job_puts_at_the_path_stays_and_the_capture_goes_beside_it(
    in_folder, tmp_path, script, content
):
    (tmp_path / "own").write_bytes(content)
    assert "memtide report out/run-2.memtide" in record_after(script, tmp_path)
    assert_whole(Capture(tmp_path / "out" / "run-2.memtide"))
    assert in_folder.path.read_bytes() == content
    assert sorted(os.listdir(tmp_path / "out")) == ["run-2.memtide", "run.memtide"]


@pytest.mark.parametrize("attempt", range(4))
def test_jobs_that_start_in_the_same_second_get_a_name_each(tmp_path, attempt):
    # They wait at one pipe, to start as nearly together as can be.
    gate, opener = os.pipe()
    with contextlib.ExitStack() as stack:
        words = ["sh", "-c", 'echo; read go; exec "$@"', "sh", MEMTIDE, "run", "--", "true"]
        runs = [stack.enter_context(started(*words, number, cwd=tmp_path, stdin=gate)) for number in range(12)]
        for run in runs:
            run.stdout.readline()
        os.close(gate)
        os.close(opener)
        said = [run.communicate()[1] for run in runs]
    names = set()
    for number, (run, errors) in enumerate(zip(runs, said)):
        assert run.returncode == 0, errors
        name = re.search(r"memtide report (\S+)", errors)[1]
        assert Capture(tmp_path / name).report()["command"] == f"true {number}"
        names.add(tmp_path / name)
    assert set(tmp_path.iterdir()) == names


def test_a_name_can_hold_the_time(tmp_path):
    before = int(time.time())
    assert memtide("run", "-o", "kernel-%t-100%%.memtide", "--", "true", cwd=tmp_path).returncode == 0
    seconds = map(time.localtime, range(before - 1, int(time.time()) + 1))
    (name,) = os.listdir(tmp_path)
    assert name in [time.strftime("kernel-%Y%m%d-%H%M%S-100%%.memtide", second) for second in seconds]


def test_no_writer_replaces_a_running_recording(capture, tmp_path):
    (tmp_path / "link").symlink_to(capture.path)
    with capture.running(PYTHON, "-c", JOB) as run:
        run.stdout.readline()
        for words in [*writers(tmp_path), ["run", "-o"], ["attach", run.pid, "--duration", "0.1s", "-o"]]:
            for target in (capture.path, f"{capture.path}-wal", tmp_path / "link"):
                result = memtide(*words, target, "--force", *(["--", "true"] if words[0] == "run" else []))
                assert (result.returncode != 0, "still being recorded" in result.stderr) == (True, True), words
        run.communicate("\n")
    assert_whole(capture)
    assert not any("written again" in notice for notice in capture.notices())
    assert sorted(os.listdir(tmp_path)) == ["input.log", "link", "run.memtide"]


@pytest.mark.parametrize("replaces", [True, False], ids=["over a good file", "to a new name"])
def test_a_write_that_fails_leaves_no_fragment(in_folder, tmp_path, replaces):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))

    before = {in_folder.path: FIXTURES[1].read_bytes()} if replaces else {}
    for path, content in before.items():
        path.write_bytes(content)
    for words in writers(tmp_path):
        result = memtide(*words, in_folder.path, "--force", preexec_fn=limit)
        assert (result.returncode, len(result.stderr.splitlines())) == (2, 1), result.stderr
        assert {path: path.read_bytes() for path in in_folder.path.parent.iterdir()} == before, words


def test_copies_of_a_growing_capture_are_sound(capture, tmp_path):
    busy = "import memtide, select, sys\nwhile not select.select([sys.stdin], [], [], 0.002)[0]: memtide.mark('x' * 99)"
    job = JOB.replace("input()", f"exec(compile({busy!r}, 'busy', 'exec'))")
    copy = Capture(tmp_path / "copy.memtide")
    marks = set()

    def copy_again():
        result = memtide("control", capture.path, "copy", copy.path, "--force")
        assert result.returncode == 0, result.stderr
        assert copy.query("PRAGMA integrity_check") == [("ok",)]
        marks.add(copy.value("SELECT count(*) FROM v_marks"))
        return len(marks - {0}) == 3

    with capture.running(PYTHON, "-c", job) as run:
        run.stdout.readline()
        capture.wait_for_more()
        wait_until(copy_again)
        assert blocks(copy) == [60]
        assert any("This is a copy" in notice for notice in copy.notices())
        assert [path.name for path in tmp_path.iterdir() if "run." not in path.name] == ["copy.memtide"]

        content = copy.path.read_bytes()
        assert "--force" in memtide("control", capture.path, "copy", copy.path).stderr
        assert copy.path.read_bytes() == content
        assert memtide("control", capture.path, "copy", capture.path, "--force").returncode == 2
        # An order to the copy must not reach the recording.
        assert memtide("control", copy.path, "kill-job").returncode == 2
        run.communicate("\n")
    assert_whole(capture)


def test_a_copy_of_a_finished_capture_reports_the_same(capture):
    assert memtide("control", FIXTURES[0], "copy", capture.path).returncode == 0
    assert capture.report() == Capture(FIXTURES[0]).report()


@contextlib.contextmanager
def without_its_recorder(capture):
    with capture.running("sh", "-c", f'"$0" -c "{JOB}"; echo unharmed', PYTHON) as run:
        run.stdout.readline()
        capture.wait_for_more()
        os.kill(children_of(run.pid)["memtide-rec"], signal.SIGKILL)
        read_until(run.stderr, "killed or crashed")
        yield run


def test_a_recorder_that_was_killed_leaves_no_process_said_to_be_still_running(capture):
    with without_its_recorder(capture) as run:
        assert "still running" not in memtide("report", capture.path).stdout
        output, errors = run.communicate("\n")
    assert (run.returncode, output) == (0, "unharmed\n")
    assert "still running" not in errors + memtide("report", capture.path).stdout
    assert blocks(capture) == [60]


def test_a_copy_of_a_capture_whose_recorder_was_killed_is_not_complete(capture, tmp_path):
    copy = Capture(tmp_path / "copy.memtide")
    with without_its_recorder(capture):
        assert memtide("control", capture.path, "copy", copy.path).returncode == 0
    assert (copy.report()["complete"], blocks(copy)) == (False, [60])
