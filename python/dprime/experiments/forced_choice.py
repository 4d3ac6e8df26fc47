"""The trials and pictures of the experiment of Burgess and Judy (2007)."""

import itertools
import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime import limits
from dprime._support import seeds
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.seeds import Stream
from dprime._support.shared import shared
from dprime.cases import Cases
from dprime.cases.backgrounds import Pool
from dprime.errors import PremiseError
from dprime.evaluation.task import Task
from dprime.evaluation.threshold import ModelThreshold
from dprime.experiments.choice import ChoiceDesign
from dprime.experiments.design import Greys, Script, Step, Stimulus
from dprime.forced_choice import ConstantStimuli, Staircase
from dprime.noise.white import normals, shuffled
from dprime.observers.base import Response
from dprime.observers.linear import LinearModel
from dprime.pixels.geometry import offsets
from dprime.pixels.stacks import correlate, dot
from dprime.sources.fields import Fields
from dprime.sources.observers import build_observer
from dprime.sources.pictures import signal_image
from dprime.specs.backgrounds import OwnBackgrounds
from dprime.specs.kinds.experiment import Scale
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.channels import LaguerreGauss

HOTELLING = LaguerreGauss.model_validate({"preset": "burgess-judy"})
_GAIN_FIELDS, _CHECKED_TRIALS, _REHEARSED_TRIALS = 64, 8, 4


class Model(NamedTuple):
    """A linear observer in one condition."""

    templates: LinearModel
    response: Response
    threshold: float

    def scores(self, fields: Array) -> Floats:
        return self.templates.respond(fields) @ self.response.weights


class Shown(NamedTuple):
    """A model's response to fields as they are shown, in pixel values: to a signal of unit
    amplitude, and its SD. Clipping and rounding are left out.
    """

    signal: float
    sd: float


class ForcedChoiceDesign(ChoiceDesign[ForcedChoiceSpec]):
    def __init__(self, spec: ForcedChoiceSpec) -> None:
        super().__init__(spec, spec.presentation, 2)
        self.backgrounds = Fields(spec, Stream.TRIAL_FIELDS)
        self.blocks_together = spec.procedure.blocks

    @property
    def block_lengths(self) -> list[int]:
        return [self.spec.procedure.trials] * (len(self.spec.conditions) * self.blocks_together)

    def order(self, reader: str) -> list[int]:
        """The conditions, in this reader's own order."""
        count, start = len(self.spec.conditions), seeds.reader_start(reader)
        order = shuffled(count, seed=self.seed, stream=Stream.CONDITION_ORDER, start=start)
        return [int(condition) for condition in order]

    def script(self, reader: str) -> Script:
        for condition in self.order(reader):
            yield from self.condition_script(reader, condition)

    def condition_script(self, reader: str, condition: int) -> Script:
        return self._script(reader, condition, self.unit(*self.spec.conditions[condition]))

    def _script(self, reader: str, condition: int, unit: float) -> Script:
        procedure, (background, diameter) = self.spec.procedure, self.spec.conditions[condition]
        count = procedure.blocks * procedure.trials
        first = seeds.reader_start(reader) + condition * count
        first_block = self.order(reader).index(condition) * procedure.blocks
        sides = 1 + (normals(count, seed=self.seed, stream=Stream.SIDES, start=first) > 0)
        method: Staircase | ConstantStimuli = Staircase(procedure.start * unit, procedure.rules())
        if procedure.constant:
            method = ConstantStimuli(
                [unit * each for each in procedure.constant], seed=self.seed ^ first
            )
        for block in range(procedure.blocks):
            for place in range(procedure.trials):
                index = block * procedure.trials + place
                stimulus = {
                    "beta": self.spec.betas[background],
                    "diameter": diameter,
                    "amplitude": method.amplitude,
                    "side": int(sides[index]),
                    "fields": first + index,
                }
                practice = block < procedure.practice_blocks
                response = yield Step(
                    first_block + block, place, procedure.trials, practice, stimulus
                )
                method.record(response == stimulus["side"])
            method = method.next_block()

    def rehearsal(self) -> Iterator[tuple[Step, int]]:
        for condition in range(len(self.spec.conditions)):
            answers = self.answered(self.condition_script("", condition))
            for step, response in itertools.islice(answers, _REHEARSED_TRIALS):
                yield step._replace(practice=False), response

    def require_sound_images(self) -> None:
        if isinstance(self.spec.backgrounds, OwnBackgrounds):
            regions = self.backgrounds.source(0).cases(0, self.seed).absent
            near = replace(regions, pixels=regions.pixels[:, *self.backgrounds.center])
            near.require_sound()

    def require_visible_signal(self) -> None:
        procedure = self.spec.procedure
        usual = statistics.median(procedure.constant or [procedure.start])
        for background, diameter in self.spec.conditions:
            amplitude, beta = usual * self.unit(background, diameter), self.spec.betas[background]
            shown = {"beta": beta, "diameter": diameter, "amplitude": amplitude, "side": 1}
            self.require_shown(
                f"the signal of diameter {diameter:g}" + f" at β = {beta}" * (beta is not None),
                amplitude * self._signal_and_cue(diameter)[0],
                [shown | {"fields": index} for index in range(_CHECKED_TRIALS)],
            )

    def scale(self) -> Scale:
        units = [self.unit(*condition) for condition in self.spec.conditions]
        powers = [self.k(background) for background in range(len(self.spec.betas))]
        return super().scale()._replace(units=units, powers=powers)

    def implied_scale(self, shown: Iterable[tuple[str, Stimulus]]) -> Scale:
        """A reader's first amplitude in a condition depends on no answer, and so gives the unit."""
        places = {condition: place for place, condition in enumerate(self.spec.conditions)}
        units: list[float | None] = [None] * len(places)
        for reader, stimulus in shown:
            condition = places[self.spec.betas.index(stimulus["beta"]), stimulus["diameter"]]
            if units[condition] is None:
                first = next(self._script(reader, condition, unit=1))
                units[condition] = stimulus["amplitude"] / first.stimulus["amplitude"]
        return Scale(units=units)

    def k(self, background: int) -> float:
        if powers := self.spec.stored_scale.powers:
            return powers[background]
        return self.backgrounds.k(background, HOTELLING)

    @shared(keep=4)
    def model(self, background: int, diameter: float, observer: ObserverSpec = HOTELLING) -> Model:
        templates = self.backgrounds.model(background, diameter, observer)
        response = templates.response(self.backgrounds.source(background), self.k(background))
        return Model(
            templates, response, self.spec.procedure.criterion / (response.d_prime or math.nan)
        )

    @shared(keep=limits.CONDITIONS)
    def as_shown(self, background: int, diameter: float, observer: ObserverSpec) -> Shown:
        model, source = (
            self.model(background, diameter, observer),
            self.backgrounds.source(background),
        )
        template, box = np.zeros(self.backgrounds.shape), self.backgrounds.center
        template[model.templates.box] = np.einsum(
            "i,iyx->yx", model.response.weights, model.templates.bank
        )
        levelled = template.copy()
        if self.level is None:
            levelled[box] -= template.sum() / template[box].size
        if isinstance(source, Pool):
            variance = correlate(source.cases(0, self.seed).absent.pixels, levelled).var()
        else:
            variance = self.k(background) * source.covariance(levelled[None]).item()
        after = self.spec.presentation.zero_mean == "after-signal"
        signal = dot(levelled if after else template, self._signal_and_cue(diameter)[0])
        return Shown(signal, math.sqrt(variance))

    @shared(keep=limits.CONDITIONS)
    def hotelling(
        self, background: int, diameter: float, as_normal: bool = False
    ) -> ModelThreshold:
        """Exact in generated noise. In the user's, it is median-unbiased, and has an interval."""
        source, criterion = self.backgrounds.source(background), self.spec.procedure.criterion
        if not isinstance(source, Pool):
            exact = self.model(background, diameter).threshold
            return ModelThreshold(exact, exact, exact)
        target, cases = self.backgrounds.target(background, diameter), self._pool_as_shown(source)
        if self.level is None and self.spec.presentation.zero_mean == "after-signal":
            target = replace(target, signal=self.backgrounds.shifted(np.asarray(target.signal)))
        observer, task = build_observer(HOTELLING, target), Task(cases, target)
        try:
            return ModelThreshold.of_task(
                observer, task, criterion, self.spec.confidence, self.seed, known_normal=as_normal
            )
        except PremiseError:  # they are too alike for a model, and people can still read them
            return ModelThreshold(math.nan, math.nan, math.nan)

    @shared()
    def _pool_as_shown(self, pool: Pool) -> Cases:
        cases = pool.cases(0, self.seed)
        if self.level is not None:
            return cases
        return Cases(replace(cases.absent, pixels=self.backgrounds.shifted(cases.absent.pixels)))

    def unit(self, background: int, diameter: float) -> float:
        """What the procedure's amplitudes are multiples of."""
        units = self.spec.stored_scale.units
        if units and (stored := units[self.spec.conditions.index((background, diameter))]):
            return stored
        if self.spec.looks_around_signal:
            # One odd background among a few could otherwise raise every amplitude severalfold.
            corrected = self.hotelling(background, diameter, True).threshold
            if not math.isnan(corrected):
                return corrected
        return self.model(background, diameter).threshold

    def noise_sd(self) -> float:
        if (noise := self.spec.power_law) is None:
            fields = self.backgrounds.source(0).cases(_GAIN_FIELDS, self.seed).absent.pixels
            near = fields[:, *self.backgrounds.center]
            return math.sqrt(near.var(axis=(1, 2), dtype=np.float64).mean())
        if noise.k is None:
            return noise.region_sd
        variance = max(noise.unit(beta).region_variance(noise.region_shape) for beta in noise.betas)
        return math.sqrt(noise.k * variance)

    def fields(self, stimulus: Stimulus) -> Greys:
        """The left and right field as shown, with their cues."""
        presentation, background = self.spec.presentation, self.spec.betas.index(stimulus["beta"])
        signal, cue = self._signal_and_cue(stimulus["diameter"])
        source = self.backgrounds.source(background)
        values = source.pair(self.seed, stimulus["fields"], centred=self.level is None)
        values = values * np.float32(math.sqrt(self.k(background)))
        if presentation.twin:
            values[1] = values[0]
        box = self.backgrounds.center
        means = values[:, *box].mean(axis=(1, 2), dtype=np.float64)
        values[stimulus["side"] - 1] += np.float32(stimulus["amplitude"]) * signal
        if presentation.zero_mean == "after-signal":
            means[stimulus["side"] - 1] += stimulus["amplitude"] * signal[box].mean(
                dtype=np.float64
            )
        return self.shown(values + cue, means)

    @shared(keep=2)
    def _signal_and_cue(self, diameter: float) -> tuple[Floats, Floats]:
        """The cue is a bright ring inside a dark one, clear of the signal."""
        shape = self.backgrounds.shape
        beyond = np.hypot(*offsets(shape, None)) - min(diameter + 6, min(shape) / 2 - 2)
        cue = (
            np.where(np.abs(beyond) < 1, -np.sign(beyond), 0) * self.spec.presentation.cue_contrast
        )
        signal = signal_image(self.spec.signal, shape, diameter)
        return signal.astype(np.float32), (cue * self.gain()).astype(np.float32)

    def field_shape(self, stimulus: Stimulus) -> Shape:
        return self.backgrounds.shape

    def sample(self, stimulus: Stimulus) -> Floats:
        side = min(math.ceil(max(self.spec.signal.diameters)) + 16, self.backgrounds.shape[1])
        return signal_image(self.spec.signal, (side, side), stimulus["diameter"])

    def tick_place(self, stimulus: Stimulus) -> tuple[None, float] | None:
        """The ring alone is lost in fine noise, and where it lies in air."""
        cued = self.spec.looks_around_signal and self.spec.presentation.cue_contrast
        return (None, stimulus["diameter"]) if cued else None
