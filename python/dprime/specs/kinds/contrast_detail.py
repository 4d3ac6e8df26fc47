"""The spec of a contrast-detail study."""

import itertools
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime.contrast_detail import CRITERION
from dprime.specs.backgrounds import FieldKeys, PowerLaw
from dprime.specs.observers import Observers, channels
from dprime.specs.observers.channels import ChannelCount, LaguerreGauss
from dprime.specs.search import SearchKeys, with_search_table
from dprime.specs.sections import Section, Spec
from dprime.specs.values import Positive, Several


class ChannelSearch(Section):
    """Laguerre-Gauss channels. Lists are searched for the most efficient."""

    width_radii: Several[Positive] | None = None
    width_diameters: Several[Positive] | None = None
    width_pixels: Several[Positive] | None = None
    count: Several[ChannelCount] = (channels.PAPER_COUNT,)

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        data = channels.with_width_unit(data, "width_radii")
        given = any(data.get(key) is not None for key in channels.WIDTH_KEYS)
        return data if given else data | {"width_radii": channels.PAPER_WIDTH_RADII}

    @property
    def width_key(self) -> str:
        return next(key for key in channels.WIDTH_KEYS if getattr(self, key))

    @property
    def widths(self) -> tuple[float, ...]:
        return tuple(getattr(self, self.width_key))

    def candidates(self) -> list[LaguerreGauss]:
        return [
            LaguerreGauss.model_validate({self.width_key: width, "count": count})
            for width, count in itertools.product(self.widths, self.count)
        ]


class ContrastDetailSpec(FieldKeys, Spec):
    fields: Annotated[int, Field(ge=0, le=limits.IMAGES_PER_CONDITION)] = 1024
    criterion: Positive = CRITERION
    zero_mean: Literal["never", "after-signal", "before-signal"] = "never"
    channels: ChannelSearch = ChannelSearch()
    observers: Observers = ()
    search: SearchKeys | None = None

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        return with_search_table(data)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.backgrounds and self.noise != PowerLaw():
            raise ValueError("give either [noise] or [backgrounds], whose noise is matched to them")
        if self.search and (self.search.signals > 1 or self.search.endpoint == "efroc"):
            raise ValueError(
                "a threshold is for the LROC area of one signal; remove signals and endpoint"
            )
        if self.search and self.zero_mean != "never":
            raise ValueError("a search ignores the mean under its template; remove zero_mean")
        return self

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        observers = len(self.observers) or len(self.channels.widths) * len(self.channels.count)
        conditions = len(self.betas) * len(self.signal.diameters) * observers
        limits.require_at_most(conditions, limits.CONDITIONS, "the number of conditions")
        if not self.observers and 0 < self.fields <= (most := max(self.channels.count)) + 1:
            raise ValueError(
                f"{self.fields} fields are too few for {most} channels; give at least {most + 2}, "
                "or 0 for the exact values alone"
            )
        return self
