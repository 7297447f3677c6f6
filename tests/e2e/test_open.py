"""`memtide open` from the outside. tests/ui drives the window itself."""

import os
import struct
import subprocess

from support import MEMTIDE, TESTS, memtide

CAPTURE = TESTS / "fixtures" / "format-4.memtide"
NO_DISPLAY = {
    name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
}


def png_size(path):
    return struct.unpack(">II", path.read_bytes()[16:24])


def test_a_screenshot_shows_a_filled_window(tmp_path):
    filled, empty = tmp_path / "filled.png", tmp_path / "empty.png"
    subprocess.run(["xvfb-run", "-a", MEMTIDE, "open", CAPTURE, "--screenshot", filled], check=True, timeout=120)
    assert memtide("open", "--screenshot", empty, env=NO_DISPLAY).returncode == 0
    assert png_size(filled) == png_size(empty) == (1400, 860)
    assert filled.stat().st_size > 1.5 * empty.stat().st_size
    assert memtide("open", CAPTURE, CAPTURE, "--screenshot", tmp_path / "both.png", env=NO_DISPLAY).returncode == 0
    assert (tmp_path / "both.png").stat().st_size > 1.5 * empty.stat().st_size


def test_what_cannot_be_done_gets_one_line(tmp_path):
    (tmp_path / "notes").write_text("precious")
    for flags, reason in [
        (["--screenshot", tmp_path / "notes"], "not a picture"),
        ([], "no display"),
        (["--screenshot", tmp_path / "missing" / "a.png"], "cannot create"),
    ]:
        result = memtide("open", CAPTURE, *flags, env=NO_DISPLAY)
        (line,) = result.stderr.splitlines()
        assert result.returncode == 2
        assert reason in line
