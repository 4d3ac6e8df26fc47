"""What every observer is asked, and what it is told."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dprime._statistics.sums import mean_covariance
from dprime._support.arguments import Array, Floats, Point, Shape
from dprime.display import Display
from dprime.errors import InputError, InputTypeError, NoVarianceError
from dprime.observers.internal_noise import InternalNoise
from dprime.observers.training import Folds
from dprime.pixels.geometry import middle

if TYPE_CHECKING:  # cases need SciPy, and d' alone does not
    from dprime.cases.backgrounds import Background


@dataclass(frozen=True, eq=False)
class Target:
    """What an observer is told of the signal that it looks for. Lengths are in pixels.

    Attributes
    ----------
    shape : tuple of int
        The shape of a region.
    signal : ndarray or None
        The signal's image in that shape, if it is known.
    diameter : float
        The signal's diameter, or NaN.
    center : tuple of float or None
        The signal's place in the region. None stands for the middle.
    name : str
        The target's name in the study.
    background : Background or None
        The background, if a simulation knows it.
    surroundings : tuple or None
        The noiseless region without the signal, and the pixel SD, if a simulation knows them.
    assumed_bright : bool
        Whether only the signal's shape is known, and its sign is assumed.
    spacing : float or tuple of float
        The sides of a voxel, in pixel widths.
    """

    shape: Shape
    signal: Floats | None = None
    diameter: float = math.nan
    center: Point | None = None
    name: str = ""
    background: Background | None = None
    surroundings: tuple[Floats, float] | None = None
    assumed_bright: bool = False
    spacing: float | Point = 1

    def lent(self) -> Target:
        """A copy for the user's code, which may work in place."""
        signal = None if self.signal is None else self.signal.copy()
        return replace(self, signal=signal, center=self.center or middle(self.shape))


class Response(NamedTuple):
    """The weights of the templates, and the mean and variances of the score that they give."""

    weights: Floats
    mean: float
    external: float
    internal: float

    @property
    def d_prime(self) -> float:
        if self.mean == 0:
            return 0.0
        if self.external + self.internal <= 0:
            raise InputError("the noise has no power where the template has, so d' is not finite")
        return self.mean / math.sqrt(self.external + self.internal)


@dataclass(frozen=True, eq=False)
class Combination:
    """How responses become one decision: by Hotelling's weights if `fitted`, or else as they are.

    `mixing` turns the responses into those of the channels that internal noise is added to.
    """

    fitted: bool
    internal_noise: InternalNoise | None
    mixing: Floats

    @property
    def decision_noise(self) -> InternalNoise | None:
        noise = self.internal_noise
        return None if self.fitted and noise and noise.where == "channels" else noise

    @property
    def has_channel_noise(self) -> bool:
        return self.internal_noise is not None and self.decision_noise is None

    def channel_noise(self, covariance: Floats) -> Floats:
        """The matrix that turns unit normals into the internal noise of the responses."""
        if self.internal_noise is None or self.decision_noise:
            return np.zeros_like(covariance)
        external = np.einsum("ij,jk,ik->i", self.mixing, covariance, self.mixing)
        return np.linalg.solve(self.mixing, np.diag(self.internal_noise.variance(external) ** 0.5))

    def weights(self, difference: Floats, covariance: Floats) -> Floats:
        """K⁻¹ Δ, scaled to unit length, with a clear error where K is singular."""
        if not self.fitted:
            return np.ones(1)
        spread = np.linalg.eigvalsh(covariance)
        if spread[0] <= 1e-13 * spread[-1]:
            raise NoVarianceError(
                f"the responses of the {len(spread)} channels have a singular covariance: the "
                "images are copies of each other, are clipped flat, or have no noise in some "
                "channel; use other images or fewer channels"
            )
        best = np.linalg.solve(covariance, difference)
        return np.asarray(best / np.linalg.norm(best) if best.any() else np.eye(len(best))[0])

    def response(self, difference: Floats, covariance: Floats) -> Response:
        """For responses with these moments. The internal noise is counted, and none is drawn."""
        added = self.channel_noise(covariance)
        weights = self.weights(difference, covariance + added @ added.T)
        external = float(weights @ covariance @ weights)
        internal = float(((weights @ added) ** 2).sum())
        if noise := self.decision_noise:
            internal = noise.variance(external)
        return Response(weights, float(weights @ difference), external, internal)

    def over(self, unit: float) -> Combination:
        """For responses that were divided by `unit`."""
        noise = self.internal_noise
        return replace(self, internal_noise=noise and replace(noise, static=noise.static / unit))


class Observer:
    """The base of all observers. A subclass defines either `templates` or `responses`.

    An observer turns each region into k responses. One response is the score itself, and several
    are combined with Hotelling's weights. A subclass seldom needs the other methods, by which a
    study asks what the observer can do.

    Attributes
    ----------
    internal_noise : InternalNoise or None
        The noise within the observer.

    Examples
    --------
    >>> import dprime as dp
    >>> class Energy(dp.Observer):
    ...     def responses(self, regions, target):
    ...         return (regions**2).sum(axis=(1, 2))[:, None]
    >>> images = dp.noise.white(200, 16, seed=1)
    >>> dp.evaluate(Energy(), absent=images[:100], present=1.1 * images[100:]).low > 0
    True
    """

    internal_noise: InternalNoise | None = None
    #: Whether it is meant for simulated images, and so sees each region's mean by default.
    sees_mean = False
    # Templates that are the same for every target have their shape, and are prepared only once.
    _shape: Shape | None = None
    _banks: dict[bool, tuple[Floats, Combination]] | None = None

    def templates(self, target: Target) -> Floats:
        """Returns the templates of a linear observer, as an array of (k, *shape).

        Parameters
        ----------
        target : Target
            What is known of the signal.
        """
        raise InputTypeError(f"{type(self).__name__} must define templates or responses")

    def responses(self, regions: Array, target: Target) -> Floats:
        """Returns the responses of an observer that is not linear, as an array of (regions, k).

        Parameters
        ----------
        regions : ndarray, shape (regions, *shape)
            A copy of some of the regions.
        target : Target
            What is known of the signal.
        """
        raise NotImplementedError

    @property
    def linear(self) -> bool:
        """Whether the responses are correlations with `templates`."""
        return type(self).responses is Observer.responses

    def combination(self, count: int) -> Combination:
        """Returns the rule by which the responses become one decision.

        Parameters
        ----------
        count : int
            The number of responses to a region.
        """
        return Combination(count > 1, self.internal_noise, np.eye(count))

    def expects(self, target: Target, displays: Sequence[Display], absent: Array) -> list[Target]:
        """Returns the target as the observer expects to see it behind each display.

        Parameters
        ----------
        target : Target
            What is known of the signal.
        displays : sequence of Display
            The displays.
        absent : ndarray, shape (regions, *shape)
            The regions without the signal, before display.
        """
        return [target] * len(displays)

    def is_ideal_in(self, background: object) -> bool:
        """Says whether no linear observer can do better in a background.

        Parameters
        ----------
        background : Background
            The background.
        """
        return False

    def learns(self, target: Target) -> bool:
        """Says whether the observer must train on the images, and so gives `held_out_scores`.

        Parameters
        ----------
        target : Target
            What is known of the signal.
        """
        return False

    def gives_lower_bound(self, target: Target) -> bool:
        """Says whether what the observer learns only stands in for the template that was meant.

        Parameters
        ----------
        target : Target
            What is known of the signal.
        """
        return False

    def trained(self, images: tuple[Array, Array], target: Target) -> Callable[[Array], Floats]:
        """Trains the observer, and returns a function that scores new regions.

        Parameters
        ----------
        images : tuple of ndarray
            The (absent, present) regions to train on.
        target : Target
            What is known of the signal.
        """

        def respond(regions: Array) -> Floats:
            return self.responses(regions.copy(), target.lent()).reshape(len(regions), -1)

        absent, present = map(respond, images)
        covariance = mean_covariance(absent, present)
        difference = present.mean(axis=0) - absent.mean(axis=0)
        weights = self.combination(len(difference)).weights(difference, covariance)
        return lambda regions: respond(regions) @ weights

    def held_out_scores(self, images: tuple[Array, Array], folds: Folds) -> list[Floats]:
        """Returns the (absent, present) scores, each from a training that left its fold out.

        Parameters
        ----------
        images : tuple of ndarray
            The (absent, present) regions.
        folds : Folds
            The split of the regions for cross-validation.
        """
        raise NotImplementedError

    def training_noise(self, images: tuple[Array, Array], scale: float) -> float:
        """Returns the share of the scores' variance that is due to training. One is safe.

        Parameters
        ----------
        images : tuple of ndarray
            The (absent, present) regions.
        scale : float
            The variance of the classes' mean difference, over that of one image.
        """
        return 1.0


def with_internal_noise(observer: Observer, noise: InternalNoise | None) -> Observer:
    other = copy.copy(observer)
    vars(other)["internal_noise"] = noise
    return other
