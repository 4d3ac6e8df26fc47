"""Lets a package list its public names once, in its imports."""

from collections.abc import Mapping
from types import ModuleType


def exported(namespace: Mapping[str, object]) -> list[str]:
    """What a package has imported, but for modules and for this function."""
    return sorted(
        name
        for name, value in namespace.items()
        if not (name.startswith("_") or isinstance(value, ModuleType) or value is exported)
    )
