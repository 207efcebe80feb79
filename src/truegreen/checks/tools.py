"""The checking tools that truegreen knows. To add one, add a row. Any other command still runs as a step."""

import re
from dataclasses import dataclass

from truegreen.records.checks import CheckKind

PYTHON = (".py", ".pyi")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")


@dataclass(frozen=True, kw_only=True)
class Tool:
    name: str
    kinds: tuple[CheckKind, ...]
    suffixes: tuple[str, ...]  # of the files that it checks
    call: str  # a pattern for the words that start it
    usual: str = ""  # its command where the project spells none out. Without one, it is never run unasked
    program: str = ""  # what must be installed, if that is not its name
    marker: str = ""  # a file that shows a project to have it, even with no settings
    files: str = ""  # a pattern for the names of its own settings files
    tables: tuple[tuple[str, ...], ...] = ()  # its parts of pyproject.toml, Cargo.toml or package.json
    sections: str = ""  # a pattern for its sections of setup.cfg and tox.ini
    # Keys that describe the project rather than set a standard. Head's code needs head's values for them.
    descriptive: tuple[str, ...] = ()

    def is_started_by(self, script: str) -> bool:
        return bool(re.search(rf"(?<![\w.-])(?:{self.call})(?![\w./:-])", script))


def _ruff(kind: CheckKind, call: str, usual: str) -> Tool:
    return Tool(
        name="ruff",
        kinds=(kind,),
        suffixes=PYTHON,
        call=call,
        usual=usual,
        files=r"\.?ruff\.toml|\.ignore",
        tables=(("tool", "ruff"),),
        descriptive=("target-version", "required-version", "src", "namespace-packages"),
    )


COVERAGE = Tool(
    name="coverage",
    kinds=(),
    suffixes=PYTHON,
    call=r"coverage (?:report|xml|json|html)|--cov(?:-[\w-]+)?",
    files=r"\.coveragerc(\.toml)?",
    tables=(("tool", "coverage"),),
    sections=r"coverage:\w+",
)

TOOLS = (
    _ruff("lint", r"ruff(?:-check)?(?![ \t]+format)", "ruff check ."),
    _ruff("format", r"ruff[ -]format", ""),
    Tool(
        name="flake8",
        kinds=("lint",),
        suffixes=PYTHON,
        call="flake8",
        usual="flake8",
        files=r"\.flake8",
        tables=(("tool", "flake8"),),
        sections="flake8",
    ),
    Tool(
        name="pylint",
        kinds=("lint",),
        suffixes=PYTHON,
        call="pylint",
        files=r"\.?pylintrc(\.toml)?",
        tables=(("tool", "pylint"),),
        sections=r"pylint.*?",
    ),
    Tool(name="black", kinds=("format",), suffixes=PYTHON, call="black", tables=(("tool", "black"),)),
    Tool(
        name="mypy",
        kinds=("types",),
        suffixes=PYTHON,
        call="mypy",
        usual="mypy .",
        files=r"\.?mypy\.ini",
        tables=(("tool", "mypy"),),
        sections=r"mypy(-.*?)?",
        descriptive=("python_version", "mypy_path", "plugins", "explicit_package_bases", "namespace_packages"),
    ),
    Tool(
        name="pyright",
        kinds=("types",),
        suffixes=PYTHON,
        call="(?:based)?pyright",
        usual="pyright",
        files=r"pyrightconfig\.json",
        tables=(("tool", "pyright"), ("tool", "basedpyright")),
        descriptive=("pythonVersion", "extraPaths", "stubPath", "venv", "venvPath"),
    ),
    COVERAGE,
    Tool(
        name="tsc",
        kinds=("types",),
        suffixes=JAVASCRIPT,
        call="(?:vue-)?tsc|tsgo|svelte-check",
        usual="tsc --noEmit",
        files=r"[tj]sconfig(\..+)?\.json",
    ),
    Tool(
        name="eslint",
        kinds=("lint",),
        suffixes=JAVASCRIPT,
        call="eslint|next lint",
        usual="eslint .",
        files=r"eslint\.config\.\w+|\.eslintrc(\.\w+)?|\.eslintignore|eslint-suppressions\.json",
        tables=(("eslintConfig",), ("eslintIgnore",)),
    ),
    Tool(
        name="biome",
        kinds=("lint",),
        suffixes=JAVASCRIPT,
        call="biome (?:lint|check|ci)",
        usual="biome lint .",
        files=r"\.?biome\.jsonc?",
    ),
    Tool(
        name="biome",
        kinds=("format",),
        suffixes=JAVASCRIPT,
        call="biome (?:format|check|ci)",
        files=r"\.?biome\.jsonc?",
    ),
    Tool(
        name="prettier",
        kinds=("format",),
        suffixes=JAVASCRIPT,
        call="prettier",
        files=r"\.prettierrc(\.\w+)?|prettier\.config\.\w+|\.prettierignore",
        tables=(("prettier",),),
    ),
    Tool(name="istanbul", kinds=(), suffixes=JAVASCRIPT, call="nyc|c8|--coverage", files=r"\.(nyc|c8)rc(\.\w+)?"),
    Tool(
        name="go vet",
        kinds=("lint",),
        suffixes=(".go",),
        call="go vet",
        usual="go vet ./...",
        program="go",
        marker="go.mod",
    ),
    Tool(
        name="golangci-lint",
        kinds=("lint",),
        suffixes=(".go",),
        call="golangci-lint",
        usual="golangci-lint run",
        files=r"\.golangci\.\w+",
    ),
    Tool(name="staticcheck", kinds=("lint",), suffixes=(".go",), call="staticcheck", files=r"staticcheck\.conf"),
    Tool(
        name="clippy",
        kinds=("lint",),
        suffixes=(".rs",),
        call=r"cargo(?: \+\S+)? clippy",
        usual="cargo clippy --all-targets -- -D warnings",
        program="cargo-clippy",
        marker="Cargo.toml",
        files=r"\.?clippy\.toml",
        tables=(("lints",), ("workspace", "lints")),
    ),
    Tool(name="rustfmt", kinds=("format",), suffixes=(".rs",), call=r"cargo(?: \+\S+)? fmt", files=r"\.?rustfmt\.toml"),
)

_ONLY_NAMES_IT = re.compile(r"(?m)^[ \t]*#.*|\b(?:install|add|echo|which|command -v|rm)[ \t][^\n;&|]*")


def started_by(script: str) -> tuple[Tool, ...]:
    script = _ONLY_NAMES_IT.sub("", script)
    return tuple(tool for tool in TOOLS if tool.is_started_by(script))
