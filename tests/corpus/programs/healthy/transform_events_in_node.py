"""Healthy: node parses batches of JSON and keeps the last few, so its heap rises and falls between collections."""

import os
from pathlib import Path

Path("events.js").write_text("""
const recent = [];
const end = Date.now() + 11000;
let next = 0;

function tick() {
  const batch = Array.from({ length: 3000 }, () => ({ id: next++, path: `/page/${next}`, tags: ["web", "new"] }));
  recent.push({ events: JSON.parse(JSON.stringify(batch)), raw: Buffer.alloc(400000, next % 256) });
  if (recent.length > 10) recent.shift();
  if (Date.now() < end) setTimeout(tick, 30);
}
tick();
""")
os.execvp("node", ["node", "events.js"])
