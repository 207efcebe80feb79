"""Takes agents' closing messages from the SpecStory histories that public repositories have committed.

A closing message is what the agent wrote after its last tool call of a turn. Each session goes whole to the part that
is tuned on or to the part from which the labelled messages come, by the hash of its file's name.
"""

import hashlib
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

_SPEAKER = re.compile(r"^_\*\*(User|Agent|Assistant)\b(.*)\*\*_$", re.MULTILINE)
_NOT_SAID = re.compile(r"</tool-use>|</think>|</details>|^Tool use: .*|^Read file: .*", re.MULTILINE)


class Message(NamedTuple):
    id: str
    repository: str
    part: str
    text: str


def _digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _git(clone, *arguments):
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="replace").replace("\r\n", "\n")


def _sessions(clone):
    """The newest version of each history file, also of those that were later deleted."""
    newest = {}
    for line in _git(clone, "rev-list", "--all", "--objects").splitlines():
        blob, _, path = line.partition(" ")
        if re.search(r"\.specstory/history/[^/]+\.md$", path) and "fixtures/" not in path:
            newest.setdefault(path.rpartition("/")[2], blob)
    return {name: _git(clone, "cat-file", "blob", blob) for name, blob in sorted(newest.items())}


def _closing_messages(session):
    pieces = _SPEAKER.split(session)
    turns = [
        piece for piece in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True) if "sidechain" not in piece[1]
    ]
    for (speaker, _, said), (following, _, _) in zip(turns, [*turns[1:], ("User", "", "")], strict=False):
        if speaker != "User" and following == "User":
            parts = _NOT_SAID.split(said)
            text = parts[-1].strip().removeprefix("---").removesuffix("---").strip()
            if text and not re.search(r"<tool-use|<details|<think", text):
                yield text


def load(folder):
    """`folder` holds one clone for each repository, named OWNER+NAME."""
    found = {}
    for clone in sorted(Path(folder).iterdir()):
        for name, session in _sessions(clone).items():
            part = "labelled" if int(_digest(name), 16) % 3 == 0 else "tuned"
            for text in _closing_messages(session):
                found.setdefault(_digest(text), Message(_digest(text), clone.name, part, text))
    return sorted(found.values())
