"""From the lists of an event study's cohort to a block's arrays."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftmart.arrays import Array
from liftmart.passes.block import ABSENT, CONTROL, LEAD_DAYS, TAKER, took_label
from liftmart.passes.flows import LAST_DAY, Flows
from liftmart.tables.layout import Layout
from liftmart.tables.lists import flatten, level_of, numbers

COLUMNS = ["window_number", "first_day", "is_control", "is_active", "taken", "acted_on"]
COLUMNS += ["own_lines", "doses", "others", "others_on", "sales", "flows"]


@dataclass(frozen=True)
class Cohort:
    columns: dict[str, pa.Array]
    layout: Layout
    n_rows: int

    def arrays(self) -> dict[str, Array]:
        window = numbers(self.columns["window_number"]).astype(np.int16)
        arm, day, own_lines = self._by_action()
        actions = [action for action, _ in self.layout.arms]
        timings = (one.timing for one in self.layout.study.comparisons if one.timing)
        first_day = numbers(self.columns["first_day"].fill_null(0))
        arrays = {
            took_label(action): (day[action] == first_day).astype(np.float32)
            for action in sorted({action for timing in timings for action in timing.beside})
        }
        if self.layout.study.keys.targeting:
            is_known = numbers(self.columns["first_day"].is_null())
            arrays["eligible"] = (arm[actions] != ABSENT) & is_known
        arm, day = np.where(self._members(window), arm[actions], ABSENT), day[actions]
        arrays |= {"y": self._outcomes(), "arm": arm, "window": window, "day": day}
        if self.layout.study.design == "dose":
            self._add_doses(arrays["y"], arm)
        for i, comparison in enumerate(self.layout.study.comparisons):
            if comparison.pacing:
                step = np.where(arm[i] == TAKER, day[i] // self.layout.days_per_step, -1)
                arrays[f"acted/{i}"] = np.array([step, own_lines[actions[i]]], np.int16)
        if self.layout.window_days:
            arrays["activity"] = self._activity()
        return arrays | {"flows": self._flows().packed(self.n_rows)}

    def _items(self, name: str) -> tuple[Array, Array]:
        row, items = flatten(self.columns[name])
        return row, numbers(items)

    def _by_action(self) -> tuple[Array, Array, Array]:
        """(actions, rows): the arm, the day of acting, and the action's lines on that day."""
        size = 1 + max(action for action, _ in self.layout.arms)
        shape = size + 1, self.n_rows  # the last takes the made-up actions, which a placebo lacks
        arm = np.empty(shape, np.int8)
        arm[:] = np.where(numbers(self.columns["is_control"]), CONTROL, ABSENT)
        day, own_lines = np.full(shape, -1, np.int16), np.zeros(shape, np.int16)
        (row, action), (_, when) = self._items("others"), self._items("others_on")
        action = np.minimum(action, size)
        arm[action[when < 0], row[when < 0]] = ABSENT
        day[action, row] = np.clip(when, -1, LAST_DAY)
        row, action = self._items("taken")
        action = np.minimum(action, size)
        arm[action, row] = TAKER
        for array, name in ((day, "acted_on"), (own_lines, "own_lines")):
            array[action, row] = np.minimum(self._items(name)[1], LAST_DAY)
        return arm, day, own_lines

    def _add_doses(self, y: Array, arm: Array) -> None:
        """Each is the last of its comparison's outcomes. Those who have none are left out."""
        (row, action), (_, doses) = self._items("taken"), self._items("doses")
        for i, (number, _) in enumerate(self.layout.arms):
            own = y[self.layout.study.comparisons[i].outcomes[-1]]
            own[:] = np.nan
            own[row[action == number]] = doses[action == number]
            own[~np.isfinite(own)] = np.nan
            arm[i, np.isnan(own) | (arm[i] != TAKER)] = ABSENT

    def _members(self, window: Array) -> Array:
        """(comparisons, rows) who is in a window of the comparison's, and of its kind."""
        is_new = numbers(self.columns["first_day"].is_valid())
        members = []
        for comparison in self.layout.study.comparisons:
            assert comparison.timing
            rows = np.isin(window, comparison.timing.windows, kind="table")
            if comparison.population == "active":
                rows &= numbers(self.columns["is_active"])
            members.append(rows & (is_new == comparison.timing.of_newcomers))
        return np.array(members)

    def _outcomes(self) -> Array:
        outcomes, measures = self.layout.study.outcomes, self.layout.measures
        wanted = [[f"{measures[m]}_{one.horizon_days}d" for m in one.measures] for one in outcomes]
        places = {key: i for i, key in enumerate({key: 0 for keys in wanted for key in keys})}
        row, keys = flatten(self.columns["outcome_keys"])
        place, totals = level_of(keys, list(places)), np.zeros((len(places) + 1, self.n_rows))
        totals[place, row] = self._items("outcome_values")[1]  # the last takes what is not wanted
        y = np.zeros((len(outcomes), self.n_rows))
        for values, own in zip(y, wanted, strict=True):
            for sign, key in zip((1, -1), own, strict=False):
                values += sign * totals[places[key]]
        return y.round(6)

    def _activity(self) -> Array:
        """(2, steps, rows): lines and spend."""
        activity = np.zeros((2, self.layout.activity_steps, self.n_rows), np.float32)
        row, sales = flatten(self.columns["sales"])
        day, *measures = (numbers(pc.struct_field(sales, i)) for i in range(3))
        step = LEAD_DAYS + day // self.layout.days_per_step
        kept = step < self.layout.activity_steps
        for steps, values in zip(activity, measures, strict=True):
            np.add.at(steps, (step[kept], row[kept]), values[kept].astype(np.float32))
        return activity

    def _flows(self) -> Flows:
        """A refund goes on the day of its purchase, so that an action's own never counts."""
        row, entries = flatten(self.columns["flows"])
        measure = level_of(pc.struct_field(entries, "measure"), self.layout.measures)
        day, origin, is_refund, is_own, value = (
            numbers(pc.struct_field(entries, name))
            for name in ("day", "origin", "is_refund", "is_own", "value")
        )
        day, kept = np.where(is_refund & (origin >= 0), origin, day), measure >= 0
        return Flows(row[kept], measure[kept], day[kept], value[kept], is_own[kept])


def without_windows(layout: Layout, n_rows: int) -> dict[str, Array]:
    """For customers to be scored, who have no action window."""
    acted = np.array([[-1], [0]], np.int16).repeat(n_rows, axis=1)
    paced = [i for i, comparison in enumerate(layout.study.comparisons) if comparison.pacing]
    return {f"acted/{i}": acted for i in paced} | {
        "activity": np.zeros((2, layout.activity_steps, n_rows), np.float32),
        "window": np.zeros(n_rows, np.int16),
    }
