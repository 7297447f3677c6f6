"""Steps, epochs, phases and the roles of processes, found with no flags."""

import json
import socket
import time
import urllib.request
from pathlib import Path

import pytest
from faults import at_once, causes, only_cause, roughly
from support import ENVIRONMENTS, MEMTIDE, MIB, PYTHON, SOURCES, Capture, environment, memtide, started

JOB = SOURCES / "loops.py"
FRAMEWORKS = SOURCES / "framework_loops.py"
FRAMEWORK_PYTHON = Path(ENVIRONMENTS or "", "frameworks", "bin", "python")
NEEDS_ENVIRONMENTS = pytest.mark.skipif(not ENVIRONMENTS, reason="needs .ci/environments")
FORMS = [
    "over_a_range",
    "over_a_list",
    "over_a_dict",
    "over_a_set",
    "enumerated",
    "zipped",
    "counted",
    "over_a_generator",
    "while_counting",
    "while_counting_in_an_attribute",
    "in_a_coroutine",
    "with_quick_inner_loops",
]


def record_all(folder, python, job, names, **options):
    captures = [Capture(folder / f"{name}.memtide") for name in names]
    at_once(*[lambda pair=pair: pair[0].run(python, job, pair[1], **options) for pair in zip(captures, names)])
    return captures


def by_name(rows):
    return {row["name"]: row for row in rows}


def test_every_form_of_loop_is_counted(tmp_path, python):
    captures = record_all(tmp_path, python, JOB, FORMS, flags=["--no-stacks"], env=environment(PASSES=60))
    for name, capture in zip(FORMS, captures):
        ((_, passes),) = capture.query(
            "SELECT loop, max(count) - min(count) FROM v_loop_counts JOIN v_loops USING (image, loop) "
            "WHERE file = ? GROUP BY loop",
            str(JOB),
        )
        assert passes == roughly(60), name


def test_a_finding_has_its_rate_per_step_only_if_a_counter_can_be_trusted(tmp_path):
    names = ["over_a_list", "with_quick_inner_loops", "in_a_coroutine", "while_counting_nothing"]
    *counted, uncounted = record_all(tmp_path, PYTHON, JOB, names)
    for name, capture in zip(names, counted):
        report = capture.report()
        leak = only_cause(report, "leak")
        assert (leak["bytes_per_step"], leak["loop"]["unit"]) == (roughly(1e6), "step"), name
        assert leak["loop"] == report["loop"]
    leak = only_cause(uncounted.report(), "leak")
    assert (leak["bytes_per_step"], leak["loop"]) == (None, None)
    assert memtide("check", counted[0].path, "--max-growth", "700KB/step").returncode == 1
    assert memtide("check", counted[0].path, "--max-growth", "1400KB/step").returncode == 0
    assert memtide("check", uncounted.path, "--max-growth", "1400KB/step").returncode == 2


def test_a_short_loop_beneath_a_stack_that_is_costly_to_read_has_its_rate(capture, tmp_path):
    # Each of the callers is looked up among all the loops of its file.
    unused = "def unused():\n" + "    for each in (1, 2): print(each)\n" * 9000
    layers = 100
    callers = "".join(f"def layer{layer}(): layer{layer + 1}()\n" for layer in range(layers))
    (tmp_path / "job.py").write_text(
        f"import time\nkept = []\n{unused}{callers}def layer{layers}():\n    time.sleep(2)\n    for _ in range(100):\n"
        "        kept.append(b'x' * 10**6)\n        time.sleep(0.05)\nlayer0()\n"
    )
    capture.run(PYTHON, tmp_path / "job.py")
    assert only_cause(capture.report(), "leak")["bytes_per_step"] == pytest.approx(1e6, rel=0.1)


def test_a_read_only_attach_finds_the_steps(capture):
    with started(PYTHON, JOB, "over_a_range", env=environment(PASSES=140)) as job:
        assert memtide("attach", job.pid, "-o", capture.path).returncode == 0
    assert only_cause(capture.report(), "leak")["bytes_per_step"] == roughly(1e6)


def test_what_the_user_gives_comes_first_and_the_search_can_be_turned_off(tmp_path):
    program = tmp_path / "job.py"
    program.write_text(
        "import memtide, time\nkept = []\nfor number in range(100):\n"
        "    with memtide.phase('mine'):\n        kept.append(b'x' * 10**6)\n        time.sleep(0.05)\n"
        "    if number % 2:\n        memtide.step()\n"
    )
    given, off = Capture(tmp_path / "given"), Capture(tmp_path / "off")
    at_once(lambda: given.run(PYTHON, program), lambda: off.run(PYTHON, JOB, "over_a_list", flags=["--no-loops"]))
    report = given.report()
    assert (only_cause(report, "leak")["bytes_per_step"], report["loop"]) == (roughly(2e6), None)
    assert [(row["name"], row["count"]) for row in report["phases"]] == [("mine", 100)]
    assert off.query("SELECT * FROM v_loops") == off.query("SELECT * FROM v_phases") == []


@pytest.fixture(scope="module")
def epochs(tmp_path_factory):
    return record_all(tmp_path_factory.mktemp("epochs"), PYTHON, JOB, ["epochs", "once_an_epoch"])


def test_a_leak_is_placed_in_its_phase_and_its_own_loop(epochs):
    leak = only_cause(epochs[0].report(), "leak")
    assert (leak["phase"], leak["loop"]["function"]) == ("validate", "validate")
    assert (leak["bytes_per_step"], leak["bytes_per_mark"]) == (roughly(1e6), roughly(1e7))
    assert " per epoch" in leak["summary"]
    leak = only_cause(epochs[1].report(), "leak")
    assert (leak["loop"]["unit"], leak["bytes_per_step"]) == ("epoch", roughly(4e6))
    assert "per step" not in leak["summary"]


def test_the_tables_of_phases_and_epochs(epochs):
    report = epochs[0].report()
    phases = by_name(report["phases"])
    assert [phases[name]["count"] for name in ("train", "validate")] == [6, 6]
    assert phases["validate"]["growth_bytes"] == roughly(6e7)
    assert phases["validate"]["peak_bytes"] == pytest.approx(report["peak_bytes"], rel=0.05)
    assert [row["name"] for row in report["epochs"]] == [f"epoch {number}" for number in range(6)]
    assert sum(row["growth_bytes"] for row in report["epochs"][1:5]) == roughly(4e7)
    for form in ([], ["--markdown"]):
        text = memtide("report", epochs[0].path, *form).stdout
        assert "validate" in text
        assert "epoch 5" in text


def test_a_range_and_a_comparison_by_name(epochs):
    capture = epochs[0]
    whole = capture.report()
    second, fourth = (by_name(whole["epochs"])[f"epoch {number}"]["range"] for number in (1, 3))
    report = capture.report("--from", "epoch 1", "--to", "epoch 3")
    assert report["range"] == {"from_s": second["from_s"], "to_s": fourth["to_s"]}
    assert report["sites"][0]["growth_bytes"] == roughly(3e7)
    assert second["from_s"] < capture.report("--from", "validate:2")["range"]["from_s"] < second["to_s"]
    assert second["from_s"] < capture.report("--at", "step 15")["range"]["to_s"] < fourth["to_s"]
    refusal = memtide("report", capture.path, "--from", "testing")
    assert (refusal.returncode, "'validate'" in refusal.stderr) == (2, True)

    change = json.loads(memtide("compare", capture.path, "--from", "epoch 1", "--to", "epoch 3", "--json").stdout)
    assert (change["before"]["at_s"], change["after"]["at_s"]) == (second["to_s"], fourth["to_s"])
    assert change["sites"][0]["change_bytes"] == roughly(2e7)
    assert memtide("compare", capture.path).returncode == 2
    both = json.loads(memtide("compare", capture.path, epochs[1].path, "--at", "epoch 3", "--json").stdout)
    assert both["after"]["at_s"] == by_name(epochs[1].report()["epochs"])["epoch 3"]["range"]["to_s"]
    assert [row["name"] for row in both["epochs"]] == [f"epoch {number}" for number in range(6)]


def test_slow_imports_with_a_pause_are_not_judged(capture, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import time\nearly = b'x' * 10**7\ntime.sleep(4)\nlate = []\n"
        "[(late.append(b'x' * 10**6), time.sleep(0.5)) for _ in range(40)]\n"
    )
    (tmp_path / "job.py").write_text(
        "import slow, time\nkept = []\nfor _ in range(80):\n    kept.append(b'x' * 10**6)\n    time.sleep(0.05)\n"
    )
    capture.run(PYTHON, tmp_path / "job.py")
    assert only_cause(capture.report(), "leak")["site"]["line"] == 4


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    captures = {method: Capture(folder / method) for method in ("fork", "spawn")}
    at_once(*[lambda pair=pair: pair[1].run(PYTHON, JOB, "pools", pair[0]) for pair in captures.items()])
    return captures


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_are_one_group_with_their_size_explained(pools, method):
    report = pools[method].report()
    workers = by_name(report["process_groups"])["pool workers"]
    assert (len(workers["pids"]), workers["at_a_time"], workers["forked"]) == (4, 2, method == "fork")
    assert 38 * MIB < workers["private_bytes"] < 65 * MIB
    assert (workers["shared_bytes"] > 190 * MIB) == (method == "fork")
    assert ("with its parent" if method == "fork" else "not forked") in workers["explanation"]
    assert [group["role"] for group in report["process_groups"] if group is not workers] == (
        ["main"] if method == "fork" else ["main", "helper"]
    )
    assert [each["pid"] for each in pools[method].report("--role", "pool_worker")["processes"]] == workers["pids"]
    assert "pool workers (4, 2 at a time), each" in memtide("report", pools[method].path).stdout


def test_a_parent_does_not_shrink_at_a_fork(pools):
    capture = pools["fork"]
    parent, *children = capture.report()["processes"]
    levels = capture.query(
        "SELECT footprint FROM v_ledger_samples WHERE pid = ? AND time_s BETWEEN ? AND ?",
        parent["pid"],
        children[0]["started_s"],
        children[-1]["ended_s"],
    )
    assert min(levels)[0] > 195 * MIB
    assert capture.report("--pid", children[0]["pid"])["peak_bytes"] < 65 * MIB


@NEEDS_ENVIRONMENTS
@pytest.mark.parametrize(
    ("name", "unit", "phase", "epoch_count"),
    [
        ("tqdm_around", "step", "work", 0),
        ("tqdm_by_hand", "step", "work", 0),
        ("data_loader", "step", "data_loader", 4),
        ("lightning", "step", "validation", 6),
        ("hugging_face", "step", "training", 4),
        ("keras", "step", "training", 4),
        ("optuna", "trial", "objective", None),
        ("fastapi", "request", "upload", 0),
    ],
)
def test_a_real_framework(capture, tmp_path, name, unit, phase, epoch_count):
    capture.run(FRAMEWORK_PYTHON, FRAMEWORKS, name, cwd=tmp_path, env=environment(OMP_NUM_THREADS=1, HF_HUB_OFFLINE=1))
    report = capture.report()
    leak = causes(report)[0]
    assert (leak["bytes_per_step"], leak["loop"]["unit"], leak["phase"]) == (roughly(1e6), unit, phase)
    assert epoch_count in (None, len(report["epochs"]))
    if name == "data_loader":
        workers = by_name(report["process_groups"])["loader workers"]
        assert (len(workers["pids"]), workers["at_a_time"]) == (8, 2)


@NEEDS_ENVIRONMENTS
def test_the_endpoint_and_the_workers_of_gunicorn(capture):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    server = ["-m", "gunicorn", "--chdir", SOURCES, "-b", address, "-w", 2, "framework_loops:flask_app()"]
    with capture.running(FRAMEWORK_PYTHON, "-B", *server, env=environment(HOME=capture.path.parent)) as run:
        next(line for line in run.stderr if "Listening" in line)
        for _ in range(120):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://{address}/upload").close()
            time.sleep(0.05)
        run.terminate()
        run.communicate(timeout=120)
    report = capture.report()
    leak = causes(report)[0]
    assert (leak["phase"], leak["bytes_per_step"]) == ("upload", None)
    assert len(by_name(report["process_groups"])["server workers"]["pids"]) == 2


def test_the_test_that_leaks_is_named(capture, tmp_path):
    (tmp_path / "test_job.py").write_text(
        "import time, pytest\nkept = []\n"
        "@pytest.mark.parametrize('case', range(100))\n"
        "def test_keeps(case):\n    kept.append(b'x' * 10**6)\n    time.sleep(0.05)\n"
        "def test_waits():\n    time.sleep(0.8)\n"
    )
    capture.run(PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider", cwd=tmp_path)
    report = capture.report()
    leak = causes(report)[0]
    assert (leak["phase"], leak["loop"]["unit"], leak["bytes_per_step"]) == ("test_keeps", "test", roughly(1e6))
    assert "test_waits" in by_name(report["phases"])


@NEEDS_ENVIRONMENTS
def test_the_cells_of_a_notebook_under_a_read_only_attach(capture, tmp_path):
    folder = Path(ENVIRONMENTS) / "notebook" / "bin"
    cells = [
        "import time\nkept = []\ndef fill():\n    for _ in range(120):\n        kept.append(b'x' * 10**6)\n"
        "        time.sleep(0.05)",
        "time.sleep(1.5)",
        "fill()",
    ]
    env = environment(PATH=f"{folder}:/usr/bin:/bin", HOME=tmp_path)
    with (
        started(folder / "python", SOURCES / "run_cells.py", *cells, env=env, cwd=tmp_path) as client,
        started(MEMTIDE, "attach", client.stdout.readline().strip(), "-o", capture.path) as recorder,
    ):
        recorder.stderr.readline()
        client.communicate("\n")
        recorder.communicate(timeout=120)
    report = capture.report("--from", "In[3]", "--to", "In[3]")
    assert by_name(report["phases"])["In[3]"]["growth_bytes"] == roughly(1.2e8)
    leak = only_cause(report, "leak")
    assert (leak["phase"], leak["loop"]["file"], leak["bytes_per_step"]) == ("In[3]", "In[1]", roughly(1e6))
