"""Fetches the other Sparks, the servers and Superset, each once, into build/platforms."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyspark
from filelock import FileLock

ROOT = Path(__file__).parents[2]
FOLDER = Path(os.environ.get("LIFTMART_PLATFORMS", ROOT / "build" / "platforms"))
NEWEST = pyspark.__version__.rpartition(".")[0]
SPARKS = {"3.5": "3.5.10", "4.0": "4.0.6", "4.1": "4.1.4"}
SUPERSET = (
    "apache-superset==6.1.0",
    "pyhive[hive-pure-sasl]",
    "cachetools",
    "rich",
    "setuptools<81",
    "flask-caching==2.3.1",  # Superset fails to start with later ones
)


def _once(name, commands):
    folder = FOLDER / name
    FOLDER.mkdir(parents=True, exist_ok=True)
    with FileLock(FOLDER / f"{name}.lock"):
        if not (folder / "fetched").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for command in commands(folder):
                subprocess.run(list(map(str, command)), check=True)
            (folder / "fetched").touch()
    return folder


def _conda(folder, package):
    assert shutil.which("micromamba"), "make test-platforms needs micromamba, to fetch its servers."
    return ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", package]


def program(package):
    """The folder of its commands."""
    return _once(package.partition("=")[0], lambda folder: [_conda(folder, package)]) / "bin"


def superset():
    def commands(folder):
        pip = [folder / "bin" / "python", "-m", "pip", "install", "-q", "--no-compile"]
        return [_conda(folder, "python=3.12"), [*pip, *SUPERSET]]

    return _once("superset", commands) / "bin"


def spark_variables(version):
    """With these, this environment's liftmart runs on that Spark."""
    if version == NEWEST:
        return {}
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target"]
    folder = _once(f"spark-{version}", lambda to: [[*pip, to, f"pyspark=={SPARKS[version]}"]])
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    java = program("openjdk=17").parent / "lib" / "jvm"
    # So that it trusts what this machine's own Java does, such as a company's proxy.
    trusted = Path(shutil.which("java")).resolve().parents[1] / "lib" / "security" / "cacerts"
    options = {"JDK_JAVA_OPTIONS": f'-Djavax.net.ssl.trustStore="{trusted}"'}
    return options | {"PYTHONPATH": os.pathsep.join(paths), "JAVA_HOME": str(java)}


if __name__ == "__main__":  # what the short part needs
    program("postgresql")
    program("seaweedfs")
    spark_variables("3.5")
