"""One target at many places in each scan, and what the observers make of it behind a function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dprime._statistics.sums import scatter
from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime.evaluation import Evaluation
from dprime.evaluation.judge import Premises
from dprime.evaluation.task import Task
from dprime.evaluation.twins import Rendering, Twins, evaluate_twins, require_enough
from dprime.observers import Observer
from dprime.observers.level import RegionMean, ignores_mean
from dprime.observers.responding import displayed
from dprime.observers.training import Folds
from dprime.pixels.stacks import correlate, without_mean
from dprime.sources.observers import build_observer
from dprime.sources.scans import Scans
from dprime.sources.targets import Site
from dprime.sources.twins import Method, contrast_kept
from dprime.specs.kinds.detectability import DetectabilitySpec

_INTERACTION = 0.02  # of the mean signal; functions below it biased d' by under 1%
_MOST_FOLDS = 10


@dataclass(frozen=True, eq=False, slots=True)
class Responded:
    """For each observer, (2, scans, places, k) responses. Each scan has `kept` some contrast."""

    responses: list[Floats]
    kept: list[float]


@dataclass(frozen=True, eq=False)
class FirstLook:
    """What the first scans show. The `pictures` are one lesion, and the twins' mean difference."""

    one_to_a_call: bool
    too_fine: bool
    pictures: Array


class _Viewer:
    """An observer that must be trained responds with the pixels themselves."""

    def __init__(self, observer: Observer, task: Task, scans: int, places: int) -> None:
        self._observer, self._target, self._display = observer, task.target, task.display
        self._levelled = ignores_mean(observer, task.region_mean, inserted=False)
        self.region_mean: RegionMean = "ignored" if self._levelled else "seen"
        self._learns, self._bank, channels = observer.learns(task.target), None, 1
        if task.display is not None and not self._learns:
            absent = task.cases.absent.pixels
            (self._target,) = observer.expects(task.target, [task.display], absent)
        if observer.linear and not self._learns:
            task = replace(task, region_mean=self.region_mean)
            self._bank, self._combination = task.bank(observer, self._target)
            channels = len(self._bank)
        require_enough(scans, places, channels)

    def responses(self, regions: Array) -> Floats:
        """The regions are the last two axes, which become one of responses."""
        shown = displayed(self._display, regions.reshape(-1, *regions.shape[-2:]))
        if self._learns:
            responses = (without_mean(shown) if self._levelled else shown).astype(np.float32)
        elif self._bank is None:
            responses = self._observer.responses(shown.copy(), self._target.lent())
        else:
            responses = correlate(shown, self._bank)
        return responses.reshape(*regions.shape[:-2], -1).copy()  # a view would keep more alive

    def is_changed(self, responses: Floats, changes: Floats) -> bool:
        """Whether the `changes` in a few present responses matter to the score."""
        difference = (responses[1] - responses[0]).mean(axis=(0, 1))
        weights = difference
        if not self._learns:
            noise = scatter(responses - responses.mean(axis=1, keepdims=True))
            weights = np.linalg.pinv(noise) @ difference
        change = np.sqrt(np.mean((changes @ weights) ** 2))
        return bool(
            change > _INTERACTION * (weights @ difference) if weights.any() else changes.any()
        )

    def twins(self, responses: Floats, blocks: Array) -> Twins:
        _, scans, places, channels = responses.shape
        if self._bank is not None:
            return Twins(responses, self._combination, blocks)
        if not self._learns:
            require_enough(scans, places, channels)
            return Twins(responses, self._observer.combination(channels), blocks)
        absent, present = (responses - responses[0].mean(axis=0)).reshape(
            2, -1, *self._target.shape
        )
        count = min(int(blocks.max()) + 1, _MOST_FOLDS)
        labels = np.repeat(blocks % count, places)
        scores = self._observer.held_out_scores(
            (absent, present), Folds((labels, labels), count, 0)
        )
        added = self._observer.training_noise((absent, present), 2 / len(absent))
        shaped = np.reshape(scores, (2, scans, places, 1))
        return Twins(shaped, self._observer.combination(1), blocks, added)


class Lesions:
    """The places are those of the site whose noise is like that of its own."""

    def __init__(self, spec: DetectabilitySpec, site: Site, scans: Scans) -> None:
        self._spec, self._scans, self._signal = spec, scans, np.asarray(site.target.signal)
        own, *others = (cuts[0].box for cuts in (site.cuts, *site.spare))
        self.boxes = [own, *filter(scans.has_like_noise, others)]
        self._offered = 1 + len(others)
        task = Task(scans.regions_in(own), site.target, spec.built_display(), spec.region_mean)
        self._viewers = [
            _Viewer(
                build_observer(each, site.target, site.carrier.zoom),
                task,
                len(scans.numbers),
                len(self.boxes),
            )
            for each in spec.observers
        ]

    def first(self, method: Method, bare: Sequence[Array]) -> tuple[Responded, FirstLook]:
        """The first scans also have one lesion alone, which shows whether lesions interact."""
        indices = range(len(bare))
        regions = np.array(
            [[self._cut(each) for each in bare], [self._all(method, i) for i in indices]]
        )
        responded, interact = self._responded(regions), False
        if method.images.process is not None and len(self.boxes) > 1:
            places = [index * len(self.boxes) // len(bare) for index in indices]
            alone = np.array([self._one(method, *each) for each in enumerate(places)])
            interact = any(
                viewer.is_changed(own, viewer.responses(alone) - own[1, indices, places])
                for viewer, own in zip(self._viewers, responded.responses, strict=True)
            )
        if interact:
            for index, place in np.ndindex(regions.shape[1:3]):
                known = place == places[index]
                regions[1, index, place] = (
                    alone[index] if known else self._one(method, index, place)
                )
            responded = self._responded(regions)
        pictures = np.array([regions[1, 0, 0], (regions[1] - regions[0]).mean(axis=(0, 1))])
        return responded, FirstLook(interact, method.is_too_fine(regions[0]), pictures)

    def further(self, method: Method, index: int, bare: Array, look: FirstLook) -> Responded:
        if look.one_to_a_call:
            present = np.array([self._one(method, index, n) for n in range(len(self.boxes))])
        else:
            present = self._all(method, index)
        return self._responded(np.array([self._cut(bare), present])[:, None])

    def evaluations(
        self, parts: Sequence[Responded], look: FirstLook, seed: int
    ) -> tuple[list[Evaluation], Rendering]:
        blocks, confidence = self._scans.blocks, self._spec.confidence
        kept = np.concatenate([part.kept for part in parts])
        rendering = Rendering.of(kept, blocks, confidence, too_fine=look.too_fine)
        premises = replace(Premises.of(self._scans.cases), places_offered=self._offered)
        evaluations = [
            evaluate_twins(
                viewer.twins(np.concatenate([part.responses[n] for part in parts], 1), blocks),
                rendering,
                premises,
                viewer.region_mean,
                confidence,
                seeds.derived(seed, step=n),
            )
            for n, viewer in enumerate(self._viewers)
        ]
        return evaluations, rendering

    def _cut(self, output: Array) -> Array:
        return np.array([output[box] for box in self.boxes])

    def _all(self, method: Method, index: int) -> Array:
        return self._cut(method.output(index, self._signal, self.boxes))

    def _one(self, method: Method, index: int, place: int) -> Array:
        box = self.boxes[place]
        return np.array(method.output(index, self._signal, [box])[box])

    def _responded(self, regions: Array) -> Responded:
        kept = [contrast_kept(change, self._signal) for change in regions[1] - regions[0]]
        return Responded([viewer.responses(regions) for viewer in self._viewers], kept)
