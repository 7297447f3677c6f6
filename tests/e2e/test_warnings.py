"""Warnings before a limit is reached, the user's command, and the file of metrics."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
from faults import roughly
from support import (
    ENVIRONMENTS,
    MEMTIDE,
    MIB,
    PROGRAMS,
    PYTHON,
    SOURCES,
    WITH_NAMESPACES,
    Capture,
    environment,
    marked,
    memtide,
    started,
    wait_until,
)

FILLS = [PYTHON, SOURCES / "fills_cgroup.py"]
GUILTY = "{}:{}".format(*marked("fills_cgroup.py", "GUILTY"))
SAVE = 'printf "%s\\n" "$MEMTIDE_LIMIT" "$MEMTIDE_PID" "$MEMTIDE_CAPTURE" "$MEMTIDE_WARNING" >> saved'
UNTIL_SAVED = (
    "import os, time\n{}\nfor _ in range(1200): time.sleep(0.05 * (not os.path.exists('saved')))\ntime.sleep({})"
)


@pytest.fixture
def limited(tmp_path):
    """Given a limit and a usage, returns the options that run a job in a stand-in for a cgroup."""

    def options(limit, usage=0):
        group = tmp_path / "cgroup"
        group.mkdir()
        (group / "memory.max").write_text(f"{limit}\n")
        (group / "memory.current").write_text(f"{usage}\n")
        return {"env": environment(MEMTIDE_CGROUP=group), "cwd": tmp_path}

    return options


def warnings_in(result):
    return re.findall(r"^memtide: warning: (.*)", result.stderr, re.MULTILINE)


def before_summary(result):
    return result.stderr.partition("memtide: recorded")[0]


def test_a_forecast_warns_once_with_the_finding_and_runs_the_command(capture, limited, tmp_path):
    flags = ["--on-warning", f"{SAVE}; echo noise"]
    result = capture.run(*FILLS, 1200, 1, flags=flags, **limited(2000 * MIB))
    (warning,) = warnings_in(result)
    assert re.fullmatch(r"The job reaches the cgroup's limit of 1.95 GiB in \d+ to \d+ (s|min)\.", warning)
    assert re.search(f"Leak: .*{GUILTY}", before_summary(result))
    assert (result.stdout, "noise" in result.stderr) == ("result\n", True)
    report = capture.report()
    limit, pid, path, text = (tmp_path / "saved").read_text().splitlines()
    assert (limit, int(pid), path) == ("cgroup", report["processes"][0]["pid"], str(capture.path))
    assert text.startswith(warning)
    assert GUILTY in text
    assert len(report["processes"]) == 1, "the command is no part of the job"
    (mark,) = report["marks"]
    assert mark["label"] == "warning"
    assert capture.value("SELECT min(time_s) FROM v_variables WHERE time_s >= ?", mark["time_s"] - 0.1) is not None


def test_a_job_that_is_merely_large_is_told_what_is_large(capture, limited):
    script = UNTIL_SAVED.format("table = b'x' * (80 << 20)", 5)
    result = capture.run(PYTHON, "-c", script, flags=["--on-warning", SAVE], **limited(1000 * MIB, 920 * MIB))
    assert warnings_in(result) == ["92% of the cgroup's limit of 1000 MiB is in use, and 80.0 MiB is left."]
    assert re.search(r"80.0 MiB  made at <string>:2", before_summary(result))


def test_a_healthy_job_and_a_distant_limit_bring_no_warning(capture, limited):
    options = limited(20_000 * MIB)
    assert warnings_in(capture.run(*FILLS, 110, 1, **options)) == []
    assert capture.report()["verdict"] == "growing"


@pytest.mark.parametrize(("rule", "count"), [("50%", 1), ("70%", 0), ("never", 0), ("5GiB", 0)])
def test_the_threshold_can_be_moved(capture, limited, rule, count):
    usage = 950 if rule in ("never", "5GiB") else 600
    result = capture.run("sleep", 1, flags=["--warn-at", rule], **limited(1000 * MIB, usage * MIB))
    assert len(warnings_in(result)) == count


def test_a_size_is_of_the_footprint_and_the_jobs_text_stays_data(capture, limited, tmp_path):
    script = shutil.copy(SOURCES / "fills_cgroup.py", tmp_path / "a$(touch run)`touch run`;'\".py")
    result = capture.run(
        PYTHON, script, 1200, 1, flags=["--warn-at=170MiB", "--on-warning", SAVE], **limited(400 * MIB)
    )
    (warning,) = warnings_in(result)
    assert re.fullmatch(r"The job has reached 1[78]\d MiB\.", warning)
    limit, _, _, text = (tmp_path / "saved").read_text().splitlines()
    assert (limit, "$(touch run)" in text, (tmp_path / "run").exists()) == ("footprint", True, False)


def test_a_command_that_fails_or_hangs_does_not_touch_the_job(capture, limited, tmp_path):
    options = limited(100, 95)
    assert "command exited with 3" in capture.run("sleep", 4, flags=["--on-warning", "exit 3"], **options).stderr
    flags = ["--on-warning", "echo $$ > saved; exec sleep 600 >/dev/null 2>&1"]
    capture.run(PYTHON, "-c", UNTIL_SAVED.format("", 0.2), flags=flags, **options)
    os.kill(int((tmp_path / "saved").read_text()), 9)
    assert capture.report()["complete"]


def test_an_attached_job_is_warned_of_too(capture, limited, tmp_path):
    options = limited(100, 95)
    with started(PYTHON, "-c", UNTIL_SAVED.format("", 0), cwd=tmp_path) as job:
        result = memtide("attach", job.pid, "-o", capture.path, "--on-warning", SAVE, **options)
    assert len(warnings_in(result)) == 1
    assert (tmp_path / "saved").read_text().splitlines()[1] == str(job.pid)


@WITH_NAMESPACES
@pytest.mark.parametrize(("before", "by_job", "count"), [(0, 60, 1), (60, 0, 0)])
def test_shared_memory_warns_if_the_job_adds_to_it(capture, tmp_path, before, by_job, count):
    setup = f'mount -t tmpfs -o size=64m none /dev/shm && head -c {before}M /dev/zero > /dev/shm/old && exec "$@"'
    job = f"sleep 1; head -c {by_job}M /dev/zero > /dev/shm/new; sleep 2"
    command = ["unshare", "--mount", "sh", "-c", setup, "sh", MEMTIDE, "run", "-o", capture.path, "sh", "-c", job]
    warnings = warnings_in(subprocess.run(command, capture_output=True, text=True, check=True))
    assert ["of /dev/shm is in use" in warning for warning in warnings] == [True] * count


@pytest.mark.parametrize(("user", "count"), [("$$", 1), ("1", 0)])
def test_a_full_gpu_warns_if_the_job_uses_it(capture, tmp_path, user, count):
    state = tmp_path / "state"
    state.write_text("")
    job = f"echo process {user} {15 << 30} > {state}.next; mv {state}.next {state}; sleep 3"
    env = environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=state)
    warnings = warnings_in(capture.run("sh", "-c", job, env=env))
    assert ["of the GPU's" in warning for warning in warnings] == [True] * count


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--warn-at", "90"], "write 80% or 12GiB"),
        (["--warn-at", "150%"], "not a percentage"),
        (["--warn-at", "never", "--on-warning", "true"], "would never run"),
        (["--on-warning"], "needs a shell command"),
        (["--metrics", "train.py"], "something other than memtide's metrics"),
        (["--metrics", "./run.memtide"], "is the capture"),
        (["--metrics", "missing/job.prom"], "No such file"),
    ],
)
def test_bad_options_are_refused_before_the_job_starts(capture, tmp_path, flags, reason):
    (tmp_path / "train.py").write_text("precious")
    assert reason in capture.run("touch", "ran", flags=flags, cwd=tmp_path, expect=125).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"train.py": "precious"}


def read_metrics(file):
    text = file.read_text() if file.exists() else ""
    if ENVIRONMENTS and text:
        promtool = Path(ENVIRONMENTS, "promtool/usr/bin/promtool")
        subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)
    samples = re.findall(r'^memtide_(\w+)\{capture="(?:[^"\\]|\\.)*"(.*)\} (\S+)$', text, re.MULTILINE)
    return {(name, *re.findall('"(.*?)"', labels)): float(value) for name, labels, value in samples}


def test_the_metrics_follow_the_job_and_add_up(limited, tmp_path):
    capture = Capture(tmp_path / 'a "quoted\\ name.memtide')
    file = tmp_path / "job-0.prom"
    flags = ["--metrics", "job-%r.prom", "--warn-at", "never"]
    with capture.running(*FILLS, 1200, 1, flags=flags, umask=0o022, **limited(2000 * MIB)) as run:
        live = wait_until(lambda: (metrics := read_metrics(file)).get(("verdict", "growing")) and metrics)
        (tmp_path / "saved").touch()
        run.communicate()
    assert live["recording",] == 1
    assert sum(value for key, value in live.items() if key[0] == "ledger_bytes") == live["footprint_bytes", "host"]
    assert live["time_to_limit_seconds", "cgroup"] == roughly(
        live["room_bytes", "cgroup"] / live["growth_bytes_per_second", "host"]
    )
    last = read_metrics(file)
    assert last["recording",] == 0
    assert last["growth_bytes_per_second", "host"] == pytest.approx(
        capture.report()["findings"][0]["bytes_per_s"], abs=1
    )
    assert stat.S_IMODE(file.stat().st_mode) == 0o644
    capture.run("true", flags=flags, cwd=tmp_path)
    assert ("growth_bytes_per_second", "host") not in read_metrics(file), "an unknown rate is not 0"
