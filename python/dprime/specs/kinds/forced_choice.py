"""The spec of a forced-choice experiment."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dprime import limits
from dprime._support.arguments import Shape
from dprime.forced_choice import StaircaseRules
from dprime.specs.backgrounds import FieldKeys, OwnBackgrounds, surroundings
from dprime.specs.kinds.experiment import MOST_TRIALS, ExperimentSpec, FieldDisplay
from dprime.specs.sections import Section
from dprime.specs.values import Count, Positive, Several


class Procedure(Section):
    """Amplitudes are in units of the Hotelling observer's threshold."""

    trials: Count = 128
    practice_blocks: Annotated[int, Field(ge=0)] = 1
    data_blocks: Count = 2
    start: Positive = 1.5
    constant: Several[Positive] | None = None
    ratio: float = StaircaseRules.ratio
    up: Count = StaircaseRules.up
    down: Count = StaircaseRules.down
    wide: Count = StaircaseRules.wide
    narrow: Count = StaircaseRules.narrow
    narrow_after: int = StaircaseRules.narrow_after
    update_every: Count = StaircaseRules.update_every
    criterion: Positive = StaircaseRules.criterion
    intercept: float = StaircaseRules.intercept

    @property
    def blocks(self) -> int:
        return self.practice_blocks + self.data_blocks

    def rules(self) -> StaircaseRules:
        return StaircaseRules(**self.model_dump(include=set(StaircaseRules.__dataclass_fields__)))


class Presentation(FieldDisplay):
    twin: bool = False
    feedback: bool | Literal["practice"] = True
    #: An experiment of format 1 took its level and gain from the whole field, and had no ticks.
    around: Literal["signal", "field"] = Field(default="signal", repr=False)
    cue_contrast: Annotated[int, Field(ge=0, le=127)] = 20
    zero_mean: Literal["after-signal", "before-signal"] = "after-signal"


class ForcedChoiceSpec(FieldKeys, ExperimentSpec):
    fit: Literal["free", "likelihood", "regression"] = "free"
    procedure: Procedure = Procedure()
    presentation: Presentation = Presentation()

    display_key = "presentation"

    @classmethod
    def prepared(cls, data: dict[str, Any]) -> dict[str, Any]:
        """An intercept that is stated is meant for the fit too."""
        if data.keys() & {"images", "sets", "alternatives"}:
            raise ValueError(
                'to show your own present and absent images, give kind = "image-choice"'
            )
        stated = isinstance(procedure := data.get("procedure"), dict) and "intercept" in procedure
        return {"fit": "likelihood"} | data if stated else data

    def free_keys(self) -> set[str]:
        keys = super().free_keys() | {"fit"} | ({"noise"} if self.backgrounds else set())
        if self.procedure.constant:  # then no staircase runs
            rules = {"start", *StaircaseRules.__dataclass_fields__} - {"criterion"}
            keys |= {f"procedure.{key}" for key in rules}
        return keys

    @property
    def looks_around_signal(self) -> bool:
        """The user's images can hold air and edges, which must not set the level or the gain."""
        return isinstance(self.backgrounds, OwnBackgrounds) and self.presentation.around == "signal"

    def level_region(self, shape: Shape) -> Shape:
        if self.looks_around_signal:
            return surroundings(shape, max(self.signal.diameters))
        return super().level_region(shape)

    @property
    def conditions(self) -> list[tuple[int, float]]:
        """The place of each condition's background, and its signal's diameter."""
        diameters = [float(diameter) for diameter in self.signal.diameters]
        return [(place, diameter) for place in range(len(self.betas)) for diameter in diameters]

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        self.procedure.rules()
        trials = len(self.conditions) * self.procedure.blocks * self.procedure.trials
        limits.require_at_most(trials, MOST_TRIALS, "the number of trials")
        return self
