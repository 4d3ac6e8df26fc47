"""A piece for each filter, and from the ratings each reader's fit, the panel and the model."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from dprime import roc
from dprime._statistics import normal
from dprime._statistics.student import StandardError
from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime.errors import PremiseError
from dprime.evaluation.sweep import scores, sweep
from dprime.experiments.database import Trial
from dprime.experiments.rating import RatingDesign
from dprime.people.answers import Ratings
from dprime.report import words
from dprime.roc.localization import variance_of
from dprime.roc.panels import FitAverage
from dprime.sources.observers import build_observer
from dprime.sources.tasks import posed
from dprime.specs.kinds.rating import RatingSpec
from dprime.specs.observers import ObserverSpec
from dprime.studies import experiment
from dprime.studies.experiment import Experiment, simulated_name, trial_table
from dprime.studies.internal_noise import Modelled, model_scores
from dprime.studies.premises import LOWER_BOUND, premises
from dprime.studies.readers import panel_row, point_rows, reader_rows
from dprime.studies.study import Findings, Row, tables_of

_BEYOND_CHANCE = 3  # standard errors
_WHITE = 255
_LEAST_SD = 0.01  # of the largest, for a window that shows the sites flat

#: The model's (present, absent) scores in each set, by its filter and level.
ModelScores = Mapping[tuple[str, float], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class FilterScores:
    """The model's scores at each level, and each simulated reader's ratings in each block."""

    present: Floats
    absent: Floats
    ratings: list[list[Array | None]]


class Caveats(NamedTuple):
    """What the checks of the images mean for the results. A `status` replaces the model's."""

    status: str | None = None
    inflation: float = 1.0
    note: str | None = None
    premises: Sequence[str] = ()


class Rating(Experiment[RatingSpec, RatingDesign]):
    def pieces(self) -> list[tuple[str, int]]:
        self._human = self.human_trials()
        self._zoom = self.zoom_of(self._human)
        return [(name, self._zoom) for name in self.spec.filters]

    def run_piece(self, piece: tuple[str, int]) -> FilterScores:
        """A template turns with its image, so the models score each case in one orientation."""
        (own, zoom), spec = piece, self.spec
        task = posed(self.design.sites(own).task, spec.region_mean)
        windows = [spec.windows.window(level) for level in spec.windows.levels]
        observer = build_observer(spec.observer.on_screen(zoom), task.target)
        present, absent = sweep(observer, task, windows, self.seed)
        blocks = [
            block if name == own and not (practice and self.design.practice_apart) else None
            for block, (practice, name, _) in enumerate(spec.sets)
        ]
        ratings = [
            [None if block is None else self._ratings(place, block, zoom) for block in blocks]
            for place in range(len(spec.simulated))
        ]
        return FilterScores(present[1:], absent[1:], ratings)

    def _ratings(self, place: int, block: int, zoom: int) -> Array:
        """Like the paper's readers, a simulated one uses each category about equally often."""
        spec, (_, name, level) = self.spec, self.spec.sets[block]
        task, truth, _ = self.design.sites(name)
        target = replace(task.target, surroundings=None)  # no reader is told the noiseless image
        task = replace(task, target=target, display=spec.windows.window(level))
        seed, values = seeds.derived(self.seed, rater=place, step=1 + block), np.zeros(len(truth))
        reader = build_observer(spec.simulated[place].on_screen(zoom), target)
        values[~truth], values[truth] = scores(reader, posed(task, spec.region_mean), seed)
        return np.asarray(np.ceil(rankdata(values) * spec.categories / len(values)).astype(int))

    def combine(self, outputs: Sequence[FilterScores]) -> Findings:
        by_filter, simulated = dict(zip(self.spec.filters, outputs, strict=True)), []
        for place, reader in enumerate(self.spec.simulated):
            name = simulated_name(reader.name)
            for number, (block, _, _, practice, stimulus) in enumerate(self.design.script(name)):
                if (ratings := by_filter[stimulus["filter"]].ratings[place][block]) is not None:
                    rating = int(ratings[stimulus["case"]])
                    simulated.append(Trial(name, number, block, practice, stimulus, rating))
        trials = trial_table(self._human, simulated)
        findings = _findings(self.design, trials, by_filter, self._standing(), self._zoom)
        return self.with_internal_noise(findings, self.spec.observer.on_screen(self._zoom))[0]

    def modelled(self, observer: ObserverSpec) -> Modelled:
        spec, levels = self.spec, self.spec.windows.levels
        by_set: dict[tuple[str, float], tuple[Floats, Floats, float]] = {}
        for name in spec.filters:
            task, truth, _ = self.design.sites(name)
            windows = [spec.windows.window(level) for level in levels]
            found = model_scores(observer, posed(task, spec.region_mean), windows)
            for level, x, y, variance in zip(levels, *found[:2], found.external, strict=True):
                responses = np.zeros(len(truth))
                responses[truth], responses[~truth] = x, y
                by_set[name, level] = np.where(truth, x.mean(), y.mean()), responses, variance**0.5
        most = max(sd for _, _, sd in by_set.values())

        def answers(trials: pd.DataFrame) -> Ratings | None:
            conditions, sets = pd.MultiIndex.from_frame(trials[["filter", "level"]]).factorize()
            cases = zip(trials["filter"], trials["level"], trials["case"], strict=True)
            expected, responses = np.transpose(
                [[own[case] for own in by_set[name, level][:2]] for name, level, case in cases]
            )
            sds = np.array([max(by_set[each][2], _LEAST_SD * most) for each in sets])
            ratings = trials["response"].to_numpy(int)
            return (
                Ratings(expected, responses, ratings, conditions, sds, spec.categories)
                if most
                else None
            )

        return Modelled(answers, 1, spec.windows.width / _WHITE)

    def _standing(self) -> Caveats:
        if self.spec.images is None:
            return Caveats()
        try:
            plain = self.design.unwindowed()
        except PremiseError as error:
            cause = _with_keys_for_paths(str(error), self.spec)
            return Caveats("premise fails", note=f"The results may mislead: {cause}.")
        checked = premises({"the images": [plain]})
        if plain.status == "lower bound":
            return Caveats(plain.status, plain.score_inflation, LOWER_BOUND, checked)
        return Caveats(None, plain.score_inflation, None, checked)


def _with_keys_for_paths(message: str, spec: RatingSpec) -> str:
    """An error names files, and a report that is passed on must not."""
    keys = {str(getattr(section, key)): name for name, section, key in spec.inputs()}
    for path in sorted(keys, key=len, reverse=True):
        message = message.replace(path, keys[path])
    return message


def _findings(
    design: RatingDesign,
    trials: pd.DataFrame,
    by_filter: Mapping[str, FilterScores],
    standing: Caveats,
    zoom: int,
) -> Findings:
    spec, confidence = design.spec, normal.widened(design.spec.confidence, standing.inflation)
    by_set = {
        (name, level): (by_filter[name].present[index], by_filter[name].absent[index])
        for name, (index, level) in itertools.product(spec.filters, enumerate(spec.windows.levels))
    }
    rows: dict[str, list[Row]] = {"panel": [], "readers": [], "model": [], "points": []}
    rows["progress"] = [
        row | against_model(own, by_set, confidence)
        for row, own in experiment.progress(trials, design)
    ]
    backwards = [
        (r["simulated"], r["reader"]) for r in rows["progress"] if r["status"] == "reversed"
    ]
    sets = dict(list(trials[~trials["practice"]].groupby(["filter", "level", "simulated"])))
    for (name, level), (x, y) in by_set.items():
        keys: Row = {"filter": name, "level": float(level)}
        indices = roc.indices(present=x, absent=y, confidence=confidence)
        values = {key: getattr(indices, key).value for key in ("snr_a", "area", "d_a", "sd_ratio")}
        limits = {"d_a_low": indices.d_a.low, "low": indices.area.low, "high": indices.area.high}
        rows["model"].append(keys | values | limits | {"status": standing.status or indices.status})
        source = {"source": spec.observer.name, "simulated": False}
        rows["points"] += point_rows(keys | source, x, y)
        for simulated in (False, True):
            if (own := sets.get((name, level, simulated))) is not None:
                complete = own.groupby("reader")["case"].transform("size") == len(x) + len(y)
                sound = own[complete & ~own.set_index(experiment.WHO).index.isin(backwards)]
                for table, row in _panel(confidence, keys | {"simulated": simulated}, sound):
                    rows[table].append(row)
    tables, model = tables_of(rows) | {"trials": trials}, words.the_observer(spec.observer.name)
    compared = [_against_model_text(row, model) for row in rows["progress"]]
    if standing.note:
        compared.insert(0 if standing.status == "premise fails" else len(compared), standing.note)
    summary = [*experiment.caveats(trials), *compared, *_panel_summary(tables)]
    conventions = [*_conventions(spec, zoom), *experiment.zoom_convention(trials)]
    return Findings(tables, summary, conventions, premises=list(standing.premises))


def _panel(confidence: float, keys: Row, trials: pd.DataFrame) -> Iterator[tuple[str, Row]]:
    if trials.empty:
        return
    readings = roc.Readings.from_table(trials.rename(columns={"response": "rating"}))
    x, y = readings.present[0], readings.absent[0]
    panel = roc.panel(present=x, absent=y, confidence=confidence)
    yield "panel", keys | panel_row(readings.readers, panel) | _mean_curve(panel.readers)
    for row in reader_rows(readings.readers, panel.fits, x, y, confidence):
        # Ratings with no finite fit still have an area.
        d_a = float(roc.d_a_from_area(row["area"])) if 0 < row["area"] < 1 else math.nan
        yield "readers", keys | row | {"empirical_d_a": d_a}
    for source, present, absent in zip(
        ("lower", "higher"), roc.consensus(x), roc.consensus(y), strict=True
    ):
        for row in point_rows(keys | {"source": f"{source} consensus"}, present, absent):
            yield "points", row


def _mean_curve(mean: FitAverage) -> Row:
    """The binormal a of the panel's mean curve, and one standard error about its d_a and slope."""
    factor = float(np.exp(mean.log_slope_se))
    return {
        "a": mean.d_a * math.sqrt((1 + mean.slope**2) / 2),
        "d_a_less_se": mean.d_a - mean.d_a_se,
        "d_a_plus_se": mean.d_a + mean.d_a_se,
        "slope_less_se": mean.slope / factor,
        "slope_plus_se": mean.slope * factor,
    }


def _panel_summary(tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    if "readers" not in tables:
        return
    if (tables["readers"]["status"] != "ok").any():
        yield (
            "Some ratings have no finite binormal fit. Their readers are left out of that set's "
            "mean d_a, as the panel's table lists, which lowers a high d_a."
        )
    for simulated, own in tables["panel"].query("readers > 1").groupby("simulated"):
        if len(gains := own["gain"][np.isfinite(own["gain"])]):
            who = "simulated readers" if simulated else "readers"
            reach = " to ".join(
                dict.fromkeys(words.number(gain, "+") for gain in (gains.min(), gains.max()))
            )
            yield f"The consensus of the {who} differs from their mean by {reach} in d_a."


def _conventions(spec: RatingSpec, zoom: int) -> list[str]:
    return [
        f"Sites are rated in {spec.categories} categories, in a "
        f"{spec.windows.function.upper()} window {spec.windows.width:g} wide with 256 greys. "
        "Practice and unfinished sets are not analysed.",
        "Each reader has a binormal fit. A panel is summarised by the mean d_a and the geometric "
        "mean slope, with standard errors from the spread between readers.",
        "The consensus is the median rating; the lower and the higher median are fitted apart.",
        f"{spec.observer.on_screen(zoom).describe()} It scores the same displayed sites.",
        "A reader's difference from the model has DeLong's interval, and holds for that reader.",
        "Simulated readers are marked so, and form their own panel.",
    ]


def against_model(trials: pd.DataFrame, model: ModelScores, confidence: float) -> Row:
    """Every set shows the same cases, so DeLong's placements are averaged over the sets."""
    of_present, of_absent = [], []
    for (name, level), (x, y) in model.items():
        own = trials[~trials["practice"] & (trials["filter"] == name) & (trials["level"] == level)]
        if len(own) == len(x) + len(y):
            ratings, truth = own.sort_values("case")[["response", "truth"]].to_numpy().T
            present, absent = roc.placements(
                present=[ratings[truth == 1], x], absent=[ratings[truth == 0], y]
            )
            of_present.append(present)
            of_absent.append(absent)
    if not of_present:
        return {"sets": 0, "status": "unfinished"} | dict.fromkeys(
            ("area", "model_area", "difference", "low", "high"), math.nan
        )
    classes = np.mean(of_present, axis=0), np.mean(of_absent, axis=0)
    area, model_area = classes[0].mean(axis=1).tolist()
    leads = [of_reader - of_model for of_reader, of_model in classes]
    variance = variance_of([(lead - lead.mean()) / len(lead) for lead in leads])
    error = StandardError(math.sqrt(variance or math.nan), min(map(len, leads)) - 1)
    status = _against_chance([each[0] for each in classes])
    row = {"sets": len(of_present), "status": status, "area": area, "model_area": model_area}
    low, high = np.clip(error.about(area - model_area, confidence), -1, 1).tolist()
    return row | {"difference": area - model_area, "low": low, "high": high}


def _against_chance(placements: Sequence[Floats]) -> str:
    """From a reader's placements in each class. Few cases count as varying as guesses would."""
    sizes = np.array([len(each) for each in placements])
    variances = np.array([each.var() * len(each) + 1 / 12 for each in placements]) / sizes
    z = (placements[0].mean() - 0.5) / math.sqrt((variances / sizes).sum())
    return "reversed" if z < -_BEYOND_CHANCE else "ok" if z > 1.96 else "at chance"


def _against_model_text(row: Row, model: str) -> str:
    if not row["sets"]:
        return f"{experiment.answered_text(row)}, and has not finished a data set yet."
    if row["status"] == "reversed":
        return (
            f"{row['reader']} seems to have used the scale backwards, and is left out of the fits "
            f"and the panel: the mean ROC area is {words.number(row['area'])}."
        )
    outcome = f"cannot be told from {model}"
    if row["high"] < 0 or row["low"] > 0:
        outcome = f"does {'better' if row['low'] > 0 else 'worse'} than {model}"
    change = words.with_limits(row["difference"], row["low"], row["high"], sign="+")
    remark = f" {experiment.guessing_text(row['reader'])}." if row["status"] == "at chance" else ""
    return (
        f"{row['reader']} {outcome}: over {words.counted(row['sets'], 'finished set')}, the mean "
        f"ROC area is {words.number(row['area'])} against {words.number(row['model_area'])}, a "
        f"difference of {change}.{remark}"
    )
