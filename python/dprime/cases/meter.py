"""Measures the dependence of an observer's responses.

Neighbouring slices of a scan share noise. The correlation is measured twice: on the pixels, where
it is precise, and on the observer's responses, where it matters. It is allowed for only where it is
significant, so that independent images keep their exact interval.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from dprime._statistics.sums import group_sums, scatter
from dprime._support.arguments import Array, Floats
from dprime.cases.correlation import Serial, group_inflation, serial_inflation, within_groups
from dprime.cases.dependence import Dependence
from dprime.cases.links import find_links
from dprime.cases.structure import Structure
from dprime.cases.summary import Summary, Traces

_IMAGES_PER_CHANNEL = 4  # fewer would be whitened into independence
_BEYOND_CHANCE = 3  # standard errors past the largest eigenvalue that chance typically gives
_ROUNDING = 1e-14


class DependenceMeter:
    """Measures each way in which the images may share noise, and allows for the worst.

    The pixels are measured once, here, and serve every observer's responses. They alone give
    `pixel_inflation`, the factor on the variance of a mean, and `pixel_reach`.
    """

    def __init__(self, classes: Sequence[Summary], groups: Sequence[Array] | None) -> None:
        self._counts = [len(summary.stack) for summary in classes]
        traces = [summary.take_traces() for summary in classes]
        links = find_links(classes, [each.thumbnails for each in traces], groups)
        self.structure = structure = Structure.of(self._counts, links, groups)
        pixels = _pixel_residuals(traces)
        self._by_pixel = [Serial.of(_ordered(pixels, order)) for order in structure.orders]
        labels = structure.groups
        self._in_groups = 0.0 if labels is None else within_groups(pixels, labels)

        serials = [serial for serial in self._by_pixel if serial.significant]
        along = [serial_inflation(serial.correlations(), max(self._counts)) for serial in serials]
        self.pixel_inflation = max([1.0, *along, *group_inflation(labels or [], self._in_groups)])
        self.pixel_reach = serials[-1].reach() if serials and not structure.mostly_grouped else 0

    def measure(self, responses: Sequence[Floats]) -> Dependence:
        structure, channels = self.structure, _whitened(responses[: len(self._counts)])
        ways = [
            self._along(by_pixel, Serial.of(_ordered(channels, order)))
            for order, by_pixel in zip(structure.orders, self._by_pixel, strict=True)
        ]
        reach = ways[-1].reach if ways and not structure.mostly_grouped else 0
        if (groups := structure.groups) is not None:
            rho = max(self._in_groups, within_groups(channels, groups))
            ways.append(
                Dependence(rho, group_inflation(groups, rho), group_inflation(groups, rho**2))
            )
        worst = replace(
            max(ways, key=lambda way: way.scale(self._counts)), reach=reach, groups=groups
        )
        if structure.clusters is not None:
            return self._shared(worst, channels)
        known = 0 if worst.rough or groups else worst.correlation
        peaks = [way.scale(self._counts) for way in self._most_dependent(channels, known)]
        return replace(worst, peak=max([1, *(peak / worst.scale(self._counts) for peak in peaks)]))

    def _most_dependent(self, channels: Sequence[Floats], known: float) -> Iterator[Dependence]:
        """Drift, or a pattern in each scan, can show in one mix of channels alone."""
        count, size = sum(self._counts), channels[0].shape[1]
        if size == 1 or size * _IMAGES_PER_CHANNEL > count:
            return
        for order in self.structure.orders:
            ordered = _ordered(channels, order)
            lagged = sum(np.einsum("ni,nj->ij", rows[1:], rows[:-1]) for rows in ordered)
            values, mixes = np.linalg.eigh((lagged + np.transpose(lagged)) / 2)
            if (values[-1] - known) * math.sqrt(count) > math.sqrt(2 * size) + _BEYOND_CHANCE:
                along = Serial.of([rows @ mixes[:, -1:] for rows in ordered])
                yield self._along(along._replace(significant=False), along)
        if groups := self.structure.groups:
            between, df = 0.0, sum(len(np.unique(labels)) - 1 for labels in groups)
            for values, labels in zip(channels, groups, strict=True):
                sums, sizes = group_sums(values, labels)
                between += np.einsum("gi,gj,g->ij", sums, sums, 1 / sizes)
            shares, mixes = np.linalg.eigh(between)
            usual = np.trace(between) / size
            if shares[-1] > usual * (1 + math.sqrt(size / df)) ** 2 and count - df > 2 * size:
                rho = within_groups([rows @ mixes[:, -1:] for rows in channels], groups)
                yield Dependence(rho, group_inflation(groups, rho), ())

    def _along(self, by_pixel: Serial, by_response: Serial) -> Dependence:
        if not (by_pixel.significant or by_response.significant):
            return Dependence.none(len(self._counts))
        excess = by_response.products[0] - by_pixel.products[0]
        precise = by_pixel.significant and excess < 2 * by_response.se
        lags = (by_pixel if precise else by_response).correlations()
        return Dependence(
            float(lags[0]),
            tuple(serial_inflation(lags, count) for count in self._counts),
            tuple(serial_inflation(lags**2, count) for count in self._counts),
            (by_pixel if by_pixel.significant else by_response).reach(),
            rough=not precise,
        )

    def _shared(self, within: Dependence, channels: Sequence[Floats]) -> Dependence:
        clusters = np.asarray(self.structure.clusters)
        rho = within_groups([np.concatenate(channels)], [clusters])
        (of_variance,) = group_inflation([clusters], rho**2)
        if np.bincount(clusters).max() > 2 and not within.reach:  # they hold the groups too
            return replace(within, of_variance=(of_variance,) * 2, clusters=clusters)
        return replace(
            within,
            of_variance=tuple(of_variance * factor for factor in within.of_variance),
            clusters=clusters,
            between_clusters=max(within.of_mean),
        )


def _ordered(values: Sequence[Floats], order: Sequence[Array]) -> list[Floats]:
    pairs = zip(values, order, strict=True)
    return [rows if (np.diff(places) == 1).all() else rows[places] for rows, places in pairs]


def _pixel_residuals(traces: Sequence[Traces]) -> list[Floats]:
    """In one unit, in which an image counts as much however many of its pixels were sampled."""
    unit = max(each.unit for each in traces)
    for _, samples, own_unit in traces:
        samples -= np.einsum("ni->i", samples) / len(samples)
        samples *= own_unit / unit / math.sqrt(samples.shape[1])
    return [each.samples for each in traces]


def _whitened(responses: Sequence[Floats]) -> list[Floats]:
    residuals = [values - values.mean(axis=0) for values in responses]
    pooled = np.concatenate(residuals)
    if pooled.shape[1] * _IMAGES_PER_CHANNEL > len(pooled):
        # About zero, since a constant response leaves a constant rounding error, with an SD of 0.
        sds = np.sqrt((pooled**2).mean(axis=0))
        return [values / np.where(sds > 0, sds, 1) for values in residuals]
    spread, axes = np.linalg.eigh(scatter(pooled))
    sds = np.sqrt(np.maximum(spread, _ROUNDING * spread[-1] or 1))
    return [values @ axes / sds for values in residuals]
