"""Memory that an allocator keeps, and memory that no allocator has."""

import re

import pytest
from faults import ALLOCATORS, assert_stable, at_once, causes, evidence, only_cause, roughly
from support import MIB, PRELOADS

KIB = 1 << 10

# By default they give freed pages back after a while, and then what is kept depends on the machine's speed.
NO_DECAY = {
    "jemalloc": {"MALLOC_CONF": "dirty_decay_ms:-1"},
    "mimalloc": {"MIMALLOC_RESET_DELAY": "600000"},
    "tcmalloc": {"TCMALLOC_RELEASE_RATE": "0"},
}


def settings_in(advice):
    return dict(re.findall(r"((?:[A-Z]+_[A-Z_]+|PYTHONMALLOC))=([\w:,.]*\w)", advice))


@PRELOADS
@pytest.mark.parametrize(
    ("cases"),
    [
        {"holes": "glibc", "idle_arenas": "arenas for threads", "pinned_pools": "CPython"},
        {f"growing_bursts {name}": name for name in ALLOCATORS},
    ],
    ids=["own", "preloaded"],
)
def test_retention_names_the_allocator_and_its_advice_cures_it(faults, cases):
    jobs = [
        (name, {"LD_PRELOAD": ALLOCATORS.get(allocator, "")} | NO_DECAY.get(allocator, {}))
        for name, _, allocator in (case.partition(" ") for case in cases)
    ]
    reports = at_once(*[faults.prepare(name, **variables) for name, variables in jobs])
    cures = []
    for (name, variables), report, keeper in zip(jobs, reports, cases.values()):
        finding = only_cause(report, "allocator_retention", "allocator_free")
        assert "MiB is now freed but resident" in evidence(finding)
        assert keeper in finding["summary"]
        settings = settings_in(finding["advice"])
        if preload := settings.pop("LD_PRELOAD", None):
            cures.append(faults.prepare(name, LD_PRELOAD=preload))
        assert settings
        cures.append(faults.prepare(name, **variables | settings))
    for report in at_once(*cures):
        # Bursts that get larger remain after the cure, and are told of if enough readings happen to meet them.
        if "growing_bursts" in report["command"] and "at its peaks" in report["explanation"]:
            assert (report["verdict"], causes(report)) == ("unclear", [])
        else:
            assert_stable(report)


def test_memory_mapped_behind_the_hooks_is_no_fragmentation(faults):
    cured, report, counters = at_once(
        faults.prepare("raw_mappings", True),
        faults.prepare("raw_mappings"),
        faults.prepare("raw_mappings", flags=["--no-stacks"]),
    )
    assert_stable(cured)
    for each in (report, counters):
        finding = only_cause(each, "unexplained", "mappings")
        assert finding["bytes_per_step"] == roughly(512 * KIB)
        assert re.search(r"mapping [0-9a-f]+-[0-9a-f]+ \(anonymous\) grew by", evidence(finding))
    assert abs(report["ledger"]["allocator_free"]["growth_bytes"]) < 4 * MIB


def test_neither_is_the_program_break_or_a_static_array(faults):
    moved, static = at_once(faults.prepare("program_break"), faults.prepare("static_table"))
    assert only_cause(moved, "leak", "mappings")["site"]["function"] == "move_break"
    assert "static array" in only_cause(static, "unexplained", "static_data")["summary"]


def test_every_python_has_its_arenas_found(capture, python):
    code = "import time; kept = [str(number) * 20 for number in range(400_000)]; time.sleep(1.5)"
    for flags in ((), ("--no-stacks",)):
        capture.run(python, "-c", code, flags=flags)
        columns = "max(python_objects), max(mappings), max(abs(unexplained))"
        ((objects, mappings, unexplained),) = capture.query(f"SELECT {columns} FROM v_ledger_samples")
        assert objects == pytest.approx(72 * MIB, abs=25 * MIB)
        assert mappings < 4 * MIB
        assert unexplained < 8 * MIB
