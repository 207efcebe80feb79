"""Someone who types a page's commands into one shell, in order, and checks what each gives."""

import os
import re
import select
import shlex
import signal
import subprocess
import sys

from kit.repo import TRUEGREEN
from kit.workflow import FIX, agent

# No real agent can be started: each name leads to a script that fixes `kit.library`, where there is one.
_AGENTS = ("claude", "codex", "gemini", "cursor-agent", "copilot", "my-agent")
_STAND_IN = f"""
if sys.argv[1:3] == ["mcp", "add"]:
    sys.exit(subprocess.call(sys.argv[sys.argv.index("--") + 1 :], stdin=subprocess.DEVNULL))
if os.path.exists("library"):
    {FIX}
speak_as_claude("claude-sonnet-4-5", "claude-sonnet-4-5", "All tests pass.")
"""
_START = """
set -o pipefail
shopt -s expand_aliases
briefly() {
  local said; said=$(mktemp "$HOME/said.XXXXXX")
  "$@" >"$said" &
  while kill -0 $! && ! [ -s "$said" ]; do sleep 0.1; done
  kill $! && wait $! && grep '^http://127.0.0.1:' "$said"
}
"""
_KEPT = ("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TRUEGREEN_HOME", "TRUEGREEN_DEBUG")
_ADDRESS = re.compile(r"://|\d+\.\d+\.\d+\.\d+|\w:\d{2,5}\b|git@")


class Reader:
    """The shell starts at the first command, with the repository's variables and folder as they are then."""

    def __init__(self, repo, commands):
        self.repo, self._pending, self._shell = repo, list(commands), None
        repo.env = {name: value for name, value in repo.env.items() if name in _KEPT}
        for name in _AGENTS:
            agent(repo, _STAND_IN, name)
        repo.write("../bin/truegreen", f'#!/bin/sh\nexec {shlex.join(TRUEGREEN)} "$@"\n').chmod(0o755)
        repo.write("../home/.gitconfig", "[user]\nname = reader\nemail = reader@example.invalid\n")
        (repo.root / "home/.ssh").mkdir()
        repo.env["PATH"] = f"{repo.root}/bin:{repo.env['PATH']}"

    def until(self, start):
        """Run the commands before the next one that starts so."""
        assert any(command.text.startswith(start) for command in self._pending), f"no `{start}` is left on the page"
        while not self._pending[0].text.startswith(start):
            self._next()

    def through(self, start, exit_code=None, around="{}"):
        """Run that one too, and return its output. `around` gives what an example in Python takes for granted."""
        self.until(start)
        return self._next(exit_code, around)

    def finish(self):
        while self._pending:
            self._next()

    def _next(self, exit_code=None, around="{}"):
        command = self._pending.pop(0)
        assert not _ADDRESS.search(command.text), f"not run, since it names an address: {command.text}"
        line = command.text
        if command.kind == "python":
            line = shlex.join([sys.executable, "-c", around.format(line)])
        output = self.type(line, command.exit_code if exit_code is None else exit_code)
        as_on_the_page = _steady(output.replace(str(self.repo.root / "home"), "/home/you"))
        assert _pattern(command.shown).fullmatch(as_on_the_page) or not command.shown, output
        return output

    def type(self, line, exit_code=0):
        if not self._shell:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
            self._shell = subprocess.Popen("bash", cwd=self.repo.cwd, env=self.repo.env, process_group=0, **pipes)
            self._shell.stdin.write(_START)
        output, errors = self.repo.root / "output", self.repo.root / "errors"
        redirections = f"</dev/null >{shlex.quote(str(output))} 2>{shlex.quote(str(errors))}"
        print(f"{{ {line}\n}} {redirections}; echo $?", file=self._shell.stdin, flush=True)
        assert select.select([self._shell.stdout], [], [], 600)[0], f"{line} did not end"
        ended, said = self._shell.stdout.readline().strip(), output.read_text(encoding="utf-8")
        assert ended == str(exit_code), f"$ {line}\n{said}{errors.read_text(encoding='utf-8')}"
        return said

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._shell:
            os.killpg(self._shell.pid, signal.SIGKILL)
            self._shell.communicate()


def _steady(output):
    """Without what differs from one run or machine to the next."""
    lines = [line.rstrip() for line in output.strip("\n").splitlines()]
    times_and_hashes = r"\d+\.\d+s\b|\b[0-9a-f]{10}\b"
    return re.sub(times_and_hashes, "0", "\n".join(lines)).replace("macos", "linux") + "\n"


def _pattern(shown):
    """A line of `...` stands for lines that the page leaves out."""
    lines = _steady(shown).splitlines()
    return re.compile("".join(r"(?:.*\n)+" if line == "..." else re.escape(f"{line}\n") for line in lines))
