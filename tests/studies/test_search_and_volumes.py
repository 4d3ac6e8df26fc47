"""Searches, volumes and simulated backgrounds in specs."""

import json

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK

import dprime as dp
from dicom_files import write_slice
from dprime.errors import InputError
from support import python

pytestmark = pytest.mark.usefixtures("undrawn")

WHITE, LUMPS = (
    {"kind": "white", "sd": 1},
    {"kind": "lumpy", "density": 0.01, "amplitude": 1, "sigma": 4},
)
NPW = [{"kind": "npw"}]


def detectability(sets, target, **keys):
    return {"kind": "detectability", "seed": 1, "sets": sets, "targets": [target]} | keys


def test_a_search_of_files_is_that_of_their_arrays(tmp_path, rng):
    absent, present = rng.normal(100, 1, (2, 30, 80, 90)).astype("f4")
    rows = [(n, *rng.integers(30, 50, 2)) for n in range(2, 30)] + [(5, 25, 60)]
    signal = dp.signals.gaussian(13, 4, amplitude=1.3)
    for n, y, x in rows:
        present[n, y - 6 : y + 7, x - 6 : x + 7] += signal
    for name, images in (("absent", absent), ("present", present)):
        np.save(tmp_path / f"{name}.npy", images)
    table = pd.DataFrame(rows, columns=["slice", "row", "column"])
    mask = np.zeros((80, 90), bool)
    mask[20:60, 25:65] = True
    for count, endpoint in ((28, "lroc"), (29, "efroc")):
        target = {"positions": table[:count], "profile": "gaussian", "diameter": 4, "contrast": 1}
        sets = [{name: tmp_path / f"{name}.npy" for name in ("absent", "present")}]
        result = dp.run(detectability(sets, target, search={"size": 40}, observers=NPW))
        places = [own[["row", "column"]] for _, own in table[:count].groupby("slice")]
        keys = {"absent": absent, "present": present[2:], "locations": places, "mask": mask}
        expected = dp.search(dp.NPW(), signal=signal, **keys)
        (row,) = result.tables["search"].to_dict("records")
        assert (row["endpoint"], row["searched"]) == (endpoint, 1600)
        assert [row["area"], row["low"]] == pytest.approx([expected.area, expected.low])
        marks = result.tables["marks"].drop_duplicates("image")
        assert np.array_equal(marks[["mark_row", "mark_column"]], expected.marks)
        assert marks["image"].tolist() == list(range(2, 30))


def test_other_targets_are_no_false_marks(rng):
    absent, present = rng.normal(size=(2, 20, 64, 64))
    targets = [
        {"center": at, "diameter": 4, "contrast": c}
        for at, c in (([15, 20], 3), ([44.5, 40.5], 30))
    ]
    present += sum(
        dp.signals.disk(64, 4, amplitude=t["contrast"], center=t["center"]) for t in targets
    )
    spec = detectability([{"absent": absent, "present": present}], {}, search=True)
    assert dp.run(spec | {"targets": targets}).tables["search"]["located"].tolist() == [1, 1]


def test_simulated_sets_are_searched_for_inserted_signals_and_compared():
    sets = [
        {"name": str(sd), "background": {"shape": 48, "parts": [WHITE | {"sd": sd}]}}
        for sd in (1, 1.5)
    ]
    target = {"profile": "gaussian", "diameter": 4, "contrast": 1.2}
    spec = detectability(sets, target, search={"signals": 2}, margin_area=0.05, paired=True)
    result, again = dp.run(spec), dp.run(spec, seed=2)
    assert result.tables["verdicts"]["verdict"].tolist() == ["inferior"]
    assert result.tables["search"]["endpoint"].tolist() == ["efroc"] * 2
    assert result.tables["search"]["area"][0] != again.tables["search"]["area"][0]
    places = [own[["row", "column"]].to_numpy() for _, own in result.tables["marks"].groupby("set")]
    assert np.array_equal(*places)


@pytest.mark.long
def test_ten_times_the_images_take_no_more_memory(tmp_path):
    def peak(count):
        np.save(tmp_path / "absent.npy", dp.noise.white(count, 128, seed=1))
        target = {"diameter": 5, "contrast": 1}
        spec = detectability([{"absent": str(tmp_path / "absent.npy")}], target, search={})
        code = f"import dprime; dprime.run({json.dumps(spec)}, threads=1)"
        status = python(code + "; print(open('/proc/self/status').read())")
        return int(status.partition("VmHWM:")[2].split()[0])

    few, many = peak(400), peak(4000)
    assert many < 1.05 * few


def test_a_textured_background_serves_three_kinds_of_study():
    counted = {"shape": 32, "parts": [LUMPS], "counts": {"gain": 10, "offset": 20}}
    model = dp.PoissonCounts(dp.LumpyBackground(0.01, 1, 4, 32), 10, 20)
    exact = dp.predict(dp.NPW(), signal=dp.signals.nodule(32, 8), noise=model)
    target = {"profile": "nodule", "diameter": 8, "contrast": 10}
    for background in (counted, model):
        spec = detectability([{"background": background, "images": 1500}], target, observers=NPW)
        assert dp.run(spec).tables["detectability"]["d_prime"].item() == pytest.approx(
            10 * exact, rel=0.06
        )
        keys = {"seed": 1, "noise": background, "signal": {"diameters": 8}}
        rows = dp.run({"kind": "contrast-detail"} | keys).tables["thresholds"]
        assert rows.query("observer == 'npw'")["threshold"].tolist() == pytest.approx(
            [2 / exact] * 2, rel=0.06
        )
        sitting = dp.Sitting({"kind": "forced-choice"} | keys, "A", None)
        assert sitting.design.fields(sitting.current()[1].stimulus).std() == pytest.approx(
            790 / 32, rel=0.3
        )


def test_rare_lumps_in_a_simulated_set_are_not_stray_images():
    background = {"shape": 32, "parts": [LUMPS | {"density": 1e-4, "amplitude": 50}, WHITE]}
    spec = detectability([{"background": background, "images": 60}], {"diameter": 6, "contrast": 1})
    assert dp.run(spec).tables["detectability"]["status"].tolist() == ["not normal"]


def save_volume(path, volume):
    """With voxels of 2 x 0.5 x 0.5 mm."""
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".gz":
        nibabel.save(nibabel.Nifti1Image(volume.T, np.diag([0.5, 0.5, 2, 1])), path)
    elif path.suffix == ".mha":
        (image := SimpleITK.GetImageFromArray(volume)).SetSpacing((0.5, 0.5, 2))
        SimpleITK.WriteImage(image, path)
    else:
        for z, pixels in enumerate(volume):
            write_slice(path / f"{len(volume) - z}.dcm", pixels + 1024, 2.0 * z)


@pytest.mark.parametrize(
    ("suffix", "pattern"), [(".nii.gz", "*.nii.gz"), (".mha", ""), ("", "case*"), ("", "")]
)
def test_each_file_or_folder_is_a_case(tmp_path, rng, suffix, pattern):
    volumes = rng.integers(0, 900, (3, 7, 10, 12)).astype(np.int16)
    for number, volume in zip((2, 9, 10), volumes, strict=True):
        save_volume(tmp_path / f"case{number}{suffix}", volume)
    found = dp.read_volumes(tmp_path / pattern)
    assert np.array_equal(found.pixels, volumes)
    assert found.spacing == (2, 0.5, 0.5)
    runs = dp.read_volumes(tmp_path / pattern, slices_per_case=3, center=(1, 4, 5), size=3)
    assert np.array_equal(runs.pixels, volumes[:, :6, 3:6, 4:7].reshape(6, 3, 3, 3))
    save_volume(tmp_path / f"case11{suffix}", volumes[0, :5])
    with pytest.raises(InputError, match="from 5 to 7 slices; give size"):
        dp.read_volumes(tmp_path / pattern)


def test_a_study_of_volumes_is_the_evaluation_of_their_regions(tmp_path, rng):
    spacing, shape = (4, 1, 1), (5, 32, 32)
    signal = dp.signals.nodule(shape, 16, amplitude=2, center=(2, 15.5, 15.5), spacing=spacing)
    absent, present = rng.normal(0, 10, (2, 24, 9, 40, 44)).astype("f4")
    present[:, 3:8, 5:37, 6:38] += signal
    for name, volumes in (("absent", absent), ("present", present)):
        for number, volume in enumerate(volumes):
            save_volume(tmp_path / name / f"{number}.nii.gz", volume)
    plane = dp.channels.laguerre_gauss(32, 16, 3)
    banks = {
        "volumetric": dp.channels.laguerre_gauss(shape, 16, 3, spacing=spacing),
        "multi-slice": dp.channels.multi_slice(plane, 5, [1, 2, 3]),
        "single-slice": dp.channels.multi_slice(plane, 5, 2),
    }
    regions = {"absent": absent[:, 3:8, 5:37, 6:38], "present": present[:, 3:8, 5:37, 6:38]}
    expected = [
        dp.evaluate(dp.Hotelling(bank), signal=signal, **regions).d_prime for bank in banks.values()
    ]
    files = {"folder": tmp_path, "absent": "absent", "present": "present", "slices_per_case": "all"}
    scans = {"absent": absent.reshape(-1, 40, 44), "present": present.reshape(-1, 40, 44)}
    table = pd.DataFrame(
        {
            "file": [f"present/{n}.nii.gz" for n in range(24)],
            "slice": 5,
            "row": 20.5,
            "column": 21.5,
        }
    )
    for images, place in (
        (files, {"center": [5, 20.5, 21.5]}),
        (files, {"center_mm": [10, 10.25, 10.75]}),
        (files, {"positions": table}),
        (
            scans | {"slices_per_case": 9, "spacing_mm": 0.5, "slice_mm": 2},
            {"center": [5, 20.5, 21.5]},
        ),
    ):
        target = place | {"profile": "nodule", "diameter_mm": 8, "contrast": 2, "region_slices": 5}
        observers = [{"name": view, "view": view, "count": 3} for view in banks]
        found = dp.run(detectability([images], target, observers=observers)).tables["detectability"]
        assert found["d_prime"].tolist() == pytest.approx(expected, rel=1e-6)
    with pytest.raises(InputError, match="give slice_mm"):
        dp.run(detectability([scans | {"slices_per_case": 9, "spacing_mm": 0.5}], target))
    with pytest.raises(InputError, match="give the set slices_per_case"):
        dp.run(detectability([scans | {"spacing_mm": 0.5}], target))


def test_the_users_own_lesion_is_inserted_into_simulated_volumes(data):
    path, shape = data / "lesions/mass_11_size1.00.h5", (8, 32, 32)
    background = {
        "shape": shape,
        "spacing_mm": [2, 1, 1],
        "parts": [{"kind": "power-law", "beta": 2}],
    }
    target = {
        "profile": "array",
        "file": path,
        "series": "volume",
        "diameter_mm": 16,
        "contrast": 20,
    }
    spec = detectability([{"background": background, "images": 400}], target, observers=NPW)
    mass = dp.read_volumes(path, series="volume").pixels[0]
    signal = dp.signals.from_array(shape, mass / mass.max(), 16, amplitude=20, spacing=(2, 1, 1))
    exact = dp.predict(dp.NPW(), signal=signal, noise=dp.PowerLawNoise(2, shape, spacing=(2, 1, 1)))
    assert dp.run(spec).tables["detectability"]["d_prime"].item() == pytest.approx(exact, rel=0.1)
