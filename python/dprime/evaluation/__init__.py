"""Detectability measured on images, with intervals that hold."""

from dprime.evaluation.comparison import Comparison as Comparison
from dprime.evaluation.comparison import compare as compare
from dprime.evaluation.comparison import overall_verdict as overall_verdict
from dprime.evaluation.dose import DoseReduction as DoseReduction
from dprime.evaluation.dose import dose_reduction as dose_reduction
from dprime.evaluation.evaluation import Evaluation as Evaluation
from dprime.evaluation.measure import evaluate as evaluate
from dprime.evaluation.planning import images_for_precision as images_for_precision
from dprime.evaluation.planning import images_for_verdict as images_for_verdict
from dprime.evaluation.searching.measure import search as search
from dprime.evaluation.searching.result import Search as Search
from dprime.evaluation.sweep import sweep_displays as sweep_displays
from dprime.evaluation.windows import BestWindow as BestWindow
from dprime.evaluation.windows import best_window as best_window
