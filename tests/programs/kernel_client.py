"""Starts a real Jupyter kernel. For each line of JSON on standard input, runs that cell and prints its outputs.

A kernel that dies is answered with null, and replaced as Jupyter does.
"""

import json
import queue
import sys

from jupyter_client.manager import KernelManager


def start():
    manager = KernelManager(transport="ipc", ip="kernel")
    manager.kernel_spec.argv[0] = sys.executable
    manager.start_kernel()
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)
    return manager, client


def run(cell):
    request = client.execute(cell)
    outputs = {"text": "", "html": "", "result": None, "error": None}
    while True:
        try:
            message = client.get_iopub_msg(timeout=2)
        except queue.Empty:
            if not manager.is_alive():
                return None
            continue
        kind, content = message["msg_type"], message["content"]
        if kind == "stream":
            outputs["text"] += content["text"]
        elif kind == "display_data":
            outputs["text"] += content["data"]["text/plain"]
            outputs["html"] += content["data"].get("text/html", "")
        elif kind == "execute_result":
            outputs["result"] = content["data"]["text/plain"]
        elif kind == "error":
            outputs["error"] = content["ename"]
        elif content.get("execution_state") == "idle" and message["parent_header"].get("msg_id") == request:
            return outputs


manager, client = start()
for line in sys.stdin:
    outputs = run(json.loads(line))
    if outputs is None:
        client.stop_channels()
        manager, client = start()
    print(json.dumps(outputs), flush=True)
manager.shutdown_kernel()
