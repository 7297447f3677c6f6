"""Logs and tables, clean and as people save them."""

import datetime
import os

import pytest
from imports import at, memory_log
from support import MIB, environment, memtide

SIZES = [110.32, 998.5, 1204.25, 1310.0]
CURVE = [(10 * index, size) for index, size in enumerate(SIZES)]
TABLE = "time_s,rss_mb\n" + "".join(f"{time},{size}\n" for time, size in CURVE)
LOG = "".join(f"{line}\n" for line in memory_log(SIZES))


def comma(number):
    return str(number).replace(".", ",")


@pytest.mark.parametrize("clean", [TABLE, LOG], ids=["table", "log"])
def test_encodings_and_line_endings_change_nothing(importer, clean):
    for saved in [
        clean,
        clean.rstrip(),
        clean.upper(),
        clean.encode("utf-8-sig"),
        clean.replace("\n", "\r\n").encode("utf-16"),
        b"\xfe\xff" + clean.encode("utf-16-be"),
        clean.replace("\n", "\r"),
        clean.replace("\n", "\n\n"),
        f"Speicher f\xfcr Lauf 3\n\n{clean}".encode("latin-1"),
        "\0" * 50_000 + clean + "\0" * 50,
    ]:
        assert importer.curve(saved) == CURVE, saved


@pytest.mark.parametrize("clean", [TABLE, LOG], ids=["table", "log"])
def test_a_reading_that_a_crash_cut_short_in_the_middle_is_left_out(importer, clean):
    before, after = clean.split("998.5")
    assert importer.curve(before + "99" + "\0" * 900 + after.partition("\n")[2]) == [CURVE[0], *CURVE[2:]]
    assert any("zero bytes stand in its place" in notice for notice in importer.capture.report()["notices"])


def test_a_zero_byte_does_not_cut_a_message_short(importer):
    refusal = importer.refusal(importer.write("input", TABLE.replace("998.5", "99\x008.5")))
    assert r"line 3: '99\x008.5' under 'rss_mb' is not a size" in refusal


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Time (s);Memory (MB)", lambda time, size: f"{time};{comma(size)}"),
        ("sep=;\nelapsed;RSS [MiB]", lambda time, size: f"{time},0;{size:_.2f}".replace(".", ",").replace("_", ".")),
        (",time,memory_mb", lambda time, size: f'{time // 10},{time},"{size:,.2f}"'),
        ("Memory of run 3,,\n,,\ntime_ms,cpu,rssKiB", lambda time, size: f"{time * 1000},3,{size * 1024}\n,,"),
        ("timestamp\tvms_mb\trss_mb\tavailable_mb", lambda time, size: f"{at(time)}\t9000\t{size}\t70"),
        ("date,time,memory", lambda time, size: f"{at(time):%d.%m.%Y,%H:%M:%S},{size} MiB"),
        ("ts,peak_mb,mem_mb", lambda time, size: f"{1774000000000 + time * 1000},2000,{size}"),
        ("Timestamp,MB", lambda time, size: f'"{at(time):%b %d, %Y, %I:%M:%S}\u202f{at(time):%p}",{size}'),
        ("| time | rss (bytes) |\n|---|---|", lambda time, size: f"| 0:00:{time:02} | {round(size * MIB)} |"),
        (
            "# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)",
            lambda time, size: f"  {time:.3f} 9.0 {size:.3f} 4.1",
        ),
        (
            "# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)  Read count   Write count   Read bytes  Write bytes",
            lambda time, size: f"  {time:.3f} 9.000 {size:.3f} 4000.100 1 2 3 4",
        ),
        ("elapsed_time,nproc,cpu,mem_real,mem_virtual", lambda time, size: f"{time},1,0.0,{size},4000.5"),
    ],
)
def test_tables(importer, header, row):
    rows = [row(time, size) for time, size in CURVE]
    assert importer.curve([header, *rows]) == importer.curve([header, *reversed(rows)]) == CURVE


@pytest.mark.parametrize(
    "line",
    [
        lambda time, size: f"{at(time)},123 - job - INFO - Memory usage: rss={size} MB, vms=9000 MB",
        lambda time, size: f"{at(time).isoformat()}+02:00 step {time} loss 0.5 memory {comma(size)} MiB, 81% used",
        lambda time, size: f'"{at(time):%b %d, %Y, %I:%M:%S %p}",INFO,"Using {size:,} MB of RAM, 7 GB free"',
        lambda time, size: f"{at(time):%b %d %H:%M:%S} node7 job[41]: RSS {size}M; available memory: 3 GB",
        lambda time, size: f"I{at(time):%m%d %H:%M:%S.%f} 1234 train.py:18] Memory (MB): {size}",
        lambda time, size: f"{at(time):%a %b %d %H:%M:%S UTC %Y}\nVmPeak:\t9000000 kB\nVmRSS:\t{size * 1024} kB",
        lambda time, size: f'{{"time": {1774000000 + time}.5, "memory_mb": {size}, "peak_memory_mb": 2000}}',
        lambda time, size: f"\x1b[32m{at(time):%d/%m/%Y %H:%M:%S}\x1b[0m | mem: \x1b[1m{size}\x1b[0m MB / 16 GB",
        lambda time, size: f"[{at(time + 8880):%H:%M:%S}] memory at step {time}: {size / 1024} GiB",
        lambda time, size: f"{at(time)} CPU: 12.5% Memory: {size}/64000 MB",
        lambda time, size: f"{at(time)} using {size} MB of 62.8 GB RAM",
        lambda time, size: f"{at(time)}\n      total used free shared\nMem: 62Gi {size}Mi 40Gi 1Mi",
        lambda time, size: f"{at(time)}\nVmRSS: {size} MB\nRssAnon: 9 MB\nRssFile: 8 MB\nRssShmem: 0 MB",
        lambda time, size: f"{at(time)} rss={size} MB" + "\nbatch memory usage: 12.5 MB" * 9,
        lambda time, size: f"{at(time)} process {time} images, rss={size} MB, max_memory_allocated: 5 GB",
        lambda time, size: f'{{"rss_mb": {size}, "timestamp": {1774000000 + time}}}',
        lambda time, size: f"[ {time + 7}.250] memory before: 5 MB, memory after: {size} MB",
    ],
)
def test_logs(importer, line):
    lines = [line(time, size) for time, size in CURVE]
    assert importer.curve(lines) == importer.curve(reversed(lines)) == CURVE


@pytest.mark.parametrize("clean", [TABLE, LOG], ids=["table", "log"])
def test_a_last_line_that_is_cut_anywhere_is_right_or_left_out(importer, clean):
    last = clean.splitlines()[-1]
    for length in range(1, len(last)):
        assert importer.curve(clean[: clean.rindex(last) + length]) in (CURVE, CURVE[:-1]), last[:length]


def test_what_is_ambiguous_is_refused_with_its_line_and_the_remedy(importer):
    for lines, words, flags, peak in [
        (["time,memory", "0,110", "1,120"], "line 2: '110' has no unit", ["--unit", "MiB"], 120 * MIB),
        (["time;rss_mb", "0;1,100", "1;1,250"], "line 2: the comma", ["--decimal", "comma"], 1.25 * MIB),
        (["time,a_mem_mb,b_mem_mb", "0,1,2"], "line 1: both", ["--column", "B_mem_mb"], 2 * MIB),
        (["0,5", "1,6"], "no format", ["--header", "time,rss_gb"], 6 << 30),
        (["main memory: 5 MB", "worker memory: 7 MB"], "may be different", ["--pattern", r"worker\D*(\d+)"], 7 * MIB),
        (["@4 M=9"], "no format", ["--pattern", r"@(?P<time>\d+) M=(?P<value>\d+)", "--unit", "1000"], 9000),
    ]:
        path = importer.write("input.txt", lines)
        message = importer.refusal(path)
        assert str(path) in message
        assert words in message
        assert flags[0] in message
        assert importer(path, *flags)["peak_bytes"] == peak


def test_bad_input_is_named_and_costs_nothing(importer):
    importer(importer.write("good.csv", TABLE))
    before = importer.capture.path.read_bytes()
    huge = importer.write("huge.log", "")
    os.truncate(huge, 2 << 30)
    for words, cause in [
        ([importer.write("a", TABLE.replace("998.5", "lots"))], "line 3: 'lots'"),
        ([importer.write("b", TABLE.replace("998.5", "998,5"))], "line 3: it has 3 cells"),
        ([importer.write("c", TABLE.replace("10,", "soon,"))], "line 3: 'soon' is not a time"),
        ([importer.write("d", TABLE.replace("998.5", "-3"))], "line 3"),
        ([importer.write("e", LOG.replace("03-25 21:31:54", "02-30 21:31:54"))], "line 4: there is no such date"),
        ([importer.write("f", LOG.replace("2026-03-25 21:31:54", "1999-03-25 21:31:54"))], "ten years"),
        ([importer.write("binary", bytes(range(256)) * 9 + b"\nrss 5 MB\n")], "no format"),
        ([importer.write("empty", "")], "is empty"),
        ([importer.folder / "missing"], "cannot read"),
        ([huge], "over the limit"),
        ([importer.write("g", LOG), "--pattern", "("], "not a valid regular expression"),
        ([importer.write("h", LOG), "--pattern", "nowhere"], "no line matches"),
        ([importer.write("i", LOG), importer.folder / "good.csv"], "cannot be shown as one run"),
        ([importer.capture.path], "one of the files to read"),
    ]:
        assert cause in importer.refusal(*words)
    assert "exists" in memtide("import", importer.folder / "good.csv", "-o", importer.capture.path).stderr
    assert importer.capture.path.read_bytes() == before


def test_dates_that_only_the_whole_file_settles(importer):
    def duration(*stamps, flags=()):
        return importer.curve([f"{stamp} rss 5 MB" for stamp in stamps], *flags)[-1][0]

    assert duration("01/02/2026 23:59:00", "02/02/2026 00:01:00") == 120
    assert any("line 1" in notice and "day first" in notice for notice in importer.capture.notices())
    assert duration("01/02/2026 23:59:00", "02/02/2026 00:01:00", flags=["--date-order", "mdy"]) == 30 * 86400 + 120
    assert duration("26/03/25 23:59:00", "26/03/26 00:01:00") == 120
    assert duration("Dec 31 23:59:00", "Jan  1 00:01:00") == 120
    assert duration(*(f"2026-10-25 {time}:00" for time in ("01:59", "02:59", "02:00", "03:00"))) == 7260


def test_a_local_time_is_in_the_zone_of_this_machine(importer):
    importer(importer.write("log", LOG), env=environment(TZ="XYZ-2"))
    expected = at(0).replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    assert importer.capture.value("SELECT started_unix_s FROM v_run") == expected.timestamp()


def test_growth_in_a_log_is_found_and_a_sawtooth_is_not(importer):
    (finding,) = importer(importer.write("log", memory_log(200 + 2 * index for index in range(100))))["findings"]
    assert (finding["kind"], finding["bytes_per_s"]) == ("unexplained", pytest.approx(0.2 * MIB, rel=0.01))
    teeth = memory_log(200 + 20 * (index % 7) for index in range(100))
    assert importer(importer.write("log", teeth))["verdict"] == "stable"


def test_rotated_logs_are_joined_and_workers_are_added_up(importer):
    lines = LOG.splitlines()
    assert importer(importer.write("a/log", lines[4:]), importer.write("a/log.1", lines[:4]))["duration_s"] == 30
    workers = [
        f"{at(time)} step {time * 3} [rank {rank}] rss {100 + time * rank // 3} MB"
        for time in range(0, 601, 6)
        for rank in (0, 3)
    ]
    report = importer(importer.write("log", workers))
    assert (report["peak_bytes"], report["odd_rank"]["rank"]) == (800 * MIB, 3)
    assert report["findings"][0]["bytes_per_step"] == pytest.approx(MIB / 3, rel=0.02)


def test_events_and_growth_between_restarts_in_a_log_that_is_newest_first(importer):
    def row(time, message):
        return f'"{at(time):%b %-d, %Y, %-I:%M:%S}\u202fPM",WARNING,"{message}"'

    rows = [row(time, f"memory: {100 + 10 * (time % 300)} MB") for time in range(0, 700, 5)]
    rows += [
        row(291, "tcmalloc: large alloc 1073741824 bytes == 0x5c2e000 @  0x7f3a 0x7f3b"),
        row(298, "KernelRestarter: restarting kernel (1/5), keep random ports"),
        row(298, "WARNING:root:kernel 0b1f restarted"),
        row(597, "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. 14.1 GiB memory in use"),
        row(598, "AsyncIOLoopKernelRestarter: restarting kernel (1/5)"),
    ]
    report = importer(importer.write("app.log", ["Timestamp,Level,Message", *sorted(rows, reverse=True)]))
    assert [(mark["time_s"], mark["kind"], mark["label"]) for mark in report["marks"]] == [
        (291, "large_allocation", "1.00 GiB from tcmalloc"),
        (298, "restart", "kernel restart"),
        (597, "out_of_memory", "GPU out of memory, asked for 2.00 GiB"),
        (598, "restart", "kernel restart"),
    ]
    assert report["findings"][0]["bytes_per_s"] == pytest.approx(10 * MIB, rel=0.01)
    only_events = importer(importer.write("app.log", rows[-5:]))
    assert (len(only_events["marks"]), only_events["peak_bytes"]) == (4, None)


@pytest.mark.parametrize(
    ("words", "events"),
    [
        ("oom-kills=0 swaps=2", 0),
        ('{"OOMKilled": false}', 0),
        ("no out of memory errors", 0),
        ("except (OSError, torch.cuda.OutOfMemoryError):", 0),
        ("oom-kills=1", 1),
        ("rank 0 out of memory: 0 bytes free", 1),
        ("MemoryError", 1),
    ],
)
def test_only_running_out_of_memory_is_an_event(importer, words, events):
    report = importer(importer.write("app.log", [*memory_log([100] * 5), f"[{at(50)}] {words}"]))
    assert len(report["marks"]) == events


@pytest.mark.parametrize("summed", [False, True])
@pytest.mark.parametrize("parent", [40, 900])
def test_mprof_counts_children_once(importer, summed, parent):
    lines = ["FUNC __main__.load 10.0 1774000000.1000 35.5 1774000000.5000 1", "CMDLINE python job.py"]
    for tick in range(12):
        children = {71: 50, 72: 70 + tick} if 3 <= tick < 9 else {}
        lines.append(f"MEM {parent + summed * sum(children.values())}.000000 {1774000000 + tick}.0000")
        lines += [f"CHLD {pid} {size}.000000 {1774000000 + tick}.0020" for pid, size in children.items()]
    report = importer(importer.write("mprofile.dat", "\n".join([*lines, "MEM 5.000000 17740"])))
    assert (report["command"], report["duration_s"]) == ("python job.py", 11)
    assert report["peak_bytes"] == (parent + 128) * MIB
    peaks = {process["pid"]: process["peak_rss_bytes"] / MIB for process in report["processes"]}
    assert peaks == {None: parent, 71: 50, 72: 78}
    assert any("load added 25.5 MiB" in notice for notice in report["notices"])


@pytest.mark.parametrize(
    ("header", "row", "flags"),
    [
        ("timestamp, index, memory.used [MiB], utilization.gpu [%]", "{0}, {1}, {2} MiB, [N/A]", []),
        ("timestamp, name, memory.free [MiB], memory.used [MiB]", "{0}, NVIDIA A100, 7, {2}", []),
        ("timestamp, pci.bus_id, memory.total [MiB], memory.used [MiB]", "{0}, 0:0{1}:00.0, 81920 MiB, {2} MiB", []),
        ("", "{0}, {1}, {2} MiB, 100 %", []),
        ("", "{0}, {1}, 81920, {2}", ["--header", "timestamp,index,memory.total,memory.used"]),
    ],
)
def test_nvidia_smi(importer, header, row, flags):
    lines = []
    for second in range(60):
        lines += [header] if second % 25 == 0 else []
        for gpu in (0, 1):
            lines.append(row.format(f"{at(second):%Y/%m/%d %H:%M:%S}.{423 + 4 * gpu}", gpu, 1000 + gpu * second * 50))
    path = importer.write("gpu.csv", "\n".join(lines) + "\n" + lines[-1][:17])
    report = importer(path, *flags)
    assert [gpu["peak_bytes"] / MIB for gpu in report["gpus"]] == [1000, 3950]
    (finding,) = report["findings"]
    assert (finding["kind"], finding["bytes_per_s"]) == ("gpu", pytest.approx(50 * MIB, rel=0.01))
    assert "GPU 1" in finding["summary"]
    assert report["peak_bytes"] is None
    if flags:
        assert "--header" in importer.refusal(path)
    else:
        both = importer(path, importer.write("log", LOG))
        assert (both["peak_bytes"], len(both["gpus"]), round(both["duration_s"])) == (1310 * MIB, 2, 59)


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("", "{when} local_rank={who} rss={size} MB"),
        ("", "[default{who}]:{when} rss={size} MB"),
        ("", "{who}: {when} rss={size} MB"),
        ("", "[1,{who}]<stdout>:{when} rss={size} MB"),
        ("", "{when} [ForkPoolWorker-{who}] rss={size} MB"),
        ("", "{when} gunicorn[40{who}]: rss={size} MB"),
        ("time,local_rank,rss_mb", "{when},{who},{size}"),
        ("time,worker_id,rss_mb", "{when},{who},{size}"),
        ("time,name,rss_mb", "{when},web{who},{size}"),
    ],
)
def test_processes_in_one_file_are_told_apart(importer, header, line):
    turns = [(turn, who) for turn in range(20) for who in (0, 1)]
    rows = [line.format(when=at(10 * turn), who=who, size=1000 + 100 * turn * who) for turn, who in turns]
    report = importer(importer.write("input", [header, *rows]))
    assert (len(report["processes"]), report["peak_bytes"], report["verdict"]) == (2, 3900 * MIB, "growing")
    unnamed = [f"{at(10 * turn)} rss={1000 + 100 * turn * who} MB" for turn, who in turns]
    assert any("pattern of 2" in notice for notice in importer(importer.write("input", unnamed))["notices"])


def test_a_process_that_takes_anothers_place_is_not_added_to_it(importer):
    curve = importer.curve([f"{at(turn)} pid={40 + turn // 5} rss=500 MB" for turn in range(20)])
    assert {size for _, size in curve} == {500}


def test_gpus_are_told_apart(importer):
    def peaks(*files):
        report = importer(*(importer.write(f"input-{number}", lines) for number, lines in enumerate(files)))
        assert report["verdict"] == "growing"
        return sorted(gpu["peak_bytes"] / MIB for gpu in report["gpus"])

    def rows(header, *forms):
        return [header, *(form.format(at(5 * turn), 1000 + 100 * turn) for turn in range(20) for form in forms)]

    smi = "timestamp, index, memory.used [MiB]"
    assert peaks(rows(smi, "{0}, 0, 8000 MiB"), rows(smi, "{0}, 0, {1} MiB")) == [2900, 8000]
    for lines in [
        rows(f"hostname, {smi}", "a, {0}, 0, 8000 MiB", "b, {0}, 0, {1} MiB"),
        rows("timestamp, pid, used_gpu_memory [MiB]", "{0}, 41, 8000 MiB", "{0}, 41, {1} MiB"),
        rows("time,gpu0_mem_mb,gpu1_mem_mb", "{0},8000,{1}"),
        rows("", "{0} GPU 0 mem: {1} MB, GPU 1 mem: 8000 MB"),
        rows("", "{0} [GPU 0] Memory allocated: {1} MB, Memory reserved: 9000 MB", "{0} GPU 1 allocated: 8000 MB"),
    ]:
        assert peaks(lines) == [2900, 8000]


def test_what_only_looks_like_a_clock_or_a_reading(importer):
    rising = [(index, 1000 + 100 * index) for index in range(20)]
    assert importer.curve([f"eta: 0:{50 - index}:10 mem: {size} MB" for index, size in rising]) == rising
    durations = ["time,rss_mb", *(f"{30 + index * 7 % 5}.{index},{size}" for index, size in rising)]
    assert "back and forth" in importer.refusal(importer.write("input", durations))
    assert importer.curve(durations, "--interval", "1s") == rising
    for line in ["MemTotal: 65000000 kB", "MiB Mem : 24103.5 total, 9.1 free", "Added x in memory on a (size: 2 MiB)"]:
        assert "--pattern" in importer.refusal(importer.write("input", [f"{at(turn)} {line}" for turn in range(5)]))


@pytest.mark.parametrize("form", ["%F %T", "%T"])
def test_a_log_that_is_rotated_within_a_second(importer, form):
    lines = [f"{at(index // 2):{form}} rss={100 + index} MB" for index in range(60)]
    report = importer(importer.write("log", lines[31:]), importer.write("log.1", lines[:31]))
    assert (report["peak_bytes"], len(report["processes"])) == (159 * MIB, 1)


@pytest.mark.parametrize("clean", [TABLE, LOG], ids=["table", "log"])
@pytest.mark.parametrize(
    "prose",
    [
        "Hello, my job runs out of memory, see below",
        "Memory usage; please help\nMy machine has 64 GB of RAM.",
        'The admin said "look at the memory, first',
        "### What happened\n\nAfter some time, the memory, as logged here, is gone:\n```",
    ],
)
def test_prose_above_changes_nothing(importer, clean, prose):
    assert importer.curve(f"{prose}\n\n{clean}") == CURVE


@pytest.mark.parametrize("cell", ['"a\nb"', '"a\r\n\r\nb"', '"a\n5,9999,b\n"', '"a ""b""\n# c"', '"a\nrss 9999 MB"'])
def test_a_quoted_cell_may_hold_a_newline(importer, cell):
    assert importer.curve(["time_s,rss_mb,note", *(f"{time},{size},{cell}" for time, size in CURVE)]) == CURVE
    assert importer.curve(["note,time_s,rss_mb", *(f"{cell},{time},{size}" for time, size in CURVE)]) == CURVE


def test_a_refusal_counts_the_lines_within_cells(importer):
    rows = ["time_s,rss_mb,note", '0,100,"a\nb\nc"']
    assert "line 5: 'lots'" in importer.refusal(importer.write("input", [*rows, "10,lots,d", "20,300,e"]))
    assert "line 5: a quote is left open" in importer.refusal(importer.write("input", [*rows, '10,200,"d', "20,300,e"]))


@pytest.mark.parametrize(
    "words",
    [
        "remaining memory: {} MB",
        "{} MB of memory remaining",
        "{} MB memory left",
        "free memory: {} MB",
        "memory: {} MB available",
        "There is {} MB of RAM still available",
        "mem_avail_mb={}",
        "memory limit: {} MB",
        "gpu memory: {} MiB remaining",
        "GPU 0 has a total capacity of {} MiB",
        "Found GPU with {} MB memory",
        "Created device /device:GPU:0 with {} MB memory:  -> device: 0",
    ],
)
def test_room_in_a_log_is_not_what_the_job_uses(importer, words):
    room = [f"{at(time)} {words.format(9000 - time)}" for time, _ in CURVE]
    assert "--pattern" in importer.refusal(importer.write("input", room))
    readings = [f"{at(time)} memory: {size} MB" for time, size in CURVE]
    assert importer.curve(line for pair in zip(room, readings) for line in pair) == CURVE
    assert importer.capture.report()["gpus"] == []


@pytest.mark.parametrize("name", ["memory.free [MiB]", "remaining_memory_mb", "memory_left_mb", "vram_size_mb"])
def test_room_in_a_table_is_not_what_the_job_uses(importer, name):
    room = [f"timestamp, {name}", *(f"{at(time)}, 9000" for time, _ in CURVE)]
    assert "--column" in importer.refusal(importer.write("input", room))
    assert importer.curve([f"time,{name},memory_mb", *(f"{time},9000,{size}" for time, size in CURVE)]) == CURVE


@pytest.mark.parametrize(
    "words",
    [
        "GPU memory total: 8000 MiB",
        "Total GPU memory: 8000 MiB",
        "GPU 0: NVIDIA A100, 8000 MiB memory",
        "_CudaDeviceProperties(name='A100', total_memory=8000MB, multi_processor_count=108)",
        "Total RAM: 8000 MB",
        "usable memory: 8000 MB",
        "memory not used: 8000 MB",
    ],
)
def test_a_capacity_in_a_log_is_not_what_the_job_uses(importer, words):
    lines = [f"{at(time)} {words}" for time, _ in CURVE]
    assert importer.curve([*lines, *(f"{at(time)} memory usage: {size} MB" for time, size in CURVE)]) == CURVE
    assert importer.capture.report()["gpus"] == []
    assert "--pattern" in importer.refusal(importer.write("input", lines))


@pytest.mark.parametrize("name", ["memory.total [MiB]", "gpu_mem_total_mb"])
def test_a_capacity_in_a_table_is_not_what_the_job_uses(importer, name):
    importer.refusal(importer.write("input", [f"timestamp, {name}", *(f"{at(time)}, 8000" for time, _ in CURVE)]))


@pytest.mark.parametrize(
    "prose",
    [
        "| os | memory |\n|---|---|\n| linux | 64 GB |",
        "The memory goes up to 12 GB, then it dies.",
        "time, memory, more",
    ],
)
@pytest.mark.parametrize("clean", [TABLE, LOG], ids=["table", "log"])
def test_prose_that_resembles_readings_changes_nothing(importer, clean, prose):
    assert importer.curve(f"{prose}\n\n{clean}") == CURVE


def test_a_columns_name_may_hold_a_newline(importer):
    assert importer.curve(TABLE.replace("rss_mb", '"RSS\n(MB)"')) == CURVE
