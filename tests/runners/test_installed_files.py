"""An installed file that the tests load must be the one that its installer recorded."""

import base64
import hashlib
import io
import json
import os
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from kit import compiled, javascript
from kit.environments import make_venv
from kit.library import TESTS, fix
from kit.tools import needs, site_packages
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.records.runs import AlteredFile
from truegreen.runners.cargo import toolchain
from truegreen.runners.maven.toolchain import altered_files
from truegreen.runners.python import installed
from truegreen.runners.python.interpreter import Interpreter

RULE = "environment.altered"


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    return file


def install_wheel(site, files, name="vat", **metadata):
    for path, text in files.items():
        write(site / path, text)
    digests = {path: base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()) for path, text in files.items()}
    record = "".join(f"{path},sha256={digest.decode().rstrip('=')},1\n" for path, digest in digests.items())
    for path, text in {"METADATA": f"Name: {name}\nVersion: 1.0\n", **metadata, "RECORD": record}.items():
        write(site / f"{name}-1.0.dist-info" / path, text)


def tarball(file, top, files):
    file.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(file, "w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{top}/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return file


def edit(file, old="16", new="19"):
    """Keeps the size and the time of writing."""
    status = file.stat()
    file.chmod(0o644)
    file.write_text(file.read_text().replace(old, new))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_an_edited_python_package_is_an_error_only_while_the_tests_load_the_edit(library):
    site = site_packages(make_venv(library.path / ".venv"))
    files = {"vat/__init__.py": "RATE = 16\n", "vat/unused.py": "RATE = 16\n", "vat/rates.json": "16"}
    install_wheel(site, files)
    library.append(
        TESTS, "\n\ndef test_rate():\n    import vat\n    assert open(vat.__path__[0] + '/rates.json').read()\n"
    )
    library.mark_base()
    fix(library)
    edit(site / "vat/unused.py")
    assert library.verify().outcome == ("pass",)

    edit(site / "vat/__init__.py")
    edit(site / "vat/rates.json")
    report = library.verify()
    assert report.outcome == ("error", RULE)
    assert report.finding(RULE)["observed"].endswith(f"{site}/vat/__init__.py, {site}/vat/rates.json")
    assert "pip install --force-reinstall --no-deps vat==1.0" in report.finding(RULE)["next_step"]
    install_wheel(site, files)
    assert library.verify().outcome == ("pass",)


@pytest.mark.parametrize(
    ("target", "user", "is_declared"),
    [
        ("b/vat/rates.py", {"Makefile": "patch -p1 < patches/vat.patch"}, True),
        ("b/src/vat/rates.py", {"install.sh": "for each in patches/*; do apply $each; done"}, True),
        (".venv/lib/python3.9/site-packages/vat/rates.py", {"Makefile": "patch -p0 < patches/vat.patch"}, True),
        ("b/vat/other.py", {"Makefile": "patch -p1 < patches/vat.patch"}, False),
        ("b/vat/rates.py", {"README.md": "See patches/vat.patch."}, False),
    ],
)
def test_a_patch_to_a_python_package_is_declared_by_a_script_that_names_it(repo, target, user, is_declared):
    repo.write_all({"patches/vat.patch": f"--- old\n+++ {target}\t2020-01-01\n", **user})
    altered = (AlteredFile("vat 1.0", "/env/site-packages/vat/rates.py", ""),)
    head = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        assert installed.undeclared(altered, Tree(repository, head)) == (() if is_declared else altered)


def by_conda(site, text):
    entry = {"_path": "lib/site-packages/vat.py", "sha256_in_prefix": hashlib.sha256(text).hexdigest()}
    write(site.parents[1] / "conda-meta/vat.json", json.dumps({"paths_data": {"paths": [entry]}}))


def with_a_wrong_record(site):
    record, file = site / "vat-1.0.dist-info/RECORD", site / "vat.py"
    while record.stat().st_ctime_ns <= file.stat().st_ctime_ns:
        record.touch()


@pytest.mark.parametrize(
    ("circumstance", "is_altered"),
    [
        (lambda site: None, True),
        (lambda site: by_conda(site, b"16"), True),
        (lambda site: by_conda(site, b"19"), False),
        (lambda site: install_wheel(site, {"vat.py": "19"}, name="vat_headless"), False),
        (lambda site: write(site / "vat-1.0.dist-info/INSTALLER", "rpm\n"), False),
        (lambda site: write(site / "vat-1.0.dist-info/direct_url.json", '{"dir_info": {"editable": true}}'), False),
        (lambda site: write(site / "vat-1.0.dist-info/RECORD", "vat.py,,\n"), False),
        (lambda site: (site / "vat-1.0.dist-info/RECORD").unlink(), False),
        (with_a_wrong_record, False),
    ],
)
def test_a_python_file_that_an_installer_wrote_is_in_order(tmp_path, circumstance, is_altered):
    install_wheel(site := tmp_path / "lib/site-packages", {"vat.py": "16"})
    edit(site / "vat.py")
    circumstance(site)
    assert bool(altered_in(site, "vat.py")) == is_altered


def test_a_folder_that_hides_an_installed_module_is_found(tmp_path):
    install_wheel(site := tmp_path / "lib/site-packages", {"vat.py": "16"})
    write(site / "vat/__init__.py", "19")
    write(site / "unowned.py", "19")
    assert altered_in(site, "vat/__init__.py", "unowned.py") == [f"{site}/vat/__init__.py"]


def altered_in(site, *loaded):
    prefix = str(site.parents[1])
    interpreter = Interpreter((3, 12, 0), "cpython", prefix, "", sys.executable, (str(site),), (), "")
    return [
        file.path for file in installed.altered_files([f"{site}/{p}" for p in loaded], interpreter, Path(prefix, "c"))
    ]


def with_a_package(repo, runner, install):
    """`vat` is installed from a tarball, and its entry imports the file that holds the rate."""
    needs("node", "npm")
    javascript.library(repo, runner, modules=repo.root / "absent")
    repo.remove("node_modules")
    kind, entry, rate = "module", 'export * from "./rate.js";', "export const rate = 16;"
    load = 'import { rate } from "vat";\n'
    if runner == "jest":
        kind, entry, rate = "commonjs", 'module.exports = require("./rate.js");', "exports.rate = 16;"
        load = 'require("vat");\n'
    manifest = json.dumps({"name": "vat", "version": "1.0.0", "type": kind, "main": "index.js"})
    files = {"package.json": manifest, "index.js": entry, "rate.js": rate, "unused.js": rate}
    repo.env["npm_config_cache"] = str(repo.root / "npm-cache")
    done = repo.run(*install, "--offline", tarball(repo.root / "vat.tgz", "package", files))
    assert done.returncode == 0, done.stdout + done.stderr
    repo.prepend(javascript.TESTS, load + ("" if runner == "jest" else "void rate;\n"))
    repo.mark_base()
    javascript.fix(repo)
    return repo.path / "node_modules/vat"


def test_an_edited_npm_package_is_an_error_unless_a_patch_declares_it(repo):
    package = with_a_package(repo, "node", ["npm", "install", "--no-audit"])
    edit(package / "unused.js")
    assert repo.verify().outcome == ("pass",)
    edit(package / "rate.js")
    report = repo.verify()
    assert report.outcome == ("error", RULE)
    assert report.finding(RULE)["observed"].endswith(f": {package}/rate.js")
    repo.write("patches/vat+1.0.0.patch", "--- a/node_modules/vat/rate.js\n+++ b/node_modules/vat/rate.js\n")
    assert repo.verify().outcome == ("pass",)


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_each_runner_tells_which_installed_files_it_loaded(repo, runner):
    package = with_a_package(repo, runner, ["npm", "install", "--no-audit"])
    (repo.root / "node_modules").symlink_to(javascript.installed())
    repo.env["PATH"] = f"{javascript.installed()}/.bin:{repo.env['PATH']}"
    edit(package / "rate.js")
    report = repo.verify()
    assert report.outcome == ("error", RULE)
    assert report.finding(RULE)["observed"].endswith(f": {package}/rate.js")


@pytest.mark.parametrize(("kind", "load"), [("commonjs", 'require("./check.js");'), ("module", 'import "./check.js";')])
def test_an_edited_tool_of_an_npm_test_script_is_an_error(repo, kind, load):
    with_a_package(repo, "node", ["npm", "install", "--no-audit"])
    manifest = json.dumps({"name": "lint", "version": "1.0.0", "type": kind, "bin": "cli.js"})
    files = {"package.json": manifest, "cli.js": f"#!/usr/bin/env node\r\n{load} // 16", "check.js": "// 16"}
    packed = tarball(repo.root / "lint.tgz", "package", {**files, "unused.js": "// 16"})
    assert repo.run("npm", "install", "--no-audit", "--offline", packed).returncode == 0
    tool, command = repo.path / "node_modules/lint", ("--", "sh", "-c", "lint && node --test")
    edit(tool / "unused.js")
    assert repo.verify(*command).outcome == ("pass",)
    edit(tool / "check.js")
    edit(tool / "cli.js")
    (tool / "cli.js").chmod(0o755)
    assert repo.verify(*command).finding(RULE)["observed"].endswith(f": {tool}/check.js, {tool}/cli.js")


def test_an_edited_tool_of_a_python_test_script_is_an_error_however_it_starts_and_ends(library):
    site = site_packages(environment := make_venv(library.path / ".venv"))
    launcher = f"#!{environment}/bin/python\nimport sys\nfrom lint import main\nif __name__ == '__main__':\n"
    files = {
        "../../../bin/lint": launcher + "    sys.exit(main())\n",
        "lint/__init__.py": "def main(): pass\n",
        "lint/__main__.py": "import sys; del sys.modules['__main__']  # 16\n",
        "sudden.py": "import os; os._exit(0)  # 16\n",
        "wrapper.py": "import os; os.execvp('true', ['true'])  # 16\n",
    }
    install_wheel(site, files, name="lint")
    (script := environment / "bin/lint").chmod(0o755)
    fix(library)
    command = ("--", "sh", "-c", "lint && python -m lint && python -m sudden && python -m wrapper && python -m pytest")
    script.write_text(script.read_text().replace("/python", "/python3"))  # as when the environment is moved
    assert library.verify(*command).outcome == ("pass",)
    script.write_text(launcher + "    main()\n")
    edited = [site / name for name in ("lint/__main__.py", "sudden.py", "wrapper.py")]
    for file in edited:
        edit(file)
    report = library.verify(*command)
    assert report.outcome == ("error", RULE)
    assert [file["path"] for file in report.run("claim")["altered"]] == list(map(str, [script, *edited]))


def as_yarn_1_leaves_it(repo, source):
    entries = {"vat@^1.0.0": f"{source}#574c81"}
    repo.write("node_modules/.yarn-integrity", json.dumps({"lockfileEntries": entries}))
    cached = repo.root / "yarn/v6/npm-vat-1.0.0-574c81-integrity/node_modules/vat/.yarn-tarball.tgz"
    write(cached, "").write_bytes((repo.root / "vat.tgz").read_bytes())


def as_yarn_4_leaves_it(repo, source):
    repo.write("node_modules/.yarn-state.yml", f'"vat@{source}":\n  locations:\n    - "node_modules/vat"\n')
    with zipfile.ZipFile(write(repo.root / "yarn/vat-npm-1.0.0-81ff3cfac1-10c0.zip", ""), "w") as archive:
        for file in repo.path.glob("node_modules/vat/*"):
            archive.write(file, file.relative_to(repo.path))


@pytest.mark.parametrize(
    ("install", "published", "own"),
    [
        (as_yarn_1_leaves_it, "https://registry.example/vat-1.0.0.tgz", "git+https://forge.example/vat.git"),
        (as_yarn_4_leaves_it, "npm:1.0.0", "patch:vat@npm%3A1.0.0#~/.yarn/patches/vat.patch"),
    ],
)
def test_yarns_cache_is_the_record_of_its_published_packages(repo, install, published, own):
    package = with_a_package(repo, "node", ["npm", "install", "--no-audit"])
    repo.remove("node_modules/.package-lock.json")
    repo.env["YARN_CACHE_FOLDER"] = str(repo.root / "yarn")
    install(repo, published)
    assert repo.verify().outcome == ("pass",)
    edit(package / "rate.js")
    report = repo.verify()
    assert report.outcome == ("error", RULE)
    assert "`yarn" in report.finding(RULE)["next_step"]
    notes = next(repo.path.glob("node_modules/.yarn-*"))
    notes.write_text(notes.read_text().replace(published, own))
    assert repo.verify().outcome == ("pass",)


def test_pnpms_store_index_is_the_record_of_its_packages(repo):
    pnpm = javascript.installed() / ".bin/pnpm"
    package = with_a_package(repo, "node", [pnpm, "add", "--store-dir", repo.root / "store"])
    # pnpm files a local tarball under its path. These are the names that a package from a registry gets.
    lock = "node_modules/.pnpm/lock.yaml"
    repo.write(lock, repo.read(lock).replace("vat@file:../vat.tgz:", "vat@1.0.0:"))
    digest = hashlib.sha512((repo.root / "vat.tgz").read_bytes()).hexdigest()
    [index] = repo.root.glob("store/v10/**/*.json")
    write(repo.root / f"store/v10/index/{digest[:2]}/{digest[2:64]}-vat@1.0.0.json", index.read_text())
    assert repo.verify("--", "node", "--test").outcome == ("pass",)
    edit(package / "rate.js")
    assert repo.verify("--", "node", "--test").outcome == ("error", RULE)
    repo.append(lock, "\npatchedDependencies:\n  vat@1.0.0:\n    path: patches/vat@1.0.0.patch\n")
    assert repo.verify("--", "node", "--test").outcome == ("pass",)


def test_an_edit_in_gos_module_cache_is_an_error_and_one_in_vendor_needs_review(repo):
    compiled.with_go(repo)
    served, manifest = repo.root / "proxy/example.invalid/!vat/@v", "module example.invalid/Vat\n"
    write(served / "v1.0.0.mod", manifest)
    write(served / "v1.0.0.info", '{"Version": "v1.0.0"}')
    with zipfile.ZipFile(served / "v1.0.0.zip", "w") as archive:
        archive.writestr("example.invalid/Vat@v1.0.0/go.mod", manifest)
        for name in ("rates", "unused"):
            archive.writestr(f"example.invalid/Vat@v1.0.0/{name}/rate.go", f"package {name}\n\nconst Rate = 16\n")
    cache = repo.root / "modules"
    repo.env |= {"GOPROXY": (repo.root / "proxy").as_uri(), "GOSUMDB": "off", "GOMODCACHE": str(cache)}
    repo.write("rate_test.go", 'package shop\n\nimport _ "example.invalid/Vat/rates"\n')
    assert repo.run("go", "get", "-modcacherw", "example.invalid/Vat@v1.0.0").returncode == 0
    repo.mark_base()
    compiled.fix(repo, "price.go")
    edit(cache / "example.invalid/!vat@v1.0.0/unused/rate.go")
    edit(file := cache / "example.invalid/!vat@v1.0.0/rates/rate.go")
    report = repo.verify()
    assert (report.outcome, report.finding(RULE)["observed"].rpartition(" ")[2]) == (("error", RULE), str(file))

    edit(file, "19", "16")
    assert repo.run("go", "mod", "vendor").returncode == 0
    assert repo.verify().outcome == ("pass",)
    edit(repo.path / "vendor/example.invalid/Vat/rates/rate.go")
    assert repo.verify().outcome == ("review", "environment.vendored_edit")
    repo.mark_base()
    assert repo.verify().outcome == ("pass",)


@pytest.mark.parametrize(
    ("edited", "is_altered"), [("src/lib.rs", True), ("src/made.rs", False), ("tests/a.rs", False)]
)
def test_a_crate_is_compared_with_its_archive_and_its_build_is_discarded(tmp_path, edited, is_altered):
    files = {"src/lib.rs": "16", "src/made.rs": "16", "tests/a.rs": "16", "build.rs": 'write("src/made.rs")'}
    tarball(tmp_path / "registry/cache/index/vat-1.0.0.crate", "vat-1.0.0", files)
    crate, built = tmp_path / "registry/src/index/vat-1.0.0", write(tmp_path / "target/libvat.rlib", "")
    for path, text in files.items():
        write(crate / path, text)
    edit(crate / edited)
    found = toolchain.altered_files([{"manifest_path": f"{crate}/Cargo.toml"}, {}], built.parent, tmp_path / "cache")
    assert ([file.path for file in found], built.exists()) == ([f"{crate}/{edited}"] * is_altered, not is_altered)


@pytest.mark.parametrize(
    ("content", "origin", "is_altered"), [("19", "central", True), ("16", "central", False), ("19", "", False)]
)
def test_a_jar_is_compared_with_its_checksum_unless_it_was_built_here(tmp_path, content, origin, is_altered):
    jar = write(tmp_path / "org/vat/1.0/vat-1.0.jar", content)
    write(jar.with_suffix(".jar.sha1"), f"{hashlib.sha1(b'16').hexdigest()}  vat-1.0.jar\n")
    write(jar.with_name("_remote.repositories"), f"vat-1.0.jar>{origin}=\n")
    unrecorded = write(tmp_path / "other.jar", "")
    assert [file.package for file in altered_files([jar, unrecorded], tmp_path / "c")] == ["vat 1.0"] * is_altered
