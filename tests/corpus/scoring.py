"""Sets the report of a capture against its known answer."""

import json
import os
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def report_of(memtide, capture, *flags):
    command = [memtide, "report", capture, "--json", *flags]
    environment = dict(os.environ, MEMTIDE_SUPPRESSIONS="/nonexistent/suppressions")
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment).stdout)


def place_of(site):
    return site and f"{Path(site['file'] or '?').name}:{site['line']}"


def faults_of_verdict(report, answer):
    verdict = report["verdict"]
    if verdict not in answer["verdict"].split("|"):
        first = report["findings"][0]["summary"] if verdict == "growing" else report["explanation"]
        yield {"growing": "false alarm", "stable": "miss"}.get(verdict, "undecided"), first


def faults_of_cause(report, answer):
    first = report["findings"][0] if report["findings"] else {}
    if first.get("kind") not in answer["kinds"]:
        yield "wrong kind", f"{first.get('kind')}, not {' or '.join(answer['kinds'])}"
        return
    if answer.get("findings", len(report["findings"])) != len(report["findings"]):
        yield "wrong count", f"{len(report['findings'])} findings, not {answer['findings']}"
    grown = max(report["ledger"], key=lambda name: report["ledger"][name]["growth_bytes"] or 0, default=None)
    if answer.get("grows_in", grown) != grown:
        yield "wrong category", f"{grown}, not {answer['grows_in']}"
    place = place_of(first["site"])
    if answer.get("site") and place not in answer["guilty"]:
        yield "wrong line" if place else "no line", f"{place}, not {' or '.join(answer['guilty'])}"
    if answer.get("phase", "") not in (first["phase"] or ""):
        yield "wrong phase", f"{first['phase']}, not {answer['phase']}"
    rate = answer.get("bytes_per_step", answer.get("bytes_per_loop"))
    if rate and abs((first["bytes_per_step"] or 0) - rate) > rate / 4:
        yield "wrong rate", f"{first['bytes_per_step']} bytes per step, not {rate}"
    if "says" in answer and not re.search(answer["says"], first["advice"]):
        yield "no cure", first["advice"]


def faults_of_holder(report, answer):
    holder = (report["findings"][0]["holder"] if report["findings"] else None) or {"path": "", "kept_at": None}
    if answer.get("holder", "") not in holder["path"]:
        yield "wrong holder" if holder["path"] else "no holder", f"{holder['path']}, not {answer['holder']}"
    elif answer.get("kept_at") and (place := place_of(holder["kept_at"])) not in answer["keeping"]:
        yield "wrong keeping line" if place else "no keeping line", f"{place}, not {' or '.join(answer['keeping'])}"


def faults_of_peak(report, answer):
    peak, wanted = report["peak"], answer.get("peak", {})
    if wanted.get("site") and (place := place_of(peak["sites"][0])) not in answer["guilty"]:
        yield "wrong peak", f"it is blamed on {place}"
    for name, size in {**wanted.get("variables", {}), **wanted.get("roles", {})}.items():
        held = sum(each["bytes"] for each in peak["variables"] if re.search(rf"[:.]{name}\b", each["path"]))
        held = (peak["roles"] or {}).get(name, held)
        if abs(held - size) > size / 4:
            yield "wrong peak", f"{name} has {held} bytes, not {size}"


def faults_of_groups(report, answer):
    groups = {group["name"]: group for group in report["process_groups"]}
    for name, sizes in answer.get("groups", {}).items():
        for key, size in sizes.items():
            found = groups.get(name, {}).get(key) or 0
            if abs(found - size) > size / 50:
                yield "wrong group", f"{name} have {found} as {key}, not {size}"


def faults_of_words(report, answer):
    findings = report["findings"]
    words = " ".join(text for each in findings for text in (each["summary"], each["advice"], *each["evidence"]))
    if "never_says" in answer and (found := re.search(answer["never_says"], words)):
        yield "false claim", found[0]
    functions = " ".join(frame["function"] or "" for each in findings for frame in each["call_path"])
    for function in answer.get("via", []):
        if function not in functions:
            yield "no call path", function


def faults_of(report, answer):
    """Each is a kind of fault and what shows it. A wrong verdict makes the rest moot."""
    if faults := list(faults_of_verdict(report, answer)):
        return faults
    checks = [faults_of_cause] * ("kinds" in answer)
    checks += [faults_of_holder, faults_of_peak, faults_of_groups, faults_of_words]
    return [fault for check in checks for fault in check(report, answer)]


def answers_in(folder):
    return {
        str(path.relative_to(folder).with_suffix("")): json.loads(path.read_text())
        for path in sorted(folder.rglob("*.json"))
    }


def score(memtide, folder, pattern=""):
    """The faults of each capture in the folder whose name matches."""
    answers = {name: answer for name, answer in answers_in(folder).items() if re.search(pattern, name)}

    def judge(name):
        return faults_of(report_of(memtide, folder / f"{name}.memtide"), answers[name])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(answers, pool.map(judge, answers)))


def print_score(faults, answers):
    """What is wrong with each capture, and then a row for each kind of answer."""
    rows = {}
    for name, own in faults.items():
        answer = answers[name]
        kind = answer["kinds"][0] if "kinds" in answer else "cured" if "cured" in answer else answer["verdict"]
        rows.setdefault("healthy" if kind.startswith("stable") else kind, Counter()).update(
            ["captures", own[0][0] if own else "right"]
        )
        for fault, detail in own:
            print(f"{name}: {fault}: {detail[:200]}")
    rows["all"] = sum(rows.values(), Counter())
    for kind, row in rows.items():
        others = ", ".join(f"{fault} {count}" for fault, count in row.items() if fault not in ("captures", "right"))
        print(f"{kind:20} {row['right']:4} of {row['captures']:<4} {others}")
