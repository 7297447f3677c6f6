import json
import os
import re
import shutil
import subprocess

import pytest
from faults import at_once
from imports import CudaAllocator, memory_log
from support import (
    ENVIRONMENTS,
    MEMTIDE,
    MIB,
    PROGRAMS,
    PYTHON,
    SOURCES,
    TESTS,
    Capture,
    environment,
    marked,
    memtide,
    place,
    wait_until,
)

JOB = SOURCES / "budgeted.py"
LEAK, TABLE = marked("budgeted.py", "leak"), marked("budgeted.py", "table")
RUNS = {"good": {}, "again": {}, "leaky": {"LEAK": MIB}, "large": {"TABLE": 60}, "brief": {"STEPS": 1}}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    at_once(
        *(lambda name=name: Capture(folder / name).run(PYTHON, JOB, env=environment(**RUNS[name])) for name in RUNS)
    )
    return folder


def failures(runs, *words):
    """The first culprit of each check that fails."""
    result = memtide("check", *words, "--json", cwd=runs)
    answer = json.loads(result.stdout)
    failed = {each["name"]: place(each["culprits"][0]["site"]) for each in answer["checks"] if not each["passed"]}
    assert (result.returncode, answer["passed"]) == ((1, False) if failed else (0, True))
    return failed


def test_budgets(runs):
    assert failures(runs, "good") == failures(runs, "good", "--max-peak", "50MiB", "--max-growth", "1MiB/step") == {}
    assert failures(runs, "large", "--max-peak", "50MiB") == {"peak": TABLE}
    assert failures(runs, "leaky") == failures(runs, "leaky", "--max-growth", "100MiB/min") == {"growth": LEAK}
    assert failures(runs, "leaky", "--max-growth", "700 KiB/step", "--max-peak", "0.1G") == {
        "growth": LEAK,
        "peak": LEAK,
    }
    assert (
        failures(runs, "leaky", "--max-growth", "1.4MiB/step")
        == failures(runs, "leaky", "--max-growth", "30MB/s")
        == {}
    )
    text = memtide("check", runs / "leaky", "--max-growth", "1MiB/min").stdout
    assert text.startswith("FAIL")
    assert "{}:{}".format(*LEAK) in text


def test_baselines(runs):
    assert failures(runs, "again", "--baseline", "good", "--tolerance", "40%") == {}
    assert failures(runs, "--baseline", "leaky", "good") == failures(runs, "leaky", "--baseline", "leaky") == {}
    assert failures(runs, "large", "--baseline", "good") == {"baseline_peak": TABLE}
    assert failures(runs, "large", "--baseline", "good", "--tolerance", "900%") == {}
    assert failures(runs, "leaky", "--baseline", "good") == {"baseline_peak": LEAK, "baseline_growth": LEAK}


def test_a_higher_peak_in_a_cuda_snapshot_names_its_line(tmp_path, importer):
    for name, batch in [("small", 100), ("large", 300)]:
        cuda = CudaAllocator()
        cuda.allocate(500 * MIB, 10)
        cuda.free(cuda.allocate(batch * MIB, 20))
        importer(importer.write("snapshot", cuda.dump()))
        shutil.copy(importer.capture.path, tmp_path / name)
    assert failures(tmp_path, "large", "--baseline", "small") == {"baseline_gpu_peak": ("train.py", 20)}
    assert failures(tmp_path, "small", "--baseline", "large") == {}


def test_only_the_jobs_own_share_of_a_gpu_is_judged(tmp_path):
    def record(name, own, others):
        capture, state = Capture(tmp_path / name), tmp_path / f"{name}.state"
        variables = environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=state)
        with capture.running("sh", "-c", "echo $$; read -r line", env=variables) as job:
            (tmp_path / "next").write_text(f"process {int(job.stdout.readline())} {own}\nprocess 1 {others}")
            (tmp_path / "next").replace(state)
            wait_until(lambda: capture.value("SELECT count(*) FROM v_gpu_process_samples WHERE used = ?", own))
            job.communicate("\n")
        return capture.path

    def judged(capture):
        checks = json.loads(memtide("check", capture, "--baseline", baseline, "--json").stdout)["checks"]
        return [(each["passed"], each["measured"]) for each in checks if each["name"] == "baseline_gpu_peak"]

    baseline = record("baseline", 100 * MIB, MIB)
    assert judged(record("crowded", 105 * MIB, 900 * MIB)) == [(True, 105 * MIB)]
    assert judged(record("larger", 120 * MIB, MIB)) == [(False, 120 * MIB)]


def test_what_cannot_be_checked_does_not_pass(runs, importer):
    importer(importer.write("log", memory_log(range(100, 120))))
    shutil.copy(importer.capture.path, runs / "stepless")
    for words, cause in [
        (["brief", "--max-growth", "1MiB/min"], "cannot be checked"),
        (["good", "--max-growth", "1MiB/min"], "run for at least 4"),
        (["good", "--max-growth", "1KiB/step"], "run for at least 4,096 steps"),
        (["good", "--max-growth", "0/min"], "give a rate above 0"),
        (["brief", "--baseline", "good", "--tolerance", "900%"], "cannot be checked"),
        (["stepless", "--max-growth", "1MiB/step"], "no steps"),
        (["good", "--max-growth", "1MiB"], "not a rate"),
        (["good", "--max-peak", "-1"], "not a size"),
        (["good", "--max-peak", "2 gallons"], "not a size"),
        (["good", "--baseline", "good", "--tolerance", "0.1"], "not a percentage"),
        (["good", "--tolerance", "5%"], "--baseline"),
        (["good", "--baseline", "missing"], "does not exist"),
    ]:
        result = memtide("check", *words, cwd=runs)
        (line,) = result.stderr.splitlines()
        assert (result.returncode, cause in line) == (2, True), line


def test_a_leak_that_is_too_slow_for_the_run_to_show_does_not_pass(capture):
    capture.run(PYTHON, JOB, env=environment(LEAK=24 << 10))
    assert memtide("check", capture.path, "--max-growth", "1KiB/step").returncode == 2


def test_a_capture_that_lacks_the_end_of_the_job_can_fail_but_not_pass(capture):
    with capture.running(PYTHON, "-c", "kept = b'x' * (30 << 20); print(flush=True); input()") as run:
        run.stdout.readline()
        capture.wait_for_more()
        codes = [memtide("check", capture.path, "--max-peak", budget).returncode for budget in ("1GiB", "20MiB")]
    assert codes == [2, 1]


def recipes(language):
    return re.findall(f"```{language}\n(.*?)```", (TESTS.parent / "docs" / "ci.md").read_text(), re.DOTALL)


def test_the_pytest_recipe(tmp_path):
    for name, code in zip(["conftest.py", "test_memory.py"], recipes("python")):
        (tmp_path / name).write_text(code)
    shutil.copy(JOB, tmp_path / "train.py")

    def run(leak):
        env = environment(PATH=f"{MEMTIDE.parent}:{os.environ['PATH']}", LEAK=leak)
        words = [PYTHON, "-B", "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/{leak}"]
        return subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)

    good, leaky = at_once(lambda: run(0), lambda: run(MIB))
    assert (good.returncode, leaky.returncode) == (0, 1), good.stdout
    assert f"train.py:{LEAK[1]}" in leaky.stdout


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs actionlint")
def test_the_workflow_is_well_formed():
    (workflow,) = recipes("yaml")
    subprocess.run([f"{ENVIRONMENTS}/tools/bin/actionlint", "-"], input=workflow, text=True, check=True)
