import numpy as np
import pytest
from scipy import optimize, stats

import dprime as dp
from dprime.roc.paper_indices import indices_of_batches, summarise


def from_counts(absent, present):
    return {
        "absent": np.repeat(range(len(absent)), absent),
        "present": np.repeat(range(len(present)), present),
    }


def test_delong_by_hand():
    for order in (1, -1):
        found = dp.roc.delong(present=[2, 2, 3][::order], absent=[1, 2, 2][::order])
        assert (found.area, found.se) == pytest.approx((7 / 9, 0.157135), abs=1e-6)
    many = dp.roc.delong(present=[1] * 25_000 + [2] * 25_000, absent=[1] * 50_000)
    assert (many.area, many.se) == pytest.approx((0.75, 0.001118), abs=1e-6)
    single = dp.roc.delong(present=[2], absent=[1, 3])
    assert (single.area, single.status, np.isnan(single.se)) == (0.5, "no variance", True)
    plain = dp.roc.delong(present=[2, 2, 3], absent=[1, 2, 2], method="plain")
    assert (plain.low, plain.high) == pytest.approx((7 / 9 - 1.959964 * 0.157135, 1), abs=1e-5)


def test_an_area_of_one_has_a_score_limit():
    found = dp.roc.delong(present=np.arange(62) + 100, absent=np.arange(66))
    a = found.low
    variance = (a * (1 - a) + 61 * (a / (2 - a) - a * a) + 65 * (2 * a * a / (1 + a) - a * a)) / (
        62 * 66
    )
    assert (found.status, found.high) == ("separated", 1)
    assert (1 - a) / np.sqrt(variance) == pytest.approx(1.959964, rel=1e-5)


def test_hanley_and_mcneil():
    """The ten counts of Radiology 143, 29 (1982)."""
    scores = from_counts([33, 6, 6, 11, 2], [3, 2, 2, 11, 33])
    trapezoid, fit = dp.roc.delong(**scores), dp.roc.binormal(**scores)
    assert (trapezoid.area, trapezoid.se) == pytest.approx((0.8932, 0.0307), abs=5e-5)
    assert (fit.log_likelihood, fit.a, fit.b) == pytest.approx(
        (-123.64855, 1.65678, 0.71300), abs=1e-5
    )


def test_chakrabortys_example():
    fit = dp.roc.binormal(**from_counts([30, 19, 8, 2, 1], [5, 6, 5, 12, 22]))
    assert (fit.a, fit.b) == pytest.approx((1.32045, 0.60749), abs=1e-5)
    assert (fit.area, fit.area_se) == pytest.approx((0.870452, 0.037904), abs=2e-6)


def test_the_fit_its_errors_and_its_goodness_match_a_general_optimiser():
    counts = np.array([[30, 19, 12, 8, 4], [5, 6, 9, 12, 22]])

    def cells(p):
        return np.diff(stats.norm.cdf([p[2:], p[1] * p[2:] - p[0]]), prepend=0, append=1)

    def loss(p):
        return -(counts * np.log(cells(p))).sum()

    best = optimize.minimize(
        loss,
        [1, 1, -0.2, 0.4, 1, 1.6],
        method="Nelder-Mead",
        options={"xatol": 1e-9, "fatol": 1e-13, "maxfev": 20_000, "maxiter": 20_000},
    ).x
    steps = 1e-4 * np.eye(6)
    hessian = [
        [
            (loss(best + a + b) - loss(best + a - b) - loss(best - a + b) + loss(best - a - b))
            / 4e-8
            for a in steps
        ]
        for b in steps
    ]
    fit = dp.roc.binormal(**from_counts(*counts))
    assert (fit.a, fit.b) == pytest.approx(best[:2], abs=1e-5)
    assert (fit.a_se, fit.b_se) == pytest.approx(
        np.sqrt(np.diag(np.linalg.inv(hessian)))[:2], rel=1e-4
    )
    pearson = stats.chisquare(counts, cells(best) * counts.sum(axis=1, keepdims=True), 7, axis=None)
    assert (fit.chi_square, fit.df, fit.p) == pytest.approx(
        (pearson.statistic, 2, pearson.pvalue), rel=1e-4
    )
    assert dp.roc.binormal(**from_counts(*np.insert(counts, [0, 2, 2], 0, axis=1))) == fit


@pytest.mark.parametrize(
    ("absent", "present", "status"),
    [
        ([22, 21, 20, 3, 0, 0], [0, 0, 0, 19, 21, 22], "no interior point"),
        ([20, 22, 21, 3, 0, 0], [2, 0, 0, 18, 21, 21], "b tends to zero"),
        ([21, 21, 20, 0, 0, 4], [0, 0, 2, 21, 21, 18], "b tends to infinity"),
        ([50, 16], [12, 50], "one point"),
        ([5], [5], "no interior point"),
    ],
)
def test_degenerate_tables_are_classified(absent, present, status):
    scores = from_counts(absent, present)
    fit = dp.roc.binormal(**scores)
    assert (fit.status, np.isnan(fit.d_a)) == (status, True)
    assert fit.area == pytest.approx(dp.roc.area(**scores))


def test_the_tables_at_the_edge_of_degeneracy():
    assert dp.roc.binormal(
        **from_counts([22, 21, 20, 3, 0, 0], [0, 0, 0, 19, 21, 22])
    ).area == pytest.approx(0.993035, abs=1e-6)
    fit = dp.roc.binormal(**from_counts([21, 22, 20, 3, 0, 0], [0, 0, 2, 18, 21, 21]))
    assert (fit.a, fit.b) == pytest.approx((3.4953, 0.9519), abs=1e-4)


def six_equal_categories(rng, d_a):
    scores = np.concatenate([rng.normal(d_a, 1, 62), rng.normal(0, 1, 66)])
    ratings = np.ceil(stats.rankdata(scores) * 6 / 128)
    return {"present": ratings[:62], "absent": ratings[62:]}


@pytest.mark.long
@pytest.mark.parametrize(("d_a", "share"), [(3, 0.03), (4, 0.51)])
def test_how_often_tables_are_degenerate(rng, d_a, share):
    statuses = [dp.roc.binormal(**six_equal_categories(rng, d_a)).status for _ in range(1000)]
    assert "not converged" not in statuses
    assert 1 - statuses.count("ok") / 1000 == pytest.approx(
        share, abs=4 * np.sqrt(share * (1 - share) / 1000)
    )


@pytest.mark.long
def test_sparse_tables_always_converge_or_are_classified(rng):
    tables = rng.poisson(rng.choice([0.5, 2, 30], (1500, 2, 5)))
    statuses = {
        dp.roc.binormal(**from_counts(*table)).status for table in tables if table.sum(axis=1).all()
    }
    assert "ok" in statuses
    assert "not converged" not in statuses


def test_continuous_scores_give_back_their_line(rng):
    fit = dp.roc.binormal(
        present=np.exp(rng.normal(1.5 / 0.7, 1 / 0.7, 20_000)),
        absent=np.exp(rng.normal(size=20_000)),
    )
    assert abs(fit.a - 1.5) < 3 * fit.a_se < 0.05
    assert abs(fit.b - 0.7) < 3 * fit.b_se < 0.05


@pytest.mark.long
@pytest.mark.parametrize("d_a", [1, 2])
def test_coverage_at_the_papers_sample_size(rng, d_a):
    held = []
    for _ in range(2000):
        scores = {"present": rng.normal(d_a, 1, 62), "absent": rng.normal(0, 1, 66)}
        area, found = dp.roc.delong(**scores), dp.roc.indices(**scores)
        fits = dp.roc.binormal(**scores), dp.roc.binormal(**six_equal_categories(rng, d_a))
        held.append(
            [
                area.low <= dp.roc.area_from_d_a(d_a) <= area.high,
                *(each.low <= d_a <= each.high for each in (*fits, found.snr_a, found.d_a)),
                found.sd_ratio.low <= 1 <= found.sd_ratio.high,
            ]
        )
    assert np.mean(held, axis=0).tolist() == pytest.approx([0.95] * 6, abs=0.02)


def test_the_plain_interval_covers_less_than_the_logit_one(rng):
    truth, held = dp.roc.area_from_d_a(2), []
    for _ in range(6000):
        scores = {"present": rng.normal(2, 1, 62), "absent": rng.normal(0, 1, 66)}
        found = [dp.roc.delong(**scores, method=method) for method in ("logit", "plain")]
        held.append([each.low <= truth <= each.high for each in found])
    assert np.mean(held, axis=0).tolist() == pytest.approx([0.955, 0.929], abs=0.012)


def test_batches_give_the_indices_of_the_whole(rng):
    x, y = 1e6 + rng.gamma(2, 1, 6000), 1e6 + rng.normal(0, 1, 4500)
    parts = zip(np.split(x, 3), np.split(y, 3), strict=True)
    found = indices_of_batches(np.array([summarise(present=a, absent=b) for a, b in parts]), 0.95)
    whole = dp.roc.indices(present=x, absent=y)
    assert whole.snr_a.value == pytest.approx(
        (x.mean() - y.mean()) / np.sqrt((x.var(ddof=1) + y.var(ddof=1)) / 2)
    )
    assert found.snr_a + found.sd_ratio == pytest.approx(whole.snr_a + whole.sd_ratio)
    assert found.area == pytest.approx(whole.area, abs=2e-4)


def test_indices_name_what_does_not_exist():
    separated = dp.roc.indices(present=[5, 6, 7], absent=[1, 2, 3])
    assert (separated.status, separated.d_a.value) == ("separated", np.inf)
    assert np.isfinite(separated.d_a.low)
    one = dp.roc.indices(present=[0.1, 0.1, 3, 5], absent=[0.1] * 7)
    assert (one.status, np.isnan(one.sd_ratio.value), one.area.value) == (
        "one class constant",
        True,
        0.75,
    )
    both = dp.roc.indices(present=[0.1] * 3, absent=[0.1] * 7)
    assert (both.status, np.isnan(both.snr_a.value), both.d_a.value) == (
        "both classes constant",
        True,
        0,
    )
