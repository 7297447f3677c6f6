"""Debian's Slurm and a local Dask cluster, which are too large to install for every run. docs/testing.md says how."""

import json
import os
import subprocess

from faults import only_cause
from support import MEMTIDE, MIB, PYTHON, SOURCES, marked, memtide, place

RANK_LEAKS = """import os, time
kept = []
for _ in range(150):
    kept.append(b"x" * (1 << 20) if os.environ["SLURM_PROCID"] == "2" else None)
    time.sleep(0.05)
"""


def with_slurm(folder, *command):
    namespaces = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc"]
    words = [*namespaces, SOURCES / "with_slurm.sh", *command]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, timeout=300, check=False)


def test_the_srun_recipe_finds_the_rank_that_leaks(tmp_path):
    recipe = [MEMTIDE, "run", "-o", "run-%h-%r.memtide", "--", PYTHON, "-c", RANK_LEAKS]
    result = with_slurm(tmp_path, "srun", "--ntasks=4", *recipe)
    assert result.returncode == 0, result.stderr
    captures = sorted(tmp_path.glob("*.memtide"))
    assert [path.name for path in captures] == [f"run-localhost-{rank}.memtide" for rank in range(4)]
    report = json.loads(memtide("report", *captures, "--json").stdout)
    assert (report["odd_rank"]["rank"], place(only_cause(report, "leak")["site"])) == (2, ("<string>", 4))


def test_a_step_that_slurm_cancels_keeps_its_capture(capture, tmp_path):
    job = (
        f"import os, time; kept = b'x' * {40 * MIB}; time.sleep(2); os.system('scancel $SLURM_JOB_ID'); time.sleep(99)"
    )
    with_slurm(tmp_path, "srun", MEMTIDE, "run", "-o", capture.path, "--", PYTHON, "-c", job)
    assert capture.sites()["<string>", 1]["bytes"] // MIB == 40


def test_dasks_workers_are_one_group_with_one_leak(capture):
    capture.run(os.environ["DASK_PYTHON"], SOURCES / "dask_job.py")
    report = capture.report()
    (workers,) = [group for group in report["process_groups"] if group["role"] == "pool_worker"]
    assert (len(workers["pids"]), workers["at_a_time"]) == (3, 3)
    leak = only_cause(report, "leak")
    assert (place(leak["site"]), sorted(leak["pids"])) == (marked("dask_job.py", "GUILTY"), sorted(workers["pids"]))
    assert leak["holder"]["path"].endswith(":worker.partitions")
