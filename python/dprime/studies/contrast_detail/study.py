"""Exact values, responses to fields and searches give the thresholds, and those the slopes."""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dprime import _core, contrast_detail, limits
from dprime._statistics import normal
from dprime._support.arguments import Array, Floats
from dprime._support.messages import concerning
from dprime._support.shared import shared
from dprime.cases.backgrounds import Generated
from dprime.errors import InputError
from dprime.evaluation import Evaluation
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.task import Task
from dprime.evaluation.threshold import ModelThreshold
from dprime.noise import Noise
from dprime.observers.base import Combination, Target
from dprime.observers.linear import LinearModel
from dprime.pixels.geometry import Box, spans
from dprime.pixels.stacks import correlate
from dprime.report import words
from dprime.sources.fields import Fields
from dprime.sources.observers import build_observer
from dprime.sources.pictures import signal_image
from dprime.specs.kinds.contrast_detail import ContrastDetailSpec
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.channels import LaguerreGauss
from dprime.specs.observers.templates import IdealSpec, NpwSpec
from dprime.studies.study import Findings, Row, Study, interval

_PIECE_PIXELS = 3 << 23
_IDEAL, _NPW = IdealSpec.model_validate({}), NpwSpec.model_validate({})
_SHIFTS = {
    "never": "not shifted either",
    "after-signal": "shifted to zero mean after the signal is added",
    "before-signal": "shifted to zero mean before the signal is added",
}
_SLOPE_COLUMNS = ("beta", "observer", "method", "slope", "low", "high", "predicted")


class Piece(NamedTuple):
    """In one background: a `span` of fields, the `search` of one observer, or else the set-up."""

    background: int
    span: tuple[int, int] | None = None
    search: int | None = None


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


class Series(NamedTuple):
    """An observer's threshold at each diameter."""

    observer: ObserverSpec
    method: str
    thresholds: Sequence[ModelThreshold]


class Diagram(NamedTuple):
    """All that was found in one background."""

    k: float
    example: Array
    ideal: Sequence[float]
    series: Sequence[Series]


def _joined(models: Sequence[LinearModel]) -> list[tuple[Box, Array]]:
    """Templates that share a box are joined, and float32 like the fields, to read less."""
    return [
        (box, np.concatenate([model.bank for model in run], dtype=np.float32))
        for box, run in itertools.groupby(models, lambda model: model.box)
    ]


class ContrastDetail(Study[ContrastDetailSpec]):
    pieces_at_once = 3

    def __init__(self, spec: ContrastDetailSpec) -> None:
        super().__init__(spec)
        self._fields, self._candidates = Fields(spec), spec.channels.candidates()
        source = self._fields.source(0)
        self._exact, self._spectrum = source.exact, isinstance(source.background, Noise)
        self._normal = self._spectrum and source.background.gaussian
        usual = [_IDEAL, _NPW, *self._candidates] if self._spectrum else [_NPW, *self._candidates]
        observers: list[ObserverSpec] = list(spec.observers or usual)
        # The responses of a linear observer to independent fields serve every amplitude.
        self._streamed = [o for o in observers if o.linear and isinstance(source, Generated)]
        self._searched = [o for o in observers if o not in self._streamed]
        if not spec.fields and (self._searched or not self._exact):
            raise InputError("exact values need linear observers and a spectrum; give fields")
        if len(self._candidates) > 1 and not self._spectrum:
            raise InputError("channels are searched only in noise with a spectrum; give one set")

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
        return pieces

    def run_piece(self, piece: Piece) -> SetUp | Floats | list[ModelThreshold]:
        place, source = piece.background, self._fields.source(piece.background)
        if piece.search is not None:
            return list(self._search(place, self._searched[piece.search]))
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

    def _search(self, place: int, observer: ObserverSpec) -> Iterator[ModelThreshold]:
        spec = self.spec
        cases = self._fields.source(place).cases(spec.fields, self.seed, self._k(place))
        if spec.zero_mean != "never":
            shifted = replace(cases.absent, pixels=self._fields.shifted(cases.absent.pixels))
            cases = replace(cases, absent=shifted)

        def evaluate_at(unit: Target, amplitude: float) -> Evaluation:
            target = replace(unit, signal=amplitude * np.asarray(unit.signal))
            task = Task(cases, target)
            return evaluate_task(build_observer(observer, target), task, spec.confidence, self.seed)

        guess = float(cases.absent.pixels[:16].std())
        for diameter in spec.signal.diameters:
            with concerning(f"observer {observer.name!r}, diameter {diameter:g}"):
                unit = replace(self._fields.target(place, diameter), signal=self._signal(diameter))
                yield ModelThreshold.searched(partial(evaluate_at, unit), spec.criterion, guess)

    def combine(self, outputs: Sequence[Any]) -> Findings:
        by_background: dict[int, list[Any]] = {}
        for piece, output in zip(self.pieces(), outputs, strict=True):
            by_background.setdefault(piece.background, []).append(output)
        diagrams = []
        for set_up, *rest in by_background.values():
            searches = [rest.pop() for _ in self._searched][::-1]
            series = [*self._streamed_series(set_up, rest)]
            series += map(Series, self._searched, itertools.repeat("simulated"), searches)
            diagrams.append(Diagram(set_up.k, set_up.example, set_up.ideal, series))
        return _findings(self.spec, diagrams, self._candidates[outputs[0].best])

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


def _findings(spec: ContrastDetailSpec, diagrams: list[Diagram], best: LaguerreGauss) -> Findings:
    thresholds, slopes, search = [], [], []
    others = {channels for channels in spec.channels.candidates() if channels != best} - set(
        spec.observers
    )
    settings: dict[object, Row] = {
        channels: {"width": getattr(channels, spec.channels.width_key), "count": channels.count}
        for channels in spec.channels.candidates()
        if others and not spec.observers
    }
    for beta, diagram in zip(np.array(spec.betas, float).tolist(), diagrams, strict=True):
        for series in diagram.series:
            observer, rows = series.observer, list(_rows(spec, beta, diagram, series))
            if observer in settings:
                search += [row | settings[observer] for row in rows]
            if observer not in others:
                thresholds += rows
                slopes += _slope(spec, beta, series)
    tables = {
        "slopes": pd.DataFrame(slopes, columns=list(_SLOPE_COLUMNS)),
        "thresholds": pd.DataFrame(thresholds),
    }
    if search:
        keys = ["beta", "diameter", "width", "count", "method"]
        tried = pd.DataFrame(search)[[*keys, "threshold", "low", "high", "efficiency"]]
        means = tried.groupby(["width", "count", "method"])["efficiency"].transform("mean")
        tables["channels"] = tried.assign(mean_efficiency=means)
    examples = _examples(spec, diagrams)
    return Findings(tables, list(_summary(spec, tables, best)), _conventions(spec, best), examples)


def _examples(spec: ContrastDetailSpec, diagrams: list[Diagram]) -> dict[str, Array]:
    """A field of each background, and the signal of the middle diameter at unit amplitude."""
    fields, diameters = np.array([diagram.example for diagram in diagrams]), spec.signal.diameters
    diameter = sorted(diameters)[(len(diameters) - 1) // 2]
    signal = signal_image(spec.signal, fields.shape[1:], diameter).astype(np.float32)
    return {"fields": fields, "signal": signal, "signal_diameter": np.array(diameter)}


def _rows(spec: ContrastDetailSpec, beta: float, diagram: Diagram, series: Series) -> Iterator[Row]:
    sizes = zip(spec.signal.diameters, series.thresholds, diagram.ideal, strict=True)
    for diameter, point, ideal in sizes:
        yield {
            "beta": beta,
            "diameter": float(diameter),
            "observer": series.observer.name,
            "method": series.method,
            "threshold": point.threshold,
            "low": point.low,
            "high": point.high,
            "efficiency": contrast_detail.efficiency(point.threshold, reference=ideal),
            "k": float(diagram.k),
            "unit_d_prime": spec.criterion * math.sqrt(diagram.k) / point.threshold,
        }


def _slope(spec: ContrastDetailSpec, beta: float, series: Series) -> list[Row]:
    """Every diameter is scored on the same fields, so their errors are combined field by field."""
    diameters, points = spec.signal.diameters, series.thresholds
    if len(points) < 2 or not all(0 < point.low <= point.high < math.inf for point in points):
        return []
    slope, reach = contrast_detail.slope(diameters, [point.threshold for point in points]), 0.0
    if influences := [point.influence for point in points if point.influence is not None]:
        fields = np.einsum("d,dn->n", contrast_detail.slope_weights(diameters), influences)
        reach = normal.two_sided(spec.confidence) * fields.std(ddof=1) / math.sqrt(len(fields))
    keys = {"beta": beta, "observer": series.observer.name, "method": series.method}
    predicted = {"predicted": contrast_detail.predicted_slope(beta)}
    return [keys | interval("slope", slope, reach) | predicted]


def _summary(
    spec: ContrastDetailSpec, tables: dict[str, pd.DataFrame], best: LaguerreGauss
) -> Iterator[str]:
    method = "simulated" if spec.fields else "exact"
    for name in [observer.name for observer in spec.observers] or [best.name]:
        slopes, rows = (t[t["observer"] == name] for t in (tables["slopes"], tables["thresholds"]))
        slopes, own = slopes[slopes["method"] == method], rows[rows["method"] == method]
        observer = words.the_observer(name)
        if len(slopes) and spec.power_law:
            listed = [
                f"{words.with_limits(slope, low, high)} at β = {beta:g}"
                for slope, low, high, beta in slopes[["slope", "low", "high", "beta"]].to_numpy()
            ]
            theory = words.listed([words.number(value) for value in slopes["predicted"]])
            yield (
                f"For {observer}, the {method} contrast-detail slope is {words.listed(listed)}. "
                f"Theory gives {theory}."
            )
        else:
            least, most = (
                words.with_limits(*own.iloc[place][["threshold", "low", "high"]])
                for place in (own["threshold"].argmin(), own["threshold"].argmax())
            )
            reach = f"runs from {least} to {most}" if len(own) > 1 else f"is {least}"
            yield f"For {observer}, the threshold {reach}."
        if np.isinf(own["threshold"]).any():
            yield f"Where it is infinite, no amplitude gives it d' = {spec.criterion:g}."
        if len(exact := rows[rows["method"] == "exact"]["efficiency"].dropna()):
            yield (
                f"Computed exactly, it is {words.percent(exact.min())} to "
                f"{words.percent(exact.max())} as efficient as the ideal observer."
            )
    if "channels" in tables:
        yield f"The most efficient channels tried have {best.settings_text()}."
    if spec.zero_mean == "before-signal":
        yield (
            "The fields were shifted to zero mean before the signal was added, so that mean gives "
            "the signal away: the simulated thresholds are too low, above all for large signals."
        )


def _conventions(spec: ContrastDetailSpec, best: LaguerreGauss) -> list[str]:
    background = "The backgrounds are those that the spec gives."
    if noise := spec.power_law:
        background = (
            "The noise has power k / f^β, with f in cycles per pixel, on a periodic parent of "
            + "{} x {} pixels, cropped to {} x {}. ".format(*noise.unit(0).grid, *noise.shape)
        ) + (
            f"k is {noise.k:g}."
            if noise.k
            else f"k gives a pixel SD of {noise.region_sd:g} in the central "
            f"{noise.region_shape[0]} pixels at β = {noise.reference_beta:g}, and equal Hotelling "
            f"thresholds at diameter {noise.matched_diameter:g}."
        )
    return [
        f"The threshold is the amplitude at which d' = {spec.criterion:g}. Efficiency is the "
        "squared ratio of the exact ideal threshold to the observer's.",
        background,
        *(observer.describe() for observer in spec.observers or [best]),
        "Exact values come from the spectrum, for unshifted fields. Simulated ones come from "
        f"fields that are {_SHIFTS[spec.zero_mean]}, and are median-unbiased.",
    ]
