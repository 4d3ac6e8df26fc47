"""Opens the images that a section names. Their headers are read once."""

from dprime._support.arguments import Point
from dprime.cases.cases import require_same_spacing
from dprime.errors import InputError, PremiseError
from dprime.files.cases import CaseSlices, open_cases
from dprime.files.images import open_images
from dprime.files.volume import Volume, require_one_orientation, require_one_polarity
from dprime.sources.backgrounds import simulated_slices
from dprime.sources.kept import kept
from dprime.specs.images import FileOptions, ImageClasses, Scan
from dprime.specs.inputs import opened
from dprime.specs.sets import ImageSet
from dprime.specs.values import slice_numbers, slice_text


@kept
def volume_of(images: FileOptions, key: str) -> Volume:
    if isinstance(images, ImageSet) and (images.background or images.volumetric):
        return _case_slices(images, key).volume
    return open_images(opened(getattr(images, key)), **images.options(key))


def scan_spacing(scan: Scan) -> Point:
    if (spacing := volume_of(scan, "path").spacing) is None:
        raise InputError(f"{scan.path} does not give its pixel size; give spacing_mm")
    return spacing


def scan_volume(scan: Scan, slices: str | None = None) -> Volume:
    """Those of its images that are also among `slices`."""
    volume = volume_of(scan, "path")
    if slices is None:
        return volume
    numbers = slice_numbers(slices)
    if numbers[-1] >= volume.total or not set(numbers) - volume.skipped:
        raise InputError(
            f"slices is {slices!r}, and the scan has {slice_text(volume.numbers.tolist())}"
        )
    return volume.only(numbers)


@kept
def class_volumes(images: ImageClasses) -> list[Volume]:
    """Each class's images, with the absent ones first."""
    absent = volume_of(images, "absent")
    if images.present is None:
        return [absent]
    present = volume_of(images, "present")
    if absent.shape != present.shape:
        raise InputError(
            f"mixed sizes: {images.absent} has images of {absent.shape} and {images.present} of "
            f"{present.shape}"
        )
    require_same_spacing(absent.spacing, present.spacing)
    if both := absent.origins() & present.origins():
        raise PremiseError("{} (its image {}) is both present and absent".format(*min(both)))
    require_one_polarity([absent, present])
    if images.earlier_reading != "stimuli":
        with_slices = isinstance(images, ImageSet) and images.volumetric
        require_one_orientation([absent, present], with_slices=with_slices)
    return [absent, present]


def class_slices(images: ImageSet) -> list[CaseSlices]:
    """The same for cases that are volumes."""
    keys = ("absent", "present")[: len(class_volumes(images))]
    return [_case_slices(images, key) for key in keys]


@kept
def _case_slices(images: ImageSet, key: str) -> CaseSlices:
    if images.background is not None:
        return simulated_slices(images)
    depth = None if images.slices_per_case == "all" else images.slices_per_case
    return open_cases(opened(getattr(images, key)), depth, **images.options(key))


def voxel_of(images: ImageSet) -> Point:
    """Its sides in pixel widths. Where no spacing at all is known, it is a cube."""
    volume = volume_of(images, "absent")
    if (through := images.slice_mm or volume.slice_mm) is None and volume.spacing is None:
        return 1.0, 1.0, 1.0
    if volume.spacing is None:
        raise InputError(f"{volume.name} does not give its pixel size; give spacing_mm")
    if through is None:
        raise InputError(f"{volume.name} has no even step between its slices; give slice_mm")
    return through / volume.spacing[1], volume.spacing[0] / volume.spacing[1], 1.0
