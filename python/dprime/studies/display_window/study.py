"""Batches of sites are scored behind every window, and give the range of those that keep d_a."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dprime import roc
from dprime._support import seeds
from dprime._support.arguments import Array
from dprime._support.shared import shared
from dprime.ct import PedestalImages, draw_truth
from dprime.display.monitors import as_seen
from dprime.errors import NoVarianceError
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.sweep import sweep
from dprime.evaluation.task import Task
from dprime.evaluation.windows import FEWEST_IMAGES, WindowChoice, choose_window
from dprime.experiments.model import expected_signal
from dprime.observers import Target
from dprime.pixels.geometry import spans
from dprime.roc.paper_indices import summarise
from dprime.sources.observers import build_observer
from dprime.sources.tasks import own_task, posed, simulated_target, simulated_task
from dprime.specs.kinds.display_window import DisplayWindowSpec
from dprime.specs.observers.templates import OwnObserver
from dprime.studies.display_window.tables import Batch, Sample, findings
from dprime.studies.premises import premises
from dprime.studies.study import Findings, Study

_PIECE_SITES, _BATCH_IMAGES, _KEPT_IMAGES = 2048, 16, 8
_CURVE_POINTS = 400


class Piece(NamedTuple):
    first_image: int = 0
    present: int = 0
    absent: int = 0


class DisplayWindow(Study[DisplayWindowSpec]):
    def __init__(self, spec: DisplayWindowSpec) -> None:
        super().__init__(spec)
        self._phantom, windows = spec.simulation.phantom(), spec.windows
        self._displays = [
            as_seen(windows.display(level, width)) for width, level in windows.settings
        ]

    def pieces(self) -> list[Piece]:
        if self.spec.images:
            return [Piece()]
        simulation = self.spec.simulation
        totals = simulation.present, simulation.absent
        count, pieces, image = -(-sum(totals) // _PIECE_SITES), [], 0
        for index in range(count):
            present, absent = (n * (index + 1) // count - n * index // count for n in totals)
            pieces.append(Piece(image, present, absent))
            image += -(-(present + absent) // len(simulation.grid) ** 2)
        return pieces

    def run_piece(self, piece: Piece) -> list[Batch]:
        """One batch for each filter."""
        if self.spec.images is None:
            return list(self._simulated(piece))
        task = posed(own_task(self.spec.images), self.spec.region_mean)
        cases, target = task.cases, task.target
        plain = evaluate_task(
            build_observer(self.spec.observer, target), task, self.spec.confidence, self.seed
        )
        lesioned = cases.classes[-1].pixels
        added = np.asarray(target.signal if cases.inserted else 0)
        minimum, checked = (lesioned.mean(axis=0) + added).min(), premises({"the images": [plain]})
        sample = Sample(
            lesioned[-1:] + added, minimum, plain.score_inflation, plain.status, checked
        )
        return [self._scored(piece, task, sample)]

    @shared(keep=32)
    def _target(self, name: str) -> Target:
        return simulated_target(self.spec.simulation, self._phantom, name)

    @shared(keep=32)
    def _expected(self, name: str) -> list[Target]:
        """A simulation knows the surroundings, so only a user's observer can need the images."""
        if isinstance(self.spec.observer, OwnObserver):
            return []
        target = self._target(name)
        observer = build_observer(self.spec.observer, target)
        return observer.expects(target, self._displays, np.empty((0, *target.shape)))

    def _simulated(self, piece: Piece) -> Iterator[Batch]:
        simulation, phantom, (first, present, absent) = self.spec.simulation, self._phantom, piece
        sites = len(phantom.sites)
        truth = draw_truth(present=present, absent=absent, sites=sites, seed=self.seed, start=first)
        patches: dict[str, list[Array]] = {name: [] for name in simulation.filters}
        examples: dict[str, Array] = {}
        for start, count in spans(len(truth), _BATCH_IMAGES):
            own = truth[start : start + count]
            sinograms = phantom.sinograms(own, seed=self.seed, start=first + start)
            for name, filter in simulation.filters.items():
                images = PedestalImages(phantom.reconstruct(sinograms, filter), phantom.sites, own)
                patches[name].append(images.patches(simulation.patch))
                examples.setdefault(name, images.pixels[:_KEPT_IMAGES])
        for name, batches in patches.items():
            target = self._target(name)
            assert target.surroundings is not None
            minimum = (target.surroundings[0] + np.asarray(target.signal)).min()
            sample = Sample(examples[name], minimum, truth=truth[:_KEPT_IMAGES])
            task = simulated_task(
                np.concatenate(batches), truth.ravel()[: present + absent], target
            )
            yield self._scored(
                piece, posed(task, self.spec.region_mean), sample, self._expected(name)
            )

    def _scored(
        self, piece: Piece, task: Task, sample: Sample, expected: Sequence[Target] = ()
    ) -> Batch:
        levels, first = len(self.spec.windows.levels), piece.first_image == 0
        seed = seeds.derived(self.seed, step=piece.first_image)
        x, y = sweep(
            build_observer(self.spec.observer, task.target), task, self._displays, seed, expected
        )
        absent = task.cases.absent.pixels
        pixels = np.concatenate([regions.pixels for regions in task.cases.classes])
        noise = absent - absent.mean(axis=0, dtype=np.float64)
        beside, below = noise[:, :, 1:] * noise[:, :, :-1], noise[:, 1:] * noise[:, :-1]
        moments = [np.mean(noise**2), np.concatenate([beside.ravel(), below.ravel()]).mean()]
        return Batch(
            summaries=np.array([summarise(present=x[i], absent=y[i]) for i in range(1 + levels)]),
            areas=np.asarray(roc.area(present=x, absent=y)),
            clipped=np.array([display.clipped(pixels) for display in self._displays[:levels]]),
            moments=np.array(moments) * len(noise) / (len(noise) - 1),
            curves=np.array([_thinned(x[1 + i], y[1 + i]) for i in range(levels if first else 0)]),
            sample=replace(sample, choice=self._choice(task)) if first else None,
        )

    def _choice(self, task: Task) -> WindowChoice | None:
        """From the absent sites alone."""
        cases, target = task.cases, task.target
        if len(cases.absent) < FEWEST_IMAGES:
            return None
        observer = build_observer(self.spec.observer, target)
        inserted = Task(
            replace(cases, present=None),
            replace(target, signal=expected_signal(task)),
            region_mean="ignored" if task.ignores_mean(observer) else "seen",
        )
        try:
            return choose_window(observer, inserted, self._displays, self.spec.share)
        except NoVarianceError:  # the observer has no threshold, and the rest of the study stands
            return None

    def combine(self, outputs: Sequence[list[Batch]]) -> Findings:
        by_filter = zip(*outputs, strict=True)
        return findings(self.spec, dict(zip(self.spec.filters, by_filter, strict=True)))


def _thinned(present: Array, absent: Array) -> Array:
    """A fixed number of operating points along the ROC curve, with both ends of each jump."""
    curve = roc.curve(present=present, absent=absent)
    along, marks = curve.fpf + curve.tpf, np.linspace(0, 2, _CURVE_POINTS // 2)
    after = np.searchsorted(along, marks).clip(1, len(along) - 1)
    chosen = np.sort(np.concatenate([after - 1, after]))
    return np.array([curve.fpf[chosen], curve.tpf[chosen]])
