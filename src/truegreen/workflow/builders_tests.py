"""The test commands as a builder is told of them, in a form that an agent's permissions can name exactly."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from truegreen.engine.step_checkout import Place

_PLAIN_WORD = re.compile(r"[\w@%+=:./-]+")


def commands_for_the_builder(place: Place, checkout: Path, scratch: Path) -> Iterator[str]:
    """Permission rules match one simple command by how it begins, and give `*`, commas and brackets a meaning.

    So any other command goes into a script outside the checkout. Rules for its parts would allow `rm` or `sh`.
    """
    for number, plan in enumerate(place.plans, 1):
        is_here = posixpath.normpath(plan.folder) == posixpath.normpath(place.folder)
        if is_here and all(map(_PLAIN_WORD.fullmatch, plan.command)):
            yield " ".join(plan.command)
            continue
        script = scratch / f"run-tests-{number}.sh"
        text = f"cd {shlex.quote(str(checkout / plan.folder))} && exec {shlex.join(plan.command)}\n"
        script.write_text(text, encoding="utf-8", errors="surrogateescape")
        yield shlex.join(["sh", str(script)])
