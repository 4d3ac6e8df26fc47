import numpy as np
import pytest
from scipy.stats import norm

import dprime as dp
from dprime.display.monitors import as_seen
from dprime.errors import InputError
from dprime.evaluation.area import noisy_area
from support import ROOT

READER = dp.CrossCorrelator(internal_noise=dp.InternalNoise(static=13))
DISK = dp.signals.disk(16, 8)


def noise(count, seed=1):
    return 10 * dp.noise.white(count, 16, seed=seed)


def closed_form(width):
    h = width / 20
    g = 2 * norm.cdf(h) - 1
    static = 13 * width / (581.6 * 10)
    return 2 * g / np.sqrt(g - 2 * h * norm.pdf(h) + 2 * h**2 * norm.cdf(-h) + static**2)


@pytest.mark.parametrize(
    ("keys", "steps"),
    [
        ({}, [2.28, 2.28, 2.28]),
        ({"ambient": 5}, [1.01, 2.07, 2.24]),
        ({"monitor_gamma": 2.2}, [3.10, 2.21, 1.33]),
    ],
)
def test_the_just_noticeable_differences_of_a_grey(keys, steps):
    seen = as_seen(dp.Luminance(dp.LookupTable(np.arange(256)), **keys)).apply(np.arange(256))
    assert np.gradient(seen)[[16, 128, 240]] == pytest.approx(steps, abs=0.02)
    assert keys or np.ptp(seen) == pytest.approx(581.6, abs=0.1)


def test_an_unclipped_windows_level_does_not_matter_on_a_monitor():
    task = {"absent": noise(2000), "signal": 3 * DISK}
    for measure in (dp.d_prime, lambda *given, **keys: dp.evaluate(*given, **keys).d_prime):
        dark, bright = (
            measure(READER, **task, display=dp.Luminance(dp.Window(level, 600)))
            for level in (170, -170)
        )
        assert dark == pytest.approx(bright, rel=0.01)


def test_the_area_with_noise_is_the_mean_over_the_pairs(rng):
    absent = np.maximum(0, rng.normal(size=(3, 150)))
    present = absent + rng.random((3, 150))
    internal = np.array([4, 0.01, 0])
    pairs = norm.cdf(
        (present[:, :, None] - absent[:, None]) / np.sqrt(2 * internal + 1e-30)[:, None, None]
    )
    found = noisy_area(present, absent, internal, twins=True)
    assert found == pytest.approx(pairs[:, ~np.eye(150, dtype=bool)].mean(axis=1), abs=3e-4)


def test_a_disk_in_white_noise_follows_the_closed_form():
    widths = [*np.geomspace(10, 250, 200), 400, 4000]
    best = dp.best_window(READER, absent=noise(20_000), signal=DISK, levels=[1.4], widths=widths)
    assert closed_form(np.array([100, 400, 4000])) == pytest.approx([1.95, 1.49, 0.22], abs=0.01)
    assert best.table["d_a"].to_numpy() == pytest.approx(closed_form(np.array(widths)), abs=0.03)
    assert best.d_a == pytest.approx(1.99, abs=0.03)
    safe = best.table["width"][best.table["safe"]]
    assert (safe.min(), safe.max()) == pytest.approx((18, 157), rel=0.05)


@pytest.mark.long
def test_the_1987_images_have_their_reference_values():
    windows = {"levels": [170], "map_widths": [45, 170, 400, 4000], "luminance": [1, 350]}
    changes = {"windows": windows, "observer": {"kind": "cross-correlator", "static_noise": 13}}
    changes |= {"simulation.present": 1000, "simulation.absent": 1000}
    tables = dp.run(dp.load_spec("judy-swensson-1987", changes)).tables
    d_a = tables["windows"].query("width in (100, 400, 4000)")["d_a"]
    assert list(d_a) == pytest.approx([1.91, 1.88, 0.53, 1.97, 1.70, 0.32], abs=0.03)
    assert list(tables["best_window"]["d_a"]) == pytest.approx([1.97, 1.99], abs=0.03)
    assert list(tables["best_window"]["scale"]) == pytest.approx([0.55, 0.41], abs=0.02)


@pytest.mark.long
def test_choosing_does_not_raise_the_best_d_a():
    windows = {"levels": range(-30, 31, 5), "widths": np.geomspace(5, 400, 10)}
    truth = dp.best_window(READER, absent=noise(20_000), signal=DISK, **windows).table
    truth, found = truth.set_index(["level", "width"]), []
    for seed in range(80):
        best = dp.best_window(READER, absent=noise(64, seed), signal=DISK, **windows)
        chosen = truth.loc[best.level, best.width]
        found.append([best.d_a, chosen["d_a"], best.table["d_a"].max(), chosen["safe"]])
    reported, true, highest, safe = np.mean(found, axis=0)
    assert true - 0.1 < reported < true < highest - 0.03
    assert safe > 0.85


def test_without_static_noise_no_window_is_best_or_safe():
    best = dp.best_window(dp.NPW(), absent=noise(2000), signal=DISK, levels=[0, 900], widths=[400])
    assert (best.status, np.isnan(best.level), best.table["safe"].any()) == (
        "no static noise",
        True,
        False,
    )
    assert list(best.table["not_clipped"]) == [True, False]
    tolerated = best.table["tolerated_static"][0]
    assert tolerated == pytest.approx(0.329 * 581.6 * 10 / 400, rel=0.03)
    reader = dp.NPW(internal_noise=dp.InternalNoise(tolerated))
    kept = dp.best_window(reader, absent=noise(2000), signal=DISK, levels=[0], widths=[400])
    assert kept.table["d_a"][0] / best.table["d_a"][0] == pytest.approx(0.95, abs=0.005)


def test_few_images_far_windows_and_channels():
    task = {"signal": DISK, "widths": [50, 2000]}
    with pytest.warns(UserWarning, match="fewer than 64"):
        dp.best_window(READER, absent=noise(20), levels=[0], **task)
    assert dp.best_window(READER, absent=noise(99), levels=[5000], **task).status == "clipped"
    channels = dp.Hotelling(dp.channels.laguerre_gauss(16, 6, 3), READER.internal_noise)
    best = dp.best_window(channels, absent=noise(2000), levels=[0], **task)
    assert list(best.table["d_a"]) == pytest.approx(closed_form(np.array([50, 2000])), abs=0.05)
    with pytest.raises(InputError, match="need the monitor's luminance"):
        dp.best_window(READER, absent=noise(99), levels=[0], luminance=None, ambient=1, **task)


@pytest.mark.parametrize(("contrast", "offset"), [(40, 0), (3, 40)], ids=["separated", "in level"])
def test_a_window_that_clips_one_class_flat_is_not_listed(contrast, offset):
    images = {"absent": noise(200), "present": noise(200, 2) + contrast * DISK + offset}
    spec = {
        "kind": "display-window",
        "region_mean": "seen",
        "images": images | {"signal": {"diameter": 8, "contrast": contrast}},
        "windows": {"levels": [0, 60], "width": 60, "map_widths": [60]},
    }
    result = dp.run(spec)
    assert not result.tables["map"]["keeps"].iloc[1]
    assert "not clipped" in " ".join(result.summary)
    assert "safe" not in " ".join(result.summary)


@pytest.mark.long
def test_the_catphan_goes_to_a_best_window(data, tmp_path):
    changes = {"images.absent": str(data / "phantoms/catphan604")}
    result = dp.run(dp.load_spec(ROOT / "examples/best-window.toml", changes), out=tmp_path)
    best, sd = result.tables["best_window"].iloc[0], result.tables["images"]["pixel_sd"].item()
    scans = dp.read_images(data / "phantoms/catphan604", slices=range(3, 13))
    assert best["level"] == pytest.approx(np.asarray(scans)[:, 100:156, 100:156].mean(), abs=sd)
    assert best["status"] == "ok"
    assert 2 * sd < best["width"] < 50 * sd
    assert best["d_a"] == pytest.approx(2, abs=0.15)
    assert (tmp_path / "safe-windows.png").exists()
