"""Runs clang-tidy on every source file of a build, except those that have passed before with the same inputs."""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@functools.cache
def digest_of(name: str) -> bytes:
    path = ROOT / name
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b"gone"


@functools.cache
def version_of(tidy: Path) -> bytes:
    return subprocess.check_output([tidy, "--version"])


def compiler_words(entry: dict[str, str]) -> list[str]:
    words = shlex.split(entry["command"])
    del words[words.index("-o") : words.index("-o") + 2]
    return words


def one_for_each_file(entry: dict[str, str]) -> list[dict[str, str]]:
    """Takes a unity build's unit apart, since some checks look only at the main file."""
    unit = Path(entry["file"])
    if unit.parent.name != "Unity":
        return [entry]
    files = re.findall(r'#include "(.*)"', unit.read_text())
    return [entry | {"file": file, "command": entry["command"].replace(str(unit), file)} for file in files]


def inputs_of(entry: dict[str, str]) -> list[str]:
    """Every file that is read, under a name that is the same in every checkout."""
    rule = subprocess.check_output([*compiler_words(entry), "-M"], cwd=entry["directory"], text=True)
    paths = [os.path.join(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    # What moc generates names the checkout, and follows from a file that is covered.
    return [".clang-tidy", ".ci/tidy.py", *(p.removeprefix(f"{ROOT}/") for p in paths if not p.endswith(".moc"))]


def digest_of_all(names: list[str]) -> str:
    return hashlib.sha256(b"".join(map(digest_of, names))).hexdigest()


def stamp_of(entry: dict[str, str], tidy: Path, cache: Path) -> Path:
    command = " ".join(compiler_words(entry)).replace(str(ROOT), "")
    return cache / hashlib.sha256(version_of(tidy) + command.encode()).hexdigest()


def has_passed(stamp: Path) -> bool:
    """A stamp lists the inputs, since to ask the compiler for them takes a third of a second for each file."""
    passed, *inputs = stamp.read_text().split("\n") if stamp.exists() else [""]
    return passed == digest_of_all(inputs)


def flags_of(entry: dict[str, str]) -> list[str]:
    return [word for word in compiler_words(entry)[1:] if word not in ("-c", "-Werror", entry["file"])]


def precompile(entries: list[dict[str, str]], inputs: list[list[str]], tidy: Path, header: Path) -> list[str]:
    """Parses the C++ libraries once for files with the same flags, which is most of the work. Gives the flags."""
    if len(entries) < 4 or not entries[0]["file"].endswith(".cpp"):
        return []
    library = re.compile(r"^#include <(?:\w+|qcustomplot.h|(?:CLI|boost|fmt|gmock|gtest|nlohmann)/.*)>", re.MULTILINE)
    uses = Counter(
        line
        for names in inputs
        for line in {line for name in names if name[0] != "/" for line in library.findall((ROOT / name).read_text())}
    )
    header.write_text("".join(f"{line}\n" for line in sorted(uses) if uses[line] > 1))
    words = [*flags_of(entries[0]), "-w", "-fpch-instantiate-templates", "-x", "c++-header", str(header)]
    subprocess.run([tidy.with_name("clang-22"), *words, "-o", f"{header}.pch"], cwd=entries[0]["directory"], check=True)
    return ["-include-pch", f"{header}.pch"]


def check(entry: dict[str, str], inputs: list[str], precompiled: list[str], tidy: Path, cache: Path) -> bool:
    record = "\n".join([digest_of_all(inputs), *inputs])
    result = subprocess.run(
        [tidy, "--quiet", entry["file"], "--", *flags_of(entry), *precompiled],
        cwd=entry["directory"],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp_of(entry, tidy, cache).write_text(record)
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tidy", type=Path, help="the clang-tidy program")
    parser.add_argument("build", type=Path, help="a build folder that has been built")
    parser.add_argument("cache", type=Path, help="where to note what has passed")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)

    build = arguments.build.resolve()
    units = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for unit in units for entry in one_for_each_file(unit)]
    own = [entry for entry in entries if not Path(entry["file"]).resolve().is_relative_to(build)]
    tidy, cache = arguments.tidy.absolute(), arguments.cache
    groups = defaultdict(list)
    for entry in own:
        if not has_passed(stamp_of(entry, tidy, cache)):
            groups[tuple(flags_of(entry))].append(entry)
    results: list[Future[bool]] = []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for number, group in enumerate(groups.values()):
            inputs = [inputs_of(entry) for entry in group]
            precompiled = precompile(group, inputs, tidy, Path(folder, f"{number}.hpp"))
            results += [pool.submit(check, *pair, precompiled, tidy, cache) for pair in zip(group, inputs)]
    failed = sum(not result.result() for result in results)
    print(f"clang-tidy: {failed} of {len(own)} files have findings")
    return 0 if own and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
