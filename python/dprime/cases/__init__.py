"""The regions that observers judge, whether they come from files, arrays or a simulation."""

from dprime.cases.cases import Cases, Regions

__all__ = ["Cases", "Regions"]
