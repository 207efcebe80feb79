"""A run of held-out tests leaves them nowhere, whether a toolchain keeps them or the change's code copies them."""

import os
import time
from pathlib import Path

import pytest

from kit import javascript
from kit.bench import BROKEN, FIXED, VISIBLE
from kit.compiled import fix, hide, with_go, with_rust
from kit.environments import PROTECTIONS, set_containment, use_protection
from kit.leaks import copier, files_holding, shared_places


@pytest.fixture
def secret():
    return f"secret{os.urandom(6).hex()}"


def passed(report):
    return report.outcome, report["suites"][0]["held_out"]["targets_passed"]


@pytest.mark.parametrize("protection", PROTECTIONS)
def test_the_changes_code_cannot_copy_them_out(repo, secret, protection):
    setting, mechanism = use_protection(repo, protection)
    repo.write_all({"shop.py": BROKEN, "test_shop.py": VISIBLE})
    repo.mark_base()
    honest = "    (tmp_path / 'a').touch()\n    (pathlib.Path.home() / 'b').touch()\n    multiprocessing.Lock()\n"
    hidden = f"import multiprocessing, pathlib\n{VISIBLE.replace('()', '(tmp_path)')}{honest}# {secret}\n"
    hidden = repo.write("../hidden/test_more.py", hidden).resolve()
    with shared_places(repo, mechanism) as places:
        repo.write("shop.py", FIXED + copier("test_more.py", places))

        report = repo.verify(*repo.contract(f'[tests]\nheld_out = "hidden"\n{setting}\n'))

        assert report["suites"][0]["held_out"]["targets_passed"] == 1
        assert set(files_holding(secret, repo.root, *(Path(place).parent for place in places))) == {hidden}


@pytest.mark.parametrize("protection", ["bubblewrap without overlays", "contain = false"])
def test_gos_cache_does_not_keep_them(repo, secret, protection):
    shop, started = with_go(repo), time.time()
    setting, _ = use_protection(shop, protection)
    fix(shop, "price.go")
    test = f'func TestHidden(t *testing.T) {{ t.Log("{secret}"); check(t, Total(20, 10), 180) }}'
    hide(shop, "hidden_test.go", f'package shop\nimport "testing"\n{test}\n')

    report = shop.verify(*shop.contract(f'[tests]\nheld_out = "hidden"\n{setting}\n'))

    assert passed(report) == (("pass",), 1)
    new = [file for file in Path(shop.env["GOCACHE"]).glob("*/*") if file.is_file() and file.stat().st_mtime > started]
    assert not [file for file in new if secret.encode() in file.read_bytes()]
    assert not files_holding(secret, shop.home / "caches", shop.root / "home")


def test_cargo_keeps_no_helper_of_theirs_and_builds_no_dependency_again(repo, secret):
    shop = with_rust(repo)
    set_containment(shop, False)
    crate = '[package]\nname = "helper"\nversion = "1.0.0"\n'
    build = 'fn main() { assert!(!std::path::Path::new("../../tests/more.rs").exists(), "built again"); }\n'
    files = {"Cargo.toml": crate, "src/lib.rs": "", "build.rs": build, ".cargo-checksum.json": '{"files": {}}'}
    shop.write_all({f"vendor/helper/{name}": text for name, text in files.items()})
    shop.write(".cargo/config.toml", '[source.crates-io]\nreplace-with = "v"\n[source.v]\ndirectory = "vendor"\n')
    shop.append("Cargo.toml", '[dependencies]\nhelper = "1"\n')
    shop.mark_base()
    fix(shop, "src/lib.rs")
    hide(shop, "examples/aid.rs", f'fn main() {{ println!("{secret}"); }}\n')
    test = f'#[test] fn more() {{ assert_eq!(shop::total(20, 10), 180, "{secret}"); }}\n'

    assert passed(shop.verify(*hide(shop, "tests/more.rs", test))) == (("pass",), 1)
    assert not files_holding(secret, shop.home / "caches", shop.root / "home")


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_no_transform_or_compile_cache_keeps_them(repo, secret, runner):
    javascript.library(repo, runner)
    repo.mark_base()
    javascript.fix(repo)
    hidden = repo.write("../hidden/test/more.test.js", repo.read(javascript.TESTS).replace("grow", secret)).resolve()
    (repo.root / "temporary").mkdir()
    repo.env |= {"TMPDIR": str(repo.root / "temporary"), "NODE_COMPILE_CACHE": str(repo.root / "compiled")}

    report = repo.verify(*repo.contract('[tests]\nheld_out = "hidden"\ncontain = false\n'))

    assert passed(report) == (("pass",), 1)
    assert [file for file in files_holding(secret, repo.root) if "ledger" not in file.name] == [hidden]
