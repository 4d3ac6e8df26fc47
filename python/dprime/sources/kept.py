"""Keeps what was read or built for a section of a spec, for as long as that section lives.

A run loads its spec anew, so it reads each header once and sees no earlier run's files.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar, cast

from dprime._support.shared import shared
from dprime.specs.sections import Section

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_RESULTS = 16  # more than any section has


class _Results:
    def __init__(self, section: Section) -> None:
        self._section = weakref.ref(section)

    @shared(keep=_MOST_RESULTS)
    def of(self, function: Callable[..., Any], *key: Any) -> Any:
        return function(self._section(), *key)


_by_identity: dict[int, _Results] = {}


def kept(function: Function) -> Function:
    """For a function of a section. A result that referred to the section would never be freed."""

    @functools.wraps(function)
    def cached(section: Section, *key: Any) -> Any:
        new = _Results(section)
        if (results := _by_identity.setdefault(id(section), new)) is new:
            weakref.finalize(section, _by_identity.pop, id(section))
        return results.of(function, *key)

    return cast("Function", cached)
