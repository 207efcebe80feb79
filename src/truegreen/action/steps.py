"""The Action's steps: prepare, verify, sign and conclude.

Each is a process of its own, so that the one which runs tests never holds the token or the key.
"""

import base64
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from truegreen.action import sandbox
from truegreen.engine.request import Request
from truegreen.evidence.export import Key, export
from truegreen.evidence.sharing import pull
from truegreen.git.command import Git
from truegreen.masking.masker import masked_error
from truegreen.process.sandbox import why_unavailable
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import EXIT_CODES, unmeasured
from truegreen.render.findings import print_report
from truegreen.render.html import report_page
from truegreen.render.markdown import report_markdown
from truegreen.render.progress import live_progress
from truegreen.render.sarif import annotation, report_sarif
from truegreen.verifier.history import open_history
from truegreen.verifier.verification import verify

_FIRST_DEPTH = 200
_DEFAULT_BRANCH = "refs/truegreen/default-branch"
_UNCONTAINED = "The tests ran with `contain: false`, so the code under test could have changed this result."
_ONE_OFF_KEY = "No key was given, so the evidence has a one-off key's signature: it can be replayed, but not checked."
_WAITING = (
    "Strict mode: this waits for `truegreen approve tests` and `truegreen evidence push`. Then run the job again."
)


def run_step(name: str) -> int:
    work = Path(os.environ["INPUT_WORK"])
    os.environ["TRUEGREEN_HOME"] = str(work / "state")
    try:
        return {"prepare": _prepare, "verify": _verify, "sign": _sign, "conclude": _conclude}[name](work) or 0
    except CannotMeasure as error:
        print(annotation(unmeasured(masked_error(error))))
        return EXIT_CODES["error"]


def _prepare(work: Path) -> None:
    """Has the token, and runs none of the project's code."""
    if not _flag("contain") and _flag("has_key"):
        problem = "With `contain: false`, the code under test could get at the signing key."
        raise CannotMeasure("action.not_contained", problem, "Remove `key` or `contain`.")
    if _flag("contain") and (reason := why_unavailable()):
        next_step = "Use a Linux runner and no job container, or set `contain: false` to do without."
        raise CannotMeasure("action.not_contained", f"The tests cannot be contained: {reason}.", next_step)
    _refuse_kept_credentials(Git(Path()))
    credentials = _git_credentials(os.environ.pop("INPUT_TOKEN", ""))
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    (work / "commits.json").write_bytes(encode(head_and_base(Git(Path(), credentials), event)))
    if _flag("strict"):
        os.environ.update(credentials)
        with open_history(Path()) as history:
            pull(history, "origin", None)


def _verify(work: Path) -> None:
    head, base = json.loads((work / "commits.json").read_bytes())
    around = sandbox.for_the_job() if _flag("contain") else None
    sandbox.drop_runners_variables()
    with live_progress() as listener:
        report = verify(Request(revision=head, base=base, outer_sandbox=around, listener=listener))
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
    key = Key(data, "The `key` input", no_passphrase, in_reach=not _flag("contain"))
    if (report := _report(work)).subject:
        with open_history(Path()) as history:
            (work / "results/evidence.json").write_bytes(export(history, report, key))


def _conclude(work: Path) -> int:
    report = _report(work)
    needs_approval = _flag("strict") and report.verdict == "review"
    waits = needs_approval and not _is_approved(work)
    uncontained = not _flag("contain")
    notes = [_UNCONTAINED] * uncontained + [_ONE_OFF_KEY] * (not _flag("has_key"))
    if needs_approval:
        notes.append(_WAITING if waits else "A signer has approved these findings.")
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(report_markdown(report, notes))
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as output:
        output.write(f"verdict={report.verdict}\n")
    for line in (*map(annotation, report.findings), *[f"::warning::{_UNCONTAINED}"] * uncontained):
        print(line)
    if waits:
        print(f"::error::{_WAITING}")
    return 0 if report.verdict == "review" and not waits else EXIT_CODES[report.verdict]


def _is_approved(work: Path) -> bool:
    head, base = json.loads((work / "commits.json").read_bytes())
    gate = [sys.executable, "-I", "-m", "truegreen", "gate", "tests", head, *(["--base", base] if base else [])]
    return subprocess.run(gate, check=False).returncode == 0


def _report(work: Path) -> Report:
    return msgspec.json.decode((work / "results/report.json").read_bytes(), type=Report)


def _flag(name: str) -> bool:
    """A misspelt value must not switch a safeguard off."""
    if (value := os.environ[f"INPUT_{name.upper()}"].strip().lower()) not in ("true", "false"):
        raise CannotMeasure("action.input", f"The input `{name}` is {value!r}.", "Set it to true or false.")
    return value == "true"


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
