"""Recording the faults of programs/faults.py. They mostly sleep, so several are recorded at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support import MIB, PROGRAMS, PYTHON, SOURCES, Capture, environment, marked

JOB = "faults.py"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
ALLOCATORS = {
    "jemalloc": f"{LIBRARIES}/libjemalloc.so.2",
    "tcmalloc": f"{LIBRARIES}/libtcmalloc_minimal.so.4",
    "mimalloc": f"{LIBRARIES}/libmimalloc.so.2",
}


def command(name, cured=False):
    return [PYTHON, SOURCES / JOB, PROGRAMS / "libnative_faults.so", name, *(["cured"] if cured else [])]


def line(mark):
    return marked(JOB, mark)


def roughly(value):
    return pytest.approx(value, rel=0.25)


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return [future.result() for future in [pool.submit(call) for call in calls]]


class Recordings:
    def __init__(self, folder):
        self.folder = folder
        self.count = 0

    def prepare(self, name, cured=False, flags=(), expect=0, **variables):
        """Returns a call that records it and returns the report, with the capture under "capture"."""
        self.count += 1
        folder = self.folder / str(self.count)
        folder.mkdir()
        capture = Capture(folder / "run.memtide")
        env = environment(**{"FOLDER": folder} | variables)

        def record():
            capture.run(*command(name, cured), flags=flags, expect=expect, env=env)
            report = capture.report()
            at_end = "SELECT count(*) FROM v_ledger_samples WHERE abs(time_s - ?) < 0.001"
            return checked(report, capture.value(at_end, report["range"]["to_s"]) > 0) | {"capture": capture}

        return record

    def with_twin(self, name, **options):
        """The fault's report, once its cure has been seen to raise no alarm."""
        faulty, cured = at_once(self.prepare(name, **options), self.prepare(name, cured=True, **options))
        assert_stable(cured)
        return faulty


def checked(report, at_survey=True):
    ledger, footprint = report["ledger"], report["footprint"]["bytes"]
    assert sum(row["bytes"] or 0 for row in ledger.values()) == footprint
    # Between two surveys the ledger is an estimate, which heavy churn can put off by more.
    assert abs(ledger["unexplained"]["bytes"]) <= max(footprint / (20 if at_survey else 3), 8 * MIB)
    for finding in report["findings"]:
        assert finding["summary"]
        assert finding["advice"]
        assert finding["confidence"] in ("low", "medium", "high")
    return report


def causes(report):
    return [
        finding
        for finding in report["findings"]
        if finding["kind"] not in ("filling", "buildup", "spike", "file_cache")
    ]


def assert_stable(report):
    assert (report["verdict"], causes(report)) == ("stable", [])
    assert report["detectable_bytes_per_s"] > 0


def only_cause(report, kind, category=None):
    assert report["verdict"] == "growing"
    assert [finding["kind"] for finding in causes(report)] == [kind]
    if category:
        assert max(report["ledger"], key=lambda name: report["ledger"][name]["growth_bytes"] or 0) == category
    return report["findings"][0]


def evidence(finding):
    return " ".join(finding["evidence"])
