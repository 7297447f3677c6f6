"""What the benchmarks share: the setting, timing in interleaved rounds, and watching the recorder."""

import os
import random
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

JOBS = Path(__file__).parent / "jobs.py"
MIB = 1 << 20
TICKS = os.sysconf("SC_CLK_TCK")


@dataclass
class Setting:
    build: Path
    python: str
    rounds: int
    seconds: int
    folder: Path
    generated: Path

    @property
    def memtide(self):
        return self.build / "bin" / "memtide"

    @property
    def capture(self):
        return self.folder / "bench.memtide"

    def recorded(self, command, *flags):
        return [self.memtide, "run", "--force", "-o", self.capture, *flags, "--", *command]

    def job(self, *arguments):
        return [self.python, JOBS, *map(str, arguments)]

    def start(self, command, **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **options}
        return subprocess.Popen(command, cwd=self.folder, env={**os.environ, "OMP_NUM_THREADS": "1"}, **options)

    def output_of(self, command):
        with self.start(command, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read()
        check(process)
        return output

    def wall_time(self, command):
        began = time.perf_counter()
        process = self.start(command)
        process.wait()
        taken = time.perf_counter() - began
        check(process)
        return taken

    def interleaved(self, commands, rounds):
        """Each round runs all in a new order, so that the machine's drift falls on them alike."""
        order, times = random.Random(1), {name: [] for name in commands}
        for _ in range(rounds):
            for name in order.sample(list(commands), len(commands)):
                times[name].append(self.wall_time(commands[name]))
        return times


def check(process):
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, process.args)


def spread(values, form):
    """The median and the quartiles."""
    low, middle, high = statistics.quantiles(values, method="inclusive") if len(values) > 1 else values * 3
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def ratios(times, name):
    return spread([each / bare for each, bare in zip(times[name], times["bare"])], ".3f")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def stat_of(pid):
    """The name, and the fields that follow it."""
    head, _, rest = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")
    return head.partition("(")[2], rest.split()


def recorder_under(supervisor):
    while supervisor.poll() is None:
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                name, fields = stat_of(pid)
            except OSError:
                continue
            if name == "memtide-rec" and int(fields[1]) == supervisor.pid:
                return int(pid)
        time.sleep(0.1)
    raise RuntimeError("the job ended before its recorder was found")


@dataclass
class Reading:
    time: float
    cpu: float
    rss: int


def watch_recorder(setting, command):
    """One reading a second, until the job ends."""
    readings = []
    with setting.start(command) as supervisor:
        recorder = recorder_under(supervisor)
        while supervisor.poll() is None:
            try:
                _, fields = stat_of(recorder)
            except OSError:
                break
            if rss := int(fields[21]) * os.sysconf("SC_PAGE_SIZE"):
                readings.append(Reading(time.monotonic(), (int(fields[11]) + int(fields[12])) / TICKS, rss))
            time.sleep(1)
    check(supervisor)
    return readings


def share_of_core(readings):
    return (readings[-1].cpu - readings[0].cpu) / (readings[-1].time - readings[0].time)
