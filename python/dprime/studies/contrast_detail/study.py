"""Exact values, responses to fields and searches give the thresholds, and those the slopes."""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dprime import _core, limits
from dprime._support.arguments import Array, Floats, Shape
from dprime._support.messages import concerning
from dprime._support.shared import shared
from dprime.cases import Cases
from dprime.cases.backgrounds import Generated, Pool
from dprime.errors import InputError
from dprime.evaluation import Evaluation
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.searching.task import SearchTask, full_width, random_places
from dprime.evaluation.searching.threshold import search_threshold
from dprime.evaluation.task import Task
from dprime.evaluation.threshold import ModelThreshold
from dprime.noise import Noise
from dprime.observers.base import Combination, Target
from dprime.observers.level import RegionMean
from dprime.observers.linear import LinearModel
from dprime.pixels.geometry import Box, spans
from dprime.pixels.scanning import places
from dprime.pixels.stacks import correlate
from dprime.sources.fields import Fields
from dprime.sources.observers import build_observer
from dprime.sources.pictures import search_area, signal_image
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.templates import IdealSpec, NpwSpec
from dprime.studies.contrast_detail.matching import Matched, Matching
from dprime.studies.contrast_detail.tables import Diagram, Matches, Series, findings
from dprime.studies.study import Findings, Study

_PIECE_PIXELS = 3 << 23
_LEAST_MATCHED = 24  # pixels along a patch's side; fewer leave no band in which to fit β
_LEAST_SEARCHED = 8  # pixels along each side
_COST_OF_SEARCH = 2  # a first guess at its threshold, over that at a known place
_MATCHED_FIELDS = 2  # for each of the user's; more would hardly narrow the ratio's interval
_IDEAL, _NPW = IdealSpec.model_validate({}), NpwSpec.model_validate({})


class Piece(NamedTuple):
    """In one background: a `span` of fields, the `search` of one observer, or else the set-up.

    A search is for the amplitude. A last piece has the noise that is `matched` to the user's own.
    """

    background: int
    span: tuple[int, int] | None = None
    search: int | None = None
    matched: bool = False


@dataclass(frozen=True, eq=False)
class Condition:
    """What turns one linear observer's responses to fields into its threshold at one diameter."""

    exact: ModelThreshold
    signal: Floats
    combination: Combination


@dataclass(frozen=True, eq=False)
class SetUp:
    """`ideal` has a threshold for each diameter, and `conditions` one for each streamed model."""

    k: float
    example: Array
    ideal: list[float]
    conditions: list[Condition]
    best: int


def _joined(models: Sequence[LinearModel]) -> list[tuple[Box, Array]]:
    """Templates that share a box are joined, and float32 like the fields, to read less."""
    return [
        (box, np.concatenate([model.bank for model in run], dtype=np.float32))
        for box, run in itertools.groupby(models, lambda model: model.box)
    ]


def _window(diameter: float) -> Shape:
    return (2 * math.ceil(diameter) + 1,) * 2


class ContrastDetail(Study[ContrastDetailSpec]):
    pieces_at_once = 3

    def __init__(self, spec: ContrastDetailSpec) -> None:
        super().__init__(spec)
        self._fields, self._candidates = Fields(spec), spec.channels.candidates()
        source = self._fields.source(0)
        self._exact, self._spectrum = source.exact, isinstance(source.background, Noise)
        self._normal = self._spectrum and source.background.gaussian
        usual = (
            [_IDEAL, _NPW, *self._candidates]
            if self._spectrum and not spec.search
            else [_NPW, *self._candidates]
        )
        observers: list[ObserverSpec] = list(spec.observers or usual)
        # The responses of a linear observer to independent fields serve every amplitude.
        self._streamed = [
            o for o in observers if o.linear and isinstance(source, Generated) and not spec.search
        ]
        self._searched = [o for o in observers if o not in self._streamed]
        # People's displays take off each patch's brightness, and so must the models.
        self._region_mean: RegionMean | None = (
            "ignored" if isinstance(source, Pool) or spec.search else None
        )
        self._matches = isinstance(source, Pool) and min(source.shape) >= _LEAST_MATCHED
        if not spec.fields and (self._searched or not self._exact):
            raise InputError("exact values need linear observers and a spectrum; give fields")
        if len(self._candidates) > 1 and (spec.search or not self._spectrum):
            raise InputError(
                "channels are compared only at a known place in noise with a spectrum; give one set"
            )

    def pieces(self) -> list[Piece]:
        spec, pixels = self.spec, math.prod(self._fields.shape)
        templates = len(spec.signal.diameters) * sum(getattr(o, "count", 1) for o in self._streamed)
        limits.require_memory(16 * templates * spec.fields * len(spec.betas), "the responses")
        limits.require_memory(8 * templates * pixels, "the templates")
        step = min(4096, max(1, _PIECE_PIXELS // pixels))
        count = len(spec.betas) * spec.fields // step
        limits.require_at_most(count, limits.PIECES, "the number of pieces")
        pieces = []
        for place in range(len(spec.betas)):
            pieces.append(Piece(place))
            pieces += [Piece(place, span) for span in spans(spec.fields, step) if self._streamed]
            pieces += [Piece(place, search=index) for index in range(len(self._searched))]
        return [*pieces, Piece(0, matched=True)] if self._matches else pieces

    def run_piece(self, piece: Piece) -> SetUp | Floats | list[ModelThreshold] | Matches:
        place, source = piece.background, self._fields.source(piece.background)
        if piece.matched:
            return self._matched(source.cases(0, self.seed))
        if piece.search is not None:
            cases = source.cases(self.spec.fields, self.seed, self._k(place))
            return list(self._search(cases, place, self._searched[piece.search]))
        if piece.span is None or not isinstance(source, Generated):
            return self._set_up(place)
        first, count = piece.span
        batches = (source.sample(n, self.seed, first + start) for start, n in source.batches(count))
        return np.concatenate([self._respond(place, batch) for batch in batches])

    @shared()
    def _best(self) -> int:
        """The place of the channels that are most efficient over all conditions."""
        if len(self._candidates) == 1:
            return 0
        efficiency = np.zeros(len(self._candidates))
        for place, size in itertools.product(
            range(len(self.spec.betas)), self.spec.signal.diameters
        ):
            models = (
                self._fields.model(place, size, observer)
                for observer in (_IDEAL, *self._candidates)
            )
            ideal, *others = (self._d_prime(model, place, 1) for model in models)
            efficiency += (np.array(others) / ideal) ** 2
        return int(efficiency.argmax())

    def _k(self, place: int) -> float:
        return self._fields.k(place, self._candidates[self._best()])

    def _d_prime(self, model: LinearModel, place: int, k: float) -> float:
        source = self._fields.source(place)
        return model.response(source, k, crop=False).d_prime if self._exact else math.nan

    @shared(keep=4)
    def _models(self, place: int, observer: ObserverSpec) -> list[LinearModel]:
        return [self._fields.model(place, size, observer) for size in self.spec.signal.diameters]

    @shared(keep=2)
    def _banks(self, place: int) -> list[tuple[Box, Array]]:
        return [
            each
            for o in self._streamed
            for each in (_joined(self._models(place, o)) if o.uses_background else self._common(o))
        ]

    @shared(keep=limits.CONDITIONS)
    def _common(self, observer: ObserverSpec) -> list[tuple[Box, Array]]:
        """Those of an observer whose templates are the same in every background."""
        return _joined(self._models(0, observer))

    def _respond(self, place: int, fields: Array) -> Floats:
        if self.spec.zero_mean != "never":
            fields = self._fields.shifted(fields)
        return np.hstack([correlate(fields[:, *box], bank) for box, bank in self._banks(place)])

    def _signal(self, diameter: float) -> Floats:
        signal = signal_image(self.spec.signal, self._fields.shape, diameter)
        return self._fields.shifted(signal) if self.spec.zero_mean == "after-signal" else signal

    def _set_up(self, place: int) -> SetUp:
        _core.release_freed_memory()  # the spectra should not pile on top of the last fields
        k, diameters = self._k(place), self.spec.signal.diameters

        def exact(model: LinearModel) -> ModelThreshold:
            return ModelThreshold.exact(self._d_prime(model, place, k), self.spec.criterion)

        ideal, signals = [math.nan] * len(diameters), [self._signal(size) for size in diameters]
        if not self.spec.search:
            with contextlib.suppress(InputError):  # then there is no ideal observer, or efficiency
                ideal = [exact(model).threshold for model in self._models(place, _IDEAL)]
        _core.release_freed_memory()
        conditions = [
            Condition(exact(model), model.respond(signal), model.combination)
            for observer in self._streamed
            for model, signal in zip(self._models(place, observer), signals, strict=True)
        ]
        example = self._fields.source(place).pair(self.seed, 0)[0] * math.sqrt(k)
        _core.release_freed_memory()  # or this thread would keep the memory of the spectra
        return SetUp(k, example, ideal, conditions, self._best())

    def _search(self, cases: Cases, place: int, observer: ObserverSpec) -> Iterator[ModelThreshold]:
        spec = self.spec
        if spec.zero_mean != "never":
            shifted = replace(cases.absent, pixels=self._fields.shifted(cases.absent.pixels))
            cases = replace(cases, absent=shifted)

        def evaluate_at(unit: Target, amplitude: float) -> Evaluation:
            target = replace(unit, signal=amplitude * np.asarray(unit.signal))
            task = Task(cases, target, region_mean=self._region_mean)
            return evaluate_task(build_observer(observer, target), task, spec.confidence, self.seed)

        guess = float(cases.absent.pixels[:16].std())
        for diameter in spec.signal.diameters:
            with concerning(f"observer {observer.name!r}, diameter {diameter:g}"):
                unit = replace(self._fields.target(place, diameter), signal=self._signal(diameter))
                if spec.search:
                    yield self._at_unknown_place(cases, unit, observer)
                elif observer.linear:
                    yield ModelThreshold.of_evaluation(
                        evaluate_at(unit, guess), guess, spec.criterion
                    )
                else:
                    yield ModelThreshold.searched(partial(evaluate_at, unit), spec.criterion, guess)

    def _at_unknown_place(
        self, cases: Cases, whole: Target, observer: ObserverSpec
    ) -> ModelThreshold:
        """Every diameter has the same searched area, which the largest one's window leaves."""
        spec, shape = self.spec, self._fields.shape
        assert spec.search is not None
        window, widest = (_window(size) for size in (whole.diameter, max(spec.signal.diameters)))
        if min(shape) - widest[0] < _LEAST_SEARCHED:
            raise InputError(
                f"a search for diameter {max(spec.signal.diameters):g} needs fields of "
                f"{widest[0] + _LEAST_SEARCHED} pixels; give larger ones, or smaller diameters"
            )
        mask = np.pad(places(shape, widest, search_area(spec.search, shape)), widest[0] // 2)
        signal = signal_image(spec.signal, window, whole.diameter)
        target = replace(whole, shape=window, signal=signal)
        task = SearchTask(
            absent=cases.absent,
            present=None,
            lesions=random_places(
                places(shape, window, mask), window, len(cases.absent), 1, self.seed
            ),
            target=target,
            radius=spec.search.radius or full_width(signal),
            mask=mask,
            region_mean=self._region_mean,
        )
        built, criterion = build_observer(observer, target), spec.criterion
        known = ModelThreshold.of_task(
            built, task.known_place, criterion, spec.confidence, self.seed
        )
        guess = _COST_OF_SEARCH * known.threshold
        return search_threshold(built, task, criterion, spec.confidence, guess)

    def _matched(self, cases: Cases) -> Matches:
        """Exact for a linear observer at a known place, and otherwise from simulated fields."""
        spec, matching = self.spec, Matching(cases, self.spec.confidence)
        exact = [o for o in self._searched if o.linear and not spec.search]
        targets = [self._fields.target(0, size) for size in spec.signal.diameters]
        models = [LinearModel(build_observer(o, t), t, "ignored") for o in exact for t in targets]
        computed = iter(matching.thresholds(models, spec.criterion) if models else ())
        count = min(spec.fields, _MATCHED_FIELDS * len(cases.absent))
        simulated = functools.cache(lambda: Generated(matching.noise).cases(count, self.seed))
        thresholds: list[list[Matched | ModelThreshold]] = [
            [next(computed) for _ in targets]
            if o in exact
            else list(self._search(simulated(), 0, o))
            for o in self._searched
        ]
        example = matching.noise.sample(1, self.seed)[0]
        return Matches(matching.power_law(), thresholds, example, cases.dependence.structure.groups)

    def combine(self, outputs: Sequence[Any]) -> Findings:
        by_background: dict[int, list[Any]] = {}
        matches = outputs[-1] if self._matches else None
        for piece, output in zip(
            self.pieces(), outputs[: len(outputs) - self._matches], strict=False
        ):
            by_background.setdefault(piece.background, []).append(output)
        diagrams = []
        for set_up, *rest in by_background.values():
            searches = [rest.pop() for _ in self._searched][::-1]
            series = [*self._streamed_series(set_up, rest)]
            series += map(Series, self._searched, itertools.repeat("simulated"), searches)
            diagrams.append(Diagram(set_up.k, set_up.example, set_up.ideal, series))
        return findings(self.spec, diagrams, self._candidates[outputs[0].best], matches)

    def _streamed_series(self, set_up: SetUp, batches: list[Floats]) -> Iterator[Series]:
        spec, conditions = self.spec, set_up.conditions
        methods = {"exact": [condition.exact for condition in conditions]} if self._exact else {}
        if batches:
            edges = np.cumsum([len(condition.signal) for condition in conditions])[:-1]
            responses = np.split(np.concatenate(batches) * math.sqrt(set_up.k), edges, axis=1)
            methods["simulated"] = list(map(self._simulated, conditions, responses))
        for method, thresholds in methods.items():
            parts = spans(len(thresholds), len(spec.signal.diameters))
            for observer, (start, count) in zip(self._streamed, parts, strict=True):
                yield Series(observer, method, thresholds[start : start + count])

    def _simulated(self, condition: Condition, absent: Floats) -> ModelThreshold:
        return ModelThreshold.of_responses(
            absent,
            condition.signal,
            condition.combination,
            self.spec.criterion,
            self.spec.confidence,
            self.seed,
            known_normal=self._normal,
        )
