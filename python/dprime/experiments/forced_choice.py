"""The trials and pictures of the experiment of Burgess and Judy (2007)."""

import math
from typing import NamedTuple

import numpy as np

from dprime import seeds
from dprime._arguments import Array, Floats
from dprime._shared import shared
from dprime.display import Window
from dprime.experiments.design import SURROUND, Design, Greys, Script, Step, Stimulus
from dprime.forced_choice import ConstantStimuli, Staircase
from dprime.noise.white import normals, shuffled
from dprime.observers.linear import LinearModel, Response
from dprime.pixels import offsets
from dprime.seeds import Stream
from dprime.specs.backgrounds import OwnBackgrounds
from dprime.specs.fields import Fields
from dprime.specs.kinds.forced_choice import ForcedChoiceSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.channels import LaguerreGauss

_HOTELLING = LaguerreGauss.model_validate({"preset": "burgess-judy"})
_GAIN_PER_SD = 32 / 790  # the paper omits its gain; this is our choice
_GAIN_FIELDS, _GAP = 64, 16


class Model(NamedTuple):
    """A linear observer in one condition."""

    templates: LinearModel
    response: Response
    threshold: float

    def scores(self, fields: Array) -> Floats:
        return self.templates.respond(fields) @ self.response.weights


class ForcedChoiceDesign(Design[ForcedChoiceSpec]):
    question = "Which field holds the signal?"
    choices = ("Left", "Right")

    def __init__(self, spec: ForcedChoiceSpec) -> None:
        super().__init__(spec)
        self.backgrounds = Fields(spec, Stream.TRIAL_FIELDS)

    @property
    def blocks(self) -> int:
        return len(self.spec.conditions) * self.spec.procedure.blocks

    def order(self, reader: str) -> list[int]:
        """The conditions, in this reader's own order."""
        count, start = len(self.spec.conditions), seeds.reader_start(reader)
        order = shuffled(count, seed=self.seed, stream=Stream.CONDITION_ORDER, start=start)
        return [int(condition) for condition in order]

    def script(self, reader: str) -> Script:
        for condition in self.order(reader):
            yield from self.condition_script(reader, condition)

    def condition_script(self, reader: str, condition: int) -> Script:
        procedure, (background, diameter) = self.spec.procedure, self.spec.conditions[condition]
        unit, count = (
            self.model(background, diameter).threshold,
            procedure.blocks * procedure.trials,
        )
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

    def feedback(self, stimulus: Stimulus, response: int) -> bool | None:
        return response == stimulus["side"] if self.spec.presentation.feedback else None

    def require_sound_images(self) -> None:
        if isinstance(self.spec.backgrounds, OwnBackgrounds):
            self.backgrounds.source(0).cases(0, self.seed).require_sound()

    def k(self, background: int) -> float:
        return self.backgrounds.k(background, _HOTELLING)

    @shared(keep=4)
    def model(self, background: int, diameter: float, observer: ObserverSpec = _HOTELLING) -> Model:
        templates = self.backgrounds.model(background, diameter, observer)
        response = templates.response(self.backgrounds.source(background), self.k(background))
        return Model(
            templates, response, self.spec.procedure.criterion / (response.d_prime or math.nan)
        )

    @shared()
    def gain(self) -> float:
        """The pixel value of one grey level, which is the same in every condition."""
        if self.spec.presentation.gain is not None:
            return self.spec.presentation.gain
        if (noise := self.spec.power_law) is None:
            fields = self.backgrounds.source(0).cases(_GAIN_FIELDS, self.seed).absent.pixels
            return _GAIN_PER_SD * math.sqrt(fields.var(axis=(1, 2), dtype=np.float64).mean())
        if noise.k is None:
            return _GAIN_PER_SD * noise.region_sd
        variance = max(noise.unit(beta).region_variance(noise.region_shape) for beta in noise.betas)
        return _GAIN_PER_SD * math.sqrt(noise.k * variance)

    def fields(self, stimulus: Stimulus) -> Greys:
        """The left and right field as shown: grey = 128 + value / gain, with their cues."""
        presentation, background = self.spec.presentation, self.spec.betas.index(stimulus["beta"])
        signal, cue = self._signal_and_cue(stimulus["diameter"])
        values = self.backgrounds.source(background).pair(self.seed, stimulus["fields"])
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
        values += cue
        gain = self.gain()
        windows = (Window(mean - gain / 2, 255 * gain, "linear_exact") for mean in means)
        return np.array(
            [window.apply(field) for window, field in zip(windows, values, strict=True)]
        )

    @shared(keep=2)
    def _signal_and_cue(self, diameter: float) -> tuple[Floats, Floats]:
        """The cue is a bright ring inside a dark one, clear of the signal."""
        shape = self.backgrounds.shape
        beyond = np.hypot(*offsets(shape, None)) - min(diameter + 6, min(shape) / 2 - 2)
        cue = (
            np.where(np.abs(beyond) < 1, -np.sign(beyond), 0) * self.spec.presentation.cue_contrast
        )
        signal = self.spec.signal.image(shape, diameter)
        return signal.astype(np.float32), (cue * self.gain()).astype(np.float32)

    def picture(self, stimulus: Stimulus) -> Greys:
        left, right = self.fields(stimulus)
        rows, columns = left.shape
        side = min(math.ceil(max(self.spec.signal.diameters)) + 16, columns)
        reference = self.spec.signal.image((side, side), stimulus["diameter"])
        picture = np.full((side + _GAP + rows, 2 * columns + _GAP), SURROUND, np.uint8)
        start = (picture.shape[1] - side) // 2
        picture[:side, start : start + side] = Window(0, 2.2, "linear_exact").apply(reference)
        picture[-rows:, :columns], picture[-rows:, -columns:] = left, right
        if self.spec.presentation.invert:
            for part in (
                picture[:side, start : start + side],
                picture[-rows:, :columns],
                picture[-rows:, -columns:],
            ):
                np.invert(part, out=part)
        return picture
