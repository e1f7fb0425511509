"""The storage functions on a real S3 server, reached through Spark's settings alone."""

import pickle

import pytest

from liftmart import storage
from liftmart.s3 import _region
from tests.platforms import servers

pytestmark = [pytest.mark.short, pytest.mark.xdist_group("storage")]


@pytest.fixture
def settings(s3):
    given = {
        "fs.s3a.endpoint": "127.0.0.1:1",
        "fs.s3a.bucket.bucket.endpoint": f"127.0.0.1:{s3.port}",
        "fs.s3a.connection.ssl.enabled": "false",
        "fs.s3a.access.key": servers.KEY,
        "fs.s3a.secret.key": servers.SECRET,
    }
    storage.use_settings(given.get)
    yield given
    storage.use_settings({}.get)


def test_files_are_written_listed_and_removed(s3, settings, tmp_path):
    folder = f"{s3.new_folder()}/100% a b"
    assert storage.children(folder) == [] and storage.read_text(f"{folder}/note") is None
    storage.remove(folder)
    (tmp_path / "rows").write_bytes(b"x" * 20_000_000)
    storage.put(str(tmp_path / "rows"), folder, "rows")
    storage.write_text(folder, "note", "né")
    assert storage.children(folder) == ["note", "rows"]
    assert storage.read_text(f"{folder}/note") == "né"
    system, path = pickle.loads(pickle.dumps(storage.Access.to([folder]))).resolve(f"{folder}/rows")
    assert system.get_file_info(path).size == 20_000_000
    storage.remove(folder)
    assert storage.children(folder) == []


@pytest.mark.parametrize(
    ("endpoint", "region"),
    [
        ("s3.eu-west-1.amazonaws.com", "eu-west-1"),
        ("https://bucket.vpce-1a.s3.us-gov-east-1.vpce.amazonaws.com", "us-gov-east-1"),
        ("http://127.0.0.1:9000", "us-east-1"),
    ],
)
def test_an_endpoint_tells_its_region(endpoint, region):
    assert _region("bucket", endpoint) == region


def test_rows_do_not_go_around_sparks_encryption(s3, settings):
    assert storage.is_direct(s3.new_folder())
    settings["fs.s3a.encryption.algorithm"] = "SSE-KMS"
    assert not storage.is_direct(s3.new_folder())
