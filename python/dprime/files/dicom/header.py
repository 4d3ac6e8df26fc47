"""The values in a DICOM header.

The files of a series repeat nearly all of them, and pydicom spends longer converting a value than
reading it. Numbers, codes and plain text are therefore converted once.
"""

import functools
import re
from typing import Any

from pydicom import DataElement, Dataset
from pydicom.datadict import dictionary_VR, tag_for_keyword
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.tag import Tag

# These mean the same in any file, whatever its character set and pixel representation.
_CONTEXT_FREE = {"CS", "DA", "DS", "FD", "FL", "IS", "UI", "UL", "US"}
_TEXT, _PLAIN = {"LO", "SH"}, re.compile(b"[ -~]*")
_LONGEST_SHARED = 256  # in bytes
_PIXEL_GROUPS = (0x0028, 0x7FE0)


class Header:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self._elements = {int(tag): element for tag, element in dataset.items()}

    def get(self, keyword: str) -> Any:
        """None if the header lacks it."""
        element = _shared(self._elements.get(tag_for_keyword(keyword) or 0))
        if isinstance(element, RawDataElement):
            return self.dataset.get(keyword)
        return None if element is None else element.value

    def layout(self) -> Dataset:
        """The part that describes the pixels."""
        own = (each for tag, each in self._elements.items() if tag >> 16 in _PIXEL_GROUPS)
        layout = Dataset({element.tag: _shared(element) for element in own})
        layout.set_original_encoding(*self.dataset.original_encoding)
        layout.file_meta = self.dataset.file_meta
        return layout


def _shared(element: Any) -> Any:
    if not isinstance(element, RawDataElement) or element.length > _LONGEST_SHARED:
        return element
    return _converted(int(element.tag), element.VR, element.value, *element[5:7]) or element


@functools.lru_cache(maxsize=1024)
def _converted(
    tag: int, vr: str | None, value: bytes | None, implicit: bool, little_endian: bool
) -> DataElement | None:
    try:
        kind = vr or dictionary_VR(tag)
        if not value or not (kind in _CONTEXT_FREE or (kind in _TEXT and _PLAIN.fullmatch(value))):
            return None
        raw = RawDataElement(Tag(tag), vr, len(value), value, 0, implicit, little_endian)
        return convert_raw_data_element(raw)
    except Exception:  # a fault matters only in a value that is used, and is raised then
        return None
