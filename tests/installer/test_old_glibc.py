"""What differs on glibc 2.28. These run inside old-glibc-root, as do many of the end-to-end tests."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from injection import attached, has_probe, notebook
from installed import assert_finds_demos_leak, assert_finds_native_leak
from support import BUILD, MEMTIDE, MIB, PROGRAMS, PYTHON, Capture, marked, place


@pytest.fixture
def capture(tmp_path):
    assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"
    return Capture(tmp_path / "run.memtide")


def test_leaks_are_traced_to_their_lines(tmp_path):
    assert_finds_native_leak(MEMTIDE, tmp_path)
    assert_finds_demos_leak(MEMTIDE, BUILD, tmp_path)


def test_libraries_that_take_turns_at_one_address_are_told_apart(capture, tmp_path):
    """Small ones land in the gap between the loader's segments."""
    script = """
import _ctypes, ctypes, sys
for round in range(20):
    for path in sys.argv[1:]:
        library = ctypes.CDLL(path)
        library.keep(ctypes.c_size_t(8 << 20))
        _ctypes.dlclose(library._handle)
"""
    libraries = [shutil.copy(PROGRAMS / name, tmp_path) for name in ("libnative_calls.so", "plugins/libplugin.so")]
    capture.run(PYTHON, "-c", script, *libraries)
    sites = capture.sites()
    for site in (sites[marked("native_calls.c", "NATIVE")], sites[marked("plugin.c", "PLUGIN")]):
        assert round(site["bytes"] / MIB) == 160
        assert ("<string>", 6) in map(place, site["stack"])


def test_a_libpython_that_is_loaded_later_gives_its_frames(capture):
    library = Path(sys.prefix, "lib/libpython3.11.so.1.0")
    capture.run(PROGRAMS / "load_python", library, PYTHON, "-c", "import time\nkept = bytes(9) * 10**7; time.sleep(1)")
    assert round(capture.sites()[("<string>", 2)]["bytes"] / 10**7) == 9


def test_injection_is_refused_and_the_job_is_still_read(capture):
    with notebook() as job:
        with attached(capture, job.pid) as recorder:
            assert "a glibc before 2.35. From glibc 2.28, 'memtide run' gets them." in recorder.said
            assert job.run("kept = b'x' * (50 << 20)") == "done"
            capture.wait_for_more()
        assert not has_probe(job.pid)
    assert capture.report()["peak_bytes"] > 50 * MIB
