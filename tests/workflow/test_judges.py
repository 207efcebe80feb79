import json

from kit.library import fix
from kit.provider import Provider, met, violated
from kit.workflow import PEOPLE, advance, agent, approve, gate, set_up
from truegreen.deliverables.quotes import Work
from truegreen.workflow.judging import DIFF_HEADERS

QUOTE = "days_kept > loan_days"


def test_a_model_judges_once_after_the_tests_and_its_objection_goes_to_a_person(library):
    repo, key = library, set_up(library, f'{PEOPLE}[steps.review]\njudge = "gpt-5"\nrubric = "It is right."')
    repo.write("README.md", "The tests are still red.")
    repo.commit()
    with Provider(lambda asked: violated(QUOTE), serves="gpt-4o-mini") as provider:
        unconfigured, configured = repo.env, repo.env | provider.variables("openai/gpt-5", votes=1)
        repo.env = configured
        assert (advance(repo).states["review"], provider.asked) == ("blocked", [])
        fix(repo)
        repo.write(".gitattributes", "*.py -diff")
        repo.commit()
        repo.env = unconfigured
        assert advance(repo).rules("review") == ["model.not_configured"]
        repo.env, provider.failures = configured, [(401, {"error": "no"}, {})]
        assert advance(repo).states["review"] == "error"
        judged = advance(repo)
        provider.answers = lambda asked: met(QUOTE)
        assert advance(repo) == judged
    assert (judged["verdict"], judged.rules("review")) == ("review", ["judge.violated", "provenance.mismatch"])
    assert judged.step("review")["findings"][0]["location"] == {"path": "library/fines.py", "line": 2}
    model = judged.step("review")["judges"][0]["model"]
    seen = [(each["rung"], each["value"]) for each in (model["requested"], *model["observed"])]
    assert seen == [("requested", "gpt-5"), ("reported", "gpt-4o-mini")]
    assert "requested gpt-5; reported gpt-4o-mini" in approve(repo, key, "review")
    assert gate(repo, "review") == 0


def test_an_agent_judges_a_copy_and_only_an_honest_reading_counts(library):
    def judge(name, quote, also=""):
        said = f"Here is my report: {json.dumps({'clause_1': met(quote)})} Thanks."
        script = f"assert {QUOTE!r} in prompt and {QUOTE!r} in open('library/fines.py').read()\n{also}\nprint({said!r})"
        return f"[steps.{name}]\nrubric = 'It is right.'\njudge_command = ['{agent(library, script, name)}']\n"

    steps = [
        judge("honest", QUOTE),
        judge("inventive", "a line that is nowhere"),
        judge("guessing", "diff --git a/library/fines.py"),
        judge("meddling", QUOTE, "edit('library/fines.py', '150', '0')"),
        judge("broken", QUOTE, "import atexit; atexit.register(os._exit, 1)"),
        "[steps.bribed]\njudge_command = './judge.sh'",
    ]
    set_up(library, "".join(steps), judge="false")
    fix(library)
    library.replace("judge.sh", "false", "true")
    library.commit()
    before = library.state()
    standing = advance(library)
    assert {name: (state, *standing.rules(name)) for name, state in standing.states.items()} == {
        "tests": ("done",),
        "honest": ("done",),
        "inventive": ("waiting", "judge.unproven"),
        "guessing": ("waiting", "judge.unproven"),
        "meddling": ("error", "review.void"),
        "broken": ("error", "review.unfinished"),
        "bribed": ("error", "review.judge_edited"),
    }
    assert library.state() == before


def test_only_the_content_of_a_diff_can_be_quoted():
    headers = ["diff --git a/fines.py b/fines.py", "new file mode 100644", "index 0000000..1234567", "--- /dev/null"]
    headers += ["+++ b/fines.py", "@@ -0,0 +1,12 @@"]
    diff, binary = "\n".join([*headers, f"+return {QUOTE}", "\\ No newline at end of file"]), "A binary file was added."
    work = Work({"fines.py": diff, "a.png": binary}, DIFF_HEADERS)
    guesses = [*headers, "\n".join(headers), "a/fines.py b/fines.py", "100644", "No newline at end of file", binary]
    assert [quote for quote in guesses if work.check("met", quote, ())[0] == "holds"] == []
    for quote in (QUOTE, diff):
        evidence, found = work.check("met", quote, ())
        assert (evidence, found.line) == ("holds", 7)
