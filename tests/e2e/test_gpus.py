"""The real CUDA build of PyTorch, over stand-ins for NVIDIA's libraries."""

import json
import sys
from pathlib import Path

import pytest
from injection import injected
from support import ENVIRONMENTS, MEMTIDE, MIB, PROGRAMS, TESTS, environment, memtide, started

sys.path.append(str(TESTS / "gpu"))

from check import CHECKS, JOBS, Setting, allocated_peaks, mark_of  # noqa: E402

CUDA_PYTHON = Path(ENVIRONMENTS or "", "cuda", "bin", "python")


@pytest.fixture
def setting(tmp_path):
    # NVML's stand-in has 16 GiB, of which the driver and the context take 700 MiB.
    variables = {
        "LD_LIBRARY_PATH": str(PROGRAMS / "nvml"),
        "NVML_STAND_IN_STATE": str(tmp_path / "nvml"),
        "STAND_IN_GPU_MIB": "15684",
    }
    return Setting(MEMTIDE, CUDA_PYTHON, tmp_path, variables)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__.removeprefix("check_"))
def test_what_a_real_gpu_is_checked_for(setting, check):
    check(setting)


def test_an_error_from_a_neighbour(setting):
    error = setting.error_of("one_request", STAND_IN_GPU_MIB="400", STAND_IN_OTHERS_MIB="15284")
    assert (error["reason"], error["error"]["others_bytes"]) == ("neighbour", 15284 * MIB)


def test_each_device_has_its_own_lines_without_nvml(setting):
    setting.variables = {"STAND_IN_GPUS": "2"}
    truth = setting.record("two_devices")
    assert allocated_peaks(setting.report()) == truth["peaks"] == [32 * MIB, 96 * MIB]
    for device, size in (("gpu:0", 32), ("gpu:1", 96), ("gpu", 128)):
        report = setting.report("--at", "end", device=device)
        assert report["footprint"]["bytes"] == report["sites"][0]["bytes"] == size * MIB
        assert report["ledger"]["outside"]["bytes"] is None
    assert "has no GPU 2" in memtide("report", setting.folder / "run", "--device", "gpu:2").stderr


def test_ranks_on_devices_of_their_own_are_one_finding_also_when_merged(setting):
    setting.variables = {}
    ranks = "for rank in 0 1; do RANK=$rank CUDA_VISIBLE_DEVICES=$rank $0 $1 kept_outputs & done; wait"
    setting.call("run", "-o", "run", "--", "sh", "-c", ranks, CUDA_PYTHON, JOBS)
    (leak,) = setting.report()["findings"]
    assert (leak["kind"], len(leak["pids"]), mark_of(leak["site"])) == ("gpu", 2, "MADE")
    peaks = allocated_peaks(setting.report())
    assert len(peaks) == 2

    setting.record("emptied_cache", name="other", RANK="2", CUDA_VISIBLE_DEVICES="2")
    setting.call("merge", "run", "other", "-o", "merged")
    merged = json.loads(setting.call("report", "merged", "--json", "--device", "gpu"))
    assert allocated_peaks(merged) == [*peaks, 288 * MIB]
    assert mark_of(merged["findings"][0]["site"]) == "MADE"


def test_an_injection_has_exact_totals_and_the_lines_of_later_blocks(capture):
    with started(CUDA_PYTHON, JOBS, "waits_then_keeps", env=environment()) as job:
        assert job.stdout.readline() == "ready\n"
        variables = json.loads(memtide("top", job.pid, "--json").stdout)["gpu_variables"]
        assert (variables[0]["path"], variables[0]["bytes"]) == ("jobs.waits_then_keeps:weights", 128 * MIB)
        with injected(capture, job.pid):
            for _ in range(5):
                job.stdin.write("\n")
                allocated = int(job.stdout.readline())
            capture.wait_for_more()
    report = capture.report("--device", "gpu", "--at", "end")
    assert report["ledger"]["allocated"]["bytes"] == allocated
    assert [site["bytes"] for site in report["sites"]] == [128 * MIB, 20 * MIB]
    assert mark_of(report["sites"][1]) == "LATER"


def test_a_capture_without_a_gpu_and_a_device_that_is_none_are_refused(capture):
    capture.run("true")
    for device, words in (("gpu", "has no GPU"), ("cuda:0", "is not a device"), ("gpu:-1", "is not a device")):
        result = memtide("report", capture.path, "--device", device)
        assert (result.returncode, words in result.stderr) == (2, True)
