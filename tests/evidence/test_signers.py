"""Our reading of `allowed_signers`, against ssh-keygen's own."""

import subprocess
import time

import pytest

from kit.keys import new_key, signer_line, signers_file
from truegreen.ledger.signers import fingerprint, parse_signers, read_signers
from truegreen.records.errors import CannotMeasure


@pytest.fixture(scope="module")
def key(tmp_path_factory):
    return new_key(tmp_path_factory.mktemp("keys"), "ada")


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ("", True),
        ('namespaces="work"', True),
        ('NAMESPACES="git,w?r*"', True),
        ('namespaces="git"', False),
        ('namespaces=""', False),
        ('namespaces="*,!work"', False),
        ('namespaces="[w]ork"', False),
        ("cert-authority", False),
        ('valid-after="20200101",valid-before="209901011200Z"', True),
        ('valid-before="20200101120000"', False),
        ('namespaces="work",valid-after="20990101Z"', False),
    ],
)
def test_a_line_allows_what_ssh_keygen_allows(key, options, allowed):
    file, signature = signers_file(key, options), key.with_name("signature")
    sign = ["ssh-keygen", "-Y", "sign", "-f", key, "-n", "work"]
    signature.write_bytes(subprocess.run(sign, input=b"x", capture_output=True, check=True).stdout)
    verify = ["ssh-keygen", "-Y", "verify", "-f", file, "-I", "ada@example.invalid", "-n", "work", "-s", signature]
    [signer] = read_signers(file)
    assert (subprocess.run(verify, input=b"x", capture_output=True).returncode == 0) is allowed
    assert (signer.refusal("work", time.time()) == "") is allowed


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_is_read_as_editors_save_it(tmp_path, kind, encoding):
    key = new_key(tmp_path, "zoë", kind=kind)
    text = f"# Our team\n\n\t{signer_line(key)}".replace("\n", "\r\n")
    [signer] = parse_signers(text.encode(encoding), "signers")
    listed = subprocess.run(["ssh-keygen", "-l", "-f", key], capture_output=True, text=True).stdout
    name = "zo\ufffd" if encoding == "cp1252" else "zoë"  # the key decides, and the name is only shown
    assert (signer.principals, fingerprint(signer.key)) == (f"{name}@example.invalid", listed.split()[1])


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("{public}", "no name before it"),
        ("ada", "there is no key"),
        ("ada ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAA", "not a whole key"),
        ('ada namespace="git" {public}', "the nearest is `namespaces`"),
        ('ada valid-before="soon" {public}', "not a time"),
        ("-----BEGIN OPENSSH PRIVATE KEY-----", "private key"),
    ],
)
def test_a_line_that_cannot_be_read_is_an_error_that_names_it(key, line, complaint):
    text = "# first\n" + line.format(public=key.with_suffix(".pub").read_text())
    with pytest.raises(CannotMeasure, match=f"signers, line 2: .*{complaint}"):
        parse_signers(text.encode(), "signers")
