"""Tests whose names say what the pytest plugin has to make of them."""

import importlib
import os
import subprocess
from unittest import mock

import pytest

pytestmark = pytest.mark.memtide(max_peak="10MiB", max_left="1MiB")
MIB = 1 << 20
KEPT = []


@pytest.fixture(scope="session")
def early():
    return b"x" * (50 * MIB)


@pytest.fixture(scope="session")
def late():
    yield b"x" * (50 * MIB)
    KEPT.append(b"x" * (50 * MIB))


@pytest.fixture(scope="module", autouse=True)
def no_subprocesses():
    with mock.patch.object(subprocess, "run"), mock.patch.object(subprocess, "Popen"):
        yield


@pytest.fixture
def leaky():
    KEPT.append(b"x" * (5 * MIB))  # LEAKY


@pytest.fixture
def asks_for_early(leaky, request):
    return request.getfixturevalue("early")


@pytest.fixture
def import_large(tmp_path, monkeypatch):
    def load(name):
        (tmp_path / f"{name}.py").write_text(f"TABLE = b'x' * {40 * MIB}")
        monkeypatch.syspath_prepend(tmp_path)
        importlib.import_module(name)

    return load


def test_fails_for_a_fixture_that_leaks_before_a_wider_one(asks_for_early):
    pass


def test_passes_with_a_wider_fixture_from_its_body(request):
    request.getfixturevalue("late")


def test_fails_for_a_peak_before_an_import(import_large):
    assert b"x" * (30 * MIB)
    import_large("first")


def test_passes_with_an_import(import_large):
    import_large("second")


def test_passes_with_much_output():
    for _ in range(5000):
        print("x" * 1000)


def test_fails_in_a_folder_that_is_gone(tmp_path):
    os.chdir(tmp_path)
    tmp_path.rmdir()
    KEPT.append(b"x" * (5 * MIB))


@pytest.mark.memtide(max_left=None)
def test_passes_with_the_limit_lifted():
    os.chdir("/")
    KEPT.append(b"x" * (5 * MIB))


@pytest.mark.xfail
def test_xfails_with_a_known_leak():
    KEPT.append(b"x" * (5 * MIB))


@pytest.mark.xfail(strict=True)
def test_xfails_strictly_with_a_known_leak():
    KEPT.append(b"x" * (5 * MIB))


def test_passes_though_wider_fixtures_end_with_it():
    pass
