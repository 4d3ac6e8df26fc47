"""The keys that say how to read a table."""

from typing import Literal

from dprime.files.tables import Saved
from dprime.specs.sections import Section
from dprime.specs.values import Name, Names


class TableKeys(Section):
    ignore: Names = ()
    sheet: Name | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = Saved().encoding

    @property
    def saved(self) -> Saved:
        return Saved(self.separator, self.encoding, self.sheet)
