"""What top, pidstat and docker stats print, as people paste it into bug reports."""

import os
import subprocess
from pathlib import Path

import pytest
from faults import at_once
from imports import at
from support import MIB, PYTHON, environment, started

HOLD = """import sys, threading
kept = b'x' * (int(sys.argv[1]) << 20)
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(flush=True); input()"""
TOP = ["", "-c -w 512", "-e m", "-1"]
PIDSTAT = ["-r", "-r -h", "-r -H", "-r -l", "-r -t", "-r -U", "-r --human", "-urd", "-urdh"]
COMMANDS = [
    *(f"top -b -n 2 -d 1 {flags} -p $0" for flags in TOP),
    *(f"pidstat {flags} -p $0 1 2" for flags in PIDSTAT),
    "S_COLORS=always S_TIME_FORMAT=ISO pidstat -r -p $0 1 2",
]
THREADS = "top -b -n 1 -H -p $0"
DOCKER = "CONTAINER ID   NAME      CPU %     MEM USAGE / LIMIT     MEM %     NET I/O         BLOCK I/O     PIDS"
USAGES = [("900KiB", 0.879), ("200.5MiB", 200.5), ("1.5GiB", 1536)]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """The RSS of two processes by pid, and what each command printed of them."""
    home = tmp_path_factory.mktemp("home")
    env = environment(LC_ALL="C", HOME=home, XDG_CONFIG_HOME=home, COLUMNS=120)
    with started(PYTHON, "-c", HOLD, 40) as small, started(PYTHON, "-c", HOLD, 90) as large:
        small.stdout.readline()
        large.stdout.readline()

        def printed(command):
            return command, subprocess.check_output(
                ["sh", "-c", command, f"{small.pid},{large.pid}"], env=env, text=True
            )

        texts = dict(at_once(*[lambda command=command: printed(command) for command in [*COMMANDS, THREADS]]))
        pages = {job.pid: int(Path(f"/proc/{job.pid}/statm").read_text().split()[1]) for job in (small, large)}
    return {pid: count * os.sysconf("SC_PAGE_SIZE") for pid, count in pages.items()}, texts


def assert_has_the_sizes(report, sizes):
    peaks = {process["pid"]: process["peak_rss_bytes"] for process in report["processes"]}
    assert peaks == pytest.approx(sizes, abs=MIB)
    assert report["peak_bytes"] == sum(peaks.values())


def container(name, usage):
    memory = f"{usage} / 7.667GiB"
    return f"{name.encode().hex():0<12}   {name:<10}0.28%     {memory:<22}1.28%     9.1GB / 3GB     147kB / 0B    9"


@pytest.mark.parametrize("command", COMMANDS)
def test_top_and_pidstat_give_each_process_its_rss(importer, listed, command):
    sizes, texts = listed
    assert_has_the_sizes(importer(importer.write("listing", texts[command])), sizes)
    assert importer.capture.value("SELECT imported_from FROM v_run") in command
    assert importer.capture.value("SELECT count(*) FROM v_tree_samples") == 2
    assert importer.capture.value("SELECT timed FROM v_run")


@pytest.mark.parametrize("command", [COMMANDS[0], COMMANDS[len(TOP)]])
def test_a_listing_that_was_pasted_reads_the_same(importer, listed, command):
    sizes, texts = listed
    text = texts[command]
    for pasted in [
        f"Hello, my job takes 5 GB of memory, or so I think:\n\n```\n$ {command}\n{text}```\nThanks, Ada\n",
        "".join(f"    {line}\n" for line in text.splitlines()),
        text.replace("\n", "\r\n").encode("utf-16"),
        text.replace(".", ","),
    ]:
        assert_has_the_sizes(importer(importer.write("listing", pasted)), sizes)


def test_threads_are_not_added_up(importer, listed):
    assert "without -H" in importer.refusal(importer.write("listing", listed[1][THREADS]))


def test_top_with_its_units_and_over_midnight(importer):
    lines = []
    for time, size in [("23:59:50", "512000"), ("00:00:00", "900.5m"), ("00:00:10", "1.5g"), ("00:00:20", "0.25t")]:
        lines += [
            f"top - {time} up 12 days,  3:04,  2 users,  load average: 0.08, 0.03, 0.23",
            "MiB Mem :  24102.7 total,  23724.8 free,    340.1 used,    292.5 buff/cache",
            "",
            "    PID USER      PR  NI    VIRT    RES    SHR S  %CPU  %MEM     TIME+ COMMAND",
            f"   4711 ada       20   0    0.9t {size:>6}   1660 S  99.0   2.1   0:07.00 python3",
            "      2 root      20   0       0      0      0 S   0.0   0.0   0:00.00 kthreadd",
        ]
    assert importer.curve(lines) == [(0, 500), (10, 900.5), (20, 1536), (30, 256 << 10)]
    assert [process["pid"] for process in importer.capture.report()["processes"]] == [4711]


def test_pidstat_over_noon_and_without_its_average(importer):
    def row(time, size):
        return f"{time:<11}  1000      4711      0.00      0.00 9000000 {size << 10:>7}   0.02  python3"

    lines = [
        "Linux 6.1.0 (node7) \t03/25/2026 \t_x86_64_\t(8 CPU)",
        "",
        "11:59:40 AM   UID       PID  minflt/s  majflt/s     VSZ     RSS   %MEM  Command",
        *(row(*each) for each in [("11:59:50 AM", 100), ("12:00:00 PM", 200), ("01:00:00 PM", 600), ("Average:", 300)]),
    ]
    assert importer.curve(lines) == [(0, 100), (10, 200), (3610, 600)]


@pytest.mark.parametrize("clearing", ["", "\x1b[2J\x1b[H", "\x1b[H"], ids=["no-stream", "cleared", "redrawn"])
def test_docker_stats_adds_up_what_containers_use_and_not_their_limits(importer, clearing):
    lines = []
    for usage, _ in USAGES:
        lines += [clearing + DOCKER, container("web", usage), container("db", "50MiB")]
        lines += ["0123456789ab   stopped   --        -- / --               --        --              --            --"]
    expected = [(2 * index, size + 50) for index, (_, size) in enumerate(USAGES)]
    assert importer.curve(lines, "--interval", "2s") == expected
    assert len(importer.capture.report()["processes"]) == 2


@pytest.mark.parametrize(
    "listing",
    [
        lambda time, usage: [f"{time:%a %b %d %H:%M:%S UTC %Y}", DOCKER, container("web", usage)],
        lambda time, usage: [f"{time} {DOCKER}", f"{time} {container('web', usage)}"],
        lambda time, usage: [time, "NAME   NET I/O     MEM USAGE / LIMIT", f"web    9GB / 3GB   {usage} / 8GiB"],
    ],
    ids=["after date", "stamped", "other columns"],
)
def test_docker_stats_in_a_loop_that_tells_the_time(importer, listing):
    lines = [line for index, (usage, _) in enumerate(USAGES) for line in listing(at(10 * index), usage)]
    assert importer.curve(lines) == [(10 * index, size) for index, (_, size) in enumerate(USAGES)]


def test_docker_stats_under_one_header_has_a_moment_for_each_turn(importer):
    lines = [DOCKER, *(line for usage, _ in USAGES for line in (container("web", usage), container("db", "50MiB")))]
    assert importer.curve(lines) == [(index, size + 50) for index, (_, size) in enumerate(USAGES)]
