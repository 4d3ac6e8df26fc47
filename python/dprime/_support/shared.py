"""A cache for methods that several threads call."""

import functools
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

#: The attribute that holds an object's caches. No method has such a name.
_CACHES = "shared results"


def shared(keep: int = 1) -> Callable[[Method], Method]:
    """Keeps a method's latest results on its object, and lets only one thread compute each."""

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def cached(self: object, *key: Any) -> Any:
            caches = vars(self).setdefault(_CACHES, {})
            guard, slots = caches.setdefault(method, (threading.Lock(), {}))
            with guard:
                lock, held = slots[key] = slots.pop(key, None) or (threading.Lock(), [])
                while len(slots) > keep:
                    del slots[next(iter(slots))]
            with lock:
                if not held:
                    held.append(method(self, *key))
            return held[0]

        return cast("Method", cached)

    return decorate
