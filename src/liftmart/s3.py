"""Reaches S3 with the endpoint and the credentials that Spark's S3A connector was given."""

import re
from collections.abc import Callable
from functools import partial

from pyarrow import fs

S3_SCHEMES = ("s3a", "s3", "s3n")
GLOBAL_ENDPOINT = "s3.amazonaws.com"  # Spark 3.5 sets it where the user sets none
AMAZON_REGION = re.compile(r"[.-]([a-z]{2}(?:-[a-z]+)+-\d)(?:\.vpce)?\.amazonaws\.com")
OPTIONS = {
    "access_key": "access.key",
    "secret_key": "secret.key",
    "session_token": "session.token",
    "region": "endpoint.region",
    "endpoint_override": "endpoint",
}
ENCRYPTION = ("encryption.algorithm", "server-side-encryption-algorithm")
EMR_ENCRYPTION = ("fs.s3.enableServerSideEncryption", "fs.s3.cse.enabled")

type Setting = Callable[[str], str | None]


def _for_bucket(setting: Setting, bucket: str, key: str) -> str | None:
    return setting(f"fs.s3a.bucket.{bucket}.{key}") or setting(f"fs.s3a.{key}") or None


def _region(bucket: str, endpoint: str | None) -> str:
    if endpoint is None:
        return str(fs.resolve_s3_region(bucket))
    named = AMAZON_REGION.search(endpoint)
    return named[1] if named else "us-east-1"


def s3_system(bucket: str, setting: Setting) -> fs.FileSystem:
    given = partial(_for_bucket, setting, bucket)
    options = {option: value for option, key in OPTIONS.items() if (value := given(key))}
    if options.get("endpoint_override") == GLOBAL_ENDPOINT:
        del options["endpoint_override"]
    if "AssumedRole" in (given("aws.credentials.provider") or ""):
        options = {name: options[name] for name in options.keys() & {"region", "endpoint_override"}}
        options["role_arn"] = given("assumed.role.arn") or ""
    if not options:
        return fs.FileSystem.from_uri(f"s3://{bucket}")[0]
    if "region" not in options:
        options["region"] = _region(bucket, options.get("endpoint_override"))
    is_plain = given("connection.ssl.enabled") == "false"
    return fs.S3FileSystem(**options, scheme="http" if is_plain else "https")


def is_encrypted_by_spark(bucket: str, setting: Setting) -> bool:
    """PyArrow would then write rows that are not, or fail to read those that are."""
    by_emr = any(setting(key) == "true" for key in EMR_ENCRYPTION)
    return by_emr or any(_for_bucket(setting, bucket, key) for key in ENCRYPTION)
