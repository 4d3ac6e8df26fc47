"""Writes small CT files."""

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate, generate_frames
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid


def write_slice(path, pixels, z, syntax=ExplicitVRLittleEndian, **fields):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian if syntax.is_compressed else syntax
    dataset.set_pixel_data(np.asarray(pixels, np.uint16), "MONOCHROME2", 16)
    dataset.update(
        {
            "SOPClassUID": CTImageStorage,
            "SOPInstanceUID": generate_uid(entropy_srcs=[str(path)]),
            "SeriesInstanceUID": "1.2.3",
            "SeriesNumber": 1,
            "PatientName": "Secret^Name",
            "PatientID": "SECRET123",
            "PixelSpacing": [0.5, 0.5],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
            "ImagePositionPatient": None if z is None else [0, 0, z],
            "RescaleSlope": 1,
            "RescaleIntercept": -1024,
        }
        | fields
    )
    if syntax.is_compressed:
        dataset.compress(syntax)
        frames = generate_frames(
            dataset.PixelData, number_of_frames=dataset.get("NumberOfFrames", 1)
        )
        dataset.PixelData = encapsulate(list(frames), has_bot=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def item(**fields):
    dataset = Dataset()
    dataset.update(fields)
    dataset.is_undefined_length_sequence_item = True
    for element in dataset:
        element.is_undefined_length = element.VR == "SQ"
    return dataset


def write_enhanced(path, stack, syntax=ExplicitVRLittleEndian, groups=lambda index: {}):
    """With sequences of undefined length, as scanners write them."""
    frames = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[0, 0, -index])], **groups(index))
        for index in range(len(stack))
    ]
    write_slice(path, stack, None, syntax, PerFrameFunctionalGroupsSequence=frames)
    dataset = pydicom.dcmread(path)
    dataset["PerFrameFunctionalGroupsSequence"].is_undefined_length = True
    dataset.save_as(path)
    return path
