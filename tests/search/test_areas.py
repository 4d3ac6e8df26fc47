"""The LROC and EFROC areas, against closed forms for M independent places."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import dprime as dp

#: d', M, and then the fraction located and the LROC, ROC and EFROC areas.
CLOSED_FORMS = [
    (2, 4, 0.822793, 0.710998, 0.834856, 0.799386),
    (3, 100, 0.677857, 0.596076, 0.797023, 0.677236),
]


def efroc_area(d_prime, places):
    def worth(t):
        return stats.norm.pdf(t - d_prime) * np.exp(-places * stats.norm.sf(t))

    return integrate.quad(worth, -10, 15)[0]


def areas(absent, present, signals=1):
    """The first scores of each present image are at its signals."""
    lroc = dp.roc.lroc(
        present=present.max(axis=1), absent=absent.max(axis=1), located=present.argmax(axis=1) == 0
    )
    return lroc, dp.roc.efroc(present=present[:, :signals], absent=absent)


@pytest.mark.parametrize(("d_prime", "places", "located", "lroc", "roc", "efroc"), CLOSED_FORMS)
def test_the_closed_forms_hold_for_a_search_of_independent_pixels(
    rng, d_prime, places, located, lroc, roc, efroc
):
    found = [dp.roc.proportion_correct(d_prime, n) for n in (places, 2 * places)]
    assert [*found, efroc_area(d_prime, places)] == pytest.approx([located, lroc, efroc], abs=1e-6)
    assert 1 - (2 - 1 / places) * (1 - roc) == pytest.approx(lroc, abs=2e-6)

    # Every other pixel is a place, so that each one is a local maximum.
    side, count = 2 * round(places**0.5), 6000
    absent, present = rng.normal(size=(2, count, side, side))
    mask = np.zeros((side, side), bool)
    mask[::2, ::2] = True
    at = 2 * rng.integers(side // 2, size=(count, 2))
    present[range(count), *at.T] += d_prime
    keys = {"signal": [[1]], "absent": absent, "present": present, "locations": at, "mask": mask}
    one, many = (
        dp.search(dp.NPW(), endpoint=e, region_mean="seen", **keys) for e in ("lroc", "efroc")
    )
    plain = dp.roc.area(present=one.present_scores, absent=one.absent_scores)
    assert [one.located, one.area, plain, many.area] == pytest.approx(
        [located, lroc, roc, efroc], abs=0.018
    )
    assert one.curve.tpf[-1] == one.located
    for each in (one, many):
        assert np.trapezoid(each.curve.tpf, each.curve.fpf) == pytest.approx(each.area, abs=1e-3)


def test_the_efroc_variance_of_a_worked_example():
    found = dp.roc.efroc(present=[[2.5], [4], [1.5]], absent=[[1, 3], [2]])
    assert [found.area, found.se**2] == pytest.approx([0.658137, 0.044183], abs=1e-6)
    missed = dp.roc.efroc(present=[[2.5, -np.inf], [4], [1.5]], absent=[[1, 3], [2]])
    assert missed.area == pytest.approx(0.658137 * 3 / 4, abs=1e-6)


def test_readers_marks_match_rjafroc(data, tmp_path):
    path, expected = (
        data / "ratings/lroc_ratings.csv",
        {1: (0.628125, 0.050723), 2: (0.736667, 0.043692)},
    )
    table = pd.read_csv(path)
    for reader, values in expected.items():
        absent, present = (table.query(f"reader == {reader} and truth == {t}") for t in (0, 1))
        found = dp.roc.lroc(
            present=present["rating"], absent=absent["rating"], located=present["located"]
        )
        assert (found.area, found.se) == pytest.approx(values, abs=1e-6)
    two = table[table["reader"] < 3].rename(columns={"reader": "modality"})
    (row,) = dp.roc.mrmc(two, covariance="delong").differences.to_dict("records")
    assert (row["difference"], row["se"]) == pytest.approx(
        (0.736667 - 0.628125, 0.054070), abs=1e-6
    )

    result = dp.run({"kind": "roc", "ratings": path, "algorithm": 1})
    own = result.tables["readers"].set_index("reader").loc["2"]
    assert (own["lroc_area"], own["se"]) == pytest.approx(expected[2], abs=1e-6)
    assert "the mean LROC area differs" in result.summary[0]
    plain = dp.run({"kind": "roc", "ratings": path, "endpoint": "area"}).tables["modalities"]
    assert plain["area"].item() > result.tables["modalities"]["lroc_area"].max()


@pytest.mark.long
@pytest.mark.parametrize("count", [20, 50])
@pytest.mark.parametrize("d_prime", [2, 3, 4, 4.5])
def test_the_intervals_cover(rng, count, d_prime):
    truths = dp.roc.proportion_correct(d_prime, 200), *[efroc_area(d_prime, 100)] * 2
    covered = []
    for _ in range(3000):
        absent, present = rng.normal(size=(2, count, 100))
        one = areas(absent, present + d_prime * (np.arange(100) < 1))
        _, five = areas(absent, present + d_prime * (np.arange(100) < 5), 5)
        covered.append(
            [
                each.low <= truth <= each.high
                for each, truth in zip((*one, five), truths, strict=True)
            ]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.955] * 3, abs=0.025)
