"""`liftmart serve` as a process of its own, with real clients."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from itertools import groupby, takewhile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import sqlalchemy
from thrift.transport.TTransport import TTransportException

from liftmart.cli.scaffold import scaffold

pytestmark = pytest.mark.lengthy

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m",
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "TZ": "Pacific/Auckland",
}
SPEC = {
    "analysis_name": "served",
    "table": "members",
    "id_column": "customer_id",
    "target_column": "spend",
    "treatment_column": "joined",
    "model_stages": [{"stage": "outcome_model", "algorithm": "ridge"}],
}
POLL = """
    select 'att', run_id, max(n_treated) from att group by run_id
    union all select 'htt', run_id, count(*) from htt group by run_id
"""


def command(project, *words, succeeds=True):
    done = subprocess.run(words, cwd=project, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout if succeeds else done.stderr


@contextmanager
def serving(project, **variables):
    server = subprocess.Popen(
        ["liftmart", "serve", "--port", "0"],
        cwd=project,
        env=ENVIRONMENT | variables,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, server.stdout))
        jvm = psutil.Process(server.pid).children()[0]
        listening = {c.laddr.ip for c in jvm.net_connections() if c.status == "LISTEN"}
        assert {ip.removeprefix("::ffff:") for ip in listening} == {"127.0.0.1"}
        yield (
            server,
            *(re.search(f"{start}://\\S+", printed)[0] for start in ("jdbc:hive2", " hive")),
        )
    finally:
        if server.poll() is None:
            processes = psutil.Process(server.pid).children(recursive=True)
            server.terminate()
            assert server.wait(60) == 0 and not psutil.wait_procs(processes, 60)[1]


@pytest.fixture
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    scaffold(folder)
    profile = folder / "profiles.yml"
    profile.write_text(profile.read_text().replace("{}", "{spark.sql.shuffle.partitions: '2'}"))
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"customer_id": range(600), "past": rng.normal(size=600)})
    table["joined"] = (table["past"] + rng.normal(size=600) > 1).astype(int)
    table["spend"] = table["past"] + 2 * table["joined"] + rng.normal(size=600)
    table.assign(seen="2024-03-01 00:30:00").to_csv(folder / "members.csv", index=False)
    return folder


@pytest.mark.slow
def test_an_open_connection_sees_each_of_three_builds_whole(project):
    def build(seed):
        keys = {"cross_fitting": {"repeats": 1, "seed": seed}}
        (project / "specs" / "served.json").write_text(json.dumps(SPEC | keys))
        marts = ("+liftmart_att", "+liftmart_htt", "liftmart_runs")
        command(project, "dbt", "build", "--indirect-selection", "empty", "--select", *marts)

    with serving(project) as (server, jdbc, url):
        command(project, "liftmart", "load", "members", "members.csv")
        build(0)
        seen, done = [], threading.Event()
        with sqlalchemy.create_engine(url.strip()).connect() as connection:

            def poll():
                for is_last in iter(lambda: done.wait(1), None):
                    try:
                        seen.append(connection.exec_driver_sql(POLL).fetchall())
                    except Exception as error:
                        seen.append(error)
                    if is_last:
                        return

            poller = threading.Thread(target=poll)
            poller.start()
            try:
                for seed in (1, 0, 1):  # the last two publish again what is already fitted
                    build(seed)
            finally:
                done.set()
                poller.join()
        assert not [error for error in seen if isinstance(error, Exception)]
        takers = {run: n for rows in seen for mart, run, n in rows if mart == "att"}
        assert all(sorted(row[0] for row in rows) == ["att", "htt"] for rows in seen)
        assert all(n == takers[run] for rows in seen for _, run, n in rows)
        query = "select run_id from runs order by published_at"
        published = command(project, "liftmart", "sql", query, "--csv").split()[1:]
        shown = [run for rows in seen for mart, run, _ in rows if mart == "att"]
        assert [run for run, _ in groupby(shown)] == published * 2 and len(published) == 2

        query = "select run_id, string(max(seen)) from att, members group by run_id"
        login = ("-u", jdbc, "-n", "liftmart", "-w", "warehouse/password")
        answer = command(project, "beeline", *login, "--outputformat=csv2", "-e", query)
        assert f"{published[-1]},2024-03-01 00:30:00" in answer
        assert "already running" in command(project, "liftmart", "serve", succeeds=False)
        assert command(project, "liftmart", "stop") == "Stopped.\n" and server.wait(5) == 0


@pytest.mark.slow
def test_a_password_of_the_users_own_is_not_printed(project):
    with serving(project, LIFTMART_PASSWORD="correct-horse-battery") as (_, _, url):
        with pytest.raises(TTransportException):
            sqlalchemy.create_engine(url.strip()).connect()
        right = sqlalchemy.create_engine(url.strip().replace("PASSWORD", "correct-horse-battery"))
        with right.connect() as connection:
            assert connection.exec_driver_sql("select 1 + 1").scalar() == 2


def stopped(project, stop, *words):
    """What a command says after `stop`, which comes while it waits for Spark, and its exit code."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(words, cwd=project, env=ENVIRONMENT, text=True, **pipes) as process:
        next(line for line in process.stdout if "START" in line)
        stop(process)
        try:
            code = process.wait(10)
        finally:
            process.kill()
        return process.stdout.read().splitlines(), code


ENDLESS = "{{ config(materialized='table') }} select max(hash(id)) as n from range(10000000000000)"
RUN_ENDLESS = ("dbt", "run", "--select", "endless")


def test_a_server_is_private_loads_twice_and_takes_its_commands_down_with_it(project):
    assert "needs a password" in command(
        project, "liftmart", "serve", "--host", "0.0.0.0", succeeds=False
    )
    (project / "models" / "endless.sql").write_text(ENDLESS)
    with serving(project) as (server, _, url):
        for wrong in (re.sub(r"//.*@", "//", url).split("?")[0], re.sub(r":\w+@", ":guess@", url)):
            with pytest.raises(TTransportException):
                sqlalchemy.create_engine(wrong.strip()).connect()
        with sqlalchemy.create_engine(url.strip()).connect() as connection:
            for number, options in enumerate([(), (), ("--append",)]):
                (project / "one.csv").write_text(f"n\n{10**number}\n")
                command(project, "liftmart", "load", "numbers", "one.csv", *options)
            assert connection.exec_driver_sql("select sum(n) from numbers").scalar() == 110

        (line,), code = stopped(project, lambda dbt: dbt.send_signal(signal.SIGINT), *RUN_ENDLESS)
        assert "Stopped by Ctrl-C" in line and code == 130
        (line,), code = stopped(project, lambda _: server.kill(), *RUN_ENDLESS)
        assert "liftmart serve stopped" in line and code == 1
        server.wait()


@pytest.mark.slow
def test_without_a_server_ctrl_c_and_a_dead_spark_end_the_command_too(project):
    (project / "models" / "endless.sql").write_text(ENDLESS)
    for stop, words in (
        (lambda dbt: dbt.send_signal(signal.SIGINT), "Stopped by Ctrl-C"),
        (lambda dbt: psutil.Process(dbt.pid).children()[-1].kill(), "Spark stopped"),
    ):
        (line,), code = stopped(project, stop, *RUN_ENDLESS)
        assert words in line and code
    assert command(project, "liftmart", "sql", "select 1 + 1 as n", "--csv").split() == ["n", "2"]
