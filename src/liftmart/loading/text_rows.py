"""The rows of CSV files and sheets, as one DuckDB table of trimmed text."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from liftmart.errors import DataError
from liftmart.loading.csv_layout import CsvLayout, csv_layout, cut_footer
from liftmart.loading.files import DataFile
from liftmart.loading.hints import Hints
from liftmart.loading.plain_text import write_plain_text
from liftmart.loading.spellings import TOTAL, exact_path, identifier, number, plain_cause, text
from liftmart.text import loosely

FILE_NUMBER = "liftmart file number"
MAX_COLUMNS = 10_000
SUSPECT_CELLS = 1_000


@dataclass
class TextRows:
    database: DuckDBPyConnection
    table: str
    hints: Hints
    notes: list[str]
    # The first file's:
    names: list[str] = field(default_factory=list)
    delimiter: str = ","
    _first: str = ""

    def add(self, file_number: int, file: DataFile, plain: Path) -> int:
        """Returns how many rows the file has. `plain` is a path to work in."""
        write_plain_text(file, self.hints, plain)
        layout = csv_layout(plain, file.name)
        if not self.names:
            self._start(file, layout)
        position = {loosely(name): i for i, name in enumerate(layout.names) if name}
        if position.keys() != set(map(loosely, self.names)):
            raise DataError(f"{file.name} does not have the same columns as {self._first}.")
        if not layout.has_rows:
            return 0
        if footer := cut_footer(plain, layout):
            self.notes.append(f"The closing lines of {file.name}, from {footer!r}, are left out.")
        cells = [f"nullif(trim(c{position[loosely(n)]}, ' \t\u00a0'), '')" for n in self.names]
        types = ", ".join(f"c{i}: 'varchar'" for i in range(len(layout.names)))
        source = (
            f"read_csv({exact_path(plain)}, auto_detect = false, header = false,"
            f" skip = {layout.skip}, delim = {text(layout.delimiter)}, quote = '\"',"
            f" escape = '\"', hive_partitioning = false, columns = {{{types}}})"
        )
        is_header = " and ".join(
            f"coalesce({cell} = {text(name)}, false)"
            for cell, name in list(zip(cells, self.names, strict=True))[:20]
        )
        try:
            ((n_rows,),) = self.database.execute(
                f"insert into {self.table} select {', '.join(cells)}, {file_number} from {source}"
                f" where coalesce({', '.join(cells)}) is not null and not ({is_header})"
            ).fetchall()
        except duckdb.Error as error:
            cause = plain_cause(error)
            if "reached an invalid state" in cause:
                cause = "it has a stray quote. Save it again."
            raise DataError(f"{file.name} can't be read: {cause}") from None
        of_file = f"{identifier(FILE_NUMBER)} = {file_number}"
        if not file.is_workbook:
            self._check_no_rows_are_swallowed(file, layout, of_file)
        if self._drop_totals(of_file, n_rows):
            self.notes.append(f"The last row of {file.name} holds totals, so it is left out.")
        return int(n_rows)

    def _start(self, file: DataFile, layout: CsvLayout) -> None:
        self.names = [name for name in layout.names if name]
        self.delimiter, self._first = layout.delimiter, file.name
        if len(self.names) > MAX_COLUMNS:
            raise DataError(
                f"{file.name} has {len(self.names):,} columns, past the limit of {MAX_COLUMNS:,}."
            )
        columns = ", ".join(f"{identifier(name)} varchar" for name in self.names)
        self.database.execute(
            f"create table {self.table} ({columns}, {identifier(FILE_NUMBER)} int)"
        )

    def _check_no_rows_are_swallowed(self, file: DataFile, layout: CsvLayout, of_file: str) -> None:
        """Two stray quotes in one column make the rows between them into a single, valid cell."""
        own = {loosely(name): identifier(name) for name in self.names}
        cells = [own[loosely(name)] if name else "null" for name in layout.names]
        could_be_rows = (
            f"contains(cell, chr(10)) and len(split(cell, {text(layout.delimiter)}))"
            f" > {len(cells) - 1} * (len(split(trim(cell, chr(10)), chr(10))) - 1)"
        )
        suspects = self.database.sql(
            f"select {', '.join(cells)} from {self.table} where {of_file}"
            f" and contains(concat({', '.join(own.values())}), chr(10))"
            f" and list_bool_or([{could_be_rows} for cell in [{', '.join(own.values())}]])"
            f" limit {SUSPECT_CELLS}"
        )
        for row in suspects.fetchall():
            for column, cell in enumerate(row):
                if cell and "\n" in cell and _holds_rows(row, column, layout.delimiter):
                    raise DataError(
                        f"{file.name}: a stray quote in column {layout.names[column]!r}, before"
                        f" {cell.splitlines()[0][:60]!r}, joins several rows into one. Remove it,"
                        ' or write it as "" inside a quoted cell.'
                    )

    def _drop_totals(self, of_file: str, n_rows: int) -> bool:
        """A last row that is the sum of those above it, with any lines of notes below it."""
        query = f"select rowid, * from {self.table} where {of_file} order by rowid desc limit 4"
        for row_id, *row in self.database.sql(query).fetchall():
            filled = [(n, cell) for n, cell in zip(self.names, row, strict=False) if cell]
            is_labelled = bool(TOTAL.fullmatch(filled[0][1]))
            if is_labelled or not row[0]:
                names = [name for name, _ in filled[is_labelled:20]]
                sums = (self._is_sum(name, row_id, of_file) for name in names)
                # A second row equals the first by chance too often.
                if any(sums) if is_labelled else n_rows > 2 and all(sums):
                    self.database.execute(f"delete from {self.table} where rowid >= {row_id}")
                    return True
            if len(filled) > 1 or len(self.names) == 1:
                break
        return False

    def _is_sum(self, name: str, row_id: int, of_file: str) -> bool:
        gaps = [
            f"abs(2 * sum({value}) filter (rowid = {row_id}) / nullif(sum({value}), 0) - 1) < 1e-4"
            for mark in ".,"
            for value in [f"try_cast({number(identifier(name), mark)} as double)"]
        ]
        query = (
            f"select {' or '.join(gaps)} from {self.table} where {of_file} and rowid <= {row_id}"
        )
        return bool(self.database.sql(query).fetchall()[0][0])


def _holds_rows(row: tuple[str | None, ...], column: int, delimiter: str) -> bool:
    """Whether the cell's lines, with the cells around it, are whole rows that look alike."""
    before, after = ([cell or "" for cell in part] for part in (row[:column], row[column + 1 :]))
    lines = [line.split(delimiter) for line in (row[column] or "").split("\n") if line]
    lines[0], lines[-1] = before + lines[0], lines[-1] + after
    if len(lines) < 2 or any(len(line) != len(row) for line in lines):
        return False
    return all(
        len({bool(re.search(r"\d", cell)) for cell in cells if cell.strip()}) < 2
        for position, cells in enumerate(zip(*lines, strict=True))
        if position != column
    )
