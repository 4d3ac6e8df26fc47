"""The trials and pictures of a forced choice among the user's own images."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime._support import seeds
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.messages import concerning
from dprime._support.seeds import Stream
from dprime._support.shared import shared
from dprime.cases import Cases
from dprime.errors import InputError
from dprime.evaluation import Evaluation
from dprime.evaluation.task import Task
from dprime.experiments.choice import ChoiceDesign
from dprime.experiments.design import Greys, Script, Step, Stimulus, kept_for_practice
from dprime.experiments.model import (
    OwnImages,
    expected_signal,
    judged_by_model,
    mean_lesion,
    require_lesion_at_center,
)
from dprime.noise.white import shuffled
from dprime.pixels.geometry import Box, central_box
from dprime.specs.backgrounds import surroundings
from dprime.specs.kinds.image_choice import ImageChoiceSpec

_FEWEST_TRIALS, _CHECKED_TRIALS = 2, 16


class Deal(NamedTuple):
    """Each row of `images` is a case: the place of its present image, then of its absent ones.

    The first `practice` cases are not analysed. No image is in two cases, since one that came
    again would be known to be absent.
    """

    task: Task
    images: Array
    practice: int
    around: Box

    def by_case(self, absent: Array, present: Array) -> Array:
        """The images' scores, laid out as `images` is."""
        return np.column_stack([present[self.images[:, 0]], absent[self.images[:, 1:]]])


class ImageChoiceDesign(ChoiceDesign[ImageChoiceSpec]):
    def __init__(self, spec: ImageChoiceSpec) -> None:
        super().__init__(spec, spec.presentation, spec.alternatives)

    @shared(keep=32)
    def _images(self, name: str) -> OwnImages:
        return OwnImages.of(self.spec.sets[self.spec.names.index(name)])

    @shared(keep=32)
    def deal(self, name: str) -> Deal:
        spec, others = self.spec, self.spec.alternatives - 1
        with concerning(f"set {name!r}"):
            task = self._images(name).task
            absent, present = (
                shuffled(len(each), seed=self.seed, stream=Stream.DEALS, start=side)
                for side, each in enumerate(task.cases.classes)
            )
            count = min(len(present), len(absent) // others)
            practice = kept_for_practice(count) if spec.practice is None else spec.practice
            if count - practice < _FEWEST_TRIALS:
                raise InputError(
                    f"{len(present)} present and {len(absent)} absent images make {count} trials "
                    f"of {spec.alternatives}, and {practice} are for practice; give more images, "
                    "or fewer alternatives"
                )
        images = np.column_stack([present[:count], absent[: count * others].reshape(count, others)])
        target = task.target
        around = central_box(target.shape, surroundings(target.shape, target.diameter))
        return Deal(task, images, practice, around)

    def _blocks(self, reader: str) -> list[tuple[bool, str, range]]:
        """Every set's practice comes first. Each reader has the sets in an order of their own."""
        start, names = seeds.reader_start(reader), self.spec.names
        order = shuffled(len(names), seed=self.seed, stream=Stream.CONDITION_ORDER, start=start)
        deals = [(names[index], self.deal(names[index])) for index in order]
        practice = [(True, name, range(deal.practice)) for name, deal in deals if deal.practice]
        return practice + [(False, n, range(deal.practice, len(deal.images))) for n, deal in deals]

    @property
    def block_lengths(self) -> list[int]:
        return [len(cases) for _, _, cases in self._blocks("")]

    def script(self, reader: str) -> Script:
        first = seeds.reader_start(reader)
        for block, (practice, name, cases) in enumerate(self._blocks(reader)):
            order = shuffled(len(cases), seed=self.seed, stream=Stream.CASE_ORDER, start=first)
            for place, index in enumerate(order):
                first += 1
                sides = shuffled(
                    len(self.choices), seed=self.seed, stream=Stream.SIDES, start=first
                )
                stimulus = {"set": name, "case": cases[index], "side": 1 + int(sides[0])}
                yield Step(block, place, len(cases), practice, stimulus)

    def noise_sd(self) -> float:
        """That of the noisiest set, so that a smoother one looks smoother."""
        deals = map(self.deal, self.spec.names)
        near = (deal.task.cases.absent.pixels[:, *deal.around] for deal in deals)
        return math.sqrt(max(x.var(axis=(1, 2), dtype=float).mean() for x in near))

    def fields(self, stimulus: Stimulus) -> Greys:
        task, images, _, _ = self.deal(stimulus["set"])
        (absent, present), (own, *others) = task.cases.classes, images[stimulus["case"]]
        regions = list(absent.pixels[others])
        regions.insert(stimulus["side"] - 1, present.pixels[own])
        return self._greys(stimulus["set"], np.array(regions))

    def _greys(self, name: str, values: Array) -> Greys:
        around = self.deal(name).around
        return self.shown(values, values[:, *around].mean(axis=(1, 2), dtype=np.float64))

    def as_shown(self, name: str) -> Task:
        """The set's images as the screen has them, in pixel values about the middle grey."""
        task, gain = self.deal(name).task, np.float32(self.gain())
        classes = [
            replace(each, pixels=(self._greys(name, each.pixels) - np.float32(128)) * gain)
            for each in task.cases.classes
        ]
        return replace(task, cases=Cases.of(classes, task.cases.spacing))

    def field_shape(self, stimulus: Stimulus) -> Shape:
        return self.deal(stimulus["set"]).task.target.shape

    def sample(self, stimulus: Stimulus) -> Floats:
        signal = self._signal(stimulus["set"])[self.deal(stimulus["set"]).around]
        return np.asarray(signal / np.abs(signal).max())

    def example(self, stimulus: Stimulus) -> dict[str, Greys]:
        task, _, _, around = self.deal(stimulus["set"])
        lesion = mean_lesion(task)[around]
        return {"The mean lesion, made stronger": self.signal_greys(lesion / np.abs(lesion).max())}

    @shared(keep=32)
    def _signal(self, name: str) -> Floats:
        return expected_signal(self.deal(name).task)

    def tick_place(self, stimulus: Stimulus) -> tuple[Point | None, float]:
        target = self.deal(stimulus["set"]).task.target
        return target.center, target.diameter

    @shared(keep=32)
    def model(self, name: str, zoom: int) -> Evaluation:
        with concerning(f"set {name!r}"):
            return judged_by_model(self.spec, self.deal(name).task, self.seed, zoom)

    def require_sound_images(self) -> None:
        for name in self.spec.names:
            cases = self.deal(name).task.cases
            with concerning(f"set {name!r}"):
                cases.require_sound()
        require_lesion_at_center([self._images(name) for name in self.spec.names])
        for name in self.spec.names:
            self.model(name, self.spec.zoom)

    def require_visible_signal(self) -> None:
        for name in self.spec.names:
            cases = range(len(self.deal(name).images))[:_CHECKED_TRIALS]
            stimuli = [{"set": name, "case": case, "side": 1} for case in cases]
            self.require_shown(f"the signal of set {name!r}", self._signal(name), stimuli)
