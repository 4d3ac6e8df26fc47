"""From a preset, a file or a dictionary to a checked spec."""

from __future__ import annotations

import copy
import os
import re
import tomllib
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dprime import limits
from dprime._support.messages import suggestion
from dprime.errors import InputTypeError, MissingFileError, SpecError
from dprime.specs import kinds
from dprime.specs.sections import Spec, plain
from dprime.storage.migration import migrated_spec
from dprime.storage.records import FORMAT, RECORD, Record, read_record

Source = str | os.PathLike[str] | Mapping[str, Any] | Spec

_UNIT = re.compile("_(mm|pixels|radii|diameters)$|(?<=^margin)_area$")
# Pydantic names the branch of a union among the keys that lead to a problem.
_TAGS = ("keys", "object", "hotelling", "own", "texture", "white", "power-law", "lumpy")
# Closing quotes are optional, so that an open string is passed once. tomllib then reports it.
_KEY_PART = re.compile(r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?""")
_KEY_OR_TEXT = re.compile(
    r"#.*"
    r'|"{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'{3}(?:[^']|'(?!''))*+'{0,5}"
    rf"|(?P<key>(?:{_KEY_PART.pattern})(?:[ \t]*+\.[ \t]*+(?:{_KEY_PART.pattern}))*+)"
)


def load_spec(source: Source, changes: Mapping[str, Any] | None = None) -> Spec:
    """Loads and checks a spec, with any changes.

    Parameters
    ----------
    source : str, path, dict or Spec
        A preset's name, a TOML file, a result's run.json or a dictionary.
    changes : dict, optional
        Values to replace, by dotted keys in which lists count from 0, such as {"sets.0.offset":
        -1000}.

    Returns
    -------
    Spec
        The spec, for `run`.

    Examples
    --------
    >>> import dprime as dp
    >>> dp.load_spec("burgess-judy-2007", {"noise.betas": [3]}).noise.betas
    (3.0,)
    """
    data, folder, origin = _read(source)
    defaults = plain(source, stated=False) if isinstance(source, Spec) else {}
    for key, value in (changes or {}).items():
        _change(data, key, value, defaults)
    _require_known(data, origin)
    data, notes = migrated_spec(data, recorded=False)
    earlier, typed = earlier_run(source), list[str]()
    notes += (earlier or {}).get("dropped", [])
    spec = _validated(data, origin, {"folder": folder, "typed": typed})
    for note in notes:
        warnings.warn(note, stacklevel=2)
    if isinstance(source, Spec):
        return spec.as_loaded(
            [*source.notes, *notes], () if set(changes or ()) - {"seed"} else source.typed_names
        )
    own = [Path(source).name] if isinstance(source, str | os.PathLike) else []
    return spec.as_loaded(notes, own if earlier else [*own, *typed])


def stored_spec(record: Record, origin: Path) -> Spec:
    """A record's spec, to compare with another. It lacks any objects that came from Python."""
    _require_known(record["spec"], str(origin))
    return _validated(record["spec"], str(origin), {"folder": origin.parent, "stored": True})


def _require_known(data: dict[str, Any], origin: str) -> None:
    kind, version = data.get("kind"), data.get("format", FORMAT)
    if version not in range(1, FORMAT + 1):
        raise SpecError(
            f"{origin} has format {version!r}, and this dprime reads {FORMAT}; upgrade it"
        )
    if not isinstance(kind, str) or kind not in kinds.KINDS:
        problem = "needs the key 'kind'" if kind is None else f"has kind {kind!r}"
        raise SpecError(f"{origin} {problem}; {suggestion(str(kind), kinds.KINDS)}")


def _validated(data: dict[str, Any], origin: str, context: dict[str, Any]) -> Spec:
    try:
        spec: Spec = kinds.part(data["kind"], "spec").model_validate(data, context=context)
    except ValidationError as error:
        raise SpecError(f"{origin} cannot be used:{_problems(error)}") from None
    return spec


def earlier_run(source: Source) -> Record | None:
    """The record, if `source` is a result folder or its run.json."""
    if isinstance(source, str | os.PathLike) and source not in kinds.presets():
        path = Path(source)
        if path.suffix == ".json" or (path / RECORD).is_file():
            return read_record(path / RECORD if path.is_dir() else path, for_rerun=True)
    return None


def parse_change(text: str) -> tuple[str, Any]:
    """A key=value from the command line. A value that is not TOML is text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise SpecError(f"--set {text} needs the form key=value")
    if "{" in value or "\n" in value:  # otherwise it holds no key, and may be a path with many dots
        _require_short_keys(value, "--set")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key.strip(), value


def _require_short_keys(toml: str, origin: str) -> None:
    """tomllib's time and memory grow with the square of the number of a key's parts."""
    for match in _KEY_OR_TEXT.finditer(toml):
        if key := match["key"]:
            _require_few_parts(key, len(_KEY_PART.findall(key)), origin)


def _require_few_parts(key: str, parts: int, origin: str) -> None:
    what = f"the number of dotted parts in the key {key[:20]}... of {origin}"
    limits.require_at_most(parts, limits.KEY_PARTS, what)


def _read(source: Source) -> tuple[dict[str, Any], Path, str]:
    if isinstance(source, Spec):
        return plain(source, stated=True), Path(), "the spec"
    if isinstance(source, Mapping):
        return dict(source), Path(), "the spec"
    if not isinstance(source, str | os.PathLike):
        raise InputTypeError(f"spec is {source!r}; give a preset's name, a path or a dictionary")
    if isinstance(source, str) and source in kinds.presets():
        return tomllib.loads(kinds.starting_spec(str(source))), Path(), str(source)
    path = Path(source)
    if record := earlier_run(path):
        return record["spec"], path if path.is_dir() else path.parent, str(path)
    if not path.is_file():
        raise MissingFileError(
            f"{path} is neither a file nor a preset; {suggestion(str(path), kinds.presets())}"
        )
    limits.require_at_most(path.stat().st_size, limits.SPEC_BYTES, f"the size of {path} in bytes")
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeError:
        raise SpecError(f"{path} is not in UTF-8; save it with that encoding") from None
    _require_short_keys(text, str(path))
    try:
        return tomllib.loads(text), path.parent, str(path)
    except (ValueError, RecursionError) as error:
        raise SpecError(f"{path} is not valid TOML: {error}") from None


def _change(data: dict[str, Any], key: str, value: Any, defaults: Any) -> None:
    """Copies each level on the way down, so that the caller's dictionary stays as it was."""
    holder: Any = data
    *parents, last = key.split(".")
    _require_few_parts(key, len(parents) + 1, "the changes")
    try:
        for part in parents:
            place: Any = int(part) if isinstance(holder, list) else part
            defaults = _inner(defaults, part)
            listed = defaults if isinstance(defaults, list) else {}
            inner = holder[place] if isinstance(holder, list) else holder.get(place) or listed
            holder[place] = list(inner) if isinstance(inner, tuple) else copy.copy(inner)
            holder = holder[place]
        if isinstance(holder, dict) and value is not None:
            # The same quantity in another unit makes way for this one.
            for other in [own for own in holder if _UNIT.sub("", own) == _UNIT.sub("", last)]:
                del holder[other]
        holder[int(last) if isinstance(holder, list) else last] = value
    except (AttributeError, IndexError, TypeError, ValueError):
        raise SpecError(
            f"the spec has no place {key!r}; lists count from 0, as in sets.0.name"
        ) from None


def _inner(holder: Any, part: Any) -> Any:
    """What a table or a list has at a key, or None."""
    listed = dict(enumerate(holder)) if isinstance(holder, list | tuple) else holder
    key = int(part) if str(part).isdecimal() else part
    return listed.get(key) if isinstance(listed, dict) else None


def _problems(error: ValidationError) -> str:
    found = error.errors()
    lines = []
    for problem in found[:10]:
        place = problem["loc"]
        if problem["type"] == "too_short" and any(
            other["loc"][: len(place)] == place for other in found if other is not problem
        ):
            continue  # short only because its items were refused
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "union_tag_invalid":
            key, tag, known = (problem["ctx"][k] for k in ("discriminator", "tag", "expected_tags"))
            message = f"{key} is {tag!r}; {suggestion(tag, re.findall(r'[a-z-]+', known))}"
        elif problem["type"] == "model_type":
            message = f"give a table of keys here, not {repr(problem['input'])[:60]}"
        elif not isinstance(problem["input"], dict | list | tuple):
            message += f" (it is {repr(problem['input'])[:60]})"
        keys = ".".join(str(part) for part in place if part not in _TAGS)
        lines.append(f"\n  {keys}{': ' if keys else ''}{message}")
    return "".join(lines)
