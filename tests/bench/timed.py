"""timed.py COMMAND...: prints when it started and ended, and how long its main thread ran and waited for a core."""

import os
import sys
import time
from pathlib import Path

started = time.monotonic()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
# The kernel keeps the figures until the process is reaped.
result = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
ended = time.monotonic()
running, runnable, _ = Path(f"/proc/{pid}/schedstat").read_text().split()
print(started, ended, int(running) / 1e9, int(runnable) / 1e9)
sys.exit(result.si_status)
