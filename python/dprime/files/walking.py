"""The files in a folder, or those that match a pattern."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from dprime._support.ordering import natural
from dprime.errors import FileFormatError, MissingFileError

_LITTER = ("__MACOSX", "lost+found", "System Volume Information", "$RECYCLE.BIN")


def files_at(where: Path) -> list[Path]:
    if where.is_file():
        return [where]
    found = list(_below(where)) if where.is_dir() else _matching(where)
    if not found and not where.is_dir():
        raise MissingFileError(f"{where} does not exist")
    return sorted((path for path in found if _existing(path).is_file()), key=natural)


def earlier_files_at(where: Path) -> list[Path]:
    """For an experiment that began when linked folders and `**` were not followed."""
    found = [Path(name) for name in glob.glob(str(where))]  # noqa: PTH207  # may be absolute
    if where.is_dir():
        inside = ((path, path.relative_to(where).parts) for path in where.rglob("*"))
        found = [path for path, parts in inside if not any(map(_is_litter, parts))]
    return sorted(filter(Path.is_file, found), key=natural) or files_at(where)


def case_folders(where: Path) -> list[Path]:
    """The folders that a pattern matches, or those in a folder that holds nothing else."""
    found = list(where.iterdir()) if where.is_dir() else _matching(where)
    found = [each for each in found if not _is_litter(each.name)]
    return found if all(each.is_dir() for each in found) else []


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _existing(path: Path) -> Path:
    if not path.exists():
        raise MissingFileError(f"{path} is a link to nothing that exists; mend it, or remove it")
    return path


def _matching(pattern: Path) -> list[Path]:
    """`**` stands for any depth of folders. glob's own would go round a link to a parent."""
    if "**" not in pattern.parts:
        return [Path(name) for name in glob.glob(str(pattern))]  # noqa: PTH207  # may be absolute
    at = pattern.parts.index("**")
    root, rest = Path(*pattern.parts[:at]), pattern.parts[at + 1 :] or ("*",)
    tops = [root] if root.is_dir() else filter(Path.is_dir, _matching(root))
    folders = [each for top in tops for each in (top, *_below(top)) if _existing(each).is_dir()]
    patterns = (Path(glob.escape(str(folder)), *rest) for folder in folders)
    return list(dict.fromkeys(path for each in patterns for path in _matching(each)))


def _below(top: Path) -> Iterator[Path]:
    """Everything in the folder and in those below it, each of which is entered once."""

    def refuse(error: OSError) -> None:
        raise FileFormatError(f"{error.filename} cannot be opened: {error.strerror}")

    entered = {top.resolve(), *top.resolve().parents}
    for parent, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        wanted = sorted(Path(parent, name) for name in folders if not _is_litter(name))
        folders.clear()
        for folder in sorted(wanted, key=Path.is_symlink):
            if (real := folder.resolve()) not in entered:
                entered.add(real)
                folders.append(folder.name)
                yield folder
        yield from (Path(parent, name) for name in files if not _is_litter(name))
