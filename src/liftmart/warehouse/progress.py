"""Messages for whoever is watching a build. The dbt adapter shows this logger on the terminal."""

import logging
import time

from liftmart.passes.steps import Progress

QUIET_SECONDS = 5

log = logging.getLogger("liftmart")
announce = log.info


def progress_of(label: str) -> Progress:
    """Reports at most every few seconds, so that quick work says nothing."""
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() - last > QUIET_SECONDS:
            last = time.monotonic()
            announce(f"{label}: {message}")

    return report
