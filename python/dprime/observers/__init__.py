"""Model observers, and their exact performance in stationary noise."""

from dprime.observers.base import Observer as Observer
from dprime.observers.base import Target as Target
from dprime.observers.exact import predict as predict
from dprime.observers.eye import EYE_FILTERS as EYE_FILTERS
from dprime.observers.eye import EyeFilter as EyeFilter
from dprime.observers.hotelling import Hotelling as Hotelling
from dprime.observers.internal_noise import InternalNoise as InternalNoise
from dprime.observers.own import Estimator as Estimator
from dprime.observers.own import Scorer as Scorer
from dprime.observers.templates import NPW as NPW
from dprime.observers.templates import CrossCorrelator as CrossCorrelator
from dprime.observers.templates import Ideal as Ideal
from dprime.observers.templates import TemplateObserver as TemplateObserver
