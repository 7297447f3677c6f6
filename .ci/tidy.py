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
from concurrent.futures import ThreadPoolExecutor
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
    """Takes a unity build's unit apart, which also shows that each of its files includes what it needs."""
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


def check(entry: dict[str, str], tidy: Path, cache: Path) -> bool:
    command = " ".join(compiler_words(entry)).replace(str(ROOT), "")
    # A stamp lists the inputs, since to ask the compiler for them takes a third of a second for each file.
    stamp = cache / hashlib.sha256(version_of(tidy) + command.encode()).hexdigest()
    if stamp.exists():
        passed, *inputs = stamp.read_text().split("\n")
        if passed == digest_of_all(inputs):
            return True
    inputs = inputs_of(entry)
    record = "\n".join([digest_of_all(inputs), *inputs])
    flags = [word for word in compiler_words(entry)[1:] if word not in ("-c", "-Werror", entry["file"])]
    result = subprocess.run(
        [tidy, "--quiet", entry["file"], "--", *flags],
        cwd=entry["directory"],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.write_text(record)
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
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(check, tidy=arguments.tidy.absolute(), cache=arguments.cache), own))
    print(f"clang-tidy: {results.count(False)} of {len(results)} files have findings")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
