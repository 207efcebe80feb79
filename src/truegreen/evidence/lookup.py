"""Find a report to look at, our own or a pulled one. Whatever decides something uses `History`, which has only ours."""

import re

from truegreen.ledger.reports import KIND, PULLED
from truegreen.records.facts import Report
from truegreen.verifier.history import History
from truegreen.workspace.revisions import choose_subject


def numbered(history: History, number: int) -> Report:
    return _pulled(history, number=number) or history.numbered(number)


def latest(history: History, revision: str | None) -> Report:
    """Our own report on a commit comes before anyone else's, unless it is only a session's pass."""
    ledger, repository = history.ledger, history.repository
    if revision and re.fullmatch(r"[0-9a-f]{7,64}", revision) and not repository.find_commit(revision):
        # The commit is gone, as an expired snapshot is, and its record is not.
        statement = "SELECT DISTINCT commit_id FROM entries WHERE repository = ? AND kind = ? AND commit_id GLOB ?"
        commits = ledger.query(statement, [repository.id, KIND, f"{revision}*"])
        if len(commits) == 1 and (recorded := history.standing(history.about(commit=commits[0][0]))):
            return history.numbered(recorded.record)
    if ledger.entries(PULLED, repository.id, limit=1):
        commit = choose_subject(repository, revision).commit
        ours = history.standing(history.about(commit=commit))
        if (ours is None or (ours.session and ours.verdict == "pass")) and (found := _pulled(history, commit)):
            return found
    return history.latest(revision)


def _pulled(history: History, commit: str | None = None, number: int | None = None) -> Report | None:
    for entry in history.ledger.entries(PULLED, history.repository.id, commit=commit, number=number, limit=1):
        from truegreen.evidence.sharing import load_pulled  # loads cryptography

        return load_pulled(history.ledger, entry)
    return None
