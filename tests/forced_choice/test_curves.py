"""Thresholds of forced-choice data from elsewhere."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import dprime as dp
from dprime.forced_choice import fit_threshold
from support import command

LEVELS = np.repeat([2, 5, 10, 20, 40], 200)


def answers(rng, amplitudes=LEVELS, alternatives=2, lapse=0.0, intercept=-0.3, exponent=1):
    """Of an observer with the threshold 10, who picks the greatest of normal responses."""
    responses = rng.normal(size=(len(amplitudes), alternatives))
    responses[:, 0] += intercept + (2 - intercept) * (amplitudes / 10) ** exponent
    responses[rng.random(len(amplitudes)) < lapse, 0] = np.nan
    guesses = rng.random(len(amplitudes)) < 1 / alternatives
    return np.where(np.isnan(responses[:, 0]), guesses, responses.argmax(axis=1) == 0)


def test_the_proportion_correct_with_more_alternatives():
    assert dp.roc.proportion_correct(2.0, alternatives=4) == pytest.approx(0.822793, abs=1e-6)
    assert dp.roc.proportion_correct([3, 0], 100) == pytest.approx([0.677857, 0.01], abs=1e-6)
    found = [dp.roc.d_prime_from_proportion_correct(0.9, count) for count in (2, 4, 8)]
    assert found == pytest.approx([1.81239, 2.45157, 2.86914], abs=1e-5)


@pytest.mark.long
@pytest.mark.parametrize(
    "observer",
    [
        {},
        {"lapse": 0.02},
        {"lapse": 0.02, "alternatives": 4},
        {"intercept": 0, "amplitudes": np.repeat([2, 5, 8, 10, 14], 2000)},
        {"intercept": 0, "exponent": 2, "amplitudes": np.repeat(np.arange(2, 16), 200)},
    ],
    ids=["plain", "lapses", "four alternatives", "proportional", "steep"],
)
def test_the_threshold_and_its_interval_hold(rng, observer):
    amplitudes, count = observer.get("amplitudes", LEVELS), observer.get("alternatives", 2)
    fits = pd.DataFrame(
        vars(fit_threshold(amplitudes, answers(rng, **observer), alternatives=count))
        for _ in range(400)
    )
    covered = np.mean((fits["low"] <= 10) & (fits["high"] >= 10))
    print(fits["threshold"].mean(), covered, np.mean(fits["status"] != "ok"))
    assert fits["threshold"].mean() == pytest.approx(10, rel=0.03)
    assert (0.88 if "lapse" in observer else 0.93) <= covered <= 0.99


def test_there_is_no_threshold_at_chance_or_without_a_fit(rng):
    for options in ({}, {"intercept": -0.3}, {"method": "regression"}):
        found = fit_threshold(LEVELS, np.arange(1000) % 25 < 12, **options)
        assert (found.status, np.isnan(found.threshold), found.high) == ("at chance", True, np.inf)
    assert fit_threshold(LEVELS, np.arange(1000) % 4 == 0, alternatives=4).status == "at chance"
    dipped = answers(rng) & ((LEVELS != 20) | (rng.random(1000) < 0.6))
    found = fit_threshold(LEVELS, dipped)
    assert (found.status, np.isnan(found.threshold)) == ("does not fit", True)


def test_all_correct_gives_an_upper_limit():
    found = fit_threshold([10] * 50, [True] * 50, alternatives=3)
    assert (found.status, found.low, 5 < found.high < 10) == ("all correct", 0, True)


def test_amplitudes_that_all_differ(rng):
    amplitudes = stats.loguniform(2, 30).rvs(5000, rng)
    found = fit_threshold(amplitudes, answers(rng, amplitudes))
    assert (found.status, found.low < 10 < found.high < 1.15 * found.low) == ("ok", True)


def test_a_table_of_trials_from_the_command_line(tmp_path, rng):
    parts = [
        pd.DataFrame(
            {"Subject ID": "x", "Observer": name, "size": size, "Contrast (HU)": LEVELS / size}
        ).assign(Correct=np.where(answers(rng, alternatives=4, lapse=0.02), "yes", "no"))
        for name in ("Ann", "Bo")
        for size in (1, 2)
    ]
    pd.concat(parts).to_csv(tmp_path / "trials.csv", sep=";", decimal=",")
    arguments = ["threshold", "trials.csv", "--out", "out", "--alternatives", 4]
    assert "['size'] tell groups of trials apart" in command(*arguments, cwd=tmp_path).stderr
    done = command(*arguments, "--by", "size", cwd=tmp_path)
    assert done.stdout.startswith("For reader Ann, size 1, the threshold is"), done.stderr
    table = dp.load(tmp_path / "out").tables["thresholds"]
    assert table["threshold"].tolist() == pytest.approx([10, 5, 10, 5], rel=0.12)
