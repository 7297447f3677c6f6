"""Jobs that are already running, and attaching to them with --inject."""

import contextlib
import re
import signal
from pathlib import Path

from support import MEMTIDE, PYTHON, SOURCES, started

IN_ALL = re.compile(r"the probe is in (\d+) of \1 process")


@contextlib.contextmanager
def job_of(*command, **options):
    with started(*command, **options) as job:
        assert job.stdout.readline() == "ready\n"
        yield job


@contextlib.contextmanager
def notebook(python=PYTHON, prefix=(), **options):
    """Its run() returns a cell's `answer`."""
    with job_of(*prefix, python, SOURCES / "notebook.py", **options) as job:

        def run(cell):
            job.stdin.write(cell + "\n")
            return job.stdout.readline().strip()

        job.run = run
        yield job


def read_until(stream, pattern):
    """All that has been said up to the line that matches."""
    said = ""
    while not re.search(pattern, said):
        line = stream.readline()
        assert line, said
        said += line
    return said


@contextlib.contextmanager
def attached(capture, pid, until="the probe is in", program=MEMTIDE, **options):
    """Yields the recorder, with what it has said so far under `said`, and stops it afterwards."""
    with started(program, "attach", pid, "--inject", "-o", capture.path, "--force", **options) as recorder:
        recorder.said = read_until(recorder.stderr, until)
        yield recorder
        recorder.send_signal(signal.SIGINT)
        errors = recorder.communicate(timeout=120)[1]
        assert recorder.returncode <= 0, errors


@contextlib.contextmanager
def injected(capture, pid, **options):
    with attached(capture, pid, **options) as recorder:
        if not IN_ALL.search(recorder.said):
            # On a busy machine the first tries can fail.
            assert "keeps trying" in recorder.said, recorder.said
            read_until(recorder.stderr, "Stacks begin only")
        yield recorder


def has_probe(pid):
    return any("libmemtide-probe" in path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/maps"))


def status(pid, key):
    return re.search(rf"^{key}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[1]


def assert_ends_unharmed(job):
    job.terminate()
    assert (job.communicate(timeout=120)[0], job.returncode) == ("unharmed\n", 0)
