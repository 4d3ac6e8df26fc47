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
    # The Catphan has about ten more faint rods than are listed.
    assert misses(found, rods, runs, extra_faint=10 * (name == "catphan604")) == []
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
