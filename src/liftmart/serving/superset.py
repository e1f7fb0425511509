"""A dashboard for Superset to import, with the address of this server in it."""

import uuid
import zipfile
from pathlib import Path
from typing import Any

import yaml

from liftmart.contracts import contracts

MASK = "XXXXXXXXXX"  # in place of a password, it makes Superset ask for one
TITLE = "liftmart: what each action adds"
KEYS = ["analysis_name", "as_of", "action", "outcome"]
EFFECTS = ["ci_low", "estimate", "ci_high"]
RETURNS = [f"return_on_cost{end}" for end in ("", "_ci_low", "_ci_high")]
HEIGHT, WIDTH = 55, 12


def _table(columns: list[str]) -> dict[str, Any]:
    rows = {"viz_type": "table", "query_mode": "raw", "all_columns": columns, "row_limit": 1000}
    formats = {name: {"d3NumberFormat": ",.4~r"} for name in (*EFFECTS, *RETURNS)}
    return rows | {"column_config": formats, "show_cell_bars": False, "allow_render_html": False}


def _largest(column: str) -> dict[str, Any]:
    """Each bar is one row of att. Effects overlap, so none is ever a sum."""
    return {"expressionType": "SQL", "sqlExpression": f"max({column})", "label": column}


CHARTS = {
    "Effects, with their 95% intervals": (
        "att",
        _table([*KEYS, "estimand", "estimate", "ci_low", "ci_high", "status", "status_reason"]),
    ),
    "Effects that passed every check: low end, estimate and high end": (
        "att",
        {
            "viz_type": "echarts_timeseries_bar",
            "orientation": "horizontal",
            "x_axis": {
                "expressionType": "SQL",
                "sqlExpression": "concat_ws(' / ', action, outcome, analysis_name, string(as_of))",
                "label": "result",
            },
            "metrics": list(map(_largest, EFFECTS)),
            "adhoc_filters": [
                {"expressionType": "SQL", "clause": "WHERE", "sqlExpression": "status = 'ok'"}
            ],
            "row_limit": 1000,
            "show_legend": True,
        },
    ),
    "Cautions, and what to do": ("cautions", _table([*KEYS, "message", "remedy"])),
    "Return on cost (never add these rows up)": (
        "action_value",
        _table(
            [
                *KEYS,
                "status",
                "incremental_profit",
                "total_cost",
                "net_profit",
                *RETURNS,
                "return_note",
            ]
        ),
    ),
}


def _files(address: str, schema: str) -> dict[str, dict[str, Any]]:
    def identity(*parts: str) -> str:
        """The same at each start, so that importing again updates what is there."""
        return str(uuid.uuid5(uuid.NAMESPACE_URL, " ".join([address, *parts])))

    name = f"liftmart {address.partition('@')[2].partition('?')[0]}"
    files: dict[str, dict[str, Any]] = {
        "metadata": {"type": "Dashboard"},
        "databases/liftmart": {
            "database_name": name,
            "sqlalchemy_uri": address,
            "expose_in_sqllab": True,
            "extra": {},
            "uuid": identity(),
        },
    }
    rows: dict[str, Any] = {}
    for i, (title, (mart, form)) in enumerate(CHARTS.items()):
        files[f"datasets/liftmart/{mart}"] = {
            "table_name": mart,
            "schema": schema,
            "description": contracts()[mart]["description"],
            "columns": [
                {"column_name": c["name"], "type": c["data_type"].upper(), "groupby": True}
                | {"description": c.get("description"), "filterable": True}
                | {"verbose_name": c.get("config", {}).get("meta", {}).get("label")}
                for c in contracts()[mart]["columns"]
            ],
            "metrics": [],
            "uuid": identity(mart),
            "database_uuid": identity(),
        }
        files[f"charts/{i}"] = {
            "slice_name": title,
            "viz_type": form["viz_type"],
            "params": form,
            "uuid": identity(title),
            "dataset_uuid": identity(mart),
        }
        place = {"chartId": i + 1, "uuid": identity(title), "width": WIDTH, "height": HEIGHT}
        rows[f"ROW-{i}"] = {
            "type": "ROW",
            "children": [f"CHART-{i}"],
            "meta": {"background": "BACKGROUND_TRANSPARENT"},
        }
        rows[f"CHART-{i}"] = {"type": "CHART", "children": [], "meta": place}
    layout = rows | {
        "ROOT_ID": {"type": "ROOT", "children": ["GRID_ID"]},
        "GRID_ID": {"type": "GRID", "children": [key for key in rows if key.startswith("ROW")]},
    }
    files["dashboards/liftmart"] = {
        "dashboard_title": TITLE,
        "uuid": identity(TITLE),
        "position": {key: part | {"id": key} for key, part in layout.items()}
        | {"DASHBOARD_VERSION_KEY": "v2"},
        "metadata": {},
    }
    return files


def write_dashboard(file: Path, address: str, schema: str) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in _files(address, schema).items():
            archive.writestr(
                f"liftmart/{name}.yaml", yaml.safe_dump(content | {"version": "1.0.0"})
            )
