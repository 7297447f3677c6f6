"""One capture for each rank or node, and all of them as one job."""

import contextlib
import json
import os
import socket
import sqlite3
import subprocess

import pytest
from faults import at_once
from support import (
    ENVIRONMENTS,
    MEMTIDE,
    MIB,
    PYTHON,
    SOURCES,
    TESTS,
    WITH_NAMESPACES,
    Capture,
    environment,
    marked,
    memtide,
    place,
    started,
)

JOB = SOURCES / "budgeted.py"
LEAK, TABLE = marked("budgeted.py", "leak"), marked("budgeted.py", "table")
HOST = socket.gethostname()
RECORD = [MEMTIDE, "run", "-o", "run-%h-%r.memtide", "--"]


def together(*words):
    result = memtide("report", *words, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def launch(folder, *command, **variables):
    env = environment(**{"LEAK": MIB, "LEAKY_RANK": 1} | variables)
    result = subprocess.run(list(map(str, command)), cwd=folder, env=env, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
    return sorted(folder.glob("*.memtide"))


def assert_rank_1_leaks(report, ranks):
    assert [row["rank"] for row in report["ranks"]] == list(range(ranks))
    assert (report["odd_rank"]["rank"], place(report["odd_rank"]["site"])) == (1, LEAK)
    finding = report["findings"][0]
    assert (finding["kind"], place(finding["site"])) == ("leak", LEAK)
    assert finding["pids"][0] in report["ranks"][1]["pids"]
    assert "rank 1" in finding["summary"]


@pytest.mark.parametrize("transport", ["tcp", "vader"])
def test_open_mpi(tmp_path, transport):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo", "-n", 3]
    settings = {"pml": "ob1", "btl": f"self,{transport}", "btl_tcp_if_include": "lo", "mpi_yield_when_idle": 1}
    settings = {f"OMPI_MCA_{name}": value for name, value in settings.items()}
    captures = launch(tmp_path, *mpirun, *RECORD, PYTHON, JOB, "mpi", **settings)
    assert [path.name for path in captures] == [f"run-{HOST}-{rank}.memtide" for rank in range(3)]
    report = together(*captures)
    assert_rank_1_leaks(report, 3)
    assert report["findings"][0]["bytes_per_step"] == pytest.approx(MIB, rel=0.2)
    assert report["findings"][0]["holder"]["path"] == "budgeted:kept"
    assert sum(row["bytes"] or 0 for row in report["ledger"].values()) == report["footprint"]["bytes"]
    (table,) = (site for site in together(*captures, "--at", "peak")["sites"] if place(site) == TABLE)
    assert table["bytes"] == pytest.approx(30 * MIB, rel=0.01)
    assert together(*captures, "--rank", 0)["verdict"] == "stable"
    assert together(captures[0], captures[2])["odd_rank"] is None
    assert memtide("check", *captures).returncode == 1
    assert memtide("merge", *captures, "-o", tmp_path / "job").returncode == 0
    assert together(tmp_path / "job") == report


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs PyTorch")
@pytest.mark.parametrize("each_rank", [True, False])
def test_torchrun(tmp_path, each_rank):
    python = f"{ENVIRONMENTS}/torch/bin/python"
    torchrun = [python, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    command = [*torchrun, "--no-python", *RECORD, python] if each_rank else [*RECORD, *torchrun]
    # As under srun, which gives torchrun itself a number.
    slurm = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 2}
    captures = launch(tmp_path, *command, JOB, "gloo", GLOO_SOCKET_IFNAME="lo", STEPS=200, **slurm)
    assert len(captures) == (2 if each_rank else 1)
    report = together(*captures)
    assert_rank_1_leaks(report, 2)
    assert [process["rank"] for process in report["processes"] if "distributed.run" in process["command"]] in (
        [],
        [None],
    )


@WITH_NAMESPACES
@pytest.mark.parametrize(("node", "ranks"), [(0, [0, 1, 2]), (1, [3, 4, 5])])
def test_lightnings_launcher(capture, node, ranks):
    """The first process becomes a rank itself, and starts its own program for the others, with no RANK."""
    script = f"""
import os, subprocess, sys, time
others = []
if "LOCAL_RANK" not in os.environ:
    os.environ.update(LOCAL_RANK="0", NODE_RANK="{node}", WORLD_SIZE="6")
    others = [subprocess.Popen(sys.orig_argv, env=os.environ | {{"LOCAL_RANK": local}}) for local in "12"]
time.sleep(0.5)
for other in others:
    other.wait()
"""
    capture.run(PYTHON, "-c", script)
    assert capture.query("SELECT DISTINCT rank FROM v_processes WHERE rank NOT NULL ORDER BY 1") == [
        (each,) for each in ranks
    ]


def test_hosts_that_use_the_same_pids(tmp_path):
    def on_node(rank):
        node = ["unshare", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c", f'hostname node{rank}; "$@"', "sh"]
        launch(tmp_path, *node, *RECORD, PYTHON, JOB, RANK=rank, WORLD_SIZE=2, LEAK=0, TABLE=10 + 70 * rank)

    at_once(lambda: on_node(0), lambda: on_node(1))
    captures = sorted(tmp_path.glob("*.memtide"))
    report = together(*reversed(captures))
    first, second = report["processes"]
    assert (first["host"], second["host"], second["pid"] - first["pid"]) == ("node0", "node1", 10_000_000)
    assert (report["verdict"], place(report["odd_rank"]["site"])) == ("stable", TABLE)
    assert "Rank 1 on node1" in report["odd_rank"]["summary"]
    assert report["peak_bytes"] == pytest.approx(sum(together(path)["peak_bytes"] for path in captures), rel=0.1)


def test_names_expand(tmp_path):
    for variables, rank in [
        ({}, 0),
        ({"RANK": 5}, 0),
        ({"RANK": 5, "WORLD_SIZE": 8, "SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2}, 5),
        ({"SLURM_PROCID": 3, "SLURM_STEP_NUM_TASKS": 4}, 3),
        ({"PMI_RANK": 7}, 7),
        ({"NODE_RANK": 2}, 2),
    ]:
        words = [MEMTIDE, "run", "-o", "%r-%p-100%-%%h", "--", "true"]
        with started(*words, cwd=tmp_path, env=environment(**variables)) as process:
            process.communicate()
        assert (tmp_path / f"{rank}-{process.pid}-100%-%h").exists()


def test_captures_of_every_format_add_up_on_one_clock(tmp_path):
    """The second starts 2 s after the first, and so on."""
    parts = []
    for fixture in sorted((TESTS / "fixtures").glob("format-*.memtide")):
        parts.append(Capture(tmp_path / fixture.name))
        parts[-1].path.write_bytes(fixture.read_bytes())
        with contextlib.closing(sqlite3.connect(parts[-1].path)) as database, database:
            database.execute("UPDATE run SET started_unix_us = ?", [1.8e15 + 2e6 * len(parts)])
    whole = Capture(tmp_path / "whole")
    assert memtide("merge", *(part.path for part in parts), "-o", whole.path).returncode == 0
    for time in (1, 3, 5, 7):
        running = [(part, time - 2 * index) for index, part in enumerate(parts)]
        running = [(part, own) for part, own in running if 0 < own < part.report()["duration_s"]]
        tracked = sum(part.report("--at", own)["tracked"]["bytes"] for part, own in running)
        assert whole.report("--at", time)["tracked"]["bytes"] == pytest.approx(tracked, rel=0.01)
        at = "SELECT footprint FROM v_tree_samples WHERE time_s <= ? ORDER BY time_s DESC LIMIT 1"
        assert whole.value(at, time) == sum(part.value(at, own) for part, own in running)
    rows = "SELECT count(*) FROM v_process_samples"
    assert whole.value(rows) == sum(part.value(rows) for part in parts)
    os.link(parts[0].path, tmp_path / "twin")
    for words, cause in [
        ([parts[0].path, tmp_path / "twin"], "same recording"),
        ([parts[0].path, whole.path], "was merged"),
        ([parts[0].path, JOB], "not a memtide capture"),
        ([whole.path, "--rank", 3], "has rank 3"),
    ]:
        result = memtide("report", *words)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_ranks_that_were_attached_to_and_run_on(tmp_path):
    def attach(rank):
        with started(PYTHON, "-c", "print(); input()", env=environment(RANK=rank, WORLD_SIZE=2)) as job:
            job.stdout.readline()
            assert memtide("attach", job.pid, "-o", tmp_path / "%r", "--duration", f"{4 + rank}s").returncode == 0

    at_once(lambda: attach(0), lambda: attach(1))
    report = together(tmp_path / "0", tmp_path / "1")
    assert (report["findings"], report["odd_rank"]) == ([], None)
    assert [(process["rank"], process["ended_s"]) for process in report["processes"]] == [(0, None), (1, None)]


def test_ranks_that_end_apart_hide_no_leak_and_a_late_one_is_not_odd(tmp_path):
    def rank(number, steps, leak=0, wait=0):
        command = ["sh", "-c", f'sleep {wait}; exec "$@"', "sh", *RECORD, PYTHON, JOB]
        return lambda: launch(tmp_path, *command, RANK=number, WORLD_SIZE=4, STEPS=steps, LEAK=leak)

    at_once(rank(0, 200), rank(1, 110, leak=MIB), rank(2, 200), rank(3, 120, wait=4))
    captures = sorted(tmp_path.glob("*.memtide"))
    assert_rank_1_leaks(together(*captures), 4)
    healthy = [captures[0], *captures[2:]]
    assert (together(*healthy)["verdict"], together(*healthy)["odd_rank"]) == ("stable", None)
    assert memtide("check", *captures, "--baseline", *healthy).returncode == 1
    assert memtide("check", *healthy, "--baseline", *captures).returncode == 0


def test_a_rank_that_is_started_again_and_one_that_is_too_brief_to_judge(tmp_path):
    def record(name, rank, steps, leak=0):
        command = [MEMTIDE, "run", "-o", name, "--", PYTHON, JOB]
        launch(tmp_path, *command, RANK=rank, WORLD_SIZE=3, STEPS=steps, LEAK=leak)

    at_once(
        lambda: record("steady", 0, 240),
        lambda: (record("first", 1, 110, MIB), record("second", 1, 110, MIB)),
        lambda: record("brief", 2, 1),
    )
    steady, first, second, brief = (tmp_path / name for name in ("steady", "first", "second", "brief"))
    assert together(steady, first, second)["odd_rank"]["rank"] == 1
    rates = [finding["bytes_per_step"] for finding in together(first, second)["findings"] if finding["kind"] == "leak"]
    assert rates == [pytest.approx(MIB, rel=0.3)] * 2
    assert memtide("check", first, second, "--max-growth", "1.5MiB/step").returncode == 0
    assert memtide("check", first, second, "--max-growth", "0.5MiB/step").returncode == 1
    result = memtide("check", steady, brief, "--max-growth", "1MiB/s")
    assert (result.returncode, "Rank 2 ran too briefly" in result.stderr) == (2, True)
