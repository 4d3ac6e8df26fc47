"""Model observers, and their exact performance in stationary noise."""

from dprime.observers.base import Observer, Target
from dprime.observers.exact import predict
from dprime.observers.eye import EYE_FILTERS, EyeFilter
from dprime.observers.hotelling import Hotelling
from dprime.observers.internal_noise import InternalNoise
from dprime.observers.own import Estimator, Scorer
from dprime.observers.templates import NPW, CrossCorrelator, Ideal, TemplateObserver

__all__ = [
    "EYE_FILTERS",
    "NPW",
    "CrossCorrelator",
    "Estimator",
    "EyeFilter",
    "Hotelling",
    "Ideal",
    "InternalNoise",
    "Observer",
    "Scorer",
    "Target",
    "TemplateObserver",
    "predict",
]
