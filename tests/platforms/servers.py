"""PostgreSQL and an S3 server, on loopback, for as long as a `with` block lasts."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import psycopg
from pyarrow import fs

from tests.platforms import tools

KEY, SECRET, REGION = "dummy", "dummy-secret", "us-east-1"
PASSWORD = "a-test-password"
AWS = {"AWS_EC2_METADATA_DISABLED": "true", "AWS_REGION": REGION}


def free_ports(n):
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(n)]
        return [one.getsockname()[1] for one in taken]


def wait_until(is_ready, seconds=90):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, psycopg.OperationalError):
            if is_ready():
                return
        time.sleep(0.3)
    assert is_ready()


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [(root := psutil.Process(process.pid)), *root.children(recursive=True)]
    return []


@contextmanager
def running(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, **options
        )
    try:
        yield process
    finally:
        for member in family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


@dataclass
class Postgres:
    port: int

    def url(self, database):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, database="postgres"):
        return psycopg.connect(self.url(database), autocommit=True)

    def new_database(self):
        with self.connect() as connection:
            connection.execute(f"create database {(name := f'd{uuid.uuid4().hex}')}")
        return name


@contextmanager
def postgres():
    programs, (port,) = tools.program("postgresql"), free_ports(1)
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder}
        setup = "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs / "initdb", *setup.split()], check=True, capture_output=True, **options
        )
        place = ["-D", "data", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with running([programs / "postgres", *place], folder / "log", **options):
            wait_until(lambda: Postgres(port).connect().close() is None)
            yield Postgres(port)


@dataclass
class S3:
    port: int

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def system(self):
        keys = {"access_key": KEY, "secret_key": SECRET, "region": REGION}
        return fs.S3FileSystem(**keys, endpoint_override=self.endpoint, allow_bucket_creation=True)

    def new_folder(self):
        return f"s3a://bucket/{uuid.uuid4().hex}"


@contextmanager
def s3():
    os.environ.update(AWS)
    ports = free_ports(8)
    roles = [
        f"{role}.port{kind}"
        for role in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    with tempfile.TemporaryDirectory() as name:
        folder, server = Path(name), S3(ports[0])
        keys = [{"accessKey": KEY, "secretKey": SECRET}]
        user = {
            "name": "tester",
            "credentials": keys,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        command = [tools.program("seaweedfs") / "weed", "server", "-s3", "-s3.config=users.json"]
        command += ["-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
        command += ["-volume.max=100", "-master.volumeSizeLimitMB=1024", "-s3.port.iceberg=0"]
        command += [f"-{role}={port}" for role, port in zip(roles, ports, strict=True)]

        def takes_files():
            server.system.create_dir("bucket")
            with server.system.open_output_stream("bucket/ready") as file:
                return file.write(b"ready" * 1000)

        with running(command, folder / "log", cwd=folder):
            wait_until(takes_files)
            yield server


def warehouse_variables(store, database_server):
    """What profiles/s3 asks for, with a new folder and an empty metastore."""
    url = f"jdbc:postgresql://127.0.0.1:{database_server.port}/{database_server.new_database()}"
    return AWS | {
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "LIFTMART_S3_ENDPOINT": store.endpoint,
        "LIFTMART_WAREHOUSE": store.new_folder(),
        "LIFTMART_METASTORE_URL": url,
        "LIFTMART_METASTORE_USER": "tester",
        "DBT_ENV_SECRET_METASTORE": PASSWORD,
    }
