"""Spark expressions for columns with any name and type."""

from dataclasses import dataclass
from functools import cached_property

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from liftmart.errors import SpecError, nearest
from liftmart.text import loosely, quoted

FLOAT32_MAX = 3e38
TRUTH = {"true": 1, "yes": 1, "y": 1, "t": 1, "1": 1, "false": 0, "no": 0, "n": 0, "f": 0, "0": 0}
NO_ANSWER = ("na", "n/a", "null", "nan")


def column(name: str) -> Column:
    return F.col(quoted(name))


@dataclass(frozen=True)
class Table:
    frame: DataFrame

    @cached_property
    def types(self) -> dict[str, T.DataType]:
        return {field.name: field.dataType for field in self.frame.schema.fields}

    def resolve(self, name: str, key: str) -> str:
        """The table's own spelling of a column that the spec names, ignoring case and spacing."""
        if name in self.types:
            return name
        for candidate in self.types:
            if loosely(candidate) == loosely(name):
                return candidate
        raise SpecError(f"{key}: there is no column {name!r}.{nearest(name, self.types)}")

    def is_text(self, name: str) -> bool:
        return isinstance(self.types[name], T.StringType | T.VarcharType | T.CharType)

    def is_time(self, name: str) -> bool:
        return isinstance(self.types[name], T.DateType | T.TimestampType | T.TimestampNTZType)

    def is_number(self, name: str) -> bool:
        numeric = T.NumericType | T.BooleanType | T.NullType
        return isinstance(self.types[name], numeric) or self.is_time(name)

    def is_whole(self, name: str) -> bool:
        return isinstance(self.types[name], T.IntegralType | T.BooleanType)

    def days(self, name: str) -> Column:
        """Days since 1970 of a date or time, or of text that is one, whatever the time zone."""
        value, kind = column(name), self.types[name]
        if isinstance(kind, T.DateType):
            return F.unix_date(value).cast("double")
        if isinstance(kind, T.TimestampType):
            return F.unix_micros(value) / 86_400e6
        if self.is_text(name):
            value = F.when(value.like("%-%-%"), value.try_cast("timestamp_ntz"))
        return F.unix_date(value.cast("date")) + F.hour(value) / 24 + F.minute(value) / 1440

    def number(self, name: str) -> Column:
        """A double; for a date or time, its days."""
        if self.is_time(name):
            return self.days(name)
        value = column(name).try_cast("double")
        return F.coalesce(value, self.days(name)) if self.is_text(name) else value

    def finite(self, name: str) -> Column:
        """The number, or null where it is NaN or infinite."""
        value = self.number(name)
        return value if self.is_whole(name) else F.when(F.abs(value) < FLOAT32_MAX, value)

    def outcome(self, name: str) -> Column:
        """A number, or text such as Yes and No as 1 and 0."""
        if not self.is_text(name):
            return self.finite(name)
        pairs = (F.lit(part) for word, code in TRUTH.items() for part in (word, float(code)))
        return F.try_element_at(F.create_map(*pairs), F.lower(self.text(name)))

    def text(self, name: str) -> Column:
        """The value as text, with a blank or NaN as null."""
        value = column(name)
        if isinstance(self.types[name], T.FloatType | T.DoubleType):
            value = F.when(~F.isnan(value), value)
        return F.nullif(F.trim(value.cast("string")), F.lit(""))

    def own_text(self, name: str) -> Column:
        """Text as it is, and a whole number that went through pandas as 17850, not 17850.0."""
        if not isinstance(self.types[name], T.FractionalType):
            return self.text(name)
        whole = column(name).try_cast("decimal(38,0)").cast("string")
        return F.when(column(name) % 1 == 0, whole).otherwise(self.text(name))

    def id_text(self, name: str) -> Column:
        """As the staging models spell a customer_id."""
        return F.regexp_replace(self.own_text(name), "^([0-9]+)[.]0+$", "$1")

    def without(self, codes: dict[str, list[float | str]]) -> "Table":
        """The table with these values of each column as null."""
        frame = self.frame
        for name, values in codes.items():
            numbers = [value for value in values if not isinstance(value, str)]
            words = [value for value in values if isinstance(value, str)]
            is_code = self.number(name).isin(numbers) | self.own_text(name).isin(words)
            frame = frame.withColumn(name, F.when(is_code, None).otherwise(column(name)))
        return Table(frame) if codes else self

    def content_hash(self) -> Column:
        """A hash of the whole row. Hashing skips nulls, so each column also says if it is one."""
        parts = []
        for name, kind in sorted(self.types.items()):
            value = column(name)
            parts += [F.to_json(value) if "map<" in kind.simpleString() else value, value.isNull()]
        return F.xxhash64(*parts)
