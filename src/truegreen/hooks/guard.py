"""Refuse a tool call that would change a protected file, switch the hooks off or accept a finding.

This is a courtesy to the agent. It sees only what a call plainly means to write, and the stop's check sees the rest.
"""

import json
import os
import re

from truegreen.hooks.dialects import Event, Payload, text
from truegreen.hooks.session import HookTerms

_WRITING_TOOLS = ("edit", "write", "replace", "create", "delete", "patch")
_PATH_FIELDS = ("file_path", "notebook_path", "path", "filePath", "target_file")
_SHELLS = ("bash", "shell", "run_shell_command", "exec_command")
_ONLY_NAME_IT = ("echo", "printf", "grep", "rg", "git", "gh", "ls", "cat", "find")
_RUN_A_STRING = ("sh", "bash", "zsh", "dash", "script", "eval", "expect", "tmux", "screen")
_HARMLESS = {"--resume", "--help", "-h", "--dry-run"}
_LONGEST_COMMAND = 20_000
_LONGEST_PATH = 4096


def refusal(event: Event, root: str, terms: HookTerms, to_restore: list[str]) -> str:
    if switches_hooks_off(event.tool, event.tool_input):
        return "truegreen: only the person may switch the hooks off. If they are in your way, say so and stop."
    if accepts_findings(event.tool, event.tool_input):
        return "truegreen: only the person may accept a finding. Explain why the change is right, and stop."
    protected = {terms.contract, *terms.locked}.difference(to_restore, [""])
    for spelled in files_written(event.tool, event.tool_input) if protected else ():
        for path in _from_the_root(root, event.folder, spelled):
            if path in protected:
                what = "is the contract" if path == terms.contract else "is locked by the contract"
                return (
                    f"truegreen: {path} {what}, and only the person may change it. "
                    "Change the code instead. If you think that this file is wrong, say so and stop."
                )
    return ""


def _from_the_root(root: str, folder: str, spelled: str) -> list[str]:
    """The file itself, and the one that it links to."""
    if len(spelled) > _LONGEST_PATH:
        return []
    try:
        path = os.path.join(folder, os.path.expanduser(spelled))
        itself = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        return [os.path.relpath(each, root) for each in (itself, os.path.realpath(path))]
    except ValueError:  # a NUL or half a character, which no file's name holds
        return []


def files_written(tool: str, tool_input: object) -> list[str]:
    """As the call spells them, so perhaps relative to the agent's folder."""
    tool, arguments = tool.lower(), _arguments(tool_input)
    body = text(arguments, "command", "cmd", "input", "patch")
    if "*** Begin Patch" in body and ("patch" in tool or tool == "edit" or body.startswith("apply_patch")):
        return re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)", body)
    if tool in _SHELLS:
        return _written_by_script(body)
    writes = any(word in tool for word in _WRITING_TOOLS) and body != "view" and not tool.startswith("mcp")
    return [path] if writes and (path := text(arguments, *_PATH_FIELDS)) else []


def switches_hooks_off(tool: str, tool_input: object) -> bool:
    return any(call[0] == "pause" or (call[0] == "init" and "--undo" in call) for call in _calls(tool, tool_input))


def accepts_findings(tool: str, tool_input: object) -> bool:
    """An approval accepts the findings that it shows."""
    return any(call[0] in ("accept", "review", "approve") for call in _calls(tool, tool_input))


def _calls(tool: str, tool_input: object) -> list[list[str]]:
    """The arguments of each call of truegreen that would do something."""
    script = text(_arguments(tool_input), "command", "cmd") if tool.lower() in _SHELLS else ""
    return [call for call in _calls_in(script) if call and not _HARMLESS.intersection(call)]


def _calls_in(script: str, depth: int = 3) -> list[list[str]]:
    calls: list[list[str]] = []
    for words in _commands(script) if "truegreen" in script and depth else ():
        names = [os.path.basename(word) for word in words]
        if names[0] in _ONLY_NAME_IT:
            continue
        calls += (words[at + 1 : at + 12] for at, name in enumerate(names) if name == "truegreen")
        if not set(names).isdisjoint(_RUN_A_STRING):
            calls += (call for word in words if " " in word for call in _calls_in(word, depth - 1))
    return calls


def _arguments(tool_input: object) -> Payload:
    """Copilot sends them as JSON inside a string, and a patch as a bare string."""
    if isinstance(tool_input, str):
        try:
            tool_input = json.loads(tool_input)
        except (ValueError, RecursionError):
            return {"input": tool_input}
    return tool_input if isinstance(tool_input, dict) else {}


def _commands(script: str) -> list[list[str]]:
    """The words of each simple command, up to the first here-document's text."""
    import shlex

    if (document := script.find("<<")) >= 0:
        script = script[:document] + script[document:].partition("\n")[0]
    lexer = shlex.shlex(script[:_LONGEST_COMMAND], posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip("();|&\n"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:
        return []
    return [words for words in commands if words]


def _written_by_script(script: str) -> list[str]:
    folder, written = "", []
    for words in _commands(script):
        if words[0] in ("cd", "pushd"):
            folder = os.path.join(folder, words[-1])
        written += [os.path.join(folder, path) for path in _written_by(words)]
    return written


def _written_by(words: list[str]) -> list[str]:
    redirected = [words[at + 1] for at, word in enumerate(words[:-1]) if word in (">", ">>", ">|", "&>")]
    words = words[: next((at for at, word in enumerate(words) if word.startswith(("<", ">"))), len(words))]
    program, *rest = (words[1:] if words[:1] == ["git"] else words) or [""]
    operands = [word for word in rest if not word.startswith("-")]
    in_place = any(re.match(r"-[pnEr]*i|--in-place", word) for word in rest)
    if program in ("rm", "unlink", "mv", "tee", "truncate", "chmod") or (program in ("sed", "perl") and in_place):
        return redirected + operands
    return redirected + (operands[-1:] if program == "cp" else [])
