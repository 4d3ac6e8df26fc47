"""What the library runs on."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from contextvars import ContextVar

from dprime import _core
from dprime._support.arguments import integer
from dprime.errors import InputError

_MOST_THREADS = 1024
_default: ContextVar[int | None] = ContextVar("threads", default=None)
#: Whether the process is dprime's own, and no user's program.
is_command = ContextVar("is_command", default=False)


@contextlib.contextmanager
def default_threads(threads: int) -> Iterator[None]:
    """Sets the kernels' default for this thread, as a study's share of the cores."""
    token = _default.set(threads)
    try:
        yield
    finally:
        _default.reset(token)


def thread_count(threads: int | None = None) -> int:
    """`threads`, else DPRIME_THREADS, else the number of cores that the process may use."""
    if threads is not None:
        return min(integer("threads", threads, least=1), _MOST_THREADS)
    if share := _default.get():
        return share
    if text := os.getenv("DPRIME_THREADS"):
        if not text.strip().isdecimal() or int(text) < 1:
            raise InputError(f"DPRIME_THREADS is {text!r}; set it to a whole number from 1 up")
        return min(int(text), _MOST_THREADS)
    return _cores()


@functools.cache
def _cores() -> int:
    from loky import cpu_count  # it knows a container's quota, and the process's affinity

    return int(cpu_count())


def info() -> dict[str, str]:
    """Says what dprime runs on.

    Returns
    -------
    dict of str
        The version, the instruction set in use, FFTW's version and origin, the default number of
        threads, and the version of the noise generator.

    Examples
    --------
    >>> import dprime as dp
    >>> list(dp.info())
    ['version', 'instruction set', 'FFTW', 'threads', 'generator']
    """
    return {
        "version": _core.VERSION,
        "instruction set": _core.instruction_set(),
        "FFTW": f"{_core.fftw_version()} ({_core.fftw_origin()})",
        "threads": str(thread_count()),
        "generator": str(_core.GENERATOR_VERSION),
    }
