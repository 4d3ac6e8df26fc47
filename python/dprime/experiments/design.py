"""What an experiment shows, and in what order."""

import abc
import contextlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dprime._support.arguments import Point, Shape
from dprime.pixels.geometry import offsets
from dprime.specs.kinds.experiment import ExperimentSpec, Scale

#: All that is needed to draw a stimulus again, as plain numbers and text.
Stimulus = dict[str, Any]
Greys = NDArray[np.uint8]
Marks = NDArray[np.bool_]

SURROUND = 16  # the grey around the images
TICK = 5


class Step(NamedTuple):
    """The trial at `place` in a block of `length`."""

    block: int
    place: int
    length: int
    practice: bool
    stimulus: Stimulus


class Part(NamedTuple):
    """A rectangle of a picture."""

    top: int
    left: int
    rows: int
    columns: int

    @property
    def box(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.rows), slice(self.left, self.left + self.columns)


#: Yields each trial, and is sent the response to it.
Script = Generator[Step, int, None]

E = TypeVar("E", bound=ExperimentSpec)


class Design(abc.ABC, Generic[E]):
    """The trials follow from the seed, the reader's name and the answers so far."""

    question: str
    #: What each response, from 1 up, means.
    choices: Sequence[str]
    #: Blocks come in runs of this many, which are best read without a long stop.
    blocks_together = 1

    def __init__(self, spec: E) -> None:
        self.spec = spec

    @property
    def seed(self) -> int:
        assert self.spec.seed is not None, "a seed is drawn before the first trial"
        return self.spec.seed

    @property
    @abc.abstractmethod
    def block_lengths(self) -> list[int]: ...

    @abc.abstractmethod
    def script(self, reader: str) -> Script: ...

    @abc.abstractmethod
    def picture(self, stimulus: Stimulus) -> Greys:
        """The grey levels that the reader sees. Their shape is the same throughout a block."""

    @abc.abstractmethod
    def example(self, stimulus: Stimulus) -> dict[str, Greys]:
        """Pictures of what to look for in this stimulus's block, by their captions."""

    @abc.abstractmethod
    def explanation(self, stimulus: Stimulus) -> str:
        """The same in words."""

    @abc.abstractmethod
    def best_response(self, stimulus: Stimulus) -> int: ...

    @abc.abstractmethod
    def feedback(self, step: Step, response: int) -> tuple[bool, str] | None:
        """Whether the response was right, and the words for it, if the reader is to be told."""

    def scale(self) -> Scale:
        """The whole of it: what is stored, and today's values for the rest."""
        return Scale()

    def implied_scale(self, shown: Iterable[tuple[str, Stimulus]]) -> Scale:
        """What follows from each reader's stimuli in turn, for a database that stores no scale."""
        return Scale()

    def require_sound_images(self) -> None:
        """Raises PremiseError if the user's images cannot give a sound result."""

    def require_visible_signal(self) -> None:
        """Raises PremiseError if the display would hide the signal."""

    def marks(self, stimulus: Stimulus) -> Marks | None:
        """The pixels of the picture that are drawn in colour, to point at something."""
        return None

    def parts(self, stimulus: Stimulus) -> list[Part]:
        """Where the sample signal is, and then each field that a click can choose."""
        return []

    def rehearsal(self) -> Iterator[tuple[Step, int]]:
        """Made-up answers to every part of the experiment, on which the analysis is tried."""
        return self.answered(self.script(""))

    def answered(self, script: Script) -> Iterator[tuple[Step, int]]:
        """Three answers in four are right."""
        step = next(script)
        with contextlib.suppress(StopIteration):
            while True:
                best = self.best_response(step.stimulus)
                response = best if step.place % 4 < 3 else best % len(self.choices) + 1
                yield step, response
                step = script.send(response)


def ticks(shape: Shape, center: Point | None, reach: Point) -> Marks:
    """Four that point at `center`, and end `reach` rows and columns from it."""
    y, x = map(np.abs, offsets(shape, center))
    upright = (x < 1) & (y > reach[0]) & (y <= reach[0] + TICK)
    return np.asarray(upright | (y < 1) & (x > reach[1]) & (x <= reach[1] + TICK))


def kept_for_practice(count: int) -> int:
    """Feedback gives an image's truth away, so the practice has images of its own."""
    return min(10, max(1, count // 10))
