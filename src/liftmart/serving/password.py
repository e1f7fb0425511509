"""Makes Spark's Thrift server ask for one password.

Its only hook for that is a Java class.
"""

import secrets
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from liftmart.serving.java_hooks import compile_class
from liftmart.session.folder import write_secret

VARIABLE = "LIFTMART_PASSWORD"
CLASS = "LiftmartPassword"
SOURCE = f"""
public class {CLASS} implements org.apache.hive.service.auth.PasswdAuthenticationProvider {{
    public void Authenticate(String user, String given)
            throws javax.security.sasl.AuthenticationException {{
        byte[] wanted = System.getenv("{VARIABLE}").getBytes();
        if (!java.security.MessageDigest.isEqual(given.getBytes(), wanted)) {{
            throw new javax.security.sasl.AuthenticationException("Wrong password.");
        }}
    }}
}}
"""
SETTINGS = {
    "hive.server2.authentication": "CUSTOM",
    "hive.server2.custom.authentication.class": CLASS,
}


def made_up(folder: Path) -> str:
    """The project's own password. It is kept, so that a BI tool's login outlasts a restart."""
    file = folder / "password"
    if not (file.exists() and file.read_text().strip()):
        write_secret(file, secrets.token_hex(16))
    return file.read_text().strip()


def install(spark: SparkSession, class_folder: Path) -> None:
    java: Any = spark._jvm
    compile_class(spark, SOURCE, class_folder)
    for name, value in SETTINGS.items():  # the hook reads these afresh, and not from Spark
        java.java.lang.System.setProperty(name, value)
