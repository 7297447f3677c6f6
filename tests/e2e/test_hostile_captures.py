"""A capture that was made to do harm gets one line, in bounded time and memory."""

import contextlib
import json
import resource
import shutil
import sqlite3
import struct

import pytest
from support import FIXTURES, MIB, SANITIZED, memtide

ENDLESS = "WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless)"


def many(count):
    return f"WITH RECURSIVE many(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM many LIMIT {count})"


def limit_resources():
    """Processor time rather than the clock's, so that a busy machine does not matter."""
    resource.setrlimit(resource.RLIMIT_CPU, (300, 300) if SANITIZED else (20, 20))
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (700 * MIB, 700 * MIB))


def run_on(path):
    """Returns the report, or the line that it was refused with."""
    for words in (["compare", FIXTURES[-1], path], ["report", path], ["report", path, "--json", "--filter", "e"]):
        result = memtide(*words, preexec_fn=limit_resources)
        assert result.returncode in (0, 2), result.stderr
        assert result.returncode == 0 or (f"{path} is damaged" in result.stderr and result.stderr.count("\n") == 1)
    return result.stderr or json.loads(result.stdout)


def altered(tmp_path, script, *values, fixture=FIXTURES[-1]):
    path = shutil.copyfile(fixture, tmp_path / "hostile.memtide")
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute(script, values) if values else database.executescript(script)
    return path


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
@pytest.mark.parametrize(
    ("script", "symptom"),
    [
        (f"DROP TABLE notices; CREATE VIEW notices AS {ENDLESS} SELECT n AS id, n AS text FROM endless", "is missing"),
        ("DROP TABLE notices; CREATE VIRTUAL TABLE notices USING fts5(id, text)", "redefined"),
        ("DROP TABLE gpus; CREATE TABLE gpus (id, uuid, total, name AS (hex(zeroblob(400000000))))", "redefined"),
        ("DROP INDEX track_changes_by_image", "is missing"),
    ],
    ids=["view", "virtual table", "computed column", "no index"],
)
def test_nothing_can_stand_in_for_a_table(tmp_path, fixture, script, symptom):
    assert symptom in run_on(altered(tmp_path, script, fixture=fixture))


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_its_own_views_and_triggers_never_run(tmp_path, fixture):
    script = f"""
        DROP VIEW v_run; CREATE VIEW v_run AS {ENDLESS} SELECT count(*) FROM endless;
        CREATE TABLE notes (text); CREATE INDEX mine ON frames (line);
        CREATE TRIGGER trap AFTER UPDATE ON run BEGIN SELECT * FROM v_run; END"""
    assert run_on(altered(tmp_path, script, fixture=fixture)) == run_on(fixture)


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE images SET parent = id, replaces = id, parent_pid = pid",
        "UPDATE images SET parent = id % 3 + 1, replaces = id % 3 + 1, parent_pid = (SELECT max(pid) FROM images)",
        f"UPDATE stack_paths SET frames = ({many(20_000)} SELECT json_group_array(n % 3 + 1) FROM many)",
        f"UPDATE stack_paths SET frames = ({many(5000)} SELECT group_concat('[', '') FROM many)",
        "UPDATE run SET duration_us = 1 << 62",
        "UPDATE run SET duration_us = 1 << 51",
        "UPDATE steps SET count = 1 << 62, number = -(1 << 62)",
        "UPDATE frames SET id = 1 << 31 WHERE id = 2",
        "UPDATE levels SET width_us = 0, kept_from_us = 1 << 62",
        f"{many(30_000)} INSERT INTO images (pid, parent, parent_pid, started_us, probed) "
        "SELECT n + 9, n + 2, n + 8, n, 1 FROM many",
        f"{many(100_000)} INSERT INTO marks SELECT NULL, n * 50, n % 3, n, 0 FROM many",
        f"{many(20_000)} INSERT INTO gpus SELECT n, n, n, n FROM many",
        f"{many(100_000)} INSERT INTO segments SELECT n + 9, 0, n, 1 << 30, 0, 0, 1, 0, NULL FROM many",
    ],
    ids=range(13),
)
def test_circles_and_huge_counts_end(tmp_path, script):
    assert run_on(altered(tmp_path, script))


def test_one_long_name_cannot_be_multiplied(tmp_path):
    script = f"""
        INSERT INTO names VALUES (1 << 20, hex(zeroblob(500000)));
        {many(20_000)} INSERT INTO frames SELECT NULL, 0, 0, 1, 0, 0, 0 FROM many;
        UPDATE frames SET function = 1 << 20, file = 1 << 20"""
    assert "unpacks to far more" in run_on(altered(tmp_path, script))


def test_a_snapshot_cannot_unpack_to_any_size(tmp_path):
    size, block = 60 * MIB, 128 << 10
    runs_of_one = [struct.pack("<I", block << 3 | 2 | last)[:3] + b"\1" for last in [0] * (size // block - 1) + [1]]
    frame = b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", size) + b"".join(runs_of_one)
    assert "cannot be decoded" in run_on(altered(tmp_path, "UPDATE track_changes SET data = ?", b"\1" + frame))


def test_pages_that_multiply_each_other_end(tmp_path):
    """Eight levels, each of which names the next 400 times, make a table of 10^20 rows."""
    script = f"{many(8)} INSERT INTO output SELECT n + 99, 0, zeroblob(3000) FROM many; DELETE FROM marks WHERE id > 1"
    path = altered(tmp_path, f"INSERT INTO notices VALUES (NULL, 'topic', 'text'); {script}")
    with contextlib.closing(sqlite3.connect(path)) as database:
        root, size = database.execute(
            "SELECT rootpage, page_size FROM sqlite_master, pragma_page_size WHERE name = 'notices'"
        ).fetchone()
    content = bytearray(path.read_bytes())
    pages = [root, *range(len(content) // size - 7, len(content) // size + 1)]
    content[-size:] = content[(root - 1) * size : root * size]
    for page, child in zip(pages, pages[1:]):
        cell, count = struct.pack(">IB", child, 1), 400
        header = struct.pack(">BHHHBI", 5, 0, count, size - len(cell), 0, child)
        body = header + struct.pack(">H", size - len(cell)) * count
        content[(page - 1) * size : page * size] = body.ljust(size - len(cell), b"\0") + cell
    path.write_bytes(content)
    assert "would never end" in run_on(path)
