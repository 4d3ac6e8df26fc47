"""Completes a spec with what its images say."""

from typing import Any, TypeVar, cast

from dprime.files.volume import require_one_polarity
from dprime.sources.provenance import baseline_files, measured_volumes
from dprime.specs.sections import Section, Spec

S = TypeVar("S", bound=Spec)


def fitted_to_images(spec: S) -> tuple[S, dict[str, bytes]]:
    """The spec, and any file that shows the user what was filled in."""
    if spec.kind == "noise-resolution":
        return cast("tuple[S, dict[str, bytes]]", _surveyed(spec))
    return _with_polarity(spec), {}


def _surveyed(spec: Any) -> tuple[Spec, dict[str, bytes]]:
    from dprime.sources import phantom  # no other kind of study loads the survey

    if spec.baseline:
        baseline_files(spec.baseline_folder)  # a wrong folder is reported before the work
    fitted = phantom.with_positions(spec)
    return fitted, phantom.found_spec(fitted, spec)


def _with_polarity(spec: S) -> S:
    """Where `invert` is not stated, images are shown as their files mean them to be."""
    require_one_polarity(volumes := measured_volumes(spec).values())
    shown = getattr(spec, spec.display_key, None)
    if not isinstance(shown, Section) or "invert" in shown.model_fields_set:
        return spec
    if not any(volume.inverted for volume in volumes):
        return spec
    return spec.model_copy(update={spec.display_key: shown.model_copy(update={"invert": True})})
