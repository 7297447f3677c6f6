"""The wheel and the conda package, each in a fresh environment away from the checkout."""

import json
import re
import shutil
from pathlib import Path

import pytest
from installed import assert_python_package_works, output_of
from kernels import kernel
from support import ENVIRONMENTS, SOURCES, TESTS

PACKAGES = TESTS.parent / "build/packages"


def install_wheel(python, folder, *venv_options):
    (wheel,) = PACKAGES.glob("memtide_profiler-*-py3-none-manylinux_2_28_x86_64.whl")
    output_of(python, "-m", "venv", *venv_options, folder)
    output_of(folder / "bin/python", "-m", "pip", "install", "--no-index", wheel)
    return folder


@pytest.mark.parametrize("version", ["3.9", "3.15"])
def test_the_wheel_on_the_oldest_and_the_newest_python(tmp_path, version):
    prefix = install_wheel(Path(ENVIRONMENTS, f"python-{version}/bin/python{version}"), tmp_path / "my venv")
    assert_python_package_works(prefix, tmp_path)
    assert not re.search("qt|memtide-gui", "".join(path.name for path in prefix.rglob("*")), re.IGNORECASE)
    output_of(prefix / "bin/python", "-m", "pip", "uninstall", "--yes", "memtide-profiler")
    assert [path for path in prefix.rglob("*memtide*") if path.is_file()] == []


def test_pytest_finds_the_plugin_by_itself(tmp_path):
    prefix = install_wheel(Path(ENVIRONMENTS, "frameworks/bin/python"), tmp_path / "venv", "--system-site-packages")
    shutil.copy(SOURCES / "suite_that_leaks.py", tmp_path / "test_it.py")
    for words in ([], ["-p", "memtide.pytest_plugin"]):
        output = output_of(prefix / "bin/python", "-m", "pytest", "--memtide", "-k", "caches", *words, cwd=tmp_path)
        assert "held by test_it:CACHE" in output


def test_a_kernel_finds_the_magics(tmp_path):
    prefix = install_wheel(Path(ENVIRONMENTS, "notebook/bin/python"), tmp_path / "venv", "--system-site-packages")
    with kernel(tmp_path, prefix / "bin/python", module="") as run:
        run("%load_ext memtide")
        assert re.search(r"40.0 MiB +In\[2\]:2", run("%%memtide\nkept = b'x' * (40 << 20)")["text"])


def test_the_conda_package(tmp_path):
    installer = shutil.which("micromamba") or shutil.which("mamba") or "conda"
    prefix = tmp_path / "environment"
    channels = ["--override-channels", "--channel", (PACKAGES / "conda").as_uri(), "--channel", "conda-forge"]
    output_of(installer, "create", "--yes", "--prefix", prefix, *channels, "python=3.11", "memtide-profiler")
    assert_python_package_works(prefix, tmp_path)
    (record,) = prefix.glob("conda-meta/memtide-profiler-*.json")
    assert "bin/memtide" in json.loads(record.read_text())["files"]
