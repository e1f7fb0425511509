"""Two commands on one warehouse."""

import subprocess
import sys

import pytest

from liftmart.errors import LiftmartError
from liftmart.session import locks

HOLD = "import sys, filelock; l = filelock.FileLock(sys.argv[1]); l.acquire(); print(); input()"


def test_a_second_command_says_that_it_waits_and_goes_on_when_the_first_is_killed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(locks, "_held", {})
    command = [sys.executable, "-u", "-c", HOLD, tmp_path / "in_use.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        said = []
        monkeypatch.setattr(locks, "LOCK_WAIT_SECONDS", 0)
        with pytest.raises(LiftmartError, match="still in use"):
            locks.claim(tmp_path, said.append)
        assert "Waiting" in said[0] and not locks.is_sole_writer()
        monkeypatch.setattr(locks, "LOCK_WAIT_SECONDS", 60)
        assert locks.claim(tmp_path, lambda _: first.kill()) is None
        assert locks.is_sole_writer()
