"""Switches that a test build has and the ordinary build lacks: Cargo features and Go build tags.

Code behind such a switch is tested, but never shipped. To see whether a fix depends on one, the conditions that ask
for it are rewritten so that it counts as off: `#[cfg(feature = "fixtures")]` becomes `#[cfg(any())]`. The command and
the manifests stay as they are.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from truegreen.records import paths
from truegreen.runners.cargo import manifests
from truegreen.runners.protocol import Project
from truegreen.runners.scripts import spelled_out
from truegreen.runners.splice import home_of

SUFFIXES = (".rs", ".go")
_FEATURE = re.compile(r'\bfeature\s*=\s*"([\w+.-]+)"')
_CONSTRAINT = re.compile(r"(?m)^//(go:build| \+build) .*")
_TAG = re.compile(r"[\w.]+")
_VALUE = r"""(?:=|\s+)("[^"\n]*"|'[^'\n]*'|\S+)"""
_DECLARED = re.compile(r"((?:#\[(?>.{1,300}?\]\s*+(?=#\[|pub|mod ))){1,9}+)(?:pub\S{0,30} )?mod (\w+);")
_OTHERWISE = re.compile(r"\bnot\(|\bcfg!|^//.*!")
_FOR_TESTS = re.compile(r"(?i)test|fixture|mock|fake|stub|support|integration|e2e|^(dev|ci|unit)$")
_NEVER_SET = "truegreen_never_set"


class Switches:
    def __init__(self, project: Project) -> None:
        self._tree, script = project.tree, spelled_out(project)
        self._tags = _listed(script, r"(?<![\w-])--?tags")
        self._features = _listed(script, r"(?:--features|(?<![\w-])-F)")
        self._all_features = "--all-features" in script
        files = [path for path in project.tree.entries if paths.name(path) == "Cargo.toml"]
        self._manifests = {paths.parent(path): manifests.read(project.tree.text(path)) for path in files}
        self._of_crates: dict[str | None, set[str]] = {None: set()}

    def asked_in(self, path: str, text: str) -> set[str]:
        """The switches of the tests that a file's conditions ask for."""
        if path.endswith(".go"):
            return {tag for line in _CONSTRAINT.finditer(text) for tag in _TAG.findall(line[0])} & self._tags
        asked = set(_FEATURE.findall(text))
        return asked and asked & self._of_crate(home_of(path, "Cargo.toml", self._tree))

    def around(self, path: str) -> set[str]:
        """Those that may bear on a file: its own, and those on the declaration of its module."""
        found = self.asked_in(path, self._tree.text(path))
        if path.endswith(".rs"):
            module = paths.name(paths.parent(path)) if paths.name(path) == "mod.rs" else paths.stem(path)
            found |= self._gated_modules.get(module, set())
        return found

    @cached_property
    def _gated_modules(self) -> dict[str, set[str]]:
        gated: dict[str, set[str]] = defaultdict(set)
        for parent in self._tree.mentioning("feature", "*.rs"):
            for attributes, module in _DECLARED.findall(self._tree.text(parent)):
                for name in (module, *re.findall(r'\b(\w++)\.rs"', attributes)):
                    gated[name] |= self.asked_in(parent, attributes)
        return gated

    def turned_off(self, names: Collection[str]) -> dict[str, bytes]:
        """Each file that asks for one of these switches, as the ordinary build reads it."""
        files = {path for name in names for path in self._tree.mentioning(name, *(f"*{end}" for end in SUFFIXES))}
        texts = {path: self._tree.text(path) for path in sorted(files)}
        return {
            path: "\n".join(_without(off, line) for line in text.split("\n")).encode()
            for path, text in texts.items()
            if (off := self.asked_in(path, text).intersection(names))
        }

    def added_turned_off(self, path: str, names: Collection[str], old: str) -> bytes | None:
        """Likewise, but only in the conditions that the file lacked at the base. None if there are none.

        Work on an optional feature adds conditions too. So they count only if the switch is named for tests, or if
        the change also keeps other code for builds without it.
        """
        text, before = self._tree.text(path), set(_with_the_next_line(old))
        lines = text.split("\n")
        added = [number for number, pair in enumerate(_with_the_next_line(text)) if pair not in before]
        opposed = self.asked_in(path, "\n".join(lines[n] for n in added if _OTHERWISE.search(lines[n])))
        off = {
            name for name in self.asked_in(path, text).intersection(names) if name in opposed or _FOR_TESTS.search(name)
        }
        for number in added:
            lines[number] = _without(off, lines[number])
        return None if (edited := "\n".join(lines)) == text else edited.encode()

    def needs(self, test_path: str, names: Collection[str]) -> bool:
        """Whether a test's target is only built with one of these features."""
        home = home_of(test_path, "Cargo.toml", self._tree) or ""
        for target in manifests.targets(self._manifests.get(home, {}), "test"):
            place = paths.join(home, str(target.get("path", f"tests/{target.get('name')}")))
            is_it = test_path == place or paths.within(test_path.removesuffix(".rs"), place.removesuffix("/main.rs"))
            if is_it and any(f"'{name}'" in str(target.get("required-features")) for name in names):
                return True
        return False

    def _of_crate(self, home: str | None) -> set[str]:
        if home is not None and home not in self._of_crates:
            crate, everyone = self._manifests[home], list(self._manifests.values())
            asked = {name.rpartition("/")[2] for name in self._features}
            self._of_crates[home] = manifests.features_of_tests(crate, everyone, None if self._all_features else asked)
        return self._of_crates[home]


def _with_the_next_line(text: str) -> Iterator[tuple[str, str]]:
    """The line after a condition tells one use of it from another."""
    lines = [line.strip() for line in text.split("\n")]
    return zip(lines, [*lines[1:], ""], strict=True)


def _without(off: Collection[str], line: str) -> str:
    if _CONSTRAINT.match(line):
        return _TAG.sub(lambda tag: _NEVER_SET if tag[0] in off else tag[0], line)
    return _FEATURE.sub(lambda feature: "any()" if feature[1] in off else feature[0], line)


def _listed(script: str, flag: str) -> set[str]:
    values: Iterable[str] = re.findall(flag + _VALUE, script)
    return {name for value in values for name in re.findall(r"[\w+./-]+", value)}
