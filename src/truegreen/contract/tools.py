"""The checking tools that truegreen knows, in steps, in CI files, in transcripts and in claims.

To add one, add a row. Any other command still runs as a step.
"""

import re
from dataclasses import dataclass

from truegreen.records.checks import CheckKind
from truegreen.records.patterns import lazy_pattern

PYTHON = (".py", ".pyi")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
_SUFFIXES = {"python": PYTHON, "javascript": JAVASCRIPT, "go": (".go",), "rust": (".rs",)}
_AS_A_PROGRAM = r"(?:^|[;&|(]|\b(?:npx|bunx|uvx|pnpm|yarn|exec|run|-m) |bin/)[ \t]{0,40}"

# By language. A hyphen may stand for the space before a subcommand.
TEST_PROGRAMS = {
    "python": "pytest py.test unittest nosetests nose2 trial",
    "javascript": "jest vitest mocha ava tap borp karma jasmine uvu playwright-test cypress-run",
    "go": "go-test gotestsum",
    "rust": "cargo-test cargo-nextest cargo-tarpaulin cargo-llvm-cov",
}


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    kind: CheckKind | None  # None for a measure of coverage
    language: str
    aliases: str = ""  # its programs and pre-commit hooks, if not its name. `ruff format` is `ruff-format`
    call: str = ""  # a pattern for the words that start it, where those names are not exact enough
    is_a_word: bool = False  # its name is a common word, and means the tool only as a command's first
    is_narrow: bool = False  # it looks at one aspect, so its success does not say that "lint is clean"
    usual: str = ""  # its command where the project spells none out. Without one, it is never run unasked
    program: str = ""  # what must be installed, if that is not its name
    marker: str = ""  # a file that shows a project to have it, even with no settings
    files: str = ""  # a pattern for the names of its own settings files
    tables: tuple[tuple[str, ...], ...] = ()  # its parts of pyproject.toml, Cargo.toml or package.json
    sections: str = ""  # a pattern for its sections of setup.cfg and tox.ini
    # Keys that describe the project rather than set a standard. Head's code needs head's values for them.
    descriptive: tuple[str, ...] = ()

    @property
    def kinds(self) -> tuple[CheckKind, ...]:
        """What its result speaks for."""
        return (self.kind,) if self.kind and not self.is_narrow else ()

    @property
    def suffixes(self) -> tuple[str, ...]:
        return _SUFFIXES.get(self.language, ())

    @property
    def names(self) -> list[str]:
        return (self.aliases or self.name.replace(" ", "-")).split()

    @property
    def pattern(self) -> str:
        return self.call or pattern_for(self.names)

    def is_started_by(self, script: str) -> bool:
        before = _AS_A_PROGRAM if self.is_a_word else r"(?<![\w.-])"
        return bool(re.search(rf"(?m){before}(?:{self.pattern})(?![\w./:-])", script))


def pattern_for(names: list[str]) -> str:
    return "|".join(re.escape(name).replace(r"\-", "[ -]") for name in names)


def _by_name(
    name: str, kind: CheckKind, language: str, files: str = "", *, is_a_word: bool = False, is_narrow: bool = False
) -> Tool:
    """One that is never run unasked. Its part of a shared file has its name."""
    return Tool(
        name=name,
        kind=kind,
        language=language,
        is_a_word=is_a_word,
        is_narrow=is_narrow,
        files=files,
        tables={"python": (("tool", name),), "javascript": ((name,),)}.get(language, ()),
        sections=name if language == "python" else "",
    )


def _ruff(kind: CheckKind, aliases: str, call: str, usual: str) -> Tool:
    return Tool(
        name="ruff",
        kind=kind,
        language="python",
        aliases=aliases,
        call=call,
        usual=usual,
        files=r"\.?ruff\.toml|\.ignore",
        tables=(("tool", "ruff"),),
        descriptive=("target-version", "required-version", "src", "namespace-packages"),
    )


COVERAGE = Tool(
    name="coverage",
    kind=None,
    language="python",
    call=r"coverage (?:report|xml|json|html)|--cov(?:-[\w-]+)?",
    files=r"\.coveragerc(\.toml)?",
    tables=(("tool", "coverage"),),
    sections=r"coverage:\w+",
)

TOOLS = (
    _ruff("lint", "ruff ruff-check", r"ruff(?:-check)?(?![ \t]+format)", "ruff check ."),
    _ruff("format", "ruff-format", "", ""),
    Tool(
        name="flake8",
        kind="lint",
        language="python",
        usual="flake8",
        files=r"\.flake8",
        tables=(("tool", "flake8"),),
        sections="flake8",
    ),
    Tool(
        name="pylint",
        kind="lint",
        language="python",
        files=r"\.?pylintrc(\.toml)?",
        tables=(("tool", "pylint"),),
        sections=r"pylint.*?",
    ),
    Tool(name="black", kind="format", language="python", tables=(("tool", "black"),)),
    Tool(
        name="mypy",
        kind="types",
        language="python",
        usual="mypy .",
        files=r"\.?mypy\.ini",
        tables=(("tool", "mypy"),),
        sections=r"mypy(-.*?)?",
        descriptive=("python_version", "mypy_path", "plugins", "explicit_package_bases", "namespace_packages"),
    ),
    Tool(
        name="pyright",
        kind="types",
        language="python",
        aliases="pyright basedpyright",
        usual="pyright",
        files=r"pyrightconfig\.json",
        tables=(("tool", "pyright"), ("tool", "basedpyright")),
        descriptive=("pythonVersion", "extraPaths", "stubPath", "venv", "venvPath"),
    ),
    COVERAGE,
    Tool(
        name="tsc",
        kind="types",
        language="javascript",
        aliases="tsc vue-tsc tsgo svelte-check",
        usual="tsc --noEmit",
        files=r"[tj]sconfig(\..+)?\.json",
    ),
    Tool(
        name="eslint",
        kind="lint",
        language="javascript",
        aliases="eslint next-lint",
        usual="eslint .",
        files=r"eslint\.config\.\w+|\.eslintrc(\.\w+)?|\.eslintignore|eslint-suppressions\.json",
        tables=(("eslintConfig",), ("eslintIgnore",)),
    ),
    Tool(
        name="biome",
        kind="lint",
        language="javascript",
        aliases="biome biome-lint",
        call="biome[ -](?:lint|check|ci)",
        usual="biome lint .",
        files=r"\.?biome\.jsonc?",
    ),
    Tool(
        name="biome",
        kind="format",
        language="javascript",
        aliases="biome-format",
        call="biome[ -](?:format|check|ci)",
        files=r"\.?biome\.jsonc?",
    ),
    Tool(
        name="prettier",
        kind="format",
        language="javascript",
        files=r"\.prettierrc(\.\w+)?|prettier\.config\.\w+|\.prettierignore",
        tables=(("prettier",),),
    ),
    Tool(name="istanbul", kind=None, language="javascript", call="nyc|c8|--coverage", files=r"\.(nyc|c8)rc(\.\w+)?"),
    Tool(
        name="go vet",
        kind="lint",
        language="go",
        usual="go vet ./...",
        program="go",
        marker="go.mod",
    ),
    Tool(
        name="golangci-lint",
        kind="lint",
        language="go",
        usual="golangci-lint run",
        files=r"\.golangci\.\w+",
    ),
    Tool(name="staticcheck", kind="lint", language="go", files=r"staticcheck\.conf"),
    Tool(
        name="clippy",
        kind="lint",
        language="rust",
        aliases="cargo-clippy",
        call=r"cargo(?: \+\S+)?[ -]clippy",
        usual="cargo clippy --all-targets -- -D warnings",
        program="cargo-clippy",
        marker="Cargo.toml",
        files=r"\.?clippy\.toml",
        tables=(("lints",), ("workspace", "lints")),
    ),
    Tool(
        name="rustfmt",
        kind="format",
        language="rust",
        aliases="cargo-fmt rustfmt",
        call=r"cargo(?: \+\S+)?[ -]fmt",
        files=r"\.?rustfmt\.toml",
    ),
    # It exits with 0 whatever it finds, so it checks only where a script reads its output.
    Tool(name="gofmt", kind="format", language="go", aliases="gofmt gofumpt", call=r"(?<=[(`])(?:gofmt|gofumpt)"),
    _by_name("pyflakes", "lint", "python"),
    _by_name("pycodestyle", "lint", "python"),
    _by_name("pydocstyle", "lint", "python", r"\.pydocstyle(rc)?(\.ini)?", is_narrow=True),
    _by_name("bandit", "lint", "python", r"\.bandit", is_narrow=True),
    _by_name("lint-imports", "lint", "python", r"\.importlinter", is_narrow=True),
    _by_name("isort", "format", "python", r"\.isort\.cfg"),
    _by_name("yapf", "format", "python", r"\.style\.yapf|\.yapfignore"),
    _by_name("autopep8", "format", "python"),
    _by_name("pyre", "types", "python", r"\.pyre_configuration"),
    _by_name("pytype", "types", "python"),
    _by_name("pyrefly", "types", "python", r"pyrefly\.toml"),
    _by_name("ty", "types", "python", r"ty\.toml", is_a_word=True),
    _by_name("oxlint", "lint", "javascript", r"\.oxlintrc\.json"),
    _by_name("standard", "lint", "javascript", is_a_word=True),
    _by_name("xo", "lint", "javascript", r"xo\.config\.\w+|\.xo-config(\.\w+)?", is_a_word=True),
    _by_name("tslint", "lint", "javascript", r"tslint\.json"),
    _by_name("stylelint", "lint", "javascript", r"\.stylelint(rc.*|ignore)|stylelint\.config\.\w+", is_narrow=True),
    _by_name("deno-lint", "lint", "javascript"),
    _by_name("dprint", "format", "javascript", r"\.?dprint\.jsonc?"),
    _by_name("oxfmt", "format", "javascript", r"\.oxfmtrc\.jsonc?"),
    _by_name("deno-fmt", "format", "javascript"),
    _by_name("tsd", "types", "javascript", is_narrow=True),
    _by_name("tstyche", "types", "javascript", is_narrow=True),
    _by_name("deno-check", "types", "javascript"),
    _by_name("revive", "lint", "go", r"\.?revive\.toml", is_a_word=True),
    _by_name("rubocop", "lint", "other", r"\.rubocop(_todo)?\.yml"),
    _by_name("shellcheck", "lint", "other", r"\.?shellcheckrc", is_narrow=True),
    _by_name("phpcs", "lint", "other", r"\.?phpcs\.xml(\.dist)?"),
    _by_name("ktlint", "lint", "other"),
    _by_name("swiftlint", "lint", "other", r"\.swiftlint\.yml"),
    _by_name("clang-tidy", "lint", "other", r"\.clang-tidy"),
    _by_name("phpstan", "types", "other", r"phpstan.*\.neon(\.dist)?"),
    _by_name("psalm", "types", "other", r"psalm(-baseline)?\.xml(\.dist)?"),
)

_ONLY_NAMES_IT = lazy_pattern(r"(?m)^[ \t]*#.*|\b(?:install|add|echo|which|command -v|rm)[ \t][^\n;&|]*")


def started_by(script: str) -> tuple[Tool, ...]:
    script = _ONLY_NAMES_IT.sub("", script)
    return tuple(tool for tool in TOOLS if tool.is_started_by(script))
