"""The manual's pages, and the code and commands in them."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import click
from markdown_it import MarkdownIt

from truegreen.cli.main import truegreen

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")])
_DATA = ("json", "toml", "yaml", "text", "console")  # any other block holds commands
_PLACEHOLDER = re.compile(r"(?<= )(?!HEAD\b)[A-Z]+(?=$|[ .])")


@dataclass(frozen=True)
class Command:
    page: Path
    text: str
    kind: str = "shell"  # or `inline`, or `python`
    exit_code: int = 0  # what its comment says
    shown: str = ""  # the output that the page gives for it

    @property
    def is_synopsis(self):
        ours = self.text.startswith(("truegreen ", "python benchmarks/"))
        return ours and bool(" [" in self.text or _PLACEHOLDER.search(self.text))

    @property
    def words(self):
        """Of a synopsis: with every option taken, the first of alternatives, and a value for each placeholder."""
        text = self.text
        if self.is_synopsis:
            text = re.sub(r" \| [^\]]*|[\[\]]|\.\.\.", "", text)
            text = _PLACEHOLDER.sub(lambda found: "claude" if found[0] == "AGENT" else "1", text)
        return shlex.split(text)


@cache
def _tokens(page):
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))
    return [token for block in blocks for token in block.children or [block]]


def name_of(page):
    return str(page.relative_to(ROOT))


def spans(page):
    return [token.content for token in _tokens(page) if token.type == "code_inline"]


def blocks(page, language):
    return [token.content for token in _tokens(page) if token.type == "fence" and token.info == language]


def commands(page):
    """In the page's order."""
    for token in _tokens(page):
        if token.type == "code_inline" and token.content.startswith("truegreen "):
            yield Command(page, token.content, "inline")
        elif token.type == "fence" and token.info == "python":
            yield Command(page, token.content, "python")
        elif token.type == "fence" and token.info in _DATA:
            for line, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", token.content):
                yield _typed(page, line, shown.strip("\n"))
        elif token.type in ("fence", "code_block"):
            lines = re.sub(r"\\\n|\n +(?=\S)", " ", token.content).splitlines()
            yield from (_typed(page, line) for line in lines if line and not line.startswith("#"))


def _typed(page, line, shown=""):
    text, _, comment = line.partition(" # ")
    said = re.search(r"exits with (\d)", comment)
    return Command(page, text.strip(), exit_code=int(said[1]) if said else 0, shown=shown)


def subcommands(command=truegreen, words=("truegreen",)):
    """The real command line's commands and groups, each with the words that call it."""
    yield words, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from subcommands(command.get_command(context, name), (*words, name))


SUBCOMMANDS = dict(subcommands())


def called(words):
    """The subcommand that these words begin with, and the rest of them."""
    name = max((name for name in SUBCOMMANDS if tuple(words[: len(name)]) == name), key=len)
    return SUBCOMMANDS[name], words[len(name) :]
