"""Text in the corner of images that declare it reaches no picture of a result."""

import numpy as np
import pytest
from pydicom.uid import SecondaryCaptureImageStorage

import dprime as dp
from dicom_files import write_slice
from phantom_scans import simulated_phantom

TEXT = 3000
DECLARED = {"BurnedInAnnotation": "YES"}


def written(folder, stack, fields):
    stack[:, 2:6, 2:14] = TEXT
    for z, image in enumerate(np.rint(stack + 1024).clip(0)):
        write_slice(folder / f"{z}.dcm", image, z, **fields)
    return folder


def shows_text(result):
    pictures = [
        each for name, each in result.arrays.items() if "picture" in name or "examples" in name
    ]
    return any(np.max(each, initial=0) > TEXT / 2 for each in pictures)


@pytest.mark.parametrize("search", [False, {"center": [30, 30], "size": 50}])
@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        (DECLARED, False),
        ({"SOPClassUID": SecondaryCaptureImageStorage}, False),
        ({"BurnedInAnnotation": "NO"}, True),
    ],
)
def test_a_detectability_study(tmp_path, rng, fields, shown, search):
    folder = written(tmp_path, rng.normal(0, 10, (20, 64, 64)), fields)
    target = {"center": [40, 40], "diameter": 4, "contrast": 9}
    for absent in (folder, dp.read_images(folder)):
        spec = {"kind": "detectability", "sets": [{"absent": absent}], "targets": [target]}
        result = dp.run(spec | {"search": search, "seed": 1})
        assert shows_text(result) == shown
        assert result.arrays["examples_0" if search else "picture_0"].std() > 0.3


def test_a_phantom(tmp_path, rng):
    images = simulated_phantom(rng, [(70, 128, 9, 900, slice(8, 14))], count=14)
    folder = written(tmp_path / "scan", images.pixels, DECLARED | {"PixelSpacing": [0.8, 0.8]})
    result = dp.run({"kind": "noise-resolution", "images": {"path": folder}}, out=tmp_path / "out")
    assert not shows_text(result)
    assert result.arrays["insert_picture"][70, 128] == pytest.approx(900, abs=20)
