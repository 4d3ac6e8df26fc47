"""What an experiment shows, and in what order."""

import abc
from collections.abc import Generator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dprime.specs.kinds.experiment import ExperimentSpec

#: All that is needed to draw a stimulus again, as plain numbers and text.
Stimulus = dict[str, Any]
Greys = NDArray[np.uint8]

SURROUND = 16  # the grey around the images


class Step(NamedTuple):
    """The trial at `place` in a block of `length`."""

    block: int
    place: int
    length: int
    practice: bool
    stimulus: Stimulus


#: Yields each trial, and is sent the response to it.
Script = Generator[Step, int, None]

E = TypeVar("E", bound=ExperimentSpec)


class Design(abc.ABC, Generic[E]):
    """The trials follow from the seed, the reader's name and the answers so far."""

    question: str
    #: What each response, from 1 up, means.
    choices: Sequence[str]

    def __init__(self, spec: E) -> None:
        self.spec = spec

    @property
    def seed(self) -> int:
        assert self.spec.seed is not None, "a seed is drawn before the first trial"
        return self.spec.seed

    @property
    @abc.abstractmethod
    def blocks(self) -> int: ...

    @abc.abstractmethod
    def script(self, reader: str) -> Script: ...

    @abc.abstractmethod
    def picture(self, stimulus: Stimulus) -> Greys:
        """The grey levels that the reader sees. Their shape is the same on every trial."""

    def require_sound_images(self) -> None:
        """Raises PremiseError if the user's images cannot give a sound result."""

    def marks(self, stimulus: Stimulus) -> NDArray[np.bool_] | None:
        """The pixels of the picture that are drawn in colour, to point at something."""
        return None

    def feedback(self, stimulus: Stimulus, response: int) -> bool | None:
        """Whether the response was right, if the reader is to be told."""
        return None
