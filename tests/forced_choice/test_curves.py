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


def staircase(rng, exponent, down, trials, ratio):
    """Of a reader with d' = 2 a^exponent, whose threshold is 1."""
    amplitude, run, taken = 2.5, 0, []
    for draw in rng.normal(0, 2**0.5, trials):
        taken.append((amplitude, correct := draw < 2 * amplitude**exponent))
        run = (run + 1) % down if correct else 0
        amplitude *= ratio if not correct else 1 if run else 1 / ratio
    return np.transpose(taken)


@pytest.mark.long
@pytest.mark.parametrize("exponent", [1, 1.8, 2.4, 3])
@pytest.mark.parametrize("rules", [(2, 200, 1.2), (3, 120, 1.15)], ids=["two down", "three down"])
def test_a_staircases_interval_includes_what_is_open_of_the_shape(rng, exponent, rules):
    fits = pd.DataFrame(vars(fit_threshold(*staircase(rng, exponent, *rules))) for _ in range(500))
    covered = np.mean((fits["low"] <= 1) & (fits["high"] >= 1))
    print(exponent, rules, fits["threshold"].median(), covered)
    assert covered >= 0.9
    if exponent > 1:  # as people's are; methods.md has the bias of a straight line
        assert fits["threshold"].median() == pytest.approx(1, rel=0.05)


def test_an_adaptive_run_allows_the_thresholds_of_other_shapes(data):
    table = pd.read_csv(data / "trials/quest.csv")
    found = fit_threshold(table["level"], table["correct"])
    assert found.low < 1.18 <= found.threshold <= 1.29 < found.high


def test_counts_are_read_and_too_few_alternatives_are_refused(data):
    spec = {
        "kind": "threshold",
        "trials": data / "trials/letter_counts.csv",
        "by": ["task", "size"],
    }
    first = dp.run(spec | {"alternatives": 4}).tables["thresholds"].iloc[0]
    assert (first["condition"], first["trials"]) == ("task DET, size 12.4", 960)
    assert first["threshold"] == pytest.approx(0.166, abs=0.002)
    with pytest.raises(
        dp.errors.InputError, match="far below chance with 2 alternatives; check alter"
    ):
        dp.run(spec)
    with pytest.raises(dp.errors.InputError, match=r"\['task', 'size'\] tell groups"):
        dp.run(spec | {"by": []})


def test_counts_and_log_levels_give_the_threshold_of_the_trials(rng):
    def found(table, **keys):
        row = dp.run({"kind": "threshold", "trials": table} | keys).tables["thresholds"].iloc[0]
        return row[["threshold", "low", "high"]].to_numpy(float)

    trials = pd.DataFrame({"contrast": LEVELS / 100, "correct": answers(rng).astype(int)})
    expected = found(trials.assign(n=trials.index))
    counts = trials.groupby("contrast")["correct"].agg(n_correct="sum", n="size").reset_index()
    assert found(counts) == pytest.approx(expected)
    logs = np.log10(counts.pop("contrast"))
    for name, factor in (("log_contrast", 1), ("Level (dB)", 20), ("ln(intensity)", np.log(10))):
        own = found(counts.assign(**{name: factor * logs}))
        assert own / factor == pytest.approx(np.log10(expected), abs=1e-4)
    assert 10 ** found(counts.assign(level=logs), unit="log10") == pytest.approx(expected, rel=1e-3)
    with pytest.raises(dp.errors.InputError, match="If they are logarithms, give --unit"):
        found(counts.assign(level=logs))
    with pytest.raises(dp.errors.InputError, match="more than the number of trials"):
        found(counts.assign(level=-logs, n=150))
    with pytest.raises(dp.errors.InputError, match="name the totals with --total"):
        found(counts.assign(level=-logs).drop(columns="n"))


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
