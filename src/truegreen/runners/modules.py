"""A module that was not found: whether it is the project's own, and otherwise how to install it.

`till.report`, `example.com/till/report` and `com.shop.till.report` are the project's if it has `till`, although no
`report` exists yet. The runner's manifests say which language's rules apply.
"""

import re
from collections.abc import Iterator

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.runs import TestResult
from truegreen.runners.protocol import Project, Runner

_RUSTS_OWN = ("crate", "self", "super", "std", "core", "alloc")
_SETS_ALIASES = ("*tsconfig*.json", "*jsconfig*.json", "*.config.*")
_SHARED_OWNERS = ("apache", "eclipse", "github", "google", "springframework")
_SOURCE = lazy_pattern(r"\.(py|rs|[cm]?[jt]sx?)$")
_RESOLVED = lazy_pattern(r"Cannot find module '([^'\n]{1,400})' imported from [^']")  # Node's own, for a file
_RELATIVE = lazy_pattern(r"""(?:module|import|url) ['"]?([./][^'"\s]{0,400})""")
_IMPORTER = lazy_pattern(r"""(?: from ['"]|Require stack: - |\) in )([^'"\s]{1,400}\w)""")


def is_own(name: str, project: Project, runner: Runner) -> bool:
    tree, top = project.tree, re.split(r"[./]", name)[0]
    if "go.mod" in runner.manifests:
        from truegreen.runners.go import modules

        return modules.folder_of(name, modules.by_import_path(tree)) is not None
    if "Cargo.toml" in runner.manifests:
        named = re.compile(rf"(?m)^name ?= ?\W{re.escape(top).replace('_', '[-_]')}\W")
        manifests = (tree.text(path) for path in tree.entries if paths.name(path) == "Cargo.toml")
        return top in _RUSTS_OWN or top[:1].isupper() or any(map(named.search, manifests)) or _is_named(top, project)
    if ".java" in runner.source_suffixes:
        parts = name.split(".")  # `com` is nobody's, and `org.apache` is many projects'
        owner = "/".join(parts[: 1 + (len(top) <= 3) + any(part in _SHARED_OWNERS for part in parts[1:2])])
        return any(f"/java/{owner}/" in f"/{path}" for path in tree.entries)
    if "package.json" in runner.manifests:
        from truegreen.runners.node.packages import packages_in

        is_a_member = any(package.name == name for package in packages_in(tree).values())
        is_an_alias = any(tree.mentioning(f"{name.partition('/')[0]}/{end}", *_SETS_ALIASES) for end in "*(")
        return not top or top == "~" or is_a_member or is_an_alias or _is_named(top, project)
    from truegreen.runners.python.packages import own_name

    return top == own_name(project) or _is_named(top, project)


def _is_named(name: str, project: Project) -> bool:
    """By a file or folder that an import could start from. `till/compat/yaml.py` does not make `yaml` the project's."""
    tree = project.tree
    places = {place for path in tree.entries if name in path for place in (path, *paths.ancestors(path))}
    named = (
        place
        for place in places
        if (place in tree or _holds_code(place, project))
        and re.fullmatch(rf"{re.escape(name)}(\.(py|rs))?", paths.name(place))
    )
    return any(paths.join(paths.parent(place), "__init__.py") not in tree for place in named)


def _holds_code(folder: str, project: Project) -> bool:
    """A folder `redis` that has only a server's settings is no module."""
    return any(paths.within(path, folder) and _SOURCE.search(path) for path in project.tree.entries)


def path_asked_for(test: TestResult, project: Project) -> str:
    """The file, where JavaScript asked for one and not for a package."""
    if resolved := _RESOLVED.search(test.message):
        return paths.join(project.folder, resolved[1])
    if not (relative := _RELATIVE.search(test.message)):
        return ""
    named = _IMPORTER.search(test.message)
    importer = paths.join(project.folder, named[1]) if named else test.raised_in or test.path
    return paths.join(paths.parent(importer), relative[1])


def is_flat(project: Project) -> bool:
    """Whether a Python project's code lies in loose modules, so that new code would be another."""
    from truegreen.runners.python.packages import packages

    return all(path.endswith(".py") for path in packages(project).values())


def files_meant(name: str, project: Project, runner: Runner) -> Iterator[str]:
    """Where one of the project's own modules would be, had it been generated."""
    if "package.json" in runner.manifests:
        from truegreen.runners.node.packages import packages_in

        members = (package for package in packages_in(project.tree).values() if package.name == name)
        yield from (paths.join(each.folder, str(each.fields["main"])) for each in members if "main" in each.fields)
    elif ".py" in runner.source_suffixes:
        yield from (paths.join(project.folder, f"{root}{name.replace('.', '/')}.py") for root in ("", "src/"))


def install_command(name: str, project: Project, runner: Runner) -> str:
    """Empty where a manifest has to be edited by hand."""
    declared = [entry for entries in runner.dependencies(project).values() for entry in sorted(entries)]
    requirement = next((entry for entry in declared if runner.provides(entry, name)), "")
    if "go.mod" in runner.manifests:
        return f"go get -t {name}"
    if "Cargo.toml" in runner.manifests:
        return f"cargo add --dev {name}"
    if "package.json" in runner.manifests:
        from truegreen.runners.node.packages import manager

        return f"{manager(project)} install" if requirement else f"{manager(project)} add -D {name}"
    if ".py" not in runner.source_suffixes:
        return ""
    from truegreen.runners.python.packages import distribution_of, normalised

    if project.has("uv.lock") and requirement:
        return "uv sync --all-extras --all-groups"
    package = normalised(requirement).replace("_", "-") or distribution_of(name)
    return f"{'uv ' * project.has('uv.lock')}pip install {package}"
