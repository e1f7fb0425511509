"""What the dbt command that is running was asked to do."""

import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from dbt.contracts.state import load_result_state
from dbt.task.retry import RETRYABLE_STATUSES

from dbt import selected_resources


@dataclass(frozen=True)
class Command:
    is_trial: bool  # --empty or --sample, under which the user's models lack rows
    retried: set[str] | None  # the nodes that dbt retry runs again

    @classmethod
    def of(cls, config: Any) -> Command:
        """From the thread that dbt started in."""
        context, retried = click.get_current_context(silent=True), None
        if context and context.command.name == "retry":
            folder = Path(config.project_root, context.params.get("state") or config.target_path)
            last = load_result_state(folder / "run_results.json")
            retried = {r.unique_id for r in last or [] if r.status in RETRYABLE_STATUSES}
        return cls(any(getattr(config.args, flag, None) for flag in ("EMPTY", "SAMPLE")), retried)

    @property
    def selected(self) -> set[str]:
        return self.retried or set(selected_resources.SELECTED_RESOURCES)


def is_own_process() -> bool:
    """Whether dbt is the program, and not a library that some other program calls."""
    program = Path(sys.argv[0])
    is_dbt = program.stem == "dbt" or program.parts[-3:-1] == ("dbt", "cli")
    return is_dbt and threading.current_thread() is threading.main_thread()
