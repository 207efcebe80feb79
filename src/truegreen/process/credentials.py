"""Where a user's credentials are kept, so that a contained run does not see them."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from truegreen.process.user_folders import homes, places_of


@dataclass(frozen=True)
class Store:
    name: str  # its usual place, by which a contract opens it
    elsewhere: tuple[str, ...] = ()  # other places, in which a variable may stand
    missed: str = ""  # how its clients complain when they find it empty, where they name no path

    def places(self, variables: Mapping[str, str]) -> list[Path]:
        return [path for pattern in (self.name, *self.elsewhere) for path in places_of(pattern, variables)]


STORES = (
    Store(
        "~/.aws",
        ("$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "~/.boto", "~/.s3cfg"),
        r"Unable to (locate|load)( AWS)? credentials|Could not load credentials|config profile \(.*\) could not be"
        r"|You must specify a region|failed to (retrieve|refresh cached) credentials|NoCredentialProviders",
    ),
    Store(
        "~/.config/gcloud",
        ("$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.gsutil"),
        r"DefaultCredentialsError|(not load the|not find) default credentials|Default Credentials (are not|were not)",
    ),
    Store("~/.azure", ("$AZURE_CONFIG_DIR",), r"DefaultAzureCredential failed|Please run .az login"),
    Store("~/.kube", ("$KUBECONFIG",), r"Invalid kube-config file|no configuration has been provided"),
    Store(
        "~/.docker/config.json",
        (
            "$DOCKER_CONFIG/config.json",
            "$REGISTRY_AUTH_FILE",
            "~/.config/containers/auth.json",
            "$XDG_RUNTIME_DIR/containers/auth.json",
        ),
        r"pull access denied|no basic auth credentials",
    ),
    Store("~/.netrc", ("$NETRC",)),
    Store("~/.git-credentials", ("~/.config/git/credentials", "~/.cache/git/credential"), r"could not read Username"),
    Store("~/.config/gh", ("$GH_CONFIG_DIR", "~/.config/hub"), r"gh auth login"),
    Store("~/.config/glab-cli", ("$GLAB_CONFIG_DIR",)),
    Store("~/.ssh", missed=r"Permission denied \(publickey|Host key verification failed"),
    Store("~/.pgpass", ("$PGPASSFILE",), r"no password supplied"),
    Store("~/.my.cnf", ("~/.mylogin.cnf",), r"\(using password: NO\)"),
    Store("~/.pypirc"),
    Store("~/.config/pypoetry/auth.toml", ("~/Library/Application Support/pypoetry/auth.toml",)),
    Store("~/.local/share/uv/credentials", ("$UV_CREDENTIALS_DIR",)),
    Store(
        "~/.cargo/credentials.toml",
        ("~/.cargo/credentials", "$CARGO_HOME/credentials.toml", "$CARGO_HOME/credentials"),
        r"no token found for",
    ),
    Store("~/.gem/credentials", ("~/.local/share/gem/credentials",)),
    Store("~/.terraform.d/credentials.tfrc.json"),
    Store("~/.vault-token"),
    Store("~/.oci"),
    Store("~/.config/doctl"),
    Store("~/.config/rclone", ("$RCLONE_CONFIG",)),
    Store("~/.config/sops/age", ("$SOPS_AGE_KEY_FILE",)),
    Store("~/.config/op"),
    Store("~/.databrickscfg"),
    Store("~/.cache/huggingface/token", ("~/.cache/huggingface/stored_tokens", "$HF_HOME/token", "$HF_TOKEN_PATH")),
    Store("~/.claude/.credentials.json", ("$CLAUDE_CONFIG_DIR/.credentials.json", "~/.claude.json")),
    Store("~/.codex/auth.json", ("$CODEX_HOME/auth.json",)),
    Store("~/.gemini/oauth_creds.json", ("~/.gemini/.env",)),
    Store("~/.config/github-copilot", ("~/.copilot/config.json",)),
    Store("~/.config/cursor/auth.json"),
    Store("~/.local/share/opencode/auth.json"),
    Store("~/.password-store", ("$PASSWORD_STORE_DIR",)),
    Store("~/.local/share/keyrings", ("~/.local/share/kwalletd", "~/.local/share/python_keyring")),
    Store("~/Library/Keychains"),
)


def _removing(secret: bytes) -> Callable[[bytes], bytes]:
    return lambda content: re.sub(secret, b"", content)


def _without_docker_logins(content: bytes) -> bytes:
    """The rest says where the daemon and the Compose plugin are."""
    try:
        settings = dict(json.loads(content))
    except (ValueError, TypeError):
        return b"{}"
    return json.dumps({k: v for k, v in settings.items() if k not in ("auths", "credsStore", "credHelpers")}).encode()


# Toolchains need these for their registries and mirrors, so a run sees a copy without the secrets.
# A value such as `${NPM_TOKEN}` only names a variable, and stays.
_SETTINGS_WITH_SECRETS = {
    "~/.npmrc": _removing(rb"(?mi)^[^=\n]*(_authToken|_auth|_password)[ \t]*=(?!.*\$\{).*"),
    "~/.yarnrc.yml": _removing(rb"(?m)^[ \t]*npmAuth(Token|Ident):(?!.*\$\{).*"),
    "~/.m2/settings.xml": _removing(rb"(?:(?<=<password>)|(?<=<passphrase>))(?!\s*\$\{)[^<]+"),
    "~/.gradle/gradle.properties": _removing(rb"(?mi)^[\w.-]*(password|token|secret)[\w.-]*[ \t]*=.*"),
    "~/.docker/config.json": _without_docker_logins,
}


def key_stores(opened: Collection[str] = ()) -> list[Path]:
    """Where a user's signing keys are, and the agent that would sign with them.

    A contract can open only ~/.ssh, which private dependencies need, and only by that very name.
    """
    named = [os.environ.get(variable) for variable in ("SSH_AUTH_SOCK", "GNUPGHOME", "TRUEGREEN_KEY")]
    names = [".gnupg"] if Path("~/.ssh") in map(Path, opened) else [".gnupg", ".ssh"]
    return [*(home / name for home in homes(os.environ) for name in names), *(Path(path) for path in named if path)]


def closed_stores(opened: Collection[str], variables: Mapping[str, str]) -> Iterator[tuple[Store, list[Path]]]:
    """Each store that this machine has and the contract does not open, with its places."""
    open_places = [path for name in opened for path in places_of(name, variables)]
    for store in STORES:
        places = store.places(variables)
        is_open = any(a.is_relative_to(b) or b.is_relative_to(a) for a in places for b in open_places)
        if not is_open and (found := [path for path in places if _can_be_hidden(path, variables)]):
            yield store, found


def _can_be_hidden(path: Path, variables: Mapping[str, str]) -> bool:
    """A variable may be set to /dev/null to switch a store off, or to a folder that holds much else."""
    if not (os.path.isfile(path) or os.path.isdir(path)):
        return False
    return not any(folder.is_relative_to(path.resolve()) for folder in (*homes(variables), Path("/tmp").resolve()))


def settings_without_secrets(opened: Collection[str], variables: Mapping[str, str]) -> dict[Path, bytes]:
    """Only those that hold a secret."""
    open_places = [path for name in opened for path in places_of(name, variables)]
    copies = {}
    for name, without_secrets in _SETTINGS_WITH_SECRETS.items():
        file = places_of(name, variables)[0]
        if os.path.isfile(file) and os.access(file, os.R_OK) and not any(map(file.is_relative_to, open_places)):
            content = file.read_bytes()
            if (copy := without_secrets(content)) != content:
                copies[file] = copy
    return copies
