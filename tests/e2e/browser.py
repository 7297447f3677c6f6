"""Drives a headless Chromium through its DevTools protocol, over a pair of pipes."""

import contextlib
import json
import os
import subprocess

# Chromium reads orders from descriptor 3 and answers on 4. Its own services get no network.
COMMAND = (
    'exec chromium --headless --no-sandbox --disable-gpu --remote-debugging-pipe --user-data-dir="$0" --no-first-run '
    '--disable-background-networking --disable-component-update --host-resolver-rules="MAP * ~NOTFOUND" '
    "--no-proxy-server --window-size=1280,900 3<&0 4>&1 </dev/null >/dev/null 2>&1"
)


class Tab:
    def __init__(self, process):
        self.process, self.unread, self.count, self.session, self.events = process, b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]}
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            chunk = os.read(self.process.stdout.fileno(), 1 << 16)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **values):
        self.count += 1
        self.process.stdin.write(
            json.dumps({"id": self.count, "method": method, "params": values, **self.session}).encode() + b"\0"
        )
        while (answer := self.receive()).get("id") != self.count:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def load(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while self.value("location.protocol + document.readyState") != "file:complete":
            pass

    def value(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def drag(self, selector, start, end):
        """From one share of the element's width to another, at half its height."""
        element = f"document.querySelector({json.dumps(selector)})"
        box = self.value(f"{element}.scrollIntoView(), {element}.getBoundingClientRect().toJSON()")
        for kind, share in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            point = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)


@contextlib.contextmanager
def chromium(folder):
    with subprocess.Popen(
        ["sh", "-c", COMMAND, folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()
