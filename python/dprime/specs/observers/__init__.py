"""Observers in a spec. Each kind, and each family of channels, has a model and a line here."""

from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from dprime.specs.observers import channels, templates
from dprime.specs.observers.base import ObserverSpec
from dprime.specs.values import require_distinct

_Hotelling = Annotated[
    channels.LaguerreGauss
    | channels.DifferenceOfGaussians
    | channels.Gabor
    | channels.SquareBands
    | channels.ChannelFile
    | channels.ChannelFunction,
    Field(discriminator="channels"),
]


def _spelt_out(given: Any) -> Any:
    """The keys with the kind and the channels that they imply."""
    if isinstance(given, ObserverSpec | str):
        return given
    if not isinstance(given, dict):
        name = getattr(given, "name", None) or getattr(given, "__name__", type(given).__name__)
        return {"kind": "own", "name": name, "observer": given}
    keys = {key: value for key, value in given.items() if value is not None}
    if not isinstance(own := keys.get("channels", ""), str):
        slot = "function" if callable(own) else "file"
        keys |= {"channels": slot, slot: own}
    if "function" in keys and "channels" not in keys:
        function = keys.pop("function")
        keys = {"name": "function"} | keys | {"kind": "own", "observer": function}
    if keys.setdefault("kind", "own" if "observer" in keys else "hotelling") == "hotelling":
        keys.setdefault("channels", "file" if "file" in keys else "laguerre-gauss")
    return keys


def _named_apart(observers: tuple[ObserverSpec, ...]) -> tuple[ObserverSpec, ...]:
    require_distinct("observers", [each.name for each in observers])
    return observers


AnyObserver = Annotated[
    _Hotelling
    | templates.NpwSpec
    | templates.NpweSpec
    | templates.CrossCorrelatorSpec
    | templates.IdealSpec
    | templates.OwnObserver,
    Field(discriminator="kind"),
    BeforeValidator(_spelt_out),
]
Observers = Annotated[tuple[AnyObserver, ...], AfterValidator(_named_apart)]

__all__ = ["AnyObserver", "ObserverSpec", "Observers"]
