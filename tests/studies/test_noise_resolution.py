import re

import numpy as np
import pandas as pd
import pytest

import dprime as dp
from dprime.errors import PremiseError
from support import ROOT


@pytest.fixture
def spec(data, tmp_path):
    (tmp_path / "mercury").symlink_to(data / "mercury")
    (tmp_path / "mercury.toml").write_text((ROOT / "examples/mercury.toml").read_text())
    return tmp_path / "mercury.toml"


def test_the_mercury_phantom_matches_actilib(spec, tmp_path):
    tables = dp.run(spec, out=tmp_path / "out").tables
    noise, inserts = tables["noise"].iloc[0], tables["inserts"]
    assert noise["mean"] == pytest.approx(-64.4, abs=0.1)
    assert noise["noise_sd"] == pytest.approx(10.87, rel=0.03)
    assert [noise["peak_frequency"], noise["mean_frequency"]] == pytest.approx(
        [0.165, 0.217], abs=0.02
    )
    assert inserts["contrast"].tolist() == pytest.approx([883, -975, 261], abs=20)
    assert inserts["f50"].tolist() == pytest.approx([0.334, 0.327, 0.347], abs=0.03)
    assert "outliers" not in tables


def test_the_slice_from_another_module_is_pointed_out_and_can_be_skipped(spec):
    result = dp.run(dp.load_spec(spec, {"noise.images.path": "mercury/nps"}))
    assert set(result.tables["outliers"]["slice"]) == {0}
    assert any(sentence.startswith("Slice 0") for sentence in result.summary)
    clean = dp.run(dp.load_spec(spec, {"noise.images": {"path": "mercury/nps", "skip": [0]}}))
    assert "outliers" not in clean.tables
    assert clean.tables["slices"]["slice"].tolist() == list(range(1, 16))


BONE = {"name": "bone", "center": [293.5, 305.2], "radius": 16}


def study(path, centers=((156, 309),), inserts=(BONE,), **noise):
    return dp.run(
        {
            "kind": "noise-resolution",
            "images": {"path": path},
            "noise": {"centers": centers} | noise,
            "inserts": inserts,
        }
    )


def test_both_mercury_folders_use_the_slices_that_hold_the_rod(data):
    result = study(data / "mercury")
    assert result.tables["inserts"]["contrast"][0] == pytest.approx(875, abs=2)
    assert "Only slices 16 to 30 hold bone whole." in result.summary


def test_a_whole_catphan_uses_the_slices_that_hold_the_rod_and_a_uniform_run(data):
    teflon = {"name": "teflon", "center": [71.9, 159.0], "radius": 7}
    faint = {"name": "faint", "center": [72.6, 129.4], "radius": 8.3, "low_contrast": True}
    tables = study(data / "phantoms/catphan604", [(81.5, 121.5)], [teflon, faint], size=48).tables
    assert 905 <= tables["inserts"]["contrast"][0] <= 913
    assert tables["inserts"]["contrast"][1] == pytest.approx(12.2, abs=2)
    assert 6 < tables["noise"]["noise_sd"][0] < 8
    assert not set(tables["slices"]["slice"]) & {*range(17, 33), 0, 87}


@pytest.mark.parametrize("place", [0, 2, 3])
def test_a_blank_slice_is_refused_and_does_not_dim_the_rod(data, place):
    scan = dp.read_images(data / "mercury/ttf", slices=range(3))
    padded = dp.Images(np.insert(scan.pixels, place, 0, axis=0), scan.spacing)
    with pytest.raises(PremiseError, match=f"blank in image {place}"):
        study(padded)
    found = dp.quality.ttf(padded, center=BONE["center"], radius=16, spacing=scan.spacing)
    assert found.contrast == pytest.approx(875, abs=4)


@pytest.mark.parametrize("radius", [8, 25, 32])
def test_a_wrong_radius_is_fitted_and_reported(data, radius):
    result = study(data / "mercury/ttf", inserts=[BONE | {"radius": radius}])
    assert result.tables["inserts"]["contrast"][0] == pytest.approx(875, abs=2)
    assert f"The radius of bone is 16.2 pixels, and not {radius}." in result.summary


@pytest.mark.parametrize(
    ("folder", "center"),
    [
        ("ttf", (293, 305)),
        ("ttf", (293, 350)),
        ("ttf", (40, 40)),
        ("ttf", (120, 60)),
        ("ttf", (340, 240)),
        ("nps", (256, 256)),
    ],
)
def test_a_square_that_is_not_uniform_is_named(data, folder, center):
    with pytest.raises(PremiseError, match=re.escape(f"the square at {center}")):
        study(data / "mercury" / folder, [(156, 309), center], [])


def test_an_insert_that_is_not_there_is_refused(data):
    with pytest.raises(ValueError, match=r"insert 'bone': no insert stands out at \(293.5, 305.2"):
        study(data / "mercury/nps")


def test_noise_and_inserts_from_two_kernels_are_refused(data):
    other = {"path": data / "phantoms/constancy", "series": 3}
    with pytest.raises(PremiseError, match="kernel Hf38s and the inserts are from Br36f"):
        study(data / "mercury/ttf", [(256, 256)], images=other)


def test_the_reported_peak_is_that_of_the_curve_and_millimetres_mean_the_same(data):
    pitch = dp.read_images(data / "mercury/ttf", slices=0).spacing[0]
    result = study(data / "mercury/ttf")
    curve = result.tables["nps"]
    peak = curve["frequency"][curve["smoothed"].idxmax()]
    assert result.tables["noise"]["peak_frequency"][0] == peak
    in_mm = {"name": "bone", "center_mm": [293.5 * pitch, 305.2 * pitch], "radius_mm": 16 * pitch}
    again = study(data / "mercury/ttf", None, [in_mm], centers_mm=[(156.1 * pitch, 309.1 * pitch)])
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table, rtol=1e-6)


def test_a_drifting_level_is_not_taken_for_an_ensembles_noise(rng):
    repeats = rng.normal(0, 10, (20, 64, 64)) + 300 * dp.signals.disk(64, 20)
    options = {"centers": [(31.5, 31.5)], "inserts": [], "detrend": "ensemble"}
    steady = study(dp.Images(repeats, (1, 1)), **options)
    assert steady.tables["noise"]["noise_sd"][0] == pytest.approx(10, rel=0.01)
    with pytest.raises(PremiseError, match="level drifts"):
        study(dp.Images(repeats + np.linspace(0, 12, 20)[:, None, None], (1, 1)), **options)
