"""The tarball on this machine's glibc. test_old_glibc.py has it on 2.28."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from injection import injected, notebook
from installed import assert_finds_native_leak, output_of, report_of
from support import AS_NOBODY, BUILD, MIB, ONLY_AS_ROOT, PROGRAMS, PYTHON, SOURCES, TESTS, Capture

CHECKOUT = TESTS.parent


@pytest.fixture
def unpacked():
    """Moved, and in a folder that any user can write to."""
    (tarball,) = (CHECKOUT / "build/packages").glob("memtide-*.tar.gz")
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        output_of("tar", "-x", "-p", "-f", tarball, "-C", name)
        (folder,) = Path(name).iterdir()
        yield folder.rename(Path(name, "my tools"))


def test_it_works_through_a_link_whatever_the_library_path(unpacked, tmp_path):
    (tmp_path / "memtide").symlink_to(unpacked / "bin/memtide")
    for library in (unpacked / "lib/memtide/runtime").iterdir():
        (tmp_path / library.name).write_text("not a library")
    program = shutil.copy(PROGRAMS / "cpp_leak", tmp_path)
    job = ["env", "-u", "LD_LIBRARY_PATH", program]
    env = {"PATH": "/usr/bin", "HOME": str(tmp_path), "LD_LIBRARY_PATH": str(tmp_path)}
    assert report_of(tmp_path / "memtide", *job, folder=tmp_path, env=env)["sites"][0]["function"] == "server::remember"


@ONLY_AS_ROOT
def test_a_user_without_privileges(unpacked):
    folder = unpacked.parent
    program = shutil.copy(PROGRAMS / "cpp_leak", folder)
    assert_finds_native_leak(unpacked / "bin/memtide", folder, program, **AS_NOBODY | {"cwd": folder})


def test_the_job_gets_nothing_of_the_tarballs_libraries(unpacked, tmp_path):
    def seen_by(memtide, *job):
        return output_of(memtide, "run", "-o", "job.memtide", "--force", *job, cwd=tmp_path, env={"HOME": tmp_path})

    def variables(memtide):
        return {line.partition("=")[0] for line in seen_by(memtide, "env").splitlines()}

    assert variables(unpacked / "bin/memtide") == variables(BUILD / "bin/memtide")
    maps = seen_by(
        unpacked / "bin/memtide", PYTHON, "-c", "import sqlite3, zlib; print(open('/proc/self/maps').read())"
    )
    assert {line.rpartition("/")[2] for line in maps.splitlines() if str(unpacked) in line} == {"libmemtide-probe.so"}


def test_it_injects_where_glibc_is_new_enough(unpacked, tmp_path):
    capture = Capture(tmp_path / "run.memtide")
    with notebook() as job, injected(capture, job.pid, program=unpacked / "bin/memtide"):
        assert job.run("kept = bytearray(50 << 20)") == "done"
        capture.wait_for_more()
    assert round(max(site["bytes"] for site in capture.sites().values()) / MIB) == 50


@pytest.mark.parametrize("kind", ["", "-new"])
def test_a_musl_program_runs_with_the_probe(unpacked, tmp_path, kind):
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        __attribute__((weak)) void* _Znwm(size_t);
        int main(void) { return puts(_Znwm != NULL && _Znwm(9) != NULL ? "new" : "") < 0 || malloc(9) == NULL; }
    """
    output_of("musl-gcc", "-xc", "-", "-o", tmp_path / "job", input=source)
    probe = shutil.copy(unpacked / f"lib/memtide/libmemtide-probe{kind}.so", tmp_path)
    assert output_of(tmp_path / "job", env={"LD_PRELOAD": probe}) == kind.lstrip("-") + "\n"


def test_the_symbol_check_refuses_what_was_built_for_this_machine(unpacked):
    shutil.copy(BUILD / "bin/memtide", unpacked / "bin")
    output_of("cc", "-Wl,-rpath,/opt/lib", SOURCES / "known_sizes.c", "-o", unpacked / "bin/other")
    check = [PYTHON, CHECKOUT / "installer/tarball/check_symbols.py", unpacked]
    result = subprocess.run(check, capture_output=True, text=True)
    assert result.returncode == 1
    for problem in ("memtide needs GLIBC_2.34", "memtide needs libdw.so.1", "other looks for libraries in /opt/lib"):
        assert problem in result.stdout
