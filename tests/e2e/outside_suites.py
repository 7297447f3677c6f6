"""CPython's and NumPy's own tests pass under `memtide run` wherever they pass without it. docs/testing.md says how."""

import subprocess
import xml.etree.ElementTree as ET

import pytest
from support import MEMTIDE, PYTHON

CPYTHON = """
test_threading test_threading_local test_thread test_subprocess test_multiprocessing_fork test_multiprocessing_spawn
test_multiprocessing_forkserver test_signal test_mmap test_ctypes test_gc test_fork1 test_tracemalloc
"""


def passes(command, results, folder):
    """The names of the tests that passed, from a JUnit file."""
    subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, check=False)
    names = {
        f"{case.get('classname')} {case.get('name')}"
        for case in ET.parse(results).iter("testcase")
        if not any(case.find(tag) is not None for tag in ("error", "failure", "skipped"))
    }
    results.unlink()
    return names


def assert_passes_the_same(capture, command, results):
    bare = passes(command, results, results.parent)
    recorded = passes([MEMTIDE, "run", "-o", capture.path, "--", *command], results, results.parent)
    print(f"{len(bare)} pass without memtide, and {len(bare & recorded)} of those with it")
    assert bare
    assert sorted(bare - recorded) == []
    assert capture.report()["processes"][0]["has_stacks"]


@pytest.mark.parametrize("module", CPYTHON.split())
def test_cpython(capture, tmp_path, module):
    results = tmp_path / "results.xml"
    assert_passes_the_same(capture, [PYTHON, "-m", "test", "--junit-xml", results, module], results)


def test_numpy(capture, tmp_path):
    results = tmp_path / "results.xml"
    options = ["-q", "--tb=line", "-p", "no:cacheprovider", "-m", "not slow", f"--junit-xml={results}"]
    assert_passes_the_same(capture, [PYTHON, "-m", "pytest", *options, "--pyargs", "numpy.core"], results)
