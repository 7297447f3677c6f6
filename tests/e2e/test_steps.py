"""Steps and marks: reading the job's output without changing it, and being told."""

import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios

import pytest
from faults import only_cause, roughly
from support import BUILD, MEMTIDE, MIB, PYTHON, children_of, environment, memtide, wait_until

STEP = ("--step", r"^step (\d+)")
LEAK = """
import time
kept = []
for step in range(100):
    kept.append(b"x" * (1 << 20))
    print("step", step * 10, flush={flush})
    time.sleep(0.05)
"""


def without_buffering_settings():
    return {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def test_a_captured_number_is_the_steps_number(capture):
    result = capture.run(PYTHON, "-c", LEAK.format(flush=True), flags=STEP)
    assert result.stdout == "".join(f"step {step * 10}\n" for step in range(100))
    assert only_cause(capture.report(), "leak")["bytes_per_step"] == roughly(MIB / 10)
    assert capture.query("SELECT max(number), max(count) FROM v_steps") == [(990, 991)]
    assert capture.notices() == []


def test_buffered_output_gets_a_notice_and_no_false_rate(capture):
    capture.run(PYTHON, "-c", LEAK.format(flush=False), flags=STEP, env=without_buffering_settings())
    leak = only_cause(capture.report(), "leak")
    assert (leak["bytes_per_step"], "per step" in leak["summary"]) == (None, False)
    (notice,) = capture.notices()
    assert "PYTHONUNBUFFERED" in notice


@pytest.mark.parametrize("flags", [("--step", "step (\\d+"), ("--mark", "[z-a]"), ("--step", ""), ("--mark=x*",)])
def test_a_bad_pattern_is_refused_before_the_job_starts(capture, tmp_path, flags):
    result = capture.run("touch", tmp_path / "started", flags=flags, expect=125)
    assert result.stderr.startswith(f"memtide: {flags[0][:6]} ")
    assert result.stderr.count("\n") == 1
    assert list(tmp_path.iterdir()) == []


def test_a_pattern_that_never_matches_is_pointed_out(capture):
    capture.run("echo", "Step 1", flags=STEP)
    (notice,) = capture.notices()
    assert notice.startswith("--step matched no line")


def test_every_byte_arrives_on_its_own_stream_and_in_order(capture, tmp_path):
    data = os.urandom(5 * MIB)
    result = capture.run("sh", "-c", "cat; echo ERROR >&2", flags=STEP, input=data, text=False)
    assert (result.stdout == data, result.stderr.partition(b"\n")[0]) == (True, b"ERROR")

    script = "for n in $(seq 300); do echo out $n; echo err $n >&2; done"
    with (tmp_path / "log").open("w") as log:
        capture.run("sh", "-c", script, flags=STEP, capture_output=False, stdout=log, stderr=log)
    expected = [f"{stream} {number}" for number in range(1, 301) for stream in ("out", "err")]
    assert (tmp_path / "log").read_text().splitlines()[:600] == expected


def test_a_file_stays_a_file(capture, tmp_path):
    (tmp_path / "log").write_text("step 99\n")
    code = "import os; print('step 5', flush=True); os.fsync(1); print('step', os.lseek(1, 0, os.SEEK_CUR))"
    with (tmp_path / "log").open("a") as log:
        capture.run(PYTHON, "-c", code, flags=STEP, capture_output=False, stdout=log, stderr=subprocess.PIPE)
    assert capture.query("SELECT max(number), max(count) FROM v_steps") == [(15, 11)]


def test_modes_set_on_the_output_reach_the_terminal(capture):
    ours, theirs = pty.openpty()
    code = "import os, tty; tty.setcbreak(1); print(os.read(0, 1))"
    with capture.running(PYTHON, "-c", code, flags=STEP, stdin=theirs, stdout=theirs) as run:
        wait_until(lambda: not termios.tcgetattr(theirs)[3] & termios.ICANON)
        os.write(ours, b"q")
        assert run.wait() == 0
    assert os.read(ours, 100) == b"b'q'\r\n"
    os.close(ours)
    os.close(theirs)


def test_a_terminal_stays_a_terminal(capture):
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 33, 111, 0, 0))
    code = "import os; print(os.isatty(1), os.isatty(2), *os.get_terminal_size());"
    code += r"print('\rstep 3\r\33[31mstep 4', end='')"
    capture.run(PYTHON, "-c", code, flags=STEP, capture_output=False, stdout=theirs, stderr=theirs)
    os.close(theirs)
    assert os.read(ours, 4096).startswith(b"True True 111 33\r\n\rstep 3\r\33[31mstep 4")
    os.close(ours)
    assert capture.query("SELECT max(number), max(count) FROM v_steps") == [(4, 2)]


def test_a_reader_that_leaves_breaks_the_jobs_pipe(capture):
    with capture.running("yes", flags=STEP) as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.wait() == -signal.SIGPIPE


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_output_flows_whatever_happens_to_the_recorder(capture, fate):
    script = f'echo ready; read line; seq 1000000; for n in $(seq 15); do {MEMTIDE} mark $n || exit; done; "$@"'
    code = "import memtide, socket; socket.setdefaulttimeout(1000); memtide.mark(1); memtide.step('x'); print('done')"
    with capture.running("sh", "-c", script, "sh", PYTHON, "-c", code, flags=STEP) as run:
        run.stdout.readline()
        recorder = children_of(run.pid)["memtide-rec"]
        os.kill(recorder, fate)
        run.stdin.close()
        assert run.stdout.read().endswith("\n1000000\ndone\n")
        if fate == signal.SIGSTOP:
            os.kill(recorder, signal.SIGKILL)
        assert run.wait() == 0


def test_a_child_that_outlives_memtide_keeps_its_output(capture):
    with capture.running("sh", "-c", "exec 3<&0; (read line <&3; echo late) &", flags=STEP) as run:
        assert run.wait() == 0
        run.stdin.close()
        assert run.stdout.read() == "late\n"


@pytest.mark.parametrize("flags", [(), ("--no-stacks",)])
def test_marks_come_from_output_the_command_and_python(capture, python, flags):
    code = "import memtide\nwith memtide.phase('lo\\xe4d'):\n memtide.mark('a\\nb \\udc80')\nmemtide.step(7)"
    script = f'echo "Epoch 1/3"; sleep 0.2; {MEMTIDE} mark "; DROP TABLE marks" now; "$0" -B -c "$1"'
    capture.run("sh", "-c", script, python, code, flags=(*flags, "--mark", r"Epoch \d+"))
    assert sorted((mark["kind"], mark["label"]) for mark in capture.report()["marks"]) == [
        ("mark", "; DROP TABLE marks now"),
        ("mark", "Epoch 1"),
        ("mark", "a\nb ?"),
        ("phase_end", "lo\xe4d"),
        ("phase_start", "lo\xe4d"),
    ]
    assert capture.query("SELECT number FROM v_steps") == [(7,)]


def test_the_helper_hides_nothing_and_does_nothing_outside_a_recording(capture, tmp_path):
    (tmp_path / "own.py").write_text("")
    capture.run(PYTHON, "-B", "-c", "import own, memtide", env=environment(PYTHONPATH=tmp_path))

    code = "import memtide\nwith memtide.phase('a'):\n memtide.mark('b'); memtide.step()"
    for socket in ("", "nobody-listens-here"):
        env = environment(PYTHONPATH=BUILD / "lib" / "memtide" / "python", MEMTIDE_MARKS=socket)
        result = subprocess.run([PYTHON, "-B", "-c", code], env=env, capture_output=True, check=True)
        assert result.stdout + result.stderr == b""
    refused = memtide("mark", "epoch 1")
    assert (refused.returncode, "nothing is being recorded" in refused.stderr) == (2, True)
