"""`memtide compare`, and sites that are hidden or filtered."""

import json
import shutil

import pytest
from faults import at_once
from support import MIB, PYTHON, TESTS, Capture, environment, memtide

JOB = """\
import collections, time, memtide, shelf
{head}
table = b"t" * (40 << 20)
stock = shelf.fill()
for step in range(100):
    kept.append(b"x" * ({size} << 20))
    memtide.step()
    time.sleep(0.05)
"""


def prepare(folder, release, head, size=2, flags=()):
    packages = folder / "venv" / "site-packages"
    (packages / f"shelf-{release}.dist-info").mkdir(parents=True)
    (packages / "shelf").mkdir()
    (packages / "shelf" / "__init__.py").write_text("def fill():\n    return b's' * (20 << 20)\n")
    (folder / "job.py").write_text(JOB.format(head=head, size=size))
    capture = Capture(folder / "run.memtide")

    def record():
        capture.run(PYTHON, "job.py", flags=flags, cwd=folder, env=environment(PYTHONPATH=packages))
        return capture.path

    return record


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    calls = {
        "leaky": prepare(folder / "leaky", "1.0", "kept = []"),
        "fixed": prepare(folder / "fixed", "2.0", "# Bounded.\n\nkept = collections.deque(maxlen=2)"),
        "slower": prepare(folder / "slower", "1.0", "kept = []", size=1),
        "counters": prepare(folder / "counters", "1.0", "kept = []", flags=["--no-stacks"]),
    }
    return dict(zip(calls, at_once(*calls.values())))


def compared(before, after, *flags, **options):
    result = memtide("compare", before, after, "--json", *flags, **options)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_fix_is_seen_although_the_code_has_moved(runs):
    result = compared(runs["leaky"], runs["fixed"], "--top", 100)
    assert result["summary"].startswith("The leak at job.py:6 (in `kept`) is gone; peak fell ")
    before, after = result["before"], result["after"]
    assert (before["verdict"], after["verdict"]) == ("growing", "stable")
    assert before["peak_bytes"] > after["peak_bytes"] + 150 * MIB
    assert before["bytes_per_s"] > 10 * abs(after["bytes_per_s"])
    assert result["ledger"]["python_objects"]["change_bytes"] < -150 * MIB
    assert sum(row["change_bytes"] for row in result["ledger"].values()) == result["footprint"]["change_bytes"]

    leak, *others = result["sites"]
    assert (leak["line"], leak["before_site"]["line"], leak["significant"]) == (8, 6, True)
    assert leak["change_bytes"] == leak["after_bytes"] - leak["before_bytes"] < -150 * MIB
    steady = [site for site in others if site["after_bytes"] > 15 * MIB]
    assert sorted((site["line"], site["significant"]) for site in steady) == [(5, False), (6, False)]
    sizes = [abs(site["change_bytes"]) for site in result["sites"]]
    assert sizes == sorted(sizes, reverse=True)
    assert {"what": "shelf", "kind": "library", "before": "1.0", "after": "2.0"} in result["differences"]

    text = memtide("compare", runs["leaky"], runs["fixed"]).stdout
    assert text.startswith(result["summary"])
    assert "job.py:8 (was job.py:6)" in text


def test_the_sentence_tells_new_slower_and_unchanged(runs):
    assert compared(runs["fixed"], runs["leaky"])["summary"].startswith(
        "The leak at job.py:6 (in `kept`) is new; peak is "
    )
    assert " slowed from " in compared(runs["leaky"], runs["slower"])["summary"]
    same = compared(runs["leaky"], runs["leaky"])
    assert same["summary"] == "The leak at job.py:6 (in `kept`) is still there; peak is about the same."
    assert (same["differences"], {site["change_bytes"] for site in same["sites"]}) == ([], {0})


def test_a_run_that_cannot_show_a_leak_does_not_clear_it(runs, capture):
    blind = compared(runs["leaky"], runs["counters"])
    assert "gone" not in blind["summary"]
    assert blind["sites"] == []
    assert "no stacks" in blind["notices"][0]
    capture.run("true")
    assert compared(runs["leaky"], capture.path)["summary"].startswith("The later run is too short to show the leak")


def test_moment_grouping_and_filter_can_be_chosen(runs):
    pair = runs["leaky"], runs["fixed"]
    early = compared(*pair, "--at", "2s")
    assert early["before"]["at_s"] == early["after"]["at_s"] == 2
    (table,) = compared(*pair, "--filter", "table = ")["sites"]
    assert table["line"] == 5
    libraries = compared(*pair, "--group-by", "library", "--top", 100)["sites"]
    (shelf,) = [site for site in libraries if site["library"] == "shelf (Python)"]
    assert shelf["before_bytes"] == shelf["after_bytes"] >= 20 * MIB


def test_an_older_format_compares_and_a_bad_file_is_named(runs, tmp_path):
    older = compared(runs["leaky"], TESTS / "fixtures" / "format-4.memtide")
    assert "Gallery.serve" in [site["function"] for site in older["sites"] if site["after_bytes"] > MIB]
    notes = shutil.copy(__file__, tmp_path / "notes")
    result = memtide("compare", runs["leaky"], notes)
    assert (result.returncode, result.stdout) == (2, "")
    assert str(notes) in result.stderr


def test_a_hidden_site_is_left_out_and_said_to_be(runs, tmp_path):
    (tmp_path / "hidden").write_text('job.py:99 | <module> | kept.append(b"x" * (2 << 20))\n')
    env = environment(MEMTIDE_SUPPRESSIONS=tmp_path / "hidden")
    report = json.loads(memtide("report", runs["leaky"], "--json", env=env).stdout)
    assert not any("kept.append" in (site["source"] or "") for site in report["sites"])
    assert not any(finding["site"] for finding in report["findings"] if finding["kind"] == "leak")
    assert any("idden" in notice for notice in report["notices"])
    assert "kept.append" in memtide("report", runs["leaky"], "--show-hidden", env=env).stdout
    assert compared(runs["leaky"], runs["fixed"], env=env)["sites"][0]["change_bytes"] > -20 * MIB
    assert "hidden" in compared(runs["leaky"], runs["leaky"], env=env)["summary"]
