import numpy as np
import pandas as pd
import pytest

import dprime as dp
from reader_studies import as_table, roe_metz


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
    assert (found.status, found.p == 1, found.differences.loc[0, "difference"]) == (
        "no variance",
        True,
        0,
    )
    x, y = (np.tile(rng.normal(mean, 1, 20), (2, 1)) for mean in (1, 0))
    itself = dp.roc.delong_paired(present=x, absent=y)
    assert (itself.difference, itself.p, itself.low, itself.high) == (0, 1, 0, 0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: pd.concat([t, t.loc[[7]]], ignore_index=True), "rows 7 and 40 are duplicates"),
        (
            lambda t: t.assign(truth=t["truth"].mask(t.index == 14, 1)),
            "case 4 has one truth in row 14",
        ),
        (lambda t: t.assign(reader=t["reader"].mask(t.index == 3, 11)), "is 11 in row 3 misspelt"),
        (lambda t: t.assign(truth=1), "from row 0 on, is present"),
        (
            lambda t: t.assign(rating=t["rating"].mask(t.index == 5, np.inf)),
            "row 5 .*rating is inf",
        ),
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
