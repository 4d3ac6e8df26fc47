import sys

import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image

import dprime as dp
from dprime.errors import FileFormatError
from dprime.files import reading

ITK_NAMES = ["a.mha", "a.mhd", "a.nii", "a.nii.gz", "a.nrrd", "a.nhdr", "packed.mha", "packed.nrrd"]
NAMES = [*ITK_NAMES, "a.npy", "a.tif", "packed.TIFF", "imagej.tif"]


@pytest.fixture
def stack(rng):
    return rng.integers(0, 65536, (12, 20, 30), np.uint16)


def write(path, stack):
    packed = path.stem == "packed"
    if path.suffix == ".npy":
        np.save(path, np.asfortranarray(stack).astype(">u2"))
    elif "tif" in path.suffix.lower():
        tifffile.imwrite(
            path, stack, compression="zlib" if packed else None, imagej=path.stem == "imagej"
        )
    else:
        image = SimpleITK.GetImageFromArray(stack)
        image.SetSpacing((0.5, 0.25, 3))
        SimpleITK.WriteImage(image, path, packed)
    return path


@pytest.mark.parametrize("name", NAMES)
def test_each_format_gives_the_same_stack(tmp_path, stack, name, monkeypatch):
    monkeypatch.setattr(reading, "_SLAB_BYTES", 5 * stack[0].nbytes)
    for path in (write(tmp_path / name, stack), tmp_path):
        images = dp.read_images(path)
        assert np.array_equal(images.pixels, stack)
        assert images.spacing == ((0.25, 0.5) if name in ITK_NAMES else None)
    assert np.array_equal(dp.read_images(tmp_path, slices=[1, 2, 8, 11]), stack[[1, 2, 8, 11]])
    changed = dp.read_images(tmp_path / name, spacing=0.7, offset=-1000)
    assert np.array_equal(changed, stack.astype(int) - 1000)
    assert changed.spacing == (0.7, 0.7)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("share", [0.3, 0.93])
def test_a_truncated_file_is_named(tmp_path, stack, name, share):
    write(tmp_path / name, stack)
    largest = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: int(share * largest.stat().st_size)])
    with pytest.raises(FileFormatError, match=largest.name):
        dp.read_images(tmp_path / name)


def test_numbered_files_come_in_numeric_order(tmp_path, stack):
    for index, image in enumerate(stack):
        Image.fromarray(image).save(tmp_path / f"slice {index}.png")
        image.astype(">u2").tofile(tmp_path / f"slice{index}.raw")
    (tmp_path / "LICENSE").write_text("text")
    assert np.array_equal(dp.read_images(tmp_path).pixels, stack)
    assert np.array_equal(dp.read_images(tmp_path / "slice 1*.png").pixels, stack[[1, 10, 11]])
    assert np.array_equal(dp.read_images(tmp_path, shape=(20, 30), dtype=">u2").pixels, stack)
    with pytest.raises(FileFormatError, match=r"slice0\.raw has 1,200 bytes"):
        dp.read_images(tmp_path, shape=(20, 31), dtype="u2")
    Image.fromarray(stack[0, :9]).save(tmp_path / "slice 99.png")
    with pytest.raises(FileFormatError, match=r"mixed sizes: .*slice 99\.png"):
        dp.read_images(tmp_path)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_grey_saved_as_colour_is_read_and_real_colour_refused(tmp_path, rng, mode):
    grey = rng.integers(0, 256, (9, 9), np.uint8)
    Image.fromarray(grey).convert(mode).save(tmp_path / "grey.png")
    assert np.array_equal(dp.read_images(tmp_path / "grey.png").pixels[0], grey)
    Image.fromarray(np.dstack([grey, grey, grey.T])).save(tmp_path / "colour.png")
    with pytest.raises(FileFormatError, match="colour"):
        dp.read_images(tmp_path / "colour.png")


def test_a_pickled_array_is_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.save(tmp_path / "a.npy", np.array([[Trap()]]), allow_pickle=True)
    with pytest.raises(FileFormatError, match=r"a\.npy"):
        dp.read_images(tmp_path / "a.npy")
    assert not (tmp_path / "ran").exists()


def test_missing_and_ambiguous_paths(tmp_path, stack, monkeypatch):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        dp.read_images(tmp_path / "nowhere")
    with pytest.raises(FileFormatError, match="holds no images"):
        dp.read_images(tmp_path)
    for folder in ("present", "absent"):
        (tmp_path / folder).mkdir()
        write(tmp_path / folder / "a.mha", stack)
    with pytest.raises(FileFormatError, match="several folders"):
        dp.read_images(tmp_path)
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    with pytest.raises(ImportError, match=r"a\.mha needs SimpleITK"):
        dp.read_images(tmp_path / "present")


@pytest.mark.parametrize(
    ("method", "order", "offset"), [("fbp", "<i2", -1000), ("DL_denoised", ">i2", 31768)]
)
def test_mita_headers_over_numbered_raw_files(data, method, order, offset, monkeypatch):
    monkeypatch.setattr(reading, "_SLAB_BYTES", 3 * 2 * 256**2)
    folder = data / "mita" / method / "dose_100/signal_absent"
    raw = np.array([np.fromfile(path, order) for path in sorted(folder.glob("*.raw"))])
    found = dp.read_images(folder / "signal_absent.mhd", offset=offset).pixels
    assert np.array_equal(found.reshape(10, -1), raw.astype(int) + offset)
    assert abs(found[:, 110:140, 110:140].mean()) < 5
