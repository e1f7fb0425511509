"""Gives each text column of a CSV file its type. Where two readings differ, it never guesses."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any

from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading import spellings, zones
from liftmart.loading.hints import Hints
from liftmart.loading.spellings import DATE_ORDERS, NULLS, TIMES, identifier
from liftmart.text import ID_NAME

PLAIN_NUMBER = r"-?((0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?|[iI]nf(inity)?)"
MOSTLY = 0.9
MAX_BANDS = 300
MAX_YEARS_AHEAD = 15
WHICH_MARK = (
    "could have a decimal mark or a thousands separator. Say which is the decimal mark with"
    " --decimal . or --decimal ,"
)
# With fewer digits before an exponent, a spreadsheet has rounded it.
TIME_AS_NUMBER = re.compile(r"\d+([.,]\d*)?|\d[.,]\d{9,}[eE]\+\d+")
NOT_A_DATE = "is not a date, or is not written like the others. 2024-01-31 14:30 always works."
MAX_ZONES = 500
SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")


@dataclass
class ColumnTyper:
    """`rows` is a table of trimmed text, in which a blank is null."""

    database: DuckDBPyConnection
    rows: str
    file: str
    delimiter: str
    hints: Hints
    notes: list[str] = field(default_factory=list)
    _decimal_marks: set[str] = field(default_factory=set)  # those that some column proves
    _date_orders: set[str] = field(default_factory=set)

    def _values(self, name: str) -> str:
        cell = identifier(name)
        return f"select {cell} as v from {self.rows} where lower({cell}) not in {NULLS}"

    def _ask(self, name: str, *aggregates: str) -> tuple[Any, ...]:
        """Aggregates over the column's distinct values, called v."""
        values = f"select distinct v from ({self._values(name)})"
        return self.database.sql(f"select {', '.join(aggregates)} from ({values})").fetchall()[0]

    def _refuse(self, name: str, value: str, problem: str) -> DataError:
        where = f"select min(rowid) + 1 from {self.rows} where {identifier(name)} = ?"
        row = self.database.execute(where, [value]).fetchall()[0][0]
        return DataError(f"{self.file}: {value!r} in column {name!r}, data row {row:,}, {problem}")

    def expressions(self, kinds: dict[str, str | None]) -> dict[str, str]:
        """`kinds` says what each column must be: id, text, number, time, or None if anything."""
        plain = [
            f"bool_and(regexp_full_match({cell}, '{pattern}'))"
            for cell in map(identifier, kinds)
            for pattern in (PLAIN_NUMBER, r"-?\d+")
        ]
        answers = self.database.sql(f"select {', '.join(plain)} from {self.rows}").fetchall()[0]
        typed, doubtful, dotted = {}, [], []
        for i, (name, kind) in enumerate(kinds.items()):
            is_plain, is_whole = answers[2 * i : 2 * i + 2]
            if kind is None and ID_NAME.fullmatch(name):
                kind = "id"
            if kind in (None, "number") and is_plain and (is_whole or self._dot_is_usual()):
                typed[name] = (
                    f"{identifier(name)}::{'bigint' if is_whole and not kind else 'double'}"
                )
                dotted += [] if is_whole else [name]
                continue
            try:
                typed[name] = self._expression(name, kind)
            except DataError:
                doubtful.append((name, kind))  # another column may yet show how the file is written
        typed |= {name: self._expression(name, kind) for name, kind in doubtful}
        for name in dotted if "," in self._decimal_marks else []:
            fits, marked = self._ask(
                name, f"bool_and({spellings.is_number('v', ',')})", "min(v) filter (v like '%.%')"
            )
            if fits and marked:
                raise self._refuse(name, marked, WHICH_MARK)
        return {name: typed[name] for name in kinds}

    def _dot_is_usual(self) -> bool:
        return self.hints.decimal == "." or (self.hints.decimal is None and self.delimiter == ",")

    def _expression(self, name: str, kind: str | None) -> str:
        cell = identifier(name)
        if kind == "id":
            return self._id(name)
        if kind == "text":
            return cell
        value = f"case when lower({cell}) not in {NULLS} then {cell} end"
        count, truths = self._ask(name, "count(*)", "count_if(lower(v) in ('true', 'false'))")
        if not count:
            return "null::timestamptz" if kind == "time" else "null::double"
        if kind is None and truths == count:
            return f"({value})::boolean"
        number = self._number(name, value, kind == "number") if kind != "time" else None
        return number or self._time(name, value, kind == "time") or cell

    def _id(self, name: str) -> str:
        (rounded,) = self._ask(
            name, r"min(v) filter (regexp_full_match(v, '\d([.,]\d+)?[eE]\+\d+'))"
        )
        if rounded:
            raise self._refuse(
                name, rounded, "is an id that a spreadsheet has rounded. Export the column as text."
            )
        cell = identifier(name)
        absent = f"lower({cell}) in ('na', 'n/a', '#n/a', 'null', 'nan', 'none', '\\n', '-')"
        return rf"case when not {absent} then regexp_replace({cell}, '^(\d+)[.,]0+$', '\1') end"

    def _number(self, name: str, value: str, required: bool) -> str | None:
        marks = [self.hints.decimal] if self.hints.decimal else [".", ","]
        fits = [spellings.is_number("v", mark) for mark in marks]
        count, is_code, is_whole, marked, *found = self._ask(
            name,
            "count(*)",
            r"bool_or(regexp_full_match(v, '0\d+|\d{16,}'))",
            r"bool_and(regexp_full_match(v, '[-+]?\d{1,15}'))",
            "min(v) filter (regexp_matches(v, '[.,]'))",
            *(f"[count_if({fit})::varchar, min(v) filter (not {fit})]" for fit in fits),
        )
        readable = [mark for mark, (n, _) in zip(marks, found, strict=True) if int(n) == count]
        if not readable:
            matched, misfit = max(found, key=lambda pair: int(pair[0]))
            if required:
                raise self._refuse(
                    name, misfit, "is not a number, or is not written like the others."
                )
            if int(matched) >= MOSTLY * count or (count > 2 and int(matched) == count - 1):
                # As text, so many values could not be adjusted for. Codes and bands can.
                has_a_stray = count - int(matched) <= 3 and count > MAX_BANDS and not is_code
                if has_a_stray or SPREADSHEET_ERROR.fullmatch(misfit):
                    raise self._refuse(
                        name, misfit, "is not a number like the others. Mend it, or empty the cell."
                    )
                self.notes.append(
                    f"Column {name!r} is loaded as text, because it holds {misfit!r}."
                )
            return None
        if is_code and not required:  # a postcode or a card number: its digits matter, not its size
            return None
        if len(readable) == 1 and marked:
            self._decimal_marks.add(readable[0])
        elif marked:
            if len(self._decimal_marks) != 1 and not ("." in marked and self._dot_is_usual()):
                raise self._refuse(name, marked, WHICH_MARK)
            readable = list(self._decimal_marks) if len(self._decimal_marks) == 1 else ["."]
        kind = "bigint" if is_whole and not required else "double"
        number = f"{spellings.number(value, readable[0])}::{kind}"
        return f"if({identifier(name)} = '-', 0, {number})" if self._dash_is_zero(name) else number

    def _dash_is_zero(self, name: str) -> bool:
        """Accounting formats write every zero as a dash, so beside a real 0 it is missing."""
        cell = identifier(name)

        def has(condition: str) -> bool:
            found = self.database.sql(f"select 1 from {self.rows} where {condition} limit 1")
            return bool(found.fetchall())

        if not has(f"{cell} = '-'"):
            return False
        if not (self.hints.dash or has(rf"regexp_full_match({cell}, '\D*0[0\D]*')")):
            raise self._refuse(
                name,
                "-",
                "could be a spreadsheet's zero or a missing value. Write 0 or empty the cell, or"
                " say which with --dash zero or --dash missing.",
            )
        return self.hints.dash == "zero"

    def _time(self, name: str, value: str, required: bool) -> str | None:
        (sample,) = self._ask(name, "min_by(v, hash(v), 300)")
        if not required and not all(spellings.LOOKS_LIKE_DATE.fullmatch(v) for v in sample):
            return None
        if all(TIME_AS_NUMBER.fullmatch(v) for v in sample):
            return self._numbered_time(name, value)
        try:
            moment = self._zoned_reading(name)
        except DataError as unclear:
            if required:
                raise
            self.notes.append(f"Column {name!r} is loaded as text. {unclear}")
            return None
        sample = [re.sub(zones.SPLIT, r"\1", v) for v in sample]
        orders = [
            order
            for order in DATE_ORDERS
            if self.hints.date_order in (None, order) or order == "named"
        ]
        formats = {
            order: _formats_seen(order, sample, required, self.hints.date_order == order)
            for order in orders
        }
        readings = {order: moment("v", spelled) for order, spelled in formats.items()}
        misfits = self._ask(
            name,
            *(
                f"[count_if({r} is null)::varchar, min(v) filter ({r} is null)]"
                for r in readings.values()
            ),
        )
        readable = [
            order for order, (_, misfit) in zip(orders, misfits, strict=True) if misfit is None
        ]
        if not readable:
            misfit = min(misfits, key=lambda pair: int(pair[0]))[1]
            if required:
                raise self._refuse(name, misfit, NOT_A_DATE)
            self.notes.append(
                f"Column {name!r} is loaded as text, because {misfit!r} is not a date like"
                " the others."
            )
            return None
        if any(not formats[order] for order in readable):  # every value is ISO
            return moment(value, [])
        differ = " or ".join(f"{readings[readable[0]]} != {readings[other]}" for other in readable)
        (ambiguous,) = self._ask(name, f"min(v) filter ({differ})")
        if ambiguous:
            readable = [order for order in readable if order in self._date_orders]
            if len(readable) != 1:
                raise self._refuse(
                    name,
                    ambiguous,
                    (
                        "could have the day or the month first. Write dates as 2024-01-31, or say"
                        " which with --date-order dmy or mdy."
                    ),
                )
        elif len(readable) == 1:
            self._date_orders.add(readable[0])
        if any("%y" in spelling for spelling in formats[readable[0]]):
            rival = moment("v", _formats_seen("ymd", sample, False, True))
            self._check_short_years(name, readings[readable[0]], rival)
        return moment(value, formats[readable[0]])

    def _numbered_time(self, name: str, value: str) -> str:
        """Exports write 0 where there is no time."""

        def readings(cell: str) -> list[str]:
            is_exact = f"regexp_full_match({cell}, '{TIME_AS_NUMBER.pattern}')"
            return spellings.numbered_moments(f"if({is_exact}, replace({cell}, ',', '.'), null)")

        misfits = []
        for reading, result in zip(readings("v"), readings(value), strict=True):
            unread = f"{reading} is null and not regexp_full_match(v, '[0.]+')"
            values = self._values(name)
            # Most readings fail at once, so the rows are counted only if they all do.
            if not self.database.sql(f"from ({values}) where {unread} limit 1").fetchall():
                return result
            misfits += [f"(count_if({unread}), min(v) filter ({unread}))"]
        raise self._refuse(name, min(self._ask(name, *misfits))[1], NOT_A_DATE)

    def _zoned_reading(self, name: str) -> Callable[[str, list[str]], str]:
        """As `spellings.moment`, with each time moved to UTC from the zone written after it."""
        zone = zones.zone_of("v")
        with_zone = f"({self._values(name)}) where not regexp_full_match(v, '{zones.PLAIN}')"
        rows = self.database.sql(f"select distinct {zone} from {with_zone} limit {MAX_ZONES}")
        found = sorted({"", *(written for (written,) in rows.fetchall())})
        if found == [""]:
            return spellings.moment
        moves = {written: zones.in_utc(written, found) for written in found}
        for written in (written for written, move in moves.items() if move is None):
            (example,) = self._ask(name, f"min(v) filter ({zone} = {spellings.text(written)})")
            raise self._refuse(
                name,
                example,
                f"ends in {written!r}, which is not the name of just one time zone. Write an offset"
                " such as +0100 or a region such as Europe/London in its place.",
            )

        def moment(cell: str, formats: list[str]) -> str:
            cases = " ".join(
                f"when {spellings.text(written)} then {str(move).format('p.time')}"
                for written, move in moves.items()
            )
            local = spellings.moment(zones.without_zone(cell), formats)
            parts = f"[{{'time': {local}, 'zone': {zones.zone_of(cell)}}}]"
            return f"[case p.zone {cases} end for p in {parts}][1]"

        return moment

    def _check_short_years(self, name: str, reading: str, rival: str) -> None:
        """Days taken for years scatter the dates, and old years land far in the future."""
        is_closer, example, future = self._ask(
            name,
            f"count({rival}) = count(*) and bool_or({rival} != {reading})"
            f" and max({rival}) - min({rival}) <= max({reading}) - min({reading})",
            "min(v)",
            f"min(v) filter ({reading} > now() + interval {MAX_YEARS_AHEAD} years"
            r" and not regexp_matches(v, '\d{4}'))",
        )
        if is_closer and not self.hints.date_order:
            raise self._refuse(
                name,
                example,
                "could have the year first or last. Write dates as 2024-01-31, or say which with"
                " --date-order ymd, dmy or mdy.",
            )
        if future:
            raise self._refuse(
                name, future, "could be in either century. Save the years with four digits."
            )


def _formats_seen(order: str, sample: list[str], required: bool, is_stated: bool) -> list[str]:
    """The order's spellings that a sampled value has: trying them all on every row is slow."""
    dates = DATE_ORDERS[order] + (["%Y%m%d"] if required and order == "ymd" else [])
    # A two-digit year first is so rare that it has to be asked for.
    dates = [date for date in dates if is_stated or not date.startswith("%y")]
    shapes = {re.sub(r"\d", "1", value) for value in sample}
    return [
        date + time
        for date in dates
        for time in TIMES
        if any(_parses(shape, date + time) for shape in shapes)
    ]


@cache
def _parses(value: str, spelling: str) -> bool:
    try:
        datetime.strptime(value, spelling)
    except ValueError:
        return False
    return True
