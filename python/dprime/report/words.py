"""Numbers and names as a person would write them, alike in sentences, tables and figures."""

import math
import re
from collections.abc import Mapping, Sequence

MISSING = "\N{EN DASH}"

MOST_WORDS = 120
_MORE = "The report has further findings."

_OBSERVERS = {"hotelling": "Hotelling", "npw": "NPW", "npwe": "NPWE", "ideal": "ideal"}


def number(value: float, sign: str = "") -> str:
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    whole = abs(value) < 1e9 and (abs(value) >= 1e3 or value == round(value))
    return f"{value:{sign}z,.0f}" if whole else f"{value:{sign}.4g}"


def percent(share: float) -> str:
    if not math.isfinite(share):
        return number(share)
    if abs(share) < 0.01:
        return f"{100 * share:z.2g}%"
    return f"{share:z.0%}" if round(100 * share, 1) % 1 == 0 else f"{share:z.1%}"


def with_limits(
    value: float, low: float, high: float, *, sign: str = "", as_percent: bool = False
) -> str:
    """With as many decimals as the interval's width calls for, and three digits at least.

    >>> with_limits(2.4321, 1.9876, 2.9), with_limits(0.5, 0.312, math.inf, as_percent=True)
    ('2.43 (1.99 to 2.90)', '50% (at least 31.2%)')
    """
    value, low, high = float(value), float(low), float(high)
    scale, unit = (100, "%") if as_percent else (1, "")

    def text(each: float) -> str:
        if not 1e-6 < high - low < 1e9 or not math.isfinite(each):
            return percent(each) if as_percent else number(each, sign)
        finest = high - low if as_percent else min(high - low, max(abs(low), abs(high)) / 10)
        places = max(0, 1 - math.floor(math.log10(scale * finest)))
        return f"{scale * each:{sign}z,.{places}f}{unit}"

    if low == high:
        return text(value)
    limits = {
        (True, True): f" ({text(low)} to {text(high)})",
        (True, False): f" (at least {text(low)})",
        (False, True): f" (at most {text(high)})",
    }
    return text(value) + limits.get((math.isfinite(low), math.isfinite(high)), "")


def listed(words: Sequence[str]) -> str:
    """Long parts get a comma before the last."""
    if len(words) == 1:
        return words[0]
    comma = "," if len(words[0]) > 20 else ""
    return f"{', '.join(words[:-1])}{comma} and {words[-1]}"


def briefly(sentences: Sequence[str], kept: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """As many as can be read in half a minute, and the rest. The `kept` all stay.

    So does the first, but very long names can leave room for its beginning alone.
    """

    def length(texts: Sequence[str]) -> int:
        return sum(len(text.split()) for text in texts)

    if length([*sentences, *kept]) <= MOST_WORDS:
        return [*sentences, *kept], []
    brief, rest = list(sentences[:1]), list[str]()
    if length(brief) > (room := MOST_WORDS - length([*kept, _MORE])):
        brief, rest = [" ".join(sentences[0].split()[:room]) + "…"], brief
    for sentence in sentences[1:]:
        fits = length([*brief, sentence, *kept, _MORE]) <= MOST_WORDS
        (brief if fits else rest).append(sentence)
    return [*brief, *kept, *([_MORE] if rest else [])], rest


def span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"


def some(names: Sequence[str], most: int = 4) -> str:
    """A list that stays short however many there are."""
    if len(names) <= most:
        return listed(names)
    return f"{', '.join(names[: most - 1])} and others"


def verdict_groups(names: Mapping[str, Sequence[str]]) -> str:
    """From the names that have each verdict."""
    most = 4 if len(names) < 3 else 2
    return "; ".join(
        f"{some(own, most)} {'is' if len(own) == 1 else 'are'} "
        + ("given no verdict" if verdict == "withheld" else verdict)
        for verdict, own in names.items()
    )


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def observer_label(name: str) -> str:
    """An observer that was given no name has that of its kind, which is spelt out."""
    return _OBSERVERS.get(name, name)


def the_observer(name: str) -> str:
    if name == "cross-correlator":
        return "the cross-correlator"
    return f"the {_OBSERVERS[name]} observer" if name in _OBSERVERS else f"the observer “{name}”"


def the_target(name: str) -> str:
    """A target that was given no name has its size for one."""
    if size := re.fullmatch(r"([\d.]+) (px|mm)", name):
        return f"the {size[1]}{'-pixel' if size[2] == 'px' else ' mm'} target"
    return f"the target “{name}”"
