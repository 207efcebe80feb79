"""Runs as each of the project's Python processes starts: point its imports at the checkout, and wait for a runner.

Nothing here imports pytest, unittest or Django. A runner's plugin is attached when the process itself imports that
runner, so a process that runs no tests pays for none of them.
"""

from __future__ import annotations

import atexit
import importlib
import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import channel, used_files
from .channel import CHECKOUT, SETTINGS

_PYTEST_VARIABLE = "PYTEST_PLUGINS"
_PYTEST_PLUGIN = "truegreen_probe.pytest_plugin"
_START_UP = os.path.join(globals().get("FOLDER", ""), "path")  # holds our `sitecustomize`
_PASSED_ON = ("TRUEGREEN_RUN_ID", "PYTHONDONTWRITEBYTECODE")


def start(in_overlay: bool) -> None:
    sys.dont_write_bytecode = True  # or we would write to the borrowed environment
    by_its_full_path = not in_overlay and os.path.realpath(sys.prefix) == os.path.realpath(SETTINGS["prefix"])
    sys.meta_path.insert(0, _ImportWatcher(in_overlay, by_its_full_path))
    if in_overlay:
        sys.path.extend(SETTINGS["ahead"])
        for folder in SETTINGS["sites"]:
            site.addsitedir(folder)
    elif by_its_full_path:
        _add_the_overlay()
    sys.path[:] = [_to_checkout(entry) for entry in sys.path]
    sys.path.extend(folder for folder in SETTINGS["behind"] if folder not in sys.path)
    _redirect_editable_finders()
    if SETTINGS.get("effects"):
        importlib.import_module(f"{__package__}.effects").watch()
    atexit.register(used_files.report_quietly)
    used_files.report_before_sudden_ends()
    if "/bin/" in (script := getattr(sys, "argv", [""])[0]):
        used_files.note_program(os.path.abspath(script))


def _add_the_overlay() -> None:
    """Give the project's own interpreter the path that it would have in the overlay."""
    first = next((index for index, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    later = sys.path[first:]
    del sys.path[first:]
    site.addsitedir(SETTINGS["overlay_site"])
    sys.path.extend([*SETTINGS["ahead"], *later])


def _to_checkout(path: str) -> str:
    worktree = used_files.worktree_of(path)
    return CHECKOUT + os.path.realpath(path)[len(worktree) :] if worktree else path


def _redirect_editable_finders() -> None:
    for index, finder in enumerate(sys.meta_path):
        if "editabl" in str(getattr(finder, "__module__", "")).lower():
            sys.meta_path[index] = _Redirected(finder)
    for name, module in sys.modules.copy().items():
        if name.startswith("__editable__"):  # setuptools also serves namespace packages from these tables
            for package, folder in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = _to_checkout(folder)
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = map(_to_checkout, folders)
        elif isinstance(folders := getattr(module, "__path__", None), list) and not getattr(module, "__file__", None):
            folders[:] = map(_to_checkout, folders)  # a namespace package that a .pth file made


class _Redirected:
    """An editable install's finder, answering with the checkout's copy of whatever it finds in a worktree."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder
        # These would build from the user's working tree on import, and write there. `builds.py` checks what they built.
        if hasattr(finder, "_build_cmd"):  # meson-python, which opens a log in the build folder unless it is verbose
            vars(finder).update(_build_cmd=["true"], _verbose=True, _work_to_do=lambda variables: False)
        elif hasattr(finder, "rebuild_flag"):  # scikit-build-core
            finder.rebuild_flag = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec is None or not spec.origin or (moved := _to_checkout(spec.origin)) == spec.origin:
            return spec
        if os.path.realpath(spec.origin) in SETTINGS.get("builds", ()) and not os.path.exists(moved):
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, moved) if os.path.exists(moved) else None


class _ImportWatcher:
    """Finds nothing. It notices a runner being imported, and attaches the probe's part for that runner."""

    def __init__(self, in_overlay: bool, by_its_full_path: bool) -> None:
        self._in_overlay = in_overlay
        self._by_its_full_path = by_its_full_path
        self._waiting = dict(SETTINGS["attach"])

    def find_spec(self, name: str, path: Any = None, target: object = None) -> None:
        for folder in path or () if name.endswith(".__main__") else ():
            used_files.note_program(f"{folder}/__main__.py")
        if self._in_overlay and (name == "coverage" or name in self._waiting):
            self._in_overlay = False
            _show_the_real_prefix()
        if name == "pip" and self._by_its_full_path and not channel.nested():
            os.environ.setdefault("PIP_PYTHON", SETTINGS["overlay"] + "/bin/python")
        if (part := self._waiting.pop(name, None)) and not channel.nested():
            module, _, function = part.partition(":")
            getattr(importlib.import_module(f"{__package__}.{module}"), function)()


def _show_the_real_prefix() -> None:
    """Installers must see the overlay, so that they write there. Tests and coverage must not notice it."""
    import sysconfig

    sys.prefix = sys.exec_prefix = SETTINGS["prefix"]
    sysconfig.get_config_vars().update(dict.fromkeys(("base", "platbase", "prefix", "exec_prefix"), sys.prefix))


def run_hidden_sitecustomize(own_folder: str) -> None:
    """Outside the overlay we start as `sitecustomize`, which must not cost the project its own."""
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != own_folder])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


def offer_pytest_plugin() -> None:
    """Have pytest load the probe. Only a process that can import the plugin is ever told to."""
    os.environ[_PYTEST_VARIABLE] = ",".join([_PYTEST_PLUGIN, *_other_plugins()])


def withdraw_pytest_plugin() -> None:
    if others := _other_plugins():
        os.environ[_PYTEST_VARIABLE] = ",".join(others)
    else:
        os.environ.pop(_PYTEST_VARIABLE, None)


def _other_plugins() -> list[str]:
    return [name for name in os.environ.get(_PYTEST_VARIABLE, "").split(",") if name and name != _PYTEST_PLUGIN]


def follow_wrapper() -> None:
    """Follow tox and nox into the environments that they build, past their filters on variables."""
    sys.addaudithook(_on_new_process)


def _on_new_process(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen" and isinstance(variables := arguments[3], dict):
        entries = [entry for entry in variables.get("PYTHONPATH", "").split(os.pathsep) if entry and entry != _START_UP]
        variables["PYTHONPATH"] = os.pathsep.join([_START_UP, *entries])
        variables.update({name: os.environ[name] for name in _PASSED_ON if name in os.environ})
        _enter_environment(variables.get("VIRTUAL_ENV", ""))


def _enter_environment(environment: str) -> None:
    """For a command that passes -I or sets PYTHONPATH itself. Only an environment in the checkout is ours to change."""
    if environment and channel.in_checkout(os.path.realpath(environment)):
        import glob

        with open(os.path.join(_START_UP, "sitecustomize.py"), encoding="ascii") as file:
            line = file.readline()
        for folder in glob.glob(os.path.join(glob.escape(environment), "lib/*/site-packages")):
            with open(os.path.join(folder, "zz_truegreen.pth"), "w", encoding="ascii") as file:
                file.write(line)
