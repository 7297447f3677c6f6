"""What `cmake --install` leaves in a prefix."""

import os
import re
import shutil
import sqlite3
import subprocess

import pytest
from installed import assert_finds_demos_leak, assert_finds_native_leak, output_of
from support import BUILD, PYTHON, TESTS, environment

CAPTURE = TESTS / "fixtures" / "format-4.memtide"


def test_leaks_are_recorded_and_reported_from_elsewhere(prefix, tmp_path):
    assert_finds_native_leak(prefix / "bin/memtide", tmp_path)
    assert_finds_demos_leak(prefix / "bin/memtide", prefix, tmp_path)


def test_the_job_gets_the_probe_and_the_module_of_the_prefix(prefix, tmp_path):
    script = "import memtide, os; print(os.path.realpath(memtide.__file__), open('/proc/self/maps').read())"
    command = [prefix / "bin/memtide", "run", PYTHON, "-B", "-c", script]
    seen = output_of(*command, cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert f"{prefix}/lib/memtide/libmemtide-probe.so" in seen
    assert f"{prefix}/lib/memtide/python/memtide/__init__.py" in seen


def test_open_finds_the_window(prefix, tmp_path):
    output_of(prefix / "bin/memtide", "open", CAPTURE, "--screenshot", tmp_path / "window.png", env={})
    assert (tmp_path / "window.png").read_bytes().startswith(b"\x89PNG")


def test_the_recorder_alone_needs_no_qt_and_says_what_to_do_without_the_window(tmp_path):
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path, "--component", "recorder")
    assert not re.search("Qt|libX|xcb", output_of("ldd", tmp_path / "bin/memtide").replace(str(tmp_path), ""))
    result = subprocess.run([tmp_path / "bin/memtide", "open", CAPTURE], capture_output=True, text=True)
    assert result.returncode == 2
    assert "memtide-gui" in result.stderr
    assert "use 'memtide report'" in result.stderr


def test_the_desktop_entry_and_appstream_data_are_valid(prefix):
    assert output_of("desktop-file-validate", prefix / "share/applications/memtide-gui.desktop") == ""
    (metainfo,) = (prefix / "share/metainfo").iterdir()
    assert "successful" in output_of("appstreamcli", "validate", "--no-net", metainfo, env=environment(LC_ALL="C"))


def test_a_capture_is_known_by_its_name_or_its_content(prefix, tmp_path):
    # In one database with the system's types, as when the package is installed.
    shutil.copytree(prefix / "share/mime", tmp_path / "mime")
    shutil.copy("/usr/share/mime/packages/freedesktop.org.xml", tmp_path / "mime/packages")
    output_of("update-mime-database", tmp_path / "mime")
    shutil.copy(CAPTURE, tmp_path / "renamed")
    (tmp_path / "text.memtide").write_text("text")
    sqlite3.connect(tmp_path / "other").execute("CREATE TABLE other (value)").connection.close()

    def type_of(name):
        env = environment(XDG_DATA_HOME=tmp_path, XDG_DATA_DIRS=tmp_path)
        return output_of("gio", "info", "-a", "standard::content-type", tmp_path / name, env=env).split()[-1]

    assert type_of("renamed") == type_of("text.memtide") == "application/x-memtide"
    assert type_of("other") == "application/vnd.sqlite3"


@pytest.mark.parametrize("page", ["memtide", "memtide-gui"])
def test_man_finds_each_page_through_path_and_has_no_warning(prefix, page):
    env = {"PATH": f"{prefix}/bin{os.pathsep}/usr/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": "80"}
    result = subprocess.run(["man", "--warnings", page], env=env, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert "--screenshot PNG" in result.stdout
