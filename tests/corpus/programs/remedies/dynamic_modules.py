"""Each job loads its plug-in under a new name, and sys.modules keeps every copy."""

import importlib.util
import sys
import time

FIXED = "--fixed" in sys.argv
SOURCE = "def score(number): return table[number]"


def run(job):
    name = f"plugin_{job}"
    module = sys.modules[name] = importlib.util.module_from_spec(importlib.util.spec_from_loader(name, loader=None))
    module.table = b"t" * 600_000  # GUILTY
    exec(SOURCE, vars(module))
    module.score(job)
    if FIXED:
        # The functions of a module form a cycle with its namespace.
        vars(sys.modules.pop(name)).clear()


for step in range(100):
    run(step)
    time.sleep(0.06)
