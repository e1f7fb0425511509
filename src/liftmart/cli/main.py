"""The commands. Each imports what it needs when it runs, so that --help is quick."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from liftmart.errors import LiftmartError, describe
from liftmart.session import stopping

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from liftmart.catalog.schema import Catalog
    from liftmart.warehouse.stored_run import StoredRun

app = typer.Typer(
    help="What each customer action adds to later spend. `liftmart build` does the main job.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

WRITING_STATEMENT = re.compile(
    r"(?>\s|--[^\n]*|/\*.*?\*/)*+(alter|create|drop|insert|replace|truncate)\b", re.I | re.DOTALL
)

ProjectDir = Annotated[
    Path | None,
    typer.Option(envvar="DBT_PROJECT_DIR", help="The dbt project. Default: the one you are in."),
]
Target = Annotated[str | None, typer.Option(envvar="DBT_TARGET", help="The profile's target.")]
Run = Annotated[str, typer.Argument(help="A run_id from the runs mart, or its first characters.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Write every row as CSV, and nothing else.")]


class Dash(StrEnum):
    zero = "zero"
    missing = "missing"


class Kept(StrEnum):
    old = "old"
    new = "new"
    both = "both"


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


def _catalog(project_dir: Path | None, target: str | None, writes: bool = True) -> Catalog:
    from liftmart.cli.profile import find_project
    from liftmart.cli.project import open_catalog

    return open_catalog(find_project(project_dir), target, writes, marts=True)


def _delete_dropped(project_dir: Path | None, target: str | None) -> list[Catalog]:
    """Opening a schema to write deletes its dropped tables' files. The marts may have their own."""
    from liftmart.cli.profile import find_project
    from liftmart.cli.project import open_catalog

    project = find_project(project_dir)
    return [open_catalog(project, target, marts=marts) for marts in (False, True)]


def _copy_marts(catalog: Catalog, project_dir: Path | None, target: str | None) -> None:
    from liftmart.cli.profile import find_project, read_profile
    from liftmart.outlets.settings import read_outlets
    from liftmart.warehouse.copying import copy_marts

    publish = read_profile(find_project(project_dir), target).publish
    if catalog.exists("liftmart_published"):  # every mart reads it
        copy_marts(catalog, read_outlets(publish), print)


def _with_sound_specs(project_dir: Path | None) -> Path:
    """The project, unless a spec is wrong on its face, which needs neither dbt nor Spark to see."""
    from liftmart.cli.profile import find_project
    from liftmart.spec.folder import read_specs

    project = find_project(project_dir)
    if errors := [file.error for file in read_specs(project / "specs") if file.error]:
        raise LiftmartError("\n".join(errors))
    return project


def _stored(run: str, project_dir: Path | None, target: str | None) -> StoredRun:
    from liftmart.warehouse.ledger import Ledger
    from liftmart.warehouse.stored_run import StoredRun

    catalog = _catalog(project_dir, target)
    return StoredRun(catalog, Ledger(catalog).find(run).run_id)


def _show(frame: DataFrame, as_csv: bool) -> None:
    from liftmart.cli import output

    if as_csv:
        output.write_csv(frame, sys.stdout)
    else:
        output.print_table(frame)


def _pairs(values: list[str] | None, option: str, form: str) -> list[tuple[str, str]]:
    parts = [
        value.rpartition(":") if ":" in form else value.partition("=") for value in values or []
    ]
    for left, separator, right in parts:
        if not (left.strip() and right.strip()):
            raise LiftmartError(f"{option} takes {form}, not {left + separator + right!r}.")
    return [(left.strip(), right.strip()) for left, _, right in parts]


@app.command()
def init(directory: Path) -> None:
    """Make a dbt project that uses liftmart. Run it again after upgrading liftmart."""
    from liftmart.cli.scaffold import scaffold

    scaffold(directory)
    print(
        f"Ready. In {directory}: liftmart load TABLE FILE, put a spec in specs/, and run liftmart"
        " build."
    )


@app.command()
def load(
    table: str,
    file: Path,
    append: Annotated[
        bool, typer.Option("--append", help="Add to the table instead of replacing it.")
    ] = False,
    rename: Annotated[
        list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a column.")
    ] = None,
    derive: Annotated[
        list[str] | None, typer.Option(metavar="NAME=SQL", help="Compute a column.")
    ] = None,
    lookup: Annotated[
        list[str] | None, typer.Option(metavar="FILE:KEY", help="Join another file's columns.")
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help="Keep only the rows that match.")
    ] = None,
    overlap: Annotated[
        Kept | None, typer.Option(help="Which to keep of a row that differs between exports.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="A CSV file's encoding, if not UTF-8.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet of an .xlsx file.")
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(metavar=". or ,", help="The decimal mark, if it is ambiguous.")
    ] = None,
    date_order: Annotated[
        DateOrder | None, typer.Option(help="How dates are written, if it is ambiguous.")
    ] = None,
    dash: Annotated[Dash | None, typer.Option(help="What a lone - among numbers means.")] = None,
    project_dir: ProjectDir = None,
    target: Target = None,
) -> None:
    """Load a CSV, Parquet or .xlsx file, a folder or zip of them, or a Delta or Iceberg table."""
    from liftmart.cli.profile import find_project
    from liftmart.cli.project import open_catalog
    from liftmart.loading.files import check_exists
    from liftmart.loading.hints import Hints
    from liftmart.loading.load import check_table_name
    from liftmart.loading.load import load as load_table
    from liftmart.loading.request import Request

    request = Request(
        table=table.lower(),
        path=file,
        renames=dict(_pairs(rename, "--rename", "OLD=NEW")),
        derived=dict(_pairs(derive, "--derive", "NAME=EXPRESSION")),
        lookups=[(Path(path), key) for path, key in _pairs(lookup, "--lookup", "FILE:KEY")],
        hints=Hints(decimal, date_order, dash, encoding, sheet),
        where=where,
        overlap=overlap,
    )
    check_table_name(request.table)
    check_exists(file)
    project = find_project(project_dir)
    scratch = project / "warehouse" / "scratch"
    loaded = load_table(open_catalog(project, target), request, append, scratch)
    print(
        *loaded.notes,
        f"{'Appended' if append else 'Loaded'} {loaded.n_rows:,} rows to {request.table}.",
        sep="\n",
    )


@app.command()
def sql(
    query: str,
    csv: AsCsv = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a .csv, .parquet or .xlsx file.")
    ] = None,
    project_dir: ProjectDir = None,
    target: Target = None,
) -> None:
    """Query the marts and the loaded tables by their plain names."""
    from liftmart.cli import result_files

    writes = bool(WRITING_STATEMENT.match(query))
    if out and (csv or writes):
        raise LiftmartError("--out takes a query that gives rows, and goes without --csv.")
    if out:
        result_files.check_name(out)
    frame = _catalog(project_dir, target, writes).spark.sql(query)
    if out:
        n_rows = result_files.write(frame, out)
        print(f"Wrote {n_rows:,} row{'s' * (n_rows != 1)} to {out}.")
    else:
        _show(frame, csv)
    if writes:
        _delete_dropped(project_dir, target)


@app.command()
def check(project_dir: ProjectDir = None, target: Target = None) -> None:
    """Check the specs against the warehouse, and count takers and controls. Fits nothing."""
    project = _with_sound_specs(project_dir)
    from liftmart.cli.check import check_specs

    check_specs(project, target)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def build(context: typer.Context, project_dir: ProjectDir = None, target: Target = None) -> None:
    """Run dbt build, showing only its progress and the results. Other options go to dbt."""
    from liftmart.cli.build import build as run_dbt

    run_dbt(_with_sound_specs(project_dir), target, context.args)


@app.command()
def report(
    out: Annotated[Path | None, typer.Option(help="Default: report.html in the project.")] = None,
    currency: Annotated[
        str | None, typer.Option(help="The sign or code to show with money, such as € or SEK.")
    ] = None,
    project_dir: ProjectDir = None,
    target: Target = None,
) -> None:
    """Write the results as one HTML file that works offline."""
    from liftmart.cli.profile import find_project
    from liftmart.engines.spark.versions import to_arrow
    from liftmart.report.marts import MARTS, read_marts
    from liftmart.report.render import write_report

    file = (out or find_project(project_dir) / "report.html").resolve()
    catalog = _catalog(project_dir, target, writes=False)
    if not catalog.table_names() >= set(MARTS):
        raise LiftmartError("The marts are not all there yet. Run dbt build first.")
    write_report(read_marts(lambda sql: to_arrow(catalog.spark.sql(sql))), file, currency)
    print(f"The report is at {file}")


@app.command()
def serve(
    host: Annotated[
        str, typer.Option(help="Any address but loopback needs LIFTMART_PASSWORD to be set.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 10000,
    project_dir: ProjectDir = None,
    target: Target = None,
) -> None:
    """Serve the warehouse to BI tools and to dbt at once, until Ctrl-C."""
    from liftmart.cli.profile import find_project, read_profile
    from liftmart.serving import server

    project = find_project(project_dir)
    profile = read_profile(project, target)
    server.serve(project, profile.settings, profile.marts_schema, server.Endpoint(host, port))


@app.command()
def stop(project_dir: ProjectDir = None) -> None:
    """End the Spark that is kept warm for this project, or its server."""
    from liftmart.cli.profile import find_project
    from liftmart.session import locks, warm

    folder, was_running = find_project(project_dir) / "warehouse", False
    if folder.exists() and (server := locks.claim(folder, print)):
        if not (was_running := server.stop()):
            raise LiftmartError("liftmart serve runs elsewhere for this project. Stop it there.")
    elif folder.exists():
        was_running = warm.retire(folder)
    print("Stopped." if was_running else "Nothing is running for this project.")


@app.command()
def withdraw(
    run: Run,
    reason: Annotated[str, typer.Option(help="Recorded in the runs mart.")] = "Withdrawn by hand.",
    project_dir: ProjectDir = None,
    target: Target = None,
) -> None:
    """Take a published run out of the marts. The one before it shows again."""
    from liftmart.warehouse import upkeep

    event = upkeep.withdraw(catalog := _catalog(project_dir, target), run, reason)
    print(f"Withdrew run {event.run_id} of {event.analysis_name}.")
    _copy_marts(catalog, project_dir, target)


@app.command()
def prune(
    keep: Annotated[
        int, typer.Option(min=1, help="Runs to leave whole, for each analysis and as_of.")
    ] = 1,
    project_dir: ProjectDir = None,
    target: Target = None,
) -> None:
    """Delete the rows of dropped tables, and the customer-level rows of old runs."""
    from liftmart.warehouse import upkeep

    *_, marts = catalogs = _delete_dropped(project_dir, target)
    print(f"Deleted the customer-level rows of {len(upkeep.prune(marts, keep))} runs.")
    for folder in sorted({f"{c.folder}/{v}" for c in catalogs for v in c.unused_versions()}):
        print(
            f"No table here reads {folder}, but liftmart did not see it dropped, so it is kept."
            " Delete it yourself if you no longer need its rows."
        )
    _copy_marts(marts, project_dir, target)


@app.command()
def export(run: Run, file: Path, project_dir: ProjectDir = None, target: Target = None) -> None:
    """Write the table that a run was fitted on to one Parquet file."""
    import pyarrow.parquet as pq

    if file.exists():
        raise LiftmartError(f"{file} already exists.")
    unfinished = file.with_name(f".{file.name}.unfinished")
    tables = _stored(run, project_dir, target).feature_tables()
    first = next(tables)
    with pq.ParquetWriter(unfinished, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)
    unfinished.rename(file)
    print(f"Wrote {file}.")


@app.command()
def score(
    run: Run, table: str, csv: AsCsv = False, project_dir: ProjectDir = None, target: Target = None
) -> None:
    """Give an effect to each customer in a table, from a run's stored models."""
    stored = _stored(run, project_dir, target)
    _show(stored.score(stored.catalog.spark.table(table)), csv)


@app.command()
def reproduce(
    run: Run, csv: AsCsv = False, project_dir: ProjectDir = None, target: Target = None
) -> None:
    """Fit a past run again from its stored spec and features, and show both results."""
    _show(_stored(run, project_dir, target).reproduce(), csv)


def run() -> None:
    stopping.guard()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except LiftmartError as error:
        stopping.end_if_spark_is_gone()
        sys.exit(f"liftmart: {error}")
    except Exception as error:
        stopping.end_if_spark_is_gone()
        from py4j.protocol import Py4JError
        from pyspark.errors import PySparkException

        if not isinstance(error, OSError | PySparkException | Py4JError):
            raise
        sys.exit(f"liftmart: {describe(error)}")
