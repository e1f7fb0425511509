"""`liftmart build`: dbt build, with a progress bar and the results in place of dbt's log."""

import logging
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from liftmart.cli.profile import dbt_options
from liftmart.errors import LiftmartError
from liftmart.progress import heartbeat

VERDICT = "liftmart_verdict"
# The results repeat what these warn of.
RESULT_EVENTS = ("LogTestResult", "RunResultWarning", "RunResultWarningMessage", "EndOfRunSummary")


class _Terminal(Console):
    def show_cursor(self, show: bool = True) -> bool:
        """Ctrl-C ends the command at once, which would leave a hidden cursor hidden."""
        return False


class _Display(logging.Handler):
    def __init__(self, bar: Progress) -> None:
        super().__init__()
        self._bar, self._task = bar, bar.add_task("reading the project", total=None)

    def say(self, text: str) -> None:
        self._bar.console.out(text, highlight=False)

    def emit(self, record: logging.LogRecord) -> None:
        self._bar.update(self._task, description=record.getMessage())

    def on_event(self, event: Any) -> None:
        name, level, data = event.info.name, event.info.level, event.data
        if name == "ConcurrencyLine":
            self._bar.update(self._task, description="opening the warehouse")
        elif name == "LogStartLine":
            step = data.node_info.node_name.removeprefix("liftmart_")
            step = "testing the results" if data.node_info.resource_type == "test" else step
            self._bar.update(
                self._task, description=step, total=data.total, completed=data.index - 1
            )
        elif (name, level) == ("Note", "info"):
            self.say(data.msg.removeprefix("  "))
        elif level == "warn" and name not in RESULT_EVENTS:
            self.say(event.info.msg)


def _trouble(result: Any) -> str:
    if result.node.name == VERDICT:  # its message is liftmart's own, under a heading of dbt's
        return "\n".join(line.strip() for line in result.message.splitlines()[1:])
    return f"{result.node.name}: {result.message}"


def build(project: Path, target: str | None, options: list[str]) -> None:
    columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    label = TextColumn("{task.description}", markup=False)
    terminal = _Terminal()
    with Progress(
        *columns, label, console=terminal, transient=True, disable=not terminal.is_terminal
    ) as bar:
        display = _Display(bar)
        from dbt.cli.main import dbtRunner

        heartbeat.addHandler(display)
        heartbeat.propagate = not terminal.is_terminal
        try:
            words = ["build", "--log-level", "none", *dbt_options(project, target), *options]
            done = dbtRunner(callbacks=[display.on_event]).invoke(words)
        finally:
            heartbeat.removeHandler(display)
            heartbeat.propagate = True
    if done.exception:
        raise LiftmartError(str(done.exception))
    results = getattr(done.result, "results", [])
    for result in (result for result in results if result.status == "warn"):
        display.say(f"Warning from {_trouble(result)}")
    if not done.success:
        failed = [_trouble(result) for result in results if result.status in ("error", "fail")]
        raise LiftmartError("\n".join([*failed, "dbt's whole log is in logs/dbt.log."]))
    display.say('Done. For more, run liftmart report, or liftmart sql "select * from att".')
