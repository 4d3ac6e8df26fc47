"""Ways to choose the next trial's amplitude. Each has `.amplitude` and `.record(correct)`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dprime import _arguments as check
from dprime.contrast_detail import CRITERION
from dprime.forced_choice.line import INTERCEPT
from dprime.forced_choice.psychometric import on_a_line, steps_of
from dprime.noise.white import shuffled
from dprime.seeds import Stream, derived

_FARTHEST = 1e12  # the factor by which an amplitude may leave its start


@dataclass(frozen=True)
class StaircaseRules:
    """The defaults are those of Burgess and Judy (2007), which track 89.1% correct.

    Amplitudes are `ratio` apart. The step rises after `up` errors in a row and falls after `down`
    correct in a row. It stays within `wide` steps of the best step, and within `narrow` from trial
    `narrow_after`. The best step is the threshold's, estimated anew every `update_every` trials.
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
    """One block of the constrained staircase. Step s has the amplitude start x ratio^s.

    >>> staircase = Staircase(100)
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

    def next_block(self) -> "Staircase":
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
    """Fixed amplitudes, each shown once in a seeded order before any is shown again."""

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
        self.amplitudes.append(self.amplitude)
        self.correct.append(bool(correct))

    def next_block(self) -> "ConstantStimuli":
        return ConstantStimuli(self.levels, seed=derived(self.seed, step=1))


def _within(value: int, middle: int, reach: int) -> int:
    return min(max(value, middle - reach), middle + reach)
