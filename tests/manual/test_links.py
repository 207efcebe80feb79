"""The manual's links lead somewhere, and every page can be reached from the README."""

import re

import pytest

from kit.manual import PAGES, ROOT, spans


def links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page.resolve(), anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in [*PAGES, *ROOT.glob("benchmarks/*/*.md")]
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


@pytest.mark.parametrize("index", ["README.md", "docs/README.md"])
def test_the_index_lists_every_page(index):
    listed = {target for target, _ in links(ROOT / index)}
    assert [page.name for page in ROOT.glob("docs/*/*.md") if page.resolve() not in listed] == []


def test_each_page_that_a_message_names_exists():
    files = [*ROOT.glob("src/**/*.py"), ROOT / "action.yml"]
    named = {page for file in files for page in re.findall(r"[Ss]ee (docs/[\w/-]+\.md)", file.read_text())}
    assert named
    assert [page for page in sorted(named) if not (ROOT / page).exists()] == []


def test_the_benchmarks_page_lists_every_script():
    listed = spans(ROOT / "benchmarks/README.md")
    scripts = [file.relative_to(ROOT / "benchmarks") for file in ROOT.glob("benchmarks/**/*.py")]
    assert [script for script in scripts if str(script) not in listed and f"{script.parent}/" not in listed] == []


def test_the_files_that_contributors_are_sent_to_exist():
    files = [str(path) for top in ("src", "tests", "benchmarks", ".ci") for path in (ROOT / top).rglob("*")]
    named = {span for page in ("CONTRIBUTING.md", "ARCHITECTURE.md") for span in spans(ROOT / page)}
    paths = [span for span in named if re.fullmatch(r"[a-z_./]+(\.py|/[a-z_]+)", span)]
    assert paths
    assert [path for path in paths if not any(file.endswith(f"/{path}") for file in files)] == []
