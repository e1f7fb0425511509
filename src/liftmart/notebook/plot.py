"""Each action's effect with its interval, beside the naive difference."""

from typing import Any

from matplotlib import pyplot
from matplotlib.figure import Figure

from liftmart.report.lines import LISTED_EFFECTS
from liftmart.report.names import outcome_label
from liftmart.report.pages import grouped
from liftmart.report.units import unit_of

COLOURS = {"ok": "#1f5fa8", "caution": "#c77700"}
AS_TEXT: dict[str, Any] = {"parse_math": False}


def plot_effects(att: list[dict[str, Any]], naive: dict[tuple[str, str], float | None]) -> Figure:
    """A panel for each outcome, with its largest effects. `naive` is by action and outcome."""
    att = [row | {"naive": naive[row["action"], row["outcome"]]} for row in att]
    panels = [rows[:LISTED_EFFECTS] for rows in grouped(att, "outcome").values()]
    heights = [1.1 + 0.35 * len(rows) for rows in panels]
    figure, grid = pyplot.subplots(
        len(panels),
        figsize=(8, sum(heights) + 0.4),
        height_ratios=heights,
        squeeze=False,
        layout="constrained",
    )
    for (axes,), rows in zip(grid, panels, strict=True):
        unit = unit_of(rows[0])
        for place, row in enumerate(rows):
            if row["estimate"] is None:
                axes.annotate("not estimable", (0, place), (6, -3), textcoords="offset points")
                continue
            effect, low, high, plain = (
                unit.times * row[name] for name in ("estimate", "ci_low", "ci_high", "naive")
            )
            label = "Effect and 95% interval" + ", with a caution" * (row["status"] != "ok")
            axes.hlines(place, low, high, COLOURS[row["status"]], linewidth=2)
            axes.plot(effect, place, "o", color=COLOURS[row["status"]], label=label)
            axes.plot(plain, place, "D", color="grey", fillstyle="none", label="Naive difference")
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set_yticks(range(len(rows)), [row["action"] for row in rows], **AS_TEXT)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_title(f"Effect on {outcome_label(rows[0])}", loc="left", **AS_TEXT)
        axes.set_xlabel(f"In {unit.name}", **AS_TEXT)
        axes.spines[["top", "right"]].set_visible(False)
    keys = {line.get_label(): line for (axes,) in grid for line in axes.lines}
    if named := {
        str(label): line for label, line in keys.items() if not str(label).startswith("_")
    }:
        figure.legend(
            named.values(), named.keys(), loc="outside lower center", ncols=3, frameon=False
        )
    pyplot.close(figure)  # or a notebook would show it twice
    return figure
