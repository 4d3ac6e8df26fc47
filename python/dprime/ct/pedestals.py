"""The stimuli of Judy and Swensson (1987): a grid of pedestals, some with a lesion."""

from __future__ import annotations

import dataclasses
import itertools
import os
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dprime._support import arguments as check
from dprime._support.arguments import Array, Floats
from dprime._support.frozen import Frozen
from dprime._support.seeds import Stream
from dprime._support.shared import shared_property
from dprime.ct.projection import Disk, Geometry, project
from dprime.ct.reconstruction import Filter, reconstruct
from dprime.errors import InputError
from dprime.noise.white import shuffled, white
from dprime.pixels.stacks import regions

#: The paper's numbers of sites, and the side of the region that a model sees at each.
PRESENT_SITES, ABSENT_SITES, PATCH = 62, 66, 9


@dataclass(frozen=True, eq=False)
class PedestalImages:
    """Simulated CT images of pedestals, as `PedestalPhantom.images` returns them.

    Attributes
    ----------
    pixels : ndarray, shape (images, rows, columns)
        The images, in CT numbers.
    sites : ndarray, shape (sites, 2)
        The (row, column) of each pedestal.
    truth : ndarray of bool, shape (images, sites)
        Which sites hold a lesion.
    """

    pixels: Array
    sites: Floats
    truth: NDArray[np.bool_]

    def oriented(self, orientation: int) -> PedestalImages:
        """Turns or flips the images. The sites move with the pixels, and keep their order.

        Parameters
        ----------
        orientation : int
            From 0 to 3, the quarter turns anticlockwise. From 4 to 7, a flip from left to right
            comes first.
        """
        check.integer("orientation", orientation, most=7)
        pixels, (rows, columns) = self.pixels, self.sites.T
        if orientation >= 4:
            pixels, columns = pixels[:, :, ::-1], pixels.shape[2] - 1 - columns
        for _ in range(orientation % 4):
            rows, columns = pixels.shape[2] - 1 - columns, rows
            pixels = np.rot90(pixels, axes=(1, 2))
        return dataclasses.replace(self, pixels=pixels, sites=np.stack([rows, columns], axis=1))

    def patches(self, size: int = PATCH) -> Array:
        """Cuts the region about each site, as an array of (images, sites, size, size).

        Parameters
        ----------
        size : int
            The side of a region, in pixels.
        """
        return np.stack([regions(self.pixels, center=s, size=size) for s in self.sites], axis=1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes `pixels`, `sites` and `truth` to an .npz file.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        np.savez(path, pixels=self.pixels, sites=self.sites, truth=self.truth)


@dataclass(frozen=True)
class PedestalPhantom(Frozen):
    """The phantom of Judy and Swensson (1987): a grid of pedestals, some with a lesion.

    Parameters
    ----------
    geometry : Geometry
        The scanner.
    noise_sd : float
        The SD of the white noise on each ray, in CT number x pixel.
    background, pedestal, lesion : float
        The CT number of each part.
    pedestal_diameter, lesion_diameter : float
        The diameters, in pixels.
    grid : tuple of int
        A pedestal lies at each pair of these rows and columns.

    Examples
    --------
    >>> import dprime as dp
    >>> truth = dp.ct.draw_truth(present=62, absent=66, seed=1)
    >>> dp.ct.PedestalPhantom().images(truth, "smooth", seed=1).pixels.shape
    (8, 160, 160)
    """

    geometry: Geometry = dataclasses.field(default_factory=Geometry)
    noise_sd: float = 500.0
    background: float = 128.0
    pedestal: float = 178.0
    pedestal_diameter: float = 13.5
    lesion: float = 128.0
    lesion_diameter: float = 2.7
    grid: tuple[int, ...] = (32, 64, 96, 128)

    def __post_init__(self) -> None:
        check.number("noise_sd", self.noise_sd, least=0)
        last = self.geometry.size - 1
        self._set(grid=tuple(check.integer("grid", line, most=last) for line in self.grid))
        if not 1 <= len(set(self.grid)) == len(self.grid) <= 16:
            raise InputError(f"grid is {self.grid}; give from 1 to 16 different positions")

    @property
    def sites(self) -> Floats:
        return np.array(list(itertools.product(self.grid, repeat=2)), dtype=np.float64)

    @shared_property
    def _projections(self) -> tuple[Floats, NDArray[np.float32]]:
        raised, sunk = self.pedestal - self.background, self.lesion - self.pedestal
        sites = [(row, column) for row, column in self.sites]
        pedestals = project([Disk(s, self.pedestal_diameter, raised) for s in sites], self.geometry)
        lesions = [project([Disk(s, self.lesion_diameter, sunk)], self.geometry) for s in sites]
        return pedestals, np.array(lesions, dtype=np.float32)

    def sinograms(
        self, truth: ArrayLike, *, seed: int | None, start: int = 0, threads: int | None = None
    ) -> NDArray[np.float32]:
        """Projects the phantom, as a float32 array of (images, views, rays).

        Parameters
        ----------
        truth : array_like of bool, shape (images, sites)
            Which sites hold a lesion.
        seed : int or None
            The seed of the noise. None gives no noise.
        start : int
            The number of the first image. An image depends on the seed and its number alone.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        lesioned = check.real_array("truth", truth).astype(bool)
        if lesioned.ndim != 2 or lesioned.shape[1] != len(self.sites):
            raise InputError(f"truth has shape {lesioned.shape}; give (images, {len(self.sites)})")
        pedestals, lesions = self._projections
        if seed is None:
            data = np.zeros((len(lesioned), *pedestals.shape), np.float32)
        else:
            data = self._noise(len(lesioned), seed, start, Stream.RAYS, threads)
        data += pedestals.astype(np.float32)
        for image, site in zip(*np.nonzero(lesioned), strict=True):
            data[image] += lesions[site]
        return data

    def reconstruct(self, sinograms: Array, filter: Filter, threads: int | None = None) -> Array:
        """Reconstructs the phantom's sinograms as images in CT numbers.

        Parameters
        ----------
        sinograms : ndarray, shape (images, views, rays)
            What `sinograms` returned.
        filter : str or sequence of float
            A name from `ct.FILTERS`, or an odd number of taps that smooth the Ram-Lak kernel.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        geometry = self.geometry
        pixels = reconstruct(
            sinograms, geometry.size, geometry.ray_spacing, filter, threads=threads
        )
        pixels += self.background
        return pixels

    def images(
        self,
        truth: ArrayLike,
        filter: Filter = "ram-lak",
        *,
        seed: int | None,
        start: int = 0,
        threads: int | None = None,
    ) -> PedestalImages:
        """Simulates scans of the phantom, as `PedestalImages`.

        Parameters
        ----------
        truth : array_like of bool, shape (images, sites)
            Which sites hold a lesion.
        filter : str or sequence of float
            A name from `ct.FILTERS`, or an odd number of taps that smooth the Ram-Lak kernel.
        seed : int or None
            The seed of the noise, which gives the same projections for every filter. None gives no
            noise.
        start : int
            The number of the first image. An image depends on the seed and its number alone.
        threads : int, optional
            The number of threads. The default is all the cores that the process may use.
        """
        data = self.sinograms(truth, seed=seed, start=start, threads=threads)
        pixels = self.reconstruct(data, filter, threads)
        return PedestalImages(pixels, self.sites, np.array(truth, dtype=bool))

    def expected_patches(self, filter: Filter, size: int = PATCH) -> tuple[Floats, Floats]:
        """Gives the noiseless region with a lesion and without, each averaged over the sites.

        Parameters
        ----------
        filter : str or sequence of float
            A name from `ct.FILTERS`, or an odd number of taps that smooth the Ram-Lak kernel.
        size : int
            The side of a region, in pixels.
        """
        truth = np.outer([1, 0], np.ones(len(self.sites)))
        patches = self.images(truth, filter, seed=None, threads=1).patches(size)
        present, absent = patches.mean(axis=1, dtype=np.float64)
        return present, absent

    def pixel_sd(self, filter: Filter, size: int = PATCH) -> float:
        """Measures the noise near the sites, on 32 noise images that no experiment shows.

        Parameters
        ----------
        filter : str or sequence of float
            A name from `ct.FILTERS`, or an odd number of taps that smooth the Ram-Lak kernel.
        size : int
            The side of the region about each site, in pixels.
        """
        pixels = self.reconstruct(self._noise(32, 0, 0, Stream.CALIBRATION, 1), filter, 1)
        images = PedestalImages(pixels, self.sites, np.zeros((32, len(self.sites)), bool))
        return float(images.patches(size).std(dtype=np.float64))

    def _noise(
        self, count: int, seed: int, start: int, stream: int, threads: int | None
    ) -> NDArray[np.float32]:
        shape = self.geometry.views, self.geometry.rays
        data = white(count, shape, seed=seed, start=start, stream=stream, threads=threads)
        data *= self.noise_sd
        return data


def draw_truth(
    *,
    present: int = PRESENT_SITES,
    absent: int = ABSENT_SITES,
    sites: int = 16,
    seed: int,
    start: int = 0,
) -> NDArray[np.bool_]:
    """Chooses at random which sites of a series of images hold a lesion.

    Parameters
    ----------
    present, absent : int
        The numbers of sites with a lesion and without.
    sites : int
        The number of sites in an image. Spare sites in the last image are empty.
    seed : int
        The seed of the choice.
    start : int
        Each value gives another choice for the same seed.

    Returns
    -------
    ndarray of bool, shape (images, sites)
        True where there is a lesion.

    Examples
    --------
    >>> import dprime as dp
    >>> truth = dp.ct.draw_truth(present=62, absent=66, seed=1)
    >>> truth.shape, int(truth.sum())
    ((8, 16), 62)
    """
    total = check.integer("present", present) + check.integer("absent", absent)
    truth = np.zeros(-(-total // check.integer("sites", sites, least=1)) * sites, bool)
    order = shuffled(total, seed=check.seed_value(seed), stream=Stream.LESIONS, start=start)
    truth[:total] = order < present
    return truth.reshape(-1, sites)
