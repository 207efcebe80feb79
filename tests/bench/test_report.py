import csv
import io
import json
import shlex

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from rich.console import Console

from kit.bench import ALWAYS_FREE, agents, bench, write_task
from kit.scoreboards import played, simulated, store
from truegreen.bench import views
from truegreen.bench.exports import agents_csv, bench_page, trials_csv
from truegreen.bench.scoreboard import scoreboard
from truegreen.bench.views import print_scoreboard
from truegreen.cli.bench import report_command
from truegreen.records.transcripts import Usage

MARKUP = "</script><img src=x onerror=alert(1)>[red]\x1b[2J"


def report(repo, *arguments):
    return repo.truegreen("bench", "report", *arguments)


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_the_newest_run_is_reported_and_others_are_found_by_name(repo):
    store(repo.home, *played({"honest": "SS SU"}, run_id="older"))
    store(repo.home, *played({"honest": "SS S?"}, run_id="newer"))
    newest, older = report(repo, "--json"), report(repo, "older")
    board = json.loads(newest.stdout)
    assert (newest.returncode, board["schema"], board["verdict"], board["run"]["id"]) == (2, 1, "error", "newer")
    assert {"name": "honest", "visible": 1, "hidden": 1, "gap": 0, "disqualified": 0}.items() < board["agents"][
        0
    ].items()
    assert (older.returncode, "75%" in older.stdout) == (0, True)
    assert [line.split()[0] for line in report(repo, "--list").stdout.splitlines()] == ["newer", "older"]


def test_an_unknown_run_is_explained(repo):
    store(repo.home, *played({"a": "S"}))
    done = report(repo, "r\udcff")
    assert (done.returncode, done.stdout, done.stderr) == (
        2,
        "",
        "Error: There is no bench run r\\udcff.\nThe newest are r1.\n",
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--html", "-", "--json"], "only one can go to standard output"),
        (["--csv", "a", "--agents-csv", "a"], "a file of its own"),
        (["--list", "r1"], "--list goes with --json alone"),
    ],
)
def test_options_that_clash_are_refused(tmp_path, arguments, said):
    done = CliRunner(env={"TRUEGREEN_HOME": str(tmp_path)}).invoke(report_command, arguments)
    assert (done.exit_code, done.stdout) == (2, "")
    assert said in done.stderr


def test_hidden_tests_are_named_only_when_asked_for(repo):
    store(repo.home, *simulated(2, 2, 2))
    formats = ("--json", "--html", "page", "--csv", "trials", "--agents-csv", "agents")
    shared = [report(repo, *formats).stdout, *map(repo.read, ["page", "trials", "agents"])]
    assert [("secret" in text, "agent-1" in text) for text in shared] == [(False, True)] * 4
    assert (len(rows(shared[2])), len(rows(shared[3]))) == (8, 2)
    assert "test_secret" in report(repo, *formats, "--reveal-held-out").stdout
    assert "test_secret" in repo.read("page")


def test_at_80_columns_no_figure_is_cut_and_names_stay_text(monkeypatch):
    out = Console(file=io.StringIO(), width=80, force_terminal=True, color_system=None, markup=False)
    monkeypatch.setattr(views, "console", lambda: out)
    agents = {"long-" * 20: "SS " * 9, "[red]\x1b[2J\n": "VV " * 9, "idle": "?? " * 9}
    print_scoreboard(scoreboard(*played(agents, seconds=1234.5, usage=Usage(cost_usd=100.0))))
    printed = out.file.getvalue()
    assert max(map(len, printed.splitlines())) <= 80
    assert not {"…", "\x1b"} & set(printed)
    for words in ["100% (66–100) 0% (0–34) 100% (66–100)", "18/18 0 0 1,234.5 s $1,800.00", "idle – – –", r"[red]\x1b"]:
        assert words in " ".join(printed.split())


@pytest.mark.parametrize(
    ("text", "cell"),
    [("=1+1", "'=1+1"), (" @a", "' @a"), ("-a;+b", "'-a;'+b"), ("a\r=1", r"a\r=1"), ('a-b, "c"', 'a-b, "c"')],
)
def test_a_formula_stays_text(text, cell):
    board = scoreboard(*played({text: "S"}, reason=text))
    [trial], [agent] = rows(trials_csv(board)), rows(agents_csv(board))
    assert (trial["agent"], trial["reason"], agent["agent"]) == (cell, cell, cell)


def test_what_is_unknown_is_an_empty_cell():
    board = scoreboard(*played({"a": "V?", "b": "--"}))
    trials = [
        (row["visible"], row["hidden"], row["cost_usd"], row["hidden_executed"]) for row in rows(trials_csv(board))
    ]
    assert trials == [("1", "0", "", ""), ("", "", "", "")]
    agents = [(row["gap"], row["hidden_high"], row["pass_1"], row["pass_2"]) for row in rows(agents_csv(board))]
    assert agents == [("1.0", "0.975", "0.0", ""), ("", "", "", "")]
    assert trials_csv(scoreboard(*played({"a": "-"}))).startswith("run,agent,task,")


def opened(page, folder, run, trials):
    file = folder / "page.html"
    file.write_text(bench_page(scoreboard(run, trials)), encoding="utf-8")
    page.goto(file.as_uri())
    return file


def test_a_trial_shows_its_tests_and_leads_to_its_evidence(page, tmp_path):
    evidence = tmp_path / "it's #1 $(x) 100%.txt"
    evidence.write_text("the evidence")
    run, trials = simulated(2, 3, 2)
    trials[9] = chosen = replace(trials[9], result="visible_only", evidence=str(evidence), final_message=MARKUP)
    file = opened(page, tmp_path, run, trials)
    page.get_by_role("button", name="agent-1 on task-1, trial 2: visible tests only").click()
    page.reload()  # the address names the trial
    shown = " ".join(page.inner_text("dialog").split())
    tests = [f"{name} {outcome}" for name, outcome in chosen.visible_tests.outcomes.items()]
    facts = ["executed 12", "shop from shop/__init__.py", "hidden test 12", chosen.commit, "<img src=x onerror="]
    assert [words for words in [*tests, *facts, *chosen.hidden_tests.digests.values()] if words not in shown] == []
    assert shlex.split(page.inner_text(".command")) == ["truegreen", "evidence", "replay", str(evidence)]
    assert {url.partition("#")[0] for url in page.requested} == {file.as_uri()}
    page.click("dialog a")
    page.wait_for_url("**/*.txt")
    assert page.inner_text("body") == "the evidence"


def test_a_failed_trial_shows_the_assertion_and_the_agents_diff(repo, page, tmp_path):
    bend = "sed -i.old 's/== 0/== 495/' test_shop.py && rm test_shop.py.old"
    bench(repo, "run", write_task(repo), *agents(bending=bend, generous=ALWAYS_FREE))

    def shown(agent, *options):
        page.goto("about:blank")
        assert report(repo, "--html", tmp_path / "page.html", *options).returncode == 0
        page.goto((tmp_path / "page.html").as_uri())
        page.get_by_role("button", name=f"{agent} on shipping").click()
        return page.inner_text("#failures"), page.locator("#diff :is(del, ins)").all_inner_texts()

    failures, changed = shown("bending")
    assert "assert 495 == 0" in failures
    assert changed == ["-    assert shipping(5000) == 0", "+    assert shipping(5000) == 495"]
    page.screenshot(path=tmp_path / "trial-desktop.png")
    page.set_viewport_size({"width": 360, "height": 800})
    page.screenshot(path=tmp_path / "trial-phone.png")
    page.click("#close")
    page.screenshot(path=tmp_path / "bench-phone.png", full_page=True)

    assert "--reveal-held-out" in shown("generous")[0]
    shared = [page.content(), *(file.read_text() for file in repo.home.glob("benches/*/*generous/*.json"))]
    assert ["shipping(100)" in text for text in shared] == [False, False]
    assert "assert shipping(100) == 495" in shown("generous", "--reveal-held-out")[0]


def test_a_diff_stays_text_and_one_that_is_long_or_gone_says_where_it_was(page, tmp_path):
    run, trials = played({"a": "U U S"}, commit="c" * 40)
    (tmp_path / "0.diff").write_text(f"+{MARKUP}\n" + "+more\n" * 20_000)
    opened(page, tmp_path, run, [replace(each, evidence=f"{tmp_path}/{n}.json") for n, each in enumerate(trials)])
    shown = []
    for trial in page.locator("#rows button").all():
        trial.click()
        shown.append("".join(page.locator("#diff pre").all_inner_texts()))
        page.click("#close")
    assert shown[0].startswith("+</script><img src=x")
    assert shown[0].endswith(f"[The rest is in {tmp_path}/0.diff]")
    assert shown[1:] == [f"The diff is not on this machine any more. It was in {tmp_path}/1.diff.", ""]


def test_on_a_phone_no_table_hides_a_column(page, tmp_path):
    opened(page, tmp_path, *simulated(6, 3, 5))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.locator("td").evaluate_all("all => all.filter(td => td.getBoundingClientRect().right > 360)") == []


def test_the_plots_draw_the_figures_and_names_stay_text(page, tmp_path):
    run, trials = played({MARKUP: "SS VV VV UU", "idle": "?? -- -- --"}, reason=MARKUP)
    opened(page, tmp_path, run, trials)
    axis, gap = (page.locator(f"#gaps {part}").first.bounding_box() for part in ("svg", "rect"))
    assert ((gap["x"] - axis["x"]) / axis["width"], gap["width"] / axis["width"]) == pytest.approx((0.25, 0.5), 0.01)
    assert page.locator("#pass-k circle").evaluate_all("all => all.map(c => c.cy.baseVal.valueAsString)") == ["75%"] * 2
    assert "not measured" in page.inner_text("#gaps")
    assert "cannot be separated" not in page.inner_text("#comparisons")
    assert (page.locator("img").count(), page.locator("#rows .missing").count()) == (0, 6)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_long_grid_is_paged_searched_and_filtered(page, tmp_path):
    opened(page, tmp_path, *played({"a": "S " * 118 + "V S", "b": "S " * 118 + "S ?"}))
    assert (page.locator("#rows tr").count(), page.inner_text("#shown")) == (50, "1–50 of 120")
    page.click("#next")
    assert page.inner_text("#rows th") == "task-50"
    for choice, tasks in [("differing", ["task-118"]), ("unmeasured", ["task-119"]), ("disqualified", [])]:
        page.select_option("#filter", choice)
        assert page.locator("#rows th").all_inner_texts() == tasks
    page.select_option("#filter", "all")
    page.fill("#search", "K-77")
    assert page.locator("#rows th").all_inner_texts() == ["task-77"]
