"""The spec of a detectability study."""

import itertools
import math
import re
from pathlib import PurePath
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime._support.messages import suggestion
from dprime.contrast_detail import CRITERION
from dprime.display import Display
from dprime.errors import InputError
from dprime.observers.level import RegionMean
from dprime.specs.display import OneWindow
from dprime.specs.images import WithFile, WithPositions
from dprime.specs.inputs import ImageSource
from dprime.specs.observers import Observers
from dprime.specs.search import SearchKeys, with_search_table
from dprime.specs.sections import OrObject, Spec, with_common_keys
from dprime.specs.sets import ImageSet, Place
from dprime.specs.signals import Profile, ProfileName
from dprime.specs.values import Name, NonNegative, Positive, Several, Side, listed, require_distinct

_DOSE_IN_PATH = re.compile(r"\{dose(?::0(\d))?\}")


def _written_out(keys: dict[str, Any]) -> list[dict[str, Any]]:
    """One set for each strength and dose, with its own whole paths."""
    folder, levels = keys.pop("folder", None), [key for key in ("strength", "dose") if key in keys]
    values = [listed(keys[key]) for key in levels]
    limits.require_at_most(math.prod(map(len, values)), limits.CONDITIONS, "the number of sets")
    if not all(values):
        raise ValueError("a list of strengths or doses is empty")
    sets = [keys | dict(zip(levels, own, strict=True)) for own in itertools.product(*values)]
    for own, side in itertools.product(sets, ("absent", "present")):
        if isinstance(own.get(side), str | PurePath):
            own[side] = _at_dose(str(PurePath(str(folder or ""), own[side])), own.get("dose"))
    return sets


def _at_dose(path: str, dose: Any) -> str:
    if not isinstance(dose, int | float):
        return path
    return _DOSE_IN_PATH.sub(lambda mark: f"{dose:g}".zfill(int(mark[1] or 0)), path)


class TargetSpec(Profile, WithPositions):
    """Several diameters and contrasts make several targets in one place."""

    name: Name | None = None
    profile: ProfileName = "disk"
    center: Place | None = None
    center_mm: Place | None = None
    diameter: Several[Positive] | None = None
    diameter_mm: Several[Positive] | None = None
    contrast: Several[float] | None = None
    region: Side | None = None
    region_slices: Annotated[Side, Field(ge=2)] | None = None

    @property
    def places(self) -> int:
        return sum(each is not None for each in (self.center, self.center_mm, self.positions))

    @property
    def lesions(self) -> list[tuple[float, float | None]]:
        """The size and the contrast of each."""
        sizes = self.diameter or self.diameter_mm or ()
        return list(itertools.product(sizes, self.contrast or [None]))

    @model_validator(mode="after")
    def _sized_once(self) -> Self:
        if (self.diameter is None) == (self.diameter_mm is None):
            raise ValueError("give either diameter or diameter_mm")
        if 0 in (self.contrast or ()):
            raise ValueError("contrast is 0; leave it out if it is unknown")
        return self


class TruthSpec(WithFile):
    """A noiseless image in which the targets stand out from a flat background."""

    file: ImageSource
    region: Side | None = None
    mask: bool = False
    contrast: float | None = None


class DetectabilitySpec(Spec):
    sets: Annotated[tuple[ImageSet, ...], Field(min_length=1)]
    targets: tuple[TargetSpec, ...] = ()
    truth: TruthSpec | None = None
    observers: Annotated[Observers, Field(min_length=1)] = Field(({},), validate_default=True)
    search: SearchKeys | None = None
    display: OrObject[OneWindow] | None = None
    reference: Name | None = None
    paired: bool = False
    margin: NonNegative = 0
    margin_area: Annotated[float, Field(ge=0, le=0.5)] | None = None
    region_mean: RegionMean | None = None
    linear: bool = False
    map: bool = False
    power: Annotated[float, Field(ge=0.5, lt=1)] = 0.8
    precision: Positive = 0.25
    criterion: Positive = CRITERION

    display_key = "display"

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        data = with_search_table(with_common_keys(data))
        if isinstance(sets := data.get("sets"), list) and all(isinstance(s, dict) for s in sets):
            data["sets"] = [own for each in sets for own in _written_out(each)]
        return data

    def built_display(self) -> Display | None:
        if isinstance(self.display, OneWindow):
            return self.display.display(self.display.level)
        return None if self.display is None else self.display.value

    @property
    def reference_name(self) -> str:
        return self.reference or self.sets[0].name

    @property
    def anchor(self) -> ImageSet:
        """The set in whose pixels the targets, the regions and the observers are given."""
        return next(each for each in self.sets if each.name == self.reference_name)

    @property
    def inserted(self) -> bool:
        return self.sets[0].present is None

    @property
    def from_twins(self) -> bool:
        """Whether lesions go into the scans before the sets' functions see them."""
        return any(each.from_twins for each in self.sets)

    def strengths(self, images: ImageSet) -> int:
        """The number that were tried of this set's method, at its dose."""
        return sum((each.name, each.dose) == (images.name, images.dose) for each in self.sets)

    @property
    def volumetric(self) -> bool:
        return self.sets[0].volumetric

    @property
    def by_area(self) -> bool:
        """Whether sets are compared in an area, and not in d'."""
        return self.margin_area is not None or self.search is not None

    def require_one_kind_of_case(self) -> None:
        """A background from Python shows only now whether it makes volumes."""
        if len({each.volumetric for each in self.sets}) > 1:
            raise InputError("the cases must be volumes in every set, or in none")
        spare = any(each.absent_places or each.absent_area for each in self.sets)
        if self.volumetric and (self.search or self.truth or spare or self.from_twins):
            raise InputError(
                "volumes take no process, [search], [truth], absent_places or absent_area"
            )
        if self.map and (self.volumetric or self.search or self.display):
            raise InputError("a map takes no volumes, [search] or [display]; remove one of them")
        circle = self.from_twins and not any(each.absent_places for each in self.sets)
        if self.search and spare and not circle:
            raise InputError("a search uses the whole area; remove absent_places and absent_area")

    @model_validator(mode="after")
    def _placed(self) -> Self:
        """An inserted signal needs no place in a search, a simulated background or twins."""
        simulated = all(each.background for each in self.sets)
        optional = self.inserted and (self.search is not None or simulated or self.from_twins)
        for number, target in enumerate(self.targets):
            if target.places > 1 or not (target.places or optional):
                raise ValueError(f"targets.{number}: give either center or center_mm or positions")
        if self.search and self.margin:
            raise ValueError("a search takes margin_area, and not margin")
        if (
            self.search
            and self.search.signals > 1
            and (self.truth or any(t.places for t in self.targets))
        ):
            raise ValueError("search.signals is for signals that are inserted at random places")
        return self

    @model_validator(mode="after")
    def _suits_twins(self) -> Self:
        if not self.from_twins:
            return self
        if self.map or any(target.positions for target in self.targets):
            raise ValueError("process and scanned_dose take neither map nor positions")
        if len({each.scanned_dose is None for each in self.sets}) > 1:
            raise ValueError("give scanned_dose for every set or for none")
        references = [each for each in self.sets if each.name == self.reference_name]
        if any(self.strengths(each) > 1 for each in references):
            raise ValueError(
                "the reference has several strengths; put a set without process first, as in "
                "{'name': 'original'}"
            )
        return self

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if bool(self.targets) == (self.truth is not None):
            raise ValueError("give either [[targets]] or [truth]")
        if self.margin and self.margin_area is not None:
            raise ValueError("give either margin or margin_area")
        require_distinct("sets", [each.label for each in self.sets])
        sizes = (
            sum(
                len(t.diameter or t.diameter_mm or ()) * len(t.contrast or [0])
                for t in self.targets
            )
            or 1
        )
        count = len(self.sets) * len(self.observers) * sizes
        limits.require_at_most(count, limits.CONDITIONS, "the number of conditions")
        names = dict.fromkeys(each.name for each in self.sets)
        if self.reference_name not in names:
            raise ValueError(
                f"reference is {self.reference!r}; {suggestion(self.reference_name, names)}"
            )
        if self.anchor.center:
            raise ValueError("the reference set takes no center; the targets are placed in it")
        placed = self.truth or self.targets[0].center or self.targets[0].center_mm
        if any(each.center for each in self.sets) and not (
            placed or (self.search and self.search.center)
        ):
            raise ValueError("a set's center is that of the first target, which has none")
        for key in ("present", "dose"):
            if len({getattr(each, key) is None for each in self.sets}) > 1:
                raise ValueError(f"give {key} for every set or for none")
        if self.inserted and any(target.contrast is None for target in self.targets):
            raise ValueError("without present images, each target needs a contrast to insert")
        if self.inserted and self.truth and self.truth.mask and not self.truth.contrast:
            raise ValueError("a mask has no contrast to insert; give one, or present images")
        return self
