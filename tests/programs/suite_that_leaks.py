"""Tests for the pytest plugin to measure."""

import pytest

MIB = 1 << 20
CACHE = []
NAMES = {}
LAST = None


@pytest.fixture(scope="session")
def model():
    return b"x" * (50 * MIB)


@pytest.fixture
def scratch():
    return []


@pytest.mark.parametrize("number", range(30))
def test_caches(number, model):
    CACHE.append(b"x" * 4_000_000)  # CACHED


def test_keeps_small_objects():
    NAMES["all"] = [f"{number:0>60}" for number in range(200_000)]  # NAMED


def test_uses_a_fixture(scratch):
    scratch.append(b"x" * (30 * MIB))


def test_leaves_only_garbage():
    cycle = [b"x" * (30 * MIB)]
    cycle.append(cycle)


def test_is_the_first_to_import():
    import asyncio  # noqa: F401
    import pydoc  # noqa: F401
    import xmlrpc.server  # noqa: F401


@pytest.mark.memtide(max_peak="10MiB")
def test_over_its_peak():
    assert b"x" * (30 * MIB)  # PEAK


@pytest.mark.memtide(max_left=MIB)
def test_leaves_too_much():
    global LAST  # noqa: PLW0603
    LAST = bytearray(9 * MIB)  # LEFT


@pytest.mark.memtide(max_peak="40M", max_left="1MiB")
def test_within_its_limits(scratch, model):
    import multiprocessing.managers  # noqa: F401
    import unittest.mock  # noqa: F401

    scratch.append(b"x" * (30 * MIB))
