"""Allocation-bound pure Python: parse, group and sort many small records."""

import json


def record(i):
    return {"id": i, "name": f"user-{i}", "tags": [f"t{i % 7}", f"t{i % 11}"], "score": i * 0.37}


def summarize(rows):
    groups = {}
    for row in rows:
        groups.setdefault(tuple(row["tags"]), []).append((row["score"], row["name"].upper()))
    return sum(len(sorted(group)) for group in groups.values())


total = 0
for batch in range(120):
    text = json.dumps([record(batch * 5000 + i) for i in range(5000)])
    total += summarize(json.loads(text))
print(total)
