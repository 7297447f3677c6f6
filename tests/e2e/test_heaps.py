"""Heaps that lie inside other memory: Arrow's pool, a registered allocator, and a runtime's managed heap."""

import subprocess

import pytest
from faults import at_once, checked, only_cause
from support import ENVIRONMENTS, MIB, PROGRAMS, SOURCES, Capture, about, environment, marked, place

WITH_ENVIRONMENT = pytest.mark.skipif(not ENVIRONMENTS, reason="needs .ci/environments")


@WITH_ENVIRONMENT
def test_blocks_in_each_of_arrows_pools_have_their_line(tmp_path):
    def record(pool):
        capture = Capture(tmp_path / f"{pool}.memtide")
        python = f"{ENVIRONMENTS}/heaps/bin/python"
        run = capture.run(python, SOURCES / "arrow_tables.py", env=environment(ARROW_DEFAULT_MEMORY_POOL=pool))
        return int(run.stdout), capture.report(), capture.sites()

    line = marked("arrow_tables.py", "kept")
    for counted, report, sites in at_once(
        *[lambda pool=pool: record(pool) for pool in ("mimalloc", "jemalloc", "system")]
    ):
        leak = only_cause(checked(report), "leak", "native_heap")
        assert (place(leak["site"]), leak["site"]["heap"]) == (line, "Arrow")
        assert sites[line]["bytes"] == about(counted)
        assert report["tracked"]["bytes"] < report["footprint"]["bytes"]


@pytest.mark.parametrize("arguments", [(), ("mmap",)], ids=["from malloc", "from mmap"])
def test_a_registered_allocators_blocks_count_once(capture, arguments):
    command = [PROGRAMS / "own_allocator", *arguments]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "0\n"
    assert capture.run(*command).stdout == "1\n"
    moment = capture.value("SELECT duration_s - 0.3 FROM v_run")
    report = checked(capture.report("--at", moment, "--group-by", "stack", "--top", 100))
    of_heap = "SELECT function FROM v_stack_frames WHERE stack IN (SELECT stack FROM v_stacks WHERE heap = 'bump')"
    assert {"keep_blocks", "use_and_free_blocks"} <= {name for (name,) in capture.query(of_heap)}
    assert "keep_blocks" in [frame["function"] for frame in report["sites"][0]["stack"]]
    assert report["tracked"]["bytes"] == about(32 * MIB)
    assert report["ledger"]["allocator_free"]["bytes"] + report["ledger"]["native_heap"]["bytes"] == pytest.approx(
        48 * MIB, abs=2 * MIB
    )


@WITH_ENVIRONMENT
def test_a_managed_heap_is_named_with_its_own_tool(capture):
    job = """
        const kept = [];
        const timer = setInterval(() => kept.push(new Array(300000).fill(kept.length + 0.5)), 60);
        setTimeout(() => clearInterval(timer), 7000);
    """
    capture.run(f"{ENVIRONMENTS}/heaps/bin/node", "-e", job)
    leak = only_cause(capture.report(), "leak")
    assert leak["site"] is None
    assert "managed heap (V8)" in leak["summary"]
    assert "--heapsnapshot-signal" in leak["advice"]
