import functools

import numpy as np
import pytest
from scipy import stats

from dprime.forced_choice import (
    ConstantStimuli,
    Staircase,
    StaircaseRules,
    fit_threshold,
    threshold_ratio,
)

FIXED = StaircaseRules(update_every=1000)

paper_fit = functools.partial(fit_threshold, intercept=-0.3)


def steps(answers, rules=FIXED):
    staircase, found = Staircase(100, rules), []
    for answer in answers:
        staircase.record(answer == "+")
        found.append(staircase.step)
        assert staircase.amplitude == pytest.approx(100 * rules.ratio**staircase.step)
    return found


def test_one_up_six_down():
    assert steps("+++++-" + "+" * 12) == [0] * 5 + [1] * 6 + [0] * 6 + [-1]


def test_other_counts_and_ratios():
    assert steps("-+--++-++", StaircaseRules(ratio=2, up=2, down=2, update_every=1000)) == [
        0,
        0,
        0,
        1,
        1,
        0,
        0,
        0,
        -1,
    ]


def test_the_step_stays_within_five_and_after_64_trials_within_three():
    assert steps("-" * 66) == [1, 2, 3, 4] + [5] * 59 + [3] * 3
    down = steps("+" * 66)
    assert (down[29], down[62], down[63:]) == (-5, -5, [-3] * 3)


def test_the_best_step_is_estimated_every_16_trials():
    staircase = Staircase(100)
    for trial, answer in enumerate("++-++-+++-++++++" * 2, start=1):
        before = staircase.best
        staircase.record(answer == "+")
        if trial % 16:
            assert staircase.best == before
        else:
            threshold = paper_fit(staircase.amplitudes, staircase.correct).threshold
            assert (
                staircase.best
                == np.clip(round(np.log(threshold / 100) / np.log(1.1)), before - 5, before + 5)
                != before
            )
    following = staircase.next_block()
    assert (following.step, following.best, following.correct) == (
        staircase.best,
        staircase.best,
        [],
    )


def test_all_correct_and_all_wrong_runs_keep_moving():
    assert steps("+" * 128, StaircaseRules())[-1] == -(128 // 6)
    assert steps("-" * 128, StaircaseRules())[15::16] == [6, 11, 16, 21, 22, 25, 28, 31]


def test_all_correct_and_chance_have_a_status_and_one_limit():
    perfect = paper_fit([10] * 50, [True] * 50)
    assert (perfect.status, np.isnan(perfect.threshold), perfect.low) == ("all correct", True, 0)
    d_prime = -0.3 + 2.3 * 10 / perfect.high
    assert 50 * stats.norm.logcdf(d_prime / np.sqrt(2)) == pytest.approx(-(1.959964**2) / 2)
    wrong = paper_fit([10] * 50, [False, False, True, False, True] * 10)
    assert (wrong.status, np.isnan(wrong.threshold), wrong.high) == ("at chance", True, np.inf)
    assert paper_fit([10, 20], [True, True], method="regression").status == "no usable step"


def test_the_papers_regression_drops_perfect_steps_and_weights_the_rest():
    levels, right = np.array([5.0, 8, 11, 30]), np.array([14, 17, 19, 20])
    correct = (np.arange(20) < right[:, None]).ravel()
    p = right[:3] / 20
    z = stats.norm.ppf(p)
    weights = stats.norm.pdf(z) ** 2 / (p * (1 - p))
    slope = np.sum(weights * levels[:3] * (np.sqrt(2) * z + 0.3)) / np.sum(
        weights * levels[:3] ** 2
    )
    assert paper_fit(
        np.repeat(levels, 20), correct, method="regression"
    ).threshold == pytest.approx(2.3 / slope)


def test_constant_stimuli_show_each_level_equally():
    method = ConstantStimuli([1, 2, 3], seed=1)
    for _ in range(30):
        method.record(True)
    cycles = np.reshape(method.amplitudes, (10, 3))
    assert (np.sort(cycles) == [1, 2, 3]).all()
    assert len({tuple(cycle) for cycle in cycles}) > 1


@pytest.mark.long
@pytest.mark.parametrize("fit", [paper_fit, fit_threshold], ids=["the paper's line", "free"])
def test_500_simulated_runs_of_256_trials(rng, fit):
    fits, ratios = [], []
    for _ in range(500):
        staircase, blocks = Staircase(100 * rng.uniform(0.6, 1.7)), []
        for _ in range(3):
            for noise in rng.normal(0, np.sqrt(2), 128):
                staircase.record(-0.3 + 2.3 * staircase.amplitude / 100 > noise)
            blocks.append((staircase.amplitudes, staircase.correct))
            staircase = staircase.next_block()
        fits.append(fit(*np.concatenate(blocks[1:], axis=1)))
        ratios.append(threshold_ratio(fit(*blocks[1]), fit(*blocks[2])))
    thresholds = np.array([each.threshold for each in fits])
    assert thresholds.mean() == pytest.approx(100, rel=0.02)
    assert thresholds.std() / thresholds.mean() <= 0.10
    assert np.mean([each.low <= 100 <= each.high for each in fits]) >= 0.92
    assert np.mean([ratio.low <= 1 <= ratio.high for ratio in ratios]) >= 0.92


@pytest.mark.parametrize(
    ("amplitudes", "correct", "message"),
    [
        ([1, 2], [1], "2 amplitudes and 1 answers"),
        ([-1], [1], "negative"),
        ([1], [2], "true and false"),
        ([], [], "empty"),
    ],
)
def test_bad_trials_are_refused(amplitudes, correct, message):
    with pytest.raises(ValueError, match=message):
        paper_fit(amplitudes, correct)
