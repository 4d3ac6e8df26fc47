"""Detectability measured on images, with intervals that hold."""

from dprime.evaluation.comparison import Comparison, compare, overall_verdict
from dprime.evaluation.dose import DoseReduction, dose_reduction
from dprime.evaluation.evaluation import Evaluation
from dprime.evaluation.measure import evaluate
from dprime.evaluation.planning import images_for_precision, images_for_verdict
from dprime.evaluation.searching.measure import search
from dprime.evaluation.searching.result import Search
from dprime.evaluation.sweep import sweep_displays

__all__ = [
    "Comparison",
    "DoseReduction",
    "Evaluation",
    "Search",
    "compare",
    "dose_reduction",
    "evaluate",
    "images_for_precision",
    "images_for_verdict",
    "overall_verdict",
    "search",
    "sweep_displays",
]
