"""The diagnosis of stored captures whose answers are known, also with what should not matter changed."""

import contextlib
import json
import re
import shutil
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MEMTIDE, TESTS, memtide

sys.path.append(str(TESTS / "corpus"))

from corpus import ARCHIVES, unpack  # noqa: E402
from scoring import answers_in, faults_of, report_of  # noqa: E402

SHORTFALLS = json.loads((TESTS / "corpus" / "shortfalls.json").read_text())


def for_each(function, names):
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(names, pool.map(function, names)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus")
    unpack(MEMTIDE, path)
    yield path
    shutil.rmtree(path)


@pytest.fixture(scope="module")
def reports(folder):
    return for_each(lambda name: report_of(MEMTIDE, folder / f"{name}.memtide"), answers_in(folder))


def test_the_corpus_is_small():
    assert sum(path.stat().st_size for path in ARCHIVES.iterdir()) < 20_000_000


def test_each_capture_gives_its_answer_but_for_the_known_shortfalls(folder, reports):
    faults = {name: faults_of(reports[name], answer) for name, answer in answers_in(folder).items()}
    assert len(faults) > 150
    assert {name: own[0][0] for name, own in faults.items() if own} == SHORTFALLS


def test_each_remedy_is_given_for_a_program_that_it_cures(reports):
    table = (TESTS.parent / "core" / "wording" / "remedy_table.cpp").read_text()
    remedies = {"".join(re.findall(r'"([^"]*)"', text)) for text in re.findall(r'\.advice =((?:\s*"[^"]*")+)', table)}
    cured = [name for name in reports if reports.get(f"{name}-cured", {}).get("verdict") == "stable"]
    assert len(remedies) >= 25
    assert remedies - {finding["advice"] for name in cured for finding in reports[name]["findings"]} == set()


def test_the_parts_of_a_finding_add_up_within_the_reports_range(reports):
    leaks = [(report, each) for report in reports.values() for each in report["findings"] if each["kind"] == "leak"]
    assert len(leaks) > 50
    for report, leak in leaks:
        assert leak["range"] == report["range"]
        if parts := leak["parts"]:
            assert sum(site["bytes"] for site in parts["sites"]) + parts["holes_bytes"] == leak["bytes"]


def test_the_steps_that_were_found_give_the_rates_that_the_users_steps_do(folder, reports, tmp_path):
    def rate_without_given_steps(name):
        copy = shutil.copy(folder / f"{name}.memtide", tmp_path / name.replace("/", "-"))
        with contextlib.closing(sqlite3.connect(copy)) as database, database:
            database.execute("DELETE FROM steps")
        return (report_of(MEMTIDE, copy)["findings"] or [{}])[0].get("bytes_per_step")

    firsts = {name: report["findings"][0] for name, report in reports.items() if report["findings"]}
    given = {
        name: first["bytes_per_step"] for name, first in firsts.items() if first["bytes_per_step"] and not first["loop"]
    }
    found = {name: rate for name, rate in for_each(rate_without_given_steps, given).items() if rate}
    assert len(found) >= 5
    assert found == {name: pytest.approx(given[name], rel=0.25) for name in found}


def test_a_block_that_comes_and_goes_between_snapshots_is_explained(folder, reports):
    name = "field-loaded/evaluation_logits"
    with contextlib.closing(sqlite3.connect(folder / f"{name}.memtide")) as database:
        ((worst_survey,),) = database.execute("SELECT time_s FROM v_ledger_samples ORDER BY unexplained DESC LIMIT 1")
    for time in [worst_survey, *(reports[name]["range"]["to_s"] - 0.27 * back for back in range(30))]:
        moment = f"{time:.6f}"
        report = json.loads(memtide("report", folder / f"{name}.memtide", "--json", "--at", moment).stdout)
        assert abs(report["ledger"]["unexplained"]["bytes"]) < report["footprint"]["bytes"] / 25, moment


def test_a_worker_with_too_many_samples_has_the_rate_that_was_measured(folder, reports):
    name = "failed-tests/oversampled-worker"
    pids = reports[name]["findings"][0]["pids"]
    workers = [report_of(MEMTIDE, folder / f"{name}.memtide", "--pid", str(pid)) for pid in pids]
    assert [each["findings"][0]["bytes_per_step"] for each in workers] == [pytest.approx(50 * 2048, rel=0.1)] * 8


def test_a_process_that_is_slow_to_exit_has_its_peak_after_its_last_poll(folder):
    report = report_of(MEMTIDE, folder / "failed-tests/slow-exit.memtide", "--pid", "17779", "--at", "peak")
    assert [site["bytes"] for site in report["sites"]] == [pytest.approx(48 << 20, rel=0.25)] * 6


def test_the_range_does_not_end_on_a_survey_that_saw_the_tear_down(reports):
    report = reports["failed-tests/survey-in-tear-down"]
    assert report["tracked"]["bytes"] < report["footprint"]["bytes"]


def rename(database, _):
    """Gives the job's functions and its file names that are those of threads and libraries."""
    database.executescript("""
        INSERT INTO names (text) SELECT DISTINCT 'clone_start_thread_' || function FROM frames
            WHERE origin = 0 AND function NOT NULL;
        UPDATE frames SET function = (SELECT id FROM names WHERE text = 'clone_start_thread_' || function)
            WHERE origin = 0 AND function NOT NULL;
        UPDATE names SET text = '/job/autograd_threading.py' WHERE text = '/job/job.py';
    """)


def dip(database, report):
    """Halves one reading of each curve, late in the range."""
    moment = 1e6 * (0.3 * report["range"]["from_s"] + 0.7 * report["range"]["to_s"])
    ledger = ["footprint", "python_objects", "native_heap", "allocator_free", "mappings", "copied", "shared"]
    for table, columns in (("tree_samples", ["footprint", "pss"]), ("ledger_samples", ledger), ("snapshots", ["live"])):
        halves = ", ".join(f"{column} = {column} / 2" for column in columns)
        database.execute(
            f"UPDATE {table} SET {halves} WHERE time_us = (SELECT min(time_us) FROM {table} WHERE time_us > ?)",
            (moment,),
        )


def slow_down(database, _):
    """Makes everything take twice as long."""
    moments = r"(time|since|started|ended|duration|born|died|appeared|vanished|from|to|until)_us"
    for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        for _, column, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
            if re.fullmatch(moments, column):
                # By way of negative times, since two rows may not share a key on the way.
                database.execute(f"UPDATE {table} SET {column} = -2 * {column}")
                database.execute(f"UPDATE {table} SET {column} = -{column}")


@pytest.mark.parametrize("change", [rename, dip, slow_down])
def test_what_should_not_matter_changes_no_verdict(folder, reports, tmp_path, change):
    def outcome(report):
        kinds = [finding["kind"] for finding in report["findings"]]
        return report["verdict"], kinds[0] if report["verdict"] == "growing" else None

    def changed_outcome(name):
        copy = shutil.copy(folder / f"{name}.memtide", tmp_path / name.replace("/", "-"))
        with contextlib.closing(sqlite3.connect(copy)) as database, database:
            change(database, reports[name])
        report = report_of(MEMTIDE, copy)
        copy.unlink()
        return outcome(report)

    decided = [name for name, report in reports.items() if report["verdict"] in ("growing", "stable")]
    assert for_each(changed_outcome, decided) == {name: outcome(reports[name]) for name in decided}
