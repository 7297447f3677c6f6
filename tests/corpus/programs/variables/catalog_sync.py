"""A catalogue sync keeps one element of each parsed feed, and with it the whole lxml document."""

import time

from lxml import etree


def download(page):
    products = "".join(
        f'<product sku="{page}-{n}"><title>Steel bracket {n}</title><price>{n % 90}.50</price></product>'
        for n in range(1500)
    )
    return f"<feed><header><revision>{page}</revision></header>{products}</feed>".encode()


class CatalogSync:
    def __init__(self):
        self.feed_headers = {}
        self.products_seen = 0

    def process(self, page):
        payload = download(page)
        root = etree.fromstring(payload)  # GUILTY
        self.products_seen += len(root) - 1
        self.feed_headers[page] = root.find("header")  # HOLDER


sync = CatalogSync()
for page in range(95):
    sync.process(page)
    time.sleep(0.1)
print(sync.products_seen)
