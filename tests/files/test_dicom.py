import contextlib
import cProfile
import pstats
import shutil
import warnings
from importlib import resources
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_modality_lut

import dprime as dp
from dicom_files import item, write_enhanced, write_slice
from dprime.errors import FileFormatError
from support import python

OWN = resources.files("pydicom") / "data" / "test_files"
EXTRA = resources.files("data_store") / "data"
MAGNIFIED = {"ImagerPixelSpacing": [0.07, 0.07], "EstimatedRadiographicMagnificationFactor": 1.8}


@pytest.fixture
def stored(rng):
    return rng.integers(0, 4000, (5, 8, 10))


@pytest.fixture
def series(tmp_path, stored):
    for z, name in enumerate(["e", "1.2.840.9", "a.dcm", "IM0001", "b.IMA"]):
        write_slice(tmp_path / name, stored[z], z * 2.5, InstanceNumber=5 - z)
    return tmp_path


def test_a_folder_as_scanners_and_people_leave_it(series, stored):
    (series / "notes.txt").write_text("not an image")
    (series / "._a.dcm").write_bytes(b"\0\5\26\7")
    (series / "preview.png").write_bytes(b"\x89PNG")
    shutil.copy(OWN / "dicomdirtests/DICOMDIR", series)
    shutil.copy(OWN / "test-SR.dcm", series)
    shutil.copy(series / "a.dcm", series / "a (1).dcm")
    images = dp.read_images(series)
    assert np.array_equal(images.pixels, stored - 1024)
    assert images.spacing == (0.5, 0.5)


def test_each_slice_has_its_own_rescale(series, stored):
    write_slice(series / "a.dcm", stored[2], 5, RescaleSlope=0.37, RescaleIntercept=2.5)
    found = dp.read_images(series).pixels
    assert np.array_equal(
        found[[1, 2, 3]], [stored[1] - 1024, stored[2] * 0.37 + 2.5, stored[3] - 1024]
    )


def test_repeated_passes_follow_one_another(tmp_path):
    for number, z in enumerate([1, 0, 1, 0]):
        write_slice(
            tmp_path / f"{number}", np.full((2, 2), 1024 + number), z, InstanceNumber=number
        )
    assert dp.read_images(tmp_path).pixels[:, 0, 0].tolist() == [1, 0, 3, 2]


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_enhanced_frames_have_their_own_position_and_rescale(tmp_path, stored, syntax):
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -i])],
            PixelValueTransformationSequence=[item(RescaleSlope=2, RescaleIntercept=i)],
        )
        for i in range(5)
    ]
    shared = [item(PixelMeasuresSequence=[item(PixelSpacing=[0.3, 0.4])])]
    groups = {"PerFrameFunctionalGroupsSequence": frames, "SharedFunctionalGroupsSequence": shared}
    images = dp.read_images(write_slice(tmp_path / "enhanced", stored, 0, syntax, **groups))
    assert np.array_equal(images.pixels[::-1], 2 * stored + np.arange(5)[:, None, None])
    assert images.spacing == (0.3, 0.4)


def test_pydicoms_own_files():
    small = dp.read_images(OWN / "CT_small.dcm").pixels
    assert (small.min(), small.max()) == (-896, 1167)
    assert dp.read_images(EXTRA / "eCT_Supplemental.dcm").pixels.min() == -1024
    assert np.array_equal(
        *(dp.read_images(EXTRA / f"693_{name}.dcm").pixels for name in ("J2KR", "UNCR"))
    )
    table = pydicom.dcmread(EXTRA / "mlut_18.dcm")
    assert np.array_equal(
        dp.read_images(EXTRA / "mlut_18.dcm").pixels[0],
        apply_modality_lut(table.pixel_array, table),
    )
    radiograph = dp.read_images(EXTRA / "RG1_UNCR.dcm")
    assert (radiograph.spacing, radiograph.inverted) == (None, True)
    assert len(dp.read_images(OWN / "dicomdirtests/98892001/CT5N")) == 5


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_file_cut_anywhere_is_named(series):
    for name, shortest in (("a.dcm", 0), ("IM0001", 132)):
        whole = (series / name).read_bytes()
        for length in range(shortest, len(whole), 7):
            (series / name).write_bytes(whole[:length])
            with pytest.raises(FileFormatError, match=name):
                dp.read_images(series)
        (series / name).write_bytes(whole)


def test_a_missing_decoder_is_named(tmp_path):
    code = """
import sys
sys.modules["pylibjpeg"] = sys.modules["gdcm"] = sys.modules["jpeg_ls"] = None
import dprime as dp
for path in {!r}:
    try:
        dp.read_images(path)
    except ImportError as error:
        print(error)
"""
    paths = [str(OWN / name) for name in ("MR_small_jpeg_ls_lossless.dcm", "JPGExtended.dcm")]
    first, second = python(code.format(paths)).splitlines()
    assert "lossless.dcm needs a decoder for JPEG-LS" in first
    assert "needs a decoder for JPEG Extended" in second
    assert "pip install 'pylibjpeg" in second


def test_a_video_is_not_called_damaged(series):
    dataset = pydicom.dcmread(series / "a.dcm")
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = uid.MPEG2MPML, encapsulate([b"00"])
    dataset.save_as(series / "a.dcm")
    with pytest.raises(FileFormatError, match=r"a\.dcm has the transfer syntax MPEG2"):
        dp.read_images(series)


def pydicoms_values(path):
    # This file lacks only its last delimiter, which is too much for dcmread.
    path = Path(str(path).replace("_too_short", ""))
    dataset = pydicom.dcmread(path, force=True)
    values = dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)
    for group in dataset.get("SharedFunctionalGroupsSequence", ()):
        dataset.update(group.get("PixelValueTransformationSequence", [{}])[0])
    for group in dataset.get("PerFrameFunctionalGroupsSequence", ())[:1]:
        dataset.update(group.get("PixelValueTransformationSequence", [{}])[0])
    return apply_modality_lut(values, dataset)


def greyscale_samples():
    for folder in (OWN, EXTRA, OWN.parent / "charset_files"):
        for path in sorted(Path(str(folder)).rglob("*")):
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
                header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
                if header.PhotometricInterpretation.startswith("MONOCHROME"):
                    yield path


#: The samples that pydicom cannot decode either.
BROKEN = {
    "JPEG-lossy.dcm": "not valid JPEG Extended",
    "JPEG2000-embedded-sequence-delimiter.dcm": "not valid JPEG 2000",
    "MR_truncated.dcm": "truncated",
    "badVR.dcm": "NumberOfFrames",
    "chrJapMulti.dcm": "no pixels",
    "chrJapMultiExplicitIR6.dcm": "no pixels",
    "chrKoreanMulti.dcm": "no pixels",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_greyscale_sample_has_pydicoms_values():
    paths = list(greyscale_samples())
    assert len(paths) > 100
    for path in paths:
        if path.name in BROKEN:
            with pytest.raises(FileFormatError, match=BROKEN[path.name]):
                dp.read_images(path)
            continue
        # Frames are sorted by position, so their order can differ from the file's.
        found, expected = (
            sorted(image.astype(float).tobytes() for image in images)
            for images in (dp.read_images(path, series="all").pixels, pydicoms_values(path))
        )
        assert found == expected, path


@pytest.mark.parametrize(
    "name",
    ["JPEG-LL.dcm", "MR_small_jpeg_ls_lossless.dcm", "JPGExtended.dcm", "emri_small_RLE.dcm"],
)
def test_the_compressions_that_archives_hold(name):
    path = next(folder / name for folder in (OWN, EXTRA) if (folder / name).is_file())
    assert np.array_equal(dp.read_images(path).pixels, pydicoms_values(path))
    assert np.array_equal(dp.read_images(path, slices=slice(-1, None)), pydicoms_values(path)[-1:])


@pytest.mark.parametrize(
    "syntax", [uid.ExplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian, uid.RLELossless]
)
def test_the_work_is_proportional_to_the_frames(tmp_path, syntax):
    def calls(count):
        path = write_enhanced(tmp_path / f"{count}.dcm", np.ones((count, 8, 8)), syntax)
        with cProfile.Profile() as profile:
            assert len(dp.read_images(path)) == count
        return pstats.Stats(profile).total_calls

    calls(2)  # the imports
    assert calls(300) <= 10.5 * calls(30)


def test_a_second_export_of_an_image_counts_once(series, stored):
    for name, pixels in (("again", stored[2]), ("same identifier", stored[2] + 1)):
        copy = pydicom.dcmread(series / "a.dcm")
        copy.PatientID, copy.PixelData = name, pixels.astype("<u2").tobytes()
        copy.compress(uid.RLELossless, generate_instance_uid=False)
        copy.save_as(series / name)
        assert len(dp.read_images(series)) == 5 + (name != "again")


@pytest.mark.parametrize(
    ("fields", "spacing"),
    [
        ({"ImagerPixelSpacing": [0.07, 0.07]}, 0.07),
        (MAGNIFIED, 0.07 / 1.8),
        (MAGNIFIED | {"PixelSpacing": [0.07, 0.07]}, 0.07 / 1.8),
        (MAGNIFIED | {"PixelSpacing": [0.04, 0.04]}, 0.04),
        ({"ImagePlanePixelSpacing": [0.4, 0.4]}, 0.4),
        (
            {"ImagePlanePixelSpacing": [0.6, 0.6], "RTImageSID": 1500, "RadiationMachineSAD": 1e3},
            0.4,
        ),
        (
            {
                "SharedFunctionalGroupsSequence": [
                    item(FramePixelDataPropertiesSequence=[item(ImagerPixelSpacing=[0.2, 0.2])])
                ]
            },
            0.2,
        ),
    ],
)
def test_the_spacing_of_a_projection_is_at_the_object(tmp_path, stored, fields, spacing):
    path = write_slice(tmp_path / "a", stored[0], None, **{"PixelSpacing": None} | fields)
    assert dp.read_images(path).spacing == pytest.approx((spacing, spacing))


def test_a_grey_palette_is_applied_and_a_coloured_one_refused(tmp_path, rng):
    indices, greys = rng.integers(0, 256, (8, 8)), rng.permutation(256).astype("<u2") * 200
    fields = {"PhotometricInterpretation": "PALETTE COLOR"}
    for colour in ("Red", "Green", "Blue"):
        fields[f"{colour}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        fields[f"{colour}PaletteColorLookupTableData"] = greys.tobytes()
    path = write_slice(tmp_path / "a", indices, 0, **fields)
    assert np.array_equal(dp.read_images(path).pixels[0], greys[indices])
    with pytest.raises(FileFormatError, match="in colour"):
        dp.read_images(OWN / "examples_palette.dcm")


def test_padding_is_not_data_whichever_file_declares_it(tmp_path, rng):
    for z in range(6):
        pixels, fields = rng.integers(1000, 1020, (32, 32)), {}
        if z > 2:
            pixels[:2, :2], fields = z, {"PixelPaddingValue": z}
        write_slice(tmp_path / f"{z}", pixels, z, **fields)
    for slices in (range(6), [0, 5]):
        images = dp.read_images(tmp_path, slices=slices)
        assert dp.regions(images, center=(20, 20), size=16).min() >= -24
        with pytest.raises(ValueError, match="holds padding"):
            dp.regions(images, center=(8, 8), size=16)
        with pytest.raises(ValueError, match="holds padding"):
            dp.evaluate(dp.NPW(), absent=images, signal=dp.signals.disk(32, 6))


def test_a_stray_file_hides_no_images(tmp_path, stored):
    for index in range(20):
        np.save(tmp_path / f"{index}.npy", stored[0])
    shutil.copy(OWN / "test-SR.dcm", tmp_path)
    assert len(dp.read_images(tmp_path)) == 20
    write_slice(tmp_path / "stray.dcm", stored[0], 0)
    with pytest.raises(FileFormatError, match=r"several formats, such as 0\.npy and stray\.dcm"):
        dp.read_images(tmp_path)
    assert len(dp.read_images(tmp_path / "*.npy")) == 20


@pytest.mark.parametrize("signed", [0, 1])
@pytest.mark.parametrize("bits", [1, 12, 16])
def test_bits_above_those_stored_are_no_part_of_a_pixel(tmp_path, rng, bits, signed):
    words = rng.integers(0, 1 << 16, (9, 11))
    fields = {"BitsStored": bits, "HighBit": bits - 1, "PixelRepresentation": signed}
    expected = words % 2**bits
    expected -= signed * 2**bits * (expected >= 2 ** (bits - 1))
    images = dp.read_images(write_slice(tmp_path / "a.dcm", words, 0, **fields))
    assert np.array_equal(images.pixels[0], expected - 1024)


@pytest.mark.parametrize(
    "fields",
    [{"BitsStored": 17}, {"BitsStored": None}, {"PixelRepresentation": 2}, {"Rows": 10}],
)
def test_a_header_that_does_not_describe_its_pixels_is_refused(tmp_path, fields):
    with pytest.raises(FileFormatError, match=r"a\.dcm"):
        dp.read_images(write_slice(tmp_path / "a.dcm", np.ones((9, 11)), 0, **fields))
