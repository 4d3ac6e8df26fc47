"""Exports with several series, passes or kinds of image."""

import numpy as np
import pytest

import dprime as dp
from dicom_files import item, write_enhanced, write_slice
from dprime.errors import FileFormatError, InputError, SpecError
from support import command, correlated

TECHNIQUE = {"ConvolutionKernel": "B30f", "KVP": 120, "CTDIvol": 7.5, "SliceThickness": 2}


def write_numbered(folder, headers):
    """Each image holds its own place in `headers`, which are (z, fields)."""
    for number, (z, fields) in enumerate(headers):
        write_slice(folder / f"{-number % 7}.{number}", np.full((2, 2), 1024 + number), z, **fields)


def numbers(folder, **options):
    return dp.read_images(folder, **options).pixels[:, 0, 0].tolist()


def test_overlapping_passes_keep_their_correlation(tmp_path, rng):
    passes = np.rint([1000 + 20 * correlated(rng, 30, (8, 8), 0.7) for _ in range(3)])
    for turn, z in np.ndindex(3, 30):
        path = tmp_path / f"{z}-{turn}"
        write_slice(path, passes[turn, z], z + 0.01 * turn, AcquisitionNumber=turn + 1)
    assert np.array_equal(dp.read_images(tmp_path), passes.reshape(90, 8, 8) - 1024)


@pytest.mark.parametrize("acquisition", ["none", "each slice"])
def test_passes_need_no_acquisition_number_of_their_own(tmp_path, acquisition):
    key = "InstanceNumber" if acquisition == "none" else "AcquisitionNumber"
    write_numbered(tmp_path, [(n % 4 - 0.01 * (n // 4), {key: n}) for n in range(12)])
    assert numbers(tmp_path) == list(range(12))


def test_acquisitions_that_do_not_overlap_are_one_stack(tmp_path):
    write_numbered(tmp_path, [(z, {"AcquisitionNumber": 9 - z // 4}) for z in range(12)])
    assert numbers(tmp_path) == list(range(12))


@pytest.mark.parametrize(
    ("keyword", "values", "words"),
    [
        ("EchoNumbers", [1, 2], "echo 2"),
        ("EchoTime", [10, 80], "echo time 80"),
        ("ImageType", [["ORIGINAL", "PRIMARY", kind] for kind in "MP"], "type P"),
        ("ComplexImageComponent", ["MAGNITUDE", "PHASE"], "type PHASE"),
        ("EnergyWindowVector", [1, 2], "energy window 2"),
        ("ConvolutionKernel", ["B30f", "B70f"], "kernel B70f"),
        ("KVP", [80, 140], "kVp 140"),
        ("Exposure", [200, 50], "50 mAs"),
        ("PixelSpacing", [[0.5, 0.5], [0.7, 0.7]], "pixel spacing 0.7 0.7"),
    ],
)
def test_unlike_images_in_one_series_are_separate_series(tmp_path, keyword, values, words):
    headers = [(n // 2, {keyword: values[n % 2], "InstanceNumber": n}) for n in range(6)]
    write_numbered(tmp_path, headers)
    for series in (None, 1):
        with pytest.raises(InputError, match=rf"(?s)2 series.*3 images of series 1-2: {words};"):
            dp.read_images(tmp_path, series=series)
    assert (numbers(tmp_path, series="1-1"), numbers(tmp_path, series="1-2")) == (
        [0, 2, 4],
        [1, 3, 5],
    )


def test_modulated_dose_and_rounded_geometry_do_not_split_a_series(tmp_path):
    headers = [
        (z, {"Exposure": 50 * (z + 1), "PixelSpacing": [round(0.703125, 4 + z)] * 2})
        for z in range(3)
    ]
    write_numbered(tmp_path, headers)
    assert dp.read_images(tmp_path).technique.exposure_mas == 100
    assert dp.read_images(tmp_path, slices=[1, 2]).technique.exposure_mas == 125


def test_the_frames_of_one_file_can_be_two_series(tmp_path):
    stack = 1024 + np.arange(6)[:, None, None] * np.ones((2, 2))
    write_enhanced(
        tmp_path / "echoes",
        stack,
        groups=lambda index: {"MREchoSequence": [item(EffectiveEchoTime=10 + index % 2)]},
    )
    write_slice(tmp_path / "windows", stack, None, EnergyWindowVector=[1, 1, 1, 2, 2, 2])
    assert numbers(tmp_path / "echoes", series="1-2") == [5, 3, 1]
    assert numbers(tmp_path / "windows", series="1-2") == [3, 4, 5]


def test_an_image_of_another_size_or_in_colour_blocks_only_itself(tmp_path):
    write_numbered(tmp_path, [(z, {}) for z in range(3)])
    write_slice(tmp_path / "odd", np.zeros((9, 9)), 99, InstanceNumber=9)
    dose_report = {"SeriesNumber": 501, "SeriesInstanceUID": "1.9", "SamplesPerPixel": 3}
    write_slice(tmp_path / "report", np.zeros((9, 9)), None, **dose_report)
    assert numbers(tmp_path, series="1-1") == [0, 1, 2]
    with pytest.raises(FileFormatError, match=r"mixed sizes: .*odd has \(9, 9\)"):
        dp.read_images(tmp_path, series=["1-1", "1-2"])
    with pytest.raises(FileFormatError, match="report is in colour"):
        dp.read_images(tmp_path, series=501)


def test_radiographs_with_a_series_each_are_joined_on_request(tmp_path):
    headers = [(None, {"SeriesNumber": n + 1, "SeriesInstanceUID": f"1.{n}"}) for n in range(12)]
    write_numbered(tmp_path, headers)
    with pytest.raises(FileFormatError, match=r'12 series.*"all"'):
        dp.read_images(tmp_path)
    assert numbers(tmp_path, series="all") == list(range(12))
    assert numbers(tmp_path, series=[11, 2]) == [10, 1]
    with pytest.raises(InputError, match="twice"):
        dp.read_images(tmp_path, series=[2, "2"])


def test_a_scanners_export(data):
    export = data / "phantoms/constancy"
    lines = command("info", export).stdout.splitlines()
    assert lines[0].split()[:3] == ["series", "images", "size"]
    assert (
        " ".join(lines[3].split())
        == "3 2 512 x 512 0.4102 Hf38s 120 390 63.33 4.8 Hode vann 4.8 Hf38"
    )
    assert dp.list_series(export)["images"].tolist() == [1, 1, 2, 2]
    files = dp.read_images(export / "series3_*")
    for series in (3, "3", "hode vann  4.8 hf38"):
        assert np.array_equal(dp.read_images(export, series=series), files)
    assert files.technique == ("Hf38s", 120, 390, 63.33, 4.8, None)
    with pytest.raises(InputError, match=r"(?s)no series '7'.*series 4 'Kropp"):
        dp.read_images(export, series=7)


def test_slices_are_checked(tmp_path):
    write_numbered(tmp_path, [(z, {}) for z in range(40)])
    assert numbers(tmp_path, slices=range(16, 31)) == list(range(16, 31))
    for slices, message in ((range(30, 41), "is 40; it must be from 0 to 39"), ([], "leave none")):
        with pytest.raises(InputError, match=message):
            dp.read_images(tmp_path, slices=slices)


@pytest.fixture
def export(tmp_path, rng):
    """Series 2 has no lesion, and series 3 has one in slices 4 to 15."""
    for series, z in np.ndindex(2, 20):
        lesion = 30 * dp.signals.disk(40, 8) * (series == 1 and 4 <= z < 16)
        header = TECHNIQUE | {"SeriesNumber": series + 2, "SeriesInstanceUID": f"1.{series}"}
        header |= {"Exposure": 100, "SeriesDescription": "SECRET", "InstitutionName": "SECRET"}
        pixels = rng.normal(1024, 10, (40, 40)) + lesion
        write_slice(tmp_path / f"export/SECRET{series}.{z}", pixels, z, **header)
    return tmp_path / "export"


def detectability(export, **keys):
    images = {"absent": export, "present": export, "series_absent": 2, "series_present": 3}
    target = {"center": [19.5, 19.5], "diameter": 8, "contrast": 30}
    return {"kind": "detectability", "seed": 1, "sets": [images | keys], "targets": [target]}


@pytest.mark.usefixtures("undrawn")
def test_a_spec_chooses_series_and_slices_and_records_only_the_technique(export, tmp_path):
    result = dp.run(detectability(export, slices_present="4-15"), out=tmp_path / "out")
    arrays = {
        "absent": dp.read_images(export, series=2),
        "present": dp.read_images(export, series=3, slices=range(4, 16)),
    }
    expected = dp.run(detectability(export) | {"sets": [arrays]})
    assert result.tables["detectability"].equals(expected.tables["detectability"])
    assert result.record["technique"] == expected.record["technique"]
    assert dp.load(tmp_path / "out").record["technique"]["sets.0.present"] == {
        "lossy": None,
        "kernel": "B30f",
        "kvp": 120,
        "exposure_mas": 100,
        "ctdivol_mgy": 7.5,
        "thickness_mm": 2,
    }
    assert "kernel B30f, 120 kVp, 100 mAs" in (tmp_path / "out/report.html").read_text()
    assert not [f for f in (tmp_path / "out").iterdir() if b"SECRET" in f.read_bytes().upper()]
    assert dp.run(tmp_path / "out").summary == result.summary


@pytest.mark.parametrize(
    "slices", ["4-6, 9", " 9,4 to 6", [4, 5, 6, 9], ["4-6", 9], np.array([4, 5, 6, 9])]
)
def test_the_ways_to_write_slices(export, slices):
    assert dp.load_spec(detectability(export, slices=slices)).sets[0].slices == "4-6, 9"


@pytest.mark.parametrize(
    ("slices", "message"),
    [([4, 15], 'write "4-15" or'), ("15-4", "both ends"), ("4:15", "both ends")],
)
def test_doubtful_slices_are_refused(export, slices, message):
    with pytest.raises(SpecError, match=message):
        dp.load_spec(detectability(export, slices=slices))
