"""Files with stacks: tracemalloc's, massif's and PyTorch's."""

import gzip
import json
import os
import pickle
import subprocess

import pytest
from imports import CudaAllocator, at
from support import ENVIRONMENTS, MIB, PYTHON, SOURCES, marked, memtide, place

LEAK, CONSTANT = marked("traced.py", "leak"), marked("traced.py", "constant")


def trace(folder, turns=12, native=1, python=PYTHON):
    words = [python, SOURCES / "traced.py", folder, str(turns), str(native)]
    answers = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    # As after a copy, and so however long the program took.
    for path in folder.rglob("*.*"):
        os.utime(path, (1.7e9, 1.7e9))
    return answers


def test_dumps_of_every_python_give_tracemallocs_own_figures(importer, python):
    first, _, last = trace(importer.folder, 3, python=python)
    report = importer(importer.folder / "dumps")
    site, line = report["sites"][0], str(LEAK[1])
    assert place(site) == LEAK
    assert [site["bytes"], site["blocks"]] == last["lines"][line]
    assert site["growth_bytes"] == last["lines"][line][0] - first["lines"][line][0]
    assert [place(frame) for frame in site["stack"]] == [LEAK, marked("traced.py", "caller")]
    assert report["tracked"]["bytes"] == report["peak_bytes"] == last["total"]
    assert (report["verdict"], site["allocated_bytes"], report["processes"][0]["pid"]) == ("too_short", None, None)


def test_files_are_ordered_by_their_numbers_and_not_by_their_letters(importer):
    answers = trace(importer.folder)
    for kind, seconds, rate in [("dumps", 1, None), ("tables", 2.5, pytest.approx(400_000, rel=0.02))]:
        report = importer(*sorted((importer.folder / kind).iterdir()))
        rows = importer.capture.query("SELECT time_s, live FROM v_snapshots")
        assert rows == [(turn * seconds, answer["total"]) for turn, answer in enumerate(answers)]
        (finding,) = report["findings"]
        assert (finding["kind"], place(finding["site"]), finding["bytes_per_s"]) == ("leak", LEAK, rate)
    timed = importer(importer.folder / "dumps", "--interval", "10s")
    assert timed["findings"][0]["bytes_per_s"] == pytest.approx(100_000, rel=0.02)


@pytest.mark.parametrize("kind", ["dumps", "tables", "printed.log"])
def test_with_a_log_the_report_says_what_tracemalloc_could_not_see(importer, kind):
    trace(importer.folder, native=5_000_000)
    report = importer(importer.folder / kind, importer.folder / "job.log")
    rates = {finding["kind"]: finding["bytes_per_s"] for finding in report["findings"]}
    assert rates == {"unexplained": pytest.approx(2_000_000, rel=0.1), "leak": pytest.approx(400_000, rel=0.05)}
    ledger = {name: row["bytes"] for name, row in report["ledger"].items() if row["bytes"] is not None}
    assert sum(ledger.values()) == report["footprint"]["bytes"]
    assert ledger["python_objects"] == report["tracked"]["bytes"]
    assert any(notice.startswith("tracemalloc could not see") for notice in report["notices"])


def test_a_printed_difference_gives_both_its_snapshots(importer):
    trace(importer.folder, 6)
    site = importer(importer.folder / "diff.txt")["sites"][0]
    assert (place(site), site["growth_blocks"]) == (LEAK, pytest.approx(5, abs=1))
    assert site["growth_bytes"] == pytest.approx(5_000_000, rel=0.001)


def test_times_of_change_are_used_only_if_they_fit_the_order(importer):
    trace(importer.folder, 4)
    for turn in range(1, 5):
        os.utime(importer.folder / "dumps" / f"heap-{turn}.bin", (0, 1.7e9 + 60 * turn))
    assert importer(importer.folder / "dumps")["duration_s"] == 180
    os.utime(importer.folder / "dumps" / "heap-2.bin", (0, 1.8e9))
    assert importer(importer.folder / "dumps")["imported"]["timed"] is False


@pytest.mark.skipif(not ENVIRONMENTS, reason="needs pandas")
def test_tables_as_pandas_writes_them(importer):
    script = """if True:
        import tracemalloc, pandas
        tracemalloc.start()
        kept = eval(compile("bytes(7_000_000)", 'C:\\\\my "job", new\\\\a.py', "eval"))
        top = tracemalloc.take_snapshot().statistics("lineno")[:1]
        table = pandas.DataFrame([{"traceback": s.traceback, "size": s.size, "count": s.count} for s in top])
        table.to_csv("indexed.csv")
        table.to_csv("german.csv", sep=";", decimal=",", encoding="utf-16", index=False)
        table.rename(columns=str.title).to_csv("packed.csv.gz", sep="\\t", encoding="utf-8-sig")
        print(top[0].size)"""
    python = f"{ENVIRONMENTS}/torch/bin/python"
    size = int(subprocess.run([python, "-c", script], cwd=importer.folder, capture_output=True, check=True).stdout)
    for name in ("indexed.csv", "german.csv", "packed.csv.gz"):
        (site,) = importer(importer.folder / name)["sites"]
        assert (site["file"], site["line"], site["bytes"]) == ('C:\\my "job", new\\a.py', 1, size)


def test_two_imports_can_be_compared(importer, capture):
    trace(importer.folder)
    memtide("import", *(importer.folder / "dumps").glob("heap-[1-3].bin"), "-o", capture.path)
    importer(importer.folder / "dumps")
    site = json.loads(memtide("compare", capture.path, importer.capture.path, "--json").stdout)["sites"][0]
    assert (place(site), site["change_bytes"]) == (LEAK, pytest.approx(9_000_000, rel=0.001))


def test_a_pickle_is_never_executed(importer):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(importer.folder / "sprung"),)

    for protocol in (0, 2, 5):
        assert "no format" in importer.refusal(importer.write("trap", pickle.dumps(Trap(), protocol)))
    assert not (importer.folder / "sprung").exists()


def test_unsound_pickles_are_refused(importer):
    trace(importer.folder, 1)
    whole = (importer.folder / "dumps" / "heap-1.bin").read_bytes()
    segment = {"device": 0, "total_size": 1, "blocks": [{"size": 1, "state": "inactive"}] * 100_000}
    for content, cause in [
        (whole[: len(whole) // 2], "cut off"),
        (gzip.compress(whole)[:-30], "cut off"),
        (b"\x80\x04\x8c\x08segments" + b"(" * 2000, "nested over"),
        (pickle.dumps({"segments": [segment] * 100_000}), "refers to its own parts"),
        (pickle.dumps({"segments": [{"total_size": -5}]}), "not a possible memory size"),
        (pickle.dumps({"segments": "none"}), "not laid out"),
    ]:
        assert cause in importer.refusal(importer.write("bad", content))


@pytest.mark.parametrize("unit", ["i", "ms", "B"])
def test_massif(importer, unit):
    source = importer.write(
        "grow.c",
        [
            "#include <stdlib.h>",
            "void *keep(void) { return malloc(1000000); }",
            "void burst(void) { free(malloc(90000000)); }",
            "int main(void) { for (int i = 0; i < 60; i++) { keep(); if (i == 20) burst(); } }",
        ],
    )
    program, profile = importer.folder / "grow", importer.folder / "profile"
    subprocess.run(["cc", "-g", "-O0", "-fno-builtin", source, "-o", program], check=True)
    flags = ["-q", "--tool=massif", "--detailed-freq=1", f"--time-unit={unit}", f"--massif-out-file={profile}"]
    subprocess.run(["valgrind", *flags, program], check=True)
    report = importer(profile)
    assert report["peak_bytes"] == pytest.approx(111_000_000, rel=0.001)
    assert (place(report["sites"][0]), report["sites"][0]["blocks"]) == (("grow.c", 2), None)
    assert [frame["function"] for frame in report["sites"][0]["stack"]] == ["keep", "main"]
    at_peak = {where: site["bytes"] for where, site in importer.capture.sites().items()}
    assert at_peak == {("grow.c", 3): 90_000_000, ("grow.c", 2): 21_000_000}
    if unit != "ms":
        assert (report["findings"][0]["kind"], place(report["findings"][0]["site"])) == ("leak", ("grow.c", 2))
    cut = importer(importer.write("cut", profile.read_text().rpartition("main (")[0]))
    assert cut["peak_bytes"] == report["peak_bytes"]
    assert any("cut off" in notice for notice in cut["notices"])


def training(steps=400):
    cuda = CudaAllocator()
    cuda.allocate(500 * MIB, 10)
    for _ in range(steps):
        activation = cuda.allocate(64 * MIB, 20)
        cuda.allocate(MIB, 21)
        cuda.free(activation)
    return cuda


@pytest.mark.parametrize("protocol", [2, 4, 5])
def test_a_cuda_snapshot_names_the_line_and_parts_allocated_from_reserved(importer, protocol):
    cuda = training()
    cuda.note("oom", size=2 << 30, device_free=1000)
    report = importer(importer.write("snapshot", cuda.dump(protocol=protocol)))
    (gpu,), (error, finding) = report["gpus"], report["findings"]
    assert (error["kind"], error["reason"], place(error["site"])) == ("gpu_oom", "capacity", ("train.py", 10))
    assert (error["error"]["requested_bytes"], error["error"]["allocated_bytes"]) == (2 << 30, 900 * MIB)
    assert gpu["peak_bytes"] == gpu["allocated_peak_bytes"] == 964 * MIB
    assert memtide("check", importer.capture.path, "--max-peak", "1GiB").returncode == 2
    last = importer.capture.query("SELECT used, allocated FROM v_gpu_process_samples ORDER BY time_s")[-1]
    assert last == (964 * MIB, 900 * MIB)
    assert (finding["kind"], place(finding["site"]), finding["site"]["domain"]) == ("gpu", ("train.py", 21), "gpu")
    assert finding["bytes_per_s"] == pytest.approx(MIB / 0.010, rel=0.05)
    assert (report["device"], report["peak_bytes"]) == ("gpu", 964 * MIB)
    assert [(mark["kind"], mark["label"][-8:]) for mark in report["marks"]] == [("out_of_memory", "2.00 GiB")]


@pytest.mark.parametrize("kept", [0, 1, 2, 3, 4, 1002])
def test_a_cuda_history_that_has_lost_its_start_is_read_from_the_end(importer, kept):
    importer(importer.write("snapshot", training().dump(last=kept)))
    sizes = {where[1]: site["bytes"] for where, site in importer.capture.sites("--at", "end").items()}
    assert sizes == {10: 500 * MIB, 21: 400 * MIB}
    lowest, highest = importer.capture.query("SELECT min(allocated), max(allocated) FROM v_gpu_process_samples")[0]
    assert lowest >= (900 - kept // 5 - 1) * MIB
    assert highest == (964 if kept > 1 else 900) * MIB


def test_reserved_memory_that_grows_alone_is_no_leak_of_tensors(importer):
    cuda = CudaAllocator()
    for size in range(1, 600):
        cuda.free(cuda.allocate(MIB + 512 * size, 30))
    report = importer(importer.write("snapshot", cuda.dump()))
    assert (report["verdict"], report["findings"]) == ("stable", [])
    assert report["ledger"]["cached"]["growth_bytes"] == report["footprint"]["growth_bytes"] > 600 * MIB


def test_a_cuda_snapshot_of_a_leak_that_ends_in_an_error(importer):
    cuda = training()
    cuda.note("oom", size=128 * MIB, device_free=1000)
    error = importer(importer.write("snapshot", cuda.dump()))["findings"][0]
    assert (error["kind"], error["reason"], place(error["site"])) == ("gpu_oom", "leak", ("train.py", 21))


def test_snapshots_of_several_processes_are_not_taken_for_a_series(importer):
    early, late, other = training(100), training(200), CudaAllocator()
    for _ in range(400):
        other.allocate(MIB, 5)
    series = importer(importer.write("a", early.dump()), importer.write("b", late.dump()))
    assert series["gpus"][0]["peak_bytes"] == 764 * MIB
    assert "different processes" in importer.refusal(importer.folder / "a", importer.write("c", other.dump()))
    table = ["traceback,size,count", "a.py:1,5,1"]
    assert "different processes" in importer.refusal(*(importer.write(f"rank{n}-1.csv", table) for n in (0, 1)))


def test_lists_and_differences_in_one_log_are_not_added_up(importer):
    lines = []
    for turn in range(1, 6):
        lines += [
            f"1. a.py:7: size={10 * turn} MiB, count=1, average=9 B",
            "2. a.py:5: size=8 MiB, count=1, average=9 B",
        ]
        lines += [f"a.py:7: size={10 * turn} MiB (+10 MiB), count=1 (+0), average=9 B"]
    importer.write("job/notes.py", ["memory = '8 GB'"])
    report = importer(importer.write("job/log", lines).parent)
    assert [(site["file"], site["growth_bytes"]) for site in report["sites"]] == [("a.py", 40 * MIB), ("a.py", 0)]
    assert report["peak_bytes"] == 58 * MIB


def test_massif_blames_the_users_line_and_not_an_inlined_library(importer):
    code = ["#include <string>", "#include <vector>", "std::vector<std::string> kept;"]
    code += ["int main() { for (int i = 0; i < 50; i++) kept.emplace_back(1000000, 'x'); }"]
    program, profile = importer.folder / "keep", importer.folder / "profile"
    subprocess.run(["c++", "-g", "-O1", importer.write("keep.cpp", code), "-o", program], check=True)
    subprocess.run(["valgrind", "-q", "--tool=massif", f"--massif-out-file={profile}", program], check=True)
    importer(profile)
    assert place(importer.capture.report("--at", "peak")["sites"][0]) == ("keep.cpp", 4)


def test_cuda_histories_that_overlap_are_not_laid_end_to_end(importer):
    def leak_in(*dumps):
        folder = [importer.write(f"snaps/snap-{number}", dump) for number, dump in enumerate(dumps)][0].parent
        importer.write("snaps/vocabulary", pickle.dumps({"seen": {1, 2}}))
        (finding,) = importer(folder)["findings"]
        return place(finding["site"]), finding["bytes"] / MIB

    def undated(cuda):
        for event in cuda.events:
            del event["time_us"]
        return cuda.dump()

    leak = ("train.py", 21), pytest.approx(450, abs=55)
    assert leak_in(*(undated(training(steps)) for steps in range(100, 600, 100))) == leak
    assert leak_in(CudaAllocator().dump(), *(training(steps).dump() for steps in range(100, 600, 100))) == leak
    assert any("left out, such as snap-0" in notice for notice in importer.capture.notices())


def printed(size, file="main.py"):
    return f"{file}:14: size={size} MiB, count=2, average=9 B"


@pytest.mark.parametrize("prefix", ["", "{} INFO "])
def test_printed_tracebacks_that_start_on_one_line_are_one_list(importer, prefix):
    lists = [prefix.format(at(60 * turn)) + printed(size) for turn in range(9) for size in (50, 10 + 2 * turn, 5)]
    assert [size for _, size in importer.curve(lists)] == [65 + 2 * turn for turn in range(9)]
    only_the_first = [prefix.format(at(60 * turn)) + printed(size) for turn, size in enumerate([50, 50, 49, 49, 51])]
    assert [size for _, size in importer.curve(only_the_first)] == [50, 50, 49, 49, 51]


def test_statistics_of_several_ranks_are_not_mixed(importer):
    lines = [f"[rank{n}]: {printed(100 + 50 * turn * n, 'memory.py')}" for turn in range(9) for n in (0, 1)]
    assert [size for _, size in importer.curve(lines)] == list(range(100, 550, 50))
    assert any("line 2: 2 processes" in notice for notice in importer.capture.notices())
    assert importer.capture.report()["imported"]["from"] == "printed tracemalloc statistics"


def test_a_steady_leak_is_whole_though_massif_has_few_trees(importer):
    lines = ["desc: (none)", "cmd: perl -e", "$n = 3", ";", "time_unit: i"]
    for number in range(55):
        size, has_tree = number * MIB, number in (2, 29, 42, 47, 54)
        lines += [f"snapshot={number}", f"time={number}", f"mem_heap_B={size}"]
        lines += ["heap_tree=detailed", f"n1: {size} (heap)", f" n0: {size} 0x1: keep (a.c:3)"] * has_tree
        lines += ["heap_tree=empty"] * (not has_tree)
    (finding,) = importer(importer.write("massif", lines))["findings"]
    assert (place(finding["site"]), finding["bytes"]) == (("a.c", 3), 52 * MIB)
