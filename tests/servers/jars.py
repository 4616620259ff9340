"""A server's jars, fetched once by Maven into the user's cache."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from tests.servers.java import run_tool

COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>market-graph</groupId><artifactId>server</artifactId><version>0</version>
  <dependencies>{}</dependencies>
</project>"""
DEPENDENCY = """<dependency>
  <groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>{}
</dependency>"""
ALONE = """<exclusions>
  <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
</exclusions>"""


def classpath(name: str, artifacts: Sequence[str], alone: Sequence[str] = ()) -> str:
    """The jars of `artifacts` with their dependencies, and of those in `alone` without.

    An artifact is `group:name:version`.
    """
    pom = POM.format(
        "".join(
            DEPENDENCY.format(*artifact.split(":"), ALONE if artifact in alone else "")
            for artifact in [*artifacts, *alone]
        )
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "market-graph"
    folder = cache / f"{name}-{hashlib.sha256(pom.encode()).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "jars.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Maven's own repository is not safe for two at once
        if not folder.exists():
            _fetch(pom, folder)
    return str(folder / "*")


def _fetch(pom: str, folder: Path) -> None:
    """The folder takes its name last, so one that exists is whole."""
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    (partial / "pom.xml").write_text(pom)
    options = ["-DincludeScope=runtime", "-Dmdep.prependGroupId", f"-DoutputDirectory={partial}"]
    run_tool("fetch the jars", ["mvn", "-B", "-q", "-f", str(partial), COPY, *options])
    partial.rename(folder)
