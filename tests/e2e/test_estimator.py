"""The estimate is unbiased and its stated error honest.

The probe draws its own seeds, so each bound lies where a correct estimator crosses it once in millions of runs.
"""

import json
import statistics
import subprocess

import pytest
from support import PROGRAMS, PYTHON, SOURCES, marked_lines


def estimates(capture, source, *flags):
    sites = capture.sites("--at", "peak", *flags)
    return {line: sites[source, line] for line in marked_lines(source, "SITE")}


def check(runs, truth):
    """`runs` holds independent estimates of the sizes in `truth`."""
    for line, size in truth.items():
        errors = [run[line]["error_bytes"] for run in runs]
        error_of_mean = sum(error**2 for error in errors) ** 0.5 / len(runs)
        assert statistics.mean(run[line]["bytes"] for run in runs) == pytest.approx(size, abs=5.5 * error_of_mean)
        assert max(errors) < 0.12 * size

    pairs = [(run[line], size) for run in runs for line, size in truth.items()]
    total_error = sum(site["error_bytes"] ** 2 for site, _ in pairs) ** 0.5
    assert sum(site["bytes"] - size for site, size in pairs) == pytest.approx(0, abs=5.5 * total_error)

    spread = statistics.mean(((site["bytes"] - size) / site["error_bytes"]) ** 2 for site, size in pairs) ** 0.5
    assert spread == pytest.approx(1, abs=5.5 / (2 * len(pairs)) ** 0.5)


def test_against_exact_mode(capture):
    capture.run(PROGRAMS / "known_sizes", flags=["--exact"])
    exact = estimates(capture, "known_sizes.c")
    assert {site["error_bytes"] for site in exact.values()} == {0}
    smallest = next(iter(exact.values()))
    # glibc gives a 40-byte request a chunk of 48.
    assert (smallest["blocks"], smallest["bytes"]) == ((48 << 20) // 40 + 1, 48 * ((48 << 20) // 40 + 1))

    capture.run(PROGRAMS / "known_sizes", 60)
    children = capture.report()["processes"][1:]
    assert len(children) == 60
    runs = [estimates(capture, "known_sizes.c", "--pid", child["pid"]) for child in children]
    check(runs, {line: site["bytes"] for line, site in exact.items()})
    for line, site in exact.items():
        assert statistics.mean(run[line]["blocks"] for run in runs) == pytest.approx(site["blocks"], rel=0.06)


def test_against_tracemalloc(capture):
    program = SOURCES / "python_sizes.py"
    traced = subprocess.check_output([PYTHON, program, "trace"], text=True)
    assert capture.run(PYTHON, program, "trace").stdout == traced
    capture.run(PYTHON, program, flags=["--exact"])
    truth = {int(line): size for line, size in json.loads(traced).items()}
    exact = {line: site["bytes"] for line, site in estimates(capture, program.name).items()}
    # tracemalloc leaves out malloc's 16 bytes on each large object.
    assert exact == pytest.approx(truth, rel=0.002)

    runs = []
    for _ in range(30):
        capture.run(PYTHON, program)
        runs.append(estimates(capture, program.name))
    check(runs, truth)
