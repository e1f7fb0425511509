"""Spark with Thrift for BI tools, and Spark Connect for this project's own commands."""

import ipaddress
import os
import signal
import socket
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from liftmart.catalog.schema import Catalog, create_schema
from liftmart.engines.spark.versions import HAS_CONNECT, start_thrift
from liftmart.errors import LiftmartError
from liftmart.serving import password, superset, table_lists
from liftmart.session import warm
from liftmart.session.folder import warehouse_folder
from liftmart.session.launch import launch, open_door
from liftmart.session.locks import claim
from liftmart.session.server_address import ServerAddress, identity
from liftmart.session.stopping import is_listening

CONNECT_PLUGIN = "org.apache.spark.sql.connect.SparkConnectPlugin"
START_SECONDS = 60
PASSWORD_LENGTH = 12
DASHBOARD = "superset_dashboard.zip"


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int

    def check(self) -> int:
        """Refuse an unsafe or busy address. Returns the port, a free one if it was 0."""
        try:
            address = socket.gethostbyname(self.host)
            is_guarded = len(os.environ.get(password.VARIABLE, "")) >= PASSWORD_LENGTH
            if not (ipaddress.ip_address(address).is_loopback or is_guarded):
                raise LiftmartError(
                    f"Other machines could reach {self.host}, so it needs a password of your own:"
                    f" put one of at least {PASSWORD_LENGTH} characters in {password.VARIABLE}."
                )
            with socket.create_server((address, self.port)) as trial:
                return int(trial.getsockname()[1])
        except OSError as error:
            raise LiftmartError(
                f"Can't listen on {self.host}:{self.port}: {error}. Try another --host or --port."
            ) from None

    @property
    def name(self) -> str:
        return socket.gethostname() if self.host == "0.0.0.0" else self.host

    def sqlalchemy(self, schema: str, secret: str) -> str:
        return f"hive://liftmart:{secret}@{self.name}:{self.port}/{schema}?auth=CUSTOM"

    def instructions(self, schema: str, made_up: str | None) -> str:
        """A password that the user chose is never shown."""
        secret = f"the one in {password.VARIABLE}"
        if made_up:
            secret = f"{made_up} (kept in warehouse/password)"
        return (
            "liftmart is serving. dbt and liftmart commands in this project now use it.\n"
            "  BI tools    Spark SQL or Hive;"
            f" host {self.name}, port {self.port}, schema {schema}\n"
            f"  Login       any user name; password: {secret}\n"
            f"  JDBC        jdbc:hive2://{self.name}:{self.port}/{schema}\n"
            f"  SQLAlchemy  {self.sqlalchemy(schema, made_up or 'PASSWORD')}\n"
            f"  Superset    import the dashboard in warehouse/{DASHBOARD}\n"
            "Press Ctrl-C to stop."
        )


def serve(project: Path, settings: dict[str, str], schema: str, asked: Endpoint) -> None:
    if "spark.remote" in settings:
        raise LiftmartError("This profile names a Spark server, so there is nothing to serve.")
    folder = warehouse_folder(project)
    if claim(folder, print):
        raise LiftmartError("liftmart serve is already running for this project.")
    warm.retire(folder)
    endpoint = Endpoint(asked.host, asked.check())
    made_up = None if os.environ.get(password.VARIABLE) else password.made_up(folder)
    os.environ[password.VARIABLE] = made_up or os.environ[password.VARIABLE]
    address = ServerAddress(port=Endpoint("127.0.0.1", 0).check(), identity=identity(settings))
    classes = folder / "classes"
    classes.mkdir(exist_ok=True)
    class_path = [str(classes), *filter(None, [settings.get("spark.driver.extraClassPath")])]
    plugins = [CONNECT_PLUGIN * HAS_CONNECT, settings.get("spark.plugins")]
    os.environ["SPARK_CONNECT_AUTHENTICATE_TOKEN"] = address.token  # a setting would show in ps
    # Hive lets these two override its settings.
    os.environ["HIVE_SERVER2_THRIFT_BIND_HOST"] = endpoint.host
    os.environ["HIVE_SERVER2_THRIFT_PORT"] = str(endpoint.port)
    thrift = {
        "hive.server2.transport.mode": "binary",
        "hive.server2.logging.operation.enabled": "false",
    } | password.SETTINGS
    spark = launch(
        folder,
        {"spark.scheduler.mode": "FAIR"}  # so that a dashboard does not queue behind a fit
        | settings
        | {f"spark.hadoop.{name}": value for name, value in thrift.items()}
        | {
            "spark.plugins": ",".join(filter(None, plugins)),
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(address.port),
            "spark.connect.session.manager.defaultSessionTimeout": "-1",
            "spark.driver.extraClassPath": os.pathsep.join(class_path),
        },
    )
    if not HAS_CONNECT:  # commands then join the JVM as they do one that is kept warm
        door = open_door(spark)
        address = replace(address, port=door.getListeningPort(), token=door.secret())
    create_schema(spark, schema)
    Catalog(spark, schema).recover()
    _start_thrift(spark, endpoint, classes)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    try:
        superset.write_dashboard(
            folder / DASHBOARD, endpoint.sqlalchemy(schema, superset.MASK), schema
        )
        address.publish(folder)
        print(endpoint.instructions(schema, made_up), flush=True)
        jvm: Any = spark.sparkContext._gateway
        jvm.proc.wait()
        raise LiftmartError(f"Spark stopped. See {folder / 'spark.log'}.")
    except KeyboardInterrupt:
        print("Stopped.")
    finally:
        ServerAddress.forget(folder)


def _start_thrift(spark: SparkSession, endpoint: Endpoint, classes: Path) -> None:
    password.install(spark, classes)
    table_lists.install(spark, classes)
    start_thrift(spark)
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        if is_listening(endpoint.host, endpoint.port):
            return
        time.sleep(0.2)
    raise LiftmartError("The Thrift server did not start. See warehouse/spark.log.")
