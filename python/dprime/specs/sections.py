"""The base of every part of a spec, and what can be asked of any."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator

from dprime._support.messages import suggestion
from dprime.specs.inputs import FromPython, PythonObject, stands_for_object
from dprime.specs.values import Name, Share
from dprime.storage.records import FORMAT

_READING = "earlier_reading"  # which a migration states, and no user


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = cls.prepared(data)
        for key in data.keys() - cls.model_fields.keys():
            inner = [
                f"{name}.{own}"
                for name, info in cls.model_fields.items()
                if isinstance(info.default, Section)
                for own in info.default.documented_keys()
            ]
            hint = suggestion(str(key), [*cls.documented_keys(), *inner])
            raise ValueError(f"unknown key {key!r}; {hint}")
        return data

    @classmethod
    def documented_keys(cls) -> list[str]:
        """A key that only an older experiment needs has `repr=False`, and is never suggested."""
        return [name for name, info in cls.model_fields.items() if info.repr]

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        """The user's keys, with whatever shorthand the section has written out."""
        return data

    def inputs(self) -> Iterator[tuple[str, "Section", str]]:
        """The dotted name, section and key of every path, and every object from Python."""
        for key in type(self).model_fields:
            if isinstance(value := getattr(self, key), Path | FromPython):
                yield key, self, key
            inners = enumerate(value) if isinstance(value, tuple) else [(None, value)]
            for index, inner in inners:
                if isinstance(inner, Section):
                    prefix = key if index is None else f"{key}.{index}"
                    for name, section, own in inner.inputs():
                        yield f"{prefix}.{name}", section, own

    def completed_from(self, stored: Self) -> Self:
        """This section, with each key that the user left unstated taken from `stored`."""
        update = {}
        for key in type(self).model_fields:
            own, other = getattr(self, key), getattr(stored, key)
            if key not in self.model_fields_set or key == _READING:
                update[key] = other
            elif isinstance(own, Section) and type(own) is type(other):
                update[key] = own.completed_from(other)
        return self.model_copy(update=update)


def with_common_keys(data: dict[str, Any]) -> dict[str, Any]:
    """Gives each of a spec's `sets` the keys of [every_set] that it does not state."""
    rest = dict(data)
    common, sets = rest.pop("every_set", {}), data.get("sets")
    if not isinstance(common, dict):
        raise ValueError("every_set is one table, written [every_set]")
    if isinstance(sets, list | tuple):
        rest["sets"] = [common | each if isinstance(each, dict) else each for each in sets]
    return rest


def form(given: Any) -> str:
    """Whatever TOML can hold is taken for keys, so that a slip gets a message about keys."""
    is_plain = isinstance(given, dict | Section | str | list | int | float | Path)
    return "keys" if is_plain and not stands_for_object(given) else "object"


S = TypeVar("S", bound=Section)

#: A section's keys or, from Python, an object that takes their place.
OrObject = Annotated[
    Annotated[S, Tag("keys")] | Annotated[PythonObject, Tag("object")],
    Discriminator(form),
]


@dataclass(frozen=True)
class _Typed:
    """Specs are equal however their paths were typed."""

    names: tuple[str, ...] = field(default=(), compare=False)


class Spec(Section):
    kind: str
    format: int = FORMAT
    title: Name | None = None
    seed: Annotated[int, Field(ge=0, lt=2**64)] | None = None
    confidence: Share = 0.95

    #: The section that has the key `invert`.
    display_key: ClassVar[str] = "windows"
    _notes: tuple[str, ...] = ()
    _typed: _Typed = _Typed()

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on the keys of an older format that were dropped."""
        return self._notes

    @property
    def typed_names(self) -> tuple[str, ...]:
        """The last part of each path as the user gave it. A resolved one could name a patient."""
        return self._typed.names

    def as_loaded(self, notes: Sequence[str], typed: Sequence[str]) -> Self:
        spec = self.model_copy()
        spec._notes = tuple(notes)
        spec._typed = _Typed(tuple(dict.fromkeys(name for name in typed if name.strip("."))))
        return spec

    def code_keys(self) -> set[str]:
        """Those that hold an object from Python whose behaviour no record can capture."""
        values = ((key, getattr(section, key)) for _, section, key in self.inputs())
        return {key for key, value in values if isinstance(value, FromPython) and not value.is_data}

    def meaning(self) -> dict[str, Any]:
        """What decides the results. Inputs count by their checksums, so that a project can move."""
        return dict(plain(self, stated=False, inputs=False), format=None)


def plain(value: Any, *, stated: bool, inputs: bool = True) -> Any:
    """A section as dictionaries and lists: all of it, or only the keys that were `stated`.

    Without `inputs`, it does not say where they are, or which release's way they are read in.
    """
    if isinstance(value, Section):
        keys = value.model_fields_set if stated else type(value).model_fields
        kept = [key for key in keys if inputs or key != _READING]
        return {key: plain(getattr(value, key), stated=stated, inputs=inputs) for key in kept}
    if isinstance(value, tuple):
        return [plain(each, stated=stated, inputs=inputs) for each in value]
    return "input" if isinstance(value, Path | FromPython) and not inputs else value
