"""CPython under the probe: every supported version, where .ci/environments has made them."""

import subprocess
import sysconfig

import pytest
from support import MIB, PROGRAMS, PYTHON, SOURCES, about, environment, marked, marked_lines, place

FRAMES = "python_frames.py"
SIZES = "python_sizes.py"


def test_every_kind_of_frame_is_read_and_merged(capture, python):
    capture.run(python, SOURCES / FRAMES, PROGRAMS / "libnative_calls.so")
    sites = capture.sites()

    def site(mark, mebibytes, source=FRAMES):
        found = sites[marked(source, mark)]
        assert found["bytes"] == about(mebibytes * MIB)
        return found

    small = site("SMALL", 30)
    assert small["function"] in ("fill", "Cache.fill")
    assert small["domain"] == "python"
    assert small["blocks"] > 50_000
    assert site("UNICODE", 30)["function"] == "données_訓練"
    assert site("GENERATOR", 31)["function"] == "produce"
    assert site("COROUTINE", 32)["function"] == "fetch"
    assert len(site("DEEP", 35)["stack"]) > 200

    native = site("NATIVE", 33, "native_calls.c")
    assert native["domain"] == "heap"
    assert marked(FRAMES, "WITHOUT GIL") in map(place, native["stack"])

    stack = site("INNER", 34)["stack"]
    own = [place(frame) for frame in stack if place(frame)[0] in (FRAMES, "native_calls.c")]
    assert own[:4] == [
        marked(FRAMES, "INNER"),
        marked(FRAMES, "MIDDLE"),
        marked("native_calls.c", "BETWEEN"),
        marked(FRAMES, "OUTER"),
    ]
    assert not any("_PyEval" in (frame["function"] or "") for frame in stack)

    for number in range(8):
        assert round(sites[f"{number}.py", 400 * number + 2]["bytes"] / MIB) == 10

    version = subprocess.check_output([python, "-c", "import platform; print(platform.python_version())"], text=True)
    assert version.startswith(capture.report()["processes"][0]["python"])
    assert capture.notices() == []


def check_counted_once(capture):
    sites = capture.sites()
    for line in marked_lines(SIZES, "SITE"):
        assert 0.55 < sites[SIZES, line]["bytes"] / (48 * MIB) < 1.55
        assert sites[SIZES, line]["domain"] == "python"
    total = sum(sites[SIZES, line]["bytes"] for line in marked_lines(SIZES, "SITE"))
    assert total == about(4 * 48 * MIB)


@pytest.mark.parametrize(
    ("options", "variables", "arguments"),
    [
        (["-X", "dev"], {}, []),
        ([], {"PYTHONMALLOC": "malloc"}, []),
        ([], {"PYTHONMALLOC": "malloc_debug"}, []),
        (["-X", "tracemalloc"], {}, ["restart"]),
    ],
    ids=["dev", "malloc", "malloc_debug", "tracemalloc stopped"],
)
def test_other_allocators_neither_hide_nor_double_a_byte(capture, python, options, variables, arguments):
    capture.run(python, *options, SOURCES / SIZES, *arguments, env=environment(**variables))
    check_counted_once(capture)


def test_a_libpython_that_is_loaded_later(capture):
    library = "{LIBDIR}/{INSTSONAME}".format(**sysconfig.get_config_vars())
    script = (SOURCES / SIZES).read_text().replace("import json", "").replace("import tracemalloc", "")
    # Loaded privately, it cannot serve extension modules.
    copy = capture.path.with_name(SIZES)
    copy.write_text(script)
    capture.run(PROGRAMS / "load_python", library, PYTHON, copy)
    check_counted_once(capture)


def test_a_libpython_that_is_linked_in(capture, tmp_path):
    """Using the type of code objects makes the loader move it out of the library."""
    source = """
extern char PyCode_Type[];
int Py_BytesMain(int, char**);
int main(int count, char** words) { return *(volatile char*)PyCode_Type * 0 + Py_BytesMain(count, words); }
"""
    library = "{LIBDIR}/{INSTSONAME}".format(**sysconfig.get_config_vars())
    subprocess.run(["cc", "-xc", "-", "-xnone", library, "-o", tmp_path / "host"], input=source, text=True, check=True)
    capture.run(tmp_path / "host", SOURCES / SIZES, env=environment(PYTHONHOME=sysconfig.get_config_var("prefix")))
    check_counted_once(capture)


def test_daemon_threads_that_allocate_through_finalisation(capture, python):
    script = """
import threading, zlib
def spin():
    while True:
        zlib.compress(bytes(100_000))
for _ in range(4):
    threading.Thread(target=spin, daemon=True).start()
threading.Event().wait(0.2)
"""
    capture.run(python, "-c", script)
    assert capture.report("--sort", "allocated")["sites"][0]["function"] == "spin"
