"""What each customer action adds to later spend."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from liftmart.errors import DataError, LiftmartError, SpecError

if TYPE_CHECKING:
    from liftmart.notebook import estimate

__all__ = ["DataError", "LiftmartError", "SpecError", "estimate"]
__version__ = version("liftmart")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command line and the mathematics start without Spark.
    if name == "estimate":
        from liftmart.notebook import estimate

        return estimate
    raise AttributeError(f"module 'liftmart' has no attribute {name!r}")
