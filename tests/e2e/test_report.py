"""`memtide report`, the SQL views, and captures that are old or broken."""

import contextlib
import random
import re
import shutil
import sqlite3
import subprocess

import pytest
from support import FIXTURES, MIB, PYTHON, SOURCES, TESTS, Capture, environment, memtide

DEMO = TESTS.parent / "resources" / "demo" / "image_service.py"
COPY = "response[:THUMBNAIL_BYTES]"
GUILTY = f"thumbnail = {COPY}"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """Its source is deleted, as if the capture had been taken to another machine."""
    folder = tmp_path_factory.mktemp("demo")
    script = shutil.copy(DEMO, folder)
    capture = Capture(folder / "demo.memtide")
    capture.run(
        PYTHON, script, 100, flags=["--keep-output"], env=environment(API_TOKEN="hunter2-secret", MALLOC_ARENA_MAX=2)
    )
    (folder / DEMO.name).unlink()
    return capture


@pytest.fixture(params=["fresh", *FIXTURES], ids=str)
def any_format(request, demo):
    return demo if request.param == "fresh" else Capture(request.param)


def altered(demo, tmp_path, script):
    path = shutil.copy(demo.path, tmp_path / "altered.memtide")
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def refusal(*arguments):
    result = memtide(*arguments)
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    return line


def test_json_follows_the_contract(any_format):
    report = any_format.report()
    assert (report["format"], report["complete"], report["exit"]) == (
        1,
        True,
        {"code": 0, "signal": None, "oom": False},
    )
    assert 0 < report["range"]["from_s"] < report["range"]["to_s"] < report["duration_s"]
    assert report["peak_bytes"] >= report["footprint"]["bytes"] > report["footprint"]["growth_bytes"] > 10 * MIB
    root, *workers = report["processes"]
    assert [worker["parent"] for worker in workers] == [root["pid"]] * 2
    assert root["peak_rss_bytes"] > 40 * MIB
    assert {"ledger", "verdict", "findings", "gpus", "notices"} <= set(report)
    growths = [site["growth_bytes"] for site in report["sites"]]
    assert growths == sorted(growths, reverse=True)
    top = report["sites"][0]
    assert (top["function"], top["source"].split(" = ")[1]) == ("Gallery.serve", COPY)
    assert top["bytes"] >= top["growth_bytes"] > top["error_bytes"] > 0
    assert top["blocks"] >= top["bytes"] / MIB - 2
    assert top["stack"][0] == {key: top[key] for key in ("function", "file", "line", "library", "language")}


def test_views_read_without_memtide(any_format):
    documented = set(re.findall(r"`(v_\w+)`", (TESTS.parent / "docs" / "capture-format.md").read_text()))
    views = {name for (name,) in any_format.query("SELECT name FROM sqlite_master WHERE type = 'view'")}
    assert views <= documented
    for view in views:
        assert (
            any_format.query(f"SELECT * FROM {view}")
            or "gpu" in view
            or view in ("v_notices", "v_listings", "v_full_collections")
        )
    function, source = any_format.query("SELECT function, source FROM v_top_sites ORDER BY bytes DESC")[0]
    assert (function, source.split(" = ")[1]) == ("Gallery.serve", COPY)
    sizes = "SELECT from_bytes FROM v_block_sizes JOIN v_stacks USING (stack) WHERE function = 'Gallery.serve'"
    assert (MIB,) in any_format.query(sizes)
    assert any_format.query("PRAGMA integrity_check") == [("ok",)]


def test_every_format_has_a_fixture(demo):
    formats = [Capture(path).value("PRAGMA user_version") for path in FIXTURES]
    assert formats == list(range(4, demo.value("PRAGMA user_version") + 1))


def test_text_shows_sites_with_their_source(demo):
    text = memtide("report", demo.path, "--top", 2, "--sort", "live").stdout
    assert (
        re.search(r"#1: \S+image_service.py:\d+ in Gallery.serve .*\n +size=.* MiB.*\(\+.*count=.*\n +> (.*)", text)[1]
        == GUILTY
    )
    assert "#2: " in text
    assert "#3: " not in text
    assert "gallery.serve(requests.recv(), frame)" in memtide("report", demo.path, "--group-by", "stack").stdout


def test_given_times_are_exact_and_every_grouping_adds_up(demo):
    totals = set()
    for grouping in ("line", "function", "file", "library", "stack"):
        report = demo.report("--from", "0.4s", "--to", "1200ms", "--group-by", grouping, "--top", 10000)
        assert report["range"] == {"from_s": 0.4, "to_s": 1.2}
        totals |= {sum(site["growth_bytes"] for site in report["sites"]), report["tracked"]["growth_bytes"]}
    assert len(totals) == 1


def test_the_end_can_be_named_as_it_is_printed(demo):
    printed = memtide("report", demo.path).stdout.splitlines()[1].split(",")[0]
    duration = demo.report()["duration_s"]
    assert demo.report("--at", printed)["range"]["to_s"] == pytest.approx(duration, abs=0.05)
    assert demo.report("--at", "end")["range"] == {"from_s": duration, "to_s": duration}


def test_a_peak_that_passes_is_pointed_out(capture):
    script = "import time\ntime.sleep(1.2)\nheld = b'x' * (200 << 20)\ndel held\ntime.sleep(2.6)"
    # It is a finding if a reading of the footprint happens to meet it.
    assert re.search(
        r"(freed again:\n.* MiB  |Spike: .* with what )<string>:3", capture.run(PYTHON, "-c", script).stderr
    )
    assert "--sort peak" in memtide("report", capture.path).stdout


def test_the_environment_is_not_stored_and_source_can_be_left_out(demo, capture):
    assert b"hunter2-secret" not in demo.path.read_bytes()
    assert "MALLOC_ARENA_MAX=2\n" in demo.value("SELECT allocator_settings FROM v_run")
    capture.run(PYTHON, DEMO, 20, flags=["--no-source"])
    assert b"THUMBNAIL_BYTES" not in capture.path.read_bytes()
    assert capture.report()["sites"][0]["function"] == "Gallery.serve"


def test_text_from_the_job_never_reaches_the_terminal_raw(capture, tmp_path):
    script = tmp_path / "a\x1b[31m'\udce9\n.py"
    # It grows all along, so that the line shows whichever range the summary covers.
    line = "kept.append(b'x' * (2 << 20))  # \x1b]0;title\x07 \x9b2J"
    script.write_text(f"import os, time\nkept = []\nfor _ in range(30):\n time.sleep(0.03)\n {line}\nos._exit(0)")
    outputs = [capture.run(PYTHON, script).stderr]
    outputs += [memtide("report", capture.path, *flags).stdout for flags in ([], ["--json"], ["--group-by", "stack"])]
    for output in outputs:
        assert "title" in output
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", output)
    assert capture.query("SELECT * FROM v_frames")


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--from", "soon"], "not a time"),
        (["--from", "1h"], "past the end"),
        (["--from", "1", "--to", "0.5"], "ends before it starts"),
        (["--top", "-3"], "whole number"),
        (["--pid", "1"], "no process"),
        (["--sort", "size"], "growth|live|peak|allocated"),
        (["--at", "1", "--to", "2"], "excludes"),
    ],
)
def test_bad_arguments_get_one_line(demo, flags, reason):
    assert reason in refusal("report", demo.path, *flags)


def test_attaching_to_nothing_gets_one_line(tmp_path):
    assert "no running process" in refusal("attach", 2**22 + 1, "-o", tmp_path / "run.memtide")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["report", "open"])
def test_bad_files_get_one_line(demo, tmp_path, command):
    def written(content):
        (tmp_path / "bad").write_bytes(content)
        return tmp_path / "bad"

    whole = demo.path.read_bytes()
    assert "does not exist" in refusal(command, tmp_path / "missing")
    # What is no capture, `open` tries to import.
    assert ("is a folder" if command == "report" else "has no file in a format") in refusal(command, tmp_path)
    assert "is empty" in refusal(command, written(b""))
    assert "is truncated" in refusal(command, written(whole[: len(whole) // 2]))
    foreign = "not a memtide capture" if command == "report" else "no format that memtide knows"
    assert foreign in refusal(command, written(b"name,colour\n" * 100))
    assert "not a memtide capture" in refusal(command, altered(demo, tmp_path, "PRAGMA application_id = 0"))
    assert "upgrade memtide" in refusal(command, altered(demo, tmp_path, "PRAGMA user_version = 999"))


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE frames",
        "DELETE FROM run",
        "UPDATE stacks SET site = 1 << 30",
        "UPDATE stacks SET id = 1 << 40 WHERE id = 1",
        "UPDATE track_changes SET data = x'00ffffffff0f'",
        "UPDATE stack_paths SET frames = '[99999999]'",
    ],
)
def test_damaged_tables_get_one_line(demo, tmp_path, damage):
    assert "is damaged" in refusal("report", altered(demo, tmp_path, damage), "--json")


def test_flipped_bytes_never_crash(tmp_path):
    whole = FIXTURES[0].read_bytes()
    choices = random.Random(5)
    codes = set()
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[choices.randrange(100, len(whole))] = choices.randrange(256)
        (tmp_path / "damaged").write_bytes(damaged)
        codes.add(memtide("report", tmp_path / "damaged", "--json", timeout=60).returncode)
    assert codes == {0, 2}


def test_wrong_values_never_crash(tmp_path):
    damaged, codes = tmp_path / "damaged", set()
    for seed in range(400):
        # Few wrong values make a capture unreadable, so the search goes on until one has.
        if seed >= 60 and codes == {0, 2}:
            break
        done = subprocess.check_output([PYTHON, SOURCES / "damage.py", FIXTURES[-1], damaged, str(seed)])
        for words in (["report", damaged], ["compare", FIXTURES[-1], damaged]):
            result = memtide(*words, timeout=60)
            assert result.returncode == 0 or str(damaged) in result.stderr, done
            codes.add(result.returncode)
    assert codes == {0, 2}
