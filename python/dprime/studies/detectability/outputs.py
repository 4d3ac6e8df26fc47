"""What is measured in each set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dprime._support.arguments import Array, Floats, Point
from dprime.evaluation import (
    Evaluation,
    Search,
)
from dprime.evaluation.area import Limits
from dprime.evaluation.placing import strongest_difference
from dprime.sources.targets import Site
from dprime.specs.sets import ImageSet
from dprime.studies.detectability.search import SearchedArea
from dprime.studies.study import Row


@dataclass(frozen=True, eq=False)
class MeasuredTarget:
    """One target in one set, with an evaluation for each observer and contrasts for each class.

    A search has one of its `searches` for each observer too. Twins have the share of the contrast
    that is `kept`, and a `picture` of one lesion above one of their mean difference.
    """

    evaluations: list[Evaluation]
    contrasts: list[Floats]
    picture: Array
    searches: Sequence[Search] = ()
    searched: SearchedArea | None = None
    kept: Limits | None = None
    one_to_a_call: bool = False
    #: Where the classes differ instead: a better centre nearby or, for a volume, any place.
    differs_at: Point | None = None
    #: Of a volume, the three planes through the target. Their `frame` has the first voxel's place
    #: in the case, and then the target's.
    planes: Sequence[Array] = ()
    frame: Array | None = None


@dataclass(frozen=True, eq=False)
class SetOutput:
    """`spare` has the top, left and side of each further region. A `witness` is a function's."""

    picture: Array
    targets: list[MeasuredTarget]
    map: Array | None = None
    spare: Array = field(default_factory=lambda: np.zeros(0))
    witness: str = ""


class SetResult(NamedTuple):
    images: ImageSet
    sites: list[Site]
    output: SetOutput
    with_strength: bool

    @property
    def targets(self) -> list[tuple[Site, MeasuredTarget]]:
        return list(zip(self.sites, self.output.targets, strict=True))

    def evaluations(self, observer: int) -> list[Evaluation]:
        return [target.evaluations[observer] for target in self.output.targets]

    def compared(self, observer: int) -> list[Evaluation | Search]:
        return [(target.searches or target.evaluations)[observer] for target in self.output.targets]

    @property
    def keys(self) -> Row:
        images = self.images
        keys: Row = {"set": images.name, "dose": images.dose or math.nan}
        if self.with_strength:
            keys["strength"] = math.nan if images.strength is None else float(images.strength)
        return keys

    def elsewhere(self, site: Site) -> Point | None:
        """Where the classes differ most, apart from the other targets."""
        own = self.output.targets[self.sites.index(site)]
        if own.differs_at or own.planes:
            return own.differs_at and tuple(own.differs_at)
        others = (each for each in self.sites if each is not site)
        taken = [(each.center, each.target.diameter) for each in others if each.center]
        return strongest_difference(self.output.picture, site.target.diameter, taken)
