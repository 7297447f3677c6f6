"""Using a memtide that has been installed somewhere."""

import json
import shutil
import subprocess

from support import PROGRAMS, PYTHON, SOURCES, marked, place


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **{"timeout": 300} | options)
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


def assert_python_package_works(prefix, folder):
    """The program records the demo, and the module a part of a script. Both name the leak's line."""
    python = prefix / "bin/python"
    report = report_of(prefix / "bin/memtide", python, prefix / "lib/memtide/demo/image_service.py", folder=folder)
    assert "thumbnail = response" in report["findings"][0]["site"]["source"]
    options = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder)}}
    output_of(python, shutil.copy(SOURCES / "recorded_part.py", folder), "part.memtide", "120", **options)
    report = json.loads(output_of(python, "-m", "memtide", "report", "part.memtide", "--json", **options))
    assert place(report["findings"][0]["site"]) == marked("recorded_part.py", "MADE")
