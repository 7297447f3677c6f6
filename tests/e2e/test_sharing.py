"""Shared memory and copy-on-write."""

import shutil
import tempfile
from pathlib import Path

import pytest
from faults import assert_stable, at_once, evidence, line, only_cause, roughly
from support import MIB, PYTHON, memtide, place, started

KIB = 1 << 10


@pytest.fixture
def shm():
    folder = Path(tempfile.mkdtemp(dir="/dev/shm", prefix="test"))
    yield folder
    shutil.rmtree(folder)
    for segment in folder.parent.glob(f"{folder.name}x*"):
        segment.unlink()


def kept_segments(report):
    finding = only_cause(report, "shared_memory", "shared")
    assert finding["bytes_per_step"] == roughly(512 * KIB)
    assert len(report["segments"]) > 40
    return finding, report["segments"][len(report["segments"]) // 2]


def test_segments_from_a_worker_name_their_maker_and_keeper(faults, shm):
    report = faults.with_twin("segments_from_a_worker", FOLDER=shm)
    finding, segment = kept_segments(report)
    parent, worker = (process["pid"] for process in report["processes"])
    assert (finding["pids"], place(finding["site"])) == ([parent], line("received"))
    assert segment["name"].startswith(f"{shm}/batch_{worker}_")
    assert segment | {"name": ""} == {
        "name": "",
        "kind": "tmpfs",
        "bytes": 512 * KIB,
        "unlinked": True,
        "creator": worker,
        "mapped_by": [parent],
        "held_by": [parent],
    }
    for limit in ("of /dev/shm", "descriptors"):
        assert limit in finding["summary"] + evidence(finding)


def test_memory_that_is_in_no_rss(faults):
    names = ("held_memfds", "system_v_segments", "anonymous_segments")
    cures = [faults.prepare(name, True) for name in names]
    reports = at_once(*[faults.prepare(name, flags=["--no-stacks"]) for name in names], *cures)
    memfd, system_v, anonymous = (kept_segments(report)[1] for report in reports[:3])
    assert (memfd["name"], memfd["mapped_by"], len(memfd["held_by"])) == ("/memfd:batch", [], 1)
    assert (system_v["kind"], system_v["mapped_by"], system_v["creator"]) == (
        "sysv",
        [],
        reports[1]["processes"][0]["pid"],
    )
    assert (anonymous["kind"], anonymous["bytes"]) == ("anonymous", 512 * KIB)
    assert reports[0]["peak_bytes"] > reports[0]["processes"][0]["peak_rss_bytes"] + 30 * MIB
    for cured in reports[3:]:
        assert_stable(cured)


@pytest.mark.parametrize("name", ["written_files", "closed_segments"])
def test_files_left_behind_are_the_jobs_and_not_its_neighbours(faults, shm, name):
    assert_stable(faults.prepare(name, True, FOLDER=shm)())
    report, neighbour = at_once(faults.prepare(name, FOLDER=shm), faults.prepare("single_step"))
    finding, segment = kept_segments(report)
    assert "nobody maps or holds" in finding["summary"]
    assert (segment["unlinked"], segment["mapped_by"], segment["held_by"]) == (False, [], [])
    assert any("of shared memory behind" in notice for notice in report["notices"])
    assert_stable(neighbour)
    assert neighbour["segments"] == []


def test_neither_staged_input_nor_removed_pages_pile_up(faults, shm):
    for step in range(120):
        (shm / f"input{step}").write_bytes(b"x" * (512 * KIB))
    for report in at_once(faults.prepare("staged_input", FOLDER=shm), faults.prepare("removed_pages")):
        assert_stable(report)
        assert report["ledger"]["shared"]["bytes"] < 2 * MIB


def test_copy_on_write_names_each_worker(faults):
    cured, *reports = at_once(
        faults.prepare("copy_on_write", True),
        faults.prepare("copy_on_write"),
        faults.prepare("copy_on_write", flags=["--no-stacks"]),
    )
    assert_stable(cured)
    for report in reports:
        finding = only_cause(report, "copy_on_write", "copied")
        assert finding["bytes_per_step"] == roughly(2 * 1000 * 504)
        assert sorted(finding["pids"]) == sorted(process["pid"] for process in report["processes"][1:])
        assert all(f"(pid {pid}) +" in evidence(finding) for pid in finding["pids"])
        assert "NumPy" in finding["advice"]


def test_copy_on_write_in_workers_that_are_forked_each_epoch(faults):
    assert len(only_cause(faults.with_twin("copy_on_write_each_epoch"), "copy_on_write")["pids"]) == 2


def test_looking_at_a_forked_job_copies_none_of_its_pages(capture):
    code = "import os, time; kept = [b'x' * 200_000 for _ in range(2000)]; os.fork(); print(flush=True); input()"
    with started(PYTHON, "-c", code) as job:
        job.stdout.readline()
        job.stdout.readline()

        def private():
            rollup = Path(f"/proc/{job.pid}/smaps_rollup").read_text()
            return int(rollup.partition("Private_Dirty:")[2].split()[0]) * KIB

        before = private()
        assert memtide("attach", job.pid, "-o", capture.path, "--duration", "1s").returncode == 0
        assert private() < before + MIB
    assert capture.value("SELECT max(native_heap) FROM v_ledger_samples WHERE image IS NULL") == roughly(400 * MIB)
