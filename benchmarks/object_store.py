"""A build of 1M customers with 200 features, on local disk and on S3.

    python -m benchmarks.object_store build/object_store

The S3 server and the metastore's PostgreSQL run on this machine, and share its cores.
"""

import sys
import time
from pathlib import Path

from benchmarks.customers import Shape
from tests.platforms import servers
from tests.platforms.machine import SPEC, Machine, machine

TABLE = Shape(1_000_000, 200, 1)


def timed(label: str, place: Machine, rows: Path) -> None:
    """The second build has another name, so it fits again, but finds its tables made."""
    seconds, started = [], time.monotonic()
    place.run("liftmart", "load", "members", rows)
    for name in ("first", "second", None):
        seconds.append(time.monotonic() - started)
        started = time.monotonic()
        if name:
            (place.folder / "specs" / "first.json").unlink(missing_ok=True)
            columns = {"target_column": "y", "treatment_column": "d0"}
            place.write_spec(SPEC | columns | {"analysis_name": name})
            place.run("liftmart", "build")
    (estimate,) = place.rows("select estimate from att")["estimate"]
    print(label, "load {:.0f} s, first build {:.0f} s, second {:.0f} s;".format(*seconds), estimate)


def main(folder: Path) -> None:
    rows = TABLE.table(folder)
    with machine(folder / "disk") as place:
        timed("disk:", place, rows)
    with servers.s3() as store, servers.postgres() as database:
        settings = servers.warehouse_variables(store, database)
        with machine(folder / "s3", profile="s3", **settings) as place:
            timed("S3:  ", place, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
