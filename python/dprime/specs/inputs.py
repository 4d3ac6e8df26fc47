"""What a spec points to: a path or, from Python, the array, table or object itself."""

import os
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from dprime._support import arguments as check
from dprime.errors import InputTypeError, SpecError
from dprime.files.images import Images

_MARK = "<from Python: "
_PASS_AGAIN = "pass it from Python, as in dp.load_spec(path, {'observers.0.function': network})"


class FromPython:
    """A value from Python. A record keeps only its `label`, and so is loaded without it."""

    def __init__(self, value: Any, label: str | None = None) -> None:
        self._value = value
        self.label = label or f"{_MARK}{getattr(value, '__qualname__', type(value).__qualname__)}>"

    def __repr__(self) -> str:
        return self.label

    @property
    def value(self) -> Any:
        if self._value is None:
            raise SpecError(f"the experiment was begun with {self.label}; {_PASS_AGAIN}")
        return self._value

    @property
    def is_data(self) -> bool:
        return isinstance(self.value, Images | pd.DataFrame | np.ndarray)


def stands_for_object(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_MARK)


def _held(value: Any, info: ValidationInfo) -> FromPython:
    if not isinstance(value, str):
        return value if isinstance(value, FromPython) else FromPython(value)
    if (info.context or {}).get("stored"):
        return FromPython(None, value)
    raise ValueError(f"a spec file never runs code, and holds no arrays; {_PASS_AGAIN}")


def _path(value: Any, info: ValidationInfo) -> Path | None:
    if not isinstance(value, str | os.PathLike) or stands_for_object(value):
        return None
    context = info.context or {}
    context.get("typed", []).append(Path(value).name)
    folder: Path = context.get("folder", Path())
    return (folder / Path(value).expanduser()).resolve()


def _images(value: Any, info: ValidationInfo) -> Path | FromPython:
    if not isinstance(value, str | os.PathLike | FromPython | Images):
        try:
            value = Images(check.as_stack("the array", check.real_array("the array", value)), None)
        except InputTypeError:
            raise ValueError("give one path, or from Python an array of numbers") from None
    return _path(value, info) or _held(value, info)


def _table(value: Any, info: ValidationInfo) -> Path | FromPython:
    if not isinstance(value, str | os.PathLike | FromPython | pd.DataFrame):
        raise ValueError("give a path, or from Python a DataFrame")
    return _path(value, info) or _held(value, info)


def _file(value: Any, info: ValidationInfo) -> Path:
    if (path := _path(value, info)) is None:
        raise ValueError("give a path")
    return path


def opened(source: object) -> Any:
    """The value from Python, or else the path or the keys as they are."""
    return source.value if isinstance(source, FromPython) else source


_AS_TEXT = PlainSerializer(str, when_used="json")
File = Annotated[Path, PlainValidator(_file), _AS_TEXT]
ImageSource = Annotated[Path | FromPython, PlainValidator(_images), _AS_TEXT]
TableSource = Annotated[Path | FromPython, PlainValidator(_table), _AS_TEXT]
PythonObject = Annotated[FromPython, PlainValidator(_held), _AS_TEXT]
