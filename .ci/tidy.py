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
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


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


def key_of(entry: dict[str, str], tidy: Path) -> str:
    """Covers every file that is read, and is the same in every checkout."""
    words = compiler_words(entry)
    rule = subprocess.check_output([*words, "-M"], cwd=entry["directory"], text=True)
    inputs = [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    key = hashlib.sha256(version_of(tidy) + " ".join(words).replace(str(ROOT), "").encode())
    for path in [ROOT / ".clang-tidy", Path(__file__), *inputs]:
        # What moc generates names the checkout, and follows from a file that is covered.
        if path.suffix != ".moc":
            key.update(digest_of(path))
    return key.hexdigest()


def check(entry: dict[str, str], tidy: Path, cache: Path) -> bool:
    stamp = cache / key_of(entry, tidy)
    if stamp.exists():
        return True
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
    stamp.touch()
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
