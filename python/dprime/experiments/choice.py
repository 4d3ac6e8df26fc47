"""What all forced choices share: fields side by side, under a sample of the signal."""

import abc
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.shared import shared
from dprime.display import Window
from dprime.errors import PremiseError
from dprime.experiments.design import (
    SURROUND,
    TICK,
    Design,
    E,
    Greys,
    Marks,
    Part,
    Step,
    Stimulus,
    ticks,
)
from dprime.specs.kinds.experiment import FieldDisplay, Scale

#: The pixel value of one grey level, over the noise's SD. The paper omits its gain.
_GAIN_PER_SD = 32 / 790

_GAP = 16
_MOST_CLIPPED = 0.3


class ChoiceDesign(Design[E]):
    """A stimulus has the number of the field with the signal, from 1, as its "side"."""

    question = "Which field holds the signal?"

    def __init__(self, spec: E, display: FieldDisplay, alternatives: int) -> None:
        super().__init__(spec)
        self.display = display
        self.level = display.level if spec.stored_scale.gain is None else spec.stored_scale.level
        self.choices = ("Left", "Right") if alternatives == 2 else [""] * alternatives

    @shared()
    def gain(self) -> float:
        """The pixel value of one grey level, which is the same in every block."""
        return self.spec.stored_scale.gain or self.display.gain or _GAIN_PER_SD * self.noise_sd()

    def scale(self) -> Scale:
        return Scale(self.gain(), self.level)

    @abc.abstractmethod
    def noise_sd(self) -> float:
        """The SD that sets the gain, if the spec does not."""

    @abc.abstractmethod
    def fields(self, stimulus: Stimulus) -> Greys: ...

    @abc.abstractmethod
    def sample(self, stimulus: Stimulus) -> Floats:
        """The signal alone, with a peak of 1 or -1."""

    @abc.abstractmethod
    def field_shape(self, stimulus: Stimulus) -> Shape: ...

    def tick_place(self, stimulus: Stimulus) -> tuple[Point | None, float] | None:
        """The centre and the diameter of what the ticks point at, if there are ticks."""
        return None

    def shown(self, values: Array, means: Floats) -> Greys:
        """Each field about its own mean, unless the spec states a level."""
        gain, level = self.gain(), self.level
        levels = means if level is None else np.full(len(means), level)
        windows = (Window(each - gain / 2, 255 * gain, "linear_exact") for each in levels)
        return np.array([w.apply(field) for w, field in zip(windows, values, strict=True)])

    def parts(self, stimulus: Stimulus) -> list[Part]:
        count, (rows, columns) = len(self.choices), self.field_shape(stimulus)
        across = count if count <= 4 else math.ceil(count / (2 if count < 9 else 3))
        tall, wide = self.sample(stimulus).shape
        places = (divmod(index, across) for index in range(count))
        return [
            Part(0, (across * (columns + _GAP) - _GAP - wide) // 2, tall, wide),
            *(
                Part(tall + _GAP + y * (rows + _GAP), x * (columns + _GAP), rows, columns)
                for y, x in places
            ),
        ]

    def picture(self, stimulus: Stimulus) -> Greys:
        sample, fields = self.signal_greys(self.sample(stimulus)), self.fields(stimulus)
        greys = [sample, *(~fields if self.display.invert else fields)]
        return _composed(self.parts(stimulus), greys, np.uint8(SURROUND))

    def marks(self, stimulus: Stimulus) -> Marks | None:
        if (place := self.tick_place(stimulus)) is None:
            return None
        (center, diameter), shape = place, self.field_shape(stimulus)
        reach = min(diameter + 8, min(shape) / 2 - TICK)
        each = [ticks(shape, center, (reach, reach))] * len(self.choices)
        return _composed(self.parts(stimulus), [np.False_, *each], np.False_)

    def signal_greys(self, signal: Floats) -> Greys:
        greys: Greys = Window(0, 2.2, "linear_exact").apply(signal)
        return ~greys if self.display.invert else greys

    def example(self, stimulus: Stimulus) -> dict[str, Greys]:
        return {
            "The signal, much stronger than it will be": self.signal_greys(self.sample(stimulus))
        }

    def explanation(self, stimulus: Stimulus) -> str:
        cue = "inside the ring" if self.tick_place(stimulus) is None else "where the ticks point"
        return f"One field holds this signal, {cue}. If you cannot see it, guess."

    def best_response(self, stimulus: Stimulus) -> int:
        return int(stimulus["side"])

    def feedback(self, step: Step, response: int) -> tuple[bool, str] | None:
        if not (step.practice if self.display.feedback == "practice" else self.display.feedback):
            return None
        right = response == step.stimulus["side"]
        return right, "✓ Correct" if right else "✗ Wrong"

    def require_shown(self, what: str, signal: Floats, stimuli: Sequence[Stimulus]) -> None:
        """`signal` has the shape of a field, and the amplitude that it has in the `stimuli`."""
        if (peak := float(np.abs(signal).max()) / self.gain()) < 1:
            raise PremiseError(
                f"{what} would be invisible: its peak is {peak:.2g} of a grey level, since one "
                f"grey is {self.gain():.3g} in pixel value. Give a presentation.gain well below "
                f"{peak * self.gain():.2g}, or leave that signal out"
            )
        holding = np.array([self.fields(each)[each["side"] - 1] for each in stimuli])
        lost = ((holding == 0) | (holding == 255)).mean(axis=0)
        if (clipped := np.average(lost, weights=signal**2)) > _MOST_CLIPPED:
            raise PremiseError(
                f"{what} would be clipped: {clipped:.0%} of it is black or white. Give a "
                f"presentation.gain above {self.gain():.3g}, or a presentation.level that is "
                "nearer to the values around it"
            )


def _composed(parts: Sequence[Part], contents: Sequence[Any], around: np.generic) -> Array:
    corner = np.max([(each.top + each.rows, each.left + each.columns) for each in parts], axis=0)
    whole = np.full(corner, around)
    for part, content in zip(parts, contents, strict=True):
        whole[part.box] = content
    return whole
