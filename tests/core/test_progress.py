import threading

from liftmart import progress


def test_long_work_announces_its_latest_activity(monkeypatch):
    said, heard = [], threading.Event()

    def listen(message):
        said.append(message)
        if "fitting" in message:
            heard.set()

    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.001)
    monkeypatch.setattr(progress.heartbeat, "info", listen)
    with progress.working_on("a.json", "starting"):
        progress.report("fitting")
        assert heard.wait(30)
    assert said[-1].startswith("a.json: fitting (")
