"""The tools, on the official SDK."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from truegreen.loop.outcomes import not_measured
from truegreen.loop.requests import Desk
from truegreen.mcp.answers import VerifyAnswer, answer_to, stale
from truegreen.mcp.steps import StepsAnswer, advanced_standing, current_standing
from truegreen.records.errors import CannotMeasure
from truegreen.records.version import VERSION
from truegreen.render.text import printable
from truegreen.workspace.secrets import masked_error

_INSTRUCTIONS = (
    "Use `verify` as your test command. It runs the project's tests on the working tree and checks that they "
    "were not weakened. A tree that it has verified is not run again when you stop."
)


def build_server(folder: Path) -> MCPServer:
    server = MCPServer("truegreen", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING")
    desk = Desk(folder)

    @server.tool()
    def verify() -> VerifyAnswer:
        """Run the project's tests on the working tree, and check them by the standard that the session began with.

        The verdict is pass, fail, review (a person must decide), error (could not measure) or pending.
        """
        try:
            return answer_to(desk.verify())
        except CannotMeasure as error:
            return answer_to(not_measured(error))
        except OSError as error:
            return answer_to(not_measured(CannotMeasure.from_system(error)))

    @server.tool()
    def result(test: str = "") -> VerifyAnswer:
        """Read the newest result, waiting a while if it is pending. It starts no run: after an edit it is stale.

        Give `test`, a test's id or file, for that test's outcome and output.
        """
        with explained():
            if (check := desk.latest()) is None:
                raise ToolError("Nothing has been verified in this session. Call `verify`.")
            answer = answer_to(check.wait(desk.session().wait_seconds), test)
            return answer if desk.is_current(check) else stale(answer)

    @server.tool()
    def status() -> StepsAnswer:
        """Show where HEAD stands in its steps: what is done, what is blocked and why, and the legal moves."""
        with explained():
            return current_standing(desk)

    @server.tool()
    def advance() -> StepsAnswer:
        """Run HEAD's checks and reviews that are ready. Commit first. It neither approves nor deploys.

        The verdict is pending while steps still run or are left to run: call `status` later.
        """
        with explained():
            return advanced_standing(desk)

    return server


@contextmanager
def explained() -> Iterator[None]:
    """The SDK hides the message of every other exception from the client."""
    try:
        yield
    except (CannotMeasure, OSError) as error:
        raise ToolError(printable(str(masked_error(error)))) from error
