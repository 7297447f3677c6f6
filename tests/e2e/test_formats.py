"""A capture of a released format opens whole, and is left as it is."""

import gzip
import hashlib
import json
import os
import re
import shutil

import pytest
from support import TESTS, Capture, memtide

FIXTURES = TESTS / "fixtures"
# What the version that wrote format 4 made of its fixture, less the wording. Never make it anew with a later one.
EXPECTED = json.loads((FIXTURES / "format-4.json").read_text())
RELEASED = "d879f25d1554a16133d99d38151c3debb5b63ebeb0c6de9bb5c6d3dc21d6f3ea"


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def old(capture):
    shutil.copyfile(FIXTURES / "format-4.memtide", capture.path)
    yield capture
    assert digest(capture.path) == RELEASED
    assert os.listdir(capture.path.parent) == [capture.path.name]


def cut_to(expected, value):
    """A later version may say more."""
    if isinstance(expected, dict) and isinstance(value, dict):
        return {key: cut_to(expected[key], value[key]) for key in expected}
    if isinstance(expected, list) and len(expected) == len(value):
        return list(map(cut_to, expected, value))
    return value


def range_of(report):
    """Which range is the default is a matter of judgement, and no part of a format."""
    return "--from", report["range"]["from_s"], "--to", report["range"]["to_s"]


def export(capture, *flags):
    result = memtide("export", capture.path, "--format", *flags, text=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def columns(capture):
    views = capture.query("SELECT name FROM sqlite_master WHERE type = 'view'")
    return {view: [row[1] for row in capture.query(f"PRAGMA table_info({view})")] for (view,) in views}


def test_the_fixture_of_format_4_is_the_one_that_was_released(old):
    assert (digest(old.path), old.value("PRAGMA user_version")) == (RELEASED, 4)


@pytest.mark.parametrize("flags", EXPECTED["reports"])
def test_format_4_reports_what_it_did(old, flags):
    expected = EXPECTED["reports"][flags]
    chosen = () if "--at" in flags or "--from" in flags else range_of(expected)
    report = old.report(*flags.split(), *chosen)
    # That version judged growth over a range of its own.
    for finding in expected.get("findings", []):
        judged = old.report(*flags.split(), *range_of(finding))
        assert judged["steps"] == pytest.approx(expected["steps"])
        assert judged["limit"] == pytest.approx(expected["limit"], rel=0.02)
        (found,) = cut_to(expected["findings"], judged["findings"])
        for key, value in finding.items():
            assert found[key] == (value if key in ("site", "holder", "pids") else pytest.approx(value, rel=0.02)), key
    rest = {key: value for key, value in expected.items() if key not in ("findings", "limit", "steps")}
    if "--at peak" in flags:
        # That version could not explain the image that was being decoded, which came and went between two snapshots.
        was = rest["ledger"]
        decoded = was["python_objects"] | {"bytes": was["python_objects"]["bytes"] + was["unexplained"]["bytes"]}
        rest["ledger"] = was | {"python_objects": decoded, "unexplained": was["unexplained"] | {"bytes": 0}}
    assert cut_to(rest, report) == rest


def test_format_4_exports_what_it_did(old):
    report = EXPECTED["reports"]["--top 100"]
    folded = export(old, "folded", *range_of(report)).decode().splitlines()
    assert sum(int(line.rpartition(" ")[2]) for line in folded) == report["tracked"]["bytes"]
    assert b"Gallery.serve" in gzip.decompress(export(old, "pprof"))
    assert f",{report['sites'][0]['bytes']}," in export(old, "csv", *range_of(report)).decode().splitlines()[1]

    header, *rows = (line.split(",") for line in export(old, "csv", "--table", "timeline").decode().splitlines())
    sums = {name: sum(int(cell or 0) for cell in cells) for name, *cells in zip(header, *rows) if "_bytes" in name}
    assert cut_to(EXPECTED["timeline"], {"rows": len(rows), **sums}) == EXPECTED["timeline"]

    counters = {}
    for event in json.loads(export(old, "perfetto"))["traceEvents"]:
        if event["ph"] == "C":
            counters[event["name"]] = counters.get(event["name"], 0) + sum(event["args"].values())
    assert cut_to(EXPECTED["counters"], counters) == EXPECTED["counters"]


def test_format_4_can_be_checked_and_set_against_a_later_one(old, tmp_path_factory):
    later = Capture(FIXTURES / "format-5.memtide")
    assert [memtide("check", old.path, "--max-peak", size).returncode for size in ("136MiB", "137MiB")] == [1, 0]
    assert "Gallery.serve" in memtide("compare", old.path, later.path).stdout
    merged = Capture(tmp_path_factory.mktemp("merged") / "both.memtide")
    assert memtide("merge", old.path, later.path, "-o", merged.path).returncode == 0
    for view in ("v_processes", "v_process_samples", "v_pss_samples", "v_holders", "v_segments"):
        count = f"SELECT count(*) FROM {view}"
        assert merged.value(count) == old.value(count) + later.value(count), view


def test_every_view_keeps_its_columns_in_their_order(old, tmp_path_factory):
    new = Capture(tmp_path_factory.mktemp("new") / "run.memtide")
    new.run("true")
    before, after = columns(old), columns(Capture(FIXTURES / "format-5.memtide"))
    assert {view: after[view][: len(names)] for view, names in before.items()} == before
    assert columns(new) == after
    documented = re.findall(r"^\| `(v_\w+)`", (TESTS.parent / "docs" / "capture-format.md").read_text(), re.MULTILINE)
    assert set(documented) == set(after)
