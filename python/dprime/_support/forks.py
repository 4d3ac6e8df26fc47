"""Shares work that holds Python's lock, such as drawing, with copies of the process.

Only a command does so. Within a user's program, other threads may hold locks that a copy needs.
"""

import contextlib
import multiprocessing
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import TypeVar

from dprime._support.machine import is_command, thread_count

Item = TypeVar("Item")
Value = TypeVar("Value")

_MOST_PROCESSES = 4  # each adds to the memory, and a report has few figures


def forked_map(function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
    """The share of a copy that fails is done again here, where its error can be seen."""
    allowed = is_command.get() and sys.platform == "linux"
    count = min(thread_count(), len(items), _MOST_PROCESSES) if allowed and items else 1
    copies = [_started(function, items[first::count]) for first in range(1, count)]
    values = dict(zip(range(0, len(items), count), map(function, items[::count]), strict=True))
    for first, results in enumerate(copies, 1):
        with results:
            try:
                share = results.recv()
            except EOFError:
                share = map(function, items[first::count])
        values.update(zip(range(first, len(items), count), share, strict=True))
    return [values[index] for index in range(len(items))]


def _started(function: Callable[[Item], Value], items: Sequence[Item]) -> Connection:
    def work() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        results.close()  # so that sending fails, and does not wait, once the command has gone
        with contextlib.suppress(Exception):
            sender.send([function(item) for item in items])

    results, sender = multiprocessing.Pipe(duplex=False)
    with sender, warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of threads, which are idle by now
        multiprocessing.get_context("fork").Process(target=work, daemon=True).start()
    return results
