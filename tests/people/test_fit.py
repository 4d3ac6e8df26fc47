"""The fit of internal noise, on simulated readers."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import ndtr

import dprime as dp
from dprime.errors import InputError
from dprime.people.answers import Choices, Ratings
from dprime.people.fitting import NoiseFit
from support import SMALL_CONTRAST_DETAIL, sit

SDS = np.array([0.5, 1, 2, 4])
TOTAL = np.sqrt(1 + 1.5 * 1.4**2)  # for static 1 and induced 0.5, at an SD of 1.4


def answers(rng, trials, options=2, *, rated=False, sds=SDS, lapses=0, intercept=0):
    conditions = np.arange(trials) % len(sds)
    sd = sds[conditions, None]
    fields = 1 if rated else options
    holding = rng.random((trials, 1)) < 0.5 if rated else np.arange(fields) == 0
    total = np.sqrt(1 + 1.5 * sd**2)
    expected = holding * total * (2 if rated else rng.uniform(1, 2.5, (trials, 1)))
    responses = expected + sd * rng.standard_normal((trials, fields))
    decision = responses + np.sqrt(1 + 0.5 * sd**2) * rng.standard_normal((trials, fields))
    decision += holding * intercept * (total - expected / 2)
    if rated:
        ratings = np.digitize((decision / total)[:, 0], [-0.4, 0.4, 1, 1.6, 2.4]) + 1
        return Ratings(expected[:, 0], responses[:, 0], ratings, conditions, sds, options)
    chosen = np.where(
        rng.random(trials) < lapses, rng.integers(options, size=trials), decision.argmax(axis=1)
    )
    return Choices(expected, responses, chosen, conditions, sds)


KINDS = {"two": {}, "four": {"options": 4}, "rated": {"options": 6, "rated": True}}


@pytest.mark.parametrize("kind", KINDS)
def test_the_likelihoods_slopes_are_its_derivatives(rng, kind):
    given = answers(rng, 200, **KINDS[kind])
    point = np.concatenate([1 + SDS**2, [0.8, 0.02], given.own])

    def at(x):
        return given.likelihood(x[:4], x[4], x[5], x[6:])

    numeric = approx_fprime(point, lambda x: at(x).logs.sum(), 1e-7)
    np.testing.assert_allclose(np.hstack(at(point)[1:]), numeric, rtol=1e-3, atol=1e-3)


def test_the_chance_of_a_choice_is_the_proportion_correct():
    for options in (2, 4, 9):
        expected = 1.5 * np.eye(options)[:1]
        given = Choices(expected, expected, np.zeros(1, int), np.zeros(1, int), np.ones(1))
        chance = np.exp(given.likelihood(np.ones(1), 1, 0, given.own).logs.item())
        assert chance == pytest.approx(dp.roc.proportion_correct(1.5, options), abs=1e-4)


@pytest.mark.long
@pytest.mark.parametrize(
    ("trials", "keys"),
    [
        (256, {}),
        (1024, {}),
        (1024, {"lapses": 0.02}),
        (1024, {"intercept": -0.3}),
        (512, KINDS["four"]),
        (1024, KINDS["rated"] | {"sds": np.repeat(SDS, 2)}),
    ],
)
def test_the_intervals_cover(rng, trials, keys):
    fits = [NoiseFit(answers(rng, trials, **keys), 0.95) for _ in range(200)]
    found = np.array([[fit.static(), fit.induced(), fit.total(1.4)] for fit in fits])
    truth = np.array([1, 0.5, TOTAL])
    covered = ((found[..., 1] <= truth) & (truth <= found[..., 2])).mean(axis=0)
    rejected = np.mean([fit.p_of_fit() < 0.05 for fit in fits])
    assert covered.min() >= 0.9
    assert rejected < 0.13
    if (trials, keys) == (1024, {}):
        assert (found[..., 0] / truth).std(axis=0) == pytest.approx([0.10, 0.32, 0.038], rel=0.3)
        assert np.median(found[..., 0], axis=0) == pytest.approx(truth, rel=0.06)


@pytest.mark.long
def test_a_narrow_range_separates_nothing_and_still_predicts(rng):
    fits = [NoiseFit(answers(rng, 1024, sds=np.linspace(1.3, 1.56, 4)), 0.95) for _ in range(150)]
    assert not any(fit.separated for fit in fits)
    assert np.mean([low < TOTAL < high for _, low, high in (f.total(1.4) for f in fits)]) > 0.9


def forced_choice(simulated, **keys):
    return {
        "kind": "forced-choice",
        "seed": 3,
        "noise": {"betas": [1, 2, 3], "shape": 64, "k": 0.05},
        "signal": {"diameters": [6, 24]},
        "procedure": {"trials": 128, "practice_blocks": 1, "data_blocks": 2},
        "presentation": {"gain": 0.25},
        "simulated": simulated,
    } | keys


def holds(row, name, truth):
    return row[f"{name}_low"] < truth < row[f"{name}_high"]


@pytest.mark.long
def test_a_forced_choice_gives_back_its_reader_and_rejects_other_observers(tmp_path):
    reader = {"kind": "npwe", "static_noise": 2, "induced_noise": 0.5}
    result = dp.run(forced_choice([reader]), out=tmp_path)
    candidates = [{"kind": "npw"}, dp.NPW(dp.EyeFilter()), {"preset": "burgess-judy"}]
    fit = dp.fit_internal_noise(candidates, tmp_path)
    row = fit.table.iloc[0]
    assert holds(row, "static", 2)
    assert holds(row, "induced", 0.5)
    assert row["static_greys"] == pytest.approx(4 * row["static"])
    assert fit.ranking["observer"][0] == "NPW"
    assert (fit.ranking["behind"] > 3 * fit.ranking["error"])[1:].all()

    wrong = dp.fit_internal_noise(dp.NPW(), result)
    assert wrong.table["status"].item() == "does not fit"
    new = {"signal": dp.signals.nodule(64, 12), "noise": dp.PowerLawNoise(2.5, 64, k=0.05)}
    assert np.isnan(wrong.predict(**new)["threshold"].item())
    true = dp.NPW(dp.EyeFilter(), dp.InternalNoise(2, 0.5))
    predicted = fit.predict(**new, region_mean="seen").iloc[0]
    assert predicted["low"] < 2 / dp.predict(true, **new) < predicted["high"]
    assert 2 / dp.predict(fit.observer(), **new) == pytest.approx(predicted["threshold"])
    assert predicted["area"] == pytest.approx(ndtr(2**0.5 / predicted["threshold"]))


@pytest.mark.long
def test_a_report_has_the_fit_and_twins_have_a_model_threshold():
    reader = {"preset": "burgess-judy", "static_noise": 2, "induced_noise": 0.5}
    for twin in (False, True):
        spec = forced_choice([reader], presentation={"gain": 0.25, "twin": twin})
        results = [dp.run(spec, seed=seed) for seed in range(6)]
        rows, thresholds = (
            pd.concat([each.tables[name] for each in results])
            for name in ("internal_noise", "thresholds")
        )
        assert rows["static"].mean() == pytest.approx(2, rel=0.1)
        assert rows["induced"].mean() == pytest.approx(0.5, abs=0.15)
        assert (thresholds["fitted"] / thresholds["threshold"]).mean() == pytest.approx(1, abs=0.05)
        own = dp.fit_internal_noise({"preset": "burgess-judy"}, results[0])
        assert own.table["static"].item() == pytest.approx(rows["static"].iloc[0], rel=1e-3)
    keys = own.observer()
    assert "thresholds" in dp.run(SMALL_CONTRAST_DETAIL | {"observers": [keys]}).tables


@pytest.mark.long
def test_ratings_give_back_their_readers_and_predict_a_new_window():
    reader = {"kind": "cross-correlator", "static_noise": 30, "induced_noise": 0.5}
    spec = {
        "kind": "rating",
        "seed": 2,
        "windows": {"levels": [110, 140, 170, 200]},
        "simulated": [reader | {"name": name} for name in "abc"],
    }
    fit = dp.fit_internal_noise(dp.CrossCorrelator(), dp.run(spec))
    assert fit.table["static"].mean() == pytest.approx(30, rel=0.15)
    assert fit.table["induced"].mean() == pytest.approx(0.5, abs=0.2)
    task = {"absent": 20 * dp.noise.white(4000, 9, seed=1), "signal": 20 * dp.signals.disk(9, 3)}
    task |= {"display": dp.Window(0, 200), "region_mean": "seen"}
    truth = dp.evaluate(dp.CrossCorrelator(internal_noise=dp.InternalNoise(30, 0.5)), **task).area
    table = fit.predict(**task).set_index("reader")
    assert table["area"].to_numpy() == pytest.approx(truth, abs=0.02)
    widths = table["area_high"] - table["area_low"]
    assert widths["a new reader"] == pytest.approx(2 * widths["the mean reader"], rel=0.1)


@pytest.mark.long
def test_a_choice_among_images_gives_back_its_reader(rng):
    def images(name, sd):
        absent, present = rng.normal(0, sd, (3600, 24, 24)), rng.normal(0, sd, (1200, 24, 24))
        lesion = dp.signals.disk(24, 6, amplitude=0.35 * np.sqrt(25 + 1.5 * sd**2))
        return {"name": name, "absent": absent, "present": present + lesion}

    spec = {
        "kind": "image-choice",
        "seed": 1,
        "alternatives": 4,
        "every_set": {"signal": {"diameter": 6}},
        "sets": [images("quiet", 2), images("noisy", 10)],
        "observer": {"kind": "npw"},
        "simulated": [{"kind": "npw", "static_noise": 5, "induced_noise": 0.5}],
    }
    row = dp.run(spec).tables["internal_noise"].iloc[0]
    assert holds(row, "static", 5)
    assert holds(row, "induced", 0.5)


def sat(folder, respond, trials=150):
    spec = forced_choice([], noise={"betas": [1], "shape": 32, "k": 1}, signal={"diameters": [8]})
    spec |= {"procedure": {"trials": trials, "practice_blocks": 0, "data_blocks": 1}}
    sit(dp.Sitting(dp.load_spec(spec), "Ada", folder), respond)


def test_a_folder_of_trials_alone_is_fitted_and_one_noise_level_separates_nothing(rng, tmp_path):
    sat(tmp_path, lambda shown: shown["side"] if rng.random() < 0.85 else 3 - shown["side"])
    fit = dp.fit_internal_noise({"kind": "npw"}, tmp_path)
    row = fit.table.iloc[0]
    assert (row["reader"], row["status"], row["static_low"]) == ("Ada", "not separated", 0)
    assert np.isnan(row["static"])
    induced = fit.observer("Ada").internal_noise.induced
    assert induced == pytest.approx(row["total_over_external"] ** 2 - 1, rel=1e-3)
    with pytest.raises(InputError, match="did you mean 'Ada'"):
        fit.observer("Adda")


def test_guesses_and_slips_are_named(rng, tmp_path):
    sat(tmp_path / "guess", lambda shown: int(rng.integers(1, 3)))
    assert dp.fit_internal_noise(dp.NPW(), tmp_path / "guess").table["status"].item() == "at chance"
    with pytest.raises(InputError, match="is empty"):
        dp.fit_internal_noise([], tmp_path / "guess")
    with pytest.raises(TypeError, match="second argument"):
        dp.fit_internal_noise(tmp_path, dp.NPW())
    with pytest.raises(InputError, match="no template"):
        dp.fit_internal_noise(lambda regions: regions[:, 0, 0], tmp_path / "guess")
    sat(tmp_path / "few", lambda shown: 1, trials=20)
    with pytest.raises(InputError, match="100 data trials"):
        dp.fit_internal_noise(dp.NPW(), tmp_path / "few")
    with pytest.raises(InputError, match="rating experiment"):
        dp.fit_internal_noise(dp.NPW(), dp.run(SMALL_CONTRAST_DETAIL))
    with pytest.raises(FileNotFoundError, match="neither"):
        dp.fit_internal_noise(dp.NPW(), tmp_path)


def test_a_reader_who_beats_the_observer_is_said_to(tmp_path):
    spec = forced_choice([{"preset": "burgess-judy"}], signal={"diameters": [8]})
    spec["noise"]["betas"] = [3]
    fit = dp.fit_internal_noise(dp.NPW(), dp.run(spec))
    assert fit.table["status"].item() == "beats the observer"
    assert fit.table["total_over_external_high"].item() < 1
    with pytest.warns(UserWarning, match="beats"):
        fit.observer()


@pytest.mark.parametrize(("gain", "induced"), [(0.149, 0.206), (0.166, 0.233)])
def test_the_1987_consensus_implies_this_induced_noise(rng, gain, induced):
    own = np.sort(rng.normal(0, induced**0.5, (400_000, 4)), axis=1)
    assert own[:, 1].var() / induced == pytest.approx(0.3605, abs=0.003)
    assert 2.5 * (np.sqrt((1 + induced) / (1 + own[:, 1].var())) - 1) == pytest.approx(
        gain, abs=0.002
    )
