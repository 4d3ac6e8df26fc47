"""What the specs of the experiments share."""

from typing import Annotated, ClassVar

from pydantic import Field

from dprime.specs.observers import Observers
from dprime.specs.sections import Spec
from dprime.specs.sources import File

MOST_TRIALS = 1_000_000

Zoom = Annotated[int, Field(ge=1, le=16)]


class ExperimentSpec(Spec):
    zoom: Zoom = 1
    simulated: Annotated[Observers, Field(max_length=100)] = ()
    database: File | None = None

    #: The keys that a trial database does not keep.
    unrecorded_keys: ClassVar[set[str]] = {"simulated", "database", "observer"}
    #: The keys that can change without changing what a reader sees.
    analysis_keys: ClassVar[set[str]] = unrecorded_keys | {
        "title",
        "confidence",
        "fit",
        "region_mean",
    }
