"""From a JSON file or a dict to a validated spec, or to an error that names the file and key."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from liftmart.errors import SpecError, nearest
from liftmart.limits import MAX_SPEC_BYTES
from liftmart.spec.analyses import DEFAULT_DESIGN, WHICH_DESIGN, TableSpec
from liftmart.spec.attributes import AttributeSpec
from liftmart.spec.dose import DoseSpec
from liftmart.spec.events import EventSpec
from liftmart.spec.experiment import ExperimentSpec
from liftmart.spec.instrument import InstrumentSpec
from liftmart.spec.panel import PanelSpec

Spec = (
    TableSpec | EventSpec | ExperimentSpec | PanelSpec | InstrumentSpec | DoseSpec | AttributeSpec
)
# The kinds of spec of each design. Which of them is meant follows from what it reads.
SPECS: dict[str, list[type[Spec]]] = {
    DEFAULT_DESIGN: [TableSpec, EventSpec, AttributeSpec],
    "experiment": [ExperimentSpec],
    "difference_in_differences": [PanelSpec, EventSpec],
    "instrument": [InstrumentSpec],
    "dose": [DoseSpec, EventSpec],
}

# Pydantic puts the branch of a union that it tried into an error's path.
UNION_BRANCH = re.compile(r"function-.*|as-.*|bool|object|str|int|float|heterogeneity|\w+_model")
# Text, which stays; and the comments and last commas that people type into JSON. A comment can
# hide that a comma is the last, so it takes two passes.
BY_HAND = re.compile(r"""("(?:\\.|[^"\\])*")|//[^\r\n]*|/\*.*?\*/|,(?=\s*[]}])""", re.DOTALL)


def _blank(found: re.Match[str]) -> str:
    """Of the same length, so that an error's line and column still hold."""
    return found[1] or re.sub(r"\S", " ", found[0])


def read_json(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_SPEC_BYTES:,} bytes")
        raw = path.read_bytes()
        plain = BY_HAND.sub(_blank, BY_HAND.sub(_blank, raw.decode(json.detect_encoding(raw))))
        content = json.loads(plain, object_pairs_hook=_without_repeated_keys)
    except (ValueError, OSError, RecursionError) as error:
        raise SpecError(f"{path.name} can't be read as a JSON spec: {error}.") from None
    if not isinstance(content, dict):
        raise SpecError(f"{path.name} must hold one JSON object.")
    return content


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} appears twice")
    return dict(pairs)


def _keys(design: str) -> set[str]:
    return {key for kind in SPECS[design] for key in kind.model_fields}


def parse_spec(content: dict[str, Any], source: str) -> Spec:
    design = content.get("design", DEFAULT_DESIGN)
    if not (isinstance(design, str) and design in SPECS):
        raise SpecError(f"{source}: there is no design {design!r}.{nearest(str(design), SPECS)}")
    kind = max(SPECS[design], key=lambda kind: len(content.keys() & kind.model_fields.keys()))
    for key in content.keys() - _keys(design):
        if owners := [other for other in SPECS if key in _keys(other)]:
            raise SpecError(
                f"{source}: the key {key!r} does not go with the design {design}. It is for"
                f' "design": "{owners[0]}". {WHICH_DESIGN}'
            )
    targets = content.get("target_column")
    if design != "experiment" and any(
        isinstance(one, dict) for one in (targets if isinstance(targets, list) else [targets])
    ):
        raise SpecError(f'{source}: a ratio as a target needs "design": "experiment".')
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(details) for details in error.errors()[:5])
        raise SpecError(f"{source}: {' '.join(problems)}") from None


def _explain(details: ErrorDetails) -> str:
    parts = [part for part in details["loc"] if not UNION_BRANCH.fullmatch(str(part))]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
    context = details.get("ctx", {})
    if details["type"] == "missing":
        return f"the key {path!r} is required."
    if details["type"] == "value_error":
        message = str(context["error"])
    elif details["type"] == "too_long":
        message = (
            f"{context['actual_length']:,} values are past the limit of {context['max_length']:,}."
        )
    else:
        given = context.get("tag", details["input"])
        choices = re.findall(
            r"'([^']+)'", context.get("expected") or context.get("expected_tags", "")
        )
        message = f"{details['msg']}, not {given!r:.80}.{nearest(str(given), choices)}"
    return f"{path}: {message}" if path else message


def json_schema() -> dict[str, Any]:
    return {"title": "liftmart spec", **TypeAdapter(Spec).json_schema()}
