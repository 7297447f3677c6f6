"""A loop that keeps LEAK bytes at each step, beside a table of TABLE MiB. LEAKY_RANK confines the leak to one rank."""

import ctypes
import os
import sys
import time

import memtide

rank = os.environ.get("RANK", os.environ.get("OMPI_COMM_WORLD_RANK", "0"))
size = int(os.environ.get("LEAK", "0")) if os.environ.get("LEAKY_RANK", rank) == rank else 0
if "gloo" in sys.argv:
    import torch
    import torch.distributed

    torch.distributed.init_process_group("gloo")
if "mpi" in sys.argv:
    mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
    world, integer, add = (
        ctypes.byref(ctypes.c_char.in_dll(mpi, f"ompi_mpi_{name}")) for name in ("comm_world", "int", "op_sum")
    )
    ones, sums = (ctypes.c_int * 50_000)(*[1] * 50_000), (ctypes.c_int * 50_000)()
    assert mpi.MPI_Init(None, None) == 0
table = b"t" * (int(os.environ.get("TABLE", "10")) << 20)  # table
kept = []
for step in range(int(os.environ.get("STEPS", "120"))):
    kept.append(b"x" * size)  # leak
    if "gloo" in sys.argv:
        torch.distributed.all_reduce(torch.ones(1000))
    if "mpi" in sys.argv:
        assert mpi.MPI_Allreduce(ones, sums, len(ones), integer, add, world) == 0
        assert sums[-1] == int(os.environ["OMPI_COMM_WORLD_SIZE"])
    memtide.step(step)
    time.sleep(0.05)
if "gloo" in sys.argv:
    torch.distributed.destroy_process_group()
if "mpi" in sys.argv:
    mpi.MPI_Finalize()
