"""Makes Spark's Thrift server ask for one password.

Its only hook for that is a Java class, which the compiler that comes with Spark builds at start.
"""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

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


def require_password(spark: SparkSession, class_folder: Path) -> dict[str, str]:
    """The server's settings. The folder must be on the JVM's class path."""
    java: Any = spark._jvm
    compiler = java.org.codehaus.janino.SimpleCompiler()
    compiler.cook(SOURCE)
    (class_folder / f"{CLASS}.class").write_bytes(compiler.getBytecodes()[CLASS])
    return {
        "hive.server2.authentication": "CUSTOM",
        "hive.server2.custom.authentication.class": CLASS,
    }
