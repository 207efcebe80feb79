"""The shape of a Python project: its packages, its declared dependencies, and the ignored files that it needs."""

import re
from collections.abc import Iterator

from truegreen.git.ignored import IgnoredFiles, ignored_by
from truegreen.records import paths
from truegreen.runners.layout import has_a_test_name
from truegreen.runners.protocol import Project

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
SOURCE_ROOTS = ("src", "lib", "python")

_NOT_PRODUCTS = {
    *("docs", "doc", "examples", "scripts", "tools", "benchmarks", "setup", "conftest", "__init__"),
    "__main__",  # every program has this name while it runs, pytest included
}
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")
_REQUIREMENTS_FILE = re.compile(r"(.*/)?(requirements/[^/]+|[^/]*requirements[^/]*)\.(txt|in)")
_IMPORT_NAMES = {
    "pyyaml": "yaml", "pillow": "pil", "beautifulsoup4": "bs4", "scikit_learn": "sklearn", "attrs": "attr",
    "opencv_python": "cv2", "scikit_image": "skimage", "djangorestframework": "rest_framework", "protobuf": "google",
    "dnspython": "dns", "gitpython": "git", "grpcio": "grpc", "mysqlclient": "mysqldb", "pycryptodome": "crypto",
    "opencv_python_headless": "cv2", "pymupdf": "fitz", "websocket_client": "websocket",
    "python_dateutil": "dateutil", "python_dotenv": "dotenv", "pyjwt": "jwt", "pyserial": "serial", "pyzmq": "zmq",
}  # fmt: skip

_BUILT = (".so", ".pyd", ".dylib", ".mo")
_SAYS_GENERATED = re.compile(rb"(?im)^[ \t]*(#|\"\"\").*(generated|do not edit|don't change)")
_VERSION_FILES = ("_version.py", "version.py", "__version__.py", "_scm_version.py", "__about__.py")


def packages(project: Project) -> dict[str, str]:
    """Each top-level import name of the project and of its siblings in a monorepo, with its path."""
    manifests = {paths.parent(path) for path in project.tree.entries if paths.name(path) in _MANIFESTS}
    homes = [project.folder, *sorted(home for home in manifests if not any(map(has_a_test_name, home.split("/"))))]
    roots = {paths.join(home, root): home for home in reversed(homes) for root in ("", *SOURCE_ROOTS)}
    found: dict[str, str] = {}
    for path in (path for path in project.tree.entries if path.endswith("/__init__.py") or paths.parent(path) in roots):
        module = paths.parent(path) if path.endswith("/__init__.py") else path if path.endswith(".py") else ""
        root, name = paths.parent(module), paths.name(module).removesuffix(".py")
        is_product = root in roots and name.isidentifier() and name not in _NOT_PRODUCTS and not has_a_test_name(name)
        is_top_level = is_product and paths.join(root, "__init__.py") not in project.tree
        if is_top_level and (name not in found or roots[root] == project.folder):
            found[name] = module
    return found


def own_name(project: Project) -> str:
    """The name under which the project is distributed, as an import name."""
    text = "\n".join(project.text(name) for name in _MANIFESTS)
    found = re.search(r"""(?m)(?:^|[\s(,])name\s*=\s*["']?([\w.-]+)""", text)
    return normalised(found[1]) if found else ""


def normalised(requirement: str) -> str:
    found = _REQUIREMENT.match(requirement)
    return re.sub(r"[-.]", "_", found[1]).lower() if found else ""


def provides(requirement: str, module: str) -> bool:
    """A submodule that is missing from an installed package is the code's mistake, so only whole packages count."""
    name = normalised(requirement)
    return module.lower() in (
        name,
        _IMPORT_NAMES.get(name),
        re.sub(r"^(python_|py|django_)|_(python|py|binary)$", "", name),
    )


def distribution_of(module: str) -> str:
    """The name under which a module is most likely installed."""
    top = module.partition(".")[0]
    known = (name for name, imported in _IMPORT_NAMES.items() if imported == top.lower())
    return next(known, top).replace("_", "-")


def dependencies(project: Project) -> dict[str, set[str]]:
    from truegreen.runners.python.requirements import entries

    lists = (paths.parent(path) for path in project.files if _REQUIREMENTS_FILE.fullmatch(path))
    folders = {project.folder, *(paths.parent(f) if paths.name(f) == "requirements" else f for f in lists)}
    own = own_name(project)
    declared: dict[str, set[str]] = {}
    for path, _, text in (entry for folder in sorted(folders) for entry in entries(project.tree, folder)):
        if normalised(text) not in ("", own):
            declared.setdefault(path, set()).add(text)
    return declared


def needed(ignored: IgnoredFiles, base: Project, head: Project) -> Iterator[str]:
    """Which of a Python project's ignored files a checkout needs.

    Builds, package metadata, and code that the base imports too. Other code stays behind: git does not have it.
    """
    for path in ignored.loose:
        if path.endswith(_BUILT) or (path.endswith(".py") and _is_needed_code(path, ignored, base, head)):
            yield path
    for folder in ignored.folders:
        in_a_package = paths.join(paths.parent(folder), "__init__.py") in base.tree
        is_generated = in_a_package and paths.name(folder) != "__pycache__" and _base_expects(folder + "/", base)
        if is_generated or folder.endswith(".egg-info"):
            yield from ignored.under(folder)


def _is_needed_code(path: str, ignored: IgnoredFiles, base: Project, head: Project) -> bool:
    name = paths.name(path)
    if name in ("conftest.py", "sitecustomize.py") or path in base.tree:
        return False
    with (ignored.root / path).open("rb") as file:
        says_generated = bool(_SAYS_GENERATED.search(file.read(600)))
    if name in _VERSION_FILES and says_generated and any(name in head.text(file) for file in _MANIFESTS):
        return True
    return _base_expects(path, base) or (name in _VERSION_FILES and _base_imports(path, base))


def _base_expects(path: str, base: Project) -> bool:
    """The base uses it, and its own rules ignore it: hiding a new file from git does not get it carried."""
    return ignored_by(base.tree, path) and _base_imports(path, base)


def _base_imports(path: str, base: Project) -> bool:
    name = paths.name(path.rstrip("/")).removesuffix(".py")
    statement = re.compile(
        rf"(?m)^[ \t]*(import|from) [^#\n]*\b{re.escape(name)}\b|[\"'][\w.]+\.{re.escape(name)}[\"']"
    )
    return any(statement.search(base.tree.text(user)) for user in base.tree.mentioning(name, "*.py"))
