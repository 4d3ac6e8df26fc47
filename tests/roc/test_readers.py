import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.roc.variance import covariance
from support import reference_area


def as_table(ratings, truth):
    modality, reader, case = np.indices(ratings.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "reader": reader,
            "modality": modality,
            "case": case,
            "truth": truth[case],
            "rating": ratings.ravel(),
        }
    )


def roe_metz(rng, readers, cases, shift=0.0):
    truth = np.arange(2 * cases) % 2
    ratings = (1.5 + shift * np.arange(2)[:, None, None]) * truth
    for shape, variance in [((1, readers, 2), 0.03), ((2, readers, 2), 0.03)]:
        ratings = ratings + rng.normal(0, variance**0.5, shape)[:, :, truth]
    for shape, variance in [((1, 1), 0.3), ((2, 1), 0.3), ((1, readers), 0.2), ((2, readers), 0.2)]:
        ratings = ratings + rng.normal(0, variance**0.5, (*shape, 2 * cases))
    return as_table(ratings, truth)


def test_van_dyke(data):
    table = pd.read_csv(data / "ratings/vandyke.csv")
    for rows in (table, table.sample(frac=1, random_state=1)):
        found = dp.roc.mrmc(rows)
        assert found.areas.mean(axis=1).tolist() == pytest.approx([0.897037, 0.940837], abs=1e-6)
        assert (round(found.f, 2), round(found.df, 2), round(found.p, 4)) == (4.46, 15.26, 0.0517)
        assert found.differences.loc[0, ["low", "high"]].tolist() == pytest.approx(
            [-0.00036, 0.08796], abs=1e-5
        )
    delong = dp.roc.mrmc(table, covariance="delong")
    assert (delong.f, delong.df, delong.p) == pytest.approx(
        (4.484854, 15.06611, 0.051233), abs=1e-5
    )
    verdicts = [dp.roc.mrmc(table, margin).differences.loc[0, "verdict"] for margin in (None, 0.01)]
    assert verdicts == ["inconclusive", "non-inferior"]
    readings = dp.roc.Readings.from_table(table)
    assert dp.roc.panel(
        present=readings.present[1], absent=readings.absent[1]
    ).readers.left_out == (3,)


def test_a_negative_covariance_difference_is_truncated(data):
    found = dp.roc.mrmc(pd.read_csv(data / "ratings/franken.csv"))
    steps = found.areas.diff().iloc[1]
    assert (found.df, found.f) == pytest.approx((3, steps.mean() ** 2 / steps.sem() ** 2))


def test_three_modalities(data):
    found = dp.roc.mrmc(pd.read_csv(data / "ratings/asah.csv"), covariance="delong")
    assert len(found.differences) == 3
    assert found.areas.loc["wfns", 1] == pytest.approx(0.8237, abs=1e-4)


def test_one_reader_is_the_paired_delong_test(rng):
    table = roe_metz(rng, 1, 40, shift=0.5)
    readings = dp.roc.Readings.from_table(table)
    paired = dp.roc.delong_paired(present=readings.present[:, 0], absent=readings.absent[:, 0])
    found = dp.roc.mrmc(table.drop(columns="reader"), covariance="delong")
    assert (found.f, found.df, found.p) == pytest.approx((paired.z**2, np.inf, paired.p))
    assert found.differences.loc[0, ["low", "high"]].tolist() == pytest.approx(
        [paired.low, paired.high]
    )


def test_the_jackknife_equals_leaving_each_case_out(rng):
    x, y = rng.integers(1, 6, (3, 7)), rng.integers(0, 5, (3, 10))
    areas = [reference_area(np.delete(x, i, 1), y) for i in range(7)]
    areas += [reference_area(x, np.delete(y, i, 1)) for i in range(10)]
    found = covariance(*dp.roc.placements(present=x, absent=y), "jackknife")
    np.testing.assert_allclose(found, 16 * np.cov(np.transpose(areas), ddof=0))


@pytest.mark.long
@pytest.mark.parametrize("readers", [1, 5])
def test_a_true_null_is_rejected_at_most_seven_times_in_a_hundred(rng, readers):
    def table():
        if readers > 1:
            return roe_metz(rng, readers, 50)
        truth = np.arange(100) % 2  # one reader is fixed, and so must be alike in both modalities
        return as_table(truth + rng.normal(size=100) + rng.normal(size=(2, 1, 100)), truth)

    assert 0.03 <= np.mean([dp.roc.mrmc(table()).p < 0.05 for _ in range(2000)]) <= 0.07


def test_identical_modalities_have_no_test(rng):
    truth = np.arange(20) % 2
    found = dp.roc.mrmc(as_table(np.tile(rng.normal(size=(3, 20)), (2, 1, 1)), truth))
    assert (found.status, np.isnan(found.p), found.differences.loc[0, "difference"]) == (
        "no variance",
        True,
        0,
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: pd.concat([t, t.loc[[7]]], ignore_index=True), "rows 7 and 40 are duplicates"),
        (lambda t: t.drop(index=33), "case 3 by reader 1 in modality 1 is missing"),
        (lambda t: t.drop(index=39), "case 9 by reader 1 in modality 1 is missing"),
        (
            lambda t: t.assign(truth=t["truth"].mask(t.index == 14, 1)),
            "case 4 has one truth in row 14",
        ),
        (lambda t: t.assign(reader=t["reader"].mask(t.index == 3, 11)), "Is 11 in row 3 misspelt"),
        (lambda t: t.assign(truth=1), "from case 0 on, is present"),
        (lambda t: t.assign(rating=t["rating"].mask(t.index == 5)), "row 5 .*rating is nan"),
        (lambda t: t.assign(truth=t["truth"] + 1), "row 1: truth is 2"),
        (lambda t: t.drop(columns="case"), "no column 'case'"),
    ],
)
def test_bad_tables_name_the_row_or_case(rng, spoil, message):
    with pytest.raises(ValueError, match=message):
        dp.roc.mrmc(spoil(roe_metz(rng, 2, 5)))


def test_a_panel_averages_its_fits_and_gains_from_consensus(rng):
    x, y = (rng.normal(mean, 1, 4000) + rng.normal(0, 0.7, (4, 4000)) for mean in (2, 0))
    found = dp.roc.panel(present=np.rint(x), absent=np.rint(y))
    d_a, slopes = np.transpose([(fit.d_a, fit.b) for fit in found.fits])
    assert (found.readers.d_a, found.readers.d_a_se) == pytest.approx(
        (d_a.mean(), d_a.std(ddof=1) / 2)
    )
    assert found.readers.slope == pytest.approx(slopes.prod() ** 0.25)
    # The second of four normals has variance 0.3605.
    assert found.gain == pytest.approx(2 / np.sqrt(1 + 0.49 * 0.3605) - 2 / np.sqrt(1.49), abs=0.03)
