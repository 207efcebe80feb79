"""The Action's steps: prepare, verify, sign and conclude. The second workflow's step is in `publish.py`.

Each is a process of its own, so that the one which runs tests never holds the token or the key. That is why
`prepare` reads the reviews before the tests run, and leaves them in a file.
"""

import base64
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from msgspec import Struct

from truegreen.action import job, sandbox
from truegreen.action.approvals import Approvals, what_to_do, with_approvals
from truegreen.action.github import GitHub
from truegreen.action.publish import publish
from truegreen.action.pull_requests import Workflow
from truegreen.engine.request import Request
from truegreen.evidence.export import Key, export
from truegreen.evidence.sharing import pull
from truegreen.git.command import Git
from truegreen.masking.masker import masked_error
from truegreen.process.sandbox import why_unavailable
from truegreen.records import paths
from truegreen.records.acceptances import FOR_CI
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import EXIT_CODES, unmeasured
from truegreen.render.findings import print_report
from truegreen.render.html import report_page
from truegreen.render.markdown import report_markdown
from truegreen.render.progress import live_progress
from truegreen.render.sarif import annotation, report_sarif, workflow_command
from truegreen.verifier.history import open_history
from truegreen.verifier.verification import verify

_FIRST_DEPTH = 200
_MOST_PUSHED = 20  # commits whose pull requests are looked up, at one call each
_DEFAULT_BRANCH = "refs/truegreen/default-branch"
_UNCONTAINED = "The tests ran with `contain: false`, so the code under test could have changed this result."
_ONE_OFF_KEY = "No key was given, so the evidence has a one-off key's signature: it can be replayed, but not checked."
_RECALLED = "A review started this run, so it uses the report of this commit's earlier run, which has the evidence."


class _Prepared(Struct, frozen=True):
    head: str
    base: str | None
    pulls: tuple[Approvals, ...] = ()  # one for each pull request that the change consists of
    earlier: Report | None = None  # stands in for a run of the tests
    unread: str = ""  # why the reviews could not be read


def run_step(name: str) -> int:
    work = Path(os.environ["INPUT_WORK"])
    os.environ["TRUEGREEN_HOME"] = str(work / "state")
    try:
        if name == "publish":
            publish()
            return 0
        return {"prepare": _prepare, "verify": _verify, "sign": _sign, "conclude": _conclude}[name](work) or 0
    except CannotMeasure as error:
        print(annotation(unmeasured(masked_error(error))))
        return EXIT_CODES["error"]


def _prepare(work: Path) -> None:
    """Has the token, and runs none of the project's code."""
    if not job.flag("contain") and job.flag("has_key"):
        problem = "With `contain: false`, the code under test could get at the signing key."
        raise CannotMeasure("action.not_contained", problem, "Remove `key` or `contain`.")
    if job.flag("contain") and (reason := why_unavailable()):
        next_step = "Use a Linux runner and no job container, or set `contain: false` to do without."
        raise CannotMeasure("action.not_contained", f"The tests cannot be contained: {reason}.", next_step)
    _refuse_kept_credentials(Git(Path()))
    token, event = os.environ.pop("INPUT_TOKEN", ""), job.event()
    credentials = _git_credentials(token)
    head, base = head_and_base(Git(Path(), credentials), event)
    try:
        prepared = _with_reviews(head, base, event, token)
    except CannotMeasure as error:  # this matters only if there turns out to be something to accept
        prepared = _Prepared(head, base, unread=f"The reviews could not be read. {masked_error(error)}")
    (work / "prepared.json").write_bytes(encode(prepared))
    if job.flag("strict"):
        os.environ.update(credentials)
        with open_history(Path()) as history:
            pull(history, "origin", None)


def _with_reviews(head: str, base: str | None, event: Mapping[str, Any], token: str) -> _Prepared:
    if not base:
        return _Prepared(head, base)
    file = paths.name(os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0])
    folder = paths.join("", Git(Path()).text("rev-parse", "--show-prefix"))
    workflow = Workflow(GitHub(token), file, os.environ["INPUT_ARTIFACT"], folder)
    if request := event.get("pull_request"):
        pulls = [workflow.pull_request(request["number"])]
    elif group := event.get("merge_group"):
        pulls = workflow.queued(group["head_ref"], base, head)
    else:  # what was accepted must not turn the branch red once it is merged
        pushed = Git(Path()).text("rev-list", "--first-parent", f"--max-count={_MOST_PUSHED}", f"{base}..{head}")
        targets = (event.get("ref", "").removeprefix("refs/heads/"), event.get("repository", {}).get("default_branch"))
        pulls = workflow.with_commits(pushed.split(), targets)
    found = pulls[0].reported(head) if "review" in event else None
    return _Prepared(head, base, tuple(each.approvals() for each in pulls), found[1] if found else None)


def _verify(work: Path) -> None:
    prepared = _prepared(work)
    around = sandbox.for_the_job() if job.flag("contain") else None
    sandbox.drop_runners_variables()
    with live_progress() as listener:
        request = Request(
            revision=prepared.head, base=prepared.base, accepted_by=FOR_CI, outer_sandbox=around, listener=listener
        )
        report = with_approvals(prepared.earlier or verify(request), prepared.pulls)
    print_report(report)
    (results := work / "results").mkdir()
    (results / "report.json").write_bytes(encode(report))
    (results / "report.html").write_bytes(report_page(report).encode())
    (results / "report.sarif").write_bytes(encode(report_sarif(report)))


def _sign(work: Path) -> None:
    """Has the key, in memory only, after every process of the tests has ended."""

    def no_passphrase() -> str:
        raise CannotMeasure("key.passphrase", "The `key` input has a passphrase.", "Give CI a key without one.")

    one_off = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.OpenSSH, NoEncryption())
    data = os.environ.pop("INPUT_KEY", "").encode() or one_off
    key = Key(data, "The `key` input", no_passphrase, in_reach=not job.flag("contain"))
    if (report := _report(work)).subject and not _prepared(work).earlier:
        with open_history(Path()) as history:
            (work / "results/evidence.json").write_bytes(export(history, report, key))


def _conclude(work: Path) -> int:
    report, prepared = _report(work), _prepared(work)
    waits = job.flag("strict") and report.verdict == "review"
    to_do = ([prepared.unread] if prepared.unread else what_to_do(report, prepared.pulls)) if waits else []
    warnings = [] if job.flag("contain") else [_UNCONTAINED]
    about_evidence = [_RECALLED] if prepared.earlier else [] if job.flag("has_key") else [_ONE_OFF_KEY]
    job.append("GITHUB_STEP_SUMMARY", report_markdown(report, [*to_do, *warnings, *about_evidence]))
    job.append("GITHUB_OUTPUT", f"verdict={report.verdict}\n")
    lines = [annotation(finding) for finding in report.findings if not finding.accepted]
    lines += [workflow_command("warning", text) for text in warnings]
    lines += [workflow_command("error", text) for text in to_do]
    for line in lines:
        print(line)
    return 0 if report.verdict == "review" and not waits else EXIT_CODES[report.verdict]


def _prepared(work: Path) -> _Prepared:
    return msgspec.json.decode((work / "prepared.json").read_bytes(), type=_Prepared)


def _report(work: Path) -> Report:
    return msgspec.json.decode((work / "results/report.json").read_bytes(), type=Report)


def _git_credentials(token: str) -> dict[str, str]:
    """Variables that give git the token for this server alone, without writing it anywhere."""
    if not token:
        return {}
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
    header = "AUTHORIZATION: basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": f"http.{server}/.extraheader", "GIT_CONFIG_VALUE_0": header}


def _refuse_kept_credentials(git: Git) -> None:
    """Tests can read the checkout's settings, and the files that those include."""
    settings = git.ask("config", "--local", "--includes", "--list") or ""
    if re.search(r"(?im)^http\..*extraheader=|://[^/@\s:]*:[^/@\s]+@|^core\.sshcommand=.* -i ", settings):
        problem = "The checkout keeps a credential, which the tests could read."
        raise CannotMeasure("action.credentials", problem, "Set `persist-credentials: false` on actions/checkout.")


def head_and_base(git: Git, event: Mapping[str, Any]) -> tuple[str, str | None]:
    """With no base, the commit's parent serves."""
    head, target = _ends(event)
    if target is None:
        branch = event.get("repository", {}).get("default_branch")
        target, wanted = _DEFAULT_BRANCH, f"+{f'refs/heads/{branch}' if branch else 'HEAD'}:{_DEFAULT_BRANCH}"
    else:
        wanted = target
    fetch = ("fetch", "--quiet", "--no-recurse-submodules")
    git.output(*fetch, *([f"--depth={_FIRST_DEPTH}"] if _boundary(git) else []), "origin", head, wanted)
    # Unless history is whole between the two, a merge base that git finds may be too old.
    if (boundary := _boundary(git)) and boundary.intersection(git.text("rev-list", f"{head}...{target}").split()):
        git.output(*fetch, "--unshallow", "origin", head, wanted)
    if (base := git.ask("merge-base", head, target)) is None:
        problem = f"{head[:10]} has no history in common with the branch that it is meant for."
        raise CannotMeasure("base.unrelated", problem, "Rebase it onto that branch.")
    return head, None if base == head else base


def _ends(event: Mapping[str, Any]) -> tuple[str, str | None]:
    """For a pull request, GITHUB_SHA is a merge that GitHub made up, and not the author's commit."""
    if request := event.get("pull_request"):
        return _hash(request["head"]["sha"]), _hash(request["base"]["sha"])
    if group := event.get("merge_group"):
        return _hash(group["head_sha"]), _hash(group["base_sha"])
    to_default = event.get("ref") == f"refs/heads/{event.get('repository', {}).get('default_branch')}"
    follows_on = to_default and event.get("before", "").strip("0") and not event.get("forced")
    return _hash(os.environ["GITHUB_SHA"]), _hash(event["before"]) if follows_on else None


def _hash(value: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", value):
        raise CannotMeasure("action.event", f"The event names {value!r}, which is no commit.", "Check the workflow.")
    return value


def _boundary(git: Git) -> set[str]:
    """The commits whose parents this clone lacks."""
    file = Path(git.folder, git.text("rev-parse", "--git-path", "shallow"))
    return set(file.read_text().split()) if file.exists() else set()
