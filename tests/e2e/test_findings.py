"""The findings that are about neither the heap nor sharing."""

import os
import signal
import sqlite3
import subprocess

from faults import assert_stable, at_once, causes, command, evidence, line, only_cause, roughly
from support import (
    MEMTIDE,
    MIB,
    PROGRAMS,
    PYTHON,
    SOURCES,
    WITH_NAMESPACES,
    children_of,
    environment,
    memtide,
    place,
    wait_until,
)

KIB = 1 << 10


def test_threads(faults):
    names = ("threads", "unjoined_threads")
    waiting, unjoined, *cures = at_once(*[faults.prepare(name, cured) for cured in (False, True) for name in names])
    finding = only_cause(waiting, "threads")
    assert (finding["count_per_step"], finding["bytes_per_step"]) == (roughly(1), roughly(280 * KIB))
    assert place(finding["site"]) == line("buffered")
    assert "joined" in only_cause(unjoined, "threads", "stacks")["advice"]
    for cured in cures:
        assert_stable(cured)


def test_descriptors(faults):
    report, cured, mixed = at_once(
        faults.prepare("descriptors", flags=["--no-stacks"]),
        faults.prepare("descriptors", True),
        faults.prepare("memfds_and_sockets"),
    )
    assert_stable(cured)
    assert [(each["kind"], each["count_per_step"]) for each in causes(mixed)] == [
        ("shared_memory", roughly(1)),
        ("descriptors", roughly(1)),
    ]
    finding = only_cause(report, "descriptors")
    assert finding["count_per_step"] == roughly(2)
    assert finding["limit"]["kind"] == "descriptors"
    assert "socket:[*]" in evidence(finding)


def test_children_that_pile_up(faults):
    finding = only_cause(faults.with_twin("piled_up_children"), "orphans")
    assert finding["count_per_step"] == roughly(1 / 8)
    assert finding["bytes"] > finding["count"] * 4 * MIB


def test_a_child_that_outlives_the_job(capture, faults):
    def leave_one():
        with capture.running(*command("survivor")) as run:
            assert run.wait() == 0
            return capture.report()

    report, cured = at_once(leave_one, faults.prepare("survivor", True))
    finding = only_cause(report, "orphans")
    assert finding["pids"] == [report["processes"][1]["pid"]]
    assert 40 * MIB < finding["bytes"] < 70 * MIB
    assert_stable(cured)


def test_gpu_growth_is_apart_from_the_host(faults, tmp_path):
    def on_gpu(cured):
        return faults.prepare(
            "gpu", cured, LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=tmp_path / f"gpu{cured}"
        )

    report, cured = at_once(on_gpu(False), on_gpu(True))
    finding = only_cause(report, "gpu")
    assert finding["bytes_per_step"] == roughly(8 * MIB)
    assert (finding["limit"]["kind"], finding["limit"]["size"]) == ("gpu", 16 << 30)
    assert report["footprint"]["bytes"] < 40 * MIB
    assert_stable(cured)


def test_a_spike_and_a_file_cache_leave_the_verdict_stable(faults):
    spiky, cached, *cures = at_once(
        *[faults.prepare(name, cured) for cured in (False, True) for name in ("spike", "file_cache")]
    )
    (spike,), (cache,) = spiky["findings"], cached["findings"]
    assert (spike["kind"], place(spike["site"]), spike["bytes"]) == ("spike", line("spiked"), roughly(100 * MIB))
    assert (cache["kind"], cache["bytes_per_step"]) == ("file_cache", roughly(MIB))
    for report in (spiky, cached, *cures):
        assert_stable(report)
    assert [cured["findings"] for cured in cures] == [[], []]


def make_cgroup(folder, limit):
    folder.mkdir()
    (folder / "memory.max").write_text(f"{limit}\n")
    (folder / "memory.current").write_text("0\n")
    (folder / "memory.events").write_text("oom_kill 0\n")
    return {"FOLDER": folder, "MEMTIDE_CGROUP": folder}


def test_an_oom_kill_is_told_from_any_other(faults, tmp_path):
    oom, other, unseen = at_once(
        faults.prepare("killed", expect=-9, **make_cgroup(tmp_path / "oom", 121 * MIB)),
        faults.prepare("killed", True, expect=-9, **make_cgroup(tmp_path / "other", 300 * MIB)),
        faults.prepare("killed", True, expect=-9, **make_cgroup(tmp_path / "unseen", 121 * MIB)),
    )
    kill, leak = causes(oom)
    assert (oom["exit"]["oom"], kill["kind"], kill["confidence"], leak["kind"]) == (True, "oom_kill", "high", "leak")
    assert place(kill["site"]) == line("hoarded")
    assert "last large request was for 7.00 MiB" in evidence(kill)
    assert "cgroup's limit of 121 MiB" in kill["summary"]

    assert other["exit"]["oom"] is False
    assert (only_cause(other, "leak")["limit"]["kind"], other["limit"]["size"]) == ("cgroup", 300 * MIB)
    assert (unseen["exit"]["oom"], "probable" in unseen["findings"][0]["summary"]) == (False, True)


def test_a_capture_cut_off_near_the_limit_is_a_probable_kill(capture, tmp_path):
    cgroup = make_cgroup(tmp_path / "cgroup", 100 * MIB)
    (cgroup["FOLDER"] / "memory.current").write_text(f"{99 * MIB}\n")
    with capture.running("sh", "-c", "echo; read line", env=environment(**cgroup)) as run:
        run.stdout.readline()
        capture.wait_for_more()
        os.kill(children_of(run.pid)["memtide-rec"], signal.SIGKILL)
    (kill,) = wait_until(lambda: capture.report()["findings"])
    assert (kill["kind"], kill["confidence"]) == ("oom_kill", "low")
    assert "probable" in kill["summary"]


def test_a_job_that_was_killed_for_its_memory_does_not_pass_a_higher_budget(capture, tmp_path):
    cgroup = make_cgroup(tmp_path / "cgroup", 100 * MIB)
    job = "echo oom_kill 1 >next; mv next memory.events; kill -9 $$"
    with capture.running("sh", "-c", f"echo; read line; {job}", env=environment(**cgroup), cwd=cgroup["FOLDER"]) as run:
        run.stdout.readline()
        capture.wait_for_more()
        run.communicate("\n")
    assert capture.report()["exit"]["oom"] is True
    within, over = (memtide("check", capture.path, "--max-peak", budget) for budget in ("1GiB", "1KiB"))
    assert (within.returncode, over.returncode) == (2, 1)
    assert "ran out of memory" in within.stderr


def test_a_refused_request_and_the_start_of_swapping_are_noted(capture):
    capture.run(PYTHON, "-c", "import time; time.sleep(0.5)\nbytearray(1 << 46)", expect=1)
    # No test machine can be made to swap.
    with sqlite3.connect(capture.path) as database:
        database.execute("UPDATE tree_samples SET swap = 50 << 20 WHERE time_us > 300000")
    database.close()
    swapping, refusal = capture.notices()
    assert "began to swap" in swapping
    assert "refused request was for 64.0 TiB" in refusal
    assert "<string>:2" in refusal


@WITH_NAMESPACES
def test_growth_on_an_amd_gpu(capture):
    mounts = "mount -t tmpfs none /sys/class && mount -t tmpfs none /dev && mknod /dev/null c 1 3 && touch /dev/kfd"
    record = [MEMTIDE, "run", "-o", capture.path, "--", PYTHON, SOURCES / "rocm_stand_in.py"]
    subprocess.run(["unshare", "--mount", "sh", "-c", mounts + ' && exec "$@"', "sh", *record], check=True)
    report = capture.report()
    (gpu,), (finding,) = report["gpus"], report["findings"]
    assert (gpu["name"], gpu["total_bytes"]) == ("amdgpu 0000:03:00.0", None)
    assert (finding["kind"], finding["bytes_per_s"]) == ("gpu", roughly(10 * MIB))
    assert not any("not recorded" in notice for notice in report["notices"])
