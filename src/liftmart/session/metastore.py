"""Opens the metastore. Derby is kept usable after a killed first start, or a moved project."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from liftmart.errors import LiftmartError, describe
from liftmart.storage import location_of

OPTION = "spark.hadoop.javax.jdo.option.Connection"
PATH_COLUMNS = (("DBS", "DB_LOCATION_URI"), ("SDS", "LOCATION"), ("SERDE_PARAMS", "PARAM_VALUE"))


def check_database(spark: SparkSession, settings: dict[str, str]) -> None:
    """Of a metastore that the profile names by JDBC. Hive would try for a minute and hide why."""
    url, driver, user, secret = (
        settings.get(OPTION + key) for key in ("URL", "DriverName", "UserName", "Password")
    )
    if not (url and driver):
        return
    java: Any = spark._jvm
    try:
        # Hive can't see a driver that came with spark.jars.packages until this is done.
        java.org.apache.spark.sql.execution.datasources.jdbc.DriverRegistry.register(driver)
        java.java.sql.DriverManager.getConnection(url, user, secret).close()
    except Exception as error:
        raise LiftmartError(
            f"The metastore's database can't be opened. {describe(error)} Check the settings"
            f" that begin with {OPTION} in the profile."
        ) from None


@contextmanager
def embedded_metastore(spark: SparkSession, folder: Path) -> Iterator[None]:
    """Wraps the session's first use of the metastore."""
    metastore, unfinished, home = (
        folder / "metastore",
        folder / "metastore.new",
        folder / "metastore.home",
    )
    if unfinished.exists():  # Derby can't open a database whose creation was cut short
        shutil.rmtree(metastore, ignore_errors=True)
    previous = home.read_text() if home.exists() else None
    if not metastore.exists():
        unfinished.touch()
    elif previous and previous != str(folder):
        _relocate(spark, metastore, *(f"{location_of(Path(one))}/" for one in (previous, folder)))
    yield
    if previous != str(folder):
        home.write_text(str(folder))
    unfinished.unlink(missing_ok=True)


def _relocate(spark: SparkSession, metastore: Path, old: str, new: str) -> None:
    """Locations are absolute, so a copied project would otherwise write into the original."""
    java: Any = spark._jvm
    connection = java.java.sql.DriverManager.getConnection(f"jdbc:derby:{metastore.as_posix()}")
    connection.setAutoCommit(False)
    for table, column in PATH_COLUMNS:
        if connection.getMetaData().getTables(None, None, table, None).next():
            update = connection.prepareStatement(
                f"update {table} set {column} = cast(? as varchar(2000)) || substr({column},"
                f" {len(old) + 1})"
                f" where locate(cast(? as varchar(2000)), {column}) = 1"
            )
            update.setString(1, new)
            update.setString(2, old)
            update.executeUpdate()
    connection.commit()
    connection.close()
