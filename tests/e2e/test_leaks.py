"""Leaks, and the shapes that only look like one."""

import contextlib
import sqlite3

from faults import ALLOCATORS, assert_stable, at_once, causes, evidence, line, only_cause, roughly
from support import MIB, PRELOADS, marked, memtide, place

KIB = 1 << 10
LOST = marked("native_faults.c", "lost")


def test_python_objects_with_and_without_stacks(faults):
    report, cured, counters, cured_counters = at_once(
        *[faults.prepare("python_objects", cured, flags) for flags in ((), ("--no-stacks",)) for cured in (False, True)]
    )
    leak = only_cause(report, "leak", "python_objects")
    assert (place(leak["site"]), leak["site"]["domain"], leak["site"]["native"]) == (line("records"), "python", None)
    assert leak["bytes_per_step"] == roughly(456_000)
    assert leak["limit"]["soonest_s"] < leak["limit"]["room"] / leak["bytes_per_s"] < leak["limit"]["latest_s"]
    assert_stable(cured)

    text = memtide("report", report["capture"].path).stdout
    assert (
        text.index("Verdict: growing")
        < text.index("Made at ")
        < text.index("Fix ")
        < text.index("footprint  ")
        < text.index("#1: ")
    )

    leak = only_cause(counters, "leak", "python_objects")
    assert (leak["site"], leak["confidence"], counters["ledger"]["allocator_free"]["bytes"]) == (None, "low", None)
    assert leak["bytes_per_step"] == roughly(456_000)
    assert_stable(cured_counters)

    # What is left is what the first format holds.
    with contextlib.closing(sqlite3.connect(counters["capture"].path, isolation_level=None)) as database:
        database.execute("DELETE FROM ledger_samples")
    assert only_cause(counters["capture"].report(), "unexplained")["bytes_per_step"] == roughly(456_000)


@PRELOADS
def test_native_blocks_under_every_allocator(faults):
    calls = [faults.prepare("native_blocks", LD_PRELOAD=library) for library in ["", *ALLOCATORS.values()]]
    cured, *reports = at_once(faults.prepare("native_blocks", cured=True), *calls)
    assert_stable(cured)
    for report in reports:
        leak = only_cause(report, "leak", "native_heap")
        native = leak["site"]["native"]
        assert (place(leak["site"]), native["function"]) == (LOST, "lose_blocks")
        assert native["library"].endswith("libnative_faults.so")
        assert "tracemalloc cannot see" in evidence(leak)
        assert leak["bytes_per_step"] == roughly(200 * 2048)
        assert report["ledger"]["mappings"]["bytes"] < 4 * MIB


def test_the_same_leak_in_eight_workers_is_one_finding(faults):
    report = faults.with_twin("eight_workers")
    leak = only_cause(report, "leak", "native_heap")
    assert sorted(leak["pids"]) == sorted(process["pid"] for process in report["processes"][1:])
    assert leak["bytes_per_step"] == roughly(8 * 50 * 2048)

    worker = report["capture"].report("--pid", leak["pids"][0])
    assert sum(row["bytes"] for row in worker["ledger"].values()) == worker["footprint"]["bytes"]
    assert worker["findings"][0]["bytes_per_step"] == roughly(50 * 2048)


def test_a_leak_shows_beneath_churn(faults):
    leak = only_cause(faults.with_twin("slow_leak_under_churn", BYTES_PER_SECOND=4_000_000), "leak")
    assert place(leak["site"]) == LOST


def test_a_job_that_slows_down_has_not_levelled_off(faults):
    leak = only_cause(faults.with_twin("leak_that_slows_the_job"), "leak")
    assert (place(leak["site"]), leak["bytes_per_step"]) == (line("slowing"), roughly(MIB))


def test_leaks_are_told_from_each_other_and_from_copying(faults):
    names = ("two_leaks", "leak_into_inherited_holes", "mappings")
    two, forked, mapped = at_once(*map(faults.prepare, names))
    assert [place(finding["site"]) for finding in causes(two)] == [line("remembered"), LOST]
    assert [finding["bytes_per_step"] for finding in causes(two)] == [roughly(600 * KIB), roughly(300 * KIB)]
    only_cause(forked, "leak", "native_heap")
    assert place(only_cause(mapped, "leak", "mappings")["site"]) == line("mapped")


def test_a_buffer_that_fills_has_an_end_and_huge_pages_are_still_the_heap(faults):
    filled, huge = at_once(faults.prepare("filled_buffer"), faults.prepare("huge_page_blocks", flags=["--no-stacks"]))
    (finding,) = filled["findings"]
    assert (filled["verdict"], finding["kind"], finding["final_bytes"]) == ("stable", "filling", roughly(240 * MIB))
    assert (place(finding["site"]), finding["limit"]) == (line("reserved"), None)
    assert "240 MiB reserved" in finding["summary"]
    only_cause(huge, "leak", "native_heap")


def test_what_only_looks_like_a_leak_is_stable(faults):
    names = ("reservations", "bounded_cache", "sawtooth", "single_step", "conversion")
    # A larger leap takes so long to fill on a busy machine that it is a slope.
    calls = [faults.prepare(name, flags=flags, LEAP_MIB=16) for flags in ((), ("--no-stacks",)) for name in names]
    reports = at_once(*calls[:5]) + at_once(*calls[5:])
    for report in reports:
        assert_stable(report)
    for reservations in reports[::5]:
        assert reservations["footprint"]["bytes"] < 40 * MIB
    assert "stepped up" in reports[3]["explanation"]


def test_a_temporary_that_is_larger_each_time_is_not_called_stable(faults):
    traced, plain = at_once(*[faults.prepare("larger_each_time", flags=flags) for flags in ((), ("--no-stacks",))])
    for report in (traced, plain):
        assert report["verdict"] == "unclear"
        assert "at its peaks" in report["explanation"]
    assert "{}:{}".format(*marked("faults.py", "LARGER")) in traced["explanation"]


def test_a_short_run_says_so(capture):
    assert "too short" in capture.run("sleep", "0.2").stderr
    report = capture.report("--from", 0, "--to", 0.2)
    assert (report["verdict"], report["findings"]) == ("too_short", [])


def test_growth_is_placed_within_epochs_or_at_their_borders(faults):
    within, borders = (
        only_cause(report, "leak") for report in at_once(faults.prepare("epochs"), faults.prepare("epochs", True))
    )
    assert (within["timing"], borders["timing"]) == ("within_marks", "at_marks")
    assert within["bytes_per_mark"] == roughly(10 * MIB)
    assert "per epoch" in within["summary"]
    assert ("validation" in evidence(within), "validation" in evidence(borders)) == (False, True)
