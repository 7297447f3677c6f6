"""The variable that keeps the memory is named, and no other."""

import os
import signal
from pathlib import Path

import pytest
from faults import at_once, causes, checked, evidence, only_cause, roughly
from injection import injected, job_of
from support import (
    ENVIRONMENTS,
    MEMTIDE,
    MIB,
    PROGRAMS,
    PYTHON,
    SOURCES,
    Capture,
    environment,
    marked,
    memtide,
    place,
    started,
    wait_until,
)

JOB = SOURCES / "holders.py"
NEEDS_ENVIRONMENTS = pytest.mark.skipif(not ENVIRONMENTS, reason="needs .ci/environments")
PYTHONS = [PYTHON, *(f"{ENVIRONMENTS}/python-3.{minor}/bin/python3" for minor in range(9, 16) if ENVIRONMENTS)]
OLDEST_AND_NEWEST = sorted({*PYTHONS[1:2], PYTHONS[-1]})
EVERY_ROOT = {
    "holders:REGISTRY": "dict",
    "holders:Trainer.instances": "list",
    "holders:remember.<closure>.seen": "set",
    "holders:load.<cache>": "dict",
    "holders:collect.__defaults__[0]": "list",
    "holders.in_thread:backlog": "list",
    'holders.keep_everywhere:trainer.history["val"]': "list",
    "holders.keep_everywhere:trainer.by_user[*]": "list",
    "holders.keep_everywhere:slotted.recent": "deque",
    "holders.keep_everywhere:accumulator.<locals>.rows": "list",
    "holders.keep_everywhere:jobs.queue": "deque",
    "holders.keep_everywhere:simple": None,
    "holders.keep_everywhere:errors": "list",
    "holders.keep_everywhere:joined": "tuple",
    "holders.keep_everywhere:never._waiters": "deque",
}


def record_all(folder, commands, flags=(), **options):
    """At once, since they mostly sleep."""
    captures = [Capture(folder / f"{number}.memtide") for number in range(len(commands))]
    at_once(*[lambda pair=pair: pair[0].run(*pair[1], flags=flags, **options) for pair in zip(captures, commands)])
    return captures


def report_of(capture):
    return checked(capture.report(), at_survey=False)


def test_every_kind_of_root_on_every_version(tmp_path):
    for some in (PYTHONS[:4], PYTHONS[4:]):
        for python, capture in zip(
            some, record_all(tmp_path, [[python, JOB, "every_root"] for python in some]) if some else []
        ):
            holders = {holder["path"]: holder for holder in capture.report()["holders"]}
            linked = "SELECT path FROM v_holder_links JOIN v_stacks USING (stack) WHERE line IN (?, ?)"
            lines = marked(JOB.name, "BLOCK")[1], marked(JOB.name, "SET")[1]
            assert set(EVERY_ROOT) - set(holders) == set(), python
            assert set(EVERY_ROOT) - {path for (path,) in capture.query(linked, *lines)} == set(), python
            for path, kind in EVERY_ROOT.items():
                holder = holders[path]
                assert holder["type"] == (kind or holder["type"]), (python, path)
                assert holder["growth_items"] > 10, (python, path)
                size = 2 << 10 if "[*]" in path else 100 << 10
                assert holder["bytes"] / holder["items"] > 0.9 * size, (python, path)


def check_records(finding, link="reachable"):
    holder = finding["holder"]
    assert (holder["path"], holder["type"], holder["item_type"]) == ("holders.records:records", "list", "Record")
    assert holder["link"] == link
    assert "kept by the list `records` in records()" in finding["summary"]
    assert ("likely" in finding["summary"]) == (link == "likely")
    assert "`records`" in finding["advice"]


def test_the_real_holder_is_blamed_also_in_a_worker_whose_main_thread_waits(tmp_path):
    plain, worker = record_all(tmp_path, [[PYTHON, JOB, name] for name in ("records", "worker_while_joining")])
    for capture in (plain, worker):
        report = report_of(capture)
        check_records(only_cause(report, "leak"))
        assert "holders.records:scores" in [holder["path"] for holder in report["holders"]]
        assert report["python_types"][0]["type"] == "str"
        assert b"secret value  " not in capture.path.read_bytes()
    text = " ".join(memtide("report", plain.path).stdout.split())
    assert "Held by the list `records` in records()" in text
    assert "records:scores" not in text
    assert plain.value("SELECT count(*) FROM v_holder_lengths WHERE path LIKE '%:records'") > 5


@pytest.mark.parametrize("python", OLDEST_AND_NEWEST)
def test_holders_that_are_not_one_plain_container(tmp_path, python):
    expected = {
        "chain": ("holders.chain:state", "States in a chain", 500 << 10),
        "wrappers": ("holders.wrappers:callback", "functions in a chain", 500 << 10),
        "stream": ("holders.stream:log", "the BytesIO `log`", 1),
        "numbers": ("holders.numbers:values", "the array `values`", 8),
        "lists_in_dicts": ("holders.lists_in_dicts:seen[*][*]", "about", 10 << 10),
        "among_metrics": ('holders.among_metrics:history["outputs"]', "one more each step", 500 << 10),
        "preallocated": ("holders.preallocated:slots", "one more each step", 500 << 10),
        "many_inboxes": ("holders.many_inboxes:users[*].inbox", "about", 10 << 10),
        "after_the_last_line": ("holders:REGISTRY", "the dict `REGISTRY`", 500 << 10),
        "in_a_library": ('logging:Logger.manager.loggerDict["app"].handlers', "StreamHandlers", 500 << 10),
    }
    captures = record_all(tmp_path, [[python, JOB, name] for name in expected])
    for capture, (path, words, item_bytes) in zip(captures, expected.values()):
        leak = only_cause(report_of(capture), "leak")
        assert leak["holder"]["path"] == path
        assert words in leak["summary"]
        assert leak["holder"]["bytes"] == roughly(leak["holder"]["items"] * item_bytes)


def test_a_buffer_counts_while_realloc_moves_it(capture):
    preload = f'LD_PRELOAD="$LD_PRELOAD {PROGRAMS}/libslow_realloc.so" exec "$@"'
    capture.run("sh", "-c", preload, "sh", PYTHON, JOB, "numbers")
    report = report_of(capture)
    assert only_cause(report, "leak")["holder"]["path"] == "holders.numbers:values"
    falls = "SELECT time_s, lag(live) OVER (ORDER BY time_s) - live AS fall FROM v_snapshots"
    largest = capture.value(f"SELECT max(fall) FROM ({falls}) WHERE time_s < ?", report["range"]["to_s"])
    # The array's spare room is a sixteenth of it, and counts until a survey finds it untouched.
    assert largest < 8 * MIB


@pytest.mark.parametrize("python", OLDEST_AND_NEWEST)
def test_none_is_no_item(tmp_path, python):
    names = ("list_with_gaps", "deque_with_gaps", "dict_with_gaps", "ordered_set")
    *captures, late = record_all(tmp_path, [[python, JOB, name] for name in (*names, "filled_after_loading")])
    for capture, name in zip(captures, names):
        holder = only_cause(report_of(capture), "leak")["holder"]
        assert (holder["path"], holder["item_type"]) == (f"holders.{name}:results", "bytes")
        assert holder["bytes"] == roughly(holder["items"] * 500 << 10)
        assert capture.value("SELECT max(length) FROM v_holder_lengths WHERE path = ?", holder["path"]) <= 110
    assert 10 < late.value("SELECT max(length) FROM v_holder_lengths WHERE path LIKE '%:cache'") <= 110


def test_a_suspended_coroutines_variable_is_named_as_that_of_a_running_one(tmp_path):
    for capture in record_all(tmp_path, [[python, JOB, "mostly_suspended"] for python in {PYTHON, *OLDEST_AND_NEWEST}]):
        leak = only_cause(report_of(capture), "leak")
        assert leak["holder"]["path"] == "holders.serve:replies"
        assert "the list `replies` in serve()" in leak["summary"]


def test_a_function_that_is_sent_anew_for_each_task_keeps_its_variables_names(capture, tmp_path):
    """Dask and joblib unpickle the user's function for each task, with new code and globals."""
    (tmp_path / "task.py").write_text(
        "def task(store, sleep):\n    store.parts.append(b'x' * (1 << 20))\n    sleep(0.05)\n"
    )
    runner = """
import argparse, time
def serve(stores, sent):
    for _ in range(150):
        sent.append({})
        exec(compile(open("task.py").read(), "task.py", "exec"), sent[-1])
        sent[-1]["task"](stores[0][0][0][0][0][0], time.sleep)
serve([[[[[[argparse.Namespace(parts=[])]]]]]], [])
"""
    (tmp_path / "site-packages").mkdir()
    (tmp_path / "site-packages" / "runner.py").write_text(runner)
    capture.run(PYTHON, tmp_path / "site-packages" / "runner.py", cwd=tmp_path)
    assert only_cause(capture.report(), "leak")["holder"]["path"].endswith(".task:store.parts")


def test_a_read_only_attach_names_a_likely_holder(capture):
    with started(PYTHON, JOB, "records", env=environment(STEPS=140)) as job:
        assert memtide("attach", job.pid, "-o", capture.path).returncode == 0
    check_records(only_cause(report_of(capture), "leak"), "likely")


def test_neither_one_epochs_list_nor_a_list_beside_a_forgotten_malloc_is_blamed(tmp_path):
    commands = [[PYTHON, JOB, name] for name in ("lists_by_epoch", "forgotten_malloc")]
    epochs, capture = record_all(tmp_path, commands, env=environment(STEPS=150))
    assert only_cause(report_of(epochs), "leak")["holder"]["path"] == "holders.lists_by_epoch:epochs"
    leak = only_cause(report_of(capture), "leak")
    assert leak["holder"] is None
    assert "through ctypes or cffi" in leak["advice"]


def test_a_native_leak_has_no_holder_and_an_extensions_objects_have(tmp_path):
    library = PROGRAMS / "libnative_faults.so"
    lost, held = record_all(tmp_path, [[PYTHON, JOB, name, library] for name in ("native", "handles")])
    leak = only_cause(report_of(lost), "leak")
    assert leak["holder"] is None
    assert "lose_blocks in libnative_faults.so" in evidence(leak)
    assert "No growing Python container was found" in evidence(leak)
    assert only_cause(report_of(held), "leak")["holder"]["path"] == "holders.handles:streams"


@NEEDS_ENVIRONMENTS
def test_garbage_under_the_incremental_collector(tmp_path):
    """That of CPython 3.14.0 to 3.14.4."""
    names = ("cycles_while_off", "cycles_until_collected", "cycles_of_exceptions", "young_cycles")
    python = f"{ENVIRONMENTS}/python-3.14.0/bin/python3"
    off, *others = record_all(tmp_path, [[python, JOB, name] for name in names])
    assert "the collector is off" in only_cause(report_of(off), "uncollected_cycles")["summary"]
    for capture in others:
        assert {finding["kind"] for finding in causes(report_of(capture))} <= {"uncollected_cycles"}


@pytest.mark.parametrize("python", sorted({PYTHON, *OLDEST_AND_NEWEST}))
def test_garbage_that_waits_for_the_collector(tmp_path, python):
    names = ("cycles_while_off", "cycles_until_collected", "cycles_of_exceptions", "young_cycles")
    off, old, frames, young = record_all(tmp_path, [[python, JOB, name] for name in names])
    only_cause(report_of(frames), "uncollected_cycles")
    only_cause(report_of(young), "uncollected_cycles")
    for capture, reason in ((off, "the collector is off"), (old, "wait for the collector")):
        finding = only_cause(report_of(capture), "uncollected_cycles")
        assert (place(finding["site"]), finding["holder"]) == (marked(JOB.name, "BLOCK"), None)
        assert "cycles of Node objects" in finding["summary"]
        assert reason in finding["summary"]
    assert finding["bytes"] == roughly(20 * 6 * 600 << 10)
    assert 2 <= old.value("SELECT count(*) FROM v_full_collections") <= 7
    assert off.value("SELECT count(*) FROM v_full_collections") == 0


@pytest.mark.parametrize("python", OLDEST_AND_NEWEST)
def test_garbage_of_which_the_newest_objects_show_little(tmp_path, python):
    names = ("cycles_kept_natively", "tiny_cycles", "cycles_with_little_data", "cycles_behind_a_batch")
    alive, *unreachable = record_all(tmp_path, [[python, JOB, name] for name in names])
    only_cause(report_of(alive), "leak")
    for capture, kind in zip(unreachable, ("Loop", "Loop", "Job")):
        assert f"cycles of {kind} objects" in only_cause(report_of(capture), "uncollected_cycles")["summary"]


@pytest.mark.parametrize("name", ["cycles_while_busy", "cycles_until_a_slow_end"])
def test_garbage_is_found_at_each_look(tmp_path, name):
    for capture in record_all(tmp_path, [[python, JOB, name] for python in {PYTHON, *OLDEST_AND_NEWEST}]):
        only_cause(report_of(capture), "uncollected_cycles")
        assert capture.value("SELECT min(length) FROM holder_lengths") > 0


def test_no_census_without_growth_or_with_no_holders_but_one_on_request(capture, tmp_path):
    (off,) = record_all(tmp_path, [[PYTHON, JOB, "records"]], flags=["--no-holders"], env=environment(STEPS=60))
    assert off.value("SELECT count(*) FROM censuses") == 0
    with (
        job_of(PYTHON, JOB, "flat", env=environment(STEPS=2000)) as job,
        started(MEMTIDE, "attach", job.pid, "-o", capture.path) as recorder,
    ):
        recorder.stderr.readline()
        wait_until(lambda: capture.value("SELECT duration_s FROM v_run") > 3)
        assert capture.value("SELECT count(*) FROM censuses") == 0
        assert memtide("control", capture.path, "snapshot").returncode == 0
        wait_until(
            lambda: capture.query(
                "SELECT * FROM v_holder_lengths WHERE path = 'holders.flat:table' AND length = 100000"
            )
        )


def lengths_after_orders(capture, orders):
    """By expression. A census is taken after each order."""
    with job_of(PYTHON, JOB, "on_orders") as job, started(MEMTIDE, "attach", job.pid, "-o", capture.path) as recorder:
        recorder.stderr.readline()
        for taken, order in enumerate(orders):
            job.stdin.write(order + "\n")
            assert job.stdout.readline() == "done\n"
            capture.wait_for_more()
            assert memtide("control", capture.path, "snapshot").returncode == 0
            wait_until(lambda taken=taken: capture.value("SELECT count(*) FROM censuses") > taken)
        capture.wait_for_more()
        recorder.send_signal(signal.SIGINT)
        errors = recorder.communicate(timeout=120)[1]
        assert recorder.returncode == 0, errors
    lengths = {}
    for path, length in capture.query("SELECT path, length FROM v_holder_lengths ORDER BY time_s"):
        lengths.setdefault(path.split(":")[1], []).append(length)
    return lengths


def test_a_walk_that_misses_a_holder_loses_none_of_its_history(capture):
    assert lengths_after_orders(capture, ["grow", "rest", "grow"])["joined"] == [10, 20]


def test_a_walk_that_misses_many_alike_does_not_lower_their_sum(capture):
    sums = lengths_after_orders(capture, ["grow"] * 5 + ["rest", "grow"])["by_user[*]"]
    assert sums == sorted(sums)
    assert sums[-1] >= 5 * 40 * 10


def test_a_heap_that_changes_while_it_is_read(tmp_path):
    for capture in record_all(tmp_path, [[python, JOB, "churning"] for python in OLDEST_AND_NEWEST]):
        report = capture.report()
        assert report["complete"]
        assert all(holder["items"] < 1e7 for holder in report["holders"])
        assert "uncollected_cycles" not in [finding["kind"] for finding in report["findings"]]


def test_a_comparison_shows_the_holder_that_is_gone(tmp_path):
    leaky, healthy = record_all(tmp_path, [[PYTHON, JOB, name] for name in ("records", "flat")])
    text = " ".join(memtide("compare", leaky.path, healthy.path).stdout.split())
    assert "(in `records`) is gone" in text
    assert "- holders.records:records (list)" in text


@NEEDS_ENVIRONMENTS
def test_what_tensors_and_arrays_keep_is_told(tmp_path):
    python = Path(ENVIRONMENTS) / "torch" / "bin" / "python"
    names = ("running_sum", "tensor_views", "array_views", "frames")
    captures = record_all(tmp_path, [[python, SOURCES / "torch_holders.py", name] for name in names])
    total, tensors, arrays, frames = (causes(report_of(capture))[0] for capture in captures)
    assert (total["holder"]["path"], total["holder"]["has_graph"]) == ("torch_holders.running_sum:total", True)
    assert "deep in its autograd graph" in total["summary"]
    for finding in (tensors, arrays):
        holder = finding["holder"]
        assert (holder["path"].split(":")[1], holder["pins_larger_base"], holder["link"]) == (
            "firsts",
            True,
            "reachable",
        )
        assert "much larger base" in finding["summary"]
    (harmless,) = [each for each in captures[2].report()["holders"] if each["path"].endswith("harmless")]
    assert not harmless["pins_larger_base"]
    assert harmless["bytes"] < MIB
    assert (frames["holder"]["path"], frames["holder"]["type"]) == ("torch_holders.frames:table", "DataFrame")


@NEEDS_ENVIRONMENTS
def test_a_kept_model_holds_its_gradients_too(capture):
    capture.run(Path(ENVIRONMENTS) / "torch" / "bin" / "python", SOURCES / "torch_holders.py", "trained_models")
    assert only_cause(report_of(capture), "leak")["holder"]["path"] == "torch_holders.trained_models:models"


@NEEDS_ENVIRONMENTS
@pytest.mark.parametrize("python", [PYTHON, f"{ENVIRONMENTS}/torch/bin/python"])
def test_a_hidden_state_a_workers_dataset_and_tensors_on_a_device(tmp_path, python):
    env = environment(LD_LIBRARY_PATH=PROGRAMS / "nvml", NVML_STAND_IN_STATE=tmp_path / "gpu")
    state, worker, device = (Capture(tmp_path / f"{name}.memtide") for name in ("state", "worker", "device"))
    at_once(
        lambda: state.run(python, SOURCES / "torch_holders.py", "hidden_state"),
        lambda: worker.run(python, SOURCES / "torch_holders.py", "in_a_worker"),
        lambda: device.run(python, SOURCES / "torch_holders.py", "on_a_device", env=env),
    )
    holder = causes(report_of(state))[0]["holder"]
    assert (holder["path"], holder["has_graph"]) == ("torch_holders.hidden_state:cell.state", True)
    assert causes(report_of(worker))[0]["holder"]["path"].endswith((":dataset.cache", ":self.cache"))
    holder = only_cause(report_of(device), "gpu")["holder"]
    assert (holder["path"], holder["on_gpu"], holder["link"]) == ("torch_holders.on_a_device:outputs", True, "likely")


@NEEDS_ENVIRONMENTS
def test_a_leak_in_a_notebook_is_traced_to_its_variable_and_its_cell(capture, tmp_path):
    folder = Path(ENVIRONMENTS) / "notebook" / "bin"
    loop = "for _ in range(120):\n    history.append(b'x' * (1 << 20))\n    time.sleep(0.05)"
    cells = ["import time\nhistory = []", "2 + 2", loop, *["time.sleep(0.2)\n[b'x' * (3 << 20)]"] * 15]
    env = environment(PATH=f"{folder}:{os.environ['PATH']}", HOME=tmp_path)
    with (
        started(folder / "python", SOURCES / "run_cells.py", *cells, env=env, cwd=tmp_path) as client,
        injected(capture, int(client.stdout.readline())),
    ):
        client.communicate("\n")
    report = capture.report("--from", 0, "--to", 5.5)
    leak = causes(report)[0]
    assert (place(leak["site"]), leak["site"]["source"].strip()) == (("In[3]", 2), "history.append(b'x' * (1 << 20))")
    assert (leak["holder"]["path"], leak["holder"]["link"]) == ("__main__:history", "reachable")
    assert "__main__:Out" in [holder["path"] for holder in capture.report("--at", "end")["holders"]]
