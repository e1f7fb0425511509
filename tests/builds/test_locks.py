"""Two commands on one warehouse."""

import subprocess
import sys

import pytest

from liftmart.errors import LiftmartError
from liftmart.warehouse import session

HOLD = "import sys, filelock; l = filelock.FileLock(sys.argv[1]); l.acquire(); print(); input()"


def test_a_second_command_says_that_it_waits_and_goes_on_when_the_first_is_killed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(session, "_process", session._Process())
    command = [sys.executable, "-u", "-c", HOLD, tmp_path / "in_use.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        said = []
        monkeypatch.setattr(session, "LOCK_WAIT_SECONDS", 0)
        with pytest.raises(LiftmartError, match="still in use"):
            session.claim(tmp_path, said.append)
        assert "Waiting" in said[0] and not session.is_sole_writer()
        monkeypatch.setattr(session, "LOCK_WAIT_SECONDS", 60)
        assert session.claim(tmp_path, lambda _: first.kill()) is None
        assert session.is_sole_writer()
