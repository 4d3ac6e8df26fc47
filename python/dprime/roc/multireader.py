"""The multi-reader, multi-case comparison of modalities, for whatever design the table has."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from dprime._statistics.verdicts import verdict
from dprime._support import arguments as check
from dprime.roc.components import Components
from dprime.roc.design import Design, with_algorithm
from dprime.roc.direction import reversal, turned
from dprime.roc.endpoints import AREAS, Endpoint, Figures, figures, scored
from dprime.roc.localization import limits, wilson
from dprime.roc.table import Table
from dprime.roc.variance import area_interval

if TYPE_CHECKING:
    import pandas as pd

Pairs = dict[tuple[int, int], Components]


@dataclass(frozen=True, eq=False)
class Mrmc:
    """A multi-reader comparison of modalities, as `mrmc` returns it.

    Attributes
    ----------
    modalities : DataFrame
        Each modality's mean figure of merit, with its limits.
    differences : DataFrame
        A row for each pair, with `first`, `second`, `difference` (the second less the first), `se`,
        `df`, `low`, `high` and `p`. A pair with the reference has a `verdict`, from `verdict_low`
        and `verdict_high`, which allow for the number of such pairs.
    areas : DataFrame
        Each figure of merit, whatever the endpoint, with a row for each modality and a column for
        each reader.
    f, df, p : float
        The test that all the modalities are alike, on (modalities - 1, `df`) degrees of freedom.
    status : str
        It is "ok", "no variance" or "reversed". With "one modality" or "partly paired" there is no
        overall test.
    endpoint : str
        The figure of merit.
    note : str or None
        Says whose ratings are reversed.
    design : str
        The design that was found, in words.
    """

    f: float
    df: float
    p: float
    areas: pd.DataFrame
    differences: pd.DataFrame
    status: str
    modalities: pd.DataFrame
    endpoint: Endpoint
    note: str | None
    layout: Design = field(repr=False)
    components: Pairs = field(repr=False)

    @property
    def design(self) -> str:
        """The design that was found, in words."""
        return str(self.layout)


def mrmc(
    table: Any,
    margin: float | None = None,
    *,
    endpoint: Endpoint | None = None,
    threshold: float | None = None,
    reference: Any = None,
    algorithm: Any = None,
    reverse: bool | Sequence[Any] = False,
    covariance: Literal["jackknife", "delong"] = "jackknife",
    confidence: float = 0.95,
    threads: int | None = None,
) -> Mrmc:
    """Compares modalities over random readers and cases, by Obuchowski and Rockette's method.

    The design is found from the table, and readings may be missing. A pair of modalities is
    compared over the readers who read both, unless each has readers of its own. With one reader,
    only the cases are random.

    Parameters
    ----------
    table : DataFrame or dict
        A row for each reading, with the columns reader, modality, case, truth and rating, and
        perhaps cluster or located. A column correct can take the place of truth and rating.
    margin : float, optional
        The loss that still counts as non-inferior.
    endpoint : str, optional
        The figure of merit: "area", "lroc_area", "sensitivity", "specificity" or
        "proportion_correct". The default is the area, or the LROC area if there is a column
        located.
    threshold : float, optional
        The lowest rating that is a positive call, for the endpoints that count calls.
    reference : str or int, optional
        The modality to compare against. The default is the first in natural order.
    algorithm : str or int, optional
        A reader that is an algorithm, and is to be compared with the others.
    reverse : bool or sequence
        Says that low ratings mean present, for all the readers or for those listed.
    covariance : {"jackknife", "delong"}
        How the covariances are estimated. DeLong's do not allow for clusters.
    confidence : float
        The confidence of the intervals, between 0 and 1.
    threads : int, optional
        The number of threads. The default is all the cores that the process may use.

    Returns
    -------
    Mrmc
        The tables `modalities` and `differences`, and the overall test.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> modality, reader, case = np.indices((2, 4, 80)).reshape(3, -1)
    >>> rating = (1 + modality) * (case % 2) + dp.noise.white(1, (8, 80), seed=1).ravel()
    >>> table = dict(modality=modality, reader=reader, case=case, truth=case % 2, rating=rating)
    >>> dp.roc.mrmc(table).differences["verdict"].tolist()
    ['superior']
    """
    import pandas as pd  # the rest of the ROC statistics does without it

    check.choice("covariance", covariance, ("jackknife", "delong"))
    check.fraction("confidence", confidence)
    allowed = 0.0 if margin is None else check.number("margin", margin, least=0, most=1)
    found = turned(Table.of(table), reverse)
    found = found if algorithm is None else with_algorithm(found, algorithm)
    design = Design.of(
        found := found if reference is None else found.with_first(reference), algorithm
    )
    usual: Endpoint = "area" if found.located is None else "lroc_area"
    measure = endpoint or ("proportion_correct" if found.trials else usual)
    least = -threshold if reverse is True and threshold is not None else threshold
    delong = covariance == "delong"

    def figures_of(own: Table) -> list[Figures]:
        return figures(scored(own, measure, least), measure in AREAS, delong, threads)

    single = figures_of(found)
    paired = figures_of(design.paired()) if design.algorithms else single
    places = itertools.combinations(range(len(paired)), 2)
    pairs = {(a, b): Components.between(paired[b], paired[a], delong) for a, b in places}
    overall = _overall(pairs, design)
    means = [Components.of(each, delong) for each in single]
    note = reversal(found)
    rows = _differences(pairs, means, allowed, confidence)
    differences = pd.DataFrame(
        {"first": found.modalities[a], "second": found.modalities[b]} | row
        for (a, b), row in zip(pairs, rows, strict=True)
    )
    if note and pairs:
        differences = differences.assign(verdict="withheld", status="reversed")
    return Mrmc(
        f=overall.f,
        df=overall.df,
        p=overall.p,
        areas=pd.DataFrame([each.values for each in single], found.modalities, found.readers),
        differences=differences,
        status="reversed" if note else overall.status,
        modalities=pd.DataFrame(
            {"modality": name} | _modality(measure, mean, own, confidence)
            for name, mean, own in zip(found.modalities, means, single, strict=True)
        ),
        endpoint=measure,
        note=note,
        layout=design,
        components=pairs,
    )


@dataclass(frozen=True)
class _Overall:
    status: str
    f: float = math.nan
    df: float = math.nan
    p: float = math.nan


def _overall(pairs: Pairs, design: Design) -> _Overall:
    """The analysis of variance, whose terms are the means of the pairs' own."""
    if not pairs:
        return _Overall("one modality")
    if len(pairs) > 1 and (design.algorithms or design.skipped or not design.shares_cases):
        return _Overall("partly paired")
    means, readers, *terms = np.transpose([*pairs.values()])
    error = Components(
        float(np.abs(means).max()), int(readers[0]), *np.mean(terms, axis=1).tolist()
    )
    if not error.variance:
        return _Overall("no variance", p=error.p())
    freedom = len(design.table.modalities) - 1
    f, df = float(np.mean(means**2)) / error.variance, freedom * error.df
    p = chdtrc(freedom, freedom * f) if df == math.inf else fdtrc(freedom, df, f)
    return _Overall("ok", f, df, float(p))


def _differences(
    pairs: Pairs, means: Sequence[Components], margin: float, confidence: float
) -> Iterator[dict[str, Any]]:
    joint = 1 - (1 - confidence) / max(1, len(means) - 1)
    for (first, _), pair in pairs.items():
        plain, wide = (np.clip(pair.limits(level), -1, 1).tolist() for level in (confidence, joint))
        if not pair.variance and pair.p() == 1 and means[first].own > 0:
            plain = wide = [0.0, 0.0]  # they differ in no case, although the cases do differ
        row = {"difference": pair.mean, "se": pair.se, "df": pair.df}
        row |= {"low": plain[0], "high": plain[1], "p": pair.p()}
        row |= {"verdict_low": wide[0], "verdict_high": wide[1]}
        if first:
            unjudged = {"verdict": "withheld", "status": "not the reference"}
            yield row | dict.fromkeys(("verdict_low", "verdict_high"), math.nan) | unjudged
        elif pair.variance:
            yield row | {"verdict": verdict(wide[0], wide[1], margin), "status": "ok"}
        else:
            yield row | {"verdict": "inconclusive", "status": "no variance"}


def _modality(endpoint: str, mean: Components, own: Figures, confidence: float) -> dict[str, Any]:
    low, high = np.clip(mean.limits(confidence), 0, 1).tolist()
    if endpoint == "lroc_area" and (mean.readers == 1 or not mean.variance):
        low, high = limits(mean.mean, mean.se, own.sizes[0], confidence)
    elif not mean.variance and endpoint != "area":  # Wilson's limits, which a figure of 1 has too
        low, high = wilson(mean.mean, int(own.units.sum()), confidence)
    elif mean.readers == 1 or not mean.variance:
        found = area_interval(mean.mean, mean.se, *own.sizes, confidence)
        low, high = found.low, found.high
    return {
        endpoint: mean.mean,
        "se": mean.se,
        "df": mean.df,
        "low": low,
        "high": high,
        "readers": mean.readers,
    }
