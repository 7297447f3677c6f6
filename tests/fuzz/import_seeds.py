"""Writes a small sound file of each format into a folder of its own, for the fuzzer to start from."""

import pickle
import shutil
import sys
import tracemalloc
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "e2e"))
from imports import CudaAllocator, memory_log  # noqa: E402

cuda = CudaAllocator()
cuda.allocate(1024, 10)
cuda.free(cuda.allocate(2048, 20))
cuda.note("oom", size=4096)
frames = (("/job/a.py", 5), ("/job/a.py", 9))
massif = "snapshot={0}\ntime={0}\nmem_heap_B=9\nmem_heap_extra_B=1\nmem_stacks_B=0\nheap_tree={1}\n"
SEEDS = {
    "tracemalloc": [pickle.dumps(tracemalloc.Snapshot([(0, 9, frames, 2), (7, 1 << 33, frames, 2)], 2), 4)],
    "cuda": [cuda.dump(), cuda.dump(last=3, protocol=2)],
    "statistics": [
        "traceback,size,count\n/job/a.py:5,3000,3\n\"<Traceback (<Frame filename='b.py' lineno=1>,)>\",20,1\n",
        "time;filename;lineno;size (KiB)\n1,5;a.py;5;3,25\n2,5;a.py;5;4,5\n",
    ],
    "printed": [
        "a.py:7: size=4396 KiB (+2931 KiB), count=31 (+20), average=142 KiB\nb.py:1: size=5 B (-3 B), count=1 (+0)\n",
        "10:00:01 INFO #1: a.py:7: 41.5 KiB\n10:00:05 INFO a.py:7: size=53 KiB, count=3, average=1 B\n",
    ],
    "log": [
        "\n".join(memory_log([110.32, 120, 131, 145, 160])),
        '"Jul 13, 2026, 9:58:11 AM",tcmalloc: large alloc 1073741824 bytes == 0x1\n13/07/26 09:57 restarting kernel\n',
        "I0325 21:31:44.5 [rank 1] step 7 rss=1,204.5 MB, GPU 1 memory: 2 GiB\nout of memory. Tried to allocate 2 GiB",
    ],
    "mprof": [
        "FUNC f 1.0 1798172917.5677 6.0 1798172917.9969 1\nCMDLINE python a.py\nMEM 38.0 1798172916.1187\n"
        "MEM 93.5 1798172916.2232\nCHLD 71 55.3 1798172916.2252\nCHLD 0 0.0 1798172916.2252\n"
    ],
    "table": [
        "# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)\n 0.000 0.0 25.945 43.6\n 0.202 4.9 37.922 43.6\n",
        "date;time;pid;step;RSS [MiB]\n25.03.2026;21:31:44;7;1;1.204,5\n25.03.2026;21:31:54;8;2;N/A\n".encode("utf-16"),
        'See below, please\n\ntime,rss_mb,free_mb,note\n0,5,9,"a\n""b"""\n1,6,8,c\n',
        "t,worker,mem_mb,gpu_mem_mb\n0,1,5,6\n4,1,50,60\n8,1,90,100\n12,1,130,140\n",
    ],
    "nvidia": [
        "timestamp, name, memory.total [MiB], memory.used [MiB], utilization.gpu [%]\n"
        + "".join(f"2026/01/31 08:16:3{n // 2}.42{n}, A100, 81920 MiB, {n}0 MiB, 9 %\n" for n in range(6)),
        "2026/01/31 08:16:30.423, 0, 19855 MiB, 100 %\n2026/01/31 08:16:31.423, 0, 19857 MiB, [N/A]\n",
    ],
    "listing": [
        "".join(
            f"top - 21:31:4{n} up 1:34\nTasks: 2 total\n\n  PID USER VIRT RES S COMMAND\n"
            f"   71 ada 9.9g {size} S python a.py --token b\n    2 root 0 0 S kthreadd\n"
            for n, size in enumerate(["51200", "1,5g"])
        ),
        "Linux 6.1.0 (a) 03/25/26\n\n11:59:58 AM UID PID minflt/s VSZ RSS Command\n11:59:59 AM 0 71 0.00 90 38 a\n"
        "12:00:00 PM 0 71 0.00 90 4.5M a\nAverage: 0 71 0.00 90 40 a\n",
        "# Time UID TGID TID minflt/s RSS Command\n1774000000 0 71 - 0.00 38 a\n1774000000 0 - 72 0.00 38 |__a\n",
        "".join(
            f"\x1b[2J\x1b[HCONTAINER ID  NAME  NET I/O  MEM USAGE / LIMIT\n"
            f"b95a83497c91  web   9B / 0B  {size} / 2GiB\n0123456789ab  db    -- / --  -- / --\n"
            for size in ("900KiB", "1.5GiB")
        ),
    ],
    "massif": [
        f"desc: (none)\ncmd: ./a\ntime_unit: ms\n{massif.format(0, 'empty')}{massif.format(1, 'peak')}"
        "n2: 9 (heap allocation functions)\n n1: 7 0x1: f (a.c:3)\n  n0: 7 0x2: ??? (in /lib/b.so)\n n0: 2 in 1 place\n"
    ],
}

folder = Path(sys.argv[1])
shutil.rmtree(folder, ignore_errors=True)
for name, seeds in SEEDS.items():
    (folder / name).mkdir(parents=True)
    for number, seed in enumerate(seeds):
        (folder / name / str(number)).write_bytes(seed if isinstance(seed, bytes) else seed.encode())
