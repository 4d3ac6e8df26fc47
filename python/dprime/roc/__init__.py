"""ROC statistics, for the scores of a model and the ratings of a person alike.

A higher score means "present", and a tie between the classes counts one half.
"""

import lazy_loader

# The names are in __init__.pyi. Each is loaded on first use, so that `area` needs no SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
