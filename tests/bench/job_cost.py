"""What recording costs the job, against a bare run and beside other tools."""

import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from measuring import MIB, ratios, row, spread


def workloads_of(setting, folder="workloads"):
    found = {}
    for source in sorted((Path(__file__).resolve().parent / folder).iterdir()):
        if source.suffix == ".py":
            found[source.name] = [setting.python, source]
        elif source.suffix == ".cpp":
            program = setting.folder / source.stem
            subprocess.run(["c++", "-O2", "-g", "-pthread", "-o", program, source], check=True)
            found[source.name] = [program]
    return found


def overhead(setting, folder="workloads"):
    for name, command in workloads_of(setting, folder).items():
        setting.wall_time(command)
        times = setting.interleaved({"bare": command, "memtide": setting.recorded(command)}, setting.rounds)
        row(name, f"bare {statistics.median(times['bare']):.2f} s", ratios(times, "memtide"))


def real_jobs(setting):
    overhead(setting, "real_jobs")


def instructions(setting):
    """Valgrind counts them, since virtual machines seldom have the processor's own counters."""
    counts = setting.folder / "cachegrind.out"
    counted = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}"]

    def count(command):
        setting.wall_time(["env", "PYTHONHASHSEED=0", *command])
        return int(counts.read_text().rpartition("summary:")[2])

    workloads = workloads_of(setting)
    # Under valgrind, its matrix products make it over a hundred times slower.
    del workloads["training.py"]
    for name, command in workloads.items():
        bare, recorded = count([*counted, *command]), count(setting.recorded([*counted, *command]))
        report = setting.output_of([setting.memtide, "report", "--json", "--sort", "allocated", setting.capture])
        if not json.loads(report)["sites"]:
            raise RuntimeError(f"the probe took no samples of {name} under valgrind")
        row(name, f"bare {bare / 1e9:.2f} billion instructions", f"{recorded / bare:.3f}")


def waits(setting):
    """What the job loses while it does not compute. That varies far less than the time that it does compute."""
    for name, command in workloads_of(setting).items():
        job = [setting.python, "-S", Path(__file__).resolve().with_name("timed.py"), *command]
        added = []
        for _ in range(max(setting.rounds // 4, 1)):
            bare, recorded = (waits_of(setting, each) for each in (job, setting.recorded(job)))
            added.append([1000 * (own - base) for own, base in zip(recorded, bare)])
        titles = ("before its start", "for a core", "asleep", "after its exit")
        row(name, *(f"{spread(values, '.0f')} ms {title}" for title, values in zip(titles, zip(*added))))


def waits_of(setting, command):
    called = time.monotonic()
    started, ended, running, runnable = map(float, setting.output_of(command).split())
    return started - called, runnable, ended - started - running - runnable, time.monotonic() - ended


def peers_for(setting, command):
    """Those that are installed."""
    peers = {}
    if shutil.which("heaptrack"):
        # Without a display, since it would open its window at the end.
        peers["heaptrack"] = ["env", "-u", "DISPLAY", "heaptrack", "-o", "heaptrack", *command]
    if mprof := shutil.which("mprof") or shutil.which("python3-mprof"):
        peers["mprof"] = [mprof, "run", "--nopython", "-o", "mprof.dat", *command]
    if len(command) > 1:
        peers["tracemalloc"] = [command[0], "-X", "tracemalloc", command[1]]
        memray = [command[0], "-m", "memray", "run", "--force", "-o", "memray.bin"]
        if setting.start([command[0], "-c", "import memray"]).wait() == 0:
            peers["memray"] = [*memray, command[1]]
            peers["memray in full"] = [*memray, "--native", "--trace-python-allocators", command[1]]
    return peers


def peers(setting):
    for name, command in workloads_of(setting).items():
        tools = {"memtide --exact": setting.recorded(command, "--exact"), **peers_for(setting, command)}
        times = setting.interleaved({"bare": command, **tools}, max(setting.rounds // 10, 1))
        for tool in tools:
            row(name, tool, ratios(times, tool))
        notices = json.loads(setting.output_of([setting.memtide, "report", "--json", setting.capture]))["notices"]
        row(name, "notices of --exact", [notice for notice in notices if "GPU" not in notice])


def start_up(setting):
    times = [1000 * setting.wall_time(setting.recorded(["/bin/true"])) for _ in range(5 * setting.rounds)]
    row("/bin/true, in ms", spread(times, ".0f"))


def finish(setting):
    waits = []
    for _ in range(max(setting.rounds // 4, 1)):
        ended = float(setting.output_of(setting.recorded(setting.job("last_moment"))))
        waits.append(time.monotonic() - ended)
    row("After a PyTorch job, in s", spread(waits, ".2f"))


def short_processes(setting):
    count = 2000
    loop = ["sh", "-c", f"for number in $(seq {count}); do /bin/true; done"]
    times = setting.interleaved({"bare": loop, "memtide": setting.recorded(loop)}, max(setting.rounds // 4, 1))
    more = [1000 * (each - bare) / count for each, bare in zip(times["memtide"], times["bare"])]
    row("Each short process, in ms more", spread(more, ".2f"))


def probe_memory(setting):
    for mebibytes in (0, 1024):
        job = setting.job("resident", mebibytes)
        bare, recorded = (int(setting.output_of(command).split()[0]) for command in (job, setting.recorded(job)))
        row(f"The probe, with a heap of {mebibytes} MiB", f"{(recorded - bare) / MIB:.1f} MiB")


def gpu(setting):
    """Needs a --python with PyTorch's CUDA build. The job times itself, so that its start does not count."""
    job = setting.job("gpu_events", 0)
    commands = {"bare": job, "memtide": setting.recorded(job), "memory history": setting.job("gpu_events", 1)}
    costs = {name: [] for name in commands}
    for _ in range(setting.rounds):
        for name, command in commands.items():
            costs[name].append([float(word) for word in setting.output_of(command).split()])
    row("bare", *(spread(values, ".1f") for values in zip(*costs["bare"])))
    for name in list(commands)[1:]:
        added = [[own - bare for own, bare in zip(*pair)] for pair in zip(costs[name], costs["bare"])]
        median, step, _ = zip(*added)
        row(name, f"{spread(median, '.2f')} µs for each event", f"{spread(step, '.2f')} ms for each step")
