"""Each step is a process of its own, so that the one which runs tests never holds the token or the key."""

import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from truegreen.action import commits, fence
from truegreen.evidence.export import Key, export
from truegreen.evidence.sharing import pull
from truegreen.records.codec import encode
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import Report
from truegreen.records.findings import EXIT_CODES, unmeasured
from truegreen.render.annotations import annotation
from truegreen.render.html import report_page
from truegreen.render.markdown import report_markdown
from truegreen.render.progress import live_progress
from truegreen.render.report import print_report
from truegreen.render.sarif import report_sarif
from truegreen.verifier.history import open_history
from truegreen.verifier.request import Request
from truegreen.verifier.verification import verify
from truegreen.workspace import containment
from truegreen.workspace.git import Git
from truegreen.workspace.secrets import masked_error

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
    if _flag("contain") and (reason := containment.why_unavailable()):
        next_step = "Use a Linux runner and no job container, or set `contain: false` to do without."
        raise CannotMeasure("action.not_contained", f"The tests cannot be contained: {reason}.", next_step)
    commits.refuse_kept_credentials(Git(Path()))
    credentials = commits.credentials(os.environ.pop("INPUT_TOKEN", ""))
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    (work / "commits.json").write_bytes(encode(commits.head_and_base(Git(Path(), credentials), event)))
    if _flag("strict"):
        os.environ.update(credentials)
        with open_history(Path()) as history:
            pull(history, "origin", None)


def _verify(work: Path) -> None:
    head, base = json.loads((work / "commits.json").read_bytes())
    around = fence.fence() if _flag("contain") else None
    fence.drop_runners_variables()
    with live_progress() as listener:
        report = verify(Request(revision=head, base=base, fence=around, listener=listener))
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
    notes = {_UNCONTAINED: not _flag("contain"), _ONE_OFF_KEY: not _flag("has_key"), _WAITING: waits}
    notes["A signer has approved these findings."] = needs_approval and not waits
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(report_markdown(report, [note for note, applies in notes.items() if applies]))
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as output:
        output.write(f"verdict={report.verdict}\n")
    for line in (*map(annotation, report.findings), *[f"::warning::{_UNCONTAINED}"] * notes[_UNCONTAINED]):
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
