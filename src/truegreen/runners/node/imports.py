"""Which files of a tree name which others, read from their text."""

import re

from truegreen.records import paths
from truegreen.runners.node.packages import SOURCE_GLOBS, SOURCE_SUFFIXES
from truegreen.workspace.trees import Tree

_IMPORT = re.compile(r"""(?:\b(?:from|import|require)\s*+\(?\s*+|\bnew URL\(\s*)['"`]([^'"`\n]+)['"`]""")


def stem(path: str) -> str:
    """As an import may spell it: TypeScript's files are imported without a suffix, or with JavaScript's."""
    return path.rpartition(".")[0] if path.endswith((*SOURCE_SUFFIXES, ".json")) else path


def specifiers(text: str) -> list[str]:
    return _IMPORT.findall(text)


def importers(tree: Tree, path: str) -> list[str]:
    """The sources that import a file. Under an alias, the end of its path has to do."""
    forms = {stem(path), stem(path).removesuffix("/index")}

    def means_it(user: str, wanted: str) -> bool:
        if wanted.startswith(("./", "../")):
            return stem(paths.join(paths.parent(user), wanted.partition("?")[0])) in forms
        end = stem(re.sub(r"^([@~#$]\w*/|#)", "", wanted))
        return ("/" in wanted or wanted[0] == "#") and any(f"/{form}".endswith(f"/{end}") for form in forms)

    users = tree.mentioning(paths.name(min(forms, key=len)), *SOURCE_GLOBS)
    return [
        user for user in users if user != path and any(means_it(user, name) for name in specifiers(tree.text(user)))
    ]
