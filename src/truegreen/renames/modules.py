"""Relate a module as a test spells it, such as `shop.prices` or `../src/prices.js`, to the file that holds it."""

import re
from typing import NamedTuple

from truegreen.leads import language_of
from truegreen.records import paths

Module = tuple[str, ...]  # the parts of a path from the repository's root, without a suffix

_STANDS_FOR_ITS_FOLDER = {"python": ("__init__",), "javascript": ("index",), "rust": ("mod", "lib", "main")}
_SEPARATOR = {"python": ".", "java": ".", "rust": "::", "go": "/", "javascript": "/"}
# How many leading parts of a spelling may be no folder: a crate's name, an alias such as `@`, or Go's module path.
_FREE_PARTS = {"python": 0, "java": 0, "rust": 1, "javascript": 1, "go": 99}
_SCRIPT_SUFFIX = re.compile(r"(/index)?(\.[cm]?[jt]sx?)?$")


def module_of(path: str) -> Module:
    language = language_of(path) or ""
    is_the_folder = language == "go" or paths.stem(path) in _STANDS_FOR_ITS_FOLDER.get(language, ())
    return (*folder_of(path), *(() if is_the_folder else (_as_text(paths.stem(path)),)))


def folder_of(path: str) -> Module:
    return tuple(_as_text(path).split("/")[:-1])


def path_of(module: Module) -> str:
    return "/".join(module).encode("latin-1").decode(errors="surrogateescape")


def _as_text(path: str) -> str:
    """As it reads in a file, which is handled as Latin-1."""
    return path.encode(errors="surrogateescape").decode("latin-1")


def starts_with(module: Module, start: Module) -> bool:
    return module[: len(start)] == start


class Spelling(NamedTuple):
    text: str
    language: str
    written_in: str  # the file's path

    @property
    def is_relative(self) -> bool:
        return self.text.startswith(".") or (self.language == "rust" and self.text.partition("::")[0] == "super")

    @property
    def parts(self) -> Module:
        """From the repository's root if it is relative. Rust's `super` is read as an inline test means it."""
        folder, text = folder_of(self.written_in), self.text
        if self.language == "javascript":
            text = paths.join("/".join(folder), text) if self.is_relative else text
            return tuple(filter(None, _SCRIPT_SUFFIX.sub("", text, count=1).split("/")))
        parts = tuple(filter(None, text.split(_SEPARATOR[self.language])))
        if not self.is_relative:
            return parts
        if self.language == "rust":
            return (*module_of(self.written_in), *parts[1:])
        return (*folder[: len(folder) + 1 - (len(text) - len(text.lstrip(".")))], *parts)

    def joined(self, name: str) -> "Spelling":
        separator = "" if self.text.endswith(".") or not self.text else _SEPARATOR[self.language]
        return self._replace(text=f"{self.text}{separator}{name}")

    def split(self) -> tuple["Spelling", str]:
        """The module above, and the last part."""
        above, _, name = self.text.rpartition(_SEPARATOR[self.language])
        return self._replace(text=above + "." * (self.is_relative and not above.strip("."))), name

    def means(self, module: Module) -> bool:
        return self._shared_with(module) is not None

    def _shared_with(self, module: Module) -> int | None:
        """How many of a module's last parts it spells, if it means that module."""
        parts = self.parts
        if self.is_relative:
            return len(parts) if parts == module else None
        if self.language == "rust" and len(parts) == 1 and module[-1:] == ("src",):
            return 0
        fewest = len(module) if self.language == "go" else len(parts) - _FREE_PARTS[self.language]
        return next((n for n in range(len(parts), max(fewest, 1) - 1, -1) if parts[-n:] == module[-n:]), None)

    def moved(self, old: Module, new: Module, file: str) -> "Spelling":
        """It means `old`. This is how to spell `new` in the same style, in `file`."""
        way = paths.relative("/".join(new), "/".join(folder_of(file)))
        if self.is_relative and self.language == "javascript":
            ending = _SCRIPT_SUFFIX.search(self.text)
            kept = (ending[0] if old[-1:] == new[-1:] else ending[2] or "") if ending else ""
            return Spelling(("" if way.startswith(".") else "./") + way + kept, self.language, file)
        if self.is_relative and self.language == "python":
            steps = way.split("/")
            down = [step for step in steps if step.strip(".")]
            return Spelling("." * (1 + steps.count("..")) + ".".join(down), self.language, file)
        shared = self._shared_with(old) or 0
        start, root = self.parts[: len(self.parts) - shared], old[: len(old) - shared]
        if self.is_relative and "src" in new:
            start, root = ("crate",), new[: new.index("src") + 1]
        text = _SEPARATOR[self.language].join((*start, *new[len(root) :]))
        return Spelling(text if starts_with(new, root) else self.text, self.language, file)
