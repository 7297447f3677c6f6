"""Generated runs of a day and of ten days: their size, and how fast the report and the window are on them."""

import subprocess

from measuring import row


def scale(setting):
    for hours in (24, 240):
        capture = setting.generated / f"generated-{hours}h.memtide"
        row(f"{hours} hours")
        # It exits 1 when a limit is missed, which its own lines say.
        queries = subprocess.run([setting.build / "bin" / "bench-capture-format", capture, str(hours)], check=False)
        if queries.returncode not in (0, 1):
            raise subprocess.CalledProcessError(queries.returncode, queries.args)
        display = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
        subprocess.run([*display, setting.build / "bin" / "bench-window", capture], check=True)
