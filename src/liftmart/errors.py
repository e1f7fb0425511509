"""Errors whose message is written for the user."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import partial

CLOSE_ENOUGH = 0.6
FEW_CHOICES = 12


class LiftmartError(Exception):
    """Something the user can put right; shown without a traceback."""


class SpecError(LiftmartError, ValueError):
    """The spec is invalid, or does not fit the data."""


class DataError(LiftmartError, ValueError):
    """The data would make the estimates wrong."""


def _likeness(name: str, candidate: str) -> float:
    """Shared words don't count, or weight_column would be close to id_column."""
    words = [re.findall(r"[^\W_]+", text.lower()) for text in (name, candidate)]
    own, other = ("".join(w for w in a if w not in b) for a, b in (words, words[::-1]))
    if own and other:
        return SequenceMatcher(None, own, other).ratio()
    whole = SequenceMatcher(None, name.lower(), candidate.lower()).ratio()
    return max(whole, CLOSE_ENOUGH * bool(words[0] and words[1]))


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that suggests a close spelling, or lists a few choices; otherwise nothing."""
    choices = list(dict.fromkeys(valid))
    best = max(choices, key=partial(_likeness, name), default=None)
    if best is not None and _likeness(name, best) >= CLOSE_ENOUGH:
        return f" Did you mean {best!r}?"
    return (
        f" The choices are {', '.join(map(repr, choices))}."
        if 0 < len(choices) <= FEW_CHOICES
        else ""
    )


def describe(error: BaseException) -> str:
    """The cause of an error in a line or two, without Spark's stack traces and query plans."""
    if isinstance(error, LiftmartError):
        return str(error)
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if "Traceback (most recent call last):" in lines:
        start = lines.index("Traceback (most recent call last):")
        raised = [line for line in lines[start:] if "Error: " in line or "Exception: " in line]
        lines = raised or lines
    if len(lines) > 1 and lines[0].startswith("An error occurred while calling"):  # from Java
        lines = [lines[1].removeprefix(": "), *lines[2:]]
    causes = [line for line in lines if "No space left on device" in line]
    return f"{type(error).__name__}: {(causes or lines or [''])[0][:600]}"
