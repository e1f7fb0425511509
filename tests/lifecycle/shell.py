"""Runs a project's commands in one other process, so that Python and Spark start only once.

As a program, it answers each line of JSON, a command's words, with its exit code and its output.
"""

import csv
import io
import json
import os
import re
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from itertools import takewhile
from pathlib import Path

import psutil
import sqlalchemy

ENVIRONMENT = os.environ | {
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
}


class Shell:
    """With a server, queries go through one BI connection that stays open."""

    def __init__(self, project, with_server):
        self.project, self.server, self.worker = project, None, None
        if with_server:
            self.server = self._start("liftmart", "serve", "--port", "0")
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, self.server.stdout))
            self.bi = sqlalchemy.create_engine(re.search(r" (hive://\S+)", printed)[1]).connect()

    def _start(self, *words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(words, cwd=self.project, env=ENVIRONMENT, text=True, **pipes)

    def run(self, *words):
        """Whether it succeeded, and what it said."""
        self.worker = self.worker or self._start(sys.executable, __file__)
        print(json.dumps(words), file=self.worker.stdin, flush=True)
        return json.loads(self.worker.stdout.readline())

    def rows(self, query):
        if self.server:
            return [list(map(str, row)) for row in self.bi.exec_driver_sql(query)]
        succeeded, said = self.run("liftmart", "sql", query, "--csv")
        assert succeeded, said
        return list(csv.reader(io.StringIO(said)))[1:]

    def close(self):
        if self.server:
            self.bi.close()
        for process in filter(None, (self.worker, self.server)):
            children = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            process.communicate()
            for child in children:
                with suppress(psutil.Error, OSError):  # one that ends just as it is looked up
                    child.wait(60)


def answer(program, *words):
    from dbt.cli.main import dbtRunner
    from typer.testing import CliRunner

    from liftmart.cli.main import app
    from liftmart.errors import LiftmartError

    if program == "dbt":
        with redirect_stdout(said := io.StringIO()):
            return dbtRunner().invoke(list(words)).success, said.getvalue()
    try:
        result = CliRunner().invoke(app, words, catch_exceptions=False)
    except LiftmartError as error:
        return False, str(error)
    return result.exit_code == 0, result.stdout


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(answer(*json.loads(line))), file=answers, flush=True)
