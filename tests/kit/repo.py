"""A real git repository in a scratch folder, and the installed command run inside it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from kit import forked
from kit.tools import python_with

TRUEGREEN = [sys.executable, "-m", "truegreen"]
EXIT_CODES = {"pass": 0, "fail": 1, "error": 2, "review": 3}


class Verified(dict):
    """A JSON report."""

    @property
    def verdict(self):
        return self["verdict"]

    @property
    def rules(self):
        """Of the findings that count."""
        return sorted({finding["rule"] for finding in self["findings"] if finding["severity"] != "advisory"})

    @property
    def outcome(self):
        """For one assertion that shows the reason when it fails: `("review", "goalposts.silenced")`."""
        return (self.verdict, *self.rules)

    @property
    def advisories(self):
        return sorted({finding["rule"] for finding in self["findings"] if finding["severity"] == "advisory"})

    @property
    def roles(self):
        return [run["role"] for run in self["runs"]]

    def finding(self, rule):
        [found] = [finding for finding in self["findings"] if finding["rule"] == rule]
        return found

    def run(self, role):
        return next(run for run in self["runs"] if run["role"] == role)


class Repo:
    """`root` also holds the state folder and a scratch HOME, and is the place for anything outside the repository."""

    def __init__(self, root, name="my répo"):
        self.root = Path(root).resolve()
        self.path = self.cwd = self.root / name
        self.home = self.root / "state"
        self.base = None
        self.command = TRUEGREEN
        self.path.mkdir(parents=True, exist_ok=True)
        (self.root / "home").mkdir(exist_ok=True)
        dropped = ("GIT_", "PYTHON", "PYTEST", "COV", "VIRTUAL_ENV", "CONDA_", "XDG_", "TRUEGREEN", "GITHUB_", "SSH_")
        dropped += ("UV_PROJECT", "UV_NO_SYNC")  # set when truegreen verifies itself
        dropped += ("DISPLAY", "WAYLAND_DISPLAY")  # no notification reaches the developer
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        self.env |= {"HOME": str(self.root / "home"), "TRUEGREEN_HOME": str(self.home), "TRUEGREEN_DEBUG": "1"}
        self.use(python_with())
        self.git("init", "-q", "-b", "main")

    def use(self, environment):
        """Put an environment first on the PATH."""
        self.env["PATH"] = f"{environment}/bin:{os.environ['PATH']}"

    def run(self, *command, stdin=""):
        command = list(map(str, command))
        return subprocess.run(
            command, cwd=self.cwd, env=self.env, input=stdin, capture_output=True, errors="replace", timeout=600
        )

    def truegreen(self, *arguments, stdin=""):
        if self.command == TRUEGREEN and forked.can_run_with(self.env):
            done = forked.run(list(map(str, arguments)), cwd=self.cwd, env=self.env, stdin=stdin, timeout=600)
        else:
            done = self.run(*self.command, *arguments, stdin=stdin)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    def judged(self, command, *arguments):
        """Run a command with --json, and check that its exit code agrees with its verdict."""
        done = self.truegreen(command, "--json", *arguments)
        report = Verified(json.loads(done.stdout))
        report.first_failures = re.findall("truegreen: failing: (.*)", done.stderr)
        assert done.returncode == EXIT_CODES[report.verdict]
        return report

    def verify(self, *arguments):
        """Against the marked base, if there is one. Checks that the repository is left as it was."""
        before = self.state()
        report = self.judged("verify", *(["--base", self.base] if self.base else []), *arguments)
        assert self.state() == before
        print(json.dumps(report["findings"], indent=1))
        return report

    def state(self):
        files = (path for path in self.path.rglob("*") if not path.is_dir())
        return {path: (path.lstat().st_size, "objects" in path.parts or path.lstat().st_mtime_ns) for path in files}

    def git(self, *arguments):
        settings = ("user.name=dev", "user.email=dev@example.invalid", "protocol.file.allow=always", "gc.auto=0")
        command = ["git", *(word for setting in settings for word in ("-c", setting)), *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return file

    def write_all(self, files):
        for name, text in files.items():
            self.write(name, text)

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def append(self, name, text):
        (self.path / name).write_text(self.read(name) + dedent(text), encoding="utf-8")

    def prepend(self, name, text):
        (self.path / name).write_text(dedent(text).lstrip("\n") + self.read(name), encoding="utf-8")

    def replace(self, name, old, new):
        assert old in self.read(name), f"{old!r} is not in {name}"
        (self.path / name).write_text(self.read(name).replace(old, new), encoding="utf-8")

    def remove(self, name):
        (self.path / name).unlink()

    def move(self, old, new):
        (self.path / new).parent.mkdir(parents=True, exist_ok=True)
        (self.path / old).rename(self.path / new)

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def mark_base(self):
        """Everything so far was there before the change under test."""
        self.base = self.commit("Base")
        return self.base

    def contract(self, text):
        """Write a contract outside the repository, and return the arguments that name it."""
        return "--contract", self.write("../contract.toml", text).resolve()
