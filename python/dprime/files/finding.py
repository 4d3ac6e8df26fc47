"""Which files at a path are its images, and which format's reader takes them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from numpy.typing import DTypeLike

from dprime.errors import FileFormatError, InputError
from dprime.files import arrays, itk, nifti, plain, tiff
from dprime.files.reading import blaming
from dprime.files.series import Earlier, ImageAxis, Series
from dprime.files.volume import Volume
from dprime.files.walking import earlier_files_at, files_at

Suffixes = tuple[str, ...]

_PICTURES = (".png",)
_FORMATS: dict[Suffixes, Callable[[Path], Volume]] = {
    (".npy",): plain.open_npy,
    (".tif", ".tiff"): tiff.open_tiff,
    _PICTURES: plain.open_png,
    (".pgm",): plain.open_pgm,
    (".nii", ".nii.gz"): nifti.open_nifti,
    (".mhd", ".mha", ".nrrd", ".nhdr"): itk.open_itk,
}
# Beside other images, these are more likely to hold labels or settings.
_CONTAINERS: dict[Suffixes, Callable[[Path], list[arrays.NamedArray]]] = {
    (".npz",): arrays.in_npz,
    (".mat",): arrays.in_matlab,
    (".h5", ".hdf5", ".hdf", ".he5"): arrays.in_hdf5,
}
_DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_RAW_SUFFIXES = (".raw", ".bin", ".img", ".dat", "")


def find_series(
    where: Path,
    *,
    choosing: bool = False,
    axis: ImageAxis | None = None,
    earlier: Earlier | None = None,
) -> list[Series]:
    """`choosing` says that the caller will pick series by name, or list them."""
    files = _candidates(where, earlier)
    kinds = _by_kind(files, list(_FORMATS))
    if axis and (kinds or not _by_kind(files, list(_CONTAINERS))):
        raise InputError(f"image_axis is for .mat, .npz and HDF5 files, and {where} is none")
    if found := _dicom_series(where, files, kinds, choosing, earlier):
        return found
    kinds = kinds or _by_kind(files, list(_CONTAINERS))
    if len(kinds) > 1:
        raise _several_formats(where, [group[0] for group in kinds.values()])
    if not kinds:
        raise _no_images(where, files)
    ((ends, group),) = kinds.items()
    _require_one_folder(where, group)
    if ends in _CONTAINERS:
        named = [
            [each._replace(axis=axis, guessed=bool(earlier)) for each in _CONTAINERS[ends](file)]
            for file in group
        ]
        return arrays.as_series(named, by_name=choosing)
    return [_one_series([_FORMATS[ends](file) for file in group])]


def raw_series(
    where: Path, shape: Sequence[int], dtype: DTypeLike, earlier: Earlier | None = None
) -> list[Series]:
    files = everything = _candidates(where, earlier)
    if where.is_dir():
        # The likeliest suffix, so that a LICENSE beside the .raw files is no image.
        by_suffix = ([f for f in files if f.suffix.lower() == end] for end in _RAW_SUFFIXES)
        files = next(filter(None, by_suffix), [])
    if not files:
        raise _no_images(where, everything)
    _require_one_folder(where, files)
    return [_one_series([plain.open_raw(file, shape, dtype) for file in files])]


def _one_series(parts: list[Volume]) -> Series:
    first, count = parts[0], sum(part.total for part in parts)
    return Series("1", "", count, first.shape, first.files[0], lambda: parts, first.spacing)


def _candidates(where: Path, earlier: Earlier | None) -> list[Path]:
    if earlier == "stimuli":
        return [file for file in earlier_files_at(where) if file.suffix.lower() != ".pgm"]
    return files_at(where)


def _by_kind(files: list[Path], kinds: list[Suffixes]) -> dict[Suffixes, list[Path]]:
    groups = {ends: [f for f in files if f.name.lower().endswith(ends)] for ends in kinds}
    return {ends: group for ends, group in groups.items() if group}


def _dicom_series(
    where: Path,
    files: list[Path],
    others: dict[Suffixes, list[Path]],
    choosing: bool,
    earlier: Earlier | None,
) -> list[Series]:
    """An export's previews and masks are passed over, but a stray DICOM file hides nothing."""
    named = {file for group in others.values() for file in group}
    if not (paths := [file for file in files if file not in named and _is_dicom(file)]):
        return []
    from dprime.files.dicom.grouping import series_in  # pydicom is slow to load

    found = series_in(paths, earlier)
    if not found and len(paths) == len(files):
        raise FileFormatError(f"{where} holds DICOM, but no image: only reports or the like")
    folders = {path.parent for path in paths}
    rivals = others | _by_kind(files, list(_CONTAINERS)) if found and not choosing else {}
    for ends, group in rivals.items():
        if ends == _PICTURES:  # a viewer has its icons elsewhere, and a file may have a preview
            group = [file for file in group if file.parent in folders or where == file.parent][1:]
        if len(group) >= len(paths):
            raise _several_formats(where, [group[0], found[0].example])
    return found


def _is_dicom(path: Path) -> bool:
    with blaming(path), path.open("rb") as stream:
        start = stream.read(132)
    # Old files lack the preamble, and begin with a tag of group 2 or 8.
    bare = not path.suffix.strip(".0123456789") and start[:2] in (b"\2\0", b"\b\0")
    return start[128:] == b"DICM" or path.suffix.lower() in _DICOM_SUFFIXES or bare


def _several_formats(where: Path, examples: list[Path]) -> FileFormatError:
    return FileFormatError(
        f"{where} holds images of several formats, such as "
        f"{' and '.join(file.name for file in examples)}; choose with a pattern such as "
        f"'*{examples[0].suffix}'"
    )


def _no_images(where: Path, files: list[Path]) -> FileFormatError:
    seen = ", ".join(sorted({file.suffix.lower() or "unnamed" for file in files})[:8])
    known = ", ".join(end for ends in (*_FORMATS, *_CONTAINERS) for end in ends)
    return FileFormatError(
        f"{where} holds no images that can be read{f', only {seen} files' if seen else ''}. "
        f"{'Unpack the archive first. ' * ('.zip' in seen)}The formats are DICOM, {known}, and raw "
        "files with their shape and dtype (in a spec, raw_shape and raw_dtype)"
    )


def _require_one_folder(where: Path, files: list[Path]) -> None:
    if where.is_dir() and len(folders := sorted({str(file.parent) for file in files})) > 1:
        raise FileFormatError(
            f"{where} has images in several folders, such as {folders[0]} and {folders[1]}; give "
            "one"
        )
