"""Runs each line that it is given, as a kernel does, and answers with the value."""

import sys

print("ready", flush=True)
names = {}
for number, line in enumerate(sys.stdin, 1):
    exec(compile(line, f"cell-{number}", "exec"), names)
    print(names.pop("answer", "done"), flush=True)
