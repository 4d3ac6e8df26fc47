"""The monthly test fails if the scanner has changed, and only then."""

import datetime

import numpy as np
import pytest
from scipy import ndimage

import dprime as dp
import phantom_scans as scans
from dicom_files import write_slice
from dprime.errors import InputError, PremiseError
from dprime.studies.noise_resolution import inserts
from phantom_scans import SCANS, moved, real_scan, simulated_phantom

pytestmark = pytest.mark.usefixtures("undrawn")

WITH_RODS = slice(8, 14)
RODS = [
    (70, 128, 9, 900, WITH_RODS),
    (128, 185, 9, -400, WITH_RODS),
    (128, 70, 9, 300, WITH_RODS),
    (186, 128, 6, 14, WITH_RODS),
]
MEASURABLE = [name for name in SCANS if name not in ("ctp591", "constancy/series1")]
NEW_SCANS = ["quart", "catphan504/first", "catphan504/second"]


def run(pixels, spacing=(0.8, 0.8), out=None, **keys):
    path = pixels if hasattr(pixels, "exists") else dp.Images(np.asarray(pixels), spacing)
    spec = {"kind": "noise-resolution", "seed": 1, "task": {"contrast": 10}}
    return dp.run(spec | {"images": {"path": path}} | keys, out=out)


@pytest.fixture
def against(tmp_path_factory):
    """Makes a baseline, and gives a function that tests a scan against it."""

    def baseline(pixels, spacing=(0.8, 0.8), **keys):
        run(pixels, spacing, folder := tmp_path_factory.mktemp("baseline"), **keys)
        return lambda later, **more: run(later, spacing, baseline=folder, **more)

    return baseline


def with_verdict(result, *verdicts):
    table = result.tables["differences"]
    return table[table["verdict"].isin(verdicts)]


def phantom(rng, rods=RODS, **options):
    return simulated_phantom(rng, rods, count=14, **options).pixels


def exported(folder, pixels, **fields):
    for z, image in enumerate(np.rint(pixels + 1100)):
        header = {"RescaleIntercept": -1100, "PixelSpacing": [0.8, 0.8], "Modality": "CT"}
        write_slice(folder / f"{z}.dcm", image, z, **header | fields)
    return folder


@pytest.mark.long
@pytest.mark.parametrize("name", [*MEASURABLE, *NEW_SCANS])
def test_a_real_scan_passes_against_copies_of_itself(data, rng, against, name):
    images = real_scan(data, name)
    test = against(images.pixels, images.spacing)
    for how in ("shifted", "nudged", "turned", "flipped"):
        result = test(moved(images.pixels, rng, how))
        assert result.record["holds"], (how, result.summary[0])
        assert with_verdict(result, "gone").empty
        noise = result.tables["differences"].query("measure == 'noise_sd'").iloc[0]
        assert noise["paired_places"] >= 3
    first, second = images.pixels + rng.normal(0, 4, (2, *images.pixels.shape))
    assert against(first, images.spacing)(second).record["holds"]


def test_the_quart_moved_by_some_pixels_and_a_slice(data, against):
    images = real_scan(data, "quart")
    result = against(images.pixels, images.spacing)(np.roll(images.pixels, (3, 5), (1, 2))[1:])
    assert result.summary[0].startswith("Against the baseline, the tolerances hold for all")


@pytest.mark.long
def test_a_catphan_end_for_end_has_its_own_rods_and_squares(data, against):
    images = real_scan(data, "catphan604")
    result = against(images.pixels, images.spacing)(images.pixels[::-1, :, ::-1])
    table = result.tables["differences"].query("measure in ('contrast', 'noise_sd')")
    assert len(table) > 20
    assert (table["insert"] == table["reference_insert"]).all()
    assert table["value"].to_numpy() == pytest.approx(table["reference_value"], rel=0.02, abs=1)


@pytest.mark.long
@pytest.mark.parametrize("name", ["catphan604", "quart", "mercury/nps+ttf", "catphan504/first"])
@pytest.mark.parametrize("factor", [0.8, 1.2])
def test_a_fifth_more_or_less_noise_fails(data, rng, against, name, factor):
    images = real_scan(data, name)
    smooth = ndimage.gaussian_filter(images.pixels.astype(np.float32), (0, 12, 12))
    changed, run = images.pixels.astype(np.float32), dp.quality.survey(images).noise_slices
    grain = np.where(
        ndimage.minimum_filter(changed[run], (1, 31, 31)) > -500, changed[run] - smooth[run], 0
    )
    changed[run] += (factor - 1) * grain
    result = against(images.pixels, images.spacing)(moved(changed, rng, "turned"))
    assert "noise_sd" in set(with_verdict(result, "outside")["measure"])


@pytest.mark.long
@pytest.mark.parametrize("name", ["catphan604", "quart", "mercury/nps+ttf", "catphan504/first"])
def test_a_fifth_less_resolution_fails(data, against, name):
    images = real_scan(data, name)
    f50 = run(images.pixels, images.spacing).tables["inserts"]["f50"][0]
    further = scans.true_f50(1) / f50 * np.sqrt(1 / 0.8**2 - 1) / images.spacing[0]
    spectra = ndimage.fourier_gaussian(np.fft.fft2(images.pixels), (0, further, further))
    result = against(images.pixels, images.spacing)(np.fft.ifft2(spectra).real)
    assert "f50" in set(with_verdict(result, "outside")["measure"])


@pytest.mark.long
def test_two_halves_of_one_module_pass(data, against):
    images = real_scan(data, "catphan604")
    test = against(images.pixels, images.spacing, noise={"slices": "3-7"})
    result = test(images.pixels, noise={"slices": "8-12"})
    assert result.record["holds"]
    assert result.tables["noise"]["slices"][0].startswith("8-")


def test_a_change_that_may_be_none_is_named_and_does_not_fail(rng, against):
    tolerances = {"f50_percent": 0, "d_prime_percent": 100}
    result = against(phantom(rng, RODS[2:3]))(phantom(rng, RODS[2:3]), tolerances=tolerances)
    assert with_verdict(result, "imprecise")["measure"].tolist() == ["f50"]
    assert result.record["holds"]
    assert "that could be judged" in result.summary[0]
    assert result.summary[1].startswith("Too imprecise to judge: the f50 of rod 1 has changed by")


def test_what_was_not_tested_is_named(data, against):
    first, second = (real_scan(data, f"catphan504/{name}") for name in ("first", "second"))
    result = against(first.pixels, first.spacing)(second.pixels, tolerances={"value": 15})
    untested = with_verdict(result, "not tested").query("measure == 'f50'")["reference_insert"]
    assert result.record["holds"]
    assert len(untested) > 0
    assert all(f"the TTF of {name}" in " ".join(result.summary[:3]) for name in untested)
    assert not against(first.pixels, first.spacing)(second.pixels).record["holds"]  # 13 HU apart


def test_a_faint_rod_that_is_gone_is_named(rng, against):
    result = against(phantom(rng))(phantom(rng, RODS[:3]))
    assert result.record["holds"]
    assert "No longer found: rod 4." in result.summary


def test_the_headline_has_the_count_and_the_worst(rng, against):
    changed = [
        (*rod[:3], rod[3] * k, rod[4]) for rod, k in zip(RODS, (1.07, 0.5, 1.27, 1), strict=True)
    ]
    result = against(phantom(rng))(phantom(rng, changed))
    assert "fail for 3 of" in result.summary[0]
    assert "The worst is that the contrast of rod 2 has changed by +" in result.summary[0]
    assert "HU, or 50%" in result.summary[0]
    assert ["rod 3" in result.summary[1], "rod 1" in result.summary[2]] == [True, True]


def test_another_scanner_and_technique_come_first(tmp_path, rng, against):
    first = {
        "DeviceSerialNumber": "Secret1",
        "KVP": 120,
        "ConvolutionKernel": "B30",
        "StudyDate": "20260501",
    }
    second = {
        "DeviceSerialNumber": "Secret2",
        "KVP": 100,
        "ConvolutionKernel": "B31",
        "StudyDate": "20260601",
    }
    test = against(exported(tmp_path / "a", phantom(rng), **first))
    assert test(tmp_path / "a").summary[0].startswith("Against the baseline")
    result = test(exported(tmp_path / "b", phantom(rng), **second), out=tmp_path / "out")
    assert result.summary[0].startswith(
        "This scan has another scanner, another kernel (B31, against B30) and another kVp "
        "(100, against 120)"
    )
    assert "The baseline is of 2026-05-01." in result.summary
    assert "of 2026-06-01, the noise SD is" in " ".join(result.summary)
    assert not [path for path in (tmp_path / "out").iterdir() if b"Secret" in path.read_bytes()]


def test_a_found_rod_that_cannot_be_measured_is_left_out(rng, monkeypatch):
    def refusing(part, center, radius):
        if center[0] < 60:
            raise InputError("no insert stands out at (70, 128): it is not round; check center")
        return measure(part, center, radius)

    measure = inserts.insert_transfer
    monkeypatch.setattr(inserts, "insert_transfer", refusing)
    result = run(phantom(rng))
    assert result.tables["inserts"]["insert"].tolist() == ["rod 2", "rod 3", "rod 4"]
    assert "'rod 1' is left out, since no insert stands out" in result.summary[1]


def test_a_faint_insert_under_a_pixel_in_radius_is_refused(rng):
    tiny = {"name": "a", "center": [60, 60], "radius": 0.5, "low_contrast": True}
    with pytest.raises(InputError, match="under a pixel"):
        run(phantom(rng), noise={"centers": []}, inserts=[tiny])


def test_pet_is_refused_by_its_modality(data):
    with pytest.raises(InputError, match="its modality is PT"):
        run(data / "phantoms/pet")
    with pytest.raises(InputError, match="its modality is PT"):
        dp.quality.survey(dp.read_images(data / "phantoms/pet"))


def test_images_that_are_no_phantoms_are_all_used_or_refused(data):
    patches = dp.read_images(data / "mammograms/patches.npz").pixels
    noise = {"centers": [[63.5, 63.5]]}
    with pytest.raises(PremiseError, match="of its 180 slices"):
        run(patches, noise=noise)
    assert run(patches, noise=noise, checks=False).tables["noise"]["regions"][0] == 180


@pytest.mark.long
def test_the_d_prime_of_a_faint_rod_does_not_move_with_the_scan(data, rng):
    images, tables = real_scan(data, "catphan604"), []
    for pixels in (images.pixels, *(moved(images.pixels, rng, "nudged") for _ in range(3))):
        table = run(pixels, images.spacing).tables["low_contrast"].query("contrast > 9")
        tables.append(table.nlargest(5, "diameter_mm")["d_prime"].to_numpy())
    assert np.ptp(tables, axis=0).max() < 0.4  # the intervals reach 0.8 or more to each side


def test_a_drift_of_4_hu_in_a_year_is_plain(tmp_path, rng, monkeypatch):
    monkeypatch.undo()
    months = [
        {
            "name": f"month {month}",
            "date": datetime.date(2026, month, 1),
            "images": {"path": phantom(rng) + 4 * (month - 1) / 11, "spacing_mm": 0.8},
        }
        for month in (1, 4, 8, 12)
    ]
    result = dp.run({"kind": "noise-resolution", "scans": months}, out=tmp_path)
    rows = result.tables["history"].query("measure == 'mean'")
    assert (rows["value"] - rows["value"][0]).tolist() == pytest.approx([0, 1.1, 2.5, 4], abs=0.1)
    assert (rows["low"].to_numpy()[1:] > rows["high"].to_numpy()[:-1]).all()
    assert (
        "Against month 1, the scan of 2026-12-01 changes the mean value by +" in result.summary[0]
    )
    assert sorted(path.stem for path in tmp_path.glob("*regions*.png")) == ["regions"]
    assert (tmp_path / "history.png").exists()


def test_a_baseline_can_be_named_by_its_record(rng, tmp_path):
    run(pixels := phantom(rng), (0.8, 0.8), tmp_path)
    assert run(pixels, (0.8, 0.8), baseline=tmp_path / "run.json").record["holds"]
