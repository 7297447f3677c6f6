"""A timeout ends only the shell, so each stuck converter beneath it lives on with its memory.
https://github.com/devdanzin/labeille/issues/39"""

import os
import shlex
import signal
import subprocess
import sys
import time

# The converter waits for input that never comes. It ends when this program does, and the pipe closes.
CONVERTER = "import sys; page = b'ink' * 2_000_000; sys.stdin.read()"
COMMAND = f"{shlex.join([sys.executable, '-S', '-c', CONVERTER])} && echo converted"
FIXED = "--fixed" in sys.argv

requests, _ = os.pipe()
for _document in range(20):
    shell = subprocess.Popen(COMMAND, shell=True, stdin=requests, start_new_session=FIXED)  # GUILTY
    try:
        shell.wait(timeout=0.45)
    except subprocess.TimeoutExpired:
        if FIXED:
            os.killpg(shell.pid, signal.SIGKILL)
        else:
            shell.kill()
        shell.wait()
    time.sleep(0.09)
