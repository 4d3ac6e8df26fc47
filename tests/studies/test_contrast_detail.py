import numpy as np
import pandas as pd
import pytest

import dprime as dp
from support import SMALL_CONTRAST_DETAIL, correlated, python


@pytest.fixture(scope="module")
def preset(tmp_path_factory):
    """The whole preset, in a process of its own, with that process's peak memory in kB."""
    folder = tmp_path_factory.mktemp("preset")
    peak = python(
        f"import dprime; dprime.run('burgess-judy-2007', threads=2, out={str(folder)!r})\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return dp.load(folder), int(peak)


@pytest.mark.long
@pytest.mark.xdist_group("burgess-judy")
def test_the_preset_streams_and_its_slopes_follow_theory(preset):
    result, peak = preset
    assert peak * 1024 < 500e6
    assert (result.spec["fields"], result.spec["noise"]["shape"]) == (1024, [512, 512])
    slopes = (
        result.tables["slopes"]
        .query("observer == 'hotelling'")
        .pivot(index="beta", columns="method", values="slope")
    )
    assert slopes["exact"].tolist() == pytest.approx([-0.250, 0.001, 0.251, 0.502, 0.754], abs=6e-4)
    assert slopes["simulated"].tolist() == pytest.approx([-0.25, 0, 0.25, 0.5, 0.75], abs=0.04)
    table = result.tables["thresholds"].pivot(
        index=["beta", "diameter", "observer"], columns="method", values="threshold"
    )
    errors = np.log(table["simulated"] / table["exact"])
    assert errors.std() == pytest.approx(0.022, rel=0.35)
    assert errors.abs().max() < 4 * 0.022


@pytest.mark.long
@pytest.mark.xdist_group("burgess-judy")
def test_the_exact_values_match_the_reference(preset, data):
    expected = pd.read_csv(data / "expected/contrast-detail.csv")
    exact = preset[0].tables["thresholds"].query("method == 'exact'")
    for observer, column in (("ideal", "ideal"), ("hotelling", "cho"), ("npw", "npw")):
        rows = exact[exact["observer"] == observer]
        np.testing.assert_allclose(
            rows["unit_d_prime"], expected[f"{column}_unit_d_prime"], rtol=1e-4
        )
        np.testing.assert_allclose(rows["k"], expected["k"], rtol=1e-4)
    np.testing.assert_allclose(
        exact.query("observer == 'hotelling'")["threshold"], expected["cho_threshold"], rtol=1e-4
    )


def small(**changes):
    return dp.run(
        dp.load_spec(
            SMALL_CONTRAST_DETAIL, {key.replace("__", "."): v for key, v in changes.items()}
        )
    )


@pytest.mark.long
def test_threshold_and_slope_intervals_cover():
    """Each exponent has its own fields, so many that are all but equal are as many runs."""
    betas = (3 + 1e-6 * np.arange(2000)).tolist()
    tables = small(
        noise={"betas": betas, "shape": 16, "parent": 32, "k": 1},
        signal__diameters=[6, 12],
        channels={"count": 3},
        fields=200,
    ).tables
    for name, value in (("thresholds", "threshold"), ("slopes", "slope")):
        exact, simulated = (
            tables[name].query(f"observer == 'hotelling' and method == '{m}'").reset_index()
            for m in ("exact", "simulated")
        )
        assert exact[value].between(simulated["low"], simulated["high"]).mean() == pytest.approx(
            0.95, abs=0.02
        )


def test_shifting_to_zero_mean_before_the_signal_gives_it_away():
    def efficiency(order):
        noise = {"betas": [3], "shape": 128, "region": 48}
        table = small(zero_mean=order, fields=1024, noise=noise, signal__diameters=[32]).tables[
            "thresholds"
        ]
        return table.query("observer == 'hotelling' and method == 'simulated'")["efficiency"].item()

    assert efficiency("before-signal") > 3
    assert 0.8 < efficiency("after-signal") < 1.1


def test_lists_of_channels_are_searched():
    tables = small(
        channels={"width": [0.4, 0.8, 4], "count": [2, 6]}, signal__diameters=[16, 24], fields=0
    ).tables
    means = tables["channels"].groupby(["width", "count"])["efficiency"].mean()
    assert means.idxmax() == (0.8, 6)
    assert tables["thresholds"].query("observer == 'hotelling'")[
        "efficiency"
    ].mean() == pytest.approx(means.max())


def test_the_users_own_signal_acts_like_the_built_in_one(tmp_path):
    np.save(tmp_path / "own.npy", 7 * dp.signals.nodule(200, 200))
    own = small(
        signal={"profile": "array", "file": tmp_path / "own.npy", "diameters": [16, 32]}, fields=0
    )
    built_in = small(signal__diameters=[16, 32], fields=0)
    np.testing.assert_allclose(
        *(each.tables["thresholds"]["unit_d_prime"] for each in (own, built_in)), rtol=0.03
    )


def test_efficiency_is_the_squared_ratio_and_passes_nan_on():
    assert dp.contrast_detail.efficiency(30, reference=15) == 0.25
    assert np.isnan(dp.contrast_detail.efficiency(np.nan, reference=15))
    with pytest.raises(ValueError, match="above 0"):
        dp.contrast_detail.efficiency(-1, reference=15)


def test_any_built_in_observer_has_its_exact_and_simulated_threshold():
    observers = {
        "npwe": dp.NPW(dp.EyeFilter()),
        "noisy": dp.Hotelling(dp.channels.square_bands(64), dp.InternalNoise(9, 1, "channels")),
    }
    noisy = {"channels": "square-bands", "static_noise": 9, "induced_noise": 1}
    table = small(
        observers=[{"kind": "npwe"}, noisy | {"name": "noisy", "noise_in": "channels"}],
        noise={"betas": [2], "shape": 64, "k": 4},
        signal__diameters=[12],
        fields=3000,
    ).tables["thresholds"]
    for name, observer in observers.items():
        noise = dp.PowerLawNoise(2, 64, k=4)
        expected = 2 / dp.predict(observer, signal=dp.signals.nodule(64, 12), noise=noise)
        exact, simulated = table[table["observer"] == name]["threshold"]
        assert (exact, simulated) == (pytest.approx(expected), pytest.approx(expected, rel=0.04))


def test_the_threshold_of_a_function_is_searched_for():
    """A monotonic function of a template's response, which is not in proportion to the signal."""

    def saturating(regions, signal):
        return np.arcsinh(dp.correlate(regions, signal / signal.sum()) / 1e5)

    observers = [{"kind": "npw"}, saturating, {"name": "blind", "function": lambda x: x[:, 0, 0]}]
    result = small(observers=observers, fields=300, noise__betas=[2])
    table = result.tables["thresholds"].query("method == 'simulated'").set_index("observer")
    columns = ["threshold", "low", "high"]
    np.testing.assert_allclose(table.loc["saturating", columns], table.loc["npw", columns], 0.004)
    slopes = result.tables["slopes"].query("method == 'simulated'")[["slope", "low", "high"]]
    np.testing.assert_allclose(slopes.iloc[0], slopes.iloc[1], atol=0.006)
    assert np.isinf(table.loc["blind", "threshold"]).all()
    assert "no amplitude gives it" in " ".join(result.summary)


def test_the_users_scans_as_backgrounds_keep_their_dependence(rng):
    def found(rho):
        backgrounds = {"path": correlated(rng, 600, (32, 32), rho)}
        table = small(backgrounds=backgrounds, observers=[{"kind": "npw"}]).tables["thresholds"]
        return table.iloc[0]

    apart, linked = found(0), found(0.7)
    expected = 2 / np.linalg.norm(dp.signals.nodule(32, 8))
    assert all(each["low"] < expected < each["high"] for each in (apart, linked))
    assert linked["high"] - linked["low"] > 1.4 * (apart["high"] - apart["low"])
