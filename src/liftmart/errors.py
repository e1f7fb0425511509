"""Errors whose message is written for the user."""

import difflib
from collections.abc import Iterable


class LiftmartError(Exception):
    """Something the user can put right; shown without a traceback."""


class SpecError(LiftmartError, ValueError):
    """The spec is invalid, or does not fit the data."""


class DataError(LiftmartError, ValueError):
    """The data would make the estimates wrong."""


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that suggests the closest valid spelling, or nothing if there is no candidate."""
    by_lower = {candidate.lower(): candidate for candidate in valid}
    matches = difflib.get_close_matches(name.lower(), by_lower, n=1, cutoff=0)
    return f" Did you mean {by_lower[matches[0]]!r}?" if matches else ""


def describe(error: BaseException) -> str:
    """The cause of an error in a line or two, without Spark's stack traces and query plans."""
    if isinstance(error, LiftmartError):
        return str(error)
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if "Traceback (most recent call last):" in lines:
        start = lines.index("Traceback (most recent call last):")
        raised = [line for line in lines[start:] if "Error: " in line or "Exception: " in line]
        lines = raised or lines
    causes = [line for line in lines if "No space left on device" in line]
    return f"{type(error).__name__}: {(causes or lines or [''])[0][:600]}"
