"""Refusals where a column may or may not belong among the features, and that matters."""

from liftmart.doubts import Doubt, is_material
from liftmart.inference.estimate import Estimate
from liftmart.learning.suspects import Reading, Reason, Suspect
from liftmart.text import as_json, rounded_number

WHY: dict[Reason, str] = {
    "undated_column": "The table customers has no valid_from, so {names} may have changed after"
    " the action.",
    "part_of_outcome": "{names} looks like a part of the outcome, measured after the action.",
    "row_number": "{names} looks like a row number, which gives away how the file was sorted.",
}
LISTED = 5


def about_suspects(suspects: list[Suspect], consequence: str) -> Doubt:
    reason = suspects[0].reason
    names = [suspect.column.name for suspect in suspects if suspect.reason == reason][:LISTED]
    settled = names if reason == "undated_column" else ["*", *names]
    return Doubt(
        code=reason,
        message=f"{WHY[reason].format(names=' or '.join(map(repr, names)))} {consequence}",
        remedy=f'To leave it out, add "exclude_features": {as_json(names)} to the spec. If it was'
        f' fixed before the action and belongs in, add "features": {as_json(settled)} instead.',
        feature=names[0],
        refuses=True,
    )


def of_columns(reading: Reading | None, found: Estimate) -> list[Doubt]:
    if not reading or not reading.is_beyond_chance:
        return []
    if not is_material(reading.shift, found.value, found.std_error):
        return []
    size = rounded_number(abs(reading.shift))
    return [
        about_suspects(reading.suspects, f"Adjusting for it moves the estimate by about {size}.")
    ]
