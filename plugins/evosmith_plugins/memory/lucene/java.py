"""Finding a Java that Pyserini can use, and starting it inside this process."""

import os
import re
import shutil
import subprocess
from importlib import import_module
from pathlib import Path
from typing import Any

from evosmith import ConfigError

OLDEST = 21

_OPTIONS = (
    "-Xrs",  # Or Java takes Ctrl-C for itself, and ends the process before the run is saved.
    "-XX:-UsePerfData",  # Its file would stay in the temporary folder.
    "-Xlog:disable",  # Java's own warnings go to standard output.
    "--enable-native-access=ALL-UNNAMED",
)


def java_home() -> str:
    """The folder of the Java in `JAVA_HOME`, or else on the PATH. Raises `ConfigError` if it will not do."""
    named = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=Path(named, "bin") if named else None)
    if not java:
        raise _refusal(f"JAVA_HOME is {named}, which has no bin/java" if named else "there is no java on the PATH")
    # Java is asked, since `java` is often a link or a version manager's script, far from its home.
    try:
        command = [java, "-XshowSettings:properties", "-version"]
        said = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60).stderr
    except (OSError, subprocess.TimeoutExpired) as error:
        said = str(error)
    home = re.search(r"java\.home = (.+)", said)
    version = re.search(r"java\.specification\.version = (?:1\.)?(\d+)", said)
    if not (home and version):
        raise _refusal(f"{java} does not run ({said.strip()[:200]})")
    if int(version[1]) < OLDEST:
        raise _refusal(f"{java} is Java {version[1]}")
    return home[1]


def start_java() -> None:
    """A process gets one Java, which stays until it ends. One that the user has started is left as it is."""
    home = java_home()
    launch = import_module("jnius_config")
    if not launch.vm_running:
        os.environ["JAVA_HOME"] = home  # The only way to tell Pyjnius.
        launch.add_options(*_OPTIONS)
        # Anserini logs to standard output, which is for results.
        java_class("org.apache.logging.log4j.core.config.Configurator").setRootLevel(
            java_class("org.apache.logging.log4j.Level").OFF
        )
        java_class("java.util.logging.LogManager").getLogManager().reset()
    # A long task has more than the 1,024 distinct terms that Lucene allows a query.
    java_class("org.apache.lucene.search.IndexSearcher").setMaxClauseCount(2**31 - 1)


def java_class(name: str) -> Any:
    # Pyserini's Python searchers wrap the same classes, but importing them loads torch and wants an OpenAI key.
    return import_module("pyserini.pyclass").autoclass(name)


def _refusal(cause: str) -> ConfigError:
    return ConfigError(
        f"The pyserini memory needs Java {OLDEST} or later, but {cause}. Install one, and point JAVA_HOME at it:\n"
        f"  apt install openjdk-{OLDEST}-jre-headless    or    conda install -c conda-forge openjdk={OLDEST}\n"
        'Or use the memory "keyword", which needs no Java.'
    )
