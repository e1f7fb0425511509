"""Two checkouts, each with its own Spark, on one warehouse in S3."""

import signal

import pytest

from tests.platforms import servers
from tests.platforms.machine import MEMBERS, SPEC, machine

STATE = """
    select spec, n_treated, (select count(*) from htt) as n_rows,
        (select count(distinct customer_id) from htt) as n_customers
    from att inner join runs using (run_id)
"""


@pytest.fixture
def pair(tmp_path, on_s3):
    on_s3["LIFTMART_WARM_MINUTES"] = "0"
    with (
        machine(tmp_path / "one", profile="s3", **on_s3) as one,
        machine(tmp_path / "other", profile="s3", **on_s3) as other,
    ):
        one.run("liftmart", "sql", f"create table members using parquet as {MEMBERS}")
        for each in (one, other):
            each.write_spec(SPEC)
        yield one, other


def check_is_whole(machine):
    (row,) = machine.rows(STATE).itertuples()
    assert row.n_treated == row.n_rows == row.n_customers > 400


def until(process, words):
    assert any(words in line for line in process.stdout), f"it never said {words}"


def test_builds_that_start_together_take_turns(pair):
    builds = [each.start("dbt", "run") for each in pair]
    said = [build.communicate()[0] for build in builds]
    assert [build.returncode for build in builds] == [0, 0], said
    assert sorted("Waiting for it" in text for text in said) == [False, True]
    assert sorted("nothing to fit" in text for text in said) == [False, True]
    check_is_whole(pair[0])


def test_a_machine_that_wakes_after_it_was_overtaken_does_no_harm(pair):
    one, other = pair
    with one.start("dbt", "run") as sleeper:
        until(sleeper, "liftmart_customer_effects")
        for member in (processes := servers.family(sleeper)):
            member.send_signal(signal.SIGSTOP)
        try:
            assert "Waiting for it" in other.run("dbt", "run")
        finally:
            for member in processes:
                member.send_signal(signal.SIGCONT)
        assert "taken the warehouse over" in sleeper.communicate()[0]
    check_is_whole(other)
    assert "nothing to fit" in one.run("dbt", "run")
