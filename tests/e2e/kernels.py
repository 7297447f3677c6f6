"""A real Jupyter kernel that can import memtide."""

import contextlib
import json
import os
from pathlib import Path

from support import ENVIRONMENTS, MODULE, SOURCES, environment, started


@contextlib.contextmanager
def kernel(folder, python=None, module=MODULE, prefix=(), **options):
    """Yields a function that runs a cell and returns its outputs, or None if the kernel died."""
    python = Path(python or Path(ENVIRONMENTS, "notebook/bin/python"))
    path = f"{python.parent}:{os.environ['PATH']}"
    env = environment(PATH=path, HOME=folder, XDG_CACHE_HOME=folder / "cache", PYTHONPATH=module)
    command = [*prefix, python, SOURCES / "kernel_client.py"]
    with started(*command, env=env, cwd=folder, stderr=None, **options) as client:

        def run(cell):
            client.stdin.write(json.dumps(cell) + "\n")
            return json.loads(client.stdout.readline())

        yield run
        client.communicate(timeout=120)
