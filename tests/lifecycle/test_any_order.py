"""Commands in any order, against a plain model of what the tables and the marts must hold."""

import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, assume, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from shell import Shell

from liftmart.cli.scaffold import scaffold

GROUP = 60  # customers; a file holds some neighbouring groups
rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"customer_id": range(5 * GROUP), "past": rng.normal(size=5 * GROUP).round(3)}
)
PEOPLE["joined"] = PEOPLE["customer_id"] % 2
PEOPLE["spend"] = (PEOPLE["past"] + 2 * PEOPLE["joined"] + rng.normal(size=5 * GROUP)).round(3)
# Each day's first line truly repeats.
SALES = pd.DataFrame(
    [
        (day, f"c{n}", f"2024-03-0{day + 1} 10:00:1{n}", 10 * day + n)
        for day in range(5)
        for n in (1, 1, 2, 3)
    ],
    columns=["group", "customer_id", "occurred_at", "amount"],
)
SPEC = {
    "analysis_name": "club",
    "table": "members",
    "id_column": "customer_id",
    "treatment_column": "joined",
    "target_column": "spend",
    "model_stages": [
        {"stage": "outcome_model", "algorithm": "ridge"},
        {"stage": "propensity_model", "algorithm": "logistic"},
    ],
}
MARTS = ("--select", "+liftmart_att", "+liftmart_htt")
WHOLE = [
    ("run", *MARTS),
    ("build",),
    ("run", "--full-refresh", "--fail-fast", *MARTS),
    ("run", "--exclude", "liftmart_verdict", "liftmart_plan", "liftmart_stg_customers"),
]
TRIALS = [("run", "--empty", *MARTS), ("run", "--sample", "3 days", *MARTS)]
PACKING = ("run", "--select", "+liftmart_blocks")
# Not every mart after the fits: some have other parents, which no build may have made yet.
FITTING = ("run", "--select", "liftmart_fits+,+liftmart_verdict")

tables = st.sampled_from(["members", "sales"])
groups = st.sampled_from([range(a, b) for a in range(4) for b in range(a + 2, 6)])


class Warehouse(RuleBasedStateMachine):
    def __init__(self, folder, budget):
        super().__init__()
        self.folder, self.budget, self.shell = folder, Counter(budget), None
        self.groups = {}  # by table
        self.spec = None  # a seed, "broken", or None for no file
        # A run is its table's groups and its spec's seed.
        self.history, self.withdrawn, self.pruned, self.packed = [], set(), set(), set()
        self.ids = {}
        self.has_marts, self.can_retry = False, False

    def teardown(self):
        if self.shell:
            self.shell.close()

    def run(self, *words, succeeds=True):
        print(*words)
        succeeded, said = self.shell.run(*words)
        assert succeeds is None or succeeded == succeeds, said

    @property
    def wanted(self):
        is_sound = isinstance(self.spec, int) and "members" in self.groups
        return (frozenset(self.groups["members"]), self.spec) if is_sound else None

    @property
    def shown(self):
        """None in the history stands for the spec's removal."""
        return next((run for run in reversed(self.history) if run not in self.withdrawn), None)

    def export(self, table, chosen):
        rows = SALES[SALES["group"].isin(chosen)]
        if table == "members":
            rows = PEOPLE[(PEOPLE["customer_id"] // GROUP).isin(chosen)]
        rows.to_csv(self.folder / "export.csv", index=False)
        return "liftmart", "load", table, "export.csv"

    @initialize(with_server=st.booleans(), chosen=groups)
    def start(self, with_server, chosen):
        assume(chosen != range(2))  # Hypothesis begins with one command over and over
        scaffold(self.folder)
        profile = self.folder / "profiles.yml"
        profile.write_text(profile.read_text().replace("{}", "{spark.sql.shuffle.partitions: '2'}"))
        self.shell = Shell(self.folder, with_server)
        self.load("members", chosen)
        self.edit_spec(0)

    @rule(data=st.data())
    def command(self, data):
        """One rule, since Hypothesis would leave most of several out of a history this short."""
        bad_files = st.sampled_from(["a,b\n1,2\n3,4\n5\n", "a,b\n", "é"])
        specs = st.sampled_from([0, 1, 2, 0, 1, "broken", None])
        can_build, can_publish = self.budget["build_in_part"] > 0, self.budget["build"] > 0
        commands = [  # how likely each is now, and its arguments
            (2, self.load, tables, groups),
            (3, self.append, tables, groups),
            (1, self.load_a_bad_file, tables, bad_files, st.booleans()),
            (len(self.groups) == 2, self.append_to_the_wrong_table, groups),
            (1, self.drop, tables),
            (3, self.edit_spec, specs),
            (4 * can_publish, self.build, st.sampled_from(WHOLE)),
            (3 * (can_publish and self.can_retry), self.retry),
            (2 * can_build, self.build_in_part, st.sampled_from([*TRIALS, PACKING, FITTING])),
            (2 * bool(self.shown), self.withdraw),
            (1, self.prune),
            (self.budget["start_or_stop_the_server"] > 0, self.start_or_stop_the_server),
        ]
        weighted = [command for weight, *command in commands for _ in range(weight)]
        method, *arguments = data.draw(st.sampled_from(weighted))
        self.budget["build" if method == self.retry else method.__name__] -= 1
        method(*map(data.draw, arguments))

    def start_or_stop_the_server(self):
        self.shell.close()
        self.shell = Shell(self.folder, not self.shell.server)
        print("serving" if self.shell.server else "not serving")

    def load(self, table, chosen):
        self.run(*self.export(table, chosen))
        self.groups[table] = set(chosen)

    def append(self, table, chosen):
        known = self.groups.setdefault(table, set())
        self.run(*self.export(table, chosen), "--append", succeeds=not known >= set(chosen))
        known.update(chosen)

    def load_a_bad_file(self, table, content, append):
        (self.folder / "bad.csv").write_text(content, "cp1252")
        self.run("liftmart", "load", table, "bad.csv", *["--append"] * append, succeeds=False)

    def append_to_the_wrong_table(self, chosen):
        self.export("sales", chosen)
        self.run("liftmart", "load", "members", "export.csv", "--append", succeeds=False)

    def drop(self, table):
        self.run("liftmart", "sql", f"drop table if exists {table}")
        self.groups.pop(table, None)

    def edit_spec(self, spec):
        file, self.spec = self.folder / "specs" / "club.json", spec
        print("spec", spec)
        file.write_text(json.dumps(SPEC | {"cross_fitting": {"repeats": 1, "seed": spec}}))
        if spec is None:
            file.unlink()

    def publish(self):
        """Whether the build succeeds."""
        if self.spec is None:
            self.history += [None] * bool(self.shown)
        elif self.wanted and self.wanted not in self.withdrawn:
            self.history += [self.wanted] * (self.wanted != self.shown)
            self.pruned.discard(self.wanted)
        return self.spec is None or bool(self.wanted)

    def build(self, words):
        if not self.has_marts:
            words = WHOLE[0]
        succeeds = self.publish()
        self.packed &= {self.wanted} if "--exclude" not in words else self.packed
        self.run("dbt", *words, succeeds=succeeds)
        self.has_marts = self.has_marts or succeeds or "--fail-fast" not in words
        self.can_retry = not succeeds

    def retry(self):
        self.can_retry = not self.publish()
        self.packed &= {self.wanted}
        self.run("dbt", "retry", succeeds=not self.can_retry)

    def build_in_part(self, words):
        if words == FITTING and not self.has_marts:
            words = PACKING
        succeeds, self.can_retry = True, False
        if words == PACKING:
            self.packed = {self.wanted}
        elif words == FITTING:
            stored = self.packed | set(self.history) - self.pruned | self.withdrawn
            succeeds = (self.wanted is None or self.wanted in stored) and self.publish()
        self.run("dbt", *words, succeeds=succeeds)

    def withdraw(self):
        self.run("liftmart", "withdraw", self.ids[self.shown])
        self.withdrawn.add(self.shown)

    def prune(self):
        self.run("liftmart", "prune")
        old = set(self.history) - {self.shown, None}
        self.pruned, self.packed = self.pruned | old, self.packed - old

    @invariant()
    def each_table_holds_its_rows_and_no_other_files(self):
        totals = {
            "members": (PEOPLE["customer_id"] // GROUP, PEOPLE["customer_id"], "customer_id"),
            "sales": (SALES["group"], SALES["amount"], "amount"),
        }
        for table, (group, values, column) in totals.items():
            versions = list(self.folder.glob(f"warehouse/data/*/{table}.versions/*"))
            assert len(versions) == (table in self.groups)
            if versions:
                wanted = values[group.isin(self.groups[table])]
                found = self.shell.rows(f"select count(*), sum(bigint({column})) from {table}")
                assert found == [[str(len(wanted)), str(wanted.sum())]]

    @precondition(lambda self: self.has_marts)
    @invariant()
    def the_marts_show_the_last_run_that_was_not_withdrawn(self):
        found = self.shell.rows(
            "select run_id, n_treated + n_control, abs(estimate - 2) < 5 * std_error,"
            " (select count(*) from htt), (select count(*) from att_history) from att"
        )
        assert len(found) == bool(self.shown)
        for run_id, customers, is_near, takers, runs in found:
            assert self.ids.setdefault(self.shown, run_id) == run_id
            assert len(set(self.ids.values())) == len(self.ids)
            assert int(customers) == GROUP * len(self.shown[0]) and is_near.lower() == "true"
            assert int(takers) == (0 if self.shown in self.pruned else int(customers) // 2)
            assert int(runs) == len(set(self.history) - {None})


def play(tmp_path_factory, number, steps, **budget):
    run_state_machine_as_test(
        seed(number)(lambda: Warehouse(tmp_path_factory.mktemp("any_order"), budget)),
        settings=settings(
            max_examples=1,
            stateful_step_count=steps,
            derandomize=False,
            phases=[Phase.generate],  # each step takes seconds, and the commands are printed
            suppress_health_check=list(HealthCheck),
        ),
        _min_steps=steps,
    )


@pytest.mark.slow
def test_a_short_history(tmp_path_factory):
    play(tmp_path_factory, 5, 14, build=2, build_in_part=1, start_or_stop_the_server=1)


@pytest.mark.slow
@pytest.mark.parametrize("number", [1, 2])
def test_a_long_history(tmp_path_factory, number):
    play(tmp_path_factory, number, 70, build=14, build_in_part=6, start_or_stop_the_server=2)
