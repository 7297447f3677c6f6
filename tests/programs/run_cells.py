"""Starts a real Jupyter kernel and runs each argument in it as a cell. Waits for a line after the first."""

import sys

from jupyter_client.manager import KernelManager

manager = KernelManager(transport="ipc", ip="kernel")
manager.start_kernel()
client = manager.client()
client.start_channels()
client.wait_for_ready(120)
for number, cell in enumerate(sys.argv[1:]):
    client.execute_interactive(cell, output_hook=lambda message: None, timeout=120)
    if number == 0:
        print(manager.provisioner.pid, flush=True)
        input()
manager.shutdown_kernel(now=True)
