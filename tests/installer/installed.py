"""Using a memtide that has been installed somewhere."""

import json
import subprocess

from support import PROGRAMS, PYTHON, marked, place


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def report_of(memtide, *job, folder, **options):
    """The job runs in `folder`, which is also its home."""
    options = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder)}} | options
    output_of(memtide, "run", "-o", "job.memtide", "--force", "--", *job, **options)
    return json.loads(output_of(memtide, "report", "job.memtide", "--json", **options))


def assert_finds_native_leak(memtide, folder, program=PROGRAMS / "cpp_leak", **options):
    top = report_of(memtide, program, folder=folder, **options)["sites"][0]
    assert (place(top), top["function"]) == (marked("cpp_leak.cpp", "LEAK"), "server::remember")


def assert_finds_demos_leak(memtide, prefix, folder):
    finding = report_of(memtide, PYTHON, prefix / "lib/memtide/demo/image_service.py", folder=folder)["findings"][0]
    assert finding["kind"] == "leak"
    assert "thumbnail = response" in finding["site"]["source"]
