"""The regions that observers judge, whether they come from files, arrays or a simulation."""

from dprime.cases.cases import Cases as Cases
from dprime.cases.cases import Regions as Regions
