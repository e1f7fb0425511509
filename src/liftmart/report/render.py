"""Fills the templates. They escape every value, and the page may load nothing from outside."""

import base64
import gzip
import hashlib
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from liftmart import doubts
from liftmart.report import evidence, names, numbers, units, verdicts
from liftmart.report.marts import Marts
from liftmart.report.pages import Report

TEMPLATES = Path(__file__).with_name("templates")
SCRIPTS = ("files.js", "charts.js", "list.js", "navigation.js")


def _environment(report: Report) -> Environment:
    environment = Environment(
        loader=PackageLoader("liftmart.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"report": report, "units": units}
    environment.globals |= {"verdicts": verdicts, "evidence": evidence}
    environment.filters |= {
        "number": numbers.number,
        "short": numbers.short,
        "percent": numbers.percent,
        "count": "{:,.0f}".format,
        "counted": lambda n, noun: f"{n:,} {noun}{'s' * (n != 1)}",
        "tidy": names.tidy,
        "action_label": names.action_label,
        "outcome_label": names.outcome_label,
        "per_whom": names.per_whom,
        "in_order": lambda rows, key: sorted(rows, key=lambda row: names.in_order(row[key])),
        "caution_title": doubts.title,
        "span": lambda rows, *keys: numbers.Span.over(row[key] for row in rows for key in keys),
    }
    return environment


def _packed(text: str) -> str:
    """What is packed is not read until it is opened, so 500 actions are small and quick."""
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()


def _hash(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def render(marts: Marts, currency: str | None = None) -> str:
    report = Report(marts, currency)
    environment = _environment(report)
    action = environment.get_template("action.html")
    script = "\n".join((TEMPLATES / name).read_text("utf-8") for name in SCRIPTS)
    plotly = distribution("plotly").locate_file("plotly/package_data/plotly.min.js")
    library = plotly.read_text("utf-8")
    return environment.get_template("report.html").render(
        packed=[(rows[0], _packed(action.render(results=rows))) for rows in report.actions],
        library=_packed(library),
        script=script,
        hashes=[_hash(script), _hash(library)],
        now=datetime.now(UTC),
    )


def write_report(marts: Marts, file: Path, currency: str | None = None) -> None:
    unfinished = file.with_name(f".{file.name}.unfinished")
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished.write_text(render(marts, currency), encoding="utf-8")
    unfinished.replace(file)
