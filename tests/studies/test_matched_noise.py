"""Real backgrounds beside noise of the same spectrum."""

import numpy as np
import pytest

import dprime as dp
from dprime.errors import InputError, SpecError
from dprime.observers.linear import LinearModel
from support import ROOT, lumpy_power

SHAPE = (96, 96)
NOISES = {
    **{f"β = {beta}": dp.PowerLawNoise(beta, SHAPE) for beta in (1.5, 3, 3.5)},
    "lumps": dp.RadialNoise(lambda f: 1 + lumpy_power(f), SHAPE),
}


def d_prime(observer, signal, noise, region_mean):
    return LinearModel(observer, dp.Target(SHAPE, signal), region_mean).response(noise).d_prime


def own(patches, diameters=(4, 16), **keys):
    backgrounds = {"path": patches} | keys.pop("backgrounds", {})
    spec = {"kind": "contrast-detail", "seed": 1, "signal": {"diameters": list(diameters)}}
    return dp.run(spec | {"backgrounds": backgrounds} | keys)


@pytest.mark.parametrize("name", NOISES)
def test_a_measured_spectrums_noise_gives_the_true_d_prime(name):
    truth = NOISES[name]
    fields = truth.sample(1500, seed=8)
    centred = fields - fields.mean(axis=(1, 2), keepdims=True)
    for stack, region_mean in ((fields, "seen"), (centred, "ignored")):
        matched = dp.quality.nps(stack).noise(SHAPE)
        assert matched.region_variance(SHAPE) == pytest.approx(
            truth.region_variance(SHAPE), rel=0.08
        )
        for diameter in (6, 24, 72):
            signal, channels = (
                dp.signals.nodule(SHAPE, diameter),
                dp.channels.laguerre_gauss(SHAPE, 0.4 * diameter, 6),
            )
            for observer in (dp.NPW(), dp.Hotelling(channels)):
                expected = d_prime(observer, signal, truth, region_mean)
                assert d_prime(observer, signal, matched, region_mean) == pytest.approx(
                    expected, rel=0.05
                )


def test_matched_noise_keeps_a_direction_and_drops_a_common_trend():
    y, x = np.meshgrid(*[np.fft.fftfreq(256)] * 2, indexing="ij")
    truth = dp.noise.TabulatedNoise((y**2 + 4 * x**2 + 1e-4) ** -1.25, (64, 64))
    matched = dp.quality.nps(truth.sample(1000, seed=1) + 9 * np.arange(64)).noise(64)
    for step in (np.array([[1, 0, -1]]), np.array([[1], [0], [-1]])):
        assert matched.covariance(step) == pytest.approx(truth.covariance(step), rel=0.05)
    assert matched.variance == pytest.approx(truth.variance, rel=0.1)


def test_only_a_steep_spectrum_is_tapered():
    steep = dp.PowerLawNoise(4, (64, 64)).sample(400, seed=1)
    spectrum = dp.quality.nps(steep)
    assert spectrum.radial[8:24] == pytest.approx(spectrum.frequencies[8:24] ** -4, rel=0.1)
    assert dp.quality.nps(steep, taper=False).radial[24] > 5 * spectrum.radial[24]
    for noise in (dp.WhiteNoise(1, 64), dp.RadialNoise(lambda f: f * np.exp(-20 * f**2), 64)):
        fields = noise.sample(20, seed=1)
        assert np.array_equal(
            dp.quality.nps(fields).power, dp.quality.nps(fields, taper=False).power
        )


def test_the_patches_brightness_does_not_matter(rng):
    patches = dp.PowerLawNoise(3, (48, 48)).sample(100, seed=1).astype(float)
    plain, brightened = own(patches), own(patches + rng.normal(0, 1000, (100, 1, 1)))
    for name in ("thresholds", "matched"):
        np.testing.assert_allclose(
            *(r.tables[name]["threshold"] for r in (plain, brightened)), rtol=1e-3
        )


@pytest.mark.long
def test_the_ratio_and_the_power_law_cover_on_stationary_fields():
    noise, covered = dp.PowerLawNoise(3, (64, 64), k=2), []
    for seed in range(120):
        tables = own(noise.sample(150, seed), (6, 32)).tables
        ratio, fit = tables["matched"], tables["spectrum"].iloc[0]
        covered.append(
            [
                *((ratio["low"] < 1) & (ratio["high"] > 1)),
                fit["beta_low"] < 3 < fit["beta_high"],
                fit["k_low"] < 2 < fit["k_high"],
            ]
        )
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.long
def test_groups_widen_the_intervals_of_patients_who_differ(rng):
    noise, labels, covered = dp.PowerLawNoise(2, (32, 32)), np.repeat(range(12), 12), []
    for seed in range(100):
        strengths = np.exp(rng.normal(0, 0.3, 12))[labels, None, None]
        fit = own(strengths * noise.sample(144, seed), [8], backgrounds={"groups": labels}).tables[
            "spectrum"
        ]
        covered.append(fit["k_low"][0] < np.exp(2 * 0.3**2) < fit["k_high"][0])
    assert np.mean(covered) >= 0.88


def test_patches_are_cut_inside_a_mask():
    images, mask = dp.PowerLawNoise(2, (100, 170)).sample(4, seed=1), np.zeros((100, 170), bool)
    mask[7:80, 20:150] = True
    patches = images[:, 7:71, 20:148].reshape(4, 2, 32, 4, 32).swapaxes(2, 3).reshape(-1, 32, 32)
    masked = own(np.where(mask, images, -1000), backgrounds={"mask": mask, "size": 32})
    cut = own(patches, backgrounds={"group_size": 8})
    np.testing.assert_allclose(*(r.tables["matched"].iloc[:, 2:] for r in (masked, cut)), rtol=1e-4)
    with pytest.raises(InputError, match="no patch"):
        own(images, backgrounds={"mask": mask, "size": 90})
    with pytest.raises(InputError, match="2 masks for 4 images"):
        own(images, backgrounds={"mask": np.array([mask] * 2), "size": 32})


def test_noise_beside_backgrounds_is_never_dropped_in_silence():
    patches = dp.noise.white(30, 32, seed=1)
    with pytest.warns(UserWarning, match="noise was dropped"):
        assert "was dropped" in own(patches, noise={"betas": [2]}).summary[-1]
    with pytest.raises(SpecError, match="either"):
        own(patches, noise={"betas": [2]}, format=3)


@pytest.mark.long
def test_a_search_has_its_area_at_the_threshold():
    noise = dp.WhiteNoise(1, 64)
    spec = {"kind": "contrast-detail", "noise": noise, "search": True, "fields": 1000, "seed": 1}
    spec |= {"signal": {"diameters": [8]}, "observers": [{"kind": "npw"}]}
    row = dp.run(spec).tables["thresholds"].iloc[0]
    areas = [
        dp.search(
            dp.NPW(),
            absent=noise.sample(4000, 2),
            signal=dp.signals.nodule(17, 8, amplitude=row[key]),
            region_mean="ignored",
        ).area
        for key in ("low", "high")
    ]
    assert areas[0] < 0.9214 < areas[1] < areas[0] + 0.05


@pytest.mark.long
def test_the_mammograms_go_to_their_diagram(data, tmp_path):
    path = data / "mammograms/patches.npz"
    result = dp.run(
        dp.load_spec(ROOT / "examples/mammograms.toml", {"backgrounds.path": str(path)}),
        out=tmp_path,
    )
    assert result.tables["spectrum"]["beta"].item() == pytest.approx(2.8, abs=0.1)
    matched = result.tables["matched"].set_index(["observer", "diameter"])
    assert ((matched["low"] < 1) & (matched["high"] > 1)).all()
    signal = dp.signals.nodule(128, 64)
    template = signal - signal.mean()
    responses = np.tensordot(np.load(path)["patches"], template)
    expected = 2 * responses.std() / np.sum(template**2)
    assert matched["threshold"]["npw", 64] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("side", [8, 15])
def test_small_regions_are_matched_too(side):
    truth, signal = dp.PowerLawNoise(3, side), dp.signals.nodule(side, side / 2)
    matched = dp.quality.nps(truth.sample(4000, seed=1)).noise(side)
    expected = dp.predict(dp.NPW(), signal=signal, noise=truth)
    assert dp.predict(dp.NPW(), signal=signal, noise=matched) == pytest.approx(expected, rel=0.05)
