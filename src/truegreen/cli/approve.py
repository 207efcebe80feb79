"""`truegreen approve`"""

from pathlib import Path

import click

from truegreen.cli.cases import case_options, named_case
from truegreen.cli.deciding import decide, release_holds, signing_options


@click.command("approve")
@click.argument("step")
@case_options
@signing_options
@click.option("--retry", is_flag=True, help="Let a step with effects run once more, after it failed or was cut off.")
@click.option("--release", is_flag=True, help="Approve nothing, but stop open findings from holding the base back.")
def command(
    step: str,
    rev: str | None,
    base: str | None,
    contract: Path | None,
    as_json: bool,
    key: Path | None,
    reason: str,
    retry: bool,
    release: bool,
) -> None:
    """See the facts, and sign your approval of a step.

    It holds for this commit, base and contract only. Use a key that the agent cannot use.

    \b
    Examples:
      truegreen approve merge --key ~/.ssh/id_ed25519_sk
      truegreen approve deploy --retry
      truegreen approve tests --release
    """
    if release and (step != "tests" or retry or base):
        raise click.UsageError("--release is for the step `tests`, and goes with neither --retry nor --base.")
    with named_case(rev, base, contract) as case:
        if release:
            release_holds(case, key, reason, as_json=as_json)
            return
        decide(case, step, "retry" if retry else "approve", key, reason, as_json=as_json)
