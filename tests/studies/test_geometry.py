"""Sets on other grids are compared at one place, through one region, at one magnification."""

import nibabel
import numpy as np
import pandas as pd
import pytest
import SimpleITK
from scipy import ndimage, signal

import dprime as dp
from dicom_files import write_enhanced, write_slice
from dprime.errors import FileFormatError, PremiseError, SpecError
from phantom_scans import simulated_phantom

pytestmark = pytest.mark.usefixtures("undrawn")

SIDES = ("absent", "present")
CENTER = np.array([20.5, 43.5])
TARGET = {"center": CENTER.tolist(), "diameter": 6, "contrast": 7}
CENTRED = np.array([[0.5, 0, 0, -15.75], [0, 0.5, 0, -15.75], [0, 0, 1, 3], [0, 0, 0, 1]])


@pytest.fixture
def scans(rng):
    """Absent and present images of 64 x 0.5 mm, whose noise is smooth enough to interpolate."""
    noise = 40 * ndimage.gaussian_filter(rng.normal(size=(2, 60, 64, 64)), (0, 0, 1.2, 1.2))
    lesion = ndimage.gaussian_filter(dp.signals.disk(64, 6, amplitude=14, center=CENTER), 1)
    return noise + np.array([0 * lesion, lesion])[:, None]


def resampled(scans, pixel_mm, side=64):
    """About the same axis."""
    along = (np.arange(side) - (side - 1) / 2) * pixel_mm / 0.5 + 31.5
    places = np.meshgrid(along, along, indexing="ij")
    return np.array(
        [[ndimage.map_coordinates(x, places, mode="mirror") for x in own] for own in scans]
    )


def arrays(name, scans, **keys):
    return {"name": name} | dict(zip(SIDES, scans, strict=True)) | keys


def dicom(folder, scans, pixel_mm, **fields):
    corner = -(scans.shape[-1] - 1) / 2 * pixel_mm
    for side, stack in zip(SIDES, scans, strict=True):
        for z, image in enumerate(np.rint(10 * stack + 2000)):
            place = {"ImagePositionPatient": [corner, corner, z], "PixelSpacing": [pixel_mm] * 2}
            write_slice(folder / side / f"{z}.dcm", image, z, RescaleSlope=0.1, **place | fields)
    return {"name": folder.name} | {side: folder / side for side in SIDES}


def nifti(folder, scans, affine=CENTRED, code=None, box=np.s_[:, :, :]):
    folder.mkdir(exist_ok=True)
    for side, stack in zip(SIDES, scans, strict=True):
        image = nibabel.Nifti1Image(stack.T, affine).slicer[box]
        if code:
            image = image.as_reoriented(nibabel.orientations.axcodes2ornt(code))
        nibabel.save(image, folder / f"{side}.nii")
    return {"name": folder.name} | {side: folder / f"{side}.nii" for side in SIDES}


def run(*sets, target=TARGET, **keys):
    spec = {"kind": "detectability", "seed": 1, "sets": sets, "targets": [target], "margin": 0.3}
    return dp.run(spec | keys)


def assert_alike(result, tolerance=1e-4, table="detectability", column="d_prime"):
    first, second = result.tables[table][column].to_numpy().reshape(2, -1)
    assert first.min() > 0.3
    assert second == pytest.approx(first, rel=tolerance)


@pytest.mark.parametrize(
    "target", [TARGET, {"center_mm": (CENTER / 2).tolist(), "diameter_mm": 3, "contrast": 7}]
)
@pytest.mark.parametrize("frames", [("1.1", "1.1"), ("1.1", "1.2")])
def test_one_object_at_two_pixel_sizes(tmp_path, scans, target, frames):
    a = dicom(tmp_path / "a", scans, 0.5, FrameOfReferenceUID=frames[0])
    b = dicom(tmp_path / "b", resampled(scans, 0.53), 0.53, FrameOfReferenceUID=frames[1])
    result = run(a, b, target=target, paired=True)
    assert_alike(result, 0.02)
    assert result.tables["verdicts"].loc[0, ["verdict", "pairing"]].tolist() == [
        "non-inferior",
        "seen",
    ]
    placed = result.tables["targets"].loc[1]
    assert placed[["row", "column"]].tolist() == pytest.approx((CENTER - 31.5) / 1.06 + 31.5)
    assert placed["region"] == 30


def test_fields_that_no_header_places_need_their_own_centre(tmp_path, scans):
    other = resampled(scans, 0.53)
    a, b = arrays("a", scans, spacing_mm=0.5), arrays("b", other, spacing_mm=0.53)
    unplaced = (
        nifti(tmp_path / name, own, np.diag([size, size, 1, 1]))
        for name, own, size in (("a", scans, 0.5), ("b", other, 0.53))
    )
    for sets in ((a, b), unplaced):
        with pytest.raises(PremiseError, match=r"33.92 x 33.92 mm.*Give the set the center"):
            run(*sets)
    assert_alike(run(a, b | {"center": list((CENTER - 31.5) / 1.06 + 31.5)}), 0.02)
    with pytest.raises(SpecError, match="reference set takes no center"):
        run(a | {"center": [1, 1]}, b)


def test_twice_the_matrix_is_the_same_to_every_observer(scans):
    observers = [
        {},
        {"kind": "npw", "static_noise": 30},
        {"kind": "npwe"},
        {"name": "in pixels", "width_pixels": 5},
        {"name": "bands", "channels": "square-bands"},
        {"name": "gabor", "channels": "gabor", "angles": 2, "phases": 1},
        {"name": "dog", "channels": "difference-of-gaussians", "preset": "sparse"},
    ]
    fine = arrays("b", resampled(scans, 0.25, 128), spacing_mm=0.25)
    target = TARGET | {"profile": "gaussian"}
    result = run(arrays("a", scans, spacing_mm=0.5), fine, observers=observers, target=target)
    assert result.tables["targets"]["region"].tolist() == [32, 64]
    assert_alike(result, 0.02)


@pytest.mark.parametrize("code", ["LAS", "LPS", "ALS", "PRI"])
@pytest.mark.parametrize("affine", [CENTRED, np.diag([0.5, 0.5, 1, 1])])
def test_a_stack_is_the_same_in_any_orientation(tmp_path, scans, code, affine):
    wedge = np.tril(np.ones((7, 7)))[:, :5]
    target = TARGET | {"profile": "array", "file": wedge}
    a, b = nifti(tmp_path / "a", scans, affine), nifti(tmp_path / "b", scans, affine, code)
    assert_alike(run(a, b, target=target, observers=[{}, {"kind": "npw"}]))


def test_a_search_a_truth_and_a_table_are_carried_too(tmp_path, scans):
    a, b = nifti(tmp_path / "a", scans), nifti(tmp_path / "b", scans, code="ALS")
    search = {"center": [24, 38], "size": [16, 24]}
    # An odd window has a middle pixel, and NPW samples no places for a covariance.
    keys = {"target": TARGET | {"region": 19}, "observers": [{"kind": "npw"}], "margin": 0}
    assert_alike(run(a, b, search=search, **keys), table="search", column="area")
    bar = np.zeros((64, 64))
    bar[20:22, 37:51] = 7
    assert_alike(run(a, b, targets=[], truth={"file": bar}, observers=[{"kind": "npw"}]))
    rows = pd.DataFrame({"slice": range(60), "row": 20.5, "column": 43.5})
    assert_alike(run(a, b, target={"positions": rows, "diameter": 6}))
    own = pd.concat(
        [
            rows.assign(file="a/present.nii"),
            rows.assign(file="b/present.nii", row=43.5, column=42.5),
        ]
    )
    assert_alike(run(a, b, target={"positions": own, "diameter": 6}))


def test_a_cropped_field_is_placed_by_its_origin(tmp_path, scans):
    a, b = nifti(tmp_path / "a", scans), nifti(tmp_path / "b", scans, box=np.s_[21:, 2:50])
    assert_alike(run(a, b))
    for side in SIDES:
        SimpleITK.WriteImage(SimpleITK.ReadImage(b[side]), tmp_path / f"{side}.mha")
    assert_alike(run(a, {"name": "b"} | {side: tmp_path / f"{side}.mha" for side in SIDES}))
    assert_alike(run(a, arrays("b", [dp.read_images(b[side]) for side in SIDES])))


def test_a_search_covers_what_every_set_shows(tmp_path, scans):
    a, b = nifti(tmp_path / "a", scans), nifti(tmp_path / "b", scans, box=np.s_[21:, 2:50])
    for sets, center in (((a, b), CENTER), ((b, a), CENTER - (2, 21))):
        result = run(*sets, target=TARGET | {"center": list(center)}, search=True, margin=0)
        assert_alike(result, 0, "search", "searched")
        assert_alike(result, 0.01, "search", "area")


def test_an_origin_that_says_nothing_of_the_other_set_moves_nothing(tmp_path, scans):
    a = dicom(tmp_path / "a", scans, 0.5, FrameOfReferenceUID="1.1")
    higher = {"ImagePositionPatient": [-15.75, -12, 0], "FrameOfReferenceUID": "1.2"}
    prone = {"ImageOrientationPatient": [-1, 0, 0, 0, -1, 0], "FrameOfReferenceUID": "1.3"}
    for name, fields in (("higher", higher), ("prone", prone)):
        assert_alike(run(a, dicom(tmp_path / name, scans, 0.5, **fields)))
    saved_plainly = nifti(tmp_path / "b", scans, np.diag([0.5, 0.5, 1, 1]))
    assert_alike(run(nifti(tmp_path / "c", scans), saved_plainly))


def test_mirrored_files_are_not_joined(tmp_path, scans):
    a, b = nifti(tmp_path / "a", scans), nifti(tmp_path / "b", scans, code="LAS")
    both = r"a/absent.nii is stored as RAS, and .*b/\w+.nii as LAS"
    for read in (dp.read_images, dp.read_volumes):
        with pytest.raises(FileFormatError, match=both):
            read(tmp_path / "[ab]/absent.nii")
    with pytest.raises(FileFormatError, match=both):
        run(a | {"present": b["present"]})
    with pytest.raises(PremiseError, match=r"stored as LAS and .* as RAS"):
        run(a, nifti(tmp_path / "c", scans, np.diag([-0.5, 0.5, 1, 1])))
    nifti(tmp_path / "d", scans, code="RAI")
    assert len(dp.read_images(tmp_path / "[ad]/absent.nii")) == 120
    with pytest.raises(FileFormatError, match=r"RAS, and .* as RAI"):
        dp.read_volumes(tmp_path / "[ad]/absent.nii")


@pytest.mark.parametrize(("code", "box"), [("LAI", np.s_[:, :, :]), (None, np.s_[2:, :, 2:])])
def test_a_place_in_a_volume_is_carried_through_the_slices(tmp_path, rng, code, box):
    cases = rng.normal(0, 10, (12, 2, 14, 20, 20))
    cases[:, 1] += dp.signals.disk(
        (14, 20, 20), 3, amplitude=7, center=(5, 8, 12), spacing=(2, 1, 1)
    )
    sets = []
    for name, keys in (("a", {}), ("b", {"code": code, "box": box})):
        for number, own in enumerate(cases):
            nifti(tmp_path / f"{name}{number}", own, **keys)
        paths = {side: tmp_path / f"{name}*/{side}.nii" for side in SIDES}
        sets.append({"name": name, "slices_per_case": "all"} | paths)
    target = {"center": [5, 8, 12], "diameter": 3, "contrast": 7, "region": 9}
    assert_alike(run(*sets, target=target, observers=[{"kind": "npw"}]))
    for number, own in enumerate(cases):  # slices that run the other way, from the same origin
        nifti(tmp_path / f"b{number}", own, CENTRED * [1, 1, -1, 1])
    with pytest.raises(PremiseError, match="do not say where their slices lie"):
        run(*sets, target=target)


@pytest.mark.parametrize("apart", ["series", "passes", "files", "arrays"])
def test_a_case_never_crosses_a_scan(tmp_path, rng, apart):
    scans = rng.integers(900, 1100, (4, 10, 8, 8))
    for number, scan in enumerate(scans):
        own = {"SeriesNumber": number, "SeriesInstanceUID": f"1.{number}"}
        fields = own if apart == "series" else {"AcquisitionNumber": number}
        for z, image in enumerate(scan if apart in ("series", "passes") else ()):
            write_slice(tmp_path / f"{number}-{z}.dcm", image, z, **fields)
        if apart == "files":
            write_enhanced(tmp_path / f"{number}.dcm", scan[::-1])
    if apart == "arrays":
        np.savez(tmp_path / "scans.npz", *(scans - 1024))
    cut = dp.read_volumes(tmp_path, series="all", slices_per_case=8)
    assert np.array_equal(cut, scans[:, :8] - 1024)
    assert np.array_equal(dp.read_volumes(tmp_path, series="all"), scans - 1024)


def test_a_tilted_gantry_is_refused_for_volumes_alone(tmp_path, rng):
    cos, sin = np.cos(np.radians(20)), np.sin(np.radians(20))
    for z, image in enumerate(stack := rng.integers(900, 1100, (16, 8, 8))):
        axes = [1, 0, 0, 0, round(cos, 6), round(-sin, 6)]
        write_slice(tmp_path / f"tilted/{z}.dcm", image, z, ImageOrientationPatient=axes)
        oblique = {"ImagePositionPatient": [0, round(z * sin, 4), round(z * cos, 4)]}
        write_slice(
            tmp_path / f"oblique/{z}.dcm", image, z, ImageOrientationPatient=axes, **oblique
        )
    sheared = np.array([[0.5, 0, 0, 0], [0, cos / 2, 0, 0], [0, -sin / 2, 1, 0], [0, 0, 0, 1]])
    nibabel.save(nibabel.Nifti1Image(stack.T.astype("i2"), sheared), tmp_path / "tilted.nii")
    for name in ("tilted", "tilted.nii"):
        assert len(dp.read_images(tmp_path / name)) == 16
        with pytest.raises(FileFormatError, match=r"20°, which shears a case by 10\.3 pixels"):
            dp.read_volumes(tmp_path / name)
    assert dp.read_volumes(tmp_path / "oblique").pixels.shape == (1, 16, 8, 8)


def test_radiographs_with_new_uids_stay_paired(tmp_path, rng, scans):
    sets = []
    for name, own in (("a", scans), ("b", scans + rng.normal(0, 1, scans.shape))):
        for side, stack in zip(SIDES, own, strict=True):
            for number, uid in enumerate(rng.permutation(60)):
                image, path = np.rint(stack[number] + 1000), tmp_path / name / side
                write_slice(path / f"{number}.dcm", image, None, SeriesInstanceUID=f"1.{uid + 1}")
        sets.append({"name": name, "series": "all"} | {s: tmp_path / name / s for s in SIDES})
    result = run(*sets, paired=True)
    assert np.ptp(result.tables["comparisons"].loc[0, ["low", "high"]].to_numpy()) < 0.15
    assert "said to be paired" not in " ".join(result.summary)


def test_sets_that_show_no_pairing_are_pointed_out(rng, scans):
    result = run(arrays("a", scans), arrays("b", scans[:, rng.permutation(60)]), paired=True)
    assert "b and a are said to be paired, but" in " ".join(result.summary)


def test_a_phantom_has_one_magnification_in_every_scan_and_its_baseline(tmp_path, rng):
    pixels = simulated_phantom(rng, [(70, 128, 9, 900, slice(8, 14))], count=14).pixels

    def scan(name, zoom):
        fine = signal.resample(signal.resample(pixels, 256 * zoom, axis=1), 256 * zoom, axis=2)
        return {
            "name": name,
            "images": {"path": fine, "spacing_mm": 0.8 / zoom},
            "noise": {"centers_mm": [[102, 102]], "size": 64 * zoom, "slices": "0-7"},
            "inserts": [
                {"name": "a", "center_mm": [56, 102.4], "radius_mm": 7.2, "slices": "8-13"}
            ],
        }

    spec = {"kind": "noise-resolution", "task": {"contrast": 10, "diameters_mm": [3, 7]}}
    assert_alike(dp.run(spec | {"scans": [scan("a", 1), scan("b", 2)]}), 0.04)
    dp.run(spec | scan("a", 1), out=tmp_path / "new")
    # Format 2 has no magnification.
    stored = dp.run(spec | scan("a", 1))
    del stored.tables["detectability"]["magnification"], stored.tables["scans"]
    stored.save(tmp_path / "old")
    for baseline in ("new", "old"):
        later = dp.run(spec | scan("b", 2) | {"baseline": tmp_path / baseline})
        rows = later.tables["differences"].query("measure == 'd_prime'")
        assert len(rows) == 4
        assert rows["value"].to_numpy() == pytest.approx(rows["reference_value"], rel=0.04)
