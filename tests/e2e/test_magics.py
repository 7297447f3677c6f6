"""The notebook extension, in a real ipykernel."""

import html
import re

import pytest
from kernels import kernel
from support import ENVIRONMENTS, Capture

pytestmark = pytest.mark.skipif(not ENVIRONMENTS, reason="needs ipykernel from .ci/environments")


def test_a_cell_is_recorded_and_its_report_shown_inline(tmp_path):
    with kernel(tmp_path) as run:
        assert run("%load_ext memtide")["text"] == ""
        run("import numpy; older = numpy.ones(20_000_000); del older")
        shown = run("%%memtide\n\nrows = 1000\ngrid = numpy.ones((rows, 8000))\ngrid.shape")
        assert (shown["result"], shown["error"]) == ("(1000, 8000)", None)
        assert re.search(r"61.0 MiB +__main__:grid", shown["text"])
        assert re.search(r"61.0 MiB +In\[3\]:4 +grid = numpy.ones", shown["text"])
        assert "older" not in shown["text"]
        page = html.unescape(re.fullmatch(r'<iframe [^>]*srcdoc="([^"]*)"[^>]*></iframe>', shown["html"])[1])
        assert page.lower().startswith("<!doctype html>")
        assert "__main__:grid" in page

        assert re.search(r"61.0 MiB +__main__:grid", run("%memtide top --top 3")["text"])
        run("import threading, time; threading.Thread(target=time.sleep, args=[600]).start()")
        run("later = b'x' * (90 << 20)")
        assert re.search(r"90.0 MiB +In\[6\]:1", run("%memtide report")["text"])
    assert list(tmp_path.glob("cache/memtide/kernels/*/*")) == [], "a kernel that is shut down leaves nothing"


def test_a_cell_that_fails_has_its_report_and_its_error(tmp_path):
    with kernel(tmp_path) as run:
        run("%load_ext memtide")
        shown = run("%%memtide -o 'my cell.memtide'\nkept = b'x' * (30 << 20)\nraise KeyError")
        assert (shown["error"], "__main__:kept" in shown["text"]) == ("KeyError", True)
        assert "exists" in run("%%memtide -o 'my cell.memtide'\nran = True")["text"]
        assert run("'ran' in globals()")["result"] == "False"
        assert "%memtide top" in run("%memtide nonsense")["text"]
        run("import memtide\nwith memtide.record('part.memtide'): more = b'x' * (20 << 20)")
    for name, size in [("my cell.memtide", 30), ("part.memtide", 20)]:
        assert Capture(tmp_path / name).report("--at", "end")["sites"][0]["bytes"] >> 20 == size


@pytest.mark.parametrize("magic", ["", "%%memtide\n", "%%memtide -o cell.memtide\n"])
def test_the_next_kernel_shows_what_the_killed_one_held(tmp_path, magic):
    cell = """import os, time
batches = []
for _ in range(130):
    batches.append(b"x" * (1 << 20))
    time.sleep(0.05)
os.kill(os.getpid(), 9)"""
    with kernel(tmp_path) as run:
        run("%load_ext memtide")
        assert "no kernel of this notebook has been killed" in run("%memtide last")["text"]
        assert run(magic + cell) is None
        assert "%memtide last" in run("%load_ext memtide")["text"]
        shown = run("%memtide last")
    assert re.search(rf"Leak: .*`batches`.*Made at +In\[3\]:{4 + bool(magic)}", shown["text"], re.DOTALL)
    assert "batches" in shown["html"]
    assert "memtide report" not in shown["text"], "memtide's own commands are no part of the job"
