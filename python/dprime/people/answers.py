"""The probability of each answer, for a reader who decides on m + b e plus noise of variance v.

m is the model's expected response to the stimulus, and e is the rest of its response.
"""

import abc
import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from dprime._statistics.normal import density
from dprime._support.arguments import Array, Floats

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(20)
_WEIGHTS /= _WEIGHTS.sum()
_TINY = 1e-300


class Likelihood(NamedTuple):
    """The log for each trial, and the slopes of their sum."""

    logs: Floats
    by_variance: Floats
    by_following: float
    by_lapses: float
    by_own: Floats


class Answers(abc.ABC):
    """`expected` and `rest` have a row for each trial. The `conditions` count from zero.

    `sds` has the SD of the model's response in each condition. With `twins`, the fields of a trial
    share their background, which then hides nothing.
    """

    expected: Floats
    rest: Floats
    conditions: Array
    sds: Floats
    options: int
    twins = False
    #: The starting values of any parameters of these answers alone.
    own: Floats = np.zeros(0)

    def likelihood(
        self, variances: Floats, following: float, lapses: float, own: Floats
    ) -> Likelihood:
        spread = np.sqrt(variances)[self.conditions, None]
        z = (self.expected + following * self.rest) / spread
        chance, by_z, by_own = self._slopes(z, lapses, own)
        whole = self._with_lapses(chance, lapses)
        by_trial = (by_z * z).sum(axis=1)
        return Likelihood(
            np.log(whole),
            -np.bincount(self.conditions, by_trial, len(variances)) / (2 * variances),
            float((by_z * self.rest / spread).sum()),
            float(((1 / self.options - chance) / whole).sum()),
            by_own,
        )

    def _with_lapses(self, chance: Floats, lapses: float) -> Floats:
        return np.maximum(lapses / self.options + (1 - lapses) * chance, _TINY)

    @abc.abstractmethod
    def _slopes(self, z: Floats, lapses: float, own: Floats) -> tuple[Floats, Floats, Floats]:
        """Each answer's chance without lapses, and the log likelihood's slopes in z and `own`."""


class Choices(Answers):
    """Each row is given with a value for each field, and `chosen` is the place of the answer."""

    def __init__(
        self,
        expected: Floats,
        responses: Floats,
        chosen: Array,
        conditions: Array,
        sds: Floats,
        *,
        twins: bool = False,
    ) -> None:
        count, self.options = expected.shape
        self.conditions, self.sds, self.twins = conditions, sds, twins
        is_chosen = np.arange(self.options) == chosen[:, None]
        self.expected, leads = (
            each[is_chosen, None] - each[~is_chosen].reshape(count, -1)
            for each in (expected, responses)
        )
        self.rest = np.zeros(leads.shape) if twins else leads - self.expected

    def _slopes(self, z: Floats, lapses: float, own: Floats) -> tuple[Floats, Floats, Floats]:
        if self.options == 2:
            chance, slopes = ndtr(z[:, 0] / math.sqrt(2)), density(z / math.sqrt(2)) / math.sqrt(2)
        else:
            shifted = z[..., None] + _NODES
            each = np.maximum(ndtr(shifted), _TINY)
            joint = each.prod(axis=1) * _WEIGHTS
            chance, slopes = (
                joint.sum(axis=1),
                (joint[:, None] * density(shifted) / each).sum(axis=2),
            )
        return chance, slopes * ((1 - lapses) / self._with_lapses(chance, lapses))[:, None], own


class Ratings(Answers):
    """Each condition has its own cuts between the ratings that were used in it.

    They are counted in SDs of the whole decision, in which they hardly depend on the noise. `own`
    has a condition's first cut, and then the logs of the steps.
    """

    def __init__(
        self,
        expected: Floats,
        responses: Floats,
        ratings: Array,
        conditions: Array,
        sds: Floats,
        options: int,
    ) -> None:
        self.conditions, self.sds, self.options = conditions, sds, options
        self._sizes = np.bincount(conditions)
        self.expected, self.rest = (
            (each - (np.bincount(conditions, each) / self._sizes)[conditions])[:, None]
            for each in (expected, responses - expected)
        )
        self._used, starts = np.zeros((len(sds), options - 1), bool), []
        self._places = np.zeros(len(ratings), int)
        for condition in range(len(sds)):
            rows = conditions == condition
            _, self._places[rows], counts = np.unique(
                ratings[rows], return_inverse=True, return_counts=True
            )
            cuts = ndtri(counts.cumsum()[:-1] / counts.sum())
            self._used[condition, : len(cuts)] = True
            starts += [*cuts[:1], *np.log(np.diff(cuts))]
        self.own = np.array(starts)

    def _slopes(self, z: Floats, lapses: float, own: Floats) -> tuple[Floats, Floats, Floats]:
        z, conditions, steps = z[:, 0], self.conditions, np.zeros(self._used.shape)
        steps[self._used] = own
        steps[:, 1:] = np.exp(steps[:, 1:])
        unit = steps.cumsum(axis=1)
        spread = np.sqrt(1 + np.bincount(conditions, z * z) / self._sizes)
        cuts = np.where(self._used, unit * spread[:, None], np.inf)
        edges = np.pad(cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf)).ravel()
        below = conditions * (self.options + 1) + self._places
        low, high = edges[below] - z, edges[below + 1] - z
        side = np.where(low > 0, -1, 1)  # the nearer tail keeps its digits
        chance = side * (ndtr(side * high) - ndtr(side * low))
        weight = (1 - lapses) / self._with_lapses(chance, lapses)
        by_low, by_high = -weight * density(low), weight * density(high)
        by_edge = np.bincount(below, by_low, len(edges)) + np.bincount(
            below + 1, by_high, len(edges)
        )
        by_cut = by_edge.reshape(len(cuts), -1)[:, 1:-1]
        through_spread = (by_cut * unit).sum(axis=1) / (self._sizes * spread)
        by_step = (by_cut * spread[:, None])[:, ::-1].cumsum(axis=1)[:, ::-1]
        by_step[:, 1:] *= steps[:, 1:]
        by_z = through_spread[conditions] * z - by_low - by_high
        return chance, by_z[:, None], by_step[self._used]
