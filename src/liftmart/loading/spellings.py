"""The ways in which people write numbers and dates, as DuckDB expressions over a text column."""

import re
from pathlib import Path

NULLS = "('', 'na', 'n/a', '#n/a', 'null', 'nan', 'none', '\\n', '-', '.', '?')"
_SIGNED = r"[-+]?"
_SPACE = r"[ '’\x{00a0}\x{202f}]"  # noqa: RUF001
NUMBER_PATTERNS = {
    ".": _SIGNED
    + rf"((\d+|[1-9]\d{{0,2}}((,\d\d)*,\d{{3}}|(,\d{{3}})+|({_SPACE}\d{{3}})+))"
    + r"(\.\d*)?|\.\d+)([eE][-+]?\d+)?",
    ",": _SIGNED
    + rf"((\d+|[1-9]\d{{0,2}}((\.\d{{3}})+|({_SPACE}\d{{3}})+))(,\d*)?|,\d+)([eE][-+]?\d+)?",
}
DATE_ORDERS = {
    "dmy": ["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y"],
    "mdy": ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"],
    "ymd": ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日", "%y-%m-%d", "%y/%m/%d", "%y.%m.%d"],
    "named": [
        day_month_year.replace("M", month).replace("Y", year)
        for day_month_year in ("%d M Y", "%d-M-Y", "M %d, Y", "M %d Y", "%a, %d M Y", "%a M %d Y")
        for month in ("%b", "%B")
        for year in ("%Y", "%y")
    ],
}
TIMES = [""] + [
    before + time
    for before in (" ", ", ", " at ")
    for time in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%I:%M%p")
]
TOTAL = re.compile(r"(grand )?(totals?|sum)\s*(:|\(.*\):?)?", re.IGNORECASE)
ISO = r"\d{4}-\d\d-\d\d([T ].*)?"
LOOKS_LIKE_DATE = re.compile(
    r"\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}.*|(\d{1,2}[ -])?[A-Za-z]{3,9}[ -]\d[\d, :APMapm]+"
)


def text(value: str) -> str:
    """A DuckDB string."""
    return "'" + value.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def exact_path(file: Path) -> str:
    """DuckDB reads a path as a pattern."""
    return text(re.sub(r"[\[*?]", r"[\g<0>]", str(file)))


def plain_cause(error: Exception) -> str:
    """DuckDB's message, without our own query and its advice on options that users can't set."""
    cause = re.split("Possible|LINE ", str(error))[0].split("Error: ", 1)[-1]
    return " ".join(cause.split())[:500]


def bare_number(cell: str) -> str:
    """Without a currency sign, and with (1.50), 1.50- and a typographic minus all as -1.50."""
    unsigned = (
        rf"regexp_replace(replace({cell}, '−', '-'), '[\s\x{{00a0}}]*[$€£¥][\s\x{{00a0}}]*', '')"  # noqa: RUF001
    )
    signed = (
        rf"regexp_replace(regexp_replace({unsigned}, '^\((.*)\)$', '-\1'), '^([^-]+)-$', '-\1')"
    )
    return f"regexp_replace({signed}, '^-$', '0')"  # "$ -" is an accounting format's zero


def is_number(cell: str, decimal: str) -> str:
    return f"regexp_full_match({bare_number(cell)}, {text(NUMBER_PATTERNS[decimal])})"


def number(cell: str, decimal: str) -> str:
    digits = f"regexp_replace({bare_number(cell)}, '[^-+0-9eE{decimal}]', '', 'g')"
    return f"replace({digits}, ',', '.')"


def numbered_moments(cell: str) -> list[str]:
    """The ways in which a number can be a time, the most particular first."""
    number = f"try_cast({cell} as decimal(38, 6))"
    digits = f"(try_cast({number} as bigint)::varchar)"
    compact = [
        f"case when length({digits}) = {size} and {digits}[:2] in ('19', '20')"
        f" then try_strptime({digits}, '{'%Y%m%d%H%M%S'[: size - 2]}')::timestamptz end"
        for size in (8, 10, 12, 14)
    ]
    # A spreadsheet counts days, from 1982 to 2064 here.
    serial = (
        f"case when {number} between 30000 and 60000"
        f" then timestamptz '1899-12-30' + to_seconds(round({number} * 86400)::bigint) end"
    )
    # From 1973 to 2286, seconds, milliseconds, microseconds and nanoseconds can't be confused.
    units = " ".join(
        f"when {number} between {10 ** (8 + power)} and {10 ** (10 + power)}"
        f" then make_timestamptz((({number} * 1000000)::hugeint // {10**power})::bigint)"
        for power in (0, 3, 6, 9)
    )
    return [*compact, serial, f"case {units} end"]


def moment(cell: str, formats: list[str]) -> str:
    """A time without a zone, taken as written."""
    iso = (
        f"case when regexp_full_match({cell}, {text(ISO)})"
        f" then try_cast({cell} as timestamp)::timestamptz end"
    )
    # %Y also accepts "17", as the year 17.
    written = [
        (
            f"case when year(try_strptime({cell}, {text(spelling)})) >= 1000 then"
            f" try_strptime({cell}, {text(spelling)})::timestamptz end"
        )
        for spelling in formats
    ]
    return f"coalesce({', '.join([iso, *written])})"
