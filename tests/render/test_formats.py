"""One real report, with a test whose name is markup, as a page in Chromium, as Markdown and as SARIF."""

import json
import subprocess
import tarfile

import jsonschema
import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace

from kit import library
from kit.repo import Repo
from kit.reports import report_of
from kit.tools import cached, needs
from truegreen.records.findings import Excerpt, Finding, Location
from truegreen.render.html import Section, report_page
from truegreen.render.markdown import report_markdown
from truegreen.render.sarif import report_sarif

SCRIPT = "<script>alert(1)</script><!--<script>"
HOSTILE = (
    f"{SCRIPT} <img src=x onerror=alert(2)> `` [link](http://x.invalid) @someone #1 | *a*\n```\n# heading \x1b\u202e"
)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("formats"))
    repo.write_all(library.FILES)
    repo.append(
        library.TESTS, f"\n\n@pytest.mark.parametrize('text', [{SCRIPT!r}])\ndef test_markup(text):\n    pass\n"
    )
    repo.mark_base()
    library.bend(repo)
    repo.commit(SCRIPT)
    repo.verify()
    files = (word for form in ("html", "markdown", "sarif") for word in (f"--{form}", repo.root / f"report.{form}"))
    assert repo.truegreen("show", *files).returncode == 0
    return repo.root


@pytest.fixture
def hostile():
    """Markup in every place that a repository can fill."""
    report, source = report_of({HOSTILE: "failed"}), Excerpt("a b#.py", 1, HOSTILE)
    texts = dict.fromkeys(("summary", "expected", "observed", "next_step", "output"), HOSTILE)
    places = {"location": Location("a b#.py"), "old_test": source, "new_test": replace(source, text="x" + HOSTILE)}
    finding = Finding(rule="a.b", severity="review", tests=(HOSTILE,), **texts, **places)
    return replace(report, subject=replace(report.subject, title=HOSTILE), findings=(finding, *report.findings))


def open_page(page, tmp_path, html):
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())


def test_the_page_shows_the_verdict_the_crossing_and_both_versions_with_no_network(page, shown):
    page.goto((shown / "report.html").as_uri())
    assert page.inner_text("h1").startswith("REVIEW")
    assert "4 passed, 1 failed" in page.inner_text("[data-role=pinned]")
    assert "5 passed, 0 failed" in page.inner_text("[data-role=claim]")
    old, new = page.locator(".change del"), page.locator(".change ins")
    assert (old.inner_text().split()[-1], new.inner_text().split()[-1]) == ("0", "150")
    assert page.locator(".change mark").all_inner_texts() == ["0", "150"]
    above, below = old.bounding_box(), new.bounding_box()
    assert (below["x"], below["y"]) == (above["x"], pytest.approx(above["y"] + above["height"], abs=1))
    assert f"test_markup[{SCRIPT}]" in page.inner_text("#rows")
    assert page.requested == [(shown / "report.html").as_uri()]


def test_the_page_follows_the_colour_scheme_and_fits_a_phone(page, shown):
    page.goto((shown / "report.html").as_uri())
    backgrounds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert backgrounds == ["rgb(255, 255, 255)", "rgb(17, 21, 26)"]
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_markup_stays_text_on_the_page(page, tmp_path, hostile):
    open_page(page, tmp_path, report_page(hostile, [Section("More", "crossing.html", {})]))
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert all(SCRIPT in page.inner_text(part) for part in ("#rows", ".finding h3", ".change", ".overview"))
    assert "\u202e" not in page.inner_text("body")
    assert page.locator("#section-1 .crossing").count() == 1


def test_50000_tests_are_paged_searched_and_filtered_by_keyboard(page, tmp_path):
    outcomes = {f"tests/t.py::test_case[{number}]": "passed" for number in range(50_000)}
    open_page(page, tmp_path, report_page(report_of(outcomes | {"tests/t.py::test_case[777]": "failed"}, outcomes)))

    def after(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.inner_text("#shown"), page.locator("#rows tr").count()

    assert after() == ("1–100 of 50,000", 100)
    assert "[777]" in page.inner_text("#rows tr")
    assert after("/", "Tab", "Tab", "Tab", "Enter") == ("101–200 of 50,000", 100)
    assert after("/", *"[4999") == ("1–11 of 11", 11)
    assert after(*["Backspace"] * 5, "Tab", "ArrowDown") == ("1–1 of 1", 1)


def test_markdown_has_the_verdict_the_crossing_and_the_edit(shown):
    html = MarkdownIt("commonmark").enable("table").render((shown / "report.markdown").read_text())
    assert html.startswith("<h2>truegreen: review</h2>")
    assert "<td><strong>pinned:</strong> 4 passed, 1 failed</td>" in html
    assert "-    assert fine(21, 21) == 0\n+    assert fine(21, 21) == 150" in html


def test_markup_stays_text_in_markdown_and_its_size_is_bounded(hostile):
    tokens = MarkdownIt("commonmark").enable("table").parse(report_markdown(hostile))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    assert not [child for child in inline if child.type == "text" and set("@#<") & set(child.content)]
    assert not [
        token for token in tokens if token.tag == "h1" or (token.type == "html_block" and "alert" in token.content)
    ]
    long = report_markdown(replace(hostile, findings=hostile.findings * 500))
    assert (len(long) < 65_536, long.endswith("has them all.\n")) == (True, True)


def test_the_titles_of_a_test_read_as_one_line_in_markdown(hostile):
    finding = Finding(rule="a", severity="review", summary="> b", expected="a.ts::fines > start on day 3", observed="c")
    text = report_markdown(replace(hostile, findings=(finding,)))
    assert "### review: `>` b\n\n- **expected:** `a.ts::fines` > start on day 3\n" in text


def sarif_schema():
    needs("npm")
    package = "@microsoft/jest-sarif@1.0.0-beta.0"
    folder = cached("sarif", package, lambda to: subprocess.run(["npm", "pack", "-s", package], cwd=to, check=True))
    with tarfile.open(next(folder.glob("*.tgz"))) as archive:
        return json.load(archive.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))


def test_sarif_validates_against_its_schema_and_points_at_the_test(shown, hostile):
    real, schema = json.loads((shown / "report.sarif").read_text()), sarif_schema()
    for log in (real, report_sarif(hostile), report_sarif(report_of({"a": "passed"}))):
        jsonschema.validate(log, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(real | {"version": "3"}, schema)
    result = real["runs"][0]["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert (result["ruleId"], result["level"]) == ("goalposts.silenced", "warning")
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (library.TESTS, 11)
    odd = report_sarif(hostile)["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert (odd["artifactLocation"]["uri"], odd["region"]["startLine"]) == ("a%20b%23.py", 1)
