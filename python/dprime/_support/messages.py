"""Makes errors say where they are, and what was meant."""

import contextlib
import difflib
import unicodedata
from collections.abc import Iterable, Iterator

from dprime.errors import InputError


def tidy(text: str) -> str:
    """Without the differences in spaces and accents that a reader cannot see."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def suggestion(word: str, known: Iterable[str]) -> str:
    options = list(known)
    close = difflib.get_close_matches(word.casefold(), options, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(options)}"


@contextlib.contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Says which part of the input an error is about."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{subject}: "):
            raise
        raise type(error)(f"{subject}: {error}") from error.__cause__
