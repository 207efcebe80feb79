"""Notice the findings that were accepted, and the acceptances that were withdrawn, since a session last looked.

An agent that tries hard can imitate a terminal. So whatever is accepted during its turn is shown to the person.
"""

from truegreen.hooks.dialects import Reply
from truegreen.hooks.locations import home
from truegreen.hooks.session import Session
from truegreen.ledger.newest_choice import newest_choice


def before_the_agents_turn(session: Session) -> None:
    """What was accepted until now is the person's own doing."""
    session.told.ledger_read, _ = look(session)


def look(session: Session) -> tuple[int, str]:
    """How far the ledger has been read, and a notice of what was accepted. A withdrawal makes the next stop check."""
    read, newest = session.told.ledger_read, newest_choice(home())
    if read in (-1, newest):
        return newest, ""
    from truegreen.hooks import messages
    from truegreen.hooks.session_base import repository_of
    from truegreen.ledger.database import Ledger
    from truegreen.verifier.acceptances import Acceptances

    after = read if read < newest else 0  # a ledger that was started afresh counts from 1 again
    # The transaction waits until the entry that the file names has been committed.
    with repository_of(session) as repository, Ledger(repository.home) as ledger, ledger.transaction():
        choices = Acceptances(repository, ledger).made_here(after=after, up_to=newest)
    if any(choice.choice == "withdraw" for choice in choices):
        session.check.settled, session.check.fingerprint, session.check.green = "", "", False
    return newest, messages.accepted_meanwhile([choice for choice in choices if choice.choice == "accept"])


def tell(session: Session, reply: Reply, read: int, notice: str) -> Reply:
    """While the agent is being sent back, its turn goes on, and the notice waits for the stop that lets it go."""
    if notice and reply.refusal:
        return reply
    session.told.ledger_read = read
    if notice:
        reply.notice, reply.urgent = f"{notice} {reply.notice}".strip(), True
    return reply
