"""What differs on glibc 2.28. These run inside old-glibc-root, as do many of the end-to-end tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from injection import attached, has_probe, notebook
from installed import assert_finds_demos_leak, assert_finds_native_leak, assert_python_package_works, output_of
from support import BUILD, MEMTIDE, MIB, PROGRAMS, PYTHON, TESTS, Capture, environment, marked, place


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
    sites = capture.sites("--at", "end")
    for site in (sites[marked("native_calls.c", "NATIVE")], sites[marked("plugin.c", "PLUGIN")]):
        assert site["blocks"] == 20
        assert ("<string>", 6) in map(place, site["stack"])


@pytest.mark.parametrize("flags", [(), ("--exact",)], ids=["sampled", "exact"])
def test_stacks_survive_threads_that_load_unload_and_fork(capture, tmp_path, flags):
    rounds = int(os.environ.get("STORM_ROUNDS", "500"))
    copies = [shutil.copy(PROGRAMS / "plugins/libplugin.so", tmp_path / f"{number}.so") for number in range(4)]
    # What is freed is soon given back to the kernel.
    env = environment(MALLOC_TRIM_THRESHOLD_=0, MALLOC_TOP_PAD_=0)
    job = [PROGRAMS / "plugin_storm", rounds, PROGRAMS / "libnative_calls.so", *copies]
    with capture.running(*job, flags=flags, env=env) as process:
        assert process.stdout.readline() == "unharmed\n"
        capture.wait_for_more()
        process.communicate("\n")
    assert process.returncode == 0
    # A stack is cut short if the list changes under each of the probe's walks.
    kept = capture.sites("--at", "end")[marked("plugin.c", "PLUGIN")]
    assert kept["blocks"] == pytest.approx(len(copies) * rounds, rel=0.1)


def test_a_libpython_that_is_loaded_later_gives_its_frames(capture):
    library = Path(sys.prefix, "lib/libpython3.11.so.1.0")
    capture.run(PROGRAMS / "load_python", library, PYTHON, "-c", "import time\nkept = bytes(9) * 10**7; time.sleep(1)")
    assert round(capture.sites()[("<string>", 2)]["bytes"] / 10**7) == 9


def test_a_filter_that_refuses_process_vm_readv_only_shortens_stacks(capture):
    """It is there from the start, as a container's is."""
    launcher = """
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
load, unless_readv_skip, refuse, allow = (32, 0, 0, 0), (21, 0, 1, 310), (6, 0, 0, 0x50001), (6, 0, 0, 0x7FFF0000)
rules = ctypes.create_string_buffer(struct.pack("HBBI" * 4, *load, *unless_readv_skip, *refuse, *allow))
no_new_privileges, set_seccomp = 38, 22
assert libc.prctl(no_new_privileges, 1, 0, 0, 0) == 0
assert libc.prctl(set_seccomp, 2, struct.pack("HP", 4, ctypes.addressof(rules))) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""
    script = "import ctypes, sys\nctypes.CDLL(sys.argv[1]).keep(ctypes.c_size_t(40 << 20))"
    job = [PYTHON, "-c", script, PROGRAMS / "libnative_calls.so"]
    subprocess.run([PYTHON, "-c", launcher, MEMTIDE, "run", "-o", capture.path, "--", *job], check=True)
    sites = capture.sites()
    assert marked("native_calls.c", "NATIVE") not in sites
    assert round(sites[("<string>", 2)]["bytes"] / MIB) == 40


def test_injection_is_refused_and_the_job_is_still_read(capture):
    with notebook() as job:
        with attached(capture, job.pid) as recorder:
            assert "a glibc before 2.35. From glibc 2.28, 'memtide run' gets stacks." in recorder.said
            assert job.run("kept = b'x' * (50 << 20)") == "done"
            capture.wait_for_more()
        assert not has_probe(job.pid)
    assert capture.report()["peak_bytes"] > 50 * MIB


def test_the_wheel_installs_and_records(tmp_path):
    (wheel,) = (TESTS.parent / "build/packages").glob("memtide_profiler-*.whl")
    output_of(PYTHON, "-m", "venv", tmp_path / "venv")
    output_of(tmp_path / "venv/bin/pip", "install", "--no-index", wheel)
    assert_python_package_works(tmp_path / "venv", tmp_path)
