"""One memory fault for each function, and its cure: faults.py LIBRARY NAME [cured]."""

import collections
import ctypes
import mmap
import os
import queue
import signal
import socket
import sys
import threading
import time
from multiprocessing import resource_tracker, shared_memory
from pathlib import Path

import memtide

KIB, MIB = 1 << 10, 1 << 20
STEPS = int(os.environ.get("STEPS", "120"))
FOLDER = Path(os.environ.get("FOLDER", "."))
CURED = "cured" in sys.argv[3:]
native = ctypes.CDLL(sys.argv[1])
libc = ctypes.CDLL(None)
size_t = ctypes.c_size_t
kept = collections.deque(maxlen=2 if CURED else None)


def steps(count=STEPS, pause=0.05):
    for step in range(count):
        yield step
        memtide.step(step)
        time.sleep(pause)


def fork(work):
    if (pid := os.fork()) == 0:
        work()
        os._exit(0)
    return pid


def in_workers(count, work):
    for pid in [fork(work) for _ in range(count)]:
        os.waitpid(pid, 0)


def python_objects():
    for step in steps():
        pages = [str(number) * 3000 for number in range(1000)]
        kept.append([f"{step:8}{number:391}" for number in range(len(pages))])  # records


def native_blocks():
    for _ in steps():
        native.lose_blocks(200, size_t(2040), CURED)  # calls


def leak_that_slows_the_job():
    for step in steps(pause=0.03):
        kept.append(b"x" * MIB)  # slowing
        time.sleep(0.15 if step > STEPS * 0.8 else 0)


def eight_workers():
    def work():
        for _ in steps():
            native.lose_blocks(50, size_t(2040), CURED)

    in_workers(8, work)


def slow_leak_under_churn():
    """Some 300 MB a second come and go."""
    start, lost = time.monotonic(), 0
    for step in steps():
        frames = [b"x" * (MIB + step) for _ in range(step * 7919 % 41)]
        if (elapsed := time.monotonic() - start) > float(os.environ.get("SECONDS", "inf")):
            break
        due = int(elapsed * int(os.environ["BYTES_PER_SECOND"])) // 2000
        native.lose_blocks(due - lost, size_t(1992), CURED)
        lost = due
        del frames[::2]


def two_leaks():
    def remember():
        kept.append(b"x" * (600 * KIB))  # remembered

    def compute():
        native.lose_blocks(1, size_t(300 * KIB), False)

    for _ in steps():
        remember()
        compute()


def filled_buffer():
    libc.malloc.restype = ctypes.c_size_t
    buffer = libc.malloc(size_t(2 * STEPS * MIB))  # reserved
    for step in steps():
        ctypes.memset(buffer + step * MIB, 1, MIB)


def huge_page_blocks():
    huge_pages = 14
    libc.malloc.restype = ctypes.c_size_t
    for step in steps():
        if step % 10 == 0:
            block = libc.malloc(size_t(8 * MIB))
            libc.madvise(size_t((block | 4095) + 1), size_t(7 * MIB), huge_pages)
            ctypes.memset(block, 1, 8 * MIB)


def mappings():
    for _ in steps():
        area = mmap.mmap(-1, 512 * KIB, flags=mmap.MAP_PRIVATE)  # mapped
        area.write(b"x" * len(area))
        kept.append(area)


def reservations():
    for _ in steps():
        native.reserve(size_t(64 * MIB))
        native.read_zeros(size_t(MIB))


def raw_mappings():
    for step in steps():
        # These lie between the raw mappings, and the kernel joins them all.
        neighbours = [b"x" * (200 * KIB + step) for _ in range(3)]
        native.map_behind_hooks(size_t(512 * KIB), CURED)
        neighbours.pop()


def program_break():
    for _ in steps():
        native.move_break(size_t(512 * KIB))


def static_table():
    for step in steps():
        native.fill_table(size_t(step * 256 * KIB), size_t(256 * KIB))


def held_memfds():
    for _ in steps():
        file = os.fdopen(os.memfd_create("batch"), "wb", buffering=0)
        file.write(b"x" * (512 * KIB))
        kept.append(file)


def segments_from_a_worker():
    ours, theirs = socket.socketpair()

    def produce():
        for step in range(STEPS):
            theirs.recv(1)
            path = FOLDER / f"batch_{os.getpid()}_{step}"
            with path.open("w+b", buffering=0) as file:
                path.unlink()
                file.write(b"x" * (512 * KIB))
                socket.send_fds(theirs, [b"."], [file.fileno()])

    worker = fork(produce)
    for _ in steps():
        ours.send(b".")
        (descriptor,) = socket.recv_fds(ours, 1, 1)[1]
        kept.append(mmap.mmap(descriptor, 0))  # received
        os.close(descriptor)
    os.waitpid(worker, 0)


def anonymous_segments():
    for _ in steps():
        area = mmap.mmap(-1, 512 * KIB)
        area.write(b"x" * len(area))
        kept.append(area)


def system_v_segments():
    private, create, remove = 0, 0o1600, 0
    libc.shmat.restype = ctypes.c_void_p
    made = []
    for _ in steps():
        made.append(libc.shmget(private, size_t(512 * KIB), create))
        address = ctypes.c_void_p(libc.shmat(made[-1], None, 0))
        ctypes.memset(address, 1, 512 * KIB)
        libc.shmdt(address)
        if CURED:
            libc.shmctl(made.pop(), remove, None)
    for segment in made:
        libc.shmctl(segment, remove, None)


def written_files():
    for step in steps():
        path = FOLDER / f"shard{step}"
        path.write_bytes(b"x" * (512 * KIB))
        if CURED:
            path.unlink()


def closed_segments():
    resource_tracker.register = resource_tracker.unregister = lambda *_: None
    for step in steps():
        segment = shared_memory.SharedMemory(f"{FOLDER.name}x{step}", create=True, size=512 * KIB)
        segment.buf[:] = b"x" * segment.size
        segment.close()
        if CURED:
            segment.unlink()


def staged_input():
    for step in steps():
        with (FOLDER / f"input{step}").open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            data.read(1)


def removed_pages():
    area = mmap.mmap(-1, STEPS * MIB)
    for step in steps():
        area.write(b"x" * MIB)
        area.madvise(mmap.MADV_REMOVE, step * MIB, MIB)


def read_in_workers(epochs):
    rows = [f"{number:447}" for number in range(STEPS * 1000)]
    table = "".join(rows)
    share = len(rows) // (STEPS // epochs)

    def read():
        for step in steps(STEPS // epochs):
            for index in range(step * share, (step + 1) * share):
                len(table[index * 447 : (index + 1) * 447] if CURED else rows[index])

    for _ in range(epochs):
        in_workers(2, read)


def copy_on_write():
    read_in_workers(1)


def copy_on_write_each_epoch():
    read_in_workers(3)


def leak_into_inherited_holes():
    native.leave_holes(1500, size_t(40 * KIB))
    in_workers(1, native_blocks)


def holes():
    for _ in steps():
        native.shrink_in_place(6, size_t(100 * KIB))


def pinned_pools():
    """The survivors are a leak too. With their sampling error, they have to stay well below what makes a finding."""
    survivors = []
    for step in steps():
        size = 40 + step * 400 // STEPS
        batch = [bytes(size) for _ in range(2 * MIB // (size + 40))]
        survivors.append(batch[:: 12 * KIB // (size + 40)] if step % 4 == 0 else None)
        del batch


def idle_arenas():
    def work(tasks):
        while tasks.get():
            native.leave_holes(100, size_t(60 * KIB))

    pool = [queue.Queue() for _ in range(12)]
    for tasks in pool:
        threading.Thread(target=work, args=(tasks,), daemon=True).start()
    for step in steps():
        if step % (STEPS // len(pool)) == 0:
            pool[step * len(pool) // STEPS].put(True)


def growing_bursts():
    """Each is freed at once, and a little larger than the last."""
    for step in steps():
        started = time.monotonic()
        native.leave_holes(step + 1, size_t(320 * KIB))
        # On a busy machine they would otherwise fill the time, and be live memory that grows.
        time.sleep(max(0, 3 * (time.monotonic() - started) - 0.05))


def threads():
    def wait(done):
        buffer = b"x" * (256 * KIB)  # buffered
        done.wait(len(buffer))

    for _ in steps():
        done = threading.Event()
        threading.Thread(target=wait, args=(done,), daemon=True).start()
        if CURED:
            done.set()


def unjoined_threads():
    for _ in steps():
        for _ in range(10):
            native.run_thread(CURED)


def descriptors():
    for _ in steps():
        kept.append(socket.socketpair())


def memfds_and_sockets():
    for _ in steps():
        segment = os.memfd_create("batch")
        os.write(segment, b"x" * (512 * KIB))
        kept.append(socket.socket())


def hold_until_input_ends():
    kept.append(b"x" * (40 * MIB))
    os.close(1)
    os.close(2)
    os.read(0, 1)


def survivor():
    child = fork(hold_until_input_ends)
    for _ in steps():
        pass
    if CURED:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def piled_up_children():
    def idle():
        kept.append(b"x" * (4 * MIB))
        signal.pause()

    children = []
    for step in steps():
        if step % 8 == 0:
            children.append(fork(idle))
        while children and (step == STEPS - 1 or (CURED and len(children) > 1)):
            os.kill(children[0], signal.SIGKILL)
            os.waitpid(children.pop(0), 0)


def gpu():
    state = Path(os.environ["NVML_STAND_IN_STATE"])
    for step in steps():
        state.with_suffix(".new").write_text(f"process {os.getpid()} {(1000 + (0 if CURED else 8 * step)) * MIB}\n")
        state.with_suffix(".new").replace(state)


def spike():
    for step in steps():
        if step == STEPS // 2:
            for _ in range(25 if CURED else 1):
                len(b"x" * (4 * MIB if CURED else 100 * MIB))  # spiked


def file_cache():
    with (FOLDER / "data").open("w+b") as file:
        file.truncate(STEPS * MIB)
        data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        for step in steps():
            len(data[0:MIB] if CURED else data[step * MIB : (step + 1) * MIB])


def killed():
    """Plays the kernel's part too, in the cgroup that FOLDER stands in for."""
    hoard = []
    for step in steps():
        hoard.append(b"x" * MIB)  # hoarded
        (FOLDER / "new").write_text(f"{(step + 1) * MIB}\n")
        (FOLDER / "new").replace(FOLDER / "memory.current")
    native.lose_blocks(1, size_t(7 * MIB), False)
    if not CURED:
        (FOLDER / "memory.events").write_text("oom_kill 1\n")
    os.kill(os.getpid(), signal.SIGKILL)


def bounded_cache():
    cache = collections.deque(maxlen=STEPS // 2)
    for _ in steps():
        cache.append(b"x" * MIB)


def sawtooth():
    for step in steps():
        if step % 22 == 0:
            kept.clear()
        kept.append(b"x" * (2 * MIB))


def larger_each_time():
    for step in steps():
        kept.clear()
        time.sleep(0.05 * (step % 3 == 0))
        kept.append(b"x" * (step * MIB))  # LARGER


def single_step():
    for step in steps():
        if step == STEPS * 3 // 5:
            kept.append(b"x" * (int(os.environ.get("LEAP_MIB", "80")) * MIB))


def conversion():
    raw = [b"x" * MIB for _ in range(STEPS)]
    for _ in steps():
        kept.append(raw.pop().upper())


def epochs():
    """The cured one leaks in its validation rather than in its steps."""
    for epoch in range(6):
        memtide.mark(f"epoch {epoch}")
        for _ in steps(STEPS // 6):
            native.lose_blocks(1, size_t(512 * KIB), CURED)
        with memtide.phase("validation"):
            native.lose_blocks(STEPS // 6, size_t(512 * KIB), not CURED)
            time.sleep(0.1)


globals()[sys.argv[2]]()
