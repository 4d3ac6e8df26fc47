"""What took a scan, and when. Only a phantom's result holds any of this."""

import datetime
from typing import NamedTuple


class Acquisition(NamedTuple):
    """`scanner` is a digest of the maker, the model and the serial number, and names none."""

    modality: str = ""
    scanner: str = ""
    date: datetime.date | None = None
