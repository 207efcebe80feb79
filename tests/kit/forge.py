"""A stand-in for GitHub: its REST API on loopback, over a real git repository, and a runner for the two Actions.

    with Forge(origin) as forge:
        pull = forge.open("work")
        forge.verify(pull)  # the first workflow, and then the second, as GitHub would start them
        forge.review(pull, "reviewer")
        assert forge.state(pull.head) == "success"

It keeps to what GitHub documents: short pages with a Link header, a token with permissions, a redirect to an artifact
that refuses the token, and no list of pull requests in a run.
"""

import io
import itertools
import json
import os
import re
import subprocess
import sys
import threading
import zipfile
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

import yaml

from kit.repo import Repo
from kit.reports import run_of
from truegreen.records.facts import Base, Facts, Subject, SuiteFacts
from truegreen.records.findings import Finding
from truegreen.verifier.verification import report_on

ROOT = Path(__file__).parents[2]
WORKFLOW = ".github/workflows/truegreen.yml"
READ_TOKEN, WRITE_TOKEN = "ghs_made_up_for_reading", "ghs_made_up_for_writing"
HEAD = "c" * 40
_PAGE = 2  # so that every list of three is paged
_OURS, _FORK = {"id": 1}, {"id": 2}


def _yaml(name):
    return yaml.safe_load((ROOT / name).read_text())


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def reported(*files, commit=HEAD, base="a" * 40, outcome="passed"):
    """A report of plain values, with one finding to review for each of the files."""
    texts = {"rule": "made.up", "summary": "A test changed", "expected": "the old one", "observed": "a new one"}
    facts = Facts(
        subject=Subject(commit, "d" * 40),
        base=Base(base, "b" * 40),
        suites=(SuiteFacts(runner="pytest", command=("pytest",)),),
        runs=(run_of("claim", {"a": outcome}), run_of("baseline", {"a": "passed"})),
        obstacles=tuple(Finding(severity="review", files=(file,), **texts) for file in files),
    )
    return report_on(facts)


def accept_at_a_terminal(repo, finding):
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        command = [*repo.command, "accept", finding]
        done = subprocess.run(command, cwd=repo.cwd, env=repo.env, stdin=terminal, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


class Job(Repo):
    """One job on a runner. The steps that install things are left out: it uses the truegreen under test."""

    def __init__(self, origin, root, ref=None, event=None, action="action.yml"):
        super().__init__(root, "home/work/project")
        self.action = _yaml(action)
        if ref:
            self.git("remote", "add", "origin", origin.path.as_uri())
            self.git("fetch", "-q", "--depth=1", "origin", ref)
            self.git("checkout", "-q", "--detach", "FETCH_HEAD")
            self.env["GITHUB_SHA"] = self.git("rev-parse", "HEAD")
        self.temp = self.root / "home/work/_temp"
        self.work = self.temp / "truegreen"
        self.work.mkdir(parents=True)
        (self.work / "venv").symlink_to(sys.prefix)
        files = {f"GITHUB_{name}": self.temp / name for name in ("ENV", "OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        for file in files.values():
            file.touch()
        places = {"RUNNER_TEMP": self.temp, "GITHUB_WORKSPACE": self.path, **files}
        self.env |= {name: str(path) for name, path in places.items()} | {"CI": "true", "GITHUB_TOKEN": READ_TOKEN}
        (self.temp / "EVENT_PATH").write_text(json.dumps(event or {}))

    def steps(self, only=("prepare", "verify", "sign", "conclude", "publish"), **inputs):
        """Returns the exit code of the last step that ran."""
        defaults = {name: spec["default"] for name, spec in self.action["inputs"].items()}
        inputs = defaults | {"token": READ_TOKEN} | inputs
        values = {f"inputs.{name}": value for name, value in inputs.items()}
        values |= {"steps.install.outputs.work": str(self.work), "github.token": WRITE_TOKEN}
        values["inputs.key != ''"] = str(bool(inputs.get("key"))).lower()
        self.log = ""
        for step in (step for step in self.action["runs"]["steps"] if step["id"] in only):
            own = {name: values[re.fullmatch(r"\$\{\{ (.*) }}", value)[1]] for name, value in step["env"].items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, cwd=self.path, env=self.env | own, capture_output=True, text=True)
            self.log += done.stdout + done.stderr
            if done.returncode:
                break
        print(self.log)
        assert "Traceback (most recent call last)" not in done.stderr
        self.exit_code = done.returncode
        return done.returncode

    def wrote(self, name):
        return (self.temp / name).read_text()


@dataclass
class Pull:
    origin: Repo
    number: int
    branch: str
    author: str
    repo: dict
    created_at: str
    target: str = "main"
    squashed: str = ""  # the commit that the queue made of it
    reviews: list = field(default_factory=list)
    comments: list = field(default_factory=list)

    @property
    def head(self):
        return self.origin.git("rev-parse", self.branch)

    def json(self):
        return {
            "number": self.number,
            "user": user(self.author),
            "created_at": self.created_at,
            "head": {"sha": self.head, "ref": self.branch, "repo": self.repo},
            "base": {"sha": self.origin.git("rev-parse", self.target), "ref": self.target, "repo": _OURS},
        }


class Forge:
    def __init__(self, origin, **inputs):
        """`inputs` are those of the first workflow's Action."""
        self.origin, self.inputs = origin, inputs
        self.access = {"author": "write", "reviewer": "write", "reader": "read", "helper[bot]": "write"}
        self.permissions = {
            READ_TOKEN: _yaml("examples/ci/github.yml")["permissions"],
            WRITE_TOKEN: _yaml("examples/ci/github-publish.yml")["permissions"],
        }
        self.pulls, self.runs, self.archives, self.statuses = [], [], {}, {}
        self.reruns = []  # the runs that were asked to start again
        self.failures = []  # (status, body, headers), each sent once in place of an answer
        self.calls = []
        self._numbers = itertools.count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.forge = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.variables = {
            "GITHUB_API_URL": self.url,
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_REPOSITORY": "owner/project",
            "GITHUB_WORKFLOW_REF": f"owner/project/{WORKFLOW}@refs/pull/1/merge",
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def now(self):
        return "2030-01-01T00:{:02}:{:02}Z".format(*divmod(next(self._numbers), 60))

    # What people do.

    def open(self, branch, author="author", fork=False, target="main"):
        repo = _FORK if fork else _OURS
        self.pulls.append(Pull(self.origin, len(self.pulls) + 1, branch, author, repo, self.now(), target))
        return self.pulls[-1]

    def add_review(self, pull, who, state="APPROVED"):
        pull.reviews.append({"user": user(who), "state": state, "commit_id": pull.head, "submitted_at": self.now()})
        return pull.reviews[-1]

    def add_comment(self, pull, who, body):
        times = dict.fromkeys(("created_at", "updated_at"), self.now())
        pull.comments.append({"id": next(self._numbers), "user": user(who), "body": body, **times})
        return pull.comments[-1]

    # What GitHub does in turn.

    def add_run(self, pull, report=None, event="pull_request", **fields):
        """A run that has ended, and that uploaded these bytes as report.json."""
        number = next(self._numbers)
        run = {"id": number, "event": event, "path": WORKFLOW, "run_attempt": 1, "conclusion": "failure"}
        run |= {"head_sha": pull.head, "head_branch": pull.branch, "head_repository": pull.repo, "pull_requests": []}
        self.runs.append(run | {"created_at": self.now(), "html_url": f"{self.url}/runs/{number}"} | fields)
        if report is not None:
            self.upload(self.runs[-1], report)
        return self.runs[-1]

    def upload(self, run, report):
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("report.json", report)
        self.archives[run["id"]] = data.getvalue()

    def job(self, ref, event, action="action.yml"):
        job = Job(self.origin, self.origin.root / f"runner-{next(self._numbers)}", ref, event, action)
        job.env |= self.variables
        return job

    def verify(self, pull):
        """After a push. Returns the first workflow's job."""
        return self._both_workflows(self.add_run(pull), {"pull_request": pull.json()})

    def review(self, pull, who, state="APPROVED"):
        event = {"review": self.add_review(pull, who, state), "pull_request": pull.json()}
        return self._both_workflows(self.add_run(pull, event="pull_request_review"), event)

    def enqueue(self, pull):
        """Returns the job, and the merge group's head."""
        base = self.origin.git("rev-parse", pull.target)
        branch, head = self.add_to_queue(pull, base)
        group = {"head_sha": head, "base_sha": base, "head_ref": f"refs/heads/{branch}"}
        run = self.add_run(pull, event="merge_group", head_sha=head, head_branch=branch, head_repository=_OURS)
        return self._both_workflows(run, {"merge_group": group}), head

    def add_to_queue(self, pull, base):
        tree = self.origin.git("merge-tree", "--write-tree", base, pull.head)
        head = pull.squashed = self.origin.git("commit-tree", tree, "-p", base, "-m", "Squashed")
        self.origin.git("branch", branch := f"gh-readonly-queue/{pull.target}/pr-{pull.number}-{base}", head)
        return branch, head

    def _both_workflows(self, run, event):
        run |= {"conclusion": None, "trigger": event}
        job = self.job(run["head_sha"], event)
        run["conclusion"] = "failure" if job.steps(**self.inputs) else "success"
        if (report := job.work / "results/report.json").exists():
            self.upload(run, report.read_bytes())
        assert self.job(None, {"workflow_run": run}, "publish/action.yml").steps() == 0
        return job

    def rerun(self):
        """Run the job that has waited longest to start again."""
        run = self.reruns.pop(0)
        run["run_attempt"] += 1
        return self._both_workflows(run, run["trigger"])

    def state(self, commit):
        return self.statuses.get(commit, {}).get("state")

    # The API.

    def answer(self, method, url, headers, body):
        path, query = unquote(urlsplit(url).path), dict(parse_qsl(urlsplit(url).query))
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        self.calls.append(f"{method} {path.removeprefix('/repos/owner/project/')}")
        if self.failures:
            return self.failures.pop(0)
        if path.startswith("/storage/"):
            return (400, {}, {}) if token else (200, self.archives[int(path.rpartition("/")[2])], {})
        if token not in self.permissions:
            return 401, {"message": "Bad credentials"}, {}
        for pattern, permission, respond in self._routes(query, body):
            if found := re.fullmatch(pattern, self.calls[-1]):
                enough = ("read", "write") if method == "GET" else ("write",)
                if permission and self.permissions[token].get(permission) not in enough:
                    return 403, {"message": "Resource not accessible by integration"}, {}
                return respond(*found.groups())
        return _NOT_FOUND

    def _pulls_with(self, commit):
        return [pull.json() for pull in self.pulls if commit in (pull.head, pull.squashed)]

    def _routes(self, query, body):
        def pull(number):
            return self.pulls[int(number) - 1]

        def paged(items, inside="", **more):
            start = (int(query.get("page", 1)) - 1) * _PAGE
            link = {"Link": f'<{self.url}/next>; rel="next"'} if items[start + _PAGE :] else {}
            page = items[start : start + _PAGE]
            return 200, {inside: page, "total_count": len(items), **more} if inside else page, link

        def git(*arguments):
            done = subprocess.run(["git", *arguments], cwd=self.origin.path, env=self.origin.env, capture_output=True)
            return None if done.returncode else done.stdout

        def contents(path):
            data = git("show", f"{query['ref']}:{path}")
            return _NOT_FOUND if data is None else (200, data, {})

        def compare(base, head):
            if not (common := git("merge-base", base, head)):
                return _NOT_FOUND
            commits = [{"sha": sha} for sha in git("rev-list", f"{base}..{head}").decode().split()]
            return paged(commits, "commits", merge_base_commit={"sha": common.decode().strip()})

        def refs(start):
            lines = (line.split() for line in git("show-ref").decode().splitlines())
            return 200, [{"ref": ref, "object": {"sha": sha}} for sha, ref in lines if ref.startswith(start, 5)], {}

        def runs(file):
            asked = {"path": f".github/workflows/{file}", "head_branch": query.get("branch")}
            asked |= {name: query.get(name) for name in ("event", "head_sha")}
            found = [run for run in self.runs if all(value in (None, run[name]) for name, value in asked.items())]
            return paged(
                [run for run in found[::-1] if run["created_at"] >= query.get("created", "")[2:]], "workflow_runs"
            )

        def artifacts(run):
            has_one = int(run) in self.archives and query["name"] == "truegreen"
            return paged([{"id": int(run), "expired": self.archives[int(run)] is None}] if has_one else [], "artifacts")

        def access(login):
            return (200, {"permission": self.access[login]}, {}) if login in self.access else _NOT_FOUND

        def comment(number):
            assert len(body["body"]) <= 65536
            return 201, self.add_comment(pull(number), "github-actions[bot]", body["body"]), {}

        def edit(number):
            [found] = [each for pull in self.pulls for each in pull.comments if each["id"] == int(number)]
            found |= {"body": body["body"], "updated_at": self.now()}
            return 200, found, {}

        def status(commit):
            assert (body["context"], len(body["description"]) <= 140) == ("truegreen", True)
            self.statuses[commit] = body
            return 201, body, {}

        def rerun(number):
            self.reruns += [run for run in self.runs if run["id"] == int(number)]
            return 201, b"", {}

        return [
            ("GET pulls", "pull-requests", lambda: paged([each.json() for each in self.pulls])),
            (r"GET pulls/(\d+)", "pull-requests", lambda number: (200, pull(number).json(), {})),
            (r"GET pulls/(\d+)/reviews", "pull-requests", lambda number: paged(pull(number).reviews)),
            (r"GET issues/(\d+)/comments", "pull-requests", lambda number: paged(pull(number).comments)),
            (r"POST issues/(\d+)/comments", "pull-requests", comment),
            (r"PATCH issues/comments/(\d+)", "pull-requests", edit),
            (r"GET commits/(\w+)/pulls", "pull-requests", lambda sha: paged(self._pulls_with(sha))),
            ("GET collaborators/(.+)/permission", None, access),
            ("GET contents/(.+)", "contents", contents),
            (r"GET compare/(\w+)\.\.\.(\w+)", "contents", compare),
            ("GET git/matching-refs/(.+)", "contents", refs),
            ("GET actions/workflows/(.+)/runs", "actions", runs),
            (r"GET actions/runs/(\d+)/artifacts", "actions", artifacts),
            (r"GET actions/artifacts/(\d+)/zip", "actions", lambda n: (302, b"", {"Location": f"/storage/{n}"})),
            (r"POST actions/runs/(\d+)/rerun(?:-failed-jobs)?", "actions", rerun),
            (r"POST statuses/(\w+)", "statuses", status),
        ]


_NOT_FOUND = (404, {"message": "Not Found"}, {})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, reply, headers = self.server.forge.answer(self.command, self.path, self.headers, body)
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Length": str(len(data)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        """Quiet."""
