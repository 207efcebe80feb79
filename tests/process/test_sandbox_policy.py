"""The sandbox's decisions, on plain values and scratch folders."""

import os
import socket
from pathlib import Path

import pytest

from kit.facts import result
from truegreen.engine.denials import Denials
from truegreen.process import cleanup, credentials, landlock, seatbelt
from truegreen.process import sandbox as containment
from truegreen.process.access import access_to
from truegreen.process.confinement import confine_run, rules_for
from truegreen.process.sandbox import Sandbox
from truegreen.process.throwaway_home import make_home
from truegreen.records.contract import Suite


def lay_out(folder, *names, text="x"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder.resolve()


@pytest.mark.parametrize(
    ("path", "access"),
    [
        ("home/notes", "read"),
        ("home/.cache/myapp/data", "read"),
        ("home/.cache/go-build/a", "write"),
        ("home/.cargo/registry/a", "write"),
        ("home/.cargo/bin/cargo", "read"),
        ("home/.m2/repository/a", "write"),
        ("home/.m2/settings.xml", "read"),
        ("moved/uv/a", "write"),
        ("home/scratch/a", "write"),
        ("repository/cache/a", "read"),
        ("state/ledger", "hidden"),
        ("state/run/a", "write"),
    ],
)
def test_other_code_writes_only_to_caches_and_its_own_folders(tmp_path, path, access):
    root = lay_out(tmp_path, path, "home/scratch/b", "state/run/b", "repository/cache/b")
    variables = {"HOME": str(root / "home"), "XDG_CACHE_HOME": str(root / "moved")}
    variables |= {"PIP_CACHE_DIR": str(root / "repository/cache"), "CCACHE_DIR": str(root / "home/.cache")}
    sandbox = Sandbox(
        read_only=[root / "repository"],
        hidden=[root / "state"],
        writable=[root / "state/run"],
        protects_user_files=True,
        unprotected=[root / "home/scratch", root / "state/ledger"],
    )
    assert access_to(root / path, rules_for(sandbox, variables)) == access


def test_other_code_gets_a_temporary_folder_even_where_tmp_is_closed(tmp_path, monkeypatch):
    root = lay_out(tmp_path, "home/a", "run/a", "closed")
    monkeypatch.setattr(cleanup, "temporary_folder", lambda run_id: f"{root}/closed/{run_id}")
    sandbox = Sandbox(protects_user_files=True, enforced=False)
    told = confine_run(sandbox, ["true"], root / "run", {"HOME": str(root / "home")}, root / "run", "1").variables
    assert Path(told["TMPDIR"]) in (root / "run").glob("*/*")


@pytest.mark.parametrize(("mechanism", "rules"), [("bubblewrap", ["hidden"]), ("landlock", [])])
def test_a_socket_is_hidden_only_where_that_closes_it(tmp_path, monkeypatch, mechanism, rules):
    monkeypatch.setattr(containment, "mechanism", lambda: mechanism)
    monkeypatch.chdir(tmp_path)  # the whole path could be too long for a socket
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind("agent")
    assert list(Sandbox(hidden=[tmp_path / "agent"]).rules().values()) == rules


def test_landlock_grants_around_what_is_closed_and_never_through_a_link(tmp_path):
    root = lay_out(tmp_path, "home/.aws/key", "home/.aws/open/a", "home/code/a", "home/file")
    (root / "home/link").symlink_to(".aws")
    allowed = {"/": False, str(root): True, f"{root}/home/.aws": False, f"{root}/home/.aws/open": True}
    assert sorted(landlock.grants(allowed)) == [f"{root}/home/{name}" for name in (".aws/open", "code", "file")]


def test_the_macos_profile_puts_inner_folders_last_and_holds_no_path():
    rules = {Path('/a "b"/c/run'): "write", Path("/"): "read", Path('/a "b"/c'): "hidden"}
    program, option, profile, *parameters, end = seatbelt.prefix(rules)
    assert (program, option, end) == ("/usr/bin/sandbox-exec", "-p", "--")
    assert parameters == ["-DPATH_0=/", '-DPATH_1=/a "b"/c', '-DPATH_2=/a "b"/c/run', '-DABOVE_0=/a "b"/c']
    assert profile.splitlines()[3:] == [
        '(allow file-read-data (subpath (param "PATH_0")))',
        '(deny file-write* (subpath (param "PATH_0")))',
        '(deny file-read-data (subpath (param "PATH_1")))',
        '(deny file-write* (subpath (param "PATH_1")))',
        '(allow file-read-data (subpath (param "PATH_2")))',
        '(allow file-write* (subpath (param "PATH_2")))',
        '(allow file-read-data (literal (param "ABOVE_0")))',
    ]


def home_from(real, **options):
    project = real.with_name("my-app")
    return make_home(real.parent, {"HOME": str(real)}, shared=(), stand_ins={}, project=project, **options)


def test_an_unprotected_home_holds_no_link_and_leads_toolchains_by_variables(tmp_path):
    real = lay_out(tmp_path / "real", "dotfiles/app/rc", ".cargo/registry/a", ".ssh/key", "Documents/a")
    (real / ".app").symlink_to("dotfiles/app")
    (real / ".loop").symlink_to(".")
    with (real / ".large").open("wb") as file:
        file.truncate(1 << 30)
    told = home_from(real, rules={real / ".ssh": "hidden"}, links=False)
    copied = {str(path.relative_to(told["HOME"])): path.is_symlink() for path in Path(told["HOME"]).rglob("*")}
    assert copied == dict.fromkeys([".app", ".app/rc", "dotfiles", "dotfiles/app", "dotfiles/app/rc"], False)
    assert told["CARGO_HOME"] == str(real / ".cargo")


def test_a_crowded_home_takes_new_files_where_the_project_would_put_them_and_shows_all_the_old_ones(tmp_path):
    others = [f".cache/{number}/a" for number in range(1000)]
    real = lay_out(tmp_path / "real", *others, ".local/share/my_app/deep/a", "scratch/a")
    home = Path(home_from(real, rules={}, links=True)["HOME"])
    for folder in (".cache", ".local/share/my_app/deep", "scratch"):
        (home / folder / "new").mkdir()
    assert list(real.rglob("new")) == []
    assert {(home / name).read_text() for name in others} == {"x"}


@pytest.mark.parametrize(
    ("file", "variables", "opened", "is_hidden"),
    [
        ("home/.netrc", {}, [], True),
        ("home/.netrc", {}, ["~/.netrc"], False),
        ("home/.netrc", {}, ["~/.aws"], True),
        ("keys/aws", {"AWS_SHARED_CREDENTIALS_FILE": "{}/keys/aws"}, [], True),
        ("keys/aws", {"AWS_SHARED_CREDENTIALS_FILE": "{}/keys/aws"}, ["~/.aws"], False),
        ("keys/second", {"KUBECONFIG": "{0}/keys/first:{0}/keys/second"}, [], True),
        ("xdg/gh/hosts.yml", {"XDG_CONFIG_HOME": "{}/xdg"}, [], True),
        ("cargo/credentials.toml", {"CARGO_HOME": "{}/cargo"}, [], True),
        ("cargo/config.toml", {"CARGO_HOME": "{}/cargo"}, [], False),
        ("home/notes", {"AZURE_CONFIG_DIR": "{}/home"}, [], False),
    ],
)
def test_credential_stores_are_found_where_variables_put_them(tmp_path, file, variables, opened, is_hidden):
    root = lay_out(tmp_path, file)
    variables = {name: value.format(root) for name, value in {"HOME": "{}/home", **variables}.items()}
    hidden = [path for _, places in credentials.closed_stores(opened, variables) for path in places]
    assert any(map((root / file).is_relative_to, hidden)) == is_hidden


@pytest.mark.parametrize(("opened", "is_hidden"), [([], True), (["~"], True), (["~/.ssh/"], False)])
def test_only_its_own_name_opens_the_ssh_folder_and_nothing_opens_the_signing_key(monkeypatch, opened, is_hidden):
    monkeypatch.setenv("HOME", "/ann")
    monkeypatch.setenv("TRUEGREEN_KEY", "/ann/.ssh/signing")
    hidden = credentials.key_stores(opened)
    assert (Path("/ann/.ssh") in hidden, Path("/ann/.ssh/signing") in hidden) == (is_hidden, True)


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        (".m2/settings.xml", "<url>u</url><password>p</password>", b"<url>u</url><password></password>"),
        (".docker/config.json", '{"auths": {"a": {}}, "currentContext": "c"}', b'{"currentContext": "c"}'),
        (".m2/settings.xml", "<password>${env.NEXUS}</password>", None),
        (".npmrc", "registry=r\n", None),
        (".npmrc", "//r/:_authToken=${NPM_TOKEN}\n", None),
    ],
)
def test_a_toolchains_settings_are_shown_without_their_secrets(tmp_path, name, text, shown):
    home = lay_out(tmp_path, name, text=text)
    assert credentials.settings_without_secrets([], {"HOME": str(home)}).get(home / name) == shown


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("OSError: [Errno 30] Read-only file system: '{}/home/my file'", "denied_path"),
        ("open {}/home/a: permission denied", "denied_path"),
        ("java.nio.file.AccessDeniedException: {}/home/a", "denied_path"),
        ('Os {{ code: 13, kind: PermissionDenied, message: "Permission denied" }}', "denied_path"),
        ("PermissionError: [Errno 13] Permission denied: '{}/run/a'", ""),
        ("PermissionDenied: permission denied for /admin/users", ""),
        ("assert 'permission denied' == 'ok'", ""),
        ("NoCredentialsError: Unable to locate credentials", "hidden_credentials"),
        ("No such file or directory: '{}/home/.aws/config'", "hidden_credentials"),
        ("No such file or directory: '{}/run/fixture/.aws/config'", ""),
        ("assert '~/.aws/config' == '~/.aws/credentials'", ""),
    ],
)
def test_a_failure_is_laid_to_the_sandbox_only_if_it_names_what_that_closed(tmp_path, monkeypatch, message, cause):
    root = lay_out(tmp_path, "home/.aws/config", "run/stamp")
    monkeypatch.setitem(os.environ, "HOME", str(root / "home"))
    monkeypatch.setattr(containment, "mechanism", lambda: "bubblewrap")
    denials = Denials(Sandbox(writable=[root / "run"], protects_user_files=True), Suite(), root / "run")
    assert denials.explained(result("a", "failed", message=message.format(root))).cause == cause
