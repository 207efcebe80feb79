"""What the commands share: kinds of argument that a shell can complete, and printing a result or an error."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import unmeasured
from truegreen.render.text import printable, printable_json

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class _File(click.types.StringParamType):
    name = "file"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        return click.Path().shell_complete(ctx, param, incomplete)


class _Revision(click.types.StringParamType):
    name = "rev"

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        from truegreen.git.command import Git

        names = Git(Path()).ask("for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags")
        return [CompletionItem(name) for name in ("HEAD", *(names or "").split()) if name.startswith(incomplete)]


FILE, REV = _File(), _Revision()


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")


def print_json(value: object) -> None:
    sys.stdout.buffer.write(printable_json(encode(value)) + b"\n")
    sys.stdout.flush()


def write_output(name: str, data: bytes) -> None:
    """To a file that the user named, or for `-` to standard output."""
    if name == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
        return
    try:
        Path(name).write_bytes(data)
    except OSError as error:
        problem = f"{name} cannot be written: {error.strerror}."
        raise CannotMeasure("call.output", problem, "Check its path, and that the disk has room.") from error


def show_error(error: CannotMeasure, *, as_json: bool, command: str = "") -> None:
    from truegreen.masking.masker import Masker

    Masker.here().error(error)
    if as_json:
        empty: dict[str, object] = {"subject": None, "base": None, "runs": []}
        if command == "claims":
            empty |= {"claims": [], "verify_verdict": None}
        print_json({"schema": 1, "verdict": "error", "findings": [unmeasured(error)], **empty})
    else:
        click.echo(printable(f"Error: {error.problem}\n{error.next_step}"), err=True)
