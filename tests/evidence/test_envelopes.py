"""What `check` accepts and refuses, on reports of plain values."""

import base64
import json
import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from kit.keys import new_key, signer_line
from kit.reports import BASE, SUBJECT, report_of, run_of
from truegreen.evidence.check import Expected, check
from truegreen.evidence.export import Key, without_home
from truegreen.evidence.records import Evidence, SigningKey
from truegreen.evidence.statements import evidence_statement, result_statement, seal
from truegreen.ledger.signers import fingerprint, parse_signers
from truegreen.records.codec import sha256
from truegreen.records.contract import Contract, Suite
from truegreen.records.errors import CannotMeasure
from truegreen.records.facts import ContractInForce
from truegreen.records.findings import finding_id
from truegreen.records.runs import Counts

GREEN, RED = report_of({"a": "passed", "b": "skipped"}), report_of({"a": "passed", "b": "failed"})


class Ada:
    def __init__(self, folder):
        self.folder, self.file = folder, new_key(folder, "ada")
        self.key = Key.read(str(self.file), input)

    def sign(self, report, custody="same_user"):
        public = " ".join(self.file.with_suffix(".pub").read_text().split()[:2])
        return seal(evidence_statement(Evidence(SigningKey(public, custody), report)), self.key.private)

    def check(self, data, options="", signers=None, **expected):
        listed = parse_signers((signer_line(self.file, options) if signers is None else signers).encode(), "signers")
        return check(data, listed, Expected(**{"commit": SUBJECT.commit} | expected), self.folder)[0]

    def outcome(self, data, *arguments, **more):
        result = self.check(data, *arguments, **more)
        return (result.verdict, *(finding.rule for finding in result.findings if finding.severity != "advisory"))


@pytest.fixture(scope="module")
def ada(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRUEGREEN_HOME", str(tmp_path_factory.mktemp("state")))
        yield Ada(tmp_path_factory.mktemp("ada"))


def test_authentic_evidence_has_its_own_verdict(ada):
    assert ada.outcome(ada.sign(GREEN), base=BASE.commit) == ("pass",)
    assert ada.outcome(ada.sign(RED)) == ("fail", "tests.failed_at_base_too")
    assert ada.check(ada.sign(RED)).accepted


def test_securesystemslib_verifies_our_envelope_and_no_altered_one(ada):
    [signer] = parse_signers(signer_line(ada.file).encode(), "signers")
    key = SSlibKey(fingerprint(signer.key), "ed25519", "ed25519", {"public": signer.key[-32:].hex()})
    envelope = Envelope.from_dict(json.loads(ada.sign(GREEN)))
    assert list(envelope.verify([key], 1)) == [key.keyid]
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


def test_no_changed_byte_of_the_file_is_accepted(ada):
    data, seeded = ada.sign(GREEN), random.Random(6)
    for index in range(len(data)):
        changed = bytearray(data)
        changed[index] ^= 1 << seeded.randrange(8)
        result = ada.check(bytes(changed))
        assert (result.verdict, result.accepted) == ("fail", False), index


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(start=st.integers(0, 3000), length=st.integers(0, 40), inserted=st.binary(max_size=8) | st.just(b" "))
def test_no_change_to_the_signed_content_is_accepted(ada, start, length, inserted):
    envelope = json.loads(ada.sign(GREEN))
    payload = base64.b64decode(envelope["payload"])
    changed = payload[:start] + inserted + payload[start + length :]
    data = json.dumps(envelope | {"payload": base64.b64encode(changed).decode()}).encode()
    assert ada.outcome(data) == (("pass",) if changed == payload else ("fail", "evidence.altered"))


def test_an_envelope_may_be_laid_out_anew_and_use_the_other_base64_alphabet(ada):
    envelope = json.loads(ada.sign(report_of({"???>>>???": "passed"})))
    other = envelope["payload"].translate(str.maketrans("+/", "-_"))
    assert other != envelope["payload"]
    assert ada.outcome(json.dumps(envelope | {"payload": other}, indent=2).encode()) == ("pass",)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_envelope_may_be_saved_with_a_byte_order_mark(ada, encoding):
    assert ada.outcome(f"{ada.sign(GREEN).decode()}\r\n".encode(encoding)) == ("pass",)


@pytest.mark.parametrize("data", [b"", b"[]", b"\xff", b"[" * 100_000, b'{"verdict": "pass"}'], ids=len)
def test_what_is_no_envelope_fails(ada, data):
    assert ada.outcome(data) == ("fail", "evidence.altered")


def test_only_a_key_that_the_signers_file_allows_counts(ada):
    data, unknown = ada.sign(GREEN), ("fail", "evidence.unknown_signer")
    assert ada.outcome(data, signers="") == unknown
    assert ada.outcome(data, signers=signer_line(new_key(ada.folder, "bob"))) == unknown
    assert ada.outcome(json.dumps(json.loads(data) | {"signatures": []}).encode()) == unknown
    assert ada.outcome(data, 'namespaces="git"') == unknown
    assert ada.outcome(data, 'valid-before="20200101"') == unknown
    assert ada.outcome(data, 'namespaces="truegreen-evidence"') == ("pass",)


def with_claim(report, **changes):
    return replace(report, runs=(replace(report.runs[0], **changes), *report.runs[1:]))


@pytest.mark.parametrize(
    ("report", "reason"),
    [
        (replace(RED, verdict="pass"), "its findings make fail"),
        (replace(RED, verdict="pass", findings=()), "its facts make fail"),
        (replace(GREEN, runs=()), "its facts make error"),
        (with_claim(GREEN, counts=Counts(passed=900)), "counts"),
        (with_claim(GREEN, tree="e" * 40), "on the tree eeee"),
        (with_claim(GREEN, exit_code=1), "exit code"),
        (with_claim(GREEN, log_sha256="../x"), "not a full hash"),
        (replace(GREEN, runs=(*GREEN.runs, run_of("claim", {"a": "failed"}, suite="other"))), "no suite"),
    ],
)
def test_a_good_signature_does_not_save_a_verdict_that_does_not_follow(ada, report, reason):
    result = ada.check(ada.sign(report))
    assert (result.verdict, result.findings[0].rule) == ("fail", "evidence.inconsistent")
    assert reason in result.findings[0].observed


def test_other_rules_give_a_pass_only_where_ours_do_too(ada):
    assert ada.outcome(ada.sign(replace(GREEN, rules_version=99))) == ("pass",)
    lenient = replace(RED, verdict="pass", findings=(), rules_version=99)
    result = ada.check(ada.sign(lenient))
    assert (result.accepted, result.signed_verdict, result.verdict) == (True, "pass", "fail")
    assert [finding.rule for finding in result.found_today] == ["tests.failed_at_base_too"]


def test_a_finding_that_was_signed_stands_although_our_rules_no_longer_give_it(ada):
    retired = replace(RED.findings[0], rule="retired.rule", severity="review")
    retired = replace(retired, id=finding_id(retired))
    result = ada.check(ada.sign(replace(GREEN, verdict="review", findings=(retired,), rules_version=1)))
    assert (result.signed_verdict, result.verdict, result.findings[0]) == ("review", "review", retired)


def test_a_pass_under_one_standard_does_not_answer_for_another(ada, tmp_path):
    file, suite = tmp_path / "contract.toml", Suite(command="pytest -q")
    file.write_text('[tests]\ncommand = "pytest -q"\n')
    terms = ContractInForce(source="c", external=True, sha256=sha256(file.read_bytes()), folder="", terms=Contract())
    by_caller = report_of({"a": "passed"}, command_from="caller", terms=suite)
    assert ada.outcome(ada.sign(replace(GREEN, contract=terms)), contract=file) == ("pass",)
    assert ada.outcome(ada.sign(GREEN), contract=file) == ("fail", "evidence.other_contract")
    assert ada.outcome(ada.sign(replace(by_caller, contract=terms)), contract=file) == (
        "fail",
        "evidence.other_command",
    )
    assert ada.outcome(ada.sign(GREEN), base="e" * 40) == ("fail", "evidence.other_base")
    assert ada.outcome(ada.sign(GREEN), commit="e" * 40) == ("fail", "evidence.other_commit")


@pytest.mark.parametrize(
    ("custody", "namespaces", "independent"),
    [
        ("ci", "truegreen-ci", True),
        ("ci", "*", False),
        ("same_user", "truegreen-ci", False),
        ("passphrase", "*", False),
    ],
)
def test_independence_takes_the_signers_file_as_well_as_the_signers_word(ada, custody, namespaces, independent):
    assert ada.check(ada.sign(GREEN, custody), f'namespaces="{namespaces}"').signer.independent is independent


def test_custody_is_ci_only_for_a_key_off_the_disk_and_contained_runs(ada, monkeypatch):
    contained = replace(GREEN, runs=tuple(replace(run, containment="bubblewrap") for run in GREEN.runs))
    piped = Key(ada.file.read_bytes(), "input", input, in_reach=False)
    monkeypatch.setenv("CI", "true")
    assert [piped.custody(contained), piped.custody(GREEN), ada.key.custody(contained)] == ["ci", *["same_user"] * 2]
    monkeypatch.delenv("CI")
    assert piped.custody(contained) == "same_user"


def test_keys_that_cannot_sign_say_why(ada, tmp_path):
    locked = str(new_key(tmp_path, "locked", passphrase="open sesame"))
    assert Key.read(locked, lambda: "open sesame").custody(GREEN) == "passphrase"
    for name, complaint in [
        (locked, "does not open"),
        (f"{ada.file}.pub", "not a private key"),
        (str(new_key(tmp_path, "other", kind="ecdsa")), "not an Ed25519 key"),
        (str(tmp_path / "none"), "cannot be read"),
    ]:
        with pytest.raises(CannotMeasure, match=complaint):
            Key.read(name, lambda: "wrong")


def test_the_standard_predicate_lists_no_skipped_test_as_passed(ada):
    green, red = (msgspec.json.decode(result_statement(report))["predicate"] for report in (GREEN, RED))
    assert (green["result"], green["passedTests"], green["failedTests"]) == ("PASSED", ["a"], [])
    assert (red["result"], red["failedTests"]) == ("FAILED", ["b"])
    assert green["configuration"] == [{"name": "base", "digest": {"gitCommit": BASE.commit}}]
    with pytest.raises(CannotMeasure, match="no facts to judge"):
        ada.check(seal(result_statement(GREEN), ada.key.private))
    with pytest.raises(CannotMeasure, match="no word for that"):
        result_statement(replace(GREEN, verdict="error", findings=(replace(RED.findings[0], severity="error"),)))


def test_only_the_home_folder_itself_is_shortened(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", "/home/al")
    report = report_of({"/home/al/x /home/alice /srv/home/al '/home/al'": "passed"})
    assert without_home(report, tmp_path).runs[0].tests[0].id == "~/x /home/alice /srv/home/al '~'"
