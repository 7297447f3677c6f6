"""Too slow, or too large to install, for every run. docs/testing.md has the command."""

import os
import random
import shutil
import signal
import time

from faults import ALLOCATORS, assert_stable, at_once, causes, checked, evidence, only_cause
from support import MIB, PYTHON, SOURCES, Capture, children_of, environment, marked, place


def test_80_kb_a_second_is_caught_within_90_seconds_beneath_churn(faults):
    options = {"STEPS": 2000, "SECONDS": 89, "BYTES_PER_SECOND": 80_000}
    cured, report = at_once(*[faults.prepare("slow_leak_under_churn", cured, **options) for cured in (True, False)])
    assert report["duration_s"] <= 90
    assert place(only_cause(report, "leak")["site"]) == marked("native_faults.c", "lost")
    assert_stable(cured)


def test_a_spike_between_two_polls_has_its_site(faults):
    """By the middle of this run there is a reading every 250 ms."""
    (spike,) = faults.prepare("spike", STEPS=2000)()["findings"]
    assert (spike["kind"], place(spike["site"])) == ("spike", marked("faults.py", "spiked"))
    assert spike["bytes"] > 90 * MIB


def test_keras_models_kept_by_optuna_trials_under_tcmalloc(capture):
    job = "keras_trials.py"
    env = environment(LD_PRELOAD=ALLOCATORS["tcmalloc"])
    capture.run(os.environ["TENSORFLOW_PYTHON"], SOURCES / job, flags=["--step", r"^trial (\d+)"], expect=-9, env=env)
    report = checked(capture.report())
    assert report["exit"]["signal"] == 9
    leak = causes(report)[0]
    assert leak["kind"] == "leak"
    assert place(leak["site"]) in (marked(job, "BUILT"), marked(job, "FITTED"))
    assert "libtensorflow" in leak["site"]["native"]["library"]
    assert "clear_session" in leak["advice"]
    assert "tracemalloc cannot see" in evidence(leak)
    # The weights, and Adam's two moments for each.
    assert 3 * 10.5 * MIB < leak["bytes_per_step"] < 2 * 3 * 10.5 * MIB


BUSY = """
import select, sys
print("step 0", flush=True)
kept = []
while not select.select([sys.stdin], [], [], 0.002)[0]:
    kept = kept[-50:] + [b"x" * 500_000]
    print("step", end="\\r", flush=True)
print("unharmed")
"""


def test_100_kills_at_random_moments_leave_100_captures(tmp_path):
    choices = random.Random(3)
    for number in range(100):
        capture = Capture(tmp_path / f"{number}.memtide")
        victim = ("job", "recorder", "both")[number % 3]
        with capture.running(PYTHON, "-c", BUSY, flags=["--step", "step"] if number % 2 else []) as run:
            run.stdout.readline()
            time.sleep(choices.uniform(0, 3))
            children = children_of(run.pid)
            (job,) = [pid for name, pid in children.items() if name.startswith("python")]
            killed_at = time.time()
            for pid in {"job": [job], "recorder": [children["memtide-rec"]], "both": [children["memtide-rec"], job]}[
                victim
            ]:
                os.kill(pid, signal.SIGKILL)
            output, _ = run.communicate("\n")
        assert output.endswith("unharmed\n") == (victim == "recorder")
        alone = Capture(shutil.copy(capture.path, tmp_path / "alone.memtide"))
        assert alone.report()["complete"] == (victim == "job")
        assert alone.value("SELECT started_unix_s + duration_s FROM v_run") > killed_at - 2
        for each in tmp_path.iterdir():
            each.unlink()
