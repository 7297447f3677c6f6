"""A real PyTorch job, from the environment that .ci/environments makes."""

import os
import random
import subprocess
import time
from pathlib import Path

from faults import causes, checked
from injection import attached, job_of
from support import ENVIRONMENTS, MIB, SOURCES, marked, place, wait_until

JOB = "torch_training.py"
TORCH_PYTHON = Path(ENVIRONMENTS) / "torch" / "bin" / "python"


def test_kept_graphs_and_shared_batches_are_traced_to_their_lines(capture):
    capture.run(TORCH_PYTHON, SOURCES / JOB)
    report = capture.report("--top", 1000)
    graph, batches = report["sites"][:2]

    assert (place(graph), graph["function"], graph["domain"]) == (marked(JOB, "GRAPH"), "Forecaster.forward", "heap")
    assert graph["stack"][0]["function"] == "c10::alloc_cpu"
    assert {frame["language"] for frame in graph["stack"]} == {"native", "python"}
    assert (place(batches), batches["domain"]) == (marked(JOB, "BATCHES"), "shared")
    assert batches["growth_bytes"] > 20 * MIB

    imports = [site for site in report["sites"] if site["source"] == "import torch"]
    assert imports[0]["bytes"] > 30 * MIB
    assert abs(imports[0]["growth_bytes"]) < 5 * MIB
    assert [process["name"] for process in report["processes"]].count("pt_data_worker") == 2
    assert capture.value("SELECT max(shared) FROM v_tree_samples") > 20 * MIB

    leak, shared = causes(checked(report))
    assert (leak["kind"], place(leak["site"])) == ("leak", marked(JOB, "GRAPH"))
    assert "Autograd graphs" in leak["summary"]
    assert (shared["kind"], place(shared["site"])) == ("shared_memory", marked(JOB, "BATCHES"))
    assert "clone()" in shared["advice"]
    assert (leak["holder"]["path"], shared["holder"]["path"]) == (
        "torch_training.train:losses",
        "torch_training.train:all_masks",
    )
    assert "Tensors with a grad_fn" in leak["summary"]
    assert "Tensors in shared memory" in shared["summary"]


def test_injecting_again_and_again_changes_no_result(capture):
    command = [TORCH_PYTHON, SOURCES / "torch_threads.py"]
    choices = random.Random(1)
    with job_of(*command) as job:
        for _ in range(int(os.environ.get("INJECTION_ROUNDS", "4"))):
            with attached(capture, job.pid):
                wait_until(lambda: capture.value("SELECT max(probed) FROM v_processes WHERE pid = ?", job.pid))
                time.sleep(choices.uniform(0, 0.3))
        with attached(capture, job.pid):
            wait_until(
                lambda: marked("torch_threads.py", "FORWARD") in capture.sites("--sort", "allocated", "--from", 0)
            )
        job.terminate()
        result, errors = job.communicate(timeout=120)
    assert job.returncode == 0, errors
    assert subprocess.check_output([*command, result.split()[0]], text=True) == "ready\n" + result
