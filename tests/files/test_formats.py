"""What each format says of its values, geometry and polarity."""

import gzip
import sys
import tracemalloc

import h5py
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.io import savemat

import dprime as dp
from dicom_files import write_slice
from dprime.errors import FileFormatError, InputError
from dprime.files import reading
from dprime.files.images import open_images


@pytest.fixture
def stack(rng):
    return rng.integers(-1000, 1000, (5, 20, 30), np.int16)


def write_nifti(path, stack, kind=nibabel.Nifti1Image, shear=0, unit="mm", sides=(0.5, 0.25)):
    affine = np.diag([*sides, 3, 1])
    affine[1, 2] = shear
    image = kind(stack.T, affine)
    image.header.set_xyzt_units(unit)
    nibabel.save(image, path)
    return path


@pytest.mark.parametrize(
    "options",
    [{"kind": nibabel.Nifti2Image}, {"shear": 1.2}, {"unit": "micron", "sides": (500, 250)}],
)
def test_nifti_as_its_tools_write_it(tmp_path, stack, options):
    images = dp.read_images(write_nifti(tmp_path / "a.nii.gz", stack, **options))
    assert np.array_equal(images, stack)
    assert images.spacing == (0.25, 0.5)


def test_nifti_without_geometry_has_no_spacing_and_is_scaled(tmp_path, stack):
    image = nibabel.Nifti1Image(stack.T, np.eye(4))
    image.header.set_slope_inter(0.5, 7)
    nibabel.save(image, tmp_path / "a.nii")
    images = dp.read_images(tmp_path / "a.nii")
    assert np.array_equal(images, stack * 0.5 + 7)
    assert images.spacing is None


def results_of(monkeypatch, owner, method):
    """A list that grows by what each call of the method returns."""
    results, original = [], getattr(owner, method)

    def noting(*arguments, **options):
        results.append(original(*arguments, **options))
        return results[-1]

    monkeypatch.setattr(owner, method, noting)
    return results


@pytest.mark.parametrize("shape", [(40, 20, 30), (40, 1, 20, 30), (1, 40, 20, 30)])
def test_a_compressed_nifti_is_unpacked_once(tmp_path, rng, monkeypatch, shape):
    values = rng.integers(-1000, 1000, shape, np.int16)
    path = write_nifti(tmp_path / "a.nii.gz", values)
    monkeypatch.setattr(reading, "_SLAB_BYTES", 1)
    volume = open_images(path)
    unpacked = results_of(monkeypatch, gzip._GzipReader, "read")
    assert np.array_equal([image for _, image in volume.images()], values.reshape(40, 20, 30))
    assert values.nbytes <= sum(map(len, unpacked)) < 1.1 * values.nbytes


def test_a_compressed_nifti_is_never_held_whole(tmp_path):
    values = np.broadcast_to(np.arange(400, dtype=np.int16)[:, None, None], (400, 256, 256))
    volume = open_images(write_nifti(tmp_path / "a.nii.gz", values))
    tracemalloc.start()
    means = [image.mean() for _, image in volume.images()]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert means == list(range(400))
    assert peak < values.nbytes / 8


def test_compressed_hdf5_is_read_in_whole_chunks(tmp_path, rng, monkeypatch):
    values = rng.integers(-1000, 1000, (25, 20, 30), np.int16)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("scan", data=values, chunks=(10, 8, 8), compression="gzip")
    monkeypatch.setattr(reading, "_SLAB_BYTES", 3 * values[0].nbytes)
    slabs = results_of(monkeypatch, h5py.Dataset, "__getitem__")
    assert np.array_equal(dp.read_images(tmp_path / "a.h5", slices=range(4, 25)), values[4:])
    assert list(map(len, slabs)) == [6, 10, 5]


def test_the_planes_of_a_tiff_page_are_unpacked_once(tmp_path, stack, monkeypatch):
    options = {"photometric": "minisblack", "planarconfig": "separate", "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", stack, **options)
    pages = results_of(monkeypatch, tifffile.TiffPage, "asarray")
    assert np.array_equal(dp.read_images(tmp_path / "a.tif", slices=[1, 2, 4]), stack[[1, 2, 4]])
    assert len(pages) == 1


def test_nan_in_nifti_is_refused_by_a_study(tmp_path, rng):
    values = rng.normal(100, 10, (8, 32, 32)).astype(np.float32)
    values[3, 9, 11] = np.nan
    path = write_nifti(tmp_path / "a.nii", values)
    spec = {"images": {"path": path}, "noise": {"centers": [[15.5, 15.5]], "size": 32}}
    with pytest.raises(InputError, match=r"NaN at index \(3, 9, 11\)"):
        dp.run({"kind": "noise-resolution"} | spec)


NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 30 20 5\nendian: little\nencoding: raw\n{}\n"
META = "NDims = 3\nDimSize = 30 20 5\nElementType = MET_SHORT\n{}ElementDataFile = LOCAL\n"
SPACE = "space dimension: 3\nspace directions: (500,0,0) (0,250,0) (0,100,900)\n"


@pytest.mark.parametrize(
    ("name", "header", "spacing"),
    [
        ("a.nrrd", NRRD.format(""), None),
        ("a.nrrd", NRRD.format("spacings: nan nan nan\n"), None),
        ("a.nrrd", NRRD.format('spacings: 0.05 0.025 1\nunits: "cm" "cm" "cm"\n'), (0.25, 0.5)),
        ("a.nrrd", NRRD.format(SPACE + 'space units: "um" "um" "um"\n'), (0.25, 0.5)),
        ("a.nrrd", NRRD.format(SPACE + 'space units: "µm" "microns" "um"\n'), (0.25, 0.5)),
        ("a.nrrd", NRRD.format(SPACE + 'space units: "pixel" "pixel" "pixel"\n'), None),
        ("a.mha", META.format(""), None),
        ("a.mha", META.format("ElementSpacing = 0.05 0.025 1\nDistanceUnits = cm\n"), (0.25, 0.5)),
        ("scan.nii.mha", META.format("ElementSpacing = 0.5 0.25 1\n"), (0.25, 0.5)),
    ],
    ids=range(9),
)
def test_spacing_is_in_millimetres_or_unknown(tmp_path, stack, name, header, spacing):
    (tmp_path / name).write_bytes(header.encode() + stack.astype("<i2").tobytes())
    images = dp.read_images(tmp_path / name)
    assert np.array_equal(images, stack)
    assert images.spacing == spacing


def test_imagejs_signed_values(tmp_path, stack):
    stored, path = (stack.astype(int) + 32768).astype(np.uint16), tmp_path / "a.tif"
    tifffile.imwrite(path, stored, imagej=True, metadata={"cf": 0, "c0": -32768.0, "c1": 1.0})
    assert np.array_equal(dp.read_images(path), stack)
    tifffile.imwrite(path, stored, imagej=True, metadata={"cf": 1, "c0": 0, "c1": 1, "c2": 1})
    with pytest.raises(FileFormatError, match="not a straight line"):
        dp.read_images(path)


@pytest.mark.parametrize("options", [{}, {"imagej": True, "byteorder": ">"}])
def test_a_tiff_with_one_header_for_all_its_images(tmp_path, stack, options):
    tifffile.imwrite(path := tmp_path / "a.tif", stack, truncate=True, **options)
    assert np.array_equal(dp.read_images(path), stack)
    assert np.array_equal(dp.read_images(path, slices=[3]), stack[3:4])
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(FileFormatError, match="truncated"):
        dp.read_images(path)


def test_tiff_palettes_and_lzw(tmp_path, rng):
    indices, greys = rng.integers(0, 256, (9, 9), np.uint8), rng.permutation(256).astype(np.uint16)
    for factor in (256, 257):
        palette = np.array([greys * factor] * 3)
        tifffile.imwrite(tmp_path / "a.tif", indices, colormap=palette, compression="lzw")
        assert np.array_equal(dp.read_images(tmp_path / "a.tif").pixels[0], greys[indices])
    tifffile.imwrite(tmp_path / "a.tif", indices, colormap=np.array([greys, greys, greys[::-1]]))
    with pytest.raises(FileFormatError, match="in colour"):
        dp.read_images(tmp_path / "a.tif")


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array, compression="gzip")


def save_matlab(path, arrays):
    savemat(path, {k: np.moveaxis(v, 0, -1) if v.ndim == 3 else v for k, v in arrays.items()})


def save_matlab_73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            file[name] = (np.moveaxis(array, 0, -1) if array.ndim == 3 else array).T
            file[name].attrs["MATLAB_class"] = np.bytes_("int16")
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npz", lambda path, arrays: np.savez_compressed(path, **arrays)),
        ("a.h5", save_hdf5),
        ("a.mat", save_matlab),
        ("a.mat", save_matlab_73),
    ],
)
def test_the_one_image_array_or_the_one_named(tmp_path, stack, name, save, monkeypatch):
    monkeypatch.setattr(reading, "_SLAB_BYTES", 2 * stack[0].nbytes)
    save(path := tmp_path / name, {"scan": stack, "affine": np.eye(4), "doses": np.arange(50)})
    assert np.array_equal(dp.read_images(path), stack)
    assert np.array_equal(dp.read_images(tmp_path, slices=[0, 3, 4]), stack[[0, 3, 4]])
    save(path, {"scan": stack, "truth": stack[0]})
    with pytest.raises(FileFormatError, match=r"(?s)2 series.*5 images of series scan.*truth"):
        dp.read_images(path)
    assert np.array_equal(dp.read_images(path, series="truth"), stack[:1])
    save(path, {"doses": np.arange(50)})
    with pytest.raises(FileFormatError, match=r"no array of real numbers.*doses"):
        dp.read_images(path)


def test_two_arrays_of_one_file_can_be_the_two_classes(tmp_path, rng):
    images, disk = rng.normal(size=(2, 30, 32, 32)), dp.signals.disk(32, 8)
    np.savez(path := tmp_path / "a.npz", no=images[0], yes=images[1] + disk)
    classes = {"absent": path, "present": path, "series_absent": "no", "series_present": "yes"}
    target = {"center": [15.5, 15.5], "diameter": 8, "contrast": 1}
    result = dp.run({"kind": "detectability", "sets": [classes], "targets": [target]})
    row = result.tables["detectability"].iloc[0]
    assert row["low"] < np.linalg.norm(disk) < row["high"]


def test_the_order_of_a_matlab_stacks_axes(tmp_path, stack):
    def read(array, platform):
        savemat(path := tmp_path / "a.mat", {"scan": array})
        path.write_bytes(path.read_bytes().replace(b"posix", platform, 1))
        return dp.read_images(path)

    for platform in (b"posix", b"GLNXA"):
        assert np.array_equal(read(stack, platform), np.moveaxis(stack, -1, 0))
    assert np.array_equal(read(np.moveaxis(stack, 0, -1)[:, :, None], b"GLNXA"), stack)


def test_the_lesion_in_hdf5(data, monkeypatch):
    with h5py.File(data / "lesions/mass_11_size1.00.h5") as file:
        assert np.array_equal(dp.read_images(data / "lesions"), file["volume"])
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match="needs h5py"):
        dp.read_images(data / "lesions")


def test_a_batch_with_one_channel(tmp_path, rng):
    images, disk = rng.normal(size=(12, 32, 32)), dp.signals.disk(32, 8)
    np.save(tmp_path / "a.npy", batch := images[:, None])
    assert np.array_equal(dp.read_images(tmp_path), images)
    assert np.array_equal(dp.correlate(batch, disk), dp.correlate(images, disk))
    assert dp.regions(batch, center=(9, 9), size=5).shape == (12, 5, 5)
    first, second = (dp.evaluate(dp.NPW(), absent=each, signal=disk) for each in (batch, images))
    assert first.d_prime == second.d_prime


def test_a_list_of_masked_arrays_is_refused(stack):
    masked = [stack[0], *np.ma.masked_less(stack[1:], 0)]
    with pytest.raises(InputError, match="masked values"):
        dp.correlate(masked, stack[0])


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", lambda path: Image.new("L", (9, 9)).save(path, "JPEG"), "is a JPEG file"),
        ("a.jpg", lambda path: Image.new("L", (9, 9)).save(path), r"only \.jpg files"),
        ("a.zip", lambda path: path.write_bytes(b"PK\5\6" + bytes(18)), "Unpack the archive"),
        ("a.npy", lambda path: np.save(path, np.array([[{}]])), "dtype object"),
        ("a.npy", lambda path: np.save(path, np.ones((9, 9), complex)), "dtype complex"),
        ("a.mat", lambda path: path.write_text("# Created by Octave"), "Octave's text format"),
        ("a.mat", lambda path: savemat(path, {"s": {"a": np.eye(9)}}), r"s \(struct\)"),
        ("a.hdf", lambda path: path.write_bytes(b"\16\3\23\1"), "not in HDF5"),
    ],
)
def test_a_sound_file_is_not_called_damaged(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(FileFormatError, match=message) as caught:
        dp.read_images(tmp_path / name)
    assert "damaged" not in str(caught.value).replace(str(tmp_path), "")


def write_with_polarity(folder, images, kind, inverted):
    folder.mkdir(exist_ok=True)
    for index, image in enumerate(images.astype(np.uint16)):
        name = folder / f"{inverted}{index}.{kind}"
        if kind == "tif":
            tifffile.imwrite(name, image, photometric="miniswhite" if inverted else "minisblack")
        else:
            polarity = f"MONOCHROME{2 - inverted}"
            write_slice(name, image, index, PhotometricInterpretation=polarity, RescaleIntercept=0)
    return folder


@pytest.mark.parametrize("kind", ["dcm", "tif"])
def test_low_values_are_shown_white_where_the_files_say_so(tmp_path, rng, kind):
    images = rng.normal(1000, 20, (16, 32, 32))
    plain, negative = (write_with_polarity(tmp_path / f"{i}", images, kind, i) for i in (0, 1))

    def pictures(path, **stated):
        rating = {
            "kind": "rating",
            "images": {"absent": path, "signal": {"diameter": 8, "contrast": 20}},
            "windows": {"levels": [1000], "width": 200} | stated,
        }
        choice = {"kind": "forced-choice", "backgrounds": {"path": path}, "presentation": stated}
        shown = []
        for spec, box in (
            (rating, np.s_[8:-8, 8:-8]),
            (choice | {"signal": {"diameters": [8]}}, np.s_[-32:, :32]),
        ):
            out = tmp_path / f"{spec['kind']} {path.name} {stated}"
            dp.Sitting(spec | {"seed": 1}, "A", out).answer(0, 1)
            shown.append(dp.Sitting(spec, "A", out).picture(1)[box].astype(int))
        return np.array(shown)

    usual = pictures(plain)
    assert np.abs(pictures(negative) + usual - 255).max() <= 1
    assert np.abs(pictures(negative, invert=True) + usual - 255).max() <= 1
    assert np.array_equal(pictures(negative, invert=False), usual)


@pytest.mark.parametrize("kind", ["dcm", "tif"])
def test_mixed_polarity_is_refused(tmp_path, rng, kind):
    images = rng.normal(1000, 20, (2, 6, 32, 32))
    plain, negative = (write_with_polarity(tmp_path / f"{i}", images[i], kind, i) for i in (0, 1))
    target = {"center": [15.5, 15.5], "diameter": 8, "contrast": 20}
    for sets in (
        [{"absent": plain, "present": negative}],
        [{"name": "a", "absent": plain}, {"name": "b", "absent": negative}],
    ):
        with pytest.raises(InputError, match="mixed polarity"):
            dp.run({"kind": "detectability", "sets": sets, "targets": [target]})
    with pytest.raises(InputError, match="mixed polarity"):
        dp.evaluate(dp.NPW(), absent=dp.read_images(plain), present=dp.read_images(negative))
    with pytest.raises(InputError, match="mixed polarity"):
        dp.read_images(write_with_polarity(plain, images[1], kind, 1))


def test_a_reports_pictures_have_the_files_polarity(tmp_path, rng):
    images = rng.normal(1000, 20, (6, 40, 40)) + 500 * (np.arange(40) < 4)
    spec = {"kind": "noise-resolution", "noise": {"centers": [[19.5, 23.5]], "size": 32}}
    shares = []
    for inverted in (0, 1):
        path = write_with_polarity(tmp_path / f"{inverted}", images, "dcm", inverted)
        dp.run(spec | {"images": {"path": path}}, out=path / "out")
        shares.append(np.mean(np.asarray(Image.open(path / "out/regions.png").convert("L")) == 0))
    assert shares[1] > shares[0] + 0.02  # the band of high values is black
