"""What is remembered of an open finding, so that it can hold the default base back. See `verifier/holds.py`."""

from msgspec import Struct


class Terms(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The standard that a report was made under, apart from its base commit."""

    default_base: bool = False  # the base was the default one, whether or not the caller named it
    contract: str = ""  # its SHA-256
    outside_contract: str = ""  # the file given with --contract
    command: tuple[str, ...] = ()  # the caller's own
    called_from: str = ""
    suites: tuple[str, ...] = ()  # the folder and runner of each
    allowed_failures: bool = False  # --allow-base-failures let something through


class Edit(Struct, frozen=True, omit_defaults=True):
    """What the work did to one file. By this it is recognised after a commit, an amend, a rebase or a squash.

    For a red test's file that the work left alone, `before` and `after` are the same.
    """

    path: str
    before: str  # the file's mode and object id, or empty where it did not exist
    after: str
    added: tuple[int, ...] = ()  # checksums of some of the lines
    removed: tuple[int, ...] = ()


class Hold(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The work that a report's findings are about."""

    since: str  # the commit that it started from
    commits: tuple[str, ...] = ()  # those of it that were not pulled, newest first
    judged: tuple[str, ...] = ()  # the subjects of the holds that it took over, one of which a person may approve
    branch: str = ""
    edits: tuple[Edit, ...]
    rules: tuple[str, ...]
    terms: Terms = Terms()
    session: bool = False  # a hook found it


class Fix(Struct, frozen=True, omit_defaults=True):
    """A pass that closed the hold of an earlier record."""

    record: int
    commit: str  # HEAD at the time
    uncommitted: bool = False
    kept: tuple[str, ...] = ()  # the files that still had the held edits, and passed with them


class HoldState(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Stored with each report, so that the newest says which are open without a search of the ledger."""

    hold: Hold | None = None  # this report's own
    still_open: tuple[int, ...] = ()  # earlier records
    fixes: tuple[Fix, ...] = ()
    replaced: tuple[int, ...] = ()  # earlier records whose work this report's hold takes over
    left_out: tuple[int, ...] = ()  # records with open findings on this work, which this pass did not look at


class Release(Struct, frozen=True, kw_only=True):
    """A person let go of these holds. It approves no step."""

    holds: tuple[Hold, ...]
    signer: str = ""  # empty when it was confirmed at a terminal
    reason: str = ""
