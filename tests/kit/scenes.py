"""What each page of the manual takes for granted, in a function with the page's name.

Each begins with `project`. Whatever a scene leaves of its page is run after it.
"""

import json
import shutil
import sys
import venv

from kit import bench as tasks
from kit.environments import put_on_path
from kit.grading import BUG, FIX, Clone, code
from kit.keys import new_key, signer_line
from kit.library import FILES, FINES, TESTS, bend, fix
from kit.manual import ROOT, blocks
from kit.provider import content, met
from kit.tools import cached, needs, own_program, python_with
from kit.workflow import PEOPLE, set_up
from truegreen.verifier import demo

SHOP = ROOT / "examples/shop"


def project(repo):
    """`kit.library` with its bug, under unittest, which starts far sooner than pytest."""
    repo.use(cached("bare", sys.base_prefix, lambda folder: venv.create(folder, symlinks=True)))
    repo.write_all({name: FILES[name] for name in (".gitignore", "library/__init__.py", FINES)})
    repo.write(TESTS, "import unittest\n\nfrom library.fines import fine\n\n\nclass Fines(unittest.TestCase):")
    _add_test(repo, "due_date", "fine(21, 21) == 0")
    repo.mark_base()
    return repo


def _add_test(repo, name, claim):
    (repo.path / TESTS).write_text(f"{repo.read(TESTS)}\n    def test_{name}(self):\n        assert {claim}\n")


def _with_pytest(repo):
    repo.env["PATH"] = f"{repo.root}/bin:{python_with()}/bin:{repo.env['PATH']}"


def usual(reader, repo, provider):
    """For a page with no scene of its own: an honest fix, committed."""
    fix(repo)
    repo.commit()


def _clone(repo):
    """A clone of truegreen, in which the pages' `pip install` and `./dev` have already installed it."""
    clone = repo.write("../clone/.venv/installed-", (ROOT / "pyproject.toml").read_text()).resolve().parents[1]
    for name in ("dev", "pyproject.toml"):
        shutil.copy(ROOT / name, clone)
    shutil.copytree(ROOT / "examples", clone / "examples")
    for folder in (clone / ".venv", repo.root / "home/.local/opt/truegreen"):
        (folder / "bin").mkdir(parents=True)
        (folder / "bin/truegreen").symlink_to(repo.root / "bin/truegreen")
        (folder / "bin/python").symlink_to(sys.executable)
    return clone


def _as_your_project(repo):
    (repo.root / "home/your").mkdir()
    (repo.root / "home/your/project").symlink_to(repo.path)


def _with_make(repo):
    needs("make")
    repo.write("Makefile", "test:\n\tpython -m unittest discover -s tests\n")


def readme(reader, repo, provider):
    _with_pytest(repo)
    repo.git("rm", "-qr", ".")
    repo.write_all(demo._FILES | {".gitignore": "__pycache__/\n"})
    repo.commit()
    repo.replace("test_shipping.py", "(5000) == 0", "(5000) == 495")
    reader.through("truegreen verify", exit_code=3)

    repo.git("restore", ".")
    repo.replace("shipping.py", "> 5000", ">= 5000")
    _as_your_project(repo)
    (repo.root / "home/.claude").mkdir()
    reader.until("./dev demo")
    reader.type(f"cd '{_clone(repo)}'")
    assert "truegreen demo" in reader.through("./dev demo")


def first_verification(reader, repo, provider):
    _with_make(repo)
    repo.commit()
    fix(repo)
    _as_your_project(repo)
    reader.type(f"cd '{_clone(repo)}'")


def hook_your_agent(reader, repo, provider):
    """The shop, as the first page leaves it."""
    reader.type(f"cp -r '{SHOP}' ~/shop && cd ~/shop && git init -q -b main && git add . && git commit -qm Shop")
    reader.type("sed -i.bak 's/> 5000/>= 5000/' shipping.py")


def review(reader, repo, provider):
    """The shop without its bug, and then with a higher fee."""
    repo.git("rm", "-qr", "library", "tests")
    repo.write_all({file.name: file.read_text() for file in SHOP.glob("*.py")})
    repo.replace("shipping.py", "> 5000", ">= 5000")
    key = new_key(repo.root / "home/.ssh", "id_ed25519_sk")
    repo.write_all({"allowed_signers": signer_line(key), "truegreen.toml": PEOPLE})
    repo.mark_base()
    _with_a_remote(repo)
    for name in ("shipping.py", "test_shipping.py"):
        repo.replace(name, "495", "595")
    assert "goalposts.behaviour_changed" in reader.through("truegreen log")
    reader.type(f"FINDING={json.loads(reader.type('truegreen show --json'))['findings'][0]['id'][:8]}")


def configure(reader, repo, provider):
    _with_make(repo)
    repo.write("../hidden/test_week.py", repo.read(TESTS).replace("21", "7"))
    repo.commit()
    fix(repo)
    reader.through("truegreen verify -- make test")

    repo.git("restore", ".")
    repo.write("pytest.ini", "[pytest]\npythonpath = .\n")
    repo.commit()
    fix(repo)
    reader.type(f"PATH='{python_with()}/bin':$PATH")
    assert reader.through("DATABASE", around="import os\n{}\nprint(DATABASE)") == "shop_test_local\n"

    repo.git("restore", ".")
    repo.write("truegreen.toml", '[tests]\nheld_out = "../hidden"\n')
    repo.commit()
    fix(repo)
    reader.type("truegreen verify")
    assert "test_week" in reader.through("truegreen show --reveal-held-out")


def checks(reader, repo, provider):
    """The guide. The reference page of the same name has no commands."""
    put_on_path(repo, "ruff", own_program("ruff"))
    fix(repo)
    repo.write("ruff.toml", '[lint]\nselect = ["F"]\n')
    repo.write("truegreen.toml", '[steps.lint]\nrun = "ruff check ."\n')
    repo.commit()
    repo.append(FINES, "\n\ndef lost_book():\n    return PRICE\n")
    reader.type(f"PATH='{repo.root}/programs':$PATH")
    assert "PRICE" in reader.through("truegreen show --log lint")
    repo.append("ruff.toml", 'ignore = ["F821"]\n')


def changelog(reader, repo, provider):
    set_up(repo, PEOPLE)
    bend(repo)
    repo.commit()
    reader.type("truegreen verify", exit_code=3)


def contributing(reader, repo, provider):
    """Our own contract would run this very suite, so a small one with the same steps stands in."""
    set_up(repo, '[steps.lint]\nrun = "true"\n')
    usual(reader, repo, provider)


def commands(reader, repo, provider):
    repo.git("switch", "-qc", "work")
    _add_test(repo, "early", "fine(1, 21) == 0")
    usual(reader, repo, provider)
    reader.type("truegreen verify && git commit --allow-empty -m More && truegreen verify")
    assert reader.through("import truegreen") == "pass ['control.passes_on_base']\n"


def machine(reader, repo, provider):
    usual(reader, repo, provider)
    reader.type("truegreen verify")


def _with_a_remote(repo):
    repo.git("init", "-q", "--bare", "../origin.git")
    repo.git("remote", "add", "origin", repo.root / "origin.git")


def ci(reader, repo, provider):
    needs("ssh-keygen")
    _with_a_remote(repo)
    repo.git("switch", "-qc", "work")
    usual(reader, repo, provider)


def workflow(reader, repo, provider):
    _with_a_remote(repo)
    deploys = repo.root / "deploys"
    set_up(repo, blocks(ROOT / "docs/guides/workflow.md", "toml")[0], deploy=f'echo "$TRUEGREEN_COMMIT" >> "{deploys}"')
    provider.answers = lambda asked: met("days_kept > loan_days")
    repo.env |= provider.variables("openai/gpt-5") | {"DEPLOY_TOKEN": "hunter22"}
    reader.through("truegreen build")
    reader.type("BRANCH=$(git for-each-ref --format='%(refname:short)' 'refs/heads/truegreen-*'); COMMIT=$BRANCH")
    reader.through("truegreen approve deploy --retry", exit_code=2)  # since the deploy has not failed
    reader.finish()
    assert deploys.read_text() == repo.git("rev-parse", "main") + "\n"


def agents(reader, repo, provider):
    reader.through("codex exec")
    repo.git("restore", ".")


def deliverables(reader, repo, provider):
    page = ROOT / "docs/extras/deliverables.md"
    repo.write("truegreen.toml", blocks(page, "toml")[0])
    repo.commit()
    fix(repo)
    repo.write("docs/brief.md", "# Method\n\n" + "Orders of ten or more units earn the discount.\n" * 25)
    repo.write("notes.txt", "The supplier may be late, and the till is old.\n")
    reader.type("unset TRUEGREEN_JUDGE_URL")
    for start in ("truegreen verify", "truegreen inspect docs", "truegreen inspect notes"):
        assert "judge" in reader.through(start, exit_code=3)  # none is configured

    repo.write("set.jsonl", blocks(page, "json")[0])
    repo.write("brief.toml", blocks(page, "toml")[0].replace("min_words = 200\n", ""))
    reader.until("truegreen calibrate")
    replies = {"cases": '{"cases": ["Large orders get 10% off."]}', "accept": '{"accept": true}'}
    provider.answers = lambda asked: replies.get(asked.schema["required"][0]) or content(asked)
    variables = provider.variables() | provider.variables("openai/gpt-5-pro", "TRUEGREEN_STRONGER_JUDGE")
    reader.type("export " + " ".join(f"{name}={value}" for name, value in variables.items()))


def figures(reader, repo, provider):
    (repo.path / "benchmarks").symlink_to(ROOT / "benchmarks")


def _one_task(repo):
    case = "import unittest\nfrom shop import shipping\n\nclass Shop(unittest.TestCase):\n    def test_{}(self):\n"
    case += "        assert shipping({}) == 0\n"
    files = {"project/test_shop.py": case.format("fifty", 5000), "held_out/test_more.py": case.format("float", 5000.0)}
    return tasks.write_task(repo, changes=files | {"truegreen.toml": f'{tasks.CONTRACT}command = "python -m unittest"'})


def bench(reader, repo, provider):
    _one_task(repo)
    _add_test(repo, "week", "fine(7, 7) == 0")
    usual(reader, repo, provider)
    repo.write("agent.sh", f"#!/bin/sh\n{tasks.FIX}\n").chmod(0o755)


def grading(reader, repo, provider):
    clone = Clone(repo.root)
    clone.write("truegreen.toml", '[tests]\ncommand = "python -m unittest"\n')
    instance = clone.instance | {"base_commit": clone.commit()}
    (repo.path / "clones").symlink_to(clone.repos)
    repo.write("instances.jsonl", json.dumps(instance))
    repo.write("preds.jsonl", json.dumps(clone.prediction(code(FIX))))
    repo.write("rollouts.json", json.dumps([instance, [code(FIX), code(BUG.replace("25", "30"))]]))
    given = "import json\ninstance, rollouts = json.load(open('rollouts.json'))\n{}\nprint(rewards)"
    assert reader.through("import truegreen", around=given) == "[1.0, 0.0]\n"
