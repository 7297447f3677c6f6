"""Records programs whose answers are known, and slims their captures so that they can be committed."""

import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

MARK = re.compile(r"(\s*(# (GUILTY|HOLDER)|/\* GUILTY \*/))+$")


def stage(program, folder):
    """Copies a program under a neutral name and without its marks. Returns the places that had each mark."""
    marked = {"guilty": [], "keeping": []}
    for source in filter(Path.exists, (program, program.with_suffix(".c"))):
        copy = folder / f"job{source.suffix}"
        lines = source.read_text().splitlines()
        for name, mark in (("guilty", "GUILTY"), ("keeping", "HOLDER")):
            marked[name] += [f"{copy.name}:{number}" for number, line in enumerate(lines, 1) if mark in line]
        copy.write_text("".join(MARK.sub("", line) + "\n" for line in lines))
        if source.suffix == ".c":
            library = folder / f"lib{program.stem}.so"
            subprocess.run(["cc", "-g", "-O1", "-shared", "-fPIC", copy, "-o", library], check=True)
    return marked


def record(memtide, python, program, truth, capture, cured=False):
    """Returns the answer that the capture has to give."""
    capture.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        marked = stage(program, folder)
        steps = ["--step", r"^step \d+"] if "bytes_per_step" in truth else []
        command = [memtide, "run", "--force", "-o", capture, *steps, "--", python, "job.py"]
        environment = dict(os.environ, CASE_BUILD=name, OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
        run = subprocess.run(command + ["--fixed"] * cured, cwd=folder, env=environment, capture_output=True)
        if run.returncode != 0:
            raise RuntimeError(f"{program} exited with {run.returncode}: {run.stderr.decode(errors='replace')[-500:]}")
        prefix = str(Path(python).parent.parent)
        anonymise(capture, {name: "/job", prefix: "/env", str(Path(memtide).parent.parent): "/memtide"})
    return {"verdict": "stable", "cured": True} if cured else {"verdict": "growing", **truth, **marked}


def anonymise(capture, folders):
    """Takes out what belongs to the machine that made the recording."""
    folders = {**{old: new for old, new in folders.items() if old != "/usr"}, str(Path.home()): "/home"}
    with closing(sqlite3.connect(capture)) as database, database:
        database.execute("UPDATE run SET host = 'host'")
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for _, column, kind, *_ in database.execute(f"PRAGMA table_info({table})").fetchall():
                for old, new in folders.items() if kind == "TEXT" else ():
                    change = f"UPDATE {table} SET {column} = replace({column}, ?1, ?2) WHERE instr({column}, ?1)"
                    database.execute(change, (old, new))


def slim(capture):
    """Drops what no diagnosis reads: the callers of imports, the sizes of small blocks, and the source of libraries."""
    with closing(sqlite3.connect(capture)) as database:
        database.executescript("""
            UPDATE stack_paths SET frames = (SELECT json_array(site) FROM stacks WHERE id = stack)
                WHERE stack IN (SELECT id FROM stacks WHERE importing);
            DELETE FROM histograms WHERE bucket < 22;
            DELETE FROM snapshot_sites;
            DELETE FROM output;
            DELETE FROM source_lines WHERE file NOT IN (SELECT id FROM names WHERE text LIKE '/job/%');
            CREATE TEMPORARY TABLE used AS SELECT DISTINCT value AS id FROM stack_paths, json_each(frames)
                UNION SELECT site FROM stacks UNION SELECT owner FROM stacks;
            UPDATE frames SET function = NULL, file = NULL, line = 0, library = NULL WHERE id NOT IN used;
            UPDATE names SET text = '' WHERE id NOT IN
                (SELECT ifnull(function, 0) FROM frames UNION SELECT ifnull(file, 0) FROM frames
                 UNION SELECT ifnull(library, 0) FROM frames);
            VACUUM;
        """)


def add_missing_columns(memtide, captures):
    """A format gains tables and columns until it is released, which need not cost the corpus a new recording."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([memtide, "run", "-o", "new.memtide", "--", "true"], cwd=folder, check=True, capture_output=True)
        with closing(sqlite3.connect(Path(folder, "new.memtide"))) as new:
            (version,) = new.execute("PRAGMA user_version").fetchone()
            tables = new.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall()
    for capture in captures:
        with closing(sqlite3.connect(capture, isolation_level=None)) as database:
            known = dict(database.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))
            is_current = database.execute("PRAGMA user_version").fetchone() == (version,)
            database.execute("PRAGMA legacy_alter_table = ON")
            for name, definition in tables if is_current else ():
                if name not in known:
                    database.execute(definition)
                elif known[name] != definition:
                    columns = ", ".join(row[1] for row in database.execute(f"PRAGMA table_info({name})"))
                    database.executescript(f"""
                        ALTER TABLE {name} RENAME TO old; {definition};
                        INSERT INTO {name} ({columns}) SELECT {columns} FROM old; DROP TABLE old;
                    """)


def cases_in(folder):
    """Each program of a folder, with its truth."""
    truths = json.loads((folder / "expected.json").read_text())
    return [(folder / f"{name}.py", truth) for name, truth in truths.items()]


@contextmanager
def cpu_load():
    """Keeps every core busy."""
    burners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for burner in burners:
            burner.kill()
            burner.wait()
