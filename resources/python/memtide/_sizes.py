"""Sizes as the command line reads and prints them."""

from __future__ import annotations

import re


def parse_size(size: object) -> int:
    """Takes a number of bytes, or text such as "512MiB", "2G" (binary too) or "2GB" (decimal)."""
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?:([kmgt])(i?b?)|b?)\s*", str(size), re.IGNORECASE)
    if not match:
        raise ValueError(f"{size!r} is not a size: write 512MiB, 1.5GiB or 2GB")
    number, letter, ending = (part.lower() for part in match.groups(""))
    power = " kmgt".index(letter or " ")
    return round(float(number) * pow(1000.0 if ending == "b" else 1024.0, power))


def format_size(size: float) -> str:
    units = ["B", "KiB", "MiB", "GiB", "TiB"]
    while abs(size) >= 1023.5 and len(units) > 1:
        size, units = size / 1024, units[1:]
    decimals = 0 if units[0] == "B" or abs(size) >= 99.95 else 1 if abs(size) >= 9.995 else 2
    return f"{size:.{decimals}f} {units[0]}"
