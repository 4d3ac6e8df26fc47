"""Batches of sites are scored behind every window, and give the range of those that keep d_a."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from dprime import roc
from dprime._statistics import normal
from dprime._support import seeds
from dprime._support.arguments import Array, Floats
from dprime._support.shared import shared
from dprime.ct import PedestalImages, draw_truth
from dprime.evaluation.judge import NOT_THE_SIGNAL
from dprime.evaluation.measure import evaluate_task
from dprime.evaluation.sweep import sweep
from dprime.evaluation.task import Task
from dprime.observers import Target
from dprime.pixels.geometry import spans
from dprime.report import words
from dprime.roc.paper_indices import indices_of_batches, summarise
from dprime.sources.observers import build_observer
from dprime.sources.tasks import own_task, posed, simulated_target, simulated_task
from dprime.specs.kinds.display_window import DisplayWindowSpec
from dprime.specs.observers.templates import OwnObserver
from dprime.studies.premises import LOWER_BOUND, premises
from dprime.studies.study import Findings, Row, Study

_PIECE_SITES, _BATCH_IMAGES, _KEPT_IMAGES = 2048, 16, 8
_CURVE_POINTS = 400


class Piece(NamedTuple):
    first_image: int = 0
    present: int = 0
    absent: int = 0


@dataclass(frozen=True, eq=False)
class Sample:
    """Example images, the lesion's expected minimum, and what was found without a window."""

    images: Array
    minimum: float
    inflation: float = 1.0
    status: str = "ok"
    premises: Sequence[str] = ()
    truth: Array | None = None


@dataclass(frozen=True, eq=False)
class Batch:
    """Sums for the levels at the main width, and the area of every window of the map.

    Only the first batch has ROC `curves` and a `sample`.
    """

    summaries: Floats
    areas: Floats
    clipped: Floats
    moments: Floats
    curves: Floats
    sample: Sample | None


class DisplayWindow(Study[DisplayWindowSpec]):
    def __init__(self, spec: DisplayWindowSpec) -> None:
        super().__init__(spec)
        self._phantom, windows = spec.simulation.phantom(), spec.windows
        settings = itertools.product(windows.widths, windows.levels)
        self._displays = [windows.display(level, width) for width, level in settings]

    def pieces(self) -> list[Piece]:
        if self.spec.images:
            return [Piece()]
        simulation = self.spec.simulation
        totals = simulation.present, simulation.absent
        count, pieces, image = -(-sum(totals) // _PIECE_SITES), [], 0
        for index in range(count):
            present, absent = (n * (index + 1) // count - n * index // count for n in totals)
            pieces.append(Piece(image, present, absent))
            image += -(-(present + absent) // len(simulation.grid) ** 2)
        return pieces

    def run_piece(self, piece: Piece) -> list[Batch]:
        """One batch for each filter."""
        if self.spec.images is None:
            return list(self._simulated(piece))
        task = posed(own_task(self.spec.images), self.spec.region_mean)
        cases, target = task.cases, task.target
        plain = evaluate_task(
            build_observer(self.spec.observer, target), task, self.spec.confidence, self.seed
        )
        lesioned = cases.classes[-1].pixels
        added = np.asarray(target.signal if cases.inserted else 0)
        minimum, checked = (lesioned.mean(axis=0) + added).min(), premises({"the images": [plain]})
        sample = Sample(lesioned[:1] + added, minimum, plain.score_inflation, plain.status, checked)
        return [self._scored(piece, task, sample)]

    @shared(keep=32)
    def _target(self, name: str) -> Target:
        return simulated_target(self.spec.simulation, self._phantom, name)

    @shared(keep=32)
    def _expected(self, name: str) -> list[Target]:
        """A simulation knows the surroundings, so only a user's observer can need the images."""
        if isinstance(self.spec.observer, OwnObserver):
            return []
        target = self._target(name)
        observer = build_observer(self.spec.observer, target)
        return observer.expects(target, self._displays, np.empty((0, *target.shape)))

    def _simulated(self, piece: Piece) -> Iterator[Batch]:
        simulation, phantom, (first, present, absent) = self.spec.simulation, self._phantom, piece
        sites = len(phantom.sites)
        truth = draw_truth(present=present, absent=absent, sites=sites, seed=self.seed, start=first)
        patches: dict[str, list[Array]] = {name: [] for name in simulation.filters}
        examples: dict[str, Array] = {}
        for start, count in spans(len(truth), _BATCH_IMAGES):
            own = truth[start : start + count]
            sinograms = phantom.sinograms(own, seed=self.seed, start=first + start)
            for name, filter in simulation.filters.items():
                images = PedestalImages(phantom.reconstruct(sinograms, filter), phantom.sites, own)
                patches[name].append(images.patches(simulation.patch))
                examples.setdefault(name, images.pixels[:_KEPT_IMAGES])
        for name, batches in patches.items():
            target = self._target(name)
            assert target.surroundings is not None
            minimum = (target.surroundings[0] + np.asarray(target.signal)).min()
            sample = Sample(examples[name], minimum, truth=truth[:_KEPT_IMAGES])
            task = simulated_task(
                np.concatenate(batches), truth.ravel()[: present + absent], target
            )
            yield self._scored(
                piece, posed(task, self.spec.region_mean), sample, self._expected(name)
            )

    def _scored(
        self, piece: Piece, task: Task, sample: Sample, expected: Sequence[Target] = ()
    ) -> Batch:
        levels, first = len(self.spec.windows.levels), piece.first_image == 0
        seed = seeds.derived(self.seed, step=piece.first_image)
        x, y = sweep(
            build_observer(self.spec.observer, task.target), task, self._displays, seed, expected
        )
        absent = task.cases.absent.pixels
        pixels = np.concatenate([regions.pixels for regions in task.cases.classes])
        noise = absent - absent.mean(axis=0, dtype=np.float64)
        beside, below = noise[:, :, 1:] * noise[:, :, :-1], noise[:, 1:] * noise[:, :-1]
        moments = [np.mean(noise**2), np.concatenate([beside.ravel(), below.ravel()]).mean()]
        return Batch(
            summaries=np.array([summarise(present=x[i], absent=y[i]) for i in range(1 + levels)]),
            areas=np.asarray(roc.area(present=x, absent=y)),
            clipped=np.array([display.clipped(pixels) for display in self._displays[:levels]]),
            moments=np.array(moments) * len(noise) / (len(noise) - 1),
            curves=np.array([_thinned(x[1 + i], y[1 + i]) for i in range(levels if first else 0)]),
            sample=sample if first else None,
        )

    def combine(self, outputs: Sequence[list[Batch]]) -> Findings:
        by_filter = zip(*outputs, strict=True)
        return _findings(self.spec, dict(zip(self.spec.filters, by_filter, strict=True)))


def _thinned(present: Array, absent: Array) -> Array:
    """A fixed number of operating points along the ROC curve, with both ends of each jump."""
    curve = roc.curve(present=present, absent=absent)
    along, marks = curve.fpf + curve.tpf, np.linspace(0, 2, _CURVE_POINTS // 2)
    after = np.searchsorted(along, marks).clip(1, len(along) - 1)
    chosen = np.sort(np.concatenate([after - 1, after]))
    return np.array([curve.fpf[chosen], curve.tpf[chosen]])


def _findings(spec: DisplayWindowSpec, by_filter: Mapping[str, Sequence[Batch]]) -> Findings:
    curves, statistics, maps = [], [], []
    arrays: dict[str, Array] = {}
    for index, (name, pieces) in enumerate(by_filter.items()):
        sample = pieces[0].sample
        assert sample is not None
        confidence = normal.widened(spec.confidence, sample.inflation)
        summaries = np.stack([piece.summaries for piece in pieces], axis=1)
        rows = [_row(summary, confidence, sample.status) for summary in summaries]
        present, absent = summaries[0, :, :, 0].sum(axis=0).astype(int).tolist()
        for level, row, (low, high) in zip(
            spec.windows.levels, rows[1:], _mean(pieces, "clipped"), strict=True
        ):
            keys = {"filter": name, "level": float(level), "width": float(spec.windows.width)}
            curves.append(keys | row | {"clipped_low": low, "clipped_high": high})
        variance, covariance = _mean(pieces, "moments")
        statistics.append(
            {
                "filter": name,
                "pixel_sd": math.sqrt(variance),
                "adjacent_correlation": covariance / variance,
                "lesion_minimum": float(sample.minimum),
                "present": present,
                "absent": absent,
            }
            | {f"unwindowed_{k}": rows[0][k] for k in ("snr_a", "d_a", "d_a_low", "d_a_high")}
        )
        maps.append(_map(spec, name, _mean(pieces, "areas"), rows[0]))
        arrays |= {f"images_{index}": sample.images, f"roc_{index}": pieces[0].curves}
        if sample.truth is not None:
            arrays |= {"truth": sample.truth, "sites": spec.simulation.phantom().sites}
    grid = pd.concat(maps, ignore_index=True)
    tables = {
        "ranges": _ranges(grid),
        "images": pd.DataFrame(statistics),
        "detectability": pd.DataFrame(curves),
        "map": grid,
    }
    checked = list(sample.premises) if sample else []
    return Findings(tables, _summary(spec, tables), _conventions(spec), arrays, checked)


def _mean(pieces: Sequence[Batch], key: str) -> Floats:
    """The pieces are equal to within one site."""
    return np.asarray(np.mean([getattr(piece, key) for piece in pieces], axis=0))


def _row(summaries: Floats, confidence: float, unwindowed: str) -> Row:
    indices = indices_of_batches(summaries, confidence)
    row: Row = {}
    for name in ("snr_a", "area", "d_a", "sd_ratio"):
        row |= dict(zip((name, f"{name}_low", f"{name}_high"), getattr(indices, name), strict=True))
    if unwindowed == "lower bound":
        return row | {
            "snr_a_high": math.inf,
            "area_high": 1.0,
            "d_a_high": math.inf,
            "status": unwindowed,
        }
    if unwindowed in NOT_THE_SIGNAL:
        # An observer that takes its direction from the images hides the wrong sign.
        hides = row["d_a"] > 0 and unwindowed != "dark target"
        return (dict.fromkeys(row, math.nan) if hides else row) | {"status": unwindowed}
    hidden = indices.status == "both classes constant" and indices.area.value == 0.5
    return row | {"status": "signal hidden" if hidden else indices.status}


def _map(spec: DisplayWindowSpec, name: str, areas: Floats, unwindowed: Row) -> pd.DataFrame:
    windows = list(itertools.product(spec.windows.widths, spec.windows.levels))
    reference, *values = roc.d_a_from_area(areas).tolist()
    d_a = np.array(values)
    status = "separated" if reference == math.inf else "ok"
    if unwindowed["status"] in NOT_THE_SIGNAL or not unwindowed["d_a_low"] > 0:
        status = unwindowed["status"] if unwindowed["status"] in NOT_THE_SIGNAL else "undetectable"
    elif unwindowed["status"] == "lower bound":
        status = "lower bound"
    measured = status in ("ok", "lower bound") and reference < math.inf
    table = pd.DataFrame(windows, columns=["width", "level"], dtype=float).assign(
        area=math.nan if math.isnan(unwindowed["d_a"]) else areas[1:],
        d_a=math.nan if math.isnan(unwindowed["d_a"]) else d_a,
        share=d_a / reference if measured else math.nan,
        keeps=(d_a >= spec.share * reference) & (measured or status == "separated"),
        status=status,
    )
    table.insert(0, "filter", name)
    return table.sort_values(["width", "level"])


def _ranges(grid: pd.DataFrame) -> pd.DataFrame:
    """For each width, the longest unbroken run of levels that keeps the share."""
    rows = []
    for (name, width), own in grid.groupby(["filter", "width"], sort=False):
        levels = zip(own["level"], own["keeps"], strict=True)
        runs = [
            [level for level, _ in run]
            for keeps, run in itertools.groupby(levels, lambda x: x[1])
            if keeps
        ]
        longest = max(runs, key=len, default=[math.nan])
        status = own["status"].iloc[0]
        rows.append(
            {
                "filter": name,
                "width": width,
                "lowest_level": longest[0],
                "highest_level": longest[-1],
                "best_share": own["share"].max(),
                "status": "none" if status == "ok" and not runs else status,
            }
        )
    return pd.DataFrame(rows)


def _summary(spec: DisplayWindowSpec, tables: dict[str, pd.DataFrame]) -> list[str]:
    sentences = []
    ranges = tables["ranges"][tables["ranges"]["width"] == spec.windows.width]
    for row, images in zip(
        ranges.to_dict("records"), tables["images"].to_dict("records"), strict=True
    ):
        levels = f"levels from {row['lowest_level']:g} to {row['highest_level']:g}"
        plain = words.with_limits(
            *(images[f"unwindowed_d_a{end}"] for end in ("", "_low", "_high"))
        )
        kept = f"{words.percent(spec.share)} of the unwindowed d_a, which is {plain}"
        best = words.percent(row["best_share"])
        outcome = {
            "ok": f"{levels} keep {kept}",
            "none": f"no level tried keeps {kept}; the best keeps {best}",
            "lower bound": f"{levels if row['lowest_level'] > -math.inf else 'none'} keep {kept}",
            "unlike the signal": "the classes differ mostly by something other than the signal",
            "inverted": "the classes differ against the signal's contrast, so nothing is measured",
            "dark target": "the signal is dark, and was taken to be bright; give its contrast",
            "undetectable": "nothing can be kept, for the signal is not detected without a window",
            "separated": "the share kept cannot be measured: without a window the classes separate "
            "fully, so d_a is infinite in this sample (at least "
            f"{words.number(images['unwindowed_d_a_low'])}). More sites are needed",
        }[row["status"]]
        opening = "At" if spec.images else f"With the filter “{row['filter']}”, at"
        sentences.append(f"{opening} a window width of {spec.windows.width:g}, {outcome}.")
    if (ranges["status"] == "lower bound").any():
        sentences.append(LOWER_BOUND)
    if np.isinf(tables["detectability"]["d_a"]).any():
        sentences.append(
            "In some windows the classes separate fully, so d_a is infinite; the table "
            "gives its finite lower limit."
        )
    return sentences


def _conventions(spec: DisplayWindowSpec) -> list[str]:
    windows = spec.windows
    output = "continuous values" if windows.continuous else f"{1 << windows.bits} grey levels"
    seen = ""
    if windows.luminance:
        seen = ", seen as luminance from {:g} to {:g} cd/m²".format(*windows.luminance)
    learnt = spec.images is not None and spec.images.signal is None
    sentences = [
        f"Windows are DICOM's {windows.function.upper()}, with gamma {windows.gamma:g} and "
        f"{output}{seen}.",
        spec.observer.describe(),
    ]
    if spec.images and not spec.images.present:
        sentences.append("The signal was inserted into finished images.")
    sentences += [
        "A template comes from the mean displayed difference, cross-validated."
        if learnt
        else "A template comes from the expected displayed profile, and is shared by all sites.",
        "SNR_a is the mean difference over the root mean variance. Its peaks near a window's ends "
        "come from skew, so windows are judged by d_a = √2 Φ⁻¹(trapezoidal area), with ties as "
        "one half. The SD ratio is absent over present.",
        "The clipped fractions in detectability.csv are of the pixels in the regions.",
    ]
    if spec.images is None:
        sentences.append(
            "The images are simulated. The default geometry is not from the paper: it was fitted "
            "to the paper's six image statistics, and others fit as well. Areas are averaged over "
            "batches of up to 2,048 sites, and the ROC curves drawn are those of the first."
        )
    return sentences
