"""lxml's iterparse() builds the whole tree, because no element is cleared."""

import sys
import time

from lxml import etree

FIXED = "--fixed" in sys.argv


class Feed:
    """A file of 20,000 records that is made as it is read."""

    def __init__(self):
        record = b"<record><body>" + b"text " * 500 + b"</body></record>"
        self.parts = iter([b"<feed>", *[record] * 20_000, b"</feed>"])

    def read(self, _):
        return next(self.parts, b"")


for count, (_, element) in enumerate(etree.iterparse(Feed(), tag="record")):  # GUILTY
    element.findtext("body")
    if FIXED:
        element.clear()
        while element.getprevious() is not None:
            del element.getparent()[0]
    if count % 200 == 0:
        time.sleep(0.06)
