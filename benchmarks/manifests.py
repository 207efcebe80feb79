"""Replay the rules about CI files, requirements and imports over real history. No test is run.

    python benchmarks/manifests.py CLONE... [--commits 60]

For each clone it takes the latest commits that touch CI files, a manifest or an import, and prints every finding for a
person to read. Nothing is installed: the commit's own lock file stands for the environment, and packages are matched to
modules by name alone.
"""

import argparse
import json
import subprocess
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

from truegreen.git.repository import Repository
from truegreen.git.trees import Tree, changes_between
from truegreen.pipelines import lost_checks
from truegreen.records import paths
from truegreen.runners.node import requirements
from truegreen.runners.protocol import Project
from truegreen.runners.python import imports
from truegreen.runners.python.requirements import unmet

CHOICES = {
    "ci": ["--", ".github/workflows", ".github/actions", ".gitlab-ci.yml", ".gitlab"],
    "called": ["--", "tox.ini", ".pre-commit-config.yaml", "Makefile", "justfile", "package.json", "scripts"],
    "requirements": ["--", "pyproject.toml", "package.json"],
    "imports": [r"-G^\s*(import|from) |require\(", "--", "*.py", "*.js", "*.ts", "*.tsx", "*.mjs"],
}


def against_the_lock_file(base, head):
    """None if head has no lock file that can stand for an installation."""
    projects = Project(base, ""), Project(head, "")
    if lock := head.text("uv.lock") or head.text("poetry.lock"):
        locked = {each["name"]: each.get("version", "unknown") for each in tomllib.loads(lock)["package"]}
        return unmet(*projects, locked, {"python_version": "3.14", "python_full_version": "3.14.0"})
    if not (modules := json.loads(head.text("package-lock.json") or "{}").get("packages")):
        return None

    def version_in(folder, name):
        found = (modules.get(paths.join(home, f"node_modules/{name}")) for home in (folder, *paths.ancestors(folder)))
        return next((each.get("version", "") for each in found if each), None)

    return requirements.unmet(*projects, version_in, [""])


def findings(kind, base, head):
    changes = changes_between(base, head)
    if kind in ("ci", "called"):
        return [f"{e.how} {e.path}:{e.job} `{e.text[:70]}` {e.reason[:70]}" for e in lost_checks(base, head, changes)]
    if kind == "requirements":
        found = against_the_lock_file(base, head)
        return found and [f"{e.text} has {e.installed or 'none'}" for e in found if e.is_new and not e.is_optional]
    changed = [change.path for change in changes if change.path in head]
    found = imports.undeclared(base, head, changed, imports.Installed([]))
    found += requirements.undeclared(base, head, changed, lambda folder, name: None)
    return [f"{e.name} {e.path}:{e.line} {'(development)' * e.for_development} {e.code[:70]}" for e in found]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=60)
    parser.add_argument("--only", choices=CHOICES)
    options = parser.parse_args()
    counts = Counter()
    for clone in options.clones:
        with tempfile.TemporaryDirectory() as home, Repository(clone.resolve(), Path(home)) as repository:
            for kind in [options.only] if options.only else CHOICES:
                log = ["git", "log", "--first-parent", "--min-parents=1", "-s", "--format=%H %s", f"-{options.commits}"]
                listed = subprocess.run([*log, *CHOICES[kind]], cwd=clone, capture_output=True, text=True, check=False)
                for commit, _, title in (line.partition(" ") for line in listed.stdout.splitlines()):
                    found = findings(kind, Tree(repository, f"{commit}^"), Tree(repository, commit))
                    counts.update([*[kind] * (found is not None), *[f"{kind} with findings"] * bool(found)])
                    if found:
                        print(clone.name, commit[:8], title[:80], *(f"\n    {line}" for line in found), flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
