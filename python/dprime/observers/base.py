"""What every observer is asked, and what it is told."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dprime._arguments import Array, Floats, Point, Shape
from dprime._sums import sample_covariance
from dprime.backgrounds import Background
from dprime.display import Display
from dprime.errors import InputTypeError, NoVarianceError
from dprime.observers.internal_noise import InternalNoise
from dprime.observers.training import Folds
from dprime.pixels import middle


@dataclass(frozen=True, eq=False)
class Target:
    """What is known of the signal to look for in regions of `shape`.

    `signal` is its image, and `center` its place in the region, which defaults to the middle.
    Lengths are in pixels. A simulation may also know its `background`, or the `surroundings`: the
    noiseless region without the signal, and the pixel SD. With `assumed_bright`, the signal's shape
    is known, but not its sign. In a volume, `spacing` has the sides of a voxel in pixel widths.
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

    def lent(self) -> "Target":
        """A copy for the user's code, which may work in place."""
        signal = None if self.signal is None else self.signal.copy()
        return replace(self, signal=signal, center=self.center or middle(self.shape))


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


class Observer:
    """Turns regions into k responses each. A subclass defines `templates` or `responses`.

    One response is the score itself. Several are combined with Hotelling's weights.
    """

    internal_noise: InternalNoise | None = None
    #: Whether it is meant for simulated images, and so sees each region's mean by default.
    sees_mean = False

    def templates(self, target: Target) -> Floats:
        """The (k, *shape) templates of a linear observer."""
        raise InputTypeError(f"{type(self).__name__} must define templates or responses")

    def responses(self, regions: Array, target: Target) -> Floats:
        """The (regions, k) responses of an observer that is not linear."""
        raise NotImplementedError

    @property
    def linear(self) -> bool:
        """Whether the responses are correlations with `templates`."""
        return type(self).responses is Observer.responses

    def combination(self, count: int) -> Combination:
        return Combination(count > 1, self.internal_noise, np.eye(count))

    def expects(self, target: Target, displays: Sequence[Display], absent: Array) -> list[Target]:
        """The target as the observer expects to see it behind each display."""
        return [target] * len(displays)

    def is_ideal_in(self, background: object) -> bool:
        return False

    def learns(self, target: Target) -> bool:
        """Whether the observer must train on the images, and so gives `held_out_scores`."""
        return False

    def gives_lower_bound(self, target: Target) -> bool:
        """Whether what it learns only stands in for the template that was asked for."""
        return False

    def trained(self, images: tuple[Array, Array], target: Target) -> Callable[[Array], Floats]:
        """Scores for new regions, after seeing these (absent, present) ones."""

        def respond(regions: Array) -> Floats:
            return self.responses(regions.copy(), target.lent()).reshape(len(regions), -1)

        absent, present = map(respond, images)
        covariance = (sample_covariance(absent) + sample_covariance(present)) / 2
        difference = present.mean(axis=0) - absent.mean(axis=0)
        weights = self.combination(len(difference)).weights(difference, covariance)
        return lambda regions: respond(regions) @ weights

    def held_out_scores(self, images: tuple[Array, Array], folds: Folds) -> list[Floats]:
        """The (absent, present) scores, each from a training that left its fold out."""
        raise NotImplementedError

    def training_noise(self, images: tuple[Array, Array], scale: float) -> float:
        """The share of the scores' variance that is due to training; all of it, to be safe."""
        return 1.0
