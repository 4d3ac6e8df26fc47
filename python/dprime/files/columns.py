"""Which of a table's columns holds what, by the names that people and programs give them."""

import re
from collections.abc import Mapping, Sequence

from dprime._support.messages import tidy
from dprime.errors import InputError

#: Each role's usual names. An earlier group is preferred, and two names of one are ambiguous.
_NAMES = {
    "reader": ("reader", "observer rater radiologist participant"),
    "modality": ("modality", "treatment method", "condition test"),
    "case": ("case", "patient subject image", "id"),
    "cluster": ("cluster", "patient"),
    "truth": ("truth", "groundtruth goldstandard label disease diseased", "status class outcome"),
    "rating": ("rating", "score", "confidence"),
    "correct": ("correct", "iscorrect ncorrect numcorrect numbercorrect"),
    "incorrect": ("incorrect", "wrong errors nincorrect nwrong"),
    "total": ("total", "trials ntrials numtrials ntotal outofnum", "n"),
    "located": ("located", "localized localised"),
    "amplitude": ("amplitude", "contrast contr level intensity"),
}
_LOG_UNIT = re.compile(r"(?<![a-z])(log10|log2|log|(ln|db)(?![a-z]))")
_ONE_READER = re.compile(
    r"(reader|observer|rater|radiologist|obs|rad|r)([\W_]*\d+|[\W_]+(?!id$|name$|no$)\w)"
)


def plain_name(name: str) -> str:
    """Without punctuation, a unit in brackets, or an ending such as that of readerID."""
    letters = re.sub(r"[(\[].*[)\]]$|[\W_]", "", name)
    return re.sub(r"(?<=...)(id|no|nr|number|name)$", "", letters)


def found_columns(
    names: Sequence[str], roles: Sequence[str], given: Mapping[str, str], *, strict: bool = True
) -> dict[str, str]:
    """The column of each role that has one. `given` names come first."""
    found = {role: tidy(name).casefold() for role, name in given.items()}
    if not strict:
        found = {role: name for role, name in found.items() if name in names}
    for role in (each for each in roles if each not in given):
        free = [name for name in dict.fromkeys(names) if name not in found.values()]
        exact = [[name for name in free if name == role]]
        usual = [[n for n in free if plain_name(n) in group.split()] for group in _NAMES[role]]
        if role == "amplitude":
            usual.append([n for n in free if _in_log_units(n)])
        for same in exact + usual:
            if len(same) > 1 and strict:
                raise InputError(
                    f"the {role} could be in the column {' or '.join(map(repr, same))}; name it "
                    f"with --{role} (columns.{role})"
                )
            if same:
                found[role] = same[0]
                break
    return found


def log_unit(name: str) -> str | None:
    """The logarithm that a column's name speaks of, as log_contrast and "level (dB)" do."""
    found = _LOG_UNIT.search(name)
    return found and {"log": "log10"}.get(found[0], found[0])


def _in_log_units(name: str) -> bool:
    return (
        plain_name(_LOG_UNIT.sub("", name).replace("(", ""))
        in " ".join(_NAMES["amplitude"]).split()
    )


def reader_columns(names: Sequence[str]) -> list[str]:
    """Those named as one reader's, such as reader1 or observer.2, if there are several."""
    found = [name for name in names if _ONE_READER.fullmatch(name)]
    return found if len(found) > 1 else []
