"""Caches for methods and properties that several threads call, and that survive a fork."""

import functools
import os
import threading
import weakref
from collections.abc import Callable, Hashable, MutableMapping
from typing import Any, Self, TypeVar, cast, overload

Method = TypeVar("Method", bound=Callable[..., Any])
Value = TypeVar("Value")

#: The attribute that holds an object's caches. No method has such a name.
_CACHES = "shared results"


class _Locks:
    """Locks that last while they are in use. A forked child starts with none, since the threads
    that hold its parent's do not exist in it.
    """

    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._guard = threading.RLock()
        self._in_use: MutableMapping[Hashable, threading.RLock] = weakref.WeakValueDictionary()

    def lock_for(self, owner: object, purpose: str = "") -> "threading.RLock":
        with self._guard:
            return self._in_use.setdefault((id(owner), purpose), threading.RLock())


lock_for = _Locks().lock_for


def shared(keep: int = 1) -> Callable[[Method], Method]:
    """Keeps a method's latest results on its object, and lets only one thread compute each."""

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def cached(self: object, *key: Any) -> Any:
            slots = vars(self).setdefault(_CACHES, {}).setdefault(method, {})
            with lock_for(slots):
                held = slots[key] = slots.pop(key, [])
                while len(slots) > keep:
                    del slots[next(iter(slots))]
            with lock_for(held):
                if not held:
                    held.append(method(self, *key))
            return held[0]

        return cast("Method", cached)

    return decorate


class shared_property(functools.cached_property[Value]):  # noqa: N801  # a decorator
    """A cached property that only one thread computes for each object.

    Python 3.11's own has one lock for a whole class, which a forked child can inherit held.
    """

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Value: ...
    def __get__(self, instance: object, owner: type | None = None) -> Self | Value:
        if instance is None:
            return self
        name, attributes = str(self.attrname), vars(instance)
        with lock_for(instance, name):
            if name not in attributes:
                attributes[name] = self.func(instance)
        return cast("Value", attributes[name])
