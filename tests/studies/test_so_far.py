"""The analysis of an experiment claims no more than its trials show."""

import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.experiments.forced_choice import ForcedChoiceDesign
from dprime.studies.rating.study import against_model
from support import SMALL_FORCED_CHOICE, SMALL_RATING, correlated, simulated_chooser, sit

pytestmark = pytest.mark.usefixtures("undrawn")


def forced_choice(trials):
    procedure = {"trials": trials, "practice_blocks": 0, "data_blocks": 1}
    return SMALL_FORCED_CHOICE | {"seed": 1, "fit": "likelihood", "procedure": procedure}


def read(spec, name, out, rng, factor, count=10**6):
    sitting = dp.Sitting(spec, name, out)
    unit = sitting.design.unit
    sit(sitting, simulated_chooser(rng, lambda shown: factor * unit(0, shown["diameter"])), count)


def test_an_efficiency_needs_enough_trials_and_has_an_interval(tmp_path, rng):
    read(spec := forced_choice(100), "A", tmp_path, rng, 1.5, 14)
    assert "No condition has enough data" in dp.run(spec, out=tmp_path).summary[0]
    read(spec, "A", tmp_path, rng, 1.5)
    result = dp.run(spec, out=tmp_path)
    (row,) = result.tables["progress"].to_dict("records")
    assert row["efficiency_low"] < 1 / 2.25 < row["efficiency_high"]
    assert f"({row['efficiency_low']:.0%} to {row['efficiency_high']:.0%})" in result.summary[0]


@pytest.mark.long
def test_the_mean_efficiency_covers_the_truth():
    readers = [{"name": str(n), "preset": "burgess-judy", "induced_noise": 1} for n in range(100)]
    tables = [
        dp.run(forced_choice(100) | {"seed": seed, "simulated": readers, "fit": "free"}).tables
        for seed in range(3)
    ]
    rows = pd.concat([each["progress"] for each in tables])
    assert (
        0.92 <= ((rows["efficiency_low"] < 0.5) & (rows["efficiency_high"] > 0.5)).mean() <= 0.995
    )


def test_the_pool_has_the_same_people_at_every_diameter(tmp_path, rng):
    spec = forced_choice(100)
    design = ForcedChoiceDesign(dp.load_spec(spec))
    names = {design.order(name)[0]: name for name in "ABCDEFGH"}
    for first, factor in ((0, 1.2), (1, 2)):  # each has met only the other's second diameter
        read(spec, names[first], tmp_path, rng, factor, 140)
    tables = dp.run(spec, out=tmp_path).tables
    assert not tables["thresholds"]["pooled"].any()
    for first, factor in ((0, 1.2), (1, 2)):
        read(spec, names[first], tmp_path, rng, factor)
    read(spec, "passer-by", tmp_path, rng, 3, 60)
    tables = dp.run(spec, out=tmp_path).tables
    assert tables["thresholds"].query("pooled")["trials"].tolist() == [200, 200]
    (pooled,) = tables["slopes"].query("pooled").to_dict("records")
    assert pooled["low"] < 0.5 < pooled["high"]


@pytest.mark.parametrize("runs", [60, pytest.param(600, marks=pytest.mark.long)])
def test_the_hotelling_threshold_from_16_backgrounds_is_unbiased_and_has_an_interval(rng, runs):
    signal = dp.signals.nodule(32, 12)
    channels = dp.channels.laguerre_gauss(32, 0.8 * 6, 6).reshape(6, -1)
    channels = channels - channels.mean(axis=1, keepdims=True)
    responses = channels @ signal.ravel()
    truth = 2 / np.sqrt(responses @ np.linalg.solve(channels @ channels.T, responses))
    found = []
    for _ in range(runs):
        keys = {"backgrounds": {"path": rng.normal(size=(16, 32, 32))}, "signal": {"diameters": 12}}
        design = ForcedChoiceDesign(dp.load_spec({"kind": "forced-choice", "seed": 1} | keys))
        found.append(design.hotelling(0, 12))
    estimate, low, high = np.transpose([(each.threshold, each.low, each.high) for each in found])
    assert np.median(estimate) == pytest.approx(truth, rel=0.8 / runs**0.5)
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=0.6 / runs**0.5)


def test_raters_are_compared_with_the_model_in_words(tmp_path, rng):
    spec = dp.load_spec(
        SMALL_RATING, {"seed": 1, "simulation.present": 30, "simulation.absent": 30}
    )
    sit(dp.Sitting(spec, "guesser", tmp_path), lambda stimulus: int(rng.integers(1, 7)), 70)
    sit(dp.Sitting(spec, "starter", tmp_path), lambda stimulus: 1, 3)
    result = dp.run(spec, out=tmp_path)
    assert result.summary[0].startswith(
        "guesser does worse than the cross-correlator: over 1 finished set"
    )
    assert (
        result.summary[1]
        == "starter has answered 3 of 120 trials, and has not finished a data set yet."
    )
    (own,) = result.tables["readers"].merge(result.tables["model"], on="level").to_dict("records")
    assert result.tables["progress"]["difference"][0] == pytest.approx(
        own["area_x"] - own["area_y"]
    )


@pytest.mark.long
def test_a_raters_difference_from_the_model_covers_the_truth(rng):
    truth, covered = np.arange(128) < 62, []
    expected = dp.roc.area_from_d_a(2 / 3**0.5) - dp.roc.area_from_d_a(2)
    for _ in range(1000):
        scores = 2 * truth + rng.normal(size=128)  # which every level shares
        sets = [
            pd.DataFrame({"level": level, "case": range(128), "truth": truth.astype(int)}).assign(
                response=scores + rng.normal(0, 2**0.5, 128), filter="a", practice=False
            )
            for level in range(3)
        ]
        model = {("a", level): (scores[truth], scores[~truth]) for level in range(3)}
        row = against_model(pd.concat(sets), model, 0.95)
        covered.append(row["low"] < expected < row["high"])
    assert 0.93 <= np.mean(covered) <= 0.98


def test_backgrounds_that_are_too_alike_for_the_model_still_give_a_threshold(tmp_path, rng):
    backgrounds = {"path": correlated(rng, 16, (32, 32), 0.97)}
    spec = forced_choice(60) | {"backgrounds": backgrounds, "signal": {"diameters": 8}}
    read(spec, "A", tmp_path, rng, 1.5)
    result = dp.run(spec, out=tmp_path)
    assert result.tables["thresholds"][["threshold", "hotelling"]].isna().to_numpy().tolist() == [
        [False, True]
    ]
    assert "too alike" in result.summary[1]
