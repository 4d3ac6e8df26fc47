import numpy as np
import pytest

import dprime as dp
import phantom_scans as scans
from phantom_scans import SCANS, expected, misses, real_scan, simulated_phantom

CHANGES = ["flipped", "transposed", "shifted", "noisier"]


@pytest.mark.parametrize("name", SCANS)
@pytest.mark.parametrize(
    "change", ["none", *(pytest.param(c, marks=pytest.mark.long) for c in CHANGES)]
)
def test_the_rods_and_uniform_runs_of_real_phantoms(data, rng, name, change):
    images, rods, runs = scans.changed(real_scan(data, name), *expected(data, name), change, rng)
    found = dp.quality.survey(images)
    assert misses(found, rods, runs) == []
    if change == "none":
        listed = runs.iloc[0][["outline_row", "outline_column", "outline_radius"]].astype(float)
        outline = found.outline[["row", "column", "radius"]].median()
        np.testing.assert_allclose(outline, listed, atol=1)


@pytest.mark.parametrize(
    "name", [each for each in SCANS if each not in ("ctp591", "constancy/series1")]
)
def test_the_listed_squares_pass_the_checks_and_have_their_sd(data, name):
    images = real_scan(data, name)
    for row in expected(data, name)[1].itertuples():
        centers = [[*map(float, each.split())] for each in row.square_centers.split(";")]
        noise = {"centers": centers, "size": int(row.square_size)}
        noise |= {} if row.uniform_slices == "none" else {"slices": row.uniform_slices}
        result = dp.run({"kind": "noise-resolution", "images": {"path": images}, "noise": noise})
        assert result.tables["noise"]["noise_sd"][0] == pytest.approx(row.noise_sd, rel=0.01)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(12))
def test_simulated_phantoms_of_any_size_and_layout(seed):
    images, rods, runs = scans.random_phantom(np.random.default_rng(seed))
    found = dp.quality.survey(images)
    # The smallest rods' contrasts have a standard error of about 2 HU.
    assert misses(found, rods, runs, contrast_hu=7) == []
    assert len(found.squares) >= 3


@pytest.mark.long
def test_empty_phantoms_have_no_rods(rng):
    for count in [1, 3, 5, 12, 40] * 6:
        options = {"sd": rng.uniform(2, 40), "rho": rng.uniform(0, 0.7), "count": count}
        found = dp.quality.survey(simulated_phantom(rng, [], **options))
        assert (len(found.inserts), found.uniform) == (0, [range(count)])


def test_a_phantom_that_overfills_the_field_in_one_slice_of_oblong_pixels(rng):
    rod = 300 * scans.blurred_disk((200, 240), (60.3, 170.6), 7, 0.6, (0.6, 0.5))
    found = dp.quality.survey(rod + rng.normal(0, 5, rod.shape), spacing=(0.6, 0.5))
    assert found.inserts.iloc[0, :4].tolist() == pytest.approx([60.3, 170.6, 14, 300], rel=0.01)
    assert (len(found.inserts), found.uniform, len(found.squares) >= 3) == (1, [], True)


def test_beads_squares_and_the_axis_hold_no_rods(rng):
    bead, axial = (70, 128, 4, 400, slice(5, 6)), (127.5, 127.5, 6, 100, slice(None))
    images = simulated_phantom(rng, [bead, axial])
    images.pixels[:, 170:190, 110:130] += 200
    assert dp.quality.survey(images).inserts.empty


@pytest.mark.parametrize("pixels", [np.zeros((2, 3, 3)), np.full((3, 64, 64), -1000), np.eye(200)])
def test_images_of_nothing(pixels):
    assert dp.quality.survey(pixels, spacing=1).inserts.empty
    with pytest.raises(ValueError, match="give their spacing"):
        dp.quality.survey(pixels)


def test_air_in_other_units_is_not_taken_for_the_phantom(rng):
    stored = simulated_phantom(rng, [], count=3, radius=65).pixels + 1024
    for pixels in (stored, np.where(dp.signals.disk(256, 250), stored, -3000)):
        assert dp.quality.survey(pixels, spacing=0.8).outline.empty


@pytest.mark.parametrize("change", ["none", "shifted", "nudged", "turned", "flipped", "noisier"])
def test_the_quart_has_four_rods_and_its_fasteners_are_none(data, rng, change):
    images = real_scan(data, "quart")
    pixels = images.pixels + rng.normal(0, 10 * (change == "noisier"), images.pixels.shape)
    pixels = pixels if change in ("none", "noisier") else scans.moved(pixels, rng, change)
    found = dp.quality.survey(pixels, spacing=images.spacing).inserts
    assert sorted(found["contrast"]) == pytest.approx([-1098, -1096, -160, 846], abs=10)


@pytest.mark.parametrize(("count", "holder"), [(1, 0), (3, 1), (24, 12)])
@pytest.mark.parametrize(
    "seed", [0, 1, 6, *(pytest.param(n, marks=pytest.mark.long) for n in range(200, 215))]
)
def test_bar_patterns_are_no_rods(seed, count, holder):
    rng = np.random.default_rng(seed)
    images = simulated_phantom(rng, [], count=count, sd=rng.uniform(4, 25))
    images.pixels[holder] += scans.bar_patterns(rng)
    assert dp.quality.survey(images).inserts.empty


@pytest.mark.parametrize("length", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("contrast", [-1000, 40])
def test_a_rod_in_a_long_scan_spans_three_slices(rng, length, contrast):
    images = simulated_phantom(rng, [(70, 128, 7, contrast, slice(9, 9 + length))])
    assert len(dp.quality.survey(images).inserts) == (length >= 3)


@pytest.mark.long
@pytest.mark.parametrize("power", [scans.ct_power, lambda f: 1 / (f + 0.02)])
def test_880_slices_of_noise_hold_no_rod(rng, power):
    images = simulated_phantom(rng, [], count=880, side=160, pixel=1.2, sd=0)
    images.pixels[:] += scans.ct_noise(rng, 880, (160, 160), 10, 0.3, power)
    assert dp.quality.survey(images).inserts.empty


@pytest.mark.parametrize("shape", [{}, {"turn": 0.4}, {"rounded": 3}])
def test_an_oval_phantom(rng, shape):
    images, rods = scans.oval_phantom(rng, count=4, **shape)
    result = dp.run({"kind": "noise-resolution", "images": {"path": images}})
    found = result.tables["inserts"].sort_values("contrast")[["row", "column", "contrast"]]
    np.testing.assert_allclose(found, rods, atol=2)
    assert result.tables["noise"]["noise_sd"][0] == pytest.approx(12, rel=0.02)
