"""Limits on the size of a request, far above real use, so that a mistake fails at once."""

import contextlib
import os
import resource
from pathlib import Path

from dprime.errors import TooLargeError

__all__ = [
    "CHANNELS",
    "CONDITIONS",
    "IMAGES_PER_CONDITION",
    "IMAGE_SIDE",
    "KEY_PARTS",
    "PIECES",
    "SPEC_BYTES",
]

IMAGE_SIDE = 32_768
CHANNELS = 1_024
CONDITIONS = 10_000
IMAGES_PER_CONDITION = 10_000_000
PIECES = 1_000_000
SPEC_BYTES = 1 << 20
KEY_PARTS = 32

_CGROUP = Path("/sys/fs/cgroup")


def memory_available() -> int:
    """The bytes that this process may use: physical memory, or a lower cap on the process."""
    caps = [
        os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        resource.getrlimit(resource.RLIMIT_AS)[0],
    ]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # versions 2 and 1
        with contextlib.suppress(OSError, ValueError):  # no container, or no cap on it
            caps.append(int((_CGROUP / name).read_text()))
    return min(cap for cap in caps if cap > 0)


def require_memory(size: float, what: str, remedy: str = "ask for less at a time") -> None:
    if size > 1 << 26 and size > (available := memory_available()):
        raise TooLargeError(
            f"{what} would need {size / 1e9:.3g} GB of memory, and {available / 1e9:.3g} GB is "
            f"available; {remedy}"
        )


def require_at_most(count: float, limit: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(f"{what} is {count:,}, and the limit is {limit:,}")
