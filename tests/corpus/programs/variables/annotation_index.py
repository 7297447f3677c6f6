"""Healthy: a labelling audit holds parsed JSON records, a set of digests and a vocabulary."""

import hashlib
import json
import time


def export_lines(count):
    for number in range(count):
        yield json.dumps(
            {
                "file": f"frames/{number:08}.jpg",
                "source": {"camera": f"cam-{number % 40}", "exposure": number / 977},
                "objects": [{"label": "pallet", "box": [number / 3, 20.5, 64.25, 48.75 + k]} for k in range(3)],
            }
        )


seen_digests = {hashlib.sha256(str(number).encode()).hexdigest() for number in range(600_000)}
vocabulary = {f"wordpiece_{number}": number + 1000 for number in range(600_000)}
annotations = [json.loads(line) for line in export_lines(55_000)]
print(len(seen_digests), len(vocabulary), len(annotations))
time.sleep(8)
