"""ElementTree's iterparse() builds the whole tree, because no element is cleared."""

import sys
import time
from xml.etree import ElementTree

FIXED = "--fixed" in sys.argv


class Feed:
    """A file of 20,000 records that is made as it is read."""

    def __init__(self):
        record = b"<record><body>" + b"text " * 500 + b"</body></record>"
        self.parts = iter([b"<feed>", *[record] * 20_000, b"</feed>"])

    def read(self, _):
        return next(self.parts, b"")


events = ElementTree.iterparse(Feed(), events=("start", "end"))
_, root = next(events)
for count, (event, element) in enumerate(events):  # GUILTY
    if event == "end" and element.tag == "record":
        element.findtext("body")
        if FIXED:
            root.clear()
    if count % 800 == 0:
        time.sleep(0.06)
