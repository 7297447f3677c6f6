"""What is in memory by variable, the line that keeps it, and what the peak is made of."""

import json
import os
from pathlib import Path

import pytest
from faults import at_once, evidence, only_cause
from support import ENVIRONMENTS, MIB, PROGRAMS, PYTHON, SOURCES, Capture, environment, marked, memtide, place, started

JOB = SOURCES / "variables.py"
NEEDS_ENVIRONMENTS = pytest.mark.skipif(not ENVIRONMENTS, reason="needs .ci/environments")
OLDEST_AND_NEWEST = [f"{ENVIRONMENTS}/python-3.{minor}/bin/python3" for minor in (9, 15)] if ENVIRONMENTS else [PYTHON]
WITH_FRAMES = f"{ENVIRONMENTS}/notebook/bin/python"


def record(folder, *names, python=PYTHON):
    captures = [Capture(folder / f"{name}.memtide") for name in names]
    at_once(*[lambda each=each: each.run(python, JOB, each.path.stem) for each in captures])
    return captures


def sizes_of(variables):
    return {variable["path"].split(":")[1]: variable["bytes"] for variable in variables}


def close_to(size):
    return pytest.approx(size, rel=0.1)


@pytest.mark.parametrize("python", OLDEST_AND_NEWEST)
def test_the_line_that_keeps_is_told_from_the_line_that_makes(tmp_path, python):
    expected = {
        "through_an_alias": ("ALIAS", "observed", None),
        "in_a_dict": ("DICT", "observed", "Index"),
        "in_a_deque": ("DEQUE", "likely", "Index"),
    }
    captures = record(tmp_path, *expected, python=python)
    for capture, (mark, link, owner) in zip(captures, expected.values()):
        leak = only_cause(capture.report(), "leak")
        kept = leak["holder"]["kept_at"]
        assert place(leak["site"]) == marked(JOB.name, "MADE")
        assert (place(kept), kept["link"], leak["holder"]["owner"]) == (marked(JOB.name, mark), link, owner)
        assert kept["source"].endswith(mark)
        assert (kept["line"],) in capture.query("SELECT line FROM v_keeping_lines")
    text = " ".join(memtide("report", captures[1].path).stdout.split())
    assert f"Kept at variables.py:{marked(JOB.name, 'DICT')[1]}" in text
    assert "self.pages[key] = page" in text


@pytest.mark.parametrize("python", OLDEST_AND_NEWEST)
def test_futures_that_fill_up_and_a_pools_backlog_are_holders(tmp_path, python):
    futures, backlog = (
        each.report() for each in record(tmp_path, "futures_that_fill", "backlog_of_a_pool", python=python)
    )
    leak = only_cause(futures, "leak")
    assert leak["holder"]["path"] == "variables.futures_that_fill:futures"
    assert "keeps its result" in leak["advice"]
    assert only_cause(backlog, "leak")["holder"]["path"].endswith("._items")


def test_the_data_that_workers_copy_is_named(tmp_path):
    forked, spawned = (each.report() for each in record(tmp_path, "forked_workers", "spawned_workers"))
    (copying,) = [finding for finding in forked["findings"] if finding["kind"] == "copy_on_write"]
    assert copying["holder"]["path"].endswith("dataset.rows")
    (saving,) = [each for each in spawned["peak"]["savings"] if each["kind"] == "copy_in_each_process"]
    assert saving["variable"].endswith("dataset.rows")
    assert "processes each have their own" in saving["advice"]


@NEEDS_ENVIRONMENTS
def test_a_mapped_file_is_no_workers_own_and_unlike_workers_are_not_called_alike(capture, tmp_path):
    capture.run(WITH_FRAMES, JOB, "unlike_workers_with_a_mapped_file", cwd=tmp_path)
    (tmp_path / "rows").unlink()
    report = capture.report()
    sizes = [variable["bytes"] for variable in report["peak"]["variables"]]
    assert sizes[:3] == [close_to(size * MIB) for size in (150, 140, 20)]
    assert "copy_in_each_process" not in [saving["kind"] for saving in report["peak"]["savings"]]
    (workers,) = [group for group in report["process_groups"] if group["role"] == "worker"]
    assert "differ, with peaks from" in workers["explanation"]
    assert workers["explanation"].endswith("is in `scratch`.")


def test_native_blocks_are_kept_by_a_global_or_lost(tmp_path):
    kept, lost = Capture(tmp_path / "kept.memtide"), Capture(tmp_path / "lost.memtide")
    at_once(lambda: kept.run(PROGRAMS / "native_holders"), lambda: lost.run(PROGRAMS / "native_holders", "lose"))
    kept, lost = (only_cause(each.report(), "leak") for each in (kept, lost))
    assert (kept["holder"]["path"], kept["lost"]) == ("native_holders:server::replies", False)
    assert (lost["holder"], lost["lost"]) == (None, True)
    assert "Nothing in the process points to" in evidence(lost)


@NEEDS_ENVIRONMENTS
def test_what_objects_in_c_and_rust_keep_counts_for_their_list(tmp_path):
    images, frames = record(tmp_path, "images", "polars_frames", python=WITH_FRAMES)
    for capture, mark, item_bytes in ((images, "IMAGES", 500_000), (frames, "POLARS", 1_000_000)):
        holder = only_cause(capture.report(), "leak")["holder"]
        assert (holder["path"].split(":")[1], place(holder["kept_at"])) == ("kept", marked(JOB.name, mark))
        assert holder["bytes"] == close_to(holder["items"] * item_bytes)


def test_the_peak_has_its_variables_its_lines_and_what_would_lower_it(tmp_path):
    held, untouched = record(tmp_path, "held_beside_its_result", "untouched_request")
    report = held.report()
    peak = report["peak"]
    assert peak["bytes"] == report["peak_bytes"] == sum(row["bytes"] or 0 for row in peak["ledger"].values())
    assert sizes_of(peak["variables"]) == pytest.approx(
        {"doubled": 200 * MIB, "raw": 100 * MIB, "cleaned": 100 * MIB}, rel=0.01
    )
    assert (place(peak["sites"][0]), peak["roles"]) == (marked(JOB.name, "DOUBLED"), None)
    (saving,) = peak["savings"]
    assert (saving["kind"], saving["bytes"]) == ("unused_variable", close_to(100 * MIB))
    assert saving["advice"].startswith(f"`raw` is not used after line {marked(JOB.name, 'LAST USE')[1]}")
    for form in ("text", "markdown"):
        text = memtide("report", held.path, *["--markdown"] * (form == "markdown")).stdout
        assert all(words in text for words in ("Peak", "held_beside_its_result:doubled", "del raw"))
    assert held.value("SELECT max(bytes) FROM v_variables") == close_to(200 * MIB)

    assert place(untouched.report()["peak"]["sites"][0]) == marked(JOB.name, "USED")
    assert place(untouched.report("--at", "peak")["sites"][0]) == marked(JOB.name, "USED")


@NEEDS_ENVIRONMENTS
@pytest.mark.parametrize("python", [PYTHON, f"{ENVIRONMENTS}/torch/bin/python"], ids=["1.13", "2"])
def test_a_training_jobs_peak_is_split_by_role(capture, python):
    # With what glibc would keep, the peak could lie anywhere in a step.
    env = environment(OMP_NUM_THREADS=1, MALLOC_MMAP_THRESHOLD_=65536)
    parameters = json.loads(capture.run(python, JOB, "training", env=env).stdout)
    peak = capture.report()["peak"]
    roles = peak["roles"]
    assert (roles["parameters"], roles["optimizer_state"]) == (close_to(parameters), close_to(2 * parameters))
    assert roles["gradients"] == close_to(parameters)
    assert sum(roles.values()) + peak["ledger"]["allocator_free"]["bytes"] == pytest.approx(peak["bytes"], rel=0.15)
    assert roles["activations"] > 2 * parameters
    assert "smaller_batch" in [saving["kind"] for saving in peak["savings"]]


def test_runs_that_differ_in_their_peaks_are_compared_there(tmp_path):
    small, large = (each.path for each in record(tmp_path, "small_copy", "large_copy"))
    comparison = json.loads(memtide("compare", small, large, "--json").stdout)
    (change,) = comparison["variables"]
    assert comparison["at_peaks"]
    assert (change["path"], change["change_bytes"]) == ("variables.brief_copy:scratch", close_to(180 * MIB))
    assert "scratch" in memtide("compare", small, large).stdout.split("\n\n")[0]
    check = memtide("check", large, "--baseline", small)
    assert check.returncode == 1
    assert "brief_copy:scratch" in check.stdout


def test_top_reads_a_running_job_and_leaves_it_as_it_was():
    with started(PYTHON, JOB, "a_million_objects") as job:
        pid = int(job.stdout.readline())
        listing = json.loads(memtide("top", pid, "--json").stdout)
        text = memtide("top", pid, "--top", 1).stdout
        assert job.communicate("\n") == ("350000 1\n", "")
    (process,) = listing["processes"]
    assert 0.85 * process["bytes"] < process["variables_bytes"] <= 1.02 * process["bytes"]
    assert set(sizes_of(listing["variables"][:2])) == {"records", 'sessions["[masked]"].rows'}
    assert text.count("a_million_objects:") == 1


def test_top_says_why_it_has_nothing():
    with started("sleep", 60) as job:
        other = memtide("top", job.pid)
    gone = memtide("top", job.pid)
    assert (other.returncode, gone.returncode) == (2, 2)
    assert "runs no CPython" in other.stderr
    assert "there is no process" in gone.stderr


@NEEDS_ENVIRONMENTS
def test_top_lists_the_variables_of_a_kernel_that_is_already_large(tmp_path):
    cell = """
import json, sys, numpy, pandas, polars, pyarrow
from PIL import Image
random = numpy.random.default_rng(0)
frame = pandas.DataFrame({name: random.random(2_000_000) for name in "abcdef"})
table = pyarrow.table({"id": pyarrow.array(range(9_000_000))})
series = polars.select(first=polars.int_range(0, 4_000_000), second=polars.int_range(1, 4_000_001))
photos = [Image.new("RGB", (1000, 1000), (number, 1, 2)) for number in range(14)]
names = [f"name {number}" for number in range(600_000)]
corner = random.random((2000, 2000))[:4]
json.dump({"frame": int(frame.memory_usage().sum()), "table": table.nbytes, "series": series.estimated_size(),
           "photos": 14 * 4_000_000, "names": sys.getsizeof(names) + 64 * len(names), "corner": corner.base.nbytes,
           "Out": 24_000_000}, open("sizes.json", "w"))
numpy.ones(3_000_000)
"""
    env = environment(PATH=f"{Path(WITH_FRAMES).parent}:{os.environ['PATH']}", HOME=tmp_path)
    with started(WITH_FRAMES, SOURCES / "run_cells.py", cell, env=env, cwd=tmp_path) as client:
        variables = json.loads(memtide("top", int(client.stdout.readline()), "--json").stdout)["variables"][:7]
        client.communicate("\n")
    assert sizes_of(variables) == pytest.approx(json.loads((tmp_path / "sizes.json").read_text()), rel=0.1)
    assert [each["path"] for each in variables if each["pins_larger_base"]] == ["__main__:corner"]
