"""The table of commands, shell completion, and the one place where errors become output and exit codes."""

import functools
import importlib
import io
import os
import select
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import click

from truegreen.cli.output import show_error
from truegreen.records.errors import CannotMeasure
from truegreen.records.findings import EXIT_CODES
from truegreen.records.version import VERSION

# The sections of `--help`: the daily loop first, and the extras last.
_SECTIONS = {
    "Every day": ("verify", "review", "accept", "show", "init"),
    "Try it, and set it up": ("demo", "doctor", "completion"),
    "In the agent's loop": ("claims", "pause", "hook", "mcp"),
    "Look back, and share results": ("log", "ledger", "evidence"),
    "From build to deploy": ("build", "status", "advance", "gate", "approve", "reject"),
    "Extras": ("inspect", "serve", "calibrate", "bench"),
}
# A command's module is imported only when it is called. One that is not listed has a module of its own name.
_MODULES = {
    "main": ("completion",),
    "verify": ("demo", "claims"),
    "review": ("accept",),
    "hooks": ("init", "doctor", "pause", "hook", "mcp"),
    "workflow": ("build", "status", "advance", "gate", "approve", "reject"),
    "deliverables": ("inspect", "serve", "calibrate"),
    "ledger": ("show", "log"),
}
_LISTINGS = ("show", "log", "ledger")
_INTERRUPTED = 130


class _Outlet(io.FileIO):
    """After its first failure it discards everything."""

    def __init__(self, descriptor: int, on_loss: Callable[[OSError], None]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self._on_loss, self._is_lost = on_loss, False

    def write(self, data: Any, /) -> int:
        while not self._is_lost:
            try:
                return os.write(self.fileno(), data)
            except BlockingIOError:  # the reader made its pipe non-blocking, and is behind
                select.select([], [self], [])
            except OSError as error:
                self._is_lost = True
                self._on_loss(error)
        return len(data)


@contextmanager
def _guarded_streams(*, is_a_listing: bool) -> Iterator[None]:
    """Cope with standard streams that are closed, full or unread. Python would exit with 1, which means `fail`.

    A lost standard error costs only its messages: it never cuts a run or a deploy short. A lost standard output ends
    the command with `error`, since nobody got the answer. A listing is often cut short on purpose, as by `| head`, and
    that needs no message.
    """

    def give_up(error: OSError) -> None:
        if not (is_a_listing and isinstance(error, BrokenPipeError)):
            problem = f"Standard output cannot be written: {error.strerror}."
            print(f"Error: {problem}\nWhat was recorded is kept. Check the pipe or the disk.", file=sys.stderr)
        raise SystemExit(EXIT_CODES["error"])

    _fill_closed_descriptors()
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout = _text(sys.stdout, _Outlet(1, give_up))
    sys.stderr = _text(sys.stderr, _Outlet(2, lambda _: None))
    try:
        yield
    finally:
        sys.stdout.flush()


def _fill_closed_descriptors() -> None:
    """Otherwise the next file that we open, such as a lock, would become a standard stream."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _text(original: TextIO | None, outlet: _Outlet) -> TextIO:
    encoding, by_line = original.encoding if original else "utf-8", outlet.isatty() or outlet.fileno() == 2
    return io.TextIOWrapper(io.BufferedWriter(outlet), encoding, "backslashreplace", line_buffering=by_line)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in _SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = next((module for module, names in _MODULES.items() if cmd_name in names), cmd_name)
        command: click.Command = getattr(importlib.import_module(f"truegreen.cli.{module}"), f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """click suggests only commands that are already imported."""
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            import difflib

            if near := difflib.get_close_matches(args[0], names, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in _SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(name, command.get_short_help_str(70)) for name, command in commands.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="truegreen")
def truegreen() -> None:
    """Check for yourself whether a coding agent's "all tests pass" is true.

    Commands that judge exit with 0 for pass, 1 for fail, 2 for error and 3 for review.

    \b
    Examples:
      truegreen verify               check the work in this repository
      truegreen verify -- make test  the same, with your own test command
      truegreen review               decide what it asks you about
      truegreen show                 look at the last report again
      truegreen init                 check it whenever your agent stops
      truegreen demo                 see a false green being caught
    """


def run(arguments: Sequence[str]) -> int:
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    with _guarded_streams(is_a_listing=bool(arguments) and arguments[0] in _LISTINGS):
        return exit_code_of(arguments)


def exit_code_of(arguments: Sequence[str]) -> int:
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    show = functools.partial(show_error, as_json="--json" in options, command=options[0] if options else "")
    try:
        return int(truegreen.main(list(arguments), "truegreen", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        show(CannotMeasure("call.usage", error.format_message(), _help_for(error)))
    except click.Abort:
        click.echo("Interrupted. What had not finished has no verdict.", err=True)
        return _INTERRUPTED
    except CannotMeasure as error:
        show(error)
    except OSError as error:
        show(CannotMeasure.from_system(error))
    except Exception as error:  # noqa: BLE001
        # Left alone, Python would exit with 1, and our own bug would read as the change's failure.
        if os.environ.get("TRUEGREEN_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        problem = f"truegreen itself failed: {type(error).__name__}: {error}."
        show(CannotMeasure("internal", problem, "Set TRUEGREEN_DEBUG=1 and report the output."))
    return EXIT_CODES["error"]


def _help_for(error: click.ClickException) -> str:
    context = error.ctx if isinstance(error, click.UsageError) else None
    return f"See `{context.command_path if context else 'truegreen'} --help`."


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script that lets your shell complete commands.

    Load it from the shell's start-up file. It needs `truegreen` on the PATH, and bash 4.4 or later. In zsh, load it
    after `compinit`.

    \b
    Examples:
      eval "$(truegreen completion bash)"
      eval "$(truegreen completion zsh)"
      truegreen completion fish | source
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "truegreen", "_TRUEGREEN_COMPLETE").source())
