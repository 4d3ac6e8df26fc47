import numpy as np
import pandas as pd
import pytest

import dprime as dp

pytestmark = pytest.mark.statistics

NOISE = dp.PowerLawNoise(2.5, (33, 40), k=3)
SIGNAL = dp.signals.nodule((33, 40), 10, amplitude=40, center=(15, 21))
BANK = dp.channels.laguerre_gauss((33, 40), 4, 4, center=(15, 21))


def on_parent(images):
    return np.fft.fft2(images, NOISE.grid)


def test_the_three_observers_match_sums_over_the_parent():
    f = np.hypot(*np.meshgrid(*[np.fft.fftfreq(160)] * 2))
    f[0, 0] = 1 / 160 / 4**0.4
    power, s, t = 3 * f**-2.5, on_parent(SIGNAL), on_parent(BANK)
    matrix = np.einsum("iyx,jyx,yx->ij", t, t.conj(), power).real / power.size
    means = np.einsum("iyx,yx->i", BANK, SIGNAL)
    expected = [
        np.sqrt(np.mean(abs(s) ** 2 / power)),
        np.sqrt(means @ np.linalg.solve(matrix, means)),
        (SIGNAL**2).sum() / np.sqrt(np.mean(abs(s) ** 2 * power)),
    ]
    observers = dp.Ideal(NOISE), dp.Hotelling(BANK), dp.NPW()
    assert [dp.predict(o, signal=SIGNAL, noise=NOISE) for o in observers] == pytest.approx(
        expected, rel=1e-9
    )


@pytest.mark.parametrize("shape", [(128, 128), (97, 110), (100, 128), (129, 97)])
@pytest.mark.parametrize("slanted", [False, True])
def test_large_symmetric_banks_match_sums_over_the_parent(rng, shape, slanted):
    class Slanted(dp.PowerLawNoise):
        _mirror_symmetric = False

        def power_at(self, down, across):
            return super().power_at(down, across) * (2 + np.cos(2 * np.pi * (3 * down + across)))

    noise = (Slanted if slanted else dp.PowerLawNoise)(2, shape, parent=(270, 301))
    rough = rng.normal(size=(2, *shape))
    rough = rough + rough[:, ::-1]
    bank = np.concatenate([rough + rough[:, :, ::-1], dp.channels.square_bands(shape)])
    spectra = np.fft.rfft2(bank, noise.grid)
    coloured = np.fft.irfft2(spectra * noise.power, noise.grid)[:, : shape[0], : shape[1]]
    expected = np.einsum("iyx,jyx->ij", coloured, bank)
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    np.testing.assert_allclose(noise.covariance(bank) / scale, expected / scale, rtol=0, atol=1e-11)


def test_the_public_functions_give_a_reference_row(data):
    row = (
        pd.read_csv(data / "expected/contrast-detail.csv")
        .query("beta == 3.5 and diameter == 128")
        .iloc[0]
    )
    noise, signal = (
        dp.PowerLawNoise(beta=3.5, shape=(512, 512), parent=2048),
        dp.signals.nodule((512, 512), 128),
    )
    observers = (
        dp.Ideal(noise),
        dp.Hotelling(dp.channels.laguerre_gauss((512, 512), 51.2, 6)),
        dp.NPW(),
    )
    found = [dp.predict(observer, signal=signal, noise=noise) for observer in observers]
    assert found == pytest.approx(row.iloc[2:5].tolist(), rel=1e-6)
    template = observers[0].template(signal)
    assert (template * signal).sum() ** 2 / noise.covariance(template)[0, 0] / found[
        0
    ] ** 2 > 0.9998


@pytest.mark.parametrize(
    "observer",
    [
        dp.Ideal(NOISE),
        dp.Ideal(dp.PowerLawNoise(1, (33, 40))),
        dp.NPW(dp.EyeFilter("root-exponential", 400, 0.2)),
        dp.NPW(dp.EyeFilter(), dp.InternalNoise(static=20, induced=0.5)),
        dp.Hotelling(BANK),
        dp.Hotelling(BANK, dp.InternalNoise(static=20, induced=0.5)),
        dp.Hotelling(BANK, dp.InternalNoise(static=10, induced=0.1, where="channels")),
    ],
)
def test_simulation_agrees_with_the_spectrum(observer):
    fields, exact = NOISE.sample(6000, seed=1), dp.predict(observer, signal=SIGNAL, noise=NOISE)
    for found in (
        dp.evaluate(observer, absent=fields, signal=SIGNAL, confidence=0.999),
        dp.evaluate(
            observer,
            absent=fields[:3000],
            present=fields[3000:] + SIGNAL,
            signal=SIGNAL,
            region_mean="seen",
            confidence=0.999,
        ),
    ):
        assert found.low < exact < found.high
        assert found.empirical_area == pytest.approx(found.area, abs=0.015)


@pytest.mark.parametrize("where", ["decision", "channels"])
def test_internal_noise_in_white_noise_has_a_closed_form(where):
    white = dp.PowerLawNoise(0, (33, 40), k=4, dc_factor=1)
    observer = dp.Hotelling(SIGNAL * 7, dp.InternalNoise(3, 0.5, where))
    expected = np.linalg.norm(SIGNAL) / np.sqrt(4 * 1.5 + 9)
    assert dp.predict(observer, signal=SIGNAL, noise=white) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("form", "peak"), [("gaussian", 4.0), ("root-exponential", 3.6), ((3, 1.96, 0.68), 3.3)]
)
def test_eye_filters_peak_where_stated(form, peak):
    eye, f = dp.EyeFilter(form, distance_mm=573, pixel_mm=0.2), np.linspace(0, 0.5, 5001)
    assert (eye.peak, 50 * f[eye.gain(f).argmax()]) == pytest.approx((peak, peak), abs=0.05)


@pytest.mark.parametrize(
    "display", [dp.Window(0, 1e6), dp.Window(0, 100, continuous=True), dp.Window(0, 1e6, "sigmoid")]
)
def test_a_nonlinear_display_is_refused(display):
    with pytest.raises(ValueError, match="nonlinear"):
        dp.predict(dp.NPW(), signal=SIGNAL, noise=NOISE, display=display)


def test_a_display_too_wide_to_clip_changes_nothing():
    plain = dp.predict(dp.NPW(), signal=SIGNAL, noise=NOISE)
    assert (
        dp.predict(dp.NPW(), signal=SIGNAL, noise=NOISE, display=dp.Window(0, 1e6, continuous=True))
        == plain
    )


def test_the_ideal_observer_needs_power_everywhere():
    ramp = dp.RadialNoise(lambda f: f, (33, 40))
    with pytest.raises(ValueError, match="not finite"):
        dp.predict(dp.Ideal(ramp), signal=SIGNAL, noise=ramp)
