"""The task of one site in each image, simulated or the user's own."""

import math
from dataclasses import replace

import numpy as np

from dprime._support.arguments import Array, Floats, Point, Shape
from dprime._support.messages import concerning
from dprime.cases import Cases
from dprime.ct import PedestalPhantom
from dprime.evaluation.task import Task, assumed_bright
from dprime.files.regions import Cut
from dprime.observers import Target
from dprime.observers.level import RegionMean
from dprime.pixels.geometry import middle
from dprime.sources.pictures import signal_image
from dprime.sources.places import filling
from dprime.sources.regions import position_table, read_sites, site_cuts
from dprime.sources.volumes import class_volumes, volume_of
from dprime.specs.sets import Area
from dprime.specs.sites import OwnSites, Simulation, SitesOrArea

_LEAST_SIDE, _FEWEST_GROUPS = 16, 4


def simulated_target(simulation: Simulation, phantom: PedestalPhantom, name: str) -> Target:
    present, absent = phantom.expected_patches(simulation.filters[name], simulation.patch)
    surroundings = absent, phantom.pixel_sd(simulation.filters[name], simulation.patch)
    signal = present - absent
    return Target(signal.shape, signal, simulation.lesion_diameter, surroundings=surroundings)


def simulated_task(patches: Array, lesioned: Array, target: Target) -> Task:
    """From the patches of (images, sites), whose last few may be spare."""
    sites = patches.reshape(-1, *target.shape)[: len(lesioned)]
    return Task(Cases.from_arrays(sites[~lesioned], sites[lesioned]), target, region_mean="seen")


def own_task(images: OwnSites) -> Task:
    return own_task_and_means(images)[0]


def own_task_and_means(images: OwnSites) -> tuple[Task, list[Floats]]:
    """The means are each class's whole mean image."""
    whole, table = volume_of(images, "absent").shape, position_table(images)
    if isinstance(images, SitesOrArea) and images.absent_area:
        return _filled_task(images, images.absent_area)
    shape = images.size or whole
    with concerning("images"):
        if table:
            table.require_all_in(class_volumes(images))
        cuts = site_cuts(images, table or images.center or middle(whole), shape)
    (cases,), means, _ = read_sites(images, [cuts])
    return _posed_at(images, cases, shape, cuts[-1].middle), means


def _filled_task(images: OwnSites, area: Area) -> tuple[Task, list[Floats]]:
    """The places differ a little in level, which is no noise."""
    assert images.signal is not None
    volume = volume_of(images, "absent")
    shape = images.size or (max(_LEAST_SIDE, 2 * math.ceil(images.signal.diameter)),) * 2
    with concerning("images"):
        centers = filling(area, volume.shape, max(shape), area.center)
        cut = Cut.at(volume, centers, shape, np.repeat(volume.numbers, len(centers)))
    (cases,), means, _ = read_sites(images, [[cut]])
    if len(volume.numbers) < _FEWEST_GROUPS:  # then the places must stand for themselves
        cases = replace(cases, absent=replace(cases.absent, groups=None))
    return replace(_posed_at(images, cases, shape, middle(shape)), region_mean="ignored"), means


def _posed_at(images: OwnSites, cases: Cases, shape: Shape, center: Point) -> Task:
    if (known := images.signal) is None:
        return Task(cases, Target(shape, None, min(shape) / 4, center))
    profile = signal_image(known, shape, known.diameter, center)
    target = Target(shape, None, known.diameter, center)
    if known.contrast is None:
        return Task(cases, assumed_bright(target, profile, cases))
    return Task(cases, replace(target, signal=known.contrast * profile))


def posed(task: Task, region_mean: RegionMean | None) -> Task:
    """With the spec's `region_mean`, if it states one."""
    return replace(task, region_mean=region_mean or task.region_mean)
