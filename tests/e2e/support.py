"""Running memtide as a user does, and reading what it wrote."""

import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("MEMTIDE_BUILD", TESTS.parent / "build" / "release"))
ENVIRONMENTS = os.environ.get("MEMTIDE_TEST_ENVIRONMENTS")
MEMTIDE = BUILD / "bin" / "memtide"
MODULE = BUILD / "lib" / "memtide" / "python"
SOURCES = TESTS / "programs"
FIXTURES = sorted((TESTS / "fixtures").glob("format-*.memtide"))
PROGRAMS = BUILD / "tests" / "programs"
PYTHON = sys.executable
SANITIZED = bool(os.environ.get("MEMTIDE_SANITIZERS"))
PRELOADS = pytest.mark.skipif(SANITIZED, reason="memtide's own sanitizer cannot run under another allocator")
MIB = 1 << 20
ONLY_AS_ROOT = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
WITH_NAMESPACES = pytest.mark.skipif(
    subprocess.run(["unshare", "--mount", "--net", "--pid", "true"], capture_output=True, check=False).returncode != 0,
    reason="needs the right to make namespaces",
)
AS_NOBODY = {"user": 65534, "group": 65534, "extra_groups": [], "cwd": "/"}
SAMPLING_INTERVAL = 256 << 10


def memtide(*arguments, **options):
    options = {"capture_output": True, "text": True, "timeout": 300, "check": False} | options
    return subprocess.run([MEMTIDE, *map(str, arguments)], **options)


def environment(**changes):
    return os.environ | {name: str(value) for name, value in changes.items()}


def run_with_module(*command, expect=0, **options):
    """Without `memtide run`, but with memtide's Python module."""
    options = {"env": environment(PYTHONPATH=MODULE), "capture_output": True, "text": True, "timeout": 300} | options
    result = subprocess.run(list(map(str, command)), check=False, **options)
    assert result.returncode == expect, result.stdout + result.stderr
    return result


def marked_lines(source, mark):
    lines = (SOURCES / source).read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}") or line.endswith(f"// {mark}")]


def marked(source, mark):
    (line,) = marked_lines(source, mark)
    return source, line


def place(frame):
    return Path(frame["file"] or "").name, frame["line"]


def about(size):
    """Within six standard errors, which sampling misses less than once in ten million times."""
    return pytest.approx(size, abs=6 * (SAMPLING_INTERVAL * size) ** 0.5)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def children_of(pid):
    """By name."""
    pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {Path(f"/proc/{child}/comm").read_text().strip(): int(child) for child in pids}


class Capture:
    def __init__(self, path):
        self.path = path

    def run(self, *command, flags=(), expect=0, **options):
        result = memtide("run", "-o", self.path, "--force", *flags, "--", *command, **options)
        assert result.returncode == expect, result.stderr
        return result

    @contextlib.contextmanager
    def running(self, *command, flags=(), **options):
        words = [MEMTIDE, "run", "-o", self.path, "--force", *flags, "--", *command]
        with started(*words, **options) as process:
            yield process

    def report(self, *flags):
        result = memtide("report", self.path, "--json", *flags)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def sites(self, *flags):
        """By place. Without flags, at the moment when most was live."""
        fullest = self.query("SELECT printf('%.6f', time_s) FROM v_snapshots ORDER BY live DESC, time_s LIMIT 1")
        report = self.report("--top", 1000, *(flags or ("--at", fullest[0][0] if fullest else "peak")))
        return {place(site): site for site in reversed(report["sites"])}

    def notices(self):
        return self.report()["notices"]

    def query(self, sql, *values):
        with contextlib.closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
            return database.execute(sql, values).fetchall()

    def value(self, sql, *values):
        return self.query(sql, *values)[0][0]

    def wait_for_more(self):
        """Until a commit holds a moment that lies after this call."""
        now = time.time()
        wait_until(lambda: self.value("SELECT started_unix_s + duration_s FROM v_run") > now + 0.3)


@contextlib.contextmanager
def started(*command, **options):
    """In a session of its own, all of which is ended afterwards."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    options = pipes | {"text": True, "bufsize": 1, "start_new_session": True} | options
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, 9)
