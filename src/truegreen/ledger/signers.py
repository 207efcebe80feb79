"""Who may sign what, by an OpenSSH `allowed_signers` file, and signatures made and checked by `ssh-keygen`.

Lines mean what they mean to `ssh-keygen -Y verify`, for every type of key. A line that cannot be read is an error:
skipping it could turn a restriction into a permission. Using `ssh-keygen` lets passphrases, agents and hardware keys
all work.
"""

import base64
import calendar
import hashlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from truegreen.contract.keys import nearest
from truegreen.files import bounded
from truegreen.files.state_folder import private_folder
from truegreen.records import limits
from truegreen.records.errors import CannotMeasure
from truegreen.records.text import decode

_WORD = re.compile(r'(?:"[^"]*"|[^\s"])+')
_OPTION = re.compile(r'(?:"[^"]*"|[^,"])+')
_KEY_TYPE = re.compile(r"(ssh|ecdsa|sk)-[\w@.-]+")
_OPTIONS = ("namespaces", "valid-after", "valid-before", "cert-authority")
_TIME_LAYOUTS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_FORM = 'A line reads: name@example.com [namespaces="..."] ssh-ed25519 AAAA...'
_TIMEOUT_SECONDS = 600  # a person may have to find their key
_KEY_STARTS_AT = len(b"SSHSIG") + 4  # after the magic word and the version


class Signer(Struct, frozen=True, kw_only=True):
    """One line of the file."""

    principals: str  # as written: names or patterns, separated by commas
    key_type: str
    key: bytes  # in SSH's wire format
    namespaces: tuple[str, ...] | None = None  # patterns; None allows all
    valid_after: float | None = None
    valid_before: float | None = None
    cert_authority: bool = False

    def refusal(self, namespace: str, at: float) -> str:
        """Why this line does not let its key sign in `namespace` at that time. Empty if it does."""
        if self.cert_authority:
            return "it is listed as a certificate authority, not as a signer"
        if self.namespaces is not None and not _matches(namespace, self.namespaces):
            return f"it is listed for {','.join(self.namespaces)}, not for {namespace}"
        if self.valid_after is not None and at < self.valid_after:
            return "it is not valid yet"
        return "it has expired" if self.valid_before is not None and at > self.valid_before else ""


def fingerprint(key: bytes) -> str:
    """As `ssh-keygen -l` prints it."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")


def read_signers(file: Path) -> list[Signer]:
    try:
        return parse_signers(bounded.read_file(file, limits.SIGNERS), str(file))
    except OSError as error:
        problem = f"The signers file {file} cannot be read: {error.strerror}."
        raise CannotMeasure("signers.missing", problem, "Check its path.") from error


def parse_signers(data: bytes, source: str) -> list[Signer]:
    """`source` names the file in errors."""
    text = decode(data, "replace")  # only names and comments can be other than ASCII
    signers = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if line and not line.startswith("#"):
                signers.append(_signer(line))
        except ValueError as error:
            problem = f"{source}, line {number}: {error}."
            raise CannotMeasure("signers.invalid", problem, _FORM, path=source, line=number) from error
    return signers


def _signer(line: str) -> Signer:
    if line.startswith("-----BEGIN"):
        raise ValueError("this is a private key or a signature, not a list of signers")
    principals, *words = _WORD.findall(line) or [""]
    if _KEY_TYPE.fullmatch(principals) and words and words[0].startswith("AAAA"):
        raise ValueError("the key has no name before it")
    options = _options(words.pop(0)) if words and not _KEY_TYPE.fullmatch(words[0]) else {}
    if len(words) < 2:
        raise ValueError("there is no key")
    if late := next((word for word in words[2:] if word.lower().startswith(tuple(f"{o}=" for o in _OPTIONS))), None):
        raise ValueError(f"`{late[:40]}` stands after the key, where it is a comment and restricts nothing")
    return Signer(
        principals=principals.strip('"'),
        key_type=words[0],
        key=_key(words[0], words[1]),
        namespaces=tuple(options["namespaces"].split(",")) if "namespaces" in options else None,
        valid_after=_time(options.get("valid-after")),
        valid_before=_time(options.get("valid-before")),
        cert_authority="cert-authority" in options,
    )


def _options(word: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for option in _OPTION.findall(word):
        name, _, value = option.partition("=")
        if name.lower() in options:
            raise ValueError(f"`{name}` is a repeated option")
        if name.lower() not in _OPTIONS:
            raise ValueError(
                f"`{name[:40]}` is not a key type or an option; the nearest is `{nearest(name, _OPTIONS)}`"
            )
        options[name.lower()] = value.strip('"')
    return options


def _key(key_type: str, encoded: str) -> bytes:
    try:
        key = base64.b64decode(encoded, validate=True)
    except ValueError:
        key = b""
    is_whole = key_type != "ssh-ed25519" or len(key) == 51
    if not is_whole or not key.startswith(len(key_type).to_bytes(4) + key_type.encode()):
        raise ValueError(f"what follows `{key_type[:40]}` is not a whole key of that type")
    return key


def _time(value: str | None) -> float | None:
    """Local time, unless it ends in Z."""
    if value is None:
        return None
    digits = value.upper().removesuffix("Z").removesuffix("UTC")
    if len(digits) not in _TIME_LAYOUTS or not digits.isdigit():
        raise ValueError(f"`{value}` is not a time in the form YYYYMMDD[HHMM[SS]][Z]")
    moment = time.strptime(digits, _TIME_LAYOUTS[len(digits)])
    return time.mktime(moment) if digits == value else calendar.timegm(moment)


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """OpenSSH's pattern lists: `*` and `?`, and a leading `!` that vetoes."""

    def fits(pattern: str) -> bool:
        expression = re.escape(re.sub(r"\*+", "*", pattern)).replace(r"\*", ".*").replace(r"\?", ".")
        return bool(re.fullmatch(expression, name))

    vetoed = any(fits(pattern[1:]) for pattern in patterns if pattern.startswith("!"))
    return not vetoed and any(map(fits, patterns))


def sign(message: bytes, key: Path, namespace: str, *, terminal: bool) -> str:
    """The message goes through standard input: given a file, ssh-keygen may keep a stale signature and exit with 0."""
    # With its input taken, ssh-keygen would look for a graphical prompt although there is a terminal.
    variables = {"SSH_ASKPASS_REQUIRE": "never", **os.environ} if terminal else os.environ
    done = _run(["sign", "-f", str(key.absolute()), "-n", namespace], message, variables, terminal=terminal)
    if done.returncode:
        complaint = (done.stderr or b"").decode(errors="replace").strip().rpartition("\n")[2] or "it gave up"
        problem = f"ssh-keygen did not sign with {key}: {complaint}."
        raise CannotMeasure("approval.key", problem, "Name a private key, and use a terminal if it has a passphrase.")
    return done.stdout.decode()


def signer_of(message: bytes, signature: str, signers: Sequence[Signer], namespace: str, home: Path) -> Signer | None:
    """The signer who may sign in `namespace` today and did sign this message."""
    key = key_in(signature)
    signer = next((s for s in signers if s.key == key and not s.refusal(namespace, time.time())), None)
    if signer is None:
        return None
    with tempfile.TemporaryDirectory(dir=private_folder(home / "tmp")) as folder:
        allowed, signed = Path(folder, "allowed"), Path(folder, "signature")
        allowed.write_text(f"signer {signer.key_type} {base64.b64encode(key).decode()}\n")
        signed.write_bytes(signature.encode())
        options = ["verify", "-f", str(allowed), "-I", "signer", "-n", namespace, "-s", str(signed)]
        status = _run(options, message, os.environ, terminal=False).returncode
    if status < 0:  # passing over a signed rejection would let the approval before it stand
        raise CannotMeasure("approval.key", f"ssh-keygen was killed by signal {-status}.", "Try again.")
    return None if status else signer


def key_in(signature: str) -> bytes:
    """The public key that a signature claims, not yet checked."""
    try:
        blob = base64.b64decode("".join(signature.strip().splitlines()[1:-1]))[_KEY_STARTS_AT:]
    except ValueError:
        return b""
    return blob[4 : 4 + int.from_bytes(blob[:4])]


def _run(
    options: list[str], message: bytes, variables: Mapping[str, str], *, terminal: bool
) -> "subprocess.CompletedProcess[bytes]":
    try:
        return subprocess.run(
            ["ssh-keygen", "-q", "-Y", *options],
            input=message,
            env=variables,
            stdout=subprocess.PIPE,
            stderr=None if terminal else subprocess.PIPE,  # a hardware key asks for its touch there
            start_new_session=not terminal,  # so that it cannot wait on a prompt that nobody sees
            timeout=_TIMEOUT_SECONDS,
        )
    except FileNotFoundError as error:
        raise CannotMeasure("approval.no_ssh", "ssh-keygen is not on the PATH.", "Install OpenSSH's client.") from error
    except subprocess.TimeoutExpired as error:
        raise CannotMeasure("approval.key", "ssh-keygen gave no answer in ten minutes.", "Try again.") from error
