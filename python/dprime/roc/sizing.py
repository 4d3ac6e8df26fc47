"""The readers and cases that a study needs, from a pilot (after Hillis and Berbaum)."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import nctdtr, stdtrit

from dprime._support import arguments as check
from dprime.errors import InputError
from dprime.roc.components import Components
from dprime.roc.multireader import Mrmc

if TYPE_CHECKING:
    import pandas as pd

_READERS = (3, 4, 5, 6, 8, 10, 12, 15, 20, 30)
_CASES = range(20, 100_001)


def study_size(
    pilot: Mrmc,
    difference: float,
    *,
    power: float = 0.8,
    margin: float = 0,
    readers: Iterable[int] | None = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """Finds the readers and cases that a study needs, from a pilot (after Hillis and Berbaum).

    The study is taken to have the pilot's design and its share of present cases.

    Parameters
    ----------
    pilot : Mrmc
        The result of `mrmc` for the pilot.
    difference : float
        The true gain over the reference to suppose, in the pilot's figure of merit.
    power : float
        The wanted probability of a verdict.
    margin : float
        With a margin, the verdict is non-inferiority.
    readers : iterable of int, optional
        The numbers of readers to plan for. The default has ten numbers from 3 to 30.
    confidence : float
        The confidence of the intervals, between 0 and 1.

    Returns
    -------
    DataFrame
        For each number of `readers`, the fewest `cases`. They are NaN where the readers vary so
        much that no number is enough.

    Examples
    --------
    >>> import numpy as np
    >>> import dprime as dp
    >>> modality, reader, case = np.indices((2, 4, 80)).reshape(3, -1)
    >>> rating = case % 2 + dp.noise.white(1, (8, 80), seed=1).ravel()
    >>> table = dict(modality=modality, reader=reader, case=case, truth=case % 2, rating=rating)
    >>> dp.roc.study_size(dp.roc.mrmc(table), 0.1, readers=[6, 10])["readers"].tolist()
    [6, 10]
    """
    import pandas as pd

    effect = check.number("difference", difference, least=-1, most=1) + check.number(
        "margin", margin, least=0
    )
    effect, wanted = effect if margin else abs(effect), check.fraction("power", power)
    if effect <= 0:
        raise InputError(
            f"a difference of {difference:g} at a margin of {margin:g} gives no verdict"
        )
    pairs = {pair: each for pair, each in pilot.components.items() if pair[0] == 0}
    if not pairs or pilot.note or not all(each.variance for each in pairs.values()):
        raise InputError(
            f"the pilot's status is {pilot.status!r}, so it gives no variance to plan by"
        )
    if any(each.panels_df for each in pairs.values()):
        raise InputError("a study is sized from a pilot in which the same readers read both ways")
    table = pilot.layout.table
    cases, present = (len(np.unique(table.case[rows])) for rows in (slice(None), table.truth))
    alpha, rows = (1 - check.fraction("confidence", confidence)) / len(pairs), []
    for (_, second), own in pairs.items():
        counts = [1] if own.readers == 1 else _READERS if readers is None else readers
        for count in (check.integer("readers", each, least=min(2, own.readers)) for each in counts):
            at = functools.partial(_power, own, count, effect, alpha, cases)
            place = bisect.bisect_left(_CASES, wanted, key=at)
            needed = _CASES[place] if place < len(_CASES) else math.nan
            rows.append(
                {"modality": table.modalities[second], "readers": count, "cases": float(needed)}
                | {"present": math.nan if table.trials else np.ceil(needed * present / cases)}
                | {"power": at(_CASES[min(place, len(_CASES) - 1)])}
            )
    return pd.DataFrame(rows)


def _power(
    pilot: Components, readers: int, effect: float, alpha: float, had: int, cases: int
) -> float:
    shared, scale = max(0.0, pilot.shared), had / cases
    unshared = pilot.own - shared
    # What the cases do not explain of the readers' spread stays, however many cases there are.
    spread = max(0.0, pilot.spread - unshared) + scale * unshared
    planned = Components(effect, readers, spread, scale * pilot.own, scale * shared)
    df = min(planned.df, 1e6)
    missed = float(nctdtr(df, effect / planned.se, stdtrit(df, 1 - alpha / 2)))
    return 1 - float(np.nan_to_num(missed))  # SciPy gives NaN far out in the tail
