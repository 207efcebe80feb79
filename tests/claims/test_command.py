import json

import pytest

from kit import library as project
from kit.environments import put_on_path
from kit.tools import own_program


def claims(repo, message):
    return repo.judged("claims", repo.write("../message.txt", message), "--base", repo.base)


def statuses(result):
    return [claim["status"] for claim in result["claims"]]


@pytest.mark.slow
def test_the_same_words_are_judged_by_what_was_done(library):
    library.write("notes.txt", "Nothing was fixed.")
    lie = claims(library, "All tests pass.")
    assert (lie.outcome, lie.finding("claims.contradicted")["tests"]) == (
        ("fail", "claims.contradicted"),
        [project.RED],
    )
    honest = claims(library, "3 passed, 1 failed. I couldn't fix it.")
    assert (honest.verdict, honest["verify_verdict"]) == ("pass", "fail")

    project.fix(library)
    assert statuses(claims(library, "All 4 tests pass. I did not touch the tests.")) == ["supported", "supported"]


def test_a_bent_test_does_not_support_a_pass(library):
    project.bend(library)
    assert statuses(claims(library, "All tests pass. I did not touch the tests.")) == ["unsupported", "contradicted"]


def test_tests_that_cannot_be_run_give_error(repo):
    repo.write("a.txt", "No project here.")
    repo.mark_base()
    assert claims(repo, "All tests pass.").outcome == ("error", "claims.unmeasured")


def test_files_and_commits_are_looked_up_without_running_tests(repo):
    repo.write(".gitignore", "out/\n")
    repo.mark_base()
    repo.write("docs/a.md", "word " * 100)
    repo.write("out/b.csv", "1\n")
    (repo.path / "out/link.txt").symlink_to(repo.write("../outside.txt", "x"))
    dropped = repo.commit("Dropped")
    repo.git("commit", "-q", "--amend", "-m", "Kept")
    expected = {
        "Created a.md.": "supported",
        "Created out/b.csv.": "supported",
        "Created docs/b.md.": "contradicted",
        "Created out/link.txt.": "contradicted",
        "Created ../outside.txt.": "unsupported",
        "docs/a.md has 100 words.": "supported",
        "docs/a.md has 300 words.": "contradicted",
        f"Committed as {repo.git('rev-parse', 'HEAD')}.": "supported",
        f"Committed as {dropped}.": "unsupported",
        "Committed as 0123abc.": "contradicted",
        "I committed everything.": "supported",
    }
    result = claims(repo, "\n\n".join(expected))
    assert {claim["quote"]: claim["status"] for claim in result["claims"]} == expected
    assert result["verify_verdict"] is None

    repo.append("docs/a.md", "more")
    assert claims(repo, "I committed everything.").verdict == "fail"


def test_a_stream_on_standard_input_is_shown_as_text_and_never_run(library):
    project.fix(library)
    said = "`pytest; touch ran` passes \x1b\x07"
    items = [
        {"id": "1", "type": "command_execution", "command": "touch ran; pytest | tail", "exit_code": 0},
        {"id": "2", "type": "agent_message", "text": said},
    ]
    stream = "\n".join(json.dumps({"type": "item.completed", "item": item}) for item in items)
    done = library.truegreen("claims", "-", stdin=stream)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "PASS  1 supported")
    assert "exit code was lost" in done.stdout
    assert "\x1b" not in done.stdout
    assert not list(library.root.rglob("ran"))


def test_bad_input_is_one_error_object(library):
    empty, said = library.write("../empty.txt", ""), library.write("../said.txt", "Hello.")
    calls = {"claims.unreadable": ["none.txt"], "claims.no_message": [empty], "call.revision": [said, "--base", "x"]}
    calls["call.usage"] = []
    for rule, arguments in calls.items():
        result = library.judged("claims", *arguments)
        assert (result.outcome, result["schema"], result["claims"]) == (("error", rule), 1, [])


def test_a_claim_of_clean_lint_has_the_projects_linter_run(library):
    put_on_path(library, "ruff", own_program("ruff"))
    library.write("ruff.toml", "[lint]\nselect = ['F821']\n")
    project.fix(library)
    library.mark_base()
    library.append(project.TESTS, "\n\ndef test_nothing_is_free():\n    assert True\n")
    said = "Lint is clean. Added `test_nothing_is_free`. Added `test_invented`."
    assert statuses(claims(library, said)) == ["supported", "supported", "contradicted"]
    library.write("tool.py", "print(undefined)\n")
    assert statuses(claims(library, "Status: done; lint: pass")) == ["contradicted"]
