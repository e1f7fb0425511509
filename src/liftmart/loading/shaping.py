"""What a load's options do to the rows: look up, rename, derive and filter."""

from dataclasses import dataclass, field

import duckdb
from duckdb import DuckDBPyConnection

from liftmart.errors import DataError, nearest
from liftmart.loading.column_types import ColumnTyper
from liftmart.loading.currencies import check_one_currency
from liftmart.loading.mixed_types import EXACT_BELOW, NUMBER, TIME, check_ids_are_exact, types_of
from liftmart.loading.orders import Orders
from liftmart.loading.raw_tables import REQUIRED_COLUMNS
from liftmart.loading.reader import Reader
from liftmart.loading.request import Request
from liftmart.loading.spellings import identifier, plain_cause
from liftmart.loading.text_rows import FILE_NUMBER
from liftmart.loading.unpaid import check_all_are_paid
from liftmart.text import loosely


def _find(database: DuckDBPyConnection, request: Request, view: str, name: str, option: str) -> str:
    columns = database.table(view).columns
    for column in columns:
        if loosely(name) in (loosely(column), loosely(request.new_name(column))):
            return column
    raise DataError(f"{option}: there is no column {name!r}.{nearest(name, columns)}")


def join_lookup(
    database: DuckDBPyConnection, request: Request, view: str, lookup: str, key: str, file: str
) -> list[str]:
    left, right = (
        _find(database, request, side, key, f"--lookup {file}") for side in (view, lookup)
    )
    present = set(map(loosely, database.table(view).columns))
    added = [
        name
        for name in database.table(lookup).columns
        if name != right and loosely(name) not in present
    ]
    if not added:
        raise DataError(f"--lookup {file} has no column that the file lacks.")

    def as_key(name: str) -> str:
        return rf"regexp_replace({identifier(name)}::varchar, '\.0+$', '')"

    columns = ", ".join(map(identifier, added))
    database.execute(
        f"create table {lookup}_keyed as select distinct {as_key(right)} as lookup_key,"
        f" {columns} from {lookup}"
    )
    repeated = database.sql(
        f"select min(lookup_key) from (select lookup_key from {lookup}_keyed group by all"
        " having count(*) > 1)"
    )
    if example := repeated.fetchall()[0][0]:
        raise DataError(
            f"--lookup {file} has different rows for the {key} {example!r}, which would"
            " repeat lines."
        )
    joined = f"{view} left join {lookup}_keyed on {as_key(left)} = lookup_key"
    database.execute(f"create view {lookup}_joined as select * exclude (lookup_key) from {joined}")
    unmatched = database.sql(f"select count_if(lookup_key is null) from {joined}").fetchall()[0][0]
    return (
        [f"{unmatched:,} rows have no match in {file}; its columns are null for them."]
        if unmatched
        else []
    )


@dataclass
class Shaping:
    """Each step makes a view of the one before."""

    reader: Reader
    request: Request
    view: str
    _renamed: dict[str, str] = field(default_factory=dict)
    _has_order_columns: bool = False  # some are filled on only one line of each order

    @property
    def _database(self) -> DuckDBPyConnection:
        return self.reader.database

    @property
    def _types(self) -> dict[str, str]:
        return types_of(self._database, self.view)

    def _then(self, step: str, query: str, kind: str = "view") -> None:
        self._database.execute(f"create {kind} {step} as {query}")
        self.view = step

    def shape(self) -> str:
        """Returns the last view's name."""
        request, is_sales = self.request, self.request.table == "transactions"
        for old in request.renames:
            _find(self._database, request, self.view, old, "--rename")
        if is_sales:
            self._fill_in_orders()
        names = self._rename_and_derive()
        self._check_required(names)
        self._give_standard_types(names)
        if is_sales:
            self._share_out_totals(names)
        self._then("shaped", f"select {', '.join(map(identifier, names))} from {self.view}")
        return self.view

    def split(self, rows: str) -> tuple[str, str | None]:
        """The rows that --where keeps, and those that it leaves out."""
        request, wanted, unwanted = self.request, f"({rows})", None
        if request.where:
            columns = types_of(self._database, wanted)
            named = ", ".join(
                [
                    "*",
                    *(
                        f"{identifier(new)} as {identifier(old)}"
                        for old, new in self._renamed.items()
                        if new in columns and old.lower() not in map(str.lower, columns)
                    ),
                ]
            )
            self._then("named", f"select {named} from {wanted}")
            self._count_wanted(request.where)
            own = f"select {', '.join(map(identifier, columns))} from named"
            wanted = f"({own} where ({request.where}\n))"
            unwanted = f"({own} where not coalesce(({request.where}\n)::boolean, false))"
        if request.table == "transactions":
            check_all_are_paid(self._database, wanted, request)
            check_one_currency(self._database, wanted, request)
        return wanted, unwanted

    def _fill_in_orders(self) -> None:
        """Where only an order's first line has its status or its date, the others get them too."""
        types = self._types
        columns = {self.request.new_name(name): name for name in types}
        if orders := Orders.of(self._database, self.view, columns):
            of_lines = [columns.get(name) for name in ("category", "product_id")]
            candidates = [name for name in types if name not in of_lines]
            found = orders.on_one_line(candidates, columns.get("amount"))
            self._has_order_columns = bool(found)
            names = [name for name in found if not NUMBER.fullmatch(types[name])]
            if names:
                self._then("filled", orders.replacing(names, "max({}) over its_order"), "table")

    def _rename_and_derive(self) -> list[str]:
        """Returns the table's columns. A derived one may use old, new and earlier names."""
        request = self.request
        columns = self._renamed = {name: request.new_name(name) for name in self._types}
        final: dict[str, tuple[str, str]] = {}
        for old, new in columns.items():
            if final.setdefault(loosely(new), (old, new))[0] != old:
                raise DataError(
                    f"Two columns would both be called {new!r}. Rename {final[loosely(new)][0]!r}"
                    f" or {old!r}."
                )
        taken = {name.lower() for name in columns}
        aliases = [
            f"{identifier(old)} as {identifier(new)}"
            for old, new in columns.items()
            if new.lower() not in taken
        ]
        query = f"select {', '.join(['*', *aliases])} from {self.view}"
        for number, (name, expression) in enumerate(request.derived.items()):
            alias = "" if name.lower() in taken else f", derived_{number} as {identifier(name)}"
            query = f"select *, ({expression}\n) as derived_{number}{alias} from ({query})"
            final[loosely(name)] = (f"derived_{number}", request.new_name(name))
        names = [new for _, new in final.values()]
        selected = [f"{identifier(old)} as {identifier(new)}" for old, new in final.values()]
        self._then("derived", f"select {', '.join(selected)} from ({query})")
        return names

    def _check_required(self, names: list[str]) -> None:
        request, shown = self.request, [name for name in names if name != FILE_NUMBER]
        for name in REQUIRED_COLUMNS.get(request.table, ()):
            if name not in names:
                raise DataError(
                    f"{request.table} needs the column {name}, and {request.path.name} has"
                    f" {', '.join(shown[:30])}. Map one with --rename OLD={name}, or compute it"
                    f" with --derive '{name}=...'."
                )

    def _give_standard_types(self, names: list[str]) -> None:
        """Times and amounts that Parquet or --derive gave as something else are read as in CSV."""
        types, label = self._types, self.request.path.name
        kinds: dict[str, str | None] = {}
        for name in names:
            kind = self.request.standard_kind(name)
            if kind == "id":
                check_ids_are_exact(self._database, self.view, name, label)
            elif (kind, types[name]) == ("number", "VARCHAR") or (
                kind == "time" and not TIME.fullmatch(types[name])
            ):
                kinds[name] = kind
        if kinds:
            cells = [
                f"nullif(trim({digits}::varchar), '') as {name}"
                for name in kinds
                for digits in [
                    f"try_cast({name} as decimal(38, 6))" if types[name] in EXACT_BELOW else name
                ]
            ]
            self._then(
                "as_text", f"select * replace ({', '.join(cells)}) from {self.view}", "table"
            )
            hints, notes = self.request.hints, self.reader.notes
            typer = ColumnTyper(self._database, self.view, label, ",", hints, notes)
            self._then("retyped", self.reader.typed(self.view, kinds, typer))

    def _share_out_totals(self, names: list[str]) -> None:
        orders = Orders.of(self._database, self.view, {name: name for name in names})
        assert orders is not None
        money = [n for n in ("amount", "profit") if n in names and NUMBER.fullmatch(self._types[n])]
        totals: list[str] = [
            name for name in money if orders.on_one_line([name], name, self._has_order_columns)
        ]
        if totals:
            share = "sum({}) over its_order / count(*) over its_order"
            self._then("shared_out", orders.replacing(totals, share), "table")
            self.reader.notes.append(
                f"Only one line of each order has its {' and '.join(totals)}, so that is taken as"
                " the order's total and shared equally among its lines."
            )
        elif "amount" in money:
            derived = {loosely(name): sql for name, sql in self.request.derived.items()}
            names = [old for old, new in self._renamed.items() if new == "amount"]
            amount = derived.get("amount") or identifier(names[0])
            orders.check_total_is_not_repeated(amount)

    def _count_wanted(self, where: str) -> None:
        counts = f"count(*), count(*) filter (where ({where}\n)), count(({where}\n))"
        try:
            ((n_rows, n_kept, n_known),) = self._database.sql(
                f"select {counts} from named"
            ).fetchall()
        except duckdb.Error as error:
            raise DataError(
                f"--where: {plain_cause(error)} Put text in single quotes, and a column's name in"
                """ double ones, as in "Order Status" = 'paid'."""
            ) from None
        if not n_kept:
            raise DataError(
                f"--where is true of none of the {n_rows:,} rows, so nothing is loaded."
            )
        self.reader.notes.append(f"--where leaves out {n_rows - n_kept:,} of {n_rows:,} rows.")
        if n_known < n_rows:
            self.reader.notes.append(
                f"{n_rows - n_known:,} of those have an empty cell, which is neither equal nor"
                " unequal to anything. To keep them, add a test such as: or status is null"
            )
