"""Keep macOS's DYLD_* variables, by which tests find native libraries.

macOS removes them as it starts a program of its own, such as /bin/sh or `sandbox-exec`. So they would be lost wherever
we put one of those before a project's program. `env` loses them too, but can then set them for its child.
"""

import os
import shlex
from collections.abc import Mapping


def restoring(variables: Mapping[str, str] = os.environ) -> list[str]:
    """The words to put before the program. There are none unless such a variable is set."""
    settings = [f"{name}={value}" for name, value in sorted(variables.items()) if name.startswith("DYLD_")]
    return ["/usr/bin/env", *settings] if settings else []


def exec_line(*words: str) -> str:
    """The line with which a shell script of ours hands its arguments over to a program."""
    return f'exec {shlex.join([*restoring(), *words])} "$@"'
