"""Standard output: one JSON object, or text for a person."""

import sys
from pathlib import Path

import click

from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import unmeasured
from truegreen.render.text import printable, printable_json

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
    from truegreen.workspace.secrets import Masker

    Masker.here().error(error)
    if as_json:
        empty: dict[str, object] = {"subject": None, "base": None, "runs": []}
        if command == "claims":
            empty |= {"claims": [], "verify_verdict": None}
        print_json({"schema": 1, "verdict": "error", "findings": [unmeasured(error)], **empty})
    else:
        click.echo(printable(f"Error: {error.problem}\n{error.next_step}"), err=True)
