"""What the user said about how a file is written."""

from dataclasses import dataclass

from liftmart.errors import DataError


@dataclass(frozen=True)
class Hints:
    decimal: str | None = None
    date_order: str | None = None
    dash: str | None = None  # what a lone dash among numbers is: zero or missing
    encoding: str | None = None
    sheet: str | None = None
    encoding_advice: str = (
        "Name its encoding with --encoding. Excel on Windows writes CSV as cp1252 in western Europe"
        ' and America, and "Unicode Text" as utf-16.'
    )

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DataError(f"--decimal takes . or , and not {self.decimal!r}.")
        try:
            "text".encode(self.encoding or "utf-8")
        except LookupError:
            raise DataError(
                f"--encoding: there is no encoding {self.encoding!r}. Common ones are cp1252,"
                " latin-1, utf-16 and shift_jis."
            ) from None
