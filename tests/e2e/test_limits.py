"""A forecast is of the limit that the job will meet, and GPU memory is put down to the job only if it is the job's."""

import subprocess

import pytest
from faults import at_once, only_cause, roughly
from support import MEMTIDE, MIB, PROGRAMS, PYTHON, SOURCES, WITH_NAMESPACES, Capture, environment

GIB = 1 << 30
LEAKY = [PYTHON, SOURCES / "budgeted.py"]
# Each step rewrites the stand-in's state with 10 MiB more, as the first argument says.
GPU_JOB = """
import os, sys, time
state = os.environ["NVML_STAND_IN_STATE"]
for step in range(110):
    with open(state + ".next", "w") as file:
        file.write(sys.argv[1].format(pid=os.getpid(), used=(step + 10) * 10 << 20))
    os.replace(state + ".next", state)
    time.sleep(0.06)
"""


def test_a_parents_limit_is_set_against_all_that_is_beneath_it(capture, tmp_path):
    """As under Slurm, where other tasks of the job share the limit."""
    leaf = tmp_path / "job" / "step" / "task"
    leaf.mkdir(parents=True)
    for folder, limit, usage in [(leaf, "max", 50), (leaf.parent, 8 * GIB, 60), (leaf.parent.parent, 2 * GIB, 1548)]:
        (folder / "memory.max").write_text(f"{limit}\n")
        (folder / "memory.current").write_text(f"{usage * MIB}\n")
    capture.run(*LEAKY, env=environment(LEAK=MIB, MEMTIDE_CGROUP=leaf))
    limit = capture.report()["limit"]
    assert (limit["kind"], limit["size"], limit["room"]) == ("cgroup", 2 * GIB, 500 * MIB)


def test_ulimit_is_forecast_and_named_when_it_refuses(tmp_path):
    def record(option, kibibytes, expect=0):
        capture = Capture(tmp_path / f"{option}{kibibytes}")
        script = f'ulimit {option} {kibibytes}; exec "$@"'
        capture.run("sh", "-c", script, "sh", *LEAKY, env=environment(LEAK=MIB), expect=expect)
        return capture

    space, data, met = at_once(
        lambda: record("-v", 500 << 10), lambda: record("-d", 400 << 10), lambda: record("-v", 130 << 10, expect=1)
    )
    for capture, kind, size in [(space, "address_space", 500 * MIB), (data, "data", 400 * MIB)]:
        limit = only_cause(capture.report(), "leak")["limit"]
        assert (limit["kind"], limit["size"]) == (kind, size)
        assert size - 200 * MIB < limit["room"] < size - 120 * MIB
    assert any("ulimit -v" in notice for notice in met.notices())


@pytest.fixture(scope="module")
def gpu_reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu")
    states = {
        "own": "process {pid} {used}",
        "stalling": "stall 5 process {pid} {used}",
        "stranger": "process 1 {used}",
        "unlisted stranger": "unlisted {used}",
        "beside a stranger": "process {pid} 1000000 process 1 {used}",
        "wsl2": "process {pid} -1 unlisted {used}",
    }

    def record(name):
        capture = Capture(folder / name)
        env = environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=folder / f"{name}.state")
        capture.run(PYTHON, "-c", GPU_JOB, states[name], env=env)
        return capture.report()

    return dict(zip(states, at_once(*(lambda name=name: record(name) for name in states))))


@pytest.mark.parametrize("name", ["stranger", "unlisted stranger", "beside a stranger"])
def test_a_strangers_gpu_memory_is_not_the_jobs(gpu_reports, name):
    assert (gpu_reports[name]["verdict"], gpu_reports[name]["findings"]) == ("stable", [])


def test_a_gpu_leak_is_found_where_the_driver_gives_no_size_for_a_process(gpu_reports):
    assert only_cause(gpu_reports["wsl2"], "gpu")["bytes_per_s"] == roughly(
        only_cause(gpu_reports["own"], "gpu")["bytes_per_s"]
    )


def test_one_slow_answer_of_the_driver_does_not_stop_the_readings(gpu_reports):
    assert only_cause(gpu_reports["stalling"], "gpu")["bytes"] > 500 * MIB


def test_what_the_driver_reserves_is_no_room(gpu_reports):
    limit = only_cause(gpu_reports["own"], "gpu")["limit"]
    # The stand-in reserves 300 MiB, and the last reading may be a few steps old.
    assert 0 <= limit["room"] - (16 * GIB - 300 * MIB - 1190 * MIB) <= 200 * MIB


@WITH_NAMESPACES
def test_in_a_container_a_leak_under_the_hosts_pid_is_found_with_low_confidence(capture, tmp_path):
    devices = "mount -t tmpfs none /dev && mknod /dev/null c 1 3 && touch /dev/nvidiactl"
    job = [PYTHON, "-c", "device = open('/dev/nvidiactl')" + GPU_JOB, "process 31337 {used}"]
    container = ["unshare", "--pid", "--fork", "--mount-proc", "sh", "-c", devices + ' && exec "$@"', "sh"]
    env = environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=tmp_path / "state")
    subprocess.run([*container, MEMTIDE, "run", "-o", capture.path, "--", *job], env=env, check=True)
    assert only_cause(capture.report(), "gpu")["confidence"] == "low"
