"""The pytest plugin, in sessions of its own."""

import re
from pathlib import Path

import pytest
from support import ENVIRONMENTS, MEMTIDE, MODULE, PYTHON, SOURCES, Capture, environment, marked, run_with_module

SUITE = "suite_that_leaks.py"
NEWEST = [Path(ENVIRONMENTS, "frameworks/bin/python")] if ENVIRONMENTS else []


def session(*words, python=PYTHON, prefix=(), **options):
    options = {"cwd": SOURCES, "expect": 1} | options
    command = [*prefix, python, "-B", "-m", "pytest", "-p", "memtide.pytest_plugin", "-p", "no:cacheprovider"]
    return run_with_module(*command, "-q", "-rf", *words, **options).stdout


def line_of(mark):
    return "{}:{}".format(*marked(SUITE, mark))


def failed(output):
    return sorted(re.findall(r"^FAILED \S+::(\w+)", output, re.MULTILINE))


@pytest.mark.parametrize(("python", "words"), [(PYTHON, []), (PYTHON, ["-n", "2"]), *((each, []) for each in NEWEST)])
def test_the_tests_that_leave_most_are_listed_with_line_and_variable(tmp_path, python, words):
    output = session("--memtide", SUITE, *words, python=python, env=environment(PYTHONPATH=MODULE, TMPDIR=tmp_path))
    listed = re.findall(r"^ *([\d.]+) MiB  \S+::(\w+).*\n.* made at (\S+) .*held by \w+:(\w+)", output, re.MULTILINE)
    assert [each[1:] for each in listed] == [
        ("test_caches", line_of("CACHED"), "CACHE"),
        ("test_keeps_small_objects", line_of("NAMED"), "NAMES"),
        ("test_leaves_too_much", line_of("LEFT"), "LAST"),
    ], output
    assert [float(each[0]) for each in listed] == pytest.approx([114, 23, 9], rel=0.2)
    assert "and 29 more of its cases" in output
    assert not re.search(r"MiB  \S+::test_(uses|leaves_only|is_the_first|within)", output)
    assert failed(output) == ["test_leaves_too_much", "test_over_its_peak"]
    assert list(tmp_path.glob("memtide-*")) == []


@pytest.mark.parametrize("words", [[], ["-n", "2"]])
def test_markers_need_no_flag_and_name_the_line(words):
    output = session(SUITE, *words)
    assert failed(output) == ["test_leaves_too_much", "test_over_its_peak"]
    assert re.search(rf"held 30.\d MiB at its peak, and max_peak is 10.0 MiB.\n.* made at {line_of('PEAK')} ", output)
    assert re.search(
        rf"left 9.\d+ MiB behind, and max_left is 1.00 MiB.\n.*{line_of('LEFT')} .*held by \w+:LAST", output
    )
    assert "= memtide =" not in output


@pytest.mark.parametrize("python", [PYTHON, *NEWEST])
def test_only_a_tests_own_memory_counts(python):
    suite = "suite_with_fixtures.py"
    output = session(suite, "-vv", "-W", "error", python=python)
    outcomes = dict(re.findall(r"::test_(\w+) (PASSED|FAILED|XFAIL|XPASS|ERROR)", output))
    names = re.findall(r"^def test_(\w+)", (SOURCES / suite).read_text(), re.MULTILINE)
    expected = {"passes": "PASSED", "fails": "FAILED", "xfails": "XFAIL"}
    assert outcomes == {name: expected[name.partition("_")[0]] for name in names}, output
    assert re.search(r"max_left is 1.00 MiB.\n.* made at {}:{} .*\n[^ ]".format(*marked(suite, "LEAKY")), output)


@pytest.mark.skipif(not NEWEST, reason="needs pytest 8 or later from .ci/environments")
def test_a_marked_test_that_fails_stops_the_session_as_any_other(tmp_path):
    (tmp_path / "test_stops.py").write_text(
        "import pytest\n@pytest.fixture(scope='session')\ndef broken():\n    yield\n    1 / 0\n"
        "@pytest.mark.memtide(max_left=0)\ndef test_first(broken): assert False\ndef test_second(): pass\n"
    )
    assert "1 failed, 1 error" in session("-x", cwd=tmp_path, python=NEWEST[0])


def test_without_flag_or_marker_nothing_is_loaded(tmp_path):
    (tmp_path / "test_plain.py").write_text("def test(): assert 'libmemtide' not in open('/proc/self/maps').read()")
    assert "1 passed" in session(cwd=tmp_path, expect=0)
    assert "1 failed" in session("--memtide", cwd=tmp_path)


def test_a_limit_that_cannot_be_checked_fails_its_test(tmp_path):
    markers = ["memtide(max_peak='a lot')", "memtide('1MiB')", "memtide(max_size=5)"]
    tests = "".join(f"@pytest.mark.{marker}\ndef test_{number}(): pass\n" for number, marker in enumerate(markers))
    (tmp_path / "test_marked.py").write_text(f"import pytest\n{tests}")
    output = session(cwd=tmp_path)
    assert failed(output) == ["test_0", "test_1", "test_2"]
    assert "'a lot' is not a size" in output
    output = session(SUITE, "-k", "within", "--memtide-output", tmp_path / "missing" / "run.memtide")
    assert "could not check the test's limits" in output


def test_the_capture_can_be_kept(tmp_path):
    session(SUITE, "--memtide-output", SUITE, expect=4)
    (tmp_path / "tests-gw0.memtide").write_text("an earlier one")
    output = session(SUITE, "-k", "caches", "-n", "2", "--memtide-output", tmp_path / "tests.memtide", expect=0)
    for worker in ("gw0", "gw1"):
        assert f"memtide open {tmp_path}/tests-{worker}.memtide" in output
        assert marked(SUITE, "CACHED") in Capture(tmp_path / f"tests-{worker}.memtide").sites()


def test_under_run_the_limits_are_left_unchecked_with_a_warning(capture):
    output = session(
        SUITE, "-k", "over_its", "-W", "error", prefix=[MEMTIDE, "run", "-o", capture.path, "--"], expect=0
    )
    assert "limits were not checked: another memtide is recording" in output
