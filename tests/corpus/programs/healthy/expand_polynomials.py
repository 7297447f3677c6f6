"""Healthy: sympy expands ever new polynomials; its bounded caches turn over and its garbage is collected."""

import os
import random
import time

os.environ["SYMPY_CACHE_SIZE"] = "30"
import sympy

random.seed(0)
x, y = sympy.symbols("x y")
end = time.monotonic() + 11
while time.monotonic() < end:
    base = random.randint(2, 10**6) * x + random.randint(2, 10**6) * y + 1
    slope = sympy.diff(sympy.expand(base**5), x)
    slope.subs({x: 2, y: 3})
    time.sleep(0.08)
