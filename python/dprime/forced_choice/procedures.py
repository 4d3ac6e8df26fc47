"""Ways to choose the next trial's amplitude. Each has `.amplitude` and `.record(correct)`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dprime._support import arguments as check
from dprime._support.seeds import Stream, derived
from dprime.contrast_detail import CRITERION
from dprime.forced_choice.line import INTERCEPT
from dprime.forced_choice.psychometric import on_a_line, steps_of
from dprime.noise.white import shuffled

_FARTHEST = 1e12  # the factor by which an amplitude may leave its start


@dataclass(frozen=True)
class StaircaseRules:
    """The rules of a `Staircase`. The defaults, of Burgess and Judy (2007), track 89.1% correct.

    Parameters
    ----------
    ratio : float
        The ratio between the amplitudes of neighbouring steps.
    up : int
        The step rises after so many errors in a row.
    down : int
        The step falls after so many right answers in a row.
    wide, narrow : int
        How many steps the staircase may stray from the best step, at first and later.
    narrow_after : int
        The trial from which `narrow` applies.
    update_every : int
        The best step, which is the threshold's, is estimated anew after so many trials.
    criterion : float
        The d' at the threshold.
    intercept : float
        The d' at zero amplitude.

    Examples
    --------
    >>> import dprime as dp
    >>> staircase = dp.forced_choice.Staircase(100, dp.forced_choice.StaircaseRules(ratio=2))
    >>> staircase.record(False)
    >>> staircase.amplitude
    200.0
    """

    ratio: float = 1.1
    up: int = 1
    down: int = 6
    wide: int = 5
    narrow: int = 3
    narrow_after: int = 64
    update_every: int = 16
    criterion: float = CRITERION
    intercept: float = INTERCEPT

    def __post_init__(self) -> None:
        check.number("ratio", self.ratio, least=1.001, most=10)
        for name in ("up", "down", "wide", "narrow", "update_every"):
            check.integer(name, getattr(self, name), least=1)
        check.integer("narrow_after", self.narrow_after)
        check.positive("criterion less intercept", self.criterion - self.intercept)


class Staircase:
    """One block of a staircase, which chooses each trial's amplitude from the answers so far.

    Parameters
    ----------
    start : float
        The amplitude at step 0, in pixel values.
    rules : StaircaseRules, optional
        How the staircase moves.
    best : int
        The step at which it begins.

    Attributes
    ----------
    amplitude : float
        The amplitude of the next trial.
    amplitudes, correct : list
        The amplitude and the outcome of each trial so far.

    Examples
    --------
    >>> import dprime as dp
    >>> staircase = dp.forced_choice.Staircase(100)
    >>> staircase.record(False)
    >>> round(staircase.amplitude)
    110
    """

    def __init__(self, start: float, rules: StaircaseRules | None = None, best: int = 0) -> None:
        self.start = check.positive("start", start)
        self.rules = rules or StaircaseRules()
        self.step = self.best = best
        self.amplitudes: list[float] = []
        self.correct: list[bool] = []
        self._run = 0  # correct answers in a row since the last move; negative for errors

    @property
    def amplitude(self) -> float:
        return self.start * self.rules.ratio**self.step

    def record(self, correct: bool) -> None:
        """Takes the answer to the current trial, and moves on to the next.

        Parameters
        ----------
        correct : bool
            Whether the answer was right.
        """
        rules = self.rules
        self.amplitudes.append(self.amplitude)
        self.correct.append(bool(correct))
        self._run = max(self._run, 0) + 1 if correct else min(self._run, 0) - 1
        if self._run in (rules.down, -rules.up):
            self.step += -1 if correct else 1
            self._run = 0
        reach = rules.wide if len(self.correct) < rules.narrow_after else rules.narrow
        if len(self.correct) % rules.update_every == 0:
            # An estimate from few trials can be wild, so the best step moves within its own range.
            self.best = _within(self._estimated_step(), self.best, reach)
        step = _within(self.step, self.best, reach)
        if step != self.step:
            self.step, self._run = step, 0

    def next_block(self) -> Staircase:
        """A new block that begins at this one's threshold, as the data follow the practice."""
        best = (
            _within(self._estimated_step(), self.best, self.rules.wide)
            if self.correct
            else self.best
        )
        return Staircase(self.start, self.rules, best)

    def _estimated_step(self) -> int:
        """The step nearest the threshold. Without an estimate, the step that has been reached."""
        rules = self.rules
        found = on_a_line(
            steps_of(self.amplitudes, self.correct), "likelihood", rules.criterion, rules.intercept
        )
        step = self.step
        if found.status == "ok":
            step = round(math.log(found.threshold / self.start, rules.ratio))
        return _within(step, 0, int(math.log(_FARTHEST, rules.ratio)))


class ConstantStimuli:
    """Fixed amplitudes, each of which is shown once before any is shown again.

    Parameters
    ----------
    amplitudes : sequence of float
        The amplitudes, in pixel values.
    seed : int
        The seed of their order.

    Attributes
    ----------
    amplitude : float
        The amplitude of the next trial.

    Examples
    --------
    >>> import dprime as dp
    >>> procedure = dp.forced_choice.ConstantStimuli([10, 20], seed=1)
    >>> procedure.record(True)
    >>> procedure.record(False)
    >>> sorted(procedure.amplitudes)
    [10.0, 20.0]
    """

    def __init__(self, amplitudes: Sequence[float], *, seed: int) -> None:
        self.levels = check.finite_floats("amplitudes", amplitudes, dimensions=1).tolist()
        self.seed = check.seed_value(seed)
        self.amplitudes: list[float] = []
        self.correct: list[bool] = []

    @property
    def amplitude(self) -> float:
        cycle, place = divmod(len(self.correct), len(self.levels))
        order = shuffled(
            len(self.levels), seed=self.seed, stream=Stream.AMPLITUDE_ORDER, start=cycle
        )
        return float(self.levels[order[place]])

    def record(self, correct: bool) -> None:
        """Takes the answer to the current trial, and moves on to the next.

        Parameters
        ----------
        correct : bool
            Whether the answer was right.
        """
        self.amplitudes.append(self.amplitude)
        self.correct.append(bool(correct))

    def next_block(self) -> ConstantStimuli:
        """A new block with the same amplitudes, in another order."""
        return ConstantStimuli(self.levels, seed=derived(self.seed, step=1))


def _within(value: int, middle: int, reach: int) -> int:
    return min(max(value, middle - reach), middle + reach)
