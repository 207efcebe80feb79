"""Apply a diff to a tree inside git's index. No file is written, so no path in the diff can lead anywhere."""

import re
from dataclasses import dataclass

from truegreen.git.command import GitFailed
from truegreen.git.trees import Tree

# SWE-bench tries `git apply`, then `--3way`, then `patch --fuzz=5`. The rest match what that last one lets through:
# context that differs, and a final hunk whose blank lines were stripped.
_FUZZY = ("--ignore-whitespace", "--unidiff-zero", "-C0")
_WAYS = ((), ("--3way",), ("--recount",), _FUZZY, (*_FUZZY, "--recount"))
_SETTINGS = ("apply.whitespace=nowarn", "apply.ignoreWhitespace=no", "rerere.enabled=false")
_NOT_THE_PATCHS_FAULT = re.compile(
    r"(?m)^(error|fatal): (unable to (write|create|add)|insufficient permission|failed to read|could not fetch"
    r"|.*(No space left on device|quota exceeded|Cannot allocate memory|Out of memory.*)$)"
)


@dataclass(frozen=True)
class Applied:
    tree: Tree
    loosely: bool


@dataclass(frozen=True)
class Rejected:
    complaint: str


def apply(diff: str, tree: Tree, *, strictly: bool = False) -> Applied | Rejected:
    repository, complaints = tree.repository, []
    with repository.private_index() as (git, _):
        for options in _WAYS[:1] if strictly else _WAYS:
            git.output("read-tree", tree.id)
            try:
                git.using(*_SETTINGS).output("apply", "--cached", *options, stdin=_as_bytes(diff))
            except GitFailed as error:
                if _NOT_THE_PATCHS_FAULT.search(error.complaint):
                    raise
                complaints.append(error.complaint[:1000])
            else:
                commit = repository.write_commit(git.text("write-tree"), tree.commit, "Patched tree")
                return Applied(Tree(repository, commit), loosely=bool(options))
    return Rejected(complaints[0])


def _as_bytes(diff: str) -> bytes:
    """Carriage returns in the headers were added on the way. Those in the lines alone belong to the file."""
    if re.search(r"(?m)^\+\+\+ .*\r$", diff):
        diff = diff.replace("\r\n", "\n")
    diff += "" if diff.endswith("\n") else "\n"
    try:
        return diff.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return diff.encode(errors="surrogatepass")
