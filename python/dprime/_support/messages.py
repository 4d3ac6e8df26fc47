"""Makes errors say where they are, and what was meant."""

import contextlib
import difflib
import unicodedata
from collections.abc import Iterable, Iterator

from dprime.errors import InputError

_CLOSE = 0.72  # the likeness of a slip of one or two letters


def tidy(text: str) -> str:
    """Without the differences in spaces and accents that a reader cannot see."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def suggestion(word: str, known: Iterable[str]) -> str:
    options = {each.casefold(): each for each in known}
    close = difflib.get_close_matches(word.casefold(), options, 1, _CLOSE)
    if not close:  # a word that lacks its unit, or has one too many
        stem = word.casefold().split("_")[0]
        close = [each for each in options if each.split("_")[0] == stem][:1]
    if close:
        return f"did you mean {options[close[0]]!r}?"
    return f"choose from {', '.join(options.values())}"


@contextlib.contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Says which part of the input an error is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith((f"{subject}: ", f"{subject} ")):
            raise
        raise type(error)(f"{subject}: {error}") from error.__cause__
