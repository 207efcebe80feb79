"""Stands before `docker` on the PATH: `client.py FOLDER CLIENT ARGUMENTS...`. Imports only the standard library.

For `run`, it puts the Python probe into the mounted checkout, tells it how the container's paths map to ours, and
adds the variables that start it. It keeps every call of Compose to a project of our own, and notes what was started and
why that failed. Every other call goes through as it is.
"""

import ast
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

Mount = tuple[str, str]  # a folder's name inside the container, and outside

_PROBE = ".truegreen-probe"
_STARTING = ("up", "run", "create", "start", "restart")
_KEPT_BYTES = 8192
_OF_THE_ENGINE = re.compile(r"Error response from daemon|^Error: |Cannot (start|create) ")
_STARTS_TESTS = re.compile(r"\b(py\.?test|unittest|test|tests|tox|nox|jest|vitest|mocha|rspec|phpunit|prove|bats)\b")
_ONLY_SUPPORTS = re.compile(r"\b(pg_isready|psql|createdb|dropdb|mysql\w*|redis-cli|mongosh|test -\w)\b")
# Options of `run` and `exec` that take no value. Any other is taken to have one.
_FLAGS = re.compile(
    r"-[diTtPq]+|--(rm|detach|interactive|tty|init|privileged|read-only|build|quiet.*|no-.*|publish-all|remove-orphans"
    r"|service-ports|use-aliases|dry-run|sig-proxy|oom-kill-disable|compatibility|verbose|all-resources|debug|tls.*)|-D"
)


def main(folder: Path, client: str, arguments: list[str]) -> NoReturn:
    settings = json.loads((folder / "settings.json").read_text())
    _note(folder / "called", "")
    verb = _first_operand(arguments, 0)
    is_compose = client.endswith("compose") or arguments[verb : verb + 1] == ["compose"]
    if arguments[verb : verb + 1] in (["compose"], ["container"]):
        verb = _first_operand(arguments, verb + 1)
    action = "".join(arguments[verb : verb + 1])
    if is_compose:
        project = _keep_to_our_project(arguments, verb, settings)
        if action in (*_STARTING, "down"):
            _rule_out_shared_volumes(folder, [client, *arguments[:verb]], settings["project"])
        if action in _STARTING:
            _note(folder / "started", f"{os.path.basename(client)} {project}\n")
    is_a_tests_own = "TRUEGREEN_INSIDE_TESTS" in os.environ or not settings["may_hold_the_tests"]
    if not is_a_tests_own:
        _follow_the_tests(folder, client, arguments, verb, settings, is_compose=is_compose)
    if action in _STARTING and (is_compose or not is_a_tests_own):
        _run_and_note_complaints(folder, [client, *arguments])
    os.execv(client, [client, *arguments])


def _keep_to_our_project(arguments: list[str], verb: int, settings: dict[str, Any]) -> str:
    """Returns the project. `-p` outranks the variable, which outranks `.env`, the file's `name` and the folder's."""
    project = _our_name_for(os.environ.get("COMPOSE_PROJECT_NAME", ""), settings)
    os.environ["COMPOSE_PROJECT_NAME"] = project
    for index, word in enumerate(arguments[:verb]):
        if word in ("-p", "--project-name"):
            project = arguments[index + 1] = _our_name_for(arguments[index + 1], settings)
        elif joined := re.fullmatch(r"(-p=?|--project-name=)(.+)", word):
            project = _our_name_for(joined[2], settings)
            arguments[index] = joined[1] + project
    return project


def _our_name_for(name: str, settings: dict[str, Any]) -> str:
    """A name that the repository spells may be the user's stack. One that a fixture made up is kept for it to find."""
    ours, checkout = str(settings["project"]), Path(settings["checkout"])
    if not name or name.startswith(ours):
        return name or ours
    search = ["git", "-C", str(checkout), "grep", "-qwF", "--untracked", "--no-exclude-standard", "-e", name]
    is_the_folders = re.sub(r"[^a-z0-9_-]", "", checkout.name.lower()) in name
    is_made_up = not is_the_folders and subprocess.run(search, stdin=subprocess.DEVNULL).returncode == 1
    return name if is_made_up else f"{ours}-{name}"


def _rule_out_shared_volumes(folder: Path, compose: list[str], ours: str) -> None:
    """A volume with a fixed name is the same in every project, and `down --volumes` would remove it."""
    try:
        model = json.loads(_answer([*compose, "config", "--format", "json"]))
        names = [each["name"] for each in model["volumes"].values() if not each.get("external")]
    except (ValueError, LookupError, TypeError, AttributeError):
        return
    for name in (name for name in names if not name.startswith(ours)):
        label = '{{index .Labels "com.docker.compose.project"}}'
        engine = os.path.basename(compose[0]).removesuffix("-compose")
        owner = _answer([engine, "volume", "inspect", "--format", label, name]).strip()
        if owner and owner != model.get("name") and not owner.startswith(ours):
            _refuse(folder, "container.shared_volume", name)


def _answer(command: list[str]) -> str:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace").stdout
    except OSError:
        return ""


def _run_and_note_complaints(folder: Path, command: list[str]) -> NoReturn:
    """A fixture may swallow the engine's complaint, or a long log may bury it."""
    child = subprocess.Popen(command, stderr=subprocess.PIPE, close_fds=False)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: child.send_signal(received))
    assert child.stderr
    last = b""
    while True:
        has_ended = child.poll() is not None  # a process that it leaves behind may keep the pipe open
        if select.select([child.stderr], [], [], 0 if has_ended else 0.1)[0]:
            if not (chunk := os.read(child.stderr.fileno(), _KEPT_BYTES)):
                break
            last = (last + chunk)[-_KEPT_BYTES:]
            sys.stderr.buffer.write(chunk)
            sys.stderr.buffer.flush()
        elif has_ended:
            break
    if status := child.wait():  # what a container itself printed is not the engine's word
        lines = last.decode(errors="replace").splitlines()
        _note(folder / "complaints", "".join(f"{line}\n" for line in lines if _OF_THE_ENGINE.search(line)))
    sys.exit(status if status >= 0 else 128 - status)


def _note(file: Path, text: str) -> None:
    with file.open("a", encoding="utf-8") as notes:
        notes.write(text)


def _follow_the_tests(
    folder: Path, client: str, arguments: list[str], verb: int, settings: dict[str, Any], *, is_compose: bool
) -> None:
    target = _first_operand(arguments, verb + 1)
    inner = " ".join(arguments[target + 1 :])
    starts_tests = bool(_STARTS_TESTS.search(inner) and not _ONLY_SUPPORTS.search(inner))
    if arguments[verb : verb + 1] == ["exec"] and starts_tests:
        _refuse(folder, "container.exec")
    if arguments[verb : verb + 1] == ["run"] and target < len(arguments):
        service = _service([client, *arguments[:verb]], arguments[target]) if is_compose else {}
        options = list(_options(arguments[verb + 1 : target]))
        if mounts := _of_the_checkout(_mounts(service, options), settings["checkout"]):
            added = _variables(settings, mounts, _python_path(service, options))
            arguments[target:target] = [word for pair in added.items() for word in ("-e", "=".join(pair))]
        elif starts_tests:
            _refuse(folder, "container.not_mounted")


def _refuse(folder: Path, rule: str, about: str = "") -> NoReturn:
    (folder / rule).write_text(about)
    sys.exit(f"truegreen: {rule}")


def _first_operand(arguments: list[str], index: int) -> int:
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if _takes_the_next_word(arguments[index]) else 1
    return index


def _takes_the_next_word(option: str) -> bool:
    return "=" not in option and not _FLAGS.fullmatch(option) and (option.startswith("--") or len(option) == 2)


def _options(words: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for word in remaining:
        if _takes_the_next_word(word):
            yield word, next(remaining, "")
        else:
            yield (
                (word.partition("=")[0], word.partition("=")[2]) if word[1] == "-" else (word[:2], word[2:].lstrip("="))
            )


def _service(compose: list[str], name: str) -> dict[str, Any]:
    """As Compose itself resolves it, with overrides, variables and relative paths."""
    done = subprocess.run(
        [*compose, "config", "--format", "json", name], stdout=subprocess.PIPE, stdin=subprocess.DEVNULL
    )
    try:
        return dict(json.loads(done.stdout)["services"][name])
    except (ValueError, KeyError, TypeError):
        sys.exit(f"truegreen: `compose config --format json` does not describe the service {name}. Is it Compose 2?")


def _mounts(service: dict[str, Any], options: list[tuple[str, str]]) -> Iterator[Mount]:
    yield from ((v["target"], v["source"]) for v in service.get("volumes", ()) if v.get("type") == "bind")
    for option, value in options:
        if option in ("-v", "--volume") and value.startswith(("/", ".")) and ":" in value:
            yield value.split(":")[1], value.split(":")[0]
        elif option == "--mount":
            fields = dict(field.partition("=")[::2] for field in value.split(","))
            inside = fields.get("target") or fields.get("dst") or fields.get("destination")
            if fields.get("type") == "bind" and inside:
                yield inside, fields.get("source") or fields.get("src", "")


def _of_the_checkout(mounts: Iterator[Mount], checkout: str) -> list[Mount]:
    """Innermost first."""
    real = ((inside.rstrip("/"), Path(outside).resolve()) for inside, outside in mounts)
    ours = [(inside, str(outside)) for inside, outside in real if outside.is_relative_to(checkout) and outside.is_dir()]
    return sorted(ours, key=lambda mount: -len(mount[0]))


def _python_path(service: dict[str, Any], options: list[tuple[str, str]]) -> str:
    given = dict(value.partition("=")[::2] for option, value in options if option in ("-e", "--env"))
    return str(given.get("PYTHONPATH") or (service.get("environment") or {}).get("PYTHONPATH") or "")


def _variables(settings: dict[str, str], mounts: list[Mount], python_path: str) -> dict[str, str]:
    variables = {"TRUEGREEN_RUN_ID": os.environ.get("TRUEGREEN_RUN_ID", "")}
    if Path(settings["probe"], "loader.py").exists():
        inside, outside = mounts[-1]
        _carry_probe(settings, Path(outside, _PROBE), f"{inside}/{_PROBE}", mounts)
        entries = filter(None, [f"{inside}/{_PROBE}/path", python_path])
        variables |= {"PYTHONPATH": ":".join(entries), "PYTHONDONTWRITEBYTECODE": "1"}
    return variables


def _carry_probe(settings: dict[str, str], copy: Path, name_inside: str, mounts: list[Mount]) -> None:
    """The folder of events moves into the mount, and a link to it stays where truegreen reads."""
    probe, events = Path(settings["probe"]), Path(settings["probe"], "events")
    shutil.copytree(probe, copy, ignore=shutil.ignore_patterns("events"), dirs_exist_ok=True)
    (copy / ".gitignore").write_text("*\n")
    events.resolve().rename(copy / "events")
    events.unlink(missing_ok=True)
    events.symlink_to(copy / "events")
    start_up = copy / "path/sitecustomize.py"
    start_up.write_text(start_up.read_text().replace(ascii(str(probe))[1:-1], ascii(name_inside)[1:-1]))
    # Our PYTHONPATH hides one that the image sets, which as a rule names the mount.
    behind = [folder for inside, _ in mounts for folder in (inside, f"{inside}/src")]
    own = {"mounts": mounts, "worktrees": [], "ahead": [], "behind": behind, "host": settings["host"]}
    (copy / "settings").write_text(ascii({**ast.literal_eval((probe / "settings").read_text()), **own}))
    for path in (copy, *copy.rglob("*")):  # the container's user may be anyone
        if path.is_dir() or path.parent.name != "events":
            path.chmod(0o777 if path.name == "events" else 0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
