"""Find the Java that a build would use."""

import re
from collections.abc import Mapping
from pathlib import Path

from truegreen.runners import compiled


def installed_java(variables: Mapping[str, str]) -> tuple[Path, str]:
    """Its folder and its description, read from the disk: asking for a version would start a JVM."""
    named = variables.get("JAVA_HOME")
    home = Path(named) if named else compiled.find_tool("java", variables).resolve().parents[1]
    version = re.search(r'JAVA_VERSION="(.*)"', compiled.read_record(home / "release"))
    return home, f"Java {version[1]}" if version else "Java"
