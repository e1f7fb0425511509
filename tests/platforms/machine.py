"""A checkout of a project on one platform, whose commands run as a user's would."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from liftmart.cli.scaffold import scaffold
from tests.platforms import servers, tools

LINEAR = [
    {"stage": "outcome_model", "algorithm": "ridge"},
    {"stage": "propensity_model", "algorithm": "logistic"},
]
SPEC = {
    "analysis_name": "a",
    "table": "members",
    "id_column": "id",
    "target_column": "spend",
    "treatment_column": "took",
    "model_stages": LINEAR,
}
MEMBERS = """
    select id, x, took, x + 2 * took + randn(3) as spend from (
        select *, int(0.4 * x + randn(2) > 0.5) as took
        from (select id, randn(1) as x from range(0, 2000, 1, 1))
    )
"""


def variables(version, profile="embedded"):
    target = {"DBT_TARGET": f"spark_{version.replace('.', '_')}"}
    return (
        os.environ
        | tools.spark_variables(version)
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        | {"DBT_PROFILES_DIR": str(tools.ROOT / "profiles" / profile)}
        | {"LIFTMART_WARM_MINUTES": "5", "SPARK_LOCAL_IP": "127.0.0.1"}
        | (target if profile in ("delta", "iceberg", "s3") else {})
    )


@dataclass
class Machine:
    folder: Path
    variables: dict[str, str]

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            list(map(str, command)), cwd=self.folder, env=self.variables, **pipes
        )

    def run(self, *command, code=0):
        with self.start(*command) as process:
            output = process.communicate()[0]
        assert process.returncode == code, output
        return output

    def rows(self, query):
        self.run("liftmart", "sql", query, "--out", file := self.folder / "rows.parquet")
        return pd.read_parquet(file)

    def write_spec(self, spec):
        (self.folder / "specs" / f"{spec['analysis_name']}.json").write_text(json.dumps(spec))

    def load(self, name, rows):
        rows.to_parquet(file := self.folder / f"{name}.parquet")
        self.run("liftmart", "load", name, file)

    @contextmanager
    def serving(self):
        """Gives the address that it prints for SQLAlchemy."""
        log = self.folder / "serve.log"
        command = ["liftmart", "serve", "--port", "0"]
        with servers.running(command, log, cwd=self.folder, env=self.variables) as server:
            servers.wait_until(lambda: "Ctrl-C" in log.read_text() or server.poll(), 180)
            assert server.poll() is None, log.read_text()
            yield next(word for word in log.read_text().split() if word.startswith("hive://"))


@contextmanager
def machine(folder, version=tools.NEWEST, profile="embedded", **more):
    scaffold(folder)
    made = Machine(folder, variables(version, profile) | more)
    try:
        yield made
    finally:
        made.run("liftmart", "stop")
