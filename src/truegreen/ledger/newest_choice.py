"""A small file that names the ledger's newest acceptance or signed document.

Every hook event asks whether a person has decided something. Opening the ledger would take longer than the rest of it.
"""

import os

from truegreen.files.writing import write_whole

_FILE = "newest-choice"


def note_newest_choice(home: str, number: int) -> None:
    """Call it inside the transaction that adds the entry, so that the numbers are written in order."""
    write_whole(os.path.join(home, _FILE), b"%d" % number)


def newest_choice(home: str) -> int:
    try:
        with open(os.path.join(home, _FILE), "rb") as file:
            return int(file.read(20))
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return 0
