"""The user's own templates, functions and estimators, as observers."""

from __future__ import annotations

import copy
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime.errors import InputError, InputTypeError
from dprime.observers.base import Observer, Target
from dprime.observers.internal_noise import InternalNoise
from dprime.observers.templates import TemplateObserver
from dprime.observers.training import Folds


class _Combines(Protocol):
    def combination(self, *args: Any, **keys: Any) -> Any: ...


class _Fits(Protocol):
    def fit(self, *args: Any, **keys: Any) -> Any: ...


class _HasTemplate(Protocol):
    def template(self, *args: Any, **keys: Any) -> Any: ...


#: An observer, a template, a function of images, or an estimator.
ObserverLike: TypeAlias = (
    Observer | ArrayLike | Callable[..., Any] | _Combines | _Fits | _HasTemplate
)


def as_observer(given: Any) -> Observer:
    """The observer that an object stands for, going by what it can do."""
    if isinstance(given, Observer):
        return given
    if inspect.isclass(given):
        raise InputTypeError(f"the observer is a class; give an instance, as in {given.__name__}()")
    if hasattr(given, "combination"):
        return cast("Observer", given)
    if hasattr(given, "fit") and hasattr(given, "decision_function"):
        return Estimator(given)
    if hasattr(given, "forward") and hasattr(given, "parameters"):
        raise InputTypeError(
            "the observer is a network, which takes tensors; give a function of arrays, such as "
            "lambda x: network(torch.as_tensor(x[:, None]).float()).detach().numpy()"
        )
    if callable(given):
        return Scorer(given)
    if callable(getattr(given, "template", None)):
        return _OwnTemplate(given.template)
    if np.ndim(given) in (2, 3):
        return _FixedTemplate(check.frozen_floats("the template", given))
    raise InputTypeError(
        f"the observer is a {type(given).__name__}; give an Observer, a template, a function, "
        "or an estimator with fit and decision_function"
    )


def told(function: Callable[..., Any], target: Target, *, skip: int = 0) -> dict[str, Any]:
    """What a function asks to know: its parameters without a default that name a target's facts."""
    try:
        parameters = list(inspect.signature(function).parameters.values())[skip:]
    except ValueError:  # a compiled function has no signature
        return {}
    facts = vars(lent := target.lent()) | {"target": lent}
    asked = {p.name: facts[p.name] for p in parameters if p.default is p.empty and p.name in facts}
    for name, value in asked.items():
        if value is None or value is math.nan:
            raise InputError(f"the function asks for the target's {name}, which is not known here")
    return asked


@dataclass(frozen=True)
class Scorer(Observer):
    """An observer that is any function of the images, such as a trained network.

    A plain function can be given wherever an observer is wanted. Wrap it to add internal noise.

    Parameters
    ----------
    function : function
        Takes an array of (regions, *shape), and returns one score for each region. If it has a
        further parameter called `target`, or named after a field of `Target`, it is given that. It
        must not have been trained on the images that it is evaluated on.
    internal_noise : InternalNoise, optional
        The noise within the observer. By default it has none.

    Examples
    --------
    >>> import dprime as dp
    >>> observer = dp.Scorer(lambda regions: regions[:, 8, 8], dp.InternalNoise(static=0.5))
    >>> images, disk = dp.noise.white(200, 16, seed=1), dp.signals.disk(16, 4)
    >>> round(dp.evaluate(observer, absent=images, signal=disk).d_prime, 1)
    0.9
    """

    function: Callable[..., ArrayLike]
    internal_noise: InternalNoise | None = None

    def responses(self, regions: Array, target: Target) -> Floats:
        found = self.function(regions, **told(self.function, target, skip=1))
        return _one_each(found, len(regions))[:, None]


@dataclass(frozen=True)
class Estimator(Observer):
    """An observer that is trained on the images, and is therefore cross-validated.

    Parameters
    ----------
    estimator : object
        Has `fit(X, y)` and `decision_function(X)`. As in scikit-learn, a row of X is a flattened
        region, and y is 1 where the signal is present. Each fold trains a copy, so the object stays
        as it is.
    internal_noise : InternalNoise, optional
        The noise within the observer. By default it has none.

    Examples
    --------
    >>> import dprime as dp
    >>> class MeanDifference:
    ...     def fit(self, X, y):
    ...         self.weights = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    ...     def decision_function(self, X):
    ...         return X @ self.weights
    >>> images, disk = dp.noise.white(200, 8, seed=1), dp.signals.disk(8, 4)
    >>> observer = dp.Estimator(MeanDifference())
    >>> dp.evaluate(observer, absent=images[:100], present=images[100:] + disk).low > 0
    True
    """

    estimator: Any
    internal_noise: InternalNoise | None = None
    linear = False

    def learns(self, target: Target) -> bool:
        return True

    def trained(self, images: tuple[Array, Array], target: Target) -> Callable[[Array], Floats]:
        def rows(regions: Array) -> Floats:
            return regions.reshape(len(regions), -1).astype(np.float64)

        def decide(regions: Array) -> Floats:
            return _one_each(model.decision_function(rows(regions)), len(regions))

        model = copy.deepcopy(self.estimator)
        model.fit(rows(np.concatenate(images)), np.repeat([0, 1], list(map(len, images))))
        # Measured from midway between its training classes, every training has the same zero.
        middle = np.mean([decide(stack).mean() for stack in images])
        return lambda regions: decide(regions) - middle

    def held_out_scores(self, images: tuple[Array, Array], folds: Folds) -> list[Floats]:
        scores: list[Floats] = [np.empty(len(stack)) for stack in images]
        for fold, training in enumerate(folds.training_on_pixels()):
            absent, present = (images[side][training[folds.labels[side]]] for side in (0, 1))
            decide = self.trained((absent, present), Target(absent.shape[1:]))
            for score, stack, labels in zip(scores, images, folds.labels, strict=True):
                if (held := labels == fold).any():
                    score[held] = decide(stack[held])
        return scores


@dataclass(frozen=True)
class _OwnTemplate(TemplateObserver):
    function: Callable[[Floats], Floats]

    def template(self, signal: Floats) -> Floats:
        return self.function(signal)


@dataclass(frozen=True, eq=False)
class _FixedTemplate(Observer):
    weights: Floats

    def __post_init__(self) -> None:
        vars(self)["_shape"] = self.weights.shape

    def templates(self, target: Target) -> Floats:
        return self.weights[None]


def _one_each(scores: ArrayLike, count: int) -> Floats:
    found = check.finite_floats("the observer's scores", scores)
    if found.shape not in ((count,), (count, 1)):
        raise InputError(
            f"the observer returned shape {found.shape} for {count} images; return one score for "
            "each"
        )
    return found.reshape(-1)
