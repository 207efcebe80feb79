"""Calls that read what people, agents and models write."""

import contextlib
import hashlib
import json
from types import SimpleNamespace

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kit.fuzz import seeds
from kit.fuzz.reports import text_of, written
from kit.reports import report_of
from kit.tools import needs
from truegreen.agents.transcripts import parse_transcript
from truegreen.bench.tasks import read_task
from truegreen.claims.check.message import audit
from truegreen.claims.parse.message import claims_success, read_message
from truegreen.contract.command_lines import steps
from truegreen.contract.commands import as_words
from truegreen.contract.globs import matching
from truegreen.contract.parse import parse_contract
from truegreen.contract.steps import steps_in_order
from truegreen.deliverables.judging import JudgeRequest, ask_judges
from truegreen.deliverables.measuring import Submission, measure
from truegreen.deliverables.models.protocol import Judge, ModelReply
from truegreen.deliverables.models.settings import configured_judges
from truegreen.deliverables.samples import read_set
from truegreen.deliverables.schemas import Schema
from truegreen.evidence.opening import NAMESPACE, Refused, open_evidence
from truegreen.evidence.records import Evidence, SigningKey
from truegreen.evidence.statements import evidence_statement, parse_envelope, public_half, seal, to_base64
from truegreen.grading.inputs import Instances, prediction_from, rows_of
from truegreen.hooks import agent_settings as hook_settings
from truegreen.hooks.agent_settings import parse, rewritten
from truegreen.hooks.dialects import AGENTS, dialect_named, sender_of
from truegreen.hooks.guard import refusal
from truegreen.ledger.signers import parse_signers, signer_of
from truegreen.records.codec import encode
from truegreen.records.contract import Contract, Deliverable
from truegreen.records.deliverables import JudgeUsage
from truegreen.records.strength import Provenance
from truegreen.rules.judge import judge

_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
_PUBLIC = f"ssh-ed25519 {to_base64(public_half(_KEY))}"
_RED = report_of({"tests/t.py::a": "passed", "tests/t.py::b": "failed"})
SIGNERS = f'# us\n"ada@a.invalid" namespaces="truegreen-*,!git",valid-after="20200101Z" {_PUBLIC} ada\n'
STATEMENT = evidence_statement(Evidence(SigningKey(_PUBLIC, "same_user"), _RED))
ENVELOPE = seal(STATEMENT, _KEY)


def _wire(*parts):
    return b"".join(len(part).to_bytes(4) + part for part in parts)


_TERMS = (b"truegreen-a", b"", b"sha512")  # OpenSSH's PROTOCOL.sshsig: the namespace, a reserved field, the hash
_PROOF = _KEY.sign(b"SSHSIG" + _wire(*_TERMS, hashlib.sha512(b"rejected").digest()))
_SIGNED = b"SSHSIG\0\0\0\1" + _wire(public_half(_KEY), *_TERMS, _wire(b"ssh-ed25519", _PROOF))
SIGNATURE = f"-----BEGIN SSH SIGNATURE-----\n{to_base64(_SIGNED)}\n-----END SSH SIGNATURE-----\n"


def contract(data, folder):
    """What is accepted must also be usable: it can be stored, and its commands and paths handed to the system."""
    terms = parse_contract(data, "truegreen.toml")
    for suite in (terms.tests, *terms.suites.values()):
        matching(suite.lock, "", ["tests/a.py"])
        assert "\0" not in "".join([*as_words(suite.command), suite.folder]), "a NUL that no system call takes"
    assert msgspec.json.decode(encode(terms), type=Contract) == terms, "it does not read back from the ledger"
    steps_in_order(terms)


def transcript(data, folder):
    read = parse_transcript(data)
    encode([read, audit(read_message("I ran the tests."), _RED, read, None)])


def message(data, folder):
    text = parse_transcript(data).final_message
    encode([claims_success(text), audit(read_message(text), _RED, None, None)])


def shell(data, folder):
    encode(steps(text_of(data)))
    hook_event(json.dumps({"tool_name": "Bash", "tool_input": {"command": text_of(data)}}).encode(), folder)


def hook_event(data, folder):
    """`truegreen hook` survives any exception, but the guard would then let the call through."""
    payload = None
    with contextlib.suppress(ValueError, RecursionError):
        payload = json.loads(data)
    terms = SimpleNamespace(contract="truegreen.toml", locked=["a.py"])
    for agent in AGENTS if isinstance(payload, dict) else ():
        event = dialect_named(sender_of(payload, agent)).read(payload)
        event.folder = str(folder)
        refusal(event, str(folder), terms, [])


def agent_settings(data, folder):
    """Wiring keeps all else, and can be read back."""
    before = parse(data, "settings.json")
    wired = hook_settings.wired(before, dialect_named("claude"), "truegreen hook claude", "settings.json")
    after = parse(rewritten(data, wired), "settings.json")
    assert json.dumps(after, sort_keys=True) == json.dumps(wired, sort_keys=True), "the settings did not read back"


def signers(data, folder):
    for signer in parse_signers(data, "allowed_signers"):
        signer.refusal(NAMESPACE, 1e9)


def envelope(data, folder):
    with contextlib.suppress(Refused):
        open_evidence(data, parse_signers(SIGNERS.encode(), "allowed_signers"))
        assert parse_envelope(data).unverified_payload() == STATEMENT, "altered evidence was accepted"


def statement(data, folder):
    """Well signed, so that the damage reaches the report's readers."""
    with contextlib.suppress(Refused):
        report = open_evidence(seal(data, _KEY), None).report
        encode(judge(report))
        return report.verdict == "pass"
    return False


def ssh_signature(data, folder):
    needs("ssh-keygen")
    terms = (text_of(data), parse_signers(SIGNERS.encode(), "allowed_signers"), "truegreen-a", folder)
    assert not signer_of(b"approved", *terms), "it vouched for another message"
    assert data != SIGNATURE.encode() or signer_of(b"rejected", *terms)


def model_reply(data, folder):
    reply = ModelReply(text=text_of(data), provenance=Provenance(), usage=JudgeUsage())
    model = SimpleNamespace(name="stand-in", context_tokens=8000, ask=lambda question: reply)
    encode(ask_judges(JudgeRequest(task="Explain", texts={"a.md": seeds.DOCUMENT}), [Judge(model, 1, "")]))


def model_settings(data, folder):
    configured_judges(dict(line.partition("=")[::2] for line in text_of(data).split("\n")))


def document(data, folder):
    terms = Deliverable(path="a.md", sections=("Method", "Step 2"), required=("ten units",), forbidden=("lorem",))
    encode(measure(Submission(path="a.md", data=data, terms=terms)))


_SCHEMA = Schema("schema.json", seeds.SCHEMA.encode())


def data_file(suffix, data, folder, schema=_SCHEMA):
    encode(measure(Submission(path=f"a.{suffix}", data=data, terms=Deliverable(path=f"a.{suffix}"), schema=schema)))


def schema(data, folder):
    read = Schema("schema.json", data)
    for suffix in ("json", "csv"):
        data_file(suffix, seeds.DATA[suffix].encode(), folder, read)


def task_folder(folder, files):
    sound = {"project/a.py": b"", "reference.patch": b"", "truegreen.toml": seeds.TASK_CONTRACT.encode()}
    for name, data in (sound | files).items():
        written(folder / name, data)
    return folder


def task(name, data, folder):
    read = read_task(task_folder(folder, {name: data}))
    assert "\0" not in read.prompt, "a NUL that no program can be given"
    encode([read.terms, read.prompt])


def instances(data, folder):
    read = Instances(written(folder / "instances.jsonl", data))
    encode([(read[name], prediction_from(read.gold(name))) for name in read.ids])


def predictions(data, folder):
    encode(list(map(prediction_from, rows_of(written(folder / "predictions.jsonl", data)))))


def labelled_set(data, folder):
    written(folder / "schema.json", b"{}")
    for sample in read_set(written(folder / "set.jsonl", data), None)[0]:
        encode([sample.id, measure(sample.work)])
