"""Readers whose internal noise was fitted, as observers and in new conditions."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dprime import roc
from dprime._statistics.student import StandardError
from dprime._support import arguments as check
from dprime._support.messages import suggestion
from dprime.cases import Cases
from dprime.cases.backgrounds import Generated
from dprime.contrast_detail import CRITERION
from dprime.display import Display
from dprime.display.monitors import seen_per_grey
from dprime.errors import InputError, InputTypeError
from dprime.evaluation.area import binormal_area, noisy_area
from dprime.evaluation.sweep import Scores, noiseless_scores
from dprime.evaluation.task import Task, plain_target
from dprime.observers import InternalNoise, Target
from dprime.observers.base import with_internal_noise
from dprime.observers.level import RegionMean
from dprime.observers.linear import LinearModel
from dprime.observers.responding import known_signal
from dprime.people.fitting import NoiseFit
from dprime.sources.observers import build_observer
from dprime.specs.observers import ObserverSpec
from dprime.specs.observers.channels import HotellingSpec
from dprime.specs.observers.templates import IdealSpec
from dprime.studies.internal_noise import Modelled, Who
from dprime.studies.study import Row

_WITHHELD = ("does not fit", "at chance")


@dataclass(frozen=True, eq=False)
class InternalNoiseFit:
    """Each reader's internal noise, as `fit_internal_noise` returns it.

    Attributes
    ----------
    table : DataFrame
        For each reader, `static`, `induced` and `total_over_external` with their limits, the `p`
        of the fit and a `status`. Static noise is in pixel values for a forced choice, and in greys
        for ratings; `static_greys` has it in greys for both.
    ranking : DataFrame
        For each reader and candidate, the `log_likelihood`, and how far it is `behind` the
        reader's best, with the `error` of that. The table is for the best over all readers.
    """

    table: pd.DataFrame
    ranking: pd.DataFrame = field(repr=False)
    _observer: ObserverSpec = field(repr=False)
    _fits: Mapping[Who, NoiseFit] = field(repr=False)
    _model: Modelled = field(repr=False)
    _confidence: float = field(repr=False)

    @property
    def _rows(self) -> list[Any]:
        return self.table.to_dict("records")

    def observer(self, reader: str | None = None, gain: float | None = None) -> Any:
        """Returns the observer with a reader's noise.

        One whose templates depend on a study's diameters or noise is returned as keys for a spec.

        Parameters
        ----------
        reader : str, optional
            The reader's name, which is needed if there are several.
        gain : float, optional
            What one grey is worth to the observer. Give 1 behind a window, or else the pixel value
            of a grey. The default leaves static noise in the table's unit.
        """
        who, row = self._reader(reader)
        if row["status"] in _WITHHELD:
            warnings.warn(f"the fit of {who[1]} has the status {row['status']!r}", stacklevel=2)
        static, induced = self._fits[who].simplest()
        if row["induced_high"] < 0:
            warnings.warn(
                f"{who[1]} beats this observer, which gets no induced noise", stacklevel=2
            )
        if gain is not None:
            static *= check.positive("gain", gain) / self._model.per_grey
        noise = InternalNoise(static, max(0.0, induced))
        if not isinstance(self._observer, HotellingSpec | IdealSpec):
            return with_internal_noise(build_observer(self._observer, Target(())), noise)
        keys = {"static_noise": noise.static, "induced_noise": noise.induced}
        return self._observer.model_dump(exclude_none=True) | keys | {"noise_in": "decision"}

    def predict(
        self,
        *,
        signal: ArrayLike,
        noise: Any = None,
        absent: ArrayLike | None = None,
        present: ArrayLike | None = None,
        display: Display | None = None,
        gain: float | None = None,
        diameter: float = math.nan,
        region_mean: RegionMean = "ignored",
    ) -> pd.DataFrame:
        """Predicts each reader's threshold and ROC area in a new condition, with intervals.

        With two people or more, rows for "the mean reader" and "a new reader" follow. The limits
        are those of the fit, and take the new images' noise as known. A reader whose fit failed its
        test gets NaN.

        Parameters
        ----------
        signal : array_like, shape (rows, columns)
            The lesion. The `threshold` is the factor on it that gives d' = 2, and the `area` is
            that of the lesion as it is.
        noise : Background, optional
            The background, if there are no images of it.
        absent, present : array_like, shape (images, rows, columns), optional
            Regions without the lesion, and any with it.
        display : Display, optional
            The window through which the images are seen.
        gain : float, optional
            Without a window, the pixel value of one grey. The default is the experiment's.
        diameter : float, optional
            The lesion's, in pixels, for channels whose width depends on it.
        region_mean : {"ignored", "seen"}
            Whether the observer sees each region's mean, which people do not.
        """
        if (noise is None) == (absent is None) or (
            noise is not None and (display or present is not None)
        ):
            raise InputError(
                "give either noise, or absent images with any present ones and display"
            )
        if noise is not None and not hasattr(noise, "sample"):
            raise InputTypeError("noise must be a background; give images as absent")
        known = known_signal(signal)
        target = Target(known.shape, known, diameter, background=noise)
        observer = with_internal_noise(build_observer(self._observer, target), None)
        scores = None
        if absent is None:
            response = LinearModel(observer, target, region_mean).response(Generated(noise))
            change, sd = response.mean, math.sqrt(response.external)
        else:
            cases = Cases.from_arrays(absent, present)
            cases.require_sound()
            plain_target(cases, known)
            scores = noiseless_scores(observer, Task(cases, target, None, region_mean), [display])
            change, sd = (
                float(scores.present.mean() - scores.absent.mean()),
                math.sqrt(scores.external[0]),
            )
        if not (change > 0 and sd > 0):
            raise InputError("the observer does not see the signal in this condition")
        per_grey = seen_per_grey(display) if display else self._model.gain
        if gain is not None and not display:
            per_grey = check.positive("gain", gain)
        totals = self._totals(sd * self._model.per_grey / per_grey)
        twins = absent is not None and present is None
        return pd.DataFrame(
            keys | _predicted(np.multiply(ratios, sd), change, sd, scores, twins=twins)
            for keys, ratios in totals
        )

    def _totals(self, sd: float) -> list[tuple[Row, Sequence[float]]]:
        """T / σ with its limits, for each reader and then for people at large."""
        rows: list[tuple[Row, Sequence[float]]] = []
        for row, fit in zip(self._rows, self._fits.values(), strict=True):
            keys = {key: row[key] for key in ("reader", "simulated", "status")}
            total = np.hypot(fit.total(sd), sd * fit.twins) / sd
            rows.append((keys, [math.nan] * 3 if row["status"] in _WITHHELD else total.tolist()))
        simulated = all(keys["simulated"] for keys, _ in rows)
        logs = np.log(
            [own[0] for keys, own in rows if keys["simulated"] == simulated and own[0] > 0]
        )
        if (count := len(logs)) > 1:
            mean, error = math.exp(logs.mean()), StandardError.of_mean(logs).size
            for name, factor in (("the mean reader", 1), ("a new reader", math.sqrt(count + 1))):
                limits = StandardError(factor * error, count - 1).about_log(mean, self._confidence)
                rows.append(
                    ({"reader": name, "simulated": simulated, "status": "ok"}, [mean, *limits])
                )
        return rows

    def _reader(self, name: str | None) -> tuple[Who, Row]:
        """A person comes before a simulated reader of the same name."""
        named = [row for row in self._rows if name in (None, row["reader"])]
        if not named or (name is None and len(named) > 1):
            raise InputError(f"reader is {name!r}; {suggestion(str(name), self.table['reader'])}")
        return (named[0]["simulated"], named[0]["reader"]), named[0]


def _predicted(totals: Any, change: float, sd: float, scores: Scores | None, *, twins: bool) -> Row:
    """From T and its limits. A reader who beats the model has its d_a, scaled by σ / T."""

    def area(total: float) -> float:
        if scores is None or not math.isfinite(total):
            return binormal_area(change / total)
        internal = np.array([max(0.0, total**2 - sd**2)])
        (own,) = noisy_area(scores.present, scores.absent, internal, twins=twins)
        return binormal_area(float(roc.d_a_from_area(own)) * max(1, sd / total))

    total, low, high = map(float, totals)
    thresholds = (CRITERION * each / change for each in (total, low, high))
    row = dict(zip(("threshold", "low", "high"), thresholds, strict=True))
    return row | {"area": area(total), "area_low": area(high), "area_high": area(low)}
