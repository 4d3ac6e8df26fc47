"""The keys that say how to read a table."""

from typing import Literal

from dprime.files.tables import TableOptions
from dprime.specs.sections import Section
from dprime.specs.values import Name, Names


class TableKeys(Section):
    ignore: Names = ()
    sheet: Name | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = TableOptions().encoding

    @property
    def saved(self) -> TableOptions:
        return TableOptions(self.separator, self.encoding, self.sheet)
