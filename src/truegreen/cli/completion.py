"""`truegreen completion`"""

import click
from click.shell_completion import get_completion_class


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
    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "truegreen", "_TRUEGREEN_COMPLETE").source())
