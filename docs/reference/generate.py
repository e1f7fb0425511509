"""Writes the reference pages from the specs' classes and the marts' contracts: `make docs`."""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from liftmart.contracts import contracts
from liftmart.spec import actions, analyses, attributes, events, model_keys, targeting
from liftmart.spec.dose import DoseSpec
from liftmart.spec.experiment import ExperimentSpec
from liftmart.spec.instrument import InstrumentSpec
from liftmart.spec.panel import PanelSpec

GENERATED = "This page is generated from the code by `make docs`."
OBJECTS: dict[str, type[BaseModel]] = {
    "Every analysis": analyses.Analysis,
    "Table specs": analyses.TableSpec,
    "Experiments": ExperimentSpec,
    "A ratio in target_column": analyses.Ratio,
    "Differences in differences": PanelSpec,
    "Instruments": InstrumentSpec,
    "Doses": DoseSpec,
    "Event specs": events.EventSpec,
    "Each of actions": actions.Action,
    "An object in outcomes": actions.Measure,
    "as_of": events.Between,
    "placebo": events.Placebo,
    "targeting": targeting.Targeting,
    "A learner in model_stages": model_keys.LearnerStage,
    "The heterogeneity stage": model_keys.HeterogeneityStage,
    "Its hyperparams": model_keys.ClusterKeys,
    "weighting": model_keys.Weighting,
    "trimming": model_keys.Trimming,
    "cross_fitting": model_keys.CrossFitting,
    "ci_po": model_keys.CiPo,
    "Predicted attributes": attributes.AttributeSpec,
    "labels and trusted_labels": attributes.Labels,
}


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("*", r"\*") for cell in cells) + " |"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = None if field.default_factory else field.default
    is_plain = not isinstance(value, BaseModel | None) and value not in ([], {})
    return f"`{json.dumps(value)}`" if is_plain else ""


def _own_keys(kind: type[BaseModel]) -> Iterator[tuple[str, FieldInfo]]:
    """Those that no earlier table has in the same words."""
    (base,) = kind.__bases__
    listed = base.model_fields if issubclass(base, BaseModel) and base in OBJECTS.values() else {}
    for name, field in kind.model_fields.items():
        if not field.exclude and (
            name not in listed or listed[name].description != field.description
        ):
            yield field.alias or name, field


def spec_keys() -> Iterator[str]:
    yield f"# Spec keys\n\n[Specs](../specs.md) explains how to write one. {GENERATED}"
    yield "The designs for a table also take the keys of table specs."
    for title, kind in OBJECTS.items():
        yield f"\n## {title}\n\n| key | default | meaning |\n|---|---|---|"
        for name, field in _own_keys(kind):
            assert field.description, f"{kind.__name__}.{name} has no description"
            yield _row(f"`{name}`", _default(field), field.description)


def mart_columns() -> Iterator[str]:
    marts = dict(sorted(contracts().items()))
    yield "# Marts and their columns\n"
    yield f"[Reading the marts](../marts.md) explains the main ones. {GENERATED}"
    yield "\n| mart | holds |\n|---|---|"
    for name, mart in marts.items():
        yield _row(f"[`{name}`](#{name})", mart["description"])
    described = []
    for name, mart in ({"att": marts["att"]} | marts).items():
        yield f"\n## {name}\n"
        if known := [column["name"] for column in mart["columns"] if column in described]:
            yield f"As in `att`: {', '.join(f'`{column}`' for column in known)}.\n"
        if own := [column for column in mart["columns"] if column not in described]:
            yield "| column | type | meaning |\n|---|---|---|"
            yield from (_row(f"`{c['name']}`", c["data_type"], c["description"]) for c in own)
        described = marts["att"]["columns"]


def pages() -> dict[Path, str]:
    made = {"spec_keys.md": spec_keys(), "mart_columns.md": mart_columns()}
    return {Path(__file__).with_name(name): "\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, encoding="utf-8")
