"""Fills the templates. They escape every value, and the page may load nothing from outside."""

import base64
import gzip
import hashlib
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from liftmart.report import numbers, pages
from liftmart.report.marts import Marts

TEMPLATES = Path(__file__).with_name("templates")


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("liftmart.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": numbers.number,
        "rounded": numbers.rounded,
        "percent": numbers.percent,
        "count": "{:,.0f}".format,
        "action_label": pages.action_label,
        "gist": pages.gist,
        "outcome_label": pages.outcome_label,
        "axis": lambda rows, *keys: numbers.Axis.over(row[key] for row in rows for key in keys),
    }
    return environment


def render(marts: Marts) -> str:
    environment, report = _environment(), pages.Report(marts)
    template = environment.get_template("action.html")
    # An action's page stays compressed until it is opened, so 500 of them are small and quick.
    packed = [
        base64.b64encode(gzip.compress(template.render(results=rows).encode(), mtime=0)).decode()
        for rows in report.actions
    ]
    script = (TEMPLATES / "report.js").read_text()
    return environment.get_template("report.html").render(
        report=report,
        packed=packed,
        now=datetime.now(UTC),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def write_report(marts: Marts, file: Path) -> None:
    unfinished = file.with_name(f".{file.name}.unfinished")
    file.parent.mkdir(parents=True, exist_ok=True)
    unfinished.write_text(render(marts), encoding="utf-8")
    unfinished.replace(file)
