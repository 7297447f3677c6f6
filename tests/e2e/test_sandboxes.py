"""Jobs that confine themselves, or are confined, run as they do without memtide."""

import os
import shutil
import subprocess

import pytest
from faults import checked
from support import (
    MEMTIDE,
    MIB,
    ONLY_AS_ROOT,
    PROGRAMS,
    PYTHON,
    SANITIZED,
    SOURCES,
    WITH_NAMESPACES,
    Capture,
    environment,
    marked,
    memtide,
)

FILTERED = PROGRAMS / "filtered"


def said_by_job(result):
    return [line for line in result.stderr.splitlines() if not line.startswith("memtide: ")]


@pytest.mark.parametrize("flags", [(), ("--exact",)], ids=["sampled", "exact"])
@pytest.mark.parametrize("way", ["prctl", "syscall", "threads"])
@pytest.mark.parametrize("kind", ["deny", "allow"])
def test_a_job_with_its_own_seccomp_filter_keeps_the_stacks_from_before(capture, kind, way, flags):
    assert capture.run(FILTERED, kind, way, flags=flags).stdout == "unharmed\n"
    assert round(capture.sites()[marked("filtered.c", "KEPT")]["bytes"] / MIB) == 40
    assert any("seccomp filter" in notice for notice in capture.notices())


@pytest.mark.parametrize("launcher", ["filtered", "filtered_static"])
def test_a_program_that_is_started_under_a_deny_list(capture, launcher):
    assert capture.run(PROGRAMS / launcher, "deny", "prctl", PROGRAMS / "habits", "none").stdout == "unharmed\n"


@pytest.mark.parametrize("launcher", ["filtered", "filtered_static"])
def test_a_program_that_is_started_under_an_allow_list(capture, launcher):
    capture.run(PROGRAMS / launcher, "allow", "syscall", "/bin/true")


def test_a_filter_that_memtide_itself_runs_under_costs_no_stacks(capture):
    """As in every Docker container."""
    allow_all = """
import ctypes, os, struct, sys
step = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
program = struct.pack("HP", 1, ctypes.addressof(step))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0 and libc.prctl(22, 2, program, 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""
    job = ["sh", "-c", '"$0" results; true', PROGRAMS / "habits"]
    subprocess.run([PYTHON, "-c", allow_all, MEMTIDE, "run", "-o", capture.path, "--", *job], check=True)
    assert marked("habits.c", "KEPT") in capture.sites()


@ONLY_AS_ROOT
def test_a_program_in_another_root_hears_nothing_from_the_loader(capture, tmp_path):
    root = tmp_path / "root"
    needed = [word for word in subprocess.check_output(["ldd", "/bin/echo"], text=True).split() if word[0] == "/"]
    for path in ["/bin/echo", *needed]:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    result = capture.run(shutil.which("chroot", path="/usr/sbin:/usr/bin"), root, "/bin/echo", "inside")
    assert (result.stdout, said_by_job(result)) == ("inside\n", [])


@ONLY_AS_ROOT
@pytest.mark.parametrize(
    "becoming",
    [
        ["su", "nobody", "-s", "/bin/sh", "-c"],
        ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "sh", "-c"],
    ],
    ids=["su", "setpriv"],
)
def test_a_user_who_cannot_read_the_probe_hears_nothing_from_the_loader(public_memtide, becoming):
    os.chmod(public_memtide.parent.parent, 0o700)
    words = [public_memtide, "run", "-o", public_memtide.parent / "run.memtide", "--", *becoming, "id -u; id -u"]
    result = subprocess.run(words, capture_output=True, text=True, check=True, cwd="/")
    assert (result.stdout, said_by_job(result)) == ("65534\n65534\n", [])


def test_a_32_bit_child_hears_nothing_from_the_loader(capture):
    try:
        subprocess.run(PROGRAMS / "sleep_32", check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this kernel runs no 32-bit programs")
    script = '"$0" & until grep -q sleep_32 /proc/$!/comm; do :; done; cat /proc/$!/environ; wait'
    result = capture.run("sh", "-c", script, PROGRAMS / "sleep_32")
    assert "libmemtide" not in result.stdout


@pytest.mark.parametrize("sanitizer", ["leak", "address"])
def test_a_sanitizers_suppressions_and_reports_stay_as_they_are(capture, tmp_path, sanitizer):
    (tmp_path / "job.c").write_text(
        "#include <stdlib.h>\nvoid* volatile kept;\nvoid forget(void) { kept = malloc(300000); kept = 0; }\n"
        "int main(void) { for (int n = 0; n < 50; ++n) forget(); }"
    )
    subprocess.run(["gcc", "-g", f"-fsanitize={sanitizer}", "job.c", "-o", "job"], cwd=tmp_path, check=True)
    (tmp_path / "known").write_text("leak:forget\n")
    capture.run(tmp_path / "job", env=environment(LSAN_OPTIONS=f"suppressions={tmp_path / 'known'}"))
    said = "\n".join(said_by_job(capture.run(tmp_path / "job", expect=subprocess.call(tmp_path / "job"))))
    assert "in forget" in said
    assert "libmemtide" not in said


@pytest.fixture
def gvisor(tmp_path):
    """Runs `memtide run`. What the sandbox writes stays in it, so the capture comes out as its output."""
    if SANITIZED:
        pytest.skip("the sanitizers do not run under gVisor")

    def run(*job):
        script = '"$0" run -o /tmp/inside.memtide -- "$@" >&2 && cat /tmp/inside.memtide'
        runsc = ["runsc", f"--root={tmp_path}/state", "--network=none", "--ignore-cgroups", "do"]
        result = subprocess.run([*runsc, "sh", "-c", script, MEMTIDE, *job], capture_output=True, timeout=300)
        assert result.returncode == 0, result.stderr
        capture = Capture(tmp_path / "run.memtide")
        capture.path.write_bytes(result.stdout)
        return capture

    return run


@WITH_NAMESPACES
def test_under_gvisor_a_native_program_has_stacks(gvisor):
    assert round(gvisor(PROGRAMS / "habits", "spawn").sites()[marked("habits.c", "KEPT")]["bytes"] / MIB) == 40


@WITH_NAMESPACES
def test_under_gvisor_children_count_and_steps_arrive(gvisor):
    capture = gvisor(
        "sh", "-c", 'TABLE=100 STEPS=20 "$0" "$1" & TABLE=100 STEPS=20 "$0" "$1"; wait', PYTHON, SOURCES / "budgeted.py"
    )
    report = checked(capture.report("--at", "peak"), at_survey=False)
    assert 200 * MIB < report["peak_bytes"] < 400 * MIB
    assert round(capture.sites()[marked("budgeted.py", "table")]["bytes"] / MIB) == 200
    assert capture.value("SELECT max(number) FROM v_steps") == 19
    assert "summed RSS" in memtide("report", capture.path).stdout
    assert any("RSS" in notice for notice in capture.notices())
    assert memtide("check", capture.path, "--max-peak", "150MiB").returncode == 1


def test_a_program_that_valgrind_loads_below_its_own_size_has_stacks(capture, tmp_path):
    source, program = tmp_path / "large.c", tmp_path / "large"
    source.write_text("""#include <stdlib.h>
        #include <string.h>
        __asm__(".pushsection .rodata; .fill 4 << 20, 1, 0x7f; .popsection");
        int main(void) { return *(char *)memset(malloc(4 << 20), 0, 4 << 20); }
    """)
    subprocess.run(["cc", "-g", "-fPIE", "-pie", "-fno-builtin", source, "-o", program], check=True)
    capture.run("valgrind", "-q", "--tool=none", program)
    assert round(capture.sites("--sort", "allocated")["large.c", 4]["allocated_bytes"] / MIB) == 4
