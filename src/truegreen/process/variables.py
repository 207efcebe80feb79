"""Which of the caller's environment variables a run gets. Every variable that it gets is part of its identity."""

import os
import re
import shutil
from collections.abc import Callable, Mapping

# These say where git and the user's own settings are. Any other GIT_* variable, such as those that a git
# hook exports, could select another repository or index.
_KEPT = ("GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_SSH", "GIT_SSL_")


def steers_git(variable: str) -> bool:
    return variable.startswith("GIT_") and not variable.startswith(_KEPT)


# Ours, and the ways to the user's keys.
_PRIVATE = re.compile(
    r"TRUEGREEN_(HOME|KEY|RUN_ID|INSIDE_TESTS|(STRONGER_)?JUDGE.*)|SSH_AUTH_SOCK|SSH_AGENT_PID|GPG_AGENT_INFO"
)

# These describe the shell, terminal or agent that called us. They are named closely, because a project's own
# CLAUDE_API_KEY, TERMS_URL or SSH_HOST must reach its tests. One that is missing here only costs a needless run.
_OF_THE_SHELL = (
    r"_|PWD|OLDPWD|SHLVL|PS\d|LS_COLORS|(GIT_)?(EDITOR|PAGER)|GPG_TTY|VIRTUAL_ENV_PROMPT|INVOCATION_ID|JOURNAL_STREAM"
    r"|SSH_(CLIENT|CONNECTION|TTY)|XDG_SESSION_(ID|CLASS)|SECURITYSESSIONID|__CFBundleIdentifier|__PYVENV_LAUNCHER__"
    r"|DIRENV_(DIFF|DIR|FILE|WATCHES)|__MISE_(DIFF|SESSION|WATCH)|STARSHIP_(SHELL|SESSION_KEY)"
    r"|ATUIN_(SESSION|HISTORY_ID|SHLVL)"
)
_OF_THE_TERMINAL = (
    r"COLUMNS|LINES|COLORTERM|NO_COLOR|TERM_(PROGRAM|PROGRAM_VERSION|SESSION_ID)|TERMINAL_EMULATOR|TERMCAP|WINDOWID"
    r"|STY|TMUX|TMUX_PANE|ITERM_(PROFILE|SESSION_ID)|KITTY_(WINDOW_ID|PID|LISTEN_ON|PUBLIC_KEY|INSTALLATION_DIR)"
    r"|WEZTERM_.*|WT_(SESSION|PROFILE_ID)|GNOME_TERMINAL_.*|VSCODE_((GIT|IPC|NLS)_.*|PID|CWD|INJECTION|NONCE)"
)
_OF_THE_AGENT = (
    r"AI_AGENT|CLAUDECODE|CLAUDE_((CODE|PLUGIN|AGENT_SDK)_.*|PROJECT_DIR|ENV_FILE|SESSION_ID)"
    r"|CODEX_((SANDBOX|MANAGED_BY|INTERNAL).*|CI|THREAD_ID|SESSION_ID)|GEMINI_(CLI|CLI_.*|CWD|PROJECT_DIR|SESSION_ID)"
    r"|CURSOR_(AGENT|CLI|TRACE_ID|PROJECT_DIR|VERSION|USER_EMAIL|TRANSCRIPT_PATH|CODE_REMOTE)"
    r"|COPILOT_(CLI|(CLI|AGENT)_.*|PROJECT_DIR|SESSION_ID)"
)
_OF_THE_CALLER = re.compile(f"{_OF_THE_SHELL}|{_OF_THE_TERMINAL}|{_OF_THE_AGENT}")

# pre-commit, and prek in its place, leave one of these in each environment that they install a hook into.
_MADE_FOR_A_HOOK = (".install_state_v1", ".install_state_v2", ".prek-hook.json")

# curses and `tput` fail without a terminal type, and every terminfo database has this one.
_FIXED = {"TERM": "xterm"}


def inherit(steers_runner: Callable[[str], bool]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The variables to pass on, and the names of those dropped because they steer git or the runner."""
    visible = {name: value for name, value in os.environ.items() if not _PRIVATE.fullmatch(name)}
    visible = _without_a_hooks_environment(visible)
    dropped = sorted(name for name in visible if steers_git(name) or steers_runner(name))
    return {name: value for name, value in visible.items() if name not in dropped}, tuple(dropped)


def _without_a_hooks_environment(variables: dict[str, str]) -> dict[str, str]:
    """pre-commit activates the environment that it made for truegreen. The user's own is then next on the PATH."""
    active = variables.get("VIRTUAL_ENV", "")
    if not active or not any(os.path.exists(os.path.join(active, mark)) for mark in _MADE_FOR_A_HOOK):
        return variables
    entries = variables.get("PATH", os.defpath).split(os.pathsep)
    path = os.pathsep.join(entry for entry in entries if os.path.dirname(entry.rstrip("/")) != active.rstrip("/"))
    restored = {name: value for name, value in variables.items() if name != "VIRTUAL_ENV"} | {"PATH": path}
    earlier = os.path.dirname(os.path.dirname(shutil.which("python", path=path) or ""))
    return restored | ({"VIRTUAL_ENV": earlier} if earlier and os.path.isfile(f"{earlier}/pyvenv.cfg") else {})


def for_tests(variables: Mapping[str, str]) -> dict[str, str]:
    """The same for every terminal and agent, so that the caller cannot steer the tests and a run can be reused."""
    return {name: value for name, value in variables.items() if not _OF_THE_CALLER.fullmatch(name)} | _FIXED


def identity(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables, with PATH replaced by what it leads to.

    Version managers give each shell its own link to one folder, so links are followed. A folder's time moves when
    a program is installed there or removed.
    """
    folders: dict[str, int] = {}
    for entry in variables.get("PATH", os.defpath).split(os.pathsep):
        if not os.path.isabs(entry):
            folders.setdefault(entry, 0)
        elif os.path.isdir(entry):
            folders.setdefault(os.path.realpath(entry), os.stat(entry).st_mtime_ns)
    return {**variables, "PATH": repr(folders)}
