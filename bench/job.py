"""What a timed job is, and the inputs and checks that jobs share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

RNG = np.random.default_rng(0)


@dataclass
class Job:
    """`ours` takes the number of threads. A peer's time is multiplied by `peer_repeats`."""

    ours: Callable
    peers: dict[str, Callable]
    agree: Callable
    floor: Callable | None = None
    peer_repeats: int = 1
    threads: int = 1  # at which the ratio is taken
    own_process: bool = False  # then `ours` returns (answer, peak bytes)
    peer_peak: Callable | None = None


def close(tolerance):
    def agree(ours, theirs):
        ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
        return (
            np.abs(ours[: len(theirs)] - theirs if ours.ndim else ours - theirs).max() <= tolerance
        )

    return agree


def roughness(fields):
    return np.mean(np.diff(np.asarray(fields, float), 2) ** 2)


def ratings(readers, cases):
    modality, reader, case = np.indices((2, readers, cases)).reshape(3, -1)
    rating = RNG.normal(case % 2)
    return pd.DataFrame(
        {"reader": reader, "modality": modality, "case": case, "truth": case % 2, "rating": rating}
    )
