"""The user's home folders, and what toolchains keep in them."""

import contextlib
import functools
import os
import pwd
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

XDG_FOLDERS = {
    "XDG_CONFIG_HOME": "~/.config",
    "XDG_CACHE_HOME": "~/.cache",
    "XDG_DATA_HOME": "~/.local/share",
    "XDG_STATE_HOME": "~/.local/state",
}
_EVERYTHING = ("",)


@dataclass(frozen=True)
class ToolFolder:
    """It is too large to copy, so a throw-away home leads to the real one."""

    variable: str  # the one that relocates it, if there is one
    places: tuple[str, ...]
    caches: tuple[str, ...] = _EVERYTHING  # the parts that the tool can fetch or build again, which any run may write


def _cache(variable: str, name: str) -> ToolFolder:
    return ToolFolder(variable, (f"~/.cache/{name}", f"~/Library/Caches/{name}"))


_CARGO_CACHES = ("registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache")
_TOOL_FOLDERS = (
    _cache("GOCACHE", "go-build"),
    ToolFolder("GOPATH", ("~/go",), ("pkg",)),
    ToolFolder("GOMODCACHE", ()),
    ToolFolder("CARGO_HOME", ("~/.cargo",), _CARGO_CACHES),
    ToolFolder("RUSTUP_HOME", ("~/.rustup",), ("toolchains", "downloads", "tmp", "update-hashes")),
    ToolFolder("", ("~/.m2/repository", "~/.m2/wrapper")),
    ToolFolder("GRADLE_USER_HOME", ("~/.gradle",), ("caches", "wrapper", "daemon", "native", "jdks", ".tmp")),
    ToolFolder("npm_config_cache", ("~/.npm",)),
    ToolFolder("NPM_CONFIG_CACHE", ()),
    ToolFolder("PNPM_HOME", ("~/.local/share/pnpm", "~/Library/pnpm"), ("store", ".tools")),
    ToolFolder("YARN_CACHE_FOLDER", ()),
    ToolFolder("", ("~/.cache/yarn", "~/Library/Caches/Yarn", "~/.yarn/berry", "~/.pnpm-store")),
    ToolFolder("COREPACK_HOME", ("~/.cache/node/corepack",)),
    ToolFolder("BUN_INSTALL", ("~/.bun",), ("install/cache",)),
    _cache("DENO_DIR", "deno"),
    _cache("", "pnpm"),
    _cache("", "node-gyp"),
    _cache("PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"),
    _cache("PUPPETEER_CACHE_DIR", "puppeteer"),
    _cache("CYPRESS_CACHE_FOLDER", "Cypress"),
    _cache("UV_CACHE_DIR", "uv"),
    ToolFolder("UV_PYTHON_INSTALL_DIR", ("~/.local/share/uv/python",)),
    _cache("PIP_CACHE_DIR", "pip"),
    ToolFolder("POETRY_CACHE_DIR", ("~/.cache/pypoetry", "~/Library/Caches/pypoetry"), ("cache", "artifacts")),
    ToolFolder("HF_HUB_CACHE", ("~/.cache/huggingface/hub",)),
    _cache("CCACHE_DIR", "ccache"),
    _cache("SCCACHE_DIR", "sccache"),
    _cache("MISE_CACHE_DIR", "mise"),
    ToolFolder("NUGET_PACKAGES", ("~/.nuget/packages",)),
    ToolFolder("PYTHONUSERBASE", ("~/.local/lib",), ()),
    ToolFolder("PYENV_ROOT", ("~/.pyenv",), ()),
    ToolFolder("RBENV_ROOT", ("~/.rbenv",), ()),
    ToolFolder("NVM_DIR", ("~/.nvm",), ()),
    ToolFolder("VOLTA_HOME", ("~/.volta",), ("tmp",)),
    ToolFolder("ASDF_DATA_DIR", ("~/.asdf",), ("tmp",)),
    ToolFolder("MISE_DATA_DIR", ("~/.local/share/mise",), ()),
    ToolFolder("SDKMAN_DIR", ("~/.sdkman",), ()),
)


def passwd_home() -> Path | None:
    """Java and OpenSSH go by this one, whatever HOME says."""
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir).resolve()
    except KeyError:
        return None


def homes(variables: Mapping[str, str]) -> list[Path]:
    """The one that HOME names, and then the passwd entry's."""
    return list(_homes(variables.get("HOME", "")))


@functools.lru_cache(maxsize=8)  # each run asks some two hundred times
def _homes(variable: str) -> tuple[Path, ...]:
    named = Path(variable).resolve() if os.path.isabs(variable) else None
    return tuple(dict.fromkeys(filter(None, [named, passwd_home()]))) or (Path("/nonexistent"),)


def places_of(pattern: str, variables: Mapping[str, str]) -> list[Path]:
    """Each absolute path that `~/.config/gh` or `$CARGO_HOME/credentials` may mean. A variable may hold a list."""
    if named := re.fullmatch(r"\$(\w++)/?(.*)", pattern):
        starts = map(os.path.expanduser, variables.get(named[1], "").split(os.pathsep))
        return [Path(start, named[2]) for start in starts if os.path.isabs(start)]
    if pattern != "~" and not pattern.startswith("~/"):
        return [Path(pattern)] if os.path.isabs(pattern) else []
    moved = [
        f"${name}{pattern.removeprefix(usual)}"
        for name, usual in XDG_FOLDERS.items()
        if pattern.startswith(f"{usual}/")
    ]
    relocated = [path for each in moved for path in places_of(each, variables)]
    return [*relocated, *(home / pattern[2:] for home in homes(variables))]


def tool_folders(variables: Mapping[str, str]) -> Iterator[tuple[ToolFolder, Path]]:
    """Those that exist. For each tool, the one that it would use comes first."""
    settings = {**go_settings(variables), **variables}
    for tool in _TOOL_FOLDERS:
        patterns = [f"${tool.variable}", *tool.places] if tool.variable else tool.places
        places = (path for pattern in patterns for path in places_of(pattern, settings))
        yield from ((tool, path) for path in places if os.path.isdir(path))


def caches(variables: Mapping[str, str]) -> list[Path]:
    """Never a whole ~/.cache or ~/.cargo, where applications keep their own data and credentials."""
    found = [path / part for tool, path in tool_folders(variables) for part in tool.caches]
    for settings in filter(os.path.isfile, places_of("~/.m2/settings.xml", variables)):
        with contextlib.suppress(OSError):
            for named in re.findall(
                r"<localRepository>\s*+([^<]*[^<\s])\s*+<", Path(settings).read_text(errors="replace")
            ):
                found += places_of(named.replace("${user.home}", "~"), variables)
    too_wide = [*homes(variables), *(path for usual in XDG_FOLDERS.values() for path in places_of(usual, variables))]
    return [path for path in found if not any(folder.is_relative_to(path) for folder in too_wide)]


def go_settings(variables: Mapping[str, str]) -> dict[str, str]:
    """What `go env -w` has stored."""
    patterns = ("$GOENV", "~/.config/go/env", "~/Library/Application Support/go/env")
    for file in (path for pattern in patterns for path in places_of(pattern, variables)):
        with contextlib.suppress(OSError):
            return dict(re.findall(r"(?m)^(GO\w+)=(.*)", file.read_text(errors="replace")))
    return {}
