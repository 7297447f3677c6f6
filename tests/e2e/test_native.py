"""C, C++ and Rust programs under the probe."""

import os
import re
import shutil
import signal
import subprocess

import pytest
from support import MIB, PRELOADS, PROGRAMS, PYTHON, SOURCES, about, children_of, environment, marked, place

BOTH_MODES = pytest.mark.parametrize("flags", [(), ("--exact",)], ids=["sampled", "exact"])
LEAKED = 600 * 100_000


def check_cpp_leak(capture):
    top = capture.report()["sites"][0]
    assert place(top) == marked("cpp_leak.cpp", "LEAK")
    # An allocator's size classes add up to a quarter, and a second count would add the whole.
    assert 0.6 * LEAKED < capture.sites()[place(top)]["bytes"] < 1.65 * LEAKED
    assert capture.report("--at", "peak")["tracked"]["bytes"] < 1.75 * LEAKED
    return top


@BOTH_MODES
def test_a_cpp_leak_is_traced_to_its_line_through_inlined_frames(capture, flags):
    result = capture.run(PROGRAMS / "cpp_leak", flags=flags)
    top = check_cpp_leak(capture)
    assert top["function"] == "server::remember"
    assert "history.emplace_back" in top["source"]
    places = [place(frame) for frame in top["stack"]]
    assert places[places.index(place(top)) + 1] == marked("cpp_leak.cpp", "CALLER")
    assert top["stack"][0]["function"] == "operator new"
    assert "cpp_leak.cpp:{}".format(top["line"]) in result.stderr
    assert capture.notices() == []


@PRELOADS
@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so.2"])
def test_operator_new_is_counted_once_under_another_allocator(capture, library):
    preloaded = environment(LD_PRELOAD=library)
    bare = subprocess.run(PROGRAMS / "cpp_leak", env=preloaded, capture_output=True, text=True, check=False)
    assert "cannot be preloaded" not in bare.stderr
    # mimalloc aborts where it should throw, with or without memtide.
    assert capture.run(PROGRAMS / "cpp_leak", env=preloaded, expect=bare.returncode).stdout == bare.stdout
    check_cpp_leak(capture)
    assert capture.notices() == []


def test_address_sanitizer_runs_and_finds_what_it_would_without_memtide(capture, tmp_path):
    source = "#include <stdlib.h>\nint main(void) { for (int n = 0; n < 9; ++n) *(volatile char*)malloc(8 << 20) = 1; }"
    subprocess.run(
        ["cc", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "job"], input=source, text=True, check=True
    )
    bare = subprocess.run(tmp_path / "job", capture_output=True, text=True, check=False)
    assert ("Direct leak" in capture.run(tmp_path / "job", expect=bare.returncode).stderr) == (
        "Direct leak" in bare.stderr
    )


@PRELOADS
def test_a_descendant_without_the_allocator_can_load_and_unload_cpp(capture, tmp_path):
    source = (
        'extern "C" int work() { delete new long[9]{}; try { return *new char[1L << 60]; } catch (...) { return 7; } }'
    )
    own_new = "#include <cstdlib>\nvoid* operator new[](size_t n) { return n >> 50 ? throw 1 : malloc(n); }\n"
    for name, text in [("own.so", own_new + source), ("plain.so", source)]:
        subprocess.run(
            ["c++", "-w", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / name], input=text, text=True, check=True
        )
    script = """
import _ctypes, ctypes
for name in ("./own.so", "./plain.so"):
    library = ctypes.CDLL(name)
    print(library.work())
    _ctypes.dlclose(library._handle)
"""
    probe_alone = ["sh", "-c", 'LD_PRELOAD=${LD_PRELOAD%%:*} exec "$@"', "sh", PYTHON, "-c", script]
    assert capture.run(*probe_alone, cwd=tmp_path, env=environment(LD_PRELOAD="libjemalloc.so.2")).stdout == "7\n7\n"


def test_a_rust_leak_is_traced_to_its_line(capture, tmp_path):
    subprocess.run(["rustc", "-O", "-g", SOURCES / "rust_leak.rs", "-o", tmp_path / "leak"], check=True)
    capture.run(tmp_path / "leak")
    top = capture.report()["sites"][0]
    assert (place(top), top["function"]) == (marked("rust_leak.rs", "LEAK"), "rust_leak::handle")
    assert capture.sites()[place(top)]["bytes"] == about(LEAKED)


def test_without_debug_information_the_function_is_named(capture, tmp_path):
    subprocess.run(["strip", "--strip-debug", PROGRAMS / "cpp_leak", "-o", tmp_path / "leak"], check=True)
    capture.run(tmp_path / "leak")
    top = capture.report()["sites"][0]
    assert (top["function"], top["line"], top["library"]) == ("server::handle", None, str(tmp_path / "leak"))


def test_a_separate_debug_file_is_found(capture, tmp_path):
    for flags in (
        ["--only-keep-debug", PROGRAMS / "cpp_leak", "leak.debug"],
        ["--strip-all", "--add-gnu-debuglink=leak.debug", PROGRAMS / "cpp_leak", "leak"],
    ):
        subprocess.run(["objcopy", *flags], cwd=tmp_path, check=True)
    capture.run(tmp_path / "leak")
    check_cpp_leak(capture)


@BOTH_MODES
def test_every_hook_keeps_what_its_line_says(capture, flags):
    capture.run(PROGRAMS / "every_hook", flags=flags)
    sites = capture.sites()
    expected, found = {}, {}
    for number, line in enumerate((SOURCES / "every_hook.c").read_text().splitlines(), 1):
        if match := re.search(r"// KEEPS (\d+) (\w+)", line):
            expected[number] = (int(match[1]), match[2])
            site = sites.get(("every_hook.c", number), {"bytes": 0, "domain": match[2]})
            found[number] = (round(site["bytes"] / MIB), site["domain"])
    assert len(expected) > 15
    assert found == expected


@BOTH_MODES
def test_hostile_habits_leave_the_job_unharmed(capture, flags):
    assert capture.run(PROGRAMS / "hostile", flags=flags).stdout == "unharmed\n"
    sites = capture.sites()
    assert round(sites[marked("hostile.c", "KEPT")]["bytes"] / MIB) == 100
    assert marked("hostile.c", "IN CLONE") not in sites
    assert sum(process["has_stacks"] for process in capture.report()["processes"]) == 1 + 6 * 15


def test_a_stalled_recorder_loses_samples_and_says_so_but_never_a_free(capture):
    with capture.running(PROGRAMS / "mass_free") as process:
        assert process.stdout.readline() == "filled\n"
        capture.wait_for_more()
        recorder = children_of(process.pid)["memtide-rec"]
        os.kill(recorder, signal.SIGSTOP)
        try:
            process.stdin.write("\n")
            assert process.stdout.readline() == "freed\n"
        finally:
            os.kill(recorder, signal.SIGCONT)
        capture.wait_for_more()
        process.communicate("\n")
    site = marked("mass_free.c", "FREED")
    assert capture.sites()[site]["blocks"] > 2900
    assert site not in capture.sites("--at", capture.report()["duration_s"])
    (notice,) = capture.notices()
    assert "samples were lost" in notice


def check_timeline_only(capture, reason):
    report = capture.report()
    assert capture.value("SELECT count(*) FROM v_process_samples WHERE rss > 0") > 0
    (notice,) = capture.notices()
    assert reason in notice
    return report


@pytest.mark.parametrize("through", [(), ("sh", "-c", '"$0"; true')], ids=["directly", "through a shell"])
def test_a_static_program_gets_a_timeline_and_a_notice(capture, through):
    capture.run(*through, PROGRAMS / "cpp_leak_static")
    assert check_timeline_only(capture, "statically linked")["peak_bytes"] > 0.7 * LEAKED


def test_a_32_bit_program_gets_a_timeline_and_a_notice(capture):
    try:
        subprocess.run(PROGRAMS / "sleep_32", check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this kernel runs no 32-bit programs")
    assert "LD_PRELOAD" not in capture.run(PROGRAMS / "sleep_32").stderr
    assert check_timeline_only(capture, "32-bit")["sites"] == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file setuid to someone else")
def test_a_setuid_program_gets_a_timeline_and_a_notice(capture, tmp_path):
    program = shutil.copy(PROGRAMS / "cpp_leak", tmp_path)
    os.chown(program, 65534, 65534)
    os.chmod(program, 0o4755)
    assert "LD_PRELOAD cannot" not in capture.run(program).stderr
    assert check_timeline_only(capture, "setuid")["peak_bytes"] > 0.7 * LEAKED


def test_a_musl_program_runs_and_gets_a_notice(capture, tmp_path):
    subprocess.run(["musl-gcc", SOURCES / "known_sizes.c", "-o", tmp_path / "job"], check=True)
    capture.run(tmp_path / "job")
    check_timeline_only(capture, "musl")


def test_a_script_that_drops_the_probe_gets_a_notice(capture):
    capture.run("env", "-i", PROGRAMS / "cpp_leak")
    check_timeline_only(capture, "cleared environment")


@pytest.mark.parametrize("kind", ["", "-new", "-inject"])
def test_the_probe_needs_only_libc_and_exports_only_hooks(kind):
    probe = PROGRAMS.parent.parent / "lib" / "memtide" / f"libmemtide-probe{kind}.so"
    headers = subprocess.check_output(["readelf", "--dynamic", "--segments", "--wide", probe], text=True)
    assert re.findall(r"NEEDED.*\[(.*)\]", headers) == ["libc.so.6"]
    assert "NODELETE" in headers
    assert int(re.search(r"TLS +(?:\S+ +){4}(\S+)", headers)[1], 16) <= 128
    exported = subprocess.check_output(["nm", "-D", "--defined-only", "-j", probe], text=True).split()
    hooks = r"\w*(alloc\w*|memalign|free|map|map64|sbrk)" + (r"|_Z[nd]\w+" if kind else "")
    # These hide the probe from the job's environment, and notice a seccomp filter.
    hooks += r"|f?exec\w+|posix_spawnp?|system|popen|getenv|prctl|syscall"
    # And these are what memtide.h calls.
    hooks += r"|memtide_probe_\w+"
    assert all(re.fullmatch(hooks, name) for name in exported), exported
    # Hooks run before any initialiser, which would then wipe what they have set.
    assert "_GLOBAL__sub_I" not in subprocess.check_output(["nm", probe], text=True)
