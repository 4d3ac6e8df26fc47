"""What the specs of the experiments share."""

import fnmatch
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field

from dprime.specs.inputs import File
from dprime.specs.observers import Observers
from dprime.specs.sections import Section, Spec
from dprime.specs.values import Positive

MOST_TRIALS = 1_000_000
MOST_ZOOM = 16

Zoom = Annotated[int, Field(ge=1, le=MOST_ZOOM)]


class FieldDisplay(Section):
    """grey = 128 + (value - level) / gain. Both are found around the signal unless stated."""

    feedback: bool | Literal["practice"] = "practice"
    invert: bool = False
    gain: Positive | None = None
    level: float | None = None


class Scale(NamedTuple):
    """The numbers behind the stimuli that are worked out, and so could change with the code.

    None is a number that has not been worked out yet, or a level that is each field's own mean.
    """

    gain: float | None = None
    level: float | None = None
    #: What the amplitudes of each condition are multiples of.
    units: Sequence[float | None] = ()
    #: The factor on the power of each background.
    powers: Sequence[float] = ()


class ExperimentSpec(Spec):
    zoom: Zoom = 1
    instructions: Annotated[str, Field(max_length=5000)] = ""
    simulated: Annotated[Observers, Field(max_length=100)] = ()
    database: File | None = None

    #: The keys that a trial database does not keep.
    unrecorded_keys: ClassVar[set[str]] = {"simulated", "database", "observer"}
    # No user states it. It is here so that it reaches a cluster's workers.
    _scale: Scale = Scale()

    @property
    def stored_scale(self) -> Scale:
        """What the trial database has fixed."""
        return self._scale

    def with_scale(self, scale: Scale) -> Self:
        spec = self.model_copy()
        spec._scale = scale
        return spec

    def free_keys(self) -> set[str]:
        """Patterns of the dotted keys that can change without changing the stimuli."""
        of_analysis = {"title", "confidence", "region_mean", "*.spacing_mm", "*.group*"}
        return self.unrecorded_keys | of_analysis | {"zoom", "instructions"}

    def is_free(self, key: str) -> bool:
        return any(fnmatch.fnmatchcase(f"{key}.", f"{each}.*") for each in self.free_keys())

    def other_stimuli(self, earlier: Spec) -> list[str]:
        """The keys by which `earlier` shows something else."""
        if earlier.kind != self.kind:
            return ["kind"]
        return [key for key in _unlike(earlier.meaning(), self.meaning()) if not self.is_free(key)]


def _unlike(first: Any, second: Any, key: str = "") -> Iterator[str]:
    if first == second:
        return
    if isinstance(first, dict) and isinstance(second, dict):
        for name in first | second:
            yield from _unlike(first.get(name), second.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        for index, pair in enumerate(zip(first, second, strict=True)):
            yield from _unlike(pair[0], pair[1], f"{key}.{index}")
    else:
        yield key
