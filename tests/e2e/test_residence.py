"""A site counts for what is resident, in whichever process has it."""

import subprocess

import pytest
from faults import checked, roughly
from injection import injected, job_of
from support import MIB, PYTHON, SOURCES, marked, wait_until

BARELY_TOUCHED = """
import ctypes, sys, time
libc = ctypes.CDLL(None); libc.malloc.restype = ctypes.c_void_p
full = b"x" * (40 << 20)
for index in range(8000):
    ctypes.memset(libc.malloc(int(sys.argv[1])), 1, 16)
    index % 100 or time.sleep(float(sys.argv[2]))
time.sleep(30 * float(sys.argv[2]))
"""


def assert_sites_fit(capture, *moments):
    for moment in moments:
        report = capture.report("--at", moment)
        top = report["sites"][0]
        assert top["bytes"] - 3 * top["error_bytes"] <= 1.1 * report["peak_bytes"], moment


@pytest.mark.parametrize("size", [20_000, 60_000, 400_000])
def test_barely_touched_blocks_count_for_their_pages(capture, size):
    capture.run(PYTHON, "-c", BARELY_TOUCHED, size, 0.04)
    assert_sites_fit(capture, "peak", "end", 1, 2, 3)
    sites = capture.sites("--at", capture.report()["duration_s"] - 0.3)
    assert round(sites["<string>", 4]["bytes"] / MIB) == 40
    assert sites["<string>", 6]["bytes"] == roughly(8000 * 4096)
    assert sites["<string>", 6]["error_bytes"] < 8000 * 4096 / 5, "the error is that of the pages, not of the blocks"


def test_a_job_that_is_too_brief_for_a_survey(capture):
    capture.run(PYTHON, "-c", BARELY_TOUCHED, 60_000, 0)
    assert_sites_fit(capture, "peak", "end")
    full = capture.sites()["<string>", 4]
    assert abs(full["bytes"] - 40 * MIB) <= full["error_bytes"] + MIB


def test_a_peak_that_comes_after_the_last_poll_has_its_line(capture):
    capture.run(PYTHON, "-c", "import os\nkept = b'x' * (40 << 20)\nos._exit(0)")
    assert round(capture.sites("--at", "peak")["<string>", 2]["bytes"] / MIB) == 40


def test_a_block_that_the_parent_frees_stays_with_the_child_that_holds_it(capture):
    script = """
import os, sys
held = b"x" * (80 << 20)
if os.fork() == 0:
    sys.stdin.readline()
    os._exit(0)
del held
print(flush=True)
os.wait()
"""
    with capture.running(PYTHON, "-c", script) as run:
        run.stdout.readline()
        capture.wait_for_more()
        freed = capture.value("SELECT duration_s FROM v_run")
        moment = wait_until(lambda: capture.value("SELECT min(time_s) FROM v_ledger_samples WHERE time_s > ?", freed))
        capture.wait_for_more()
        run.communicate("\n")
    report = checked(capture.report("--at", moment))
    assert (report["sites"][0]["line"], round(report["sites"][0]["bytes"] / MIB)) == (3, 80)
    assert report["ledger"]["copied"]["bytes"] < 10 * MIB


def test_code_that_took_the_address_of_free_before_an_injection_has_no_false_site(capture, tmp_path):
    subprocess.run(["rustc", "-O", "-g", SOURCES / "rust_churn.rs", "-o", tmp_path / "churn"], check=True)
    with job_of(tmp_path / "churn") as job, injected(capture, job.pid):
        wait_until(lambda: capture.value("SELECT duration_s FROM v_run") > 5)
    made = capture.sites("--sort", "allocated", "--from", "0")[marked("rust_churn.rs", "MADE")]
    assert made["allocated_bytes"] > 300 * MIB
    assert_sites_fit(capture, "peak", "end", 2, 4)
    assert capture.report()["verdict"] != "growing"


@pytest.mark.parametrize(("left_out", "category"), [(0, "native_heap"), (16, "native_heap"), (100, "mappings")])
def test_a_mapped_chunk_is_known_with_the_header_of_any_glibc(capture, left_out, category):
    """From glibc 2.43 the size in the header leaves out 16 bytes."""
    script = f"""
import mmap, struct, sys
chunk = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
chunk.write(struct.pack("QQ", 0, len(chunk) - {left_out} | 2))
while chunk.tell() < len(chunk) - 4096: chunk.write(b"x" * 4096)
print(flush=True); input()
"""
    with capture.running(PYTHON, "-c", script, flags=["--no-stacks"]) as run:
        run.stdout.readline()
        capture.wait_for_more()
        filled = capture.value("SELECT duration_s FROM v_run")
        moment = wait_until(lambda: capture.value("SELECT min(time_s) FROM v_ledger_samples WHERE time_s > ?", filled))
        run.communicate("\n")
    ledger = capture.report("--at", moment)["ledger"]
    assert max(ledger, key=lambda name: ledger[name]["bytes"] or 0) == category
