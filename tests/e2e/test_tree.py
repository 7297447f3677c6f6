"""Following a process tree, launched or attached to, and what is sampled along the way."""

import signal

import pytest
from support import MEMTIDE, MIB, PROGRAMS, PYTHON, SOURCES, Capture, environment, marked, memtide, started, wait_until


def run_family(job, capture, stop):
    """Returns each process's MiB by pid."""
    job.stdin.write("\n")
    held = dict(map(int, job.stdout.readline().split()) for _ in range(8))
    sampled = "SELECT DISTINCT pid FROM v_process_samples"
    wait_until(lambda: held.keys() <= {pid for (pid,) in capture.query(sampled)})
    capture.wait_for_more()
    moment = capture.value("SELECT duration_s FROM v_run")
    stop.touch()
    job.communicate()
    return held, moment


def check_family(capture, held):
    processes = {process["pid"]: process for process in capture.report()["processes"]}
    assert sorted(held.values()) == list(range(20, 28))
    for pid, mebibytes in held.items():
        assert processes[pid]["peak_rss_bytes"] > mebibytes * MIB
    pid_of = {mebibytes: pid for pid, mebibytes in held.items()}
    assert processes[pid_of[20]]["parent"] == pid_of[27]
    assert processes[processes[pid_of[24]]["parent"]]["command"].startswith("sh -c")
    assert processes[pid_of[26]]["command"].endswith("family.py 26")
    # The forked worker shares its parent's 100 MiB, which the footprint counts once.
    rss, footprint = capture.query("SELECT rss_sum, footprint FROM v_tree_samples ORDER BY rss_sum DESC")[0]
    assert sum(held.values()) * MIB < footprint < rss - 80 * MIB
    return pid_of


@pytest.mark.parametrize("flags", [(), ("--no-stacks",)], ids=["with stacks", "without"])
def test_run_follows_fork_exec_spawn_shells_and_orphans(capture, tmp_path, flags):
    stop = tmp_path / "stop"
    with capture.running(PYTHON, SOURCES / "family.py", flags=flags, env=environment(FAMILY_STOP=stop)) as job:
        assert job.stdout.readline() == "ready\n"
        held, moment = run_family(job, capture, stop)
    pid_of = check_family(capture, held)
    assert capture.notices() == []
    if flags:
        assert capture.report()["sites"] == []
        return
    for pid, mebibytes in held.items():
        assert (
            round(capture.sites("--at", moment, "--pid", pid)[marked("family.py", "HELD")]["bytes"] / MIB) == mebibytes
        )
    assert round(capture.sites("--at", moment)[marked("family.py", "INHERITED")]["bytes"] / MIB) == 100
    assert capture.query("SELECT exec_count FROM v_processes WHERE pid = ?", pid_of[26]) == [(0,), (1,)]


def test_attach_follows_the_same_tree_to_its_end(capture, tmp_path):
    stop = tmp_path / "stop"
    with started(PYTHON, SOURCES / "family.py", env=environment(FAMILY_STOP=stop)) as job:
        assert job.stdout.readline() == "ready\n"
        with started(MEMTIDE, "attach", job.pid, "-o", capture.path) as recorder:
            assert "recording" in recorder.stderr.readline()
            capture.wait_for_more()
            held, _ = run_family(job, capture, stop)
            assert recorder.wait(60) == 0
    check_family(capture, held)
    report = capture.report()
    assert (report["complete"], report["exit"], report["sites"]) == (
        True,
        {"code": None, "signal": None, "oom": None},
        [],
    )


def test_attach_stops_on_time_or_on_a_signal_and_leaves_the_job_alone(capture, tmp_path):
    with started("sh", "-c", "cat; exec cat") as job:
        assert memtide("attach", job.pid, "-o", capture.path, "--duration", "300ms").returncode == 0
        assert capture.report()["duration_s"] >= 0.3

        second = Capture(tmp_path / "second.memtide")
        with started(MEMTIDE, "attach", job.pid, "-o", second.path) as recorder:
            recorder.stderr.readline()
            recorder.send_signal(signal.SIGINT)
            assert recorder.wait(60) == 0
        assert second.report()["complete"]
        assert job.communicate("still here")[0] == "still here"


def test_an_exec_is_noticed_without_the_probe(capture):
    with capture.running("sh", "-c", "echo; read -r line; exec cat", flags=["--no-stacks"]) as job:
        job.stdout.readline()
        capture.wait_for_more()
        job.stdin.write("\n")
        capture.wait_for_more()
        job.communicate()
    assert capture.query("SELECT exec_count, name FROM v_processes") == [(0, "sh"), (1, "cat")]


def test_every_short_process_of_a_shell_loop_is_listed(capture):
    capture.run("sh", "-c", "for n in $(seq 200); do /bin/true $n; done")
    commands = [process["command"] for process in capture.report()["processes"]]
    assert [command for command in commands if command.startswith("/bin/true")] == [
        f"/bin/true {n}" for n in range(1, 201)
    ]


def test_run_returns_with_its_root_and_names_survivors(capture):
    with capture.running("sh", "-c", "exec 3<&0; cat <&3 >/dev/null 2>&1 & echo $!; sleep 0.2") as job:
        survivor = int(job.stdout.readline())
        assert job.wait(60) == 0
        assert f"still running: {survivor} (cat)" in job.stderr.read()


def test_counters_move_with_the_job(capture):
    script = """
import mmap, os, sys, threading
print(flush=True); input()
threads = [threading.Thread(target=threading.Event().wait, daemon=True) for _ in range(5)]
[thread.start() for thread in threads]
files = [open(os.devnull) for _ in range(40)]
shared = mmap.mmap(-1, 64 << 20); shared.write(bytes(64 << 20))
private = b"x" * (128 << 20)
sum(range(5_000_000))
print(flush=True); input()
"""
    columns = "threads, descriptors, rss_anon, rss_shared, minor_faults, cpu_user_us + cpu_system_us"
    readings = []
    with capture.running(PYTHON, "-c", script) as job:
        for least_private in (0, 192 * MIB):
            job.stdout.readline()
            capture.wait_for_more()
            wait_until(
                lambda least=least_private: (capture.value("SELECT max(private) FROM v_pss_samples") or 0) > least
            )
            readings += capture.query(f"SELECT {columns} FROM v_process_samples ORDER BY time_s DESC LIMIT 1")
            job.stdin.write("\n")
        job.communicate()
    threads, descriptors, anonymous, shared, faults, cpu = (after - before for before, after in zip(*readings))
    assert (threads, descriptors) == (5, 40)
    assert anonymous == pytest.approx(128 * MIB, abs=16 * MIB)
    assert shared == pytest.approx(64 * MIB, abs=4 * MIB)
    assert faults > 50
    assert cpu > 0
    assert capture.value("SELECT min(available > 0 AND shm_size > 0) FROM v_machine_samples")


def test_the_footprint_holds_steady_while_forks_come_and_go(capture):
    script = """
import os, time
kept = b"x" * (300 << 20)
for _ in range(4):
    for _ in range(3):
        if os.fork() == 0:
            time.sleep(0.5)
            os._exit(0)
    [os.wait() for _ in range(3)]
    time.sleep(0.2)
os._exit(0)
"""
    capture.run(PYTHON, "-c", script)
    first_fork, last_fork = capture.query("SELECT min(started_s), max(started_s) FROM v_processes WHERE image > 1")[0]
    between = f"time_s BETWEEN {first_fork} AND {last_fork}"
    lowest, highest = capture.query(f"SELECT min(footprint), max(footprint_max) FROM v_tree_samples WHERE {between}")[0]
    assert 295 * MIB < lowest <= highest < 400 * MIB


def test_a_spike_between_two_samples_is_not_missed(capture):
    capture.run(PYTHON, "-c", "import time\ntime.sleep(0.3)\nb'x' * (300 << 20)\ntime.sleep(0.3)")
    report = capture.report("--at", "peak")
    assert report["peak_bytes"] > 295 * MIB
    assert round(report["sites"][0]["bytes"] / MIB) == 300


def test_gpu_memory_comes_from_nvml(capture, tmp_path):
    state = tmp_path / "state"
    variables = environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=state)
    with capture.running("sh", "-c", "echo $$; read -r line", env=variables) as job:
        pid = int(job.stdout.readline())
        for line, used in [(f"process {pid} 5000\nprocess 1 70", 5000), ("process 1 70", 0)]:
            (tmp_path / "next").write_text(line)
            (tmp_path / "next").replace(state)
            wait_until(
                lambda used=used: capture.value("SELECT count(*) FROM v_gpu_process_samples WHERE used = ?", used)
            )
        job.communicate("\n")
    report = capture.report()
    assert ["totals but no lines" in notice for notice in report["notices"]] == [True]
    on_gpu = capture.report("--device", "gpu")
    assert on_gpu["peak_bytes"] == on_gpu["peak"]["ledger"]["outside"]["bytes"] == 5000
    assert [(gpu["name"], gpu["total_bytes"], gpu["peak_bytes"]) for gpu in report["gpus"]] == [
        ("Stand-in GPU", 16 << 30, 5070)
    ]
    assert capture.query("SELECT DISTINCT pid, used, utilisation FROM v_gpu_process_samples ORDER BY time_s") == [
        (pid, 5000, 60),
        (pid, 0, 0),
    ]


@pytest.mark.parametrize(
    ("status", "notices"),
    [(9, []), (4, ["GPU memory was not recorded: this user or container may not use the GPUs."])],
    ids=["no driver", "no permission"],
)
def test_only_a_gpu_that_cannot_be_read_is_a_notice(capture, tmp_path, status, notices):
    (tmp_path / "state").write_text(f"init {status}")
    capture.run(
        "sleep", "0.5", env=environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=tmp_path / "state")
    )
    report = capture.report()
    assert (report["gpus"], report["notices"]) == ([], notices)
