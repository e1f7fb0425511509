"""What each customer action adds to later spend."""

from typing import TYPE_CHECKING, Any

from liftmart.errors import DataError, LiftmartError, SpecError
from liftmart.release import VERSION

if TYPE_CHECKING:
    from liftmart.notebook.entry import estimate

__all__ = ["DataError", "LiftmartError", "SpecError", "estimate"]
__version__ = VERSION


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line and the mathematics start without Spark.
    if name == "estimate":
        from liftmart.notebook.entry import estimate

        return estimate
    raise AttributeError(f"module 'liftmart' has no attribute {name!r}")
