"""How far images fall short of being independent.

Neighbouring slices of a scan share noise. The correlation is measured twice: on the pixels, where
it is precise, and on the observer's responses, where it matters. It is allowed for only where it is
significant, so that independent images keep their exact interval.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from dprime import _core
from dprime._statistics.sums import group_sums, scatter
from dprime._support.arguments import Array, Floats
from dprime._support.shared import shared
from dprime.cases.structure import Structure

_MOST_LAGS = 32
_MOST_PIXELS, _MOST_SAMPLES = 1024, 1 << 19
# How often each of the two tests finds a correlation in independent images.
_FALSE_ALARMS = 5e-4
# Even this little, summed over a region's pixels, would show in a template learnt from neighbours.
_NEGLIGIBLE = 0.005


@dataclass(frozen=True, eq=False)
class Dependence:
    """For each class, the factors by which the variance of a mean and of a variance are raised.

    `reach` is the number of neighbours to each side that share an image's noise. One mix of the
    responses may be more dependent than the rest, by the factor `peak`. `clusters` label the images
    of both classes that share a background, and the dependence between them raises a variance by
    `between_clusters`. A `rough` measure rests on the responses alone. `groups` are the labels
    given or found in each class.
    """

    correlation: float
    of_mean: tuple[float, ...]
    of_variance: tuple[float, ...]
    reach: int = 0
    peak: float = 1.0
    clusters: Array | None = None
    between_clusters: float = 1.0
    rough: bool = False
    groups: list[Array] | None = None

    @classmethod
    def none(cls, classes: int) -> "Dependence":
        return cls(0.0, (1.0,) * classes, (1.0,) * classes)

    @property
    def inserted(self) -> bool:
        return len(self.of_mean) == 1

    def scale(self, sizes: Sequence[int]) -> float:
        """The variance of the mean difference, over that of one image."""
        return sum(factor / size for size, factor in zip(sizes, self.of_mean, strict=True))


class _Serial(NamedTuple):
    products: Floats  # of residuals at lags from 1, over their variance
    se: float
    images: float  # in a class
    significant: bool


class DependenceMeter:
    """Measures each way in which the images may share noise, and allows for the worst.

    The pixels are measured once, and serve every observer's responses.
    """

    def __init__(self, images: Sequence[Array], structure: Structure) -> None:
        self.structure, self._counts = structure, [len(stack) for stack in images]
        # A long stack measures the correlation as well from fewer pixels of each image.
        kept = min(_MOST_PIXELS, max(16, _MOST_SAMPLES // max(self._counts)))
        pixels, labels = [_pixel_residuals(stack, kept) for stack in images], self.structure.groups
        self._by_pixel = [_serial(_ordered(pixels, order)) for order in self.structure.orders]
        self._in_groups = 0.0 if labels is None else _within_groups(pixels, labels)

    def measure(self, responses: Sequence[Floats]) -> Dependence:
        structure, channels = self.structure, _whitened(responses[: len(self._counts)])
        found = [
            self._along(by_pixel, _serial(_ordered(channels, order)))
            for order, by_pixel in zip(structure.orders, self._by_pixel, strict=True)
        ]
        reach = found[-1].reach if found and not structure.mostly_grouped else 0
        if (groups := structure.groups) is not None:
            rho = max(self._in_groups, _within_groups(channels, groups))
            found.append(Dependence(rho, _raised(groups, rho), _raised(groups, rho**2)))
        worst = replace(
            max(found, key=lambda each: each.scale(self._counts)), reach=reach, groups=groups
        )
        if structure.clusters is not None:
            return self._shared(worst, channels)
        known = 0 if worst.rough or groups else worst.correlation
        peaks = [each.scale(self._counts) for each in self._most_dependent(channels, known)]
        return replace(worst, peak=max([1, *(each / worst.scale(self._counts) for each in peaks)]))

    def _most_dependent(self, channels: Sequence[Floats], known: float) -> Iterator[Dependence]:
        """Drift, or a pattern in each scan, can show in one mix of channels alone."""
        count, size = sum(self._counts), channels[0].shape[1]
        if size == 1 or size * 4 > count:
            return
        for order in self.structure.orders:
            ordered = _ordered(channels, order)
            lagged = sum(np.einsum("ni,nj->ij", each[1:], each[:-1]) for each in ordered)
            values, mixes = np.linalg.eigh((lagged + np.transpose(lagged)) / 2)
            if (values[-1] - known) * math.sqrt(count) > math.sqrt(2 * size) + 3:  # beyond chance
                along = _serial([each @ mixes[:, -1:] for each in ordered])
                yield self._along(along._replace(significant=False), along)
        if groups := self.structure.groups:
            between, df = 0.0, sum(len(np.unique(labels)) - 1 for labels in groups)
            for values, labels in zip(channels, groups, strict=True):
                sums, sizes = group_sums(values, labels)
                between += np.einsum("gi,gj,g->ij", sums, sums, 1 / sizes)
            shares, mixes = np.linalg.eigh(between)
            usual = np.trace(between) / size
            if shares[-1] > usual * (1 + math.sqrt(size / df)) ** 2 and count - df > 2 * size:
                rho = _within_groups([each @ mixes[:, -1:] for each in channels], groups)
                yield Dependence(rho, _raised(groups, rho), ())

    @shared()
    def pixel_inflation(self) -> float:
        """The factor on the variance of a mean that the pixels alone show."""
        groups, count = self.structure.groups, max(self._counts)
        factors = [
            _inflation(_correlations(serial), count)
            for serial in self._by_pixel
            if serial.significant
        ]
        return max([1.0, *factors, *_raised(groups or [], self._in_groups)])

    def _along(self, by_pixel: _Serial, by_response: _Serial) -> Dependence:
        if not (by_pixel.significant or by_response.significant):
            return Dependence.none(len(self._counts))
        excess = by_response.products[0] - by_pixel.products[0]
        precise = by_pixel.significant and excess < 2 * by_response.se
        lags = _correlations(by_pixel if precise else by_response)
        return Dependence(
            float(lags[0]),
            tuple(_inflation(lags, n) for n in self._counts),
            tuple(_inflation(lags**2, n) for n in self._counts),
            _reach(_correlations(by_pixel) if by_pixel.significant else lags),
            rough=not precise,
        )

    def _shared(self, within: Dependence, channels: Sequence[Floats]) -> Dependence:
        clusters = np.asarray(self.structure.clusters)
        rho = _within_groups([np.concatenate(channels)], [clusters])
        (of_variance,) = _raised([clusters], rho**2)
        if np.bincount(clusters).max() > 2 and not within.reach:  # they hold the groups too
            return replace(within, of_variance=(of_variance,) * 2, clusters=clusters)
        return replace(
            within,
            of_variance=tuple(of_variance * each for each in within.of_variance),
            clusters=clusters,
            between_clusters=max(within.of_mean),
        )


def _ordered(values: Sequence[Floats], order: Sequence[Array]) -> list[Floats]:
    pairs = zip(values, order, strict=True)
    return [each if (np.diff(places) == 1).all() else each[places] for each, places in pairs]


def _raised(groups: Sequence[Array], correlation: float) -> tuple[float, ...]:
    """The factor on the variance of each class's mean, for this correlation within groups."""
    others = [float((np.bincount(labels) ** 2).sum()) / len(labels) - 1 for labels in groups]
    return tuple(1 + count * correlation for count in others)


def _pixel_residuals(stack: Array, kept: int) -> Floats:
    step = math.ceil(math.sqrt(stack[0].size / kept))
    sample = stack[..., ::step, ::step].astype(np.float64, order="C").reshape(len(stack), -1)
    sample -= sample.mean(axis=0)
    return sample


def _whitened(responses: Sequence[Floats]) -> list[Floats]:
    residuals = [values - values.mean(axis=0) for values in responses]
    pooled = np.concatenate(residuals)
    if pooled.shape[1] * 4 > len(pooled):  # so few images would be whitened into independence
        # About zero, since a constant response leaves a constant rounding error, with an SD of 0.
        return [
            values / np.maximum(np.sqrt((pooled**2).mean(axis=0)), 1e-300) for values in residuals
        ]
    spread, axes = np.linalg.eigh(scatter(pooled))
    return [
        values @ axes / np.sqrt(np.maximum(spread, 1e-14 * spread[-1] + 1e-300))
        for values in residuals
    ]


def _inflation(correlations: Floats, count: int) -> float:
    weights = np.maximum(0, 1 - np.arange(1, len(correlations) + 1) / count)
    return 1 + 2 * float(weights @ correlations)


def _reach(correlations: Floats) -> int:
    """The last lag that matters. Past those measured, the decay is taken to be geometric."""
    if correlations[-1] <= _NEGLIGIBLE:
        return int((correlations > _NEGLIGIBLE).sum())
    decay = min(float(correlations[0]), 0.99)
    return len(correlations) + int(math.log(_NEGLIGIBLE / correlations[-1], decay))


def _serial(residuals: Sequence[Floats]) -> _Serial:
    count = sum(map(len, residuals)) / len(residuals)
    variance = sum(float(np.einsum("ij,ij->", r, r)) for r in residuals) / (count * len(residuals))
    if variance == 0 or count < 4:
        return _Serial(np.zeros(1), math.inf, count, False)
    lags = np.arange(1, min(_MOST_LAGS, max(2, int(count) // 4)) + 1)
    sums, squares, pairs = np.zeros((3, len(lags)))
    for each in residuals:
        products = _core.lagged_products(each, len(lags)) / variance
        sums += products.sum(axis=0)
        squares += (products**2).sum(axis=0)
        pairs += np.maximum(0, len(each) - lags)
    raw, df = sums / pairs, float((pairs - 1).sum())
    se = math.sqrt(max(0.0, float((squares - sums * raw).sum())) / df / pairs[0])
    threshold = max(_NEGLIGIBLE, se * float(stdtrit(df, 1 - _FALSE_ALARMS)))
    return _Serial(raw, se, count, bool(raw[0] + 1 / (count - 1) > threshold))


def _correlations(serial: _Serial) -> Floats:
    """The correlations at lags from 1.

    Taking off the mean lowers every product by inflation / count, which is found by turns. A
    geometric decay stands in wherever the measured value is too noisy to contradict it.
    """
    inflation, lags = 1.0, np.arange(1, len(serial.products) + 1)
    for _ in range(8):
        lost = min(inflation / serial.images, 0.5)
        measured = serial.products * (1 - lost) + lost
        decay = min(max(measured[0], 0), 1) ** lags
        bounded = decay.clip(measured - 2 * serial.se, measured + 2 * serial.se)
        correlations: Floats = np.minimum.accumulate(bounded.clip(0, 1))
        inflation = _inflation(correlations, round(serial.images))
    return correlations


def _within_groups(residuals: Sequence[Floats], groups: Sequence[Array]) -> float:
    """The intraclass correlation, by one-way analysis of variance."""
    between = total = weight = 0.0
    between_df = within_df = 0
    for values, labels in zip(residuals, groups, strict=True):
        sums, sizes = group_sums(values, labels)
        between += float((sums**2 / sizes[:, None]).sum())
        total += float((values**2).sum())
        weight += len(values) - float((sizes**2).sum()) / len(values)
        between_df += len(sizes) - 1
        within_df += len(values) - len(sizes)
    if within_df == 0 or total == 0:
        return 0.0
    within = max(0.0, total - between) / within_df
    shared = max(0.0, (between - between_df * within) / weight)
    return shared / (shared + within)


def grouped_variance(parts: Sequence[Floats], groups: Sequence[Array]) -> tuple[float, float]:
    """Of the sum of all parts, which are centred in each class, with its degrees of freedom."""
    sums = [group_sums(part, labels)[0] for part, labels in zip(parts, groups, strict=True)]
    variance = sum(float(totals @ totals) * len(totals) / (len(totals) - 1) for totals in sums)
    return variance, sum(len(totals) - 1 for totals in sums)
