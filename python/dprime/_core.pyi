from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

VERSION: str
GENERATOR_VERSION: int
FEWEST_PIXELS: int

class NonFiniteError(ValueError): ...
class BlankError(ValueError): ...

class FieldGenerator:
    def __init__(
        self,
        crop: Sequence[int],
        grid: Sequence[int],
        power: NDArray[Any],
        parent: Sequence[int],
        low_power: NDArray[Any],
    ) -> None: ...
    def sample(
        self, count: int, seed: int, start: int, stream: int, threads: int
    ) -> NDArray[np.float32]: ...

class VolumeGenerator:
    def __init__(self, crop: Sequence[int], grid: Sequence[int], power: NDArray[Any]) -> None: ...
    def sample(
        self, count: int, seed: int, start: int, stream: int, threads: int
    ) -> NDArray[np.float32]: ...

class DetectabilityMap:
    def __init__(self, shape: Sequence[int], templates: NDArray[Any], precise: bool) -> None: ...
    def add(self, scans: NDArray[Any], threads: int) -> None: ...
    def d_primes(
        self, signal: NDArray[Any], rule: tuple[bool, float, float], threads: int
    ) -> NDArray[np.float64]: ...

class Display:
    def __init__(
        self,
        curve: str,
        low: float,
        high: float,
        table: NDArray[Any] | None,
        gamma: float,
        invert: bool,
        white: int,
        rounded: bool,
        luminance: NDArray[Any] | None,
    ) -> None: ...

def instruction_set() -> str: ...
def supported_instruction_sets() -> list[str]: ...
def fftw_version() -> str: ...
def fftw_origin() -> str: ...
def release_freed_memory() -> None: ...
def philox(counter: Sequence[int], key: int) -> list[int]: ...
def white_noise(
    count: int, pixels: int, seed: int, start: int, stream: int, threads: int
) -> NDArray[np.float32]: ...
def lumpy_fields(
    shape: Sequence[int],
    lumps: Sequence[float],
    count: int,
    seed: int,
    start: int,
    stream: int,
    threads: int,
) -> NDArray[np.float32]: ...
def poisson_counts(
    means: NDArray[Any], seed: int, start: int, stream: int, threads: int
) -> NDArray[np.float32]: ...
def scan(
    images: NDArray[Any],
    weights: NDArray[Any],
    allowed: NDArray[Any],
    marks: int,
    separation: float,
    threads: int,
) -> NDArray[np.float64]: ...
def fast_length(least: int) -> int: ...
def filter_images(images: NDArray[Any], transfer: NDArray[Any], threads: int) -> NDArray[Any]: ...
def detrend(images: NDArray[Any], method: tuple[Any, ...], threads: int) -> NDArray[np.float64]: ...
def mean_power(
    images: NDArray[Any], method: tuple[Any, ...], threads: int
) -> NDArray[np.float64]: ...
def autocovariance(
    power: NDArray[Any], grid: Sequence[int], lags: Sequence[int]
) -> NDArray[np.float64]: ...
def correlate(
    images: NDArray[Any], templates: NDArray[Any], threads: int
) -> NDArray[np.float64]: ...
def joint_df(first: float, second: float, channels: int) -> float: ...
def pivot_limit(
    distribution: str,
    estimate: float,
    df: float,
    residual_df: float,
    scale: float,
    dimensions: float,
    probability: float,
) -> float: ...
def pooled(
    classes: Sequence[tuple[NDArray[Any], float, float]], channels: int
) -> tuple[NDArray[np.float64], NDArray[np.float64], list[float], float]: ...
def varying_pixels(absent: NDArray[Any], present: NDArray[Any]) -> NDArray[np.bool_]: ...
def d_primes_of_responses(
    absent: NDArray[Any],
    present: NDArray[Any],
    inserted: bool,
    rule: tuple[bool, float, float],
    threads: int,
) -> NDArray[np.float64]: ...
def d_primes(
    absent: NDArray[Any],
    present: NDArray[Any],
    inserted: bool,
    sets: int,
    templates: NDArray[Any],
    rule: tuple[bool, float, float],
    unmasked: bool,
    threads: int,
) -> tuple[NDArray[np.float64], int]: ...
def cut_regions(
    images: NDArray[Any], corners: NDArray[Any], size: tuple[int, int]
) -> NDArray[Any]: ...
def insert_signal(
    images: NDArray[Any], signal: NDArray[Any], precise: bool, threads: int
) -> NDArray[Any]: ...
def remove_level(
    images: NDArray[Any], inside: NDArray[Any] | None, threads: int
) -> NDArray[np.float64]: ...
def survey(
    images: NDArray[Any],
    templates: NDArray[Any] | None,
    traces: tuple[float, NDArray[Any], int, int, tuple[int, int]] | None,
    threads: int,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], list[NDArray[Any]]]: ...
def pixel_moments(
    images: NDArray[Any], threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def lagged_products(
    rows: NDArray[Any], lags: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

class Fingerprints:
    def __init__(
        self,
        classes: Sequence[NDArray[Any]],
        order: NDArray[Any],
        widths: Sequence[int],
        threads: int,
    ) -> None: ...
    @property
    def band_sizes(self) -> list[int]: ...
    def correlate(self, rows: NDArray[Any], threads: int) -> NDArray[np.float32]: ...
    def alike(
        self, reach: int, least: NDArray[Any], threads: int
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...

def apply_display(images: NDArray[Any], display: Display, threads: int) -> NDArray[Any]: ...
def count_clipped(images: NDArray[Any], low: float, high: float, threads: int) -> list[int]: ...
def correlate_shown(
    images: NDArray[Any],
    signal: NDArray[Any] | None,
    display: Display,
    templates: NDArray[Any],
    threads: int,
) -> NDArray[np.float64]: ...
def correlate_displayed(
    images: NDArray[Any], displays: Sequence[Display], templates: NDArray[Any], threads: int
) -> NDArray[np.float64]: ...
def roc_area(present: NDArray[Any], absent: NDArray[Any], threads: int) -> NDArray[np.float64]: ...
def roc_placements(
    present: NDArray[Any], absent: NDArray[Any], threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def reconstruct(
    sinograms: NDArray[Any],
    size: int,
    ray_spacing: float,
    kernel: NDArray[Any],
    threads: int,
) -> NDArray[Any]: ...
