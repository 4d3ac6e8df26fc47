"""The order in which people number things."""

import re
from typing import Any


def natural(name: object) -> tuple[list[Any], str]:
    """A sort key that ignores case and puts "slice 2" before "slice 10"."""
    parts = re.split(r"(\d+(?:\.\d+)?)", str(name).casefold())
    return [float(part) if i % 2 else part for i, part in enumerate(parts)], str(name)
