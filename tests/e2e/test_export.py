import contextlib
import csv
import io
import json
import re
import shutil
import sqlite3
import subprocess
import xml.etree.ElementTree as ET

import pytest
from support import ENVIRONMENTS, TESTS, Capture, environment, memtide

DEMO = Capture(TESTS / "fixtures" / "format-4.memtide")
TRICK = '=cmd|"/c calc"!A1;\n\x1b[2J<img src=x> @owner #12 ``` | 7'


def export(capture, *flags):
    result = memtide("export", capture.path, "--format", *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def tricky(capture):
    shutil.copyfile(DEMO.path, capture.path)
    with contextlib.closing(sqlite3.connect(capture.path)) as database, database:
        database.execute("UPDATE names SET text = ? || id", [TRICK])
        for table, column in [("source_lines", "text"), ("run", "command"), ("images", "command"), ("holders", "type")]:
            database.execute(f"UPDATE {table} SET {column} = ?", [TRICK])
        database.execute("INSERT INTO marks VALUES (NULL, 5, 0, ?, 0)", [TRICK])
    return capture


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs Go's pprof")
def test_pprof_reads_the_same_sizes(tmp_path):
    report, profile = DEMO.report(), tmp_path / "heap.pb.gz"
    export(DEMO, "pprof", "-o", profile)
    env = environment(GOCACHE=f"{ENVIRONMENTS}/go-cache", GOTOOLCHAIN="local", GOPROXY="off", CGO_ENABLED=0)

    def top(*flags):
        words = [f"{ENVIRONMENTS}/tools/bin/go", "tool", "pprof", "-top", "-lines", "-unit=B", *flags, profile]
        result = subprocess.run(words, env=env, capture_output=True, text=True, check=True)
        assert result.stderr == ""
        return result.stdout

    site = report["sites"][0]
    row = rf"(-?\d+)B +\S+ +\S*{site['function']} {site['file']}:{site['line']}\b"
    assert f"of {report['tracked']['bytes']}B total" in top()
    assert int(re.search(row, top())[1]) == site["bytes"]
    assert int(re.search(row, top("-sample_index=growth_space"))[1]) == site["growth_bytes"]
    assert "exists" in memtide("export", DEMO.path, "--format", "pprof", "-o", profile).stderr


def test_flamegraph_reads_the_same_sizes(tricky):
    for capture in (DEMO, tricky):
        folded = export(capture, "folded")
        words = ["perl", "/usr/share/perl5/Devel/NYTProf/flamegraph.pl", "--countname", "bytes"]
        result = subprocess.run(words, input=folded, capture_output=True, text=True, check=True)
        titles = [title.text for title in ET.fromstring(result.stdout).iter("{http://www.w3.org/2000/svg}title")]
        assert result.stderr == ""
        assert f"all ({capture.report()['tracked']['bytes']:,} bytes, 100%)" in titles
    site = DEMO.report()["sites"][0]
    lines = export(DEMO, "folded", "--sort", "growth").splitlines()
    heaviest = max(lines, key=lambda line: int(line.rpartition(" ")[2]))
    assert 0 < heaviest.index("<module>") < heaviest.index(f"{site['function']} (image_service.py:{site['line']})")


def test_perfetto_has_the_curves_and_the_marks(tricky):
    report = tricky.report()
    events = json.loads(export(tricky, "perfetto"))["traceEvents"]
    counters = {}
    for event in events:
        if event["ph"] == "C":
            (value,) = event["args"].values()
            counters.setdefault((event["pid"], event["name"]), []).append((event["ts"], value))
    assert {pid for pid, _ in counters} == {event["pid"] for event in events if event["name"] == "process_name"}
    assert all(points == sorted(points) for points in counters.values())
    (footprint,) = (points for (_, name), points in counters.items() if name == "footprint")
    assert max(value for _, value in footprint) == pytest.approx(report["peak_bytes"], rel=0.02)
    assert footprint[-1][0] == pytest.approx(report["duration_s"] * 1e6, rel=0.05)
    assert [event["ts"] for event in events if event["ph"] == "I"][0] == 5


def test_no_cell_becomes_a_formula(tricky):
    rows = list(csv.DictReader(io.StringIO(export(tricky, "csv"))))
    assert sum(int(row["bytes"]) for row in rows) == tricky.report()["tracked"]["bytes"]
    texts = {row[column][:5] for row in rows for column in ("file", "function", "library", "source")}
    assert texts == {"", "'=cmd"}


def test_the_timeline_can_be_imported_again(importer):
    report = importer(importer.write("timeline.csv", export(DEMO, "csv", "--table", "timeline")))
    assert report["peak_bytes"] == DEMO.value("SELECT max(footprint) FROM v_tree_samples")
    assert report["verdict"] == "growing"
    assert export(importer.capture, "csv").startswith("time_s,footprint_bytes")
    refusal = memtide("export", importer.capture.path, "--format", "folded")
    assert (refusal.returncode, "no stacks" in refusal.stderr) == (2, True)


def test_markdown_keeps_text_from_becoming_markup(tricky):
    def rendered(capture):
        markdown = memtide("report", capture.path, "--markdown").stdout
        words = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink"]
        html = subprocess.run(words, input=markdown, capture_output=True, text=True, check=True).stdout
        return ET.fromstring(f"<body>{html}</body>")

    plain, page = rendered(DEMO), rendered(tricky)
    site = DEMO.report()["sites"][0]
    first_cells = ["".join(table.find("tbody/tr/td").itertext()) for table in plain.findall("table")]
    assert any(f"image_service.py:{site['line']}" in cell for cell in first_cells)
    assert {each.tag for each in page.iter()} <= {each.tag for each in plain.iter()}
    assert [len(row) for row in page.iter("tr")] == [len(row) for row in plain.iter("tr")]
    outside_code = "".join((each.tail or "") + (each.tag != "code") * (each.text or "") for each in page.iter())
    assert not re.search("@owner|#12|\x1b", outside_code)
