"""The page of `report --html`, as Chromium shows it."""

import re

import pytest
from browser import chromium
from support import FIXTURES, PYTHON, memtide


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


def show(tab, capture, page):
    result = memtide("report", capture, "--html", page)
    assert result.returncode == 0, result.stderr
    assert page.stat().st_size < 2_000_000
    tab.load(page)
    text = tab.value("document.body.innerText")
    assert not tab.heard("Runtime.exceptionThrown")
    assert not tab.heard("Log.entryAdded")
    assert {sent["request"]["url"] for sent in tab.heard("Network.requestWillBeSent")} <= {page.as_uri(), "data:,"}
    return text


def view_of(tab):
    return [float(time) for time in re.findall(r"([\d.]+) s", tab.value("document.getElementById('view').textContent"))]


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_the_page_has_the_answer_and_zooms(tab, tmp_path, fixture):
    text = show(tab, fixture, tmp_path / "page.html")
    assert tab.value("document.getElementById('word').textContent") == "Leak"
    assert re.search(r"Made at\s+image_service.py:\d+ \(Gallery.serve\)", text)
    assert "Peak: " in text

    start, end = view_of(tab)
    tab.drag("#timeline", 0.3, 0.5)
    zoomed = view_of(tab)
    assert start < zoomed[0] < zoomed[1] < end

    width = "[...document.querySelectorAll('#flame button')].find(box => box.title.includes('serve')).offsetWidth"
    before = tab.value(width)
    tab.value(width.replace(".offsetWidth", ".click()"))
    assert before < tab.value(width) == tab.value("document.getElementById('flame').offsetWidth")


def test_the_jobs_text_stays_text(tab, capture, tmp_path):
    markup = "</script><img src=x onerror=document.title=1><!--"
    job = tmp_path / "<b>&amp;.py"
    job.write_text(f"import time\ntable = b't' * (90 << 20)  # {markup}\ntime.sleep(2)\n")
    capture.run(PYTHON, job, markup)
    text = show(tab, capture.path, tmp_path / "page.html")
    assert text.count(markup) >= 2
    assert "<b>&amp;:table" in text
    assert tab.value("document.querySelectorAll('img, b').length") == 0


def test_a_capture_with_very_many_calls_gives_a_small_page(tab, capture, tmp_path):
    job = tmp_path / "job.py"
    name = "f" + "é" * 400
    calls = "".join(
        f"def {name}{n}(): return bytes({n + 30000}) + b'x'\nkept.append({name}{n}())\n" for n in range(3000)
    )
    job.write_text(f"import os\nkept = []\n{calls}os._exit(0)\n")
    capture.run(PYTHON, job, flags=["--exact"])
    assert "job.py" in show(tab, capture.path, tmp_path / "page.html")


def test_a_page_replaces_nothing_unasked(tmp_path):
    page = tmp_path / "page.html"
    page.write_text("mine")
    assert memtide("report", FIXTURES[-1], "--html", page).returncode == 2
    assert page.read_text() == "mine"
    assert memtide("report", FIXTURES[-1], "--html", page, "--force").returncode == 0
    assert page.read_text().startswith("<!DOCTYPE html>")
