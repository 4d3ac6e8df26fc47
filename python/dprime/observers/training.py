"""Scores from observers that never trained on the image that they score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dprime._statistics.sums import scatter
from dprime._support.arguments import Array, Floats
from dprime.errors import PremiseError
from dprime.pixels.stacks import correlate, dot

if TYPE_CHECKING:  # cases need SciPy, and d' alone does not
    from dprime.cases import Cases

_MOST_FOLDS = 20


@dataclass(frozen=True, eq=False)
class Folds:
    """Runs of consecutive images, or whole groups, so that the split needs no seed.

    The `gap` folds to each side of the one held out share its noise, and do not train for it.
    """

    labels: tuple[Array, Array]  # the fold of each (absent, present) image
    count: int
    gap: int

    @classmethod
    def of(cls, cases: "Cases", reach: int) -> "Folds":
        """`reach` is the number of neighbours to each side that share an image's noise."""
        structure, sizes = cases.dependence.structure, (len(cases.absent), len(cases.classes[-1]))
        labels = cases.groups if not structure.found_groups else structure.groups
        if structure.clusters is not None:
            labels = np.split(structure.clusters, [sizes[0]])
        if labels is None or reach:
            count, order = min(*sizes, _MOST_FOLDS), structure.orders[-1]
            absent, present = (
                np.argsort(places) * count // len(places) for places in (order[0], order[-1])
            )
            if structure.clusters is not None:  # a background is held out of both classes at once
                fold = np.full(structure.clusters.max() + 1, -1)
                fold[structure.clusters[: sizes[0]]] = absent
                twins = fold[structure.clusters[sizes[0] :]]
                present = np.where(twins < 0, present, twins)
            return cls((absent, present), count, -(-reach // (min(sizes) // count)))
        groups = labels[0], labels[-1]
        count = min(*(len(np.unique(members)) for members in groups), _MOST_FOLDS)
        fold = np.zeros(max(members.max() for members in groups) + 1, np.intp)
        # A group that is in both classes must be held out of both at once.
        shared = np.intersect1d(*groups)
        for members in groups:
            ordered = np.concatenate([shared, np.setdiff1d(members, shared)])
            fold[ordered] = np.arange(len(ordered)) % count
        return cls((fold[groups[0]], fold[groups[1]]), count, 0)

    def training(self, gap: int) -> Array:
        """Whether fold j trains for fold i."""
        places = np.arange(self.count)
        return np.asarray(np.abs(places - places[:, None]) > gap)

    def training_on_pixels(self) -> Array:
        """The same for an observer that learns from every pixel, and so needs the whole gap."""
        training = self.training(self.gap)
        # With fewer folds, each is little but the mirror image of the others.
        if self.count < 4 or not training.any(axis=1).all():
            raise PremiseError(
                "the images are too few, or too correlated, to train an observer that has not seen "
                "their noise; for a template, give the signal (in a spec, the target's contrast)"
            )
        return training


def hotelling_scores(responses: tuple[Floats, Floats], folds: Folds) -> list[Floats]:
    """The log likelihood ratio of each image, which puts the folds on one scale."""
    # So few channels take up little of a far neighbour's noise, and need the images more.
    training = folds.training(min(folds.gap, (folds.count - 1) // 4))
    means = []
    covariance: Floats = np.zeros(1)
    for values, labels in zip(responses, folds.labels, strict=True):
        middle = values.mean(axis=0)
        # With a column of ones, the products hold each fold's count and sums too.
        padded = np.column_stack([np.ones(len(values)), values - middle])
        parts = (padded[labels == fold] for fold in range(folds.count))
        products = np.array([scatter(part) for part in parts])
        moments = np.einsum("fg,gij->fij", training, products)
        counts, sums = moments[:, :1, :1], moments[:, 1:, :1]
        squares = moments[:, 1:, 1:] - sums * sums.mT / counts
        covariance = covariance + squares / (2 * np.maximum(counts - 1, 1))
        means.append(middle + (sums / counts)[:, :, 0])
    # The ridge matters only where a fold leaves fewer images than there are channels.
    ridge = (1e-12 * np.trace(covariance.mean(axis=0)) or 1) * np.eye(covariance.shape[1])
    weights = np.linalg.solve(covariance + ridge, (means[1] - means[0])[:, :, None])[:, :, 0]
    middles = (means[0] + means[1]) / 2
    return [
        np.einsum("ni,ni->n", values - middles[labels], weights[labels])
        for values, labels in zip(responses, folds.labels, strict=True)
    ]


def learnt_scores(
    images: tuple[Array, Array], folds: Folds, template_of: Callable[[Floats], Floats]
) -> list[Floats]:
    """Scores for a signal that is taken from the mean difference of the training images."""
    sums, sizes = [], []
    for stack, labels in zip(images, folds.labels, strict=True):
        parts = [stack[labels == fold].sum(axis=0, dtype=np.float64) for fold in range(folds.count)]
        sums.append(np.array(parts))
        sizes.append(np.bincount(labels, minlength=folds.count))
    scores: list[Floats] = [np.empty(len(stack)) for stack in images]
    for fold, training in enumerate(folds.training_on_pixels()):
        held = [labels == fold for labels in folds.labels]
        absent, present = (
            by_fold[training].sum(axis=0) / size[training].sum()
            for by_fold, size in zip(sums, sizes, strict=True)
        )
        template = template_of(present - absent)
        length = float(np.sqrt((template**2).sum())) or 1
        middle = dot((present + absent) / 2, template)
        for score, stack, rows in zip(scores, images, held, strict=True):
            if rows.any():
                score[rows] = (correlate(stack[rows], template) - middle) / length
    return scores


def template_noise_share(
    images: tuple[Array, Array], template_of: Callable[[Floats], Floats], scale: float
) -> float:
    """The share of the scores' variance that is due to the noise in a learnt template.

    Each pair of images meets twice in cross-validation, as teacher and as pupil, so this share of
    the variance counts twice in the error of the mean difference.
    """
    means = [stack.mean(axis=0, dtype=np.float64) for stack in images]
    residuals = [stack[:: -(-len(stack) // 64)] - m for stack, m in zip(images, means, strict=True)]
    crossed = correlate(residuals[0], [template_of(each.copy()) for each in residuals[1]])
    own = correlate(np.concatenate(residuals), template_of(means[1] - means[0]))
    return min(1.0, scale * float(crossed.var()) / (float(own.var()) or 1))
