"""dprime measures how detectable a signal is in noisy images.

The public names are listed in __init__.pyi. All but the compiled core are loaded on first use.
"""

import functools
from typing import Any

import numpy  # noqa: F401  # the core needs it, and must not first import it on a worker thread

from dprime._core import VERSION as __version__  # noqa: F401, N811


@functools.cache
def _public() -> Any:
    import lazy_loader

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    load, _, names = _public()
    globals()[name] = ["__version__", *names] if name == "__all__" else load(name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
