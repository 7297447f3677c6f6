"""Times and steps in imported files, and how several files are put together."""

import datetime

import pytest
from imports import START, at
from support import MIB, environment

BERLIN = environment(TZ="CET-1CEST,M3.5.0,M10.5.0/3")


def duration(importer, stamps, **options):
    return importer(importer.write("log", [f"{stamp} rss 5 MB" for stamp in stamps]), **options)["duration_s"]


def test_summer_time_is_only_found_where_it_can_be(importer):
    spring = [f"2026-03-29 {time}:00" for time in ("01:58", "01:59", "03:00", "03:01")]
    assert duration(importer, spring, env=BERLIN) == duration(importer, spring[::-1], env=BERLIN) == 180
    assert duration(importer, spring, env=environment(TZ="UTC")) == 3780
    in_turn = [f"2026-06-10 02:{minute:02}:00 rank {rank}" for rank in (0, 1) for minute in range(55)]
    assert duration(importer, in_turn) == 54 * 60


@pytest.mark.parametrize("days", [("05/06", "06/06"), ("06/05", "06/06"), ("30/06", "01/07"), ("12/31", "01/01")])
def test_dates_without_a_year(importer, days):
    assert duration(importer, [f"{days[0]} 23:59:00", f"{days[1]} 00:01:00"]) == 120


@pytest.mark.parametrize("form", ["%a %b %d %T %Y", "%a %b %d %T UTC %Y", "%a %b %d %T CEST %Y", "%FT%T,000000001Z"])
def test_the_year_of_date_and_ctime(importer, form):
    start = datetime.datetime(2019, 6, 10, 12, tzinfo=datetime.timezone.utc)
    duration(importer, [f"{start:{form}}"], env=environment(TZ="UTC"))
    assert importer.capture.value("SELECT started_unix_s FROM v_run") == start.timestamp()


@pytest.mark.parametrize("form", ["{:%b %d %T} RSS {} MB", "{:%a %b %d %T} RSS {} MB", "{:I%m%d %T.%f} {} rss=9 MB"])
def test_a_size_or_a_thread_is_no_year(importer, form):
    assert importer.curve([form.format(at(turn), 2040 + turn) for turn in range(5)])[-1][0] == 4


@pytest.mark.parametrize(
    ("name", "times", "seconds"),
    [
        ("elapsed", ["00:00", "09:50"], 590),
        ("etime", ["59:50", "01:00:10", "1-00:59:50"], 86400),
        ("time", ["23:50", "24:10"], 20),
        ("time", ["23:50", "00:10"], 1200),
    ],
)
def test_minutes_and_seconds(importer, name, times, seconds):
    assert importer.curve([f"{name},rss_mb", *(f"{time},5" for time in times)])[-1][0] == seconds


@pytest.mark.parametrize(
    "steps",
    [
        [*range(50_000, 50_300, 10), *range(50_200, 50_500, 10)],
        [*range(10, 210, 10)] * 3,
        [step for block in range(0, 900, 100) for step in (*range(block + 10, block + 110, 10), 5)],
    ],
    ids=["resumed", "epochs", "evaluated"],
)
def test_steps_that_go_back(importer, steps):
    lines, size = [], 1000
    for turn, step in enumerate(steps):
        size += 0 if step == 5 else 10
        lines.append(f"{at(10 * turn)} step {step} rss={size} MB")
    (finding,) = importer(importer.write("log", lines))["findings"]
    assert finding["bytes_per_step"] == pytest.approx(MIB, rel=0.1)


def write_log(importer, name, start, end, size):
    return importer.write(name, [f"{at(time)} rss={size} MB" for time in range(start, end, 10)])


@pytest.mark.parametrize("name", ["{worker}.{part}.log", "{part}-{worker}.log"])
def test_each_workers_rotated_logs_are_joined(importer, name):
    logs = [
        write_log(importer, name.format(worker=worker, part=part), 600 * part, 600 * part + 600, size)
        for worker, size in (("a", 1000), ("b", 3000))
        for part in range(4)
    ]
    report = importer(*logs)
    assert report["peak_bytes"] == 4000 * MIB
    assert sorted(process["peak_rss_bytes"] / MIB for process in report["processes"]) == [1000, 3000]


def test_workers_that_come_and_go(importer):
    lives = [(0, 700), (300, 900), (800, 1100)]
    report = importer(*(write_log(importer, f"w{start}", start, end, 1000) for start, end in lives))
    assert report["peak_bytes"] == 2000 * MIB
    assert [process["started_s"] for process in report["processes"]] == [0, 300, 800]


def test_a_file_for_each_gpu(importer):
    header = "timestamp, index, memory.used [MiB]"
    importer(*(importer.write(f"gpu{gpu}", [header, f"{START}, {gpu}, 5 MiB"]) for gpu in range(3)))
    assert importer.capture.query("SELECT id FROM gpus ORDER BY id") == [(1,), (2,), (3,)]
