"""Nuclear medicine, MR, MATLAB, PGM, patterns and links."""

import h5py
import numpy as np
import pytest
from scipy.io import savemat

import dprime as dp
from dicom_files import item, write_enhanced, write_slice
from dprime.errors import FileFormatError, InputError, MissingFileError

UNSCALED = {"RescaleSlope": None, "RescaleIntercept": None}


@pytest.fixture
def stack(rng):
    return rng.integers(100, 4000, (6, 8, 10))


def mapping(slope, first=0):
    keys = {"RealWorldValueSlope": slope, "RealWorldValueIntercept": 3.0}
    own = item(**keys)
    own.add_new("RealWorldValueFirstValueMapped", "US", first)
    return own


def test_a_real_world_mapping_is_applied_where_there_is_no_rescale(tmp_path, stack):
    def read(mappings, **fields):
        write_slice(
            tmp_path / "a.dcm", stack, None, RealWorldValueMappingSequence=mappings, **fields
        )
        return dp.read_images(tmp_path).pixels

    assert np.array_equal(read([mapping(0.25), mapping(9.0)], **UNSCALED), stack / 4 + 3)
    assert np.array_equal(read([mapping(0.25)], RescaleIntercept=0), stack / 4 + 3)
    assert np.array_equal(read([mapping(0.25)]), stack - 1024)
    with pytest.raises(FileFormatError, match="in pieces"):
        read([mapping(0.25), mapping(9.0, first=2000)], **UNSCALED)


def test_each_frame_can_have_its_own_mapping(tmp_path, stack):
    def groups(index):
        return {
            "PixelValueTransformationSequence": [item(RescaleSlope=1, RescaleIntercept=0)],
            "RealWorldValueMappingSequence": [mapping(index + 1.0)],
        }

    write_enhanced(tmp_path / "a.dcm", stack, groups=groups)
    expected = stack * np.arange(1, 7)[:, None, None] + 3
    assert np.array_equal(dp.read_images(tmp_path), expected[::-1])


@pytest.mark.parametrize("slices", [[1, 2, 3, 4, 5, 6], [1, 2, 3, 1, 2, 3], None])
def test_a_spect_volume_has_its_voxels_and_its_time_slots(tmp_path, stack, slices):
    fields = {"Modality": "NM", "SpacingBetweenSlices": -4.4, "SliceVector": slices}
    write_slice(tmp_path / "a.dcm", stack, None, **fields | UNSCALED)
    volumes = dp.read_volumes(tmp_path)
    assert volumes.spacing == (4.4, 0.5, 0.5)
    assert np.array_equal(volumes, stack.reshape(-1, max(slices or [6]), 8, 10))


def test_detector_heads_and_inversion_times_are_parts(tmp_path, stack):
    write_slice(tmp_path / "nm/a.dcm", stack, None, DetectorVector=[1, 1, 1, 2, 2, 2])
    assert dp.list_series(tmp_path / "nm")["description"].tolist() == ["detector 1", "detector 2"]
    assert np.array_equal(dp.read_images(tmp_path / "nm", series="1-2"), stack[3:] - 1024)
    for n, image in enumerate(stack):
        write_slice(tmp_path / f"mr/{n}.dcm", image, n // 3, InversionTime=100 * (1 + n % 3))
    with pytest.raises(FileFormatError, match=r"(?s)3 series.*inversion time 300"):
        dp.read_images(tmp_path / "mr")


def test_lossy_compression_is_part_of_the_technique(tmp_path, rng):
    for z, image in enumerate(rng.normal(1000, 9, (9, 32, 32))):
        write_slice(tmp_path / f"scan/{z}.dcm", image, z, LossyImageCompression=f"0{z % 2}")
    assert dp.read_images(tmp_path / "scan", slices=[0, 2]).technique.lossy is None
    target = {"center": [15.5, 15.5], "diameter": 4, "contrast": 5}
    spec = {"kind": "detectability", "sets": [{"absent": tmp_path / "scan"}], "targets": [target]}
    result = dp.run(spec, out=tmp_path / "out")
    assert result.record["technique"]["sets.0.absent"]["lossy"]
    assert "lossy compression" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("shape", [(16, 16, 16), (32, 25, 25), (9, 1, 8, 8)])
def test_a_matlab_stack_with_two_equal_last_sides_needs_its_axis(tmp_path, rng, shape):
    savemat(path := tmp_path / "a.mat", {"scan": (array := rng.normal(size=shape))})
    with pytest.raises(FileFormatError, match="Give image_axis"):
        dp.read_images(path)
    assert np.array_equal(dp.read_images(path, image_axis="first"), array.squeeze())
    if len(shape) == 3:
        assert np.array_equal(dp.read_images(path, image_axis="last"), np.moveaxis(array, -1, 0))


def test_other_named_arrays_take_an_axis_and_other_files_refuse_one(tmp_path, stack):
    np.savez(tmp_path / "a.npz", np.moveaxis(stack, 0, -1))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["scan"] = np.moveaxis(stack, 0, -1)
    for name in ("a.npz", "a.h5"):
        assert np.array_equal(dp.read_images(tmp_path / name, image_axis="last"), stack)
    np.save(tmp_path / "a.npy", stack)
    with pytest.raises(InputError, match="image_axis is for"):
        dp.read_images(tmp_path / "a.npy", image_axis="last")


@pytest.mark.parametrize("largest", [255, 4095])
def test_pgm_keeps_its_values(tmp_path, stack, largest):
    stack = stack % largest
    stack[0, 0, 0] = ord("\n")
    header = f"\n# made by a scanner\n10 8\n{largest}\n"
    pixels = stack.astype("u1" if largest == 255 else ">u2")
    (tmp_path / "1.pgm").write_bytes(f"P5{header}".encode() + pixels[0].tobytes())
    (tmp_path / "2.pgm").write_text(f"P2{header}" + " ".join(map(str, stack[1].ravel())))
    assert np.array_equal(dp.read_images(tmp_path), stack[:2])
    for data, cause in ((pixels[0, 1:], "truncated"), (pixels, "more than the one image")):
        (tmp_path / "1.pgm").write_bytes(f"P5{header}".encode() + data.tobytes())
        with pytest.raises(FileFormatError, match=cause):
            dp.read_images(tmp_path)


@pytest.mark.parametrize("pattern", ["scan", "scan/**/*.dcm", "scan/**", "sc*/**/*.dcm"])
def test_every_depth_and_every_link_is_followed_once(tmp_path, stack, pattern):
    for z, folder in enumerate(["scan", "scan/a", "scan/a/b [1]", "elsewhere"]):
        write_slice(tmp_path / folder / f"{z}.dcm", stack[z], z)
    for name, target in (("linked", "elsewhere"), ("a/up", "scan"), ("again", "scan/a")):
        (tmp_path / "scan" / name).symlink_to(tmp_path / target)
    assert np.array_equal(dp.read_images(tmp_path / pattern), stack[:4] - 1024)
    (tmp_path / "scan/a/lost").symlink_to(tmp_path / "gone")
    with pytest.raises(MissingFileError, match="a/lost is a link to nothing"):
        dp.read_images(tmp_path / pattern)


def test_a_dangling_link_that_a_pattern_matches_is_named(tmp_path, stack):
    np.save(tmp_path / "1.npy", stack)
    (tmp_path / "2.npy").symlink_to(tmp_path / "gone")
    with pytest.raises(MissingFileError, match=r"2\.npy is a link to nothing"):
        dp.read_images(tmp_path / "*.npy")
