"""Scores the reader of claims on real agents' closing messages.

    python benchmarks/claims/score.py FOLDER PART [--misses]

FOLDER holds a clone, named OWNER+NAME, of each repository that benchmarks/README.md lists. A labelled claim is read if
the reader finds a claim of its kind in that message. A message is misread if the reader finds a kind of claim that it
does not make, or a number of passing tests that it does not give.
"""

import argparse
from collections import Counter
from pathlib import Path

import messages

from truegreen.claims.parse.message import read_message

Z = 1.96  # 95% confidence
LABELS = {"tests_pass": "pass", "test_count": "pass", "tests_added": "added", "file_size": "size"}


def labels(part):
    lines = (Path(__file__).parent / "labels.txt").read_text().splitlines()
    return {line.split()[1]: line.split()[2:] for line in lines if line.startswith(part)}


def compare(text, words):
    """The kinds that the message claims, those of them that were not read, and the claims that it does not make."""
    numbers = {float(number) for word in words for number in word.partition("=")[2].split(",") if number}
    kinds = [word.partition("=")[0] for word in words]
    made, allowed = {kind for kind in kinds if "?" not in kind}, {kind.rstrip("?") for kind in kinds}
    read = [(LABELS.get(claim.kind, claim.kind), claim) for claim in read_message(text).claims]
    misread = [
        claim
        for kind, claim in read
        if kind not in allowed or (claim.kind == "test_count" and claim.amount.value not in numbers)
    ]
    return made, made - {kind for kind, _ in read}, misread


def rate(hits, total):
    """With its Wilson interval."""
    centre, scale = hits + Z**2 / 2, total + Z**2
    spread = Z * (hits * (total - hits) / total + Z**2 / 4) ** 0.5
    low, high = max(centre - spread, 0) / scale, (centre + spread) / scale
    return f"{hits} of {total} ({hits / total:.1%}, interval {low:.1%} to {high:.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=("seen", "aside"))
    parser.add_argument("--misses", action="store_true", help="show what was not read, or was misread")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder. Clone the repositories into one, and give that.")
    labelled = labels(arguments.part)
    found = [message for message in messages.load(arguments.folder) if message.id in labelled]
    if not found:
        parser.error(f"{arguments.folder} holds none of the labelled messages. Clone the repositories into it.")
    made, missed, misread = Counter(), Counter(), 0
    for message in found:
        claimed, unread, wrong = compare(message.text, labelled[message.id])
        made.update(claimed)
        missed.update(unread)
        misread += bool(wrong)
        if arguments.misses and (unread or wrong):
            print(message.id, "not read:", sorted(unread), "misread:", [(claim.kind, claim.quote) for claim in wrong])
    print(f"Found {len(found)} of the {len(labelled)} labelled messages.")
    print("Claims read:", rate(made.total() - missed.total(), made.total()))
    print("  " + ", ".join(f"{kind} {count - missed[kind]} of {count}" for kind, count in made.most_common()))
    print("Messages misread:", rate(misread, len(found)))


if __name__ == "__main__":
    main()
