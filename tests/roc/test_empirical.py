import numpy as np
import pytest
from scipy.stats import norm, rankdata

import dprime as dp
from support import reference_area

pytestmark = pytest.mark.kernels

KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "ratings": lambda rng, n: rng.integers(1, 7, n),
    "heavy tails": lambda rng, n: rng.choice([-1, 1], n) * np.exp(rng.uniform(-700, 709, n)),
    "one outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e300),
    "neighbouring floats": lambda rng, n: 1 + rng.integers(0, 50, n) * 2.0**-52,
    "subnormal and both zeros": lambda rng, n: (
        rng.integers(0, 9, n) * 5e-324 * rng.choice([-1, 1], n)
    ),
    "mostly tied": lambda rng, n: np.maximum(rng.normal(size=n), 1),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "m"), [(1, 1), (62, 66), (3, 9000), (700, 900), (60_000, 50_000)])
def test_area_and_placements_match_midranks(rng, kind, n, m):
    x, y = KINDS[kind](rng, n), KINDS[kind](rng, m)
    ranks = rankdata(np.concatenate([x, y]))
    of_x, of_y = (ranks[:n] - rankdata(x)) / m, 1 - (ranks[n:] - rankdata(y)) / n
    for threads in (1, 3):
        assert dp.roc.area(present=x, absent=y, threads=threads) == pytest.approx(
            of_x.mean(), abs=1e-13
        )
        found = dp.roc.placements(present=x, absent=y, threads=threads)
        np.testing.assert_allclose(np.concatenate(found), np.concatenate([of_x, of_y]), atol=1e-13)


def test_leading_axes_are_a_batch(rng):
    x, y = rng.integers(0, 9, (4, 300, 20)), rng.integers(0, 8, (300, 31))
    np.testing.assert_allclose(dp.roc.area(present=x, absent=y), reference_area(x, y))
    assert type(dp.roc.area(present=x[0, 0], absent=y[0])) is float


@pytest.mark.parametrize(
    ("absent", "present", "area"),
    [
        ([4, 5, 6], [1, 2, 4], 1 / 18),
        ([1, 2, 2], [2, 2, 3], 7 / 9),
        ([1, 1], [np.nextafter(1, 2)] * 2, 1),
        ([1] * 50_000, [1] * 25_000 + [2] * 25_000, 0.75),
        ([1, 3], [2], 0.5),
    ],
)
def test_small_cases_by_hand(absent, present, area):
    assert dp.roc.area(present=present, absent=absent) == pytest.approx(area, abs=1e-15)
    curve = dp.roc.curve(present=present, absent=absent)
    assert np.trapezoid(curve.tpf, curve.fpf) == pytest.approx(area, abs=1e-15)


@pytest.mark.parametrize("function", [dp.roc.area, dp.roc.curve, dp.roc.delong, dp.roc.binormal])
@pytest.mark.parametrize("size", [3, 500])
def test_nan_and_an_empty_class_are_errors(function, size):
    with pytest.raises(ValueError, match="absent has NaN at index 1"):
        function(present=np.arange(size), absent=[1, np.nan, *range(size)])
    with pytest.raises(ValueError, match="present is empty"):
        function(present=[], absent=[1, 2])


@pytest.mark.parametrize("alternatives", [3, 4, 16, 1000])
def test_the_d_prime_of_a_choice_among_several(alternatives):
    proportions = np.array([1e-9, 1 / alternatives, 0.5, 0.92, 1 - 1e-9])
    found = dp.roc.d_prime_from_proportion_correct(proportions, alternatives)
    scores = np.linspace(-20, 25, 9001)
    densities = norm.pdf(scores - found[:, None]) * norm.cdf(scores) ** (alternatives - 1)
    np.testing.assert_allclose(np.trapezoid(densities, scores), proportions, rtol=1e-9)


def test_conversions():
    assert dp.roc.proportion_correct(2) == pytest.approx(0.92135, abs=1e-5)
    assert dp.roc.d_prime_from_proportion_correct(dp.roc.area_from_d_a([0.3, -1])) == pytest.approx(
        [0.3, -1]
    )
    assert dp.roc.d_a_from_area(1) == np.inf
    with pytest.raises(ValueError, match="from 0 to 1"):
        dp.roc.d_a_from_area(92)
