#!/usr/bin/env python3
"""Checks what memtide says of a GPU against PyTorch's own figures. Nobody else may use the GPU meanwhile."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

JOBS = Path(__file__).resolve().with_name("jobs.py")
MIB = 1 << 20
LAYER = 4 * (1024 * 1024 + 1024)


@dataclass
class Setting:
    memtide: Path
    python: Path
    folder: Path
    variables: dict = field(default_factory=dict)

    def call(self, *words, expect=0, **variables):
        environment = os.environ | self.variables | variables
        result = subprocess.run(
            [self.memtide, *words], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert result.returncode == expect, result.stdout + result.stderr
        return result.stdout

    def record(self, job, *arguments, name="run", **options):
        """Returns what the job says of its memory, if it does."""
        command = ["run", "--force", "-o", name, "--step", "^step", "--", self.python, JOBS, job, *arguments]
        last = self.call(*command, **options).rstrip().rpartition("\n")[2]
        return json.loads(last) if last.startswith("{") else None

    def report(self, *flags, device="gpu"):
        return json.loads(self.call("report", "run", "--json", "--device", device, *flags))

    def error_of(self, job, **variables):
        self.record(job, expect=1, **variables)
        finding = self.report(device="host")["findings"][0]
        assert finding["kind"] == "gpu_oom", finding
        return finding


def mark_of(frame):
    assert Path(frame["file"]).name == JOBS.name, frame
    return JOBS.read_text().splitlines()[frame["line"] - 1].rpartition("# ")[2]


def allocated_peaks(report):
    return [gpu["allocated_peak_bytes"] for gpu in report["gpus"] if gpu["allocated_peak_bytes"]]


def assert_ledger_is_exact(setting, truth):
    report = setting.report("--at", "end")
    ledger = {name: row["bytes"] or 0 for name, row in report["ledger"].items()}
    assert allocated_peaks(report) == [peak for peak in truth["peaks"] if peak], (report["gpus"], truth)
    assert ledger["allocated"] == truth["allocated"] == report["tracked"]["bytes"], (ledger, truth)
    assert ledger["allocated"] + ledger["cached"] + ledger["stranded"] == truth["reserved"], (ledger, truth)
    assert sum(ledger.values()) == report["footprint"]["bytes"], ledger
    return ledger


def check_a_training_job_is_exact_and_stable(setting):
    truth = setting.record("training")
    ledger = assert_ledger_is_exact(setting, truth)
    assert (ledger["cached"], ledger["outside"] > 0) == (truth["cached"], True), (ledger, truth)
    report = setting.report("--sort", "allocated", "--group-by", "stack", "--top", "100")
    assert (report["verdict"], report["findings"]) == ("stable", []), report["findings"]
    roles = report["peak"]["roles"]
    assert (roles["parameters"], roles["optimizer_state"]) == (8 * LAYER, 16 * LAYER), roles
    assert roles["activations"] > 8 * 3072 * 4096 * 0.9, roles
    of_node = [site for site in report["sites"] if "AddmmBackward" in str(site["stack"])]
    assert {mark_of(site) for site in of_node} == {"BACKWARD"}, of_node


def check_expandable_segments(setting):
    assert_ledger_is_exact(setting, setting.record("training", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True"))


def check_pytorchs_profiler_and_history_keep_working(setting):
    assert_ledger_is_exact(setting, setting.record("with_profilers"))


def check_an_emptied_cache_shows_at_once(setting):
    assert assert_ledger_is_exact(setting, setting.record("emptied_cache"))["cached"] == 0


def check_blocks_that_come_straight_from_the_driver(setting):
    for variables in ({"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}, {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}):
        setting.record("plain_blocks", **variables)
        report = setting.report("--at", "end")
        assert (allocated_peaks(report), report["sites"][0]["bytes"]) == ([96 * MIB], 64 * MIB), variables


def check_a_leak_has_its_line_holder_and_forecast(setting):
    setting.record("kept_outputs", "--fixed", name="cured")
    setting.record("kept_outputs")
    (leak,) = setting.report(device="host")["findings"]
    assert (leak["kind"], leak["limit"]["kind"], leak["holder"]["path"]) == (
        "gpu",
        "gpu",
        "jobs.kept_outputs:outputs",
    ), leak
    assert (mark_of(leak["site"]), mark_of(leak["holder"]["kept_at"])) == ("MADE", "KEPT"), leak
    assert abs(leak["bytes_per_step"] - 2 * MIB) < MIB / 4, leak
    assert setting.report()["peak"]["variables"][0]["path"] == "jobs.kept_outputs:outputs"

    gate = json.loads(setting.call("check", "run", "--baseline", "cured", "--json", expect=1))
    (peak,) = [each for each in gate["checks"] if each["name"] == "baseline_gpu_peak"]
    assert (peak["passed"], mark_of(peak["culprits"][0]["site"])) == (False, "MADE"), peak
    setting.call("check", "cured", "--baseline", "run")
    change = json.loads(setting.call("compare", "run", "cured", "--device", "gpu", "--json"))
    assert mark_of(change["sites"][0]) == "MADE", change["sites"]
    folded = setting.call("export", "run", "--device", "gpu", "--format", "folded", "--at", "end")
    assert (
        sum(int(line.split()[-1]) for line in folded.splitlines()) == setting.report("--at", "end")["tracked"]["bytes"]
    )


def check_an_error_after_a_leak(setting):
    error = setting.error_of("summed_loss")
    assert (error["reason"], mark_of(error["site"]), error["holder"]["path"]) == (
        "leak",
        "SUMMED",
        "jobs.summed_loss:total",
    ), error
    assert "item()" in error["advice"], error


def check_an_error_after_a_leak_that_is_too_fast_for_a_trend(setting):
    error = setting.error_of("summed_loss_at_once")
    assert (error["reason"], mark_of(error["site"])) == ("leak", "SUMMED"), error


def check_an_error_of_a_job_that_does_not_fit(setting):
    error = setting.error_of("too_large_a_batch")
    assert (error["reason"], mark_of(error["site"])) == ("capacity", "FORWARD"), error
    assert (error["error"]["requested_bytes"], error["error"]["roles"]["parameters"]) == (128 * MIB, 8 * LAYER), error
    assert "smaller batch" in error["advice"], error


def check_an_error_from_fragmentation(setting):
    error = setting.error_of("pinned_segments")
    assert (error["reason"], mark_of(error["site"])) == ("fragmentation", "PINS"), error
    assert error["error"]["largest_gap_bytes"] == 94 * MIB, error


def check_an_error_from_memory_outside_pytorch(setting):
    assert setting.error_of("other_library")["reason"] == "outside"


def check_errors_that_are_caught_are_counted(setting):
    setting.record("batch_size_finder")
    report = setting.report()
    assert (report["verdict"], report["findings"]) == ("stable", []), report["findings"]
    assert any("errors: 2" in notice and "caught" in notice for notice in report["notices"]), report["notices"]


def check_pinned_host_memory_is_named(setting):
    setting.record("pinned_host_memory")
    finding = setting.report(device="host")["findings"][0]
    assert (mark_of(finding["site"]), "pinned host memory" in finding["summary"].lower()) == ("PINNED", True), finding


CHECKS = [function for name, function in list(globals().items()) if name.startswith("check_")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("memtide", type=lambda path: Path(path).resolve(), help="such as bin/memtide of the tarball")
    memtide = parser.parse_args().memtide
    failures = 0
    for check in CHECKS:
        folder = Path(tempfile.mkdtemp(prefix=check.__name__))
        try:
            check(Setting(memtide, Path(sys.executable), folder))
            print("ok  ", check.__name__, flush=True)
        except Exception:
            failures += 1
            print("FAIL", check.__name__, "with its captures in", folder, traceback.format_exc(), flush=True)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
