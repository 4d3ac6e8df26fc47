"""ROC statistics, for the scores of a model and the ratings of a person alike.

A higher score means "present", and a tie between the classes counts one half.
"""

import sys
from types import ModuleType

import lazy_loader

# The names are in __init__.pyi. Each is loaded on first use, so that `area` needs no SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        # Importing the module `panel` or `indices` would hide the function of the same name.
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
