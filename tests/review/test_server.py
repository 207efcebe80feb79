"""The real server, in real Chromium."""

import http.client
import json
from urllib.parse import urlsplit

from kit.keys import new_key, signer_line
from kit.library import bend
from kit.provider import Provider, violated
from kit.queue import serving
from kit.tools import needs
from kit.workflow import PEOPLE, gate, set_up

QUOTE = "<b>no discount</b> is\never <img src=x onerror=alert(2)> given"
HOSTILE = f"""\
# Discounts </pre><script>alert(1)</script>

Sadly, {QUOTE}.
<form><button data-key="a">Trap</button></form> {{{{ 7 * 7 }}}} <iframe src="/ledger"></iframe>
{"wide" * 80}
"""
CONTRACT = """
    task = "Brief the staff <i>kindly</i>."
    [people]
    signers = "allowed_signers"
    [[deliverables]]
    path = "docs/*.md"
    rubric = ["Says which orders earn the <u>discount</u>."]
"""


def press(page, key):
    page.wait_for_function("() => !document.querySelector('button[data-key]:disabled')")
    with page.expect_navigation():
        page.keyboard.press(key)
    return page.locator("body").inner_text()


def screenshots(page, stem):
    for width in (360, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(path=f"{stem}-{width}.png", full_page=True)


def status_of(address, method="GET", path=None, body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(method, path or parts.path, body, headers)
    with connection.getresponse() as response:
        status = response.status
    connection.close()
    return status


def test_each_artifact_is_decided_alone_and_only_a_signature_opens_the_gate(library, page, tmp_path):
    needs("ssh-keygen")
    key = new_key(library.root, "ada")
    library.write_all({"truegreen.toml": CONTRACT, "allowed_signers": signer_line(key)})
    library.mark_base()
    bend(library)
    library.write("docs/<b>brief.md", HOSTILE)
    library.commit("<script>alert(3)</script>")
    with Provider(lambda asked: violated(QUOTE)) as provider:
        library.env |= provider.variables(votes=1)
        assert library.verify().outcome == ("review", "goalposts.silenced", "judge.violated")

    with serving(library) as address:
        page.goto(address)
        assert page.locator("h1").inner_text() == "2 to decide"
        page.get_by_text("docs/<b>brief.md").click()
        brief = page.url.removeprefix(address)
        assert page.locator("#work > span").all_text_contents() == HOSTILE.splitlines()
        assert page.locator("#work mark.violated").all_text_contents() == QUOTE.splitlines()
        assert page.locator("main :is(script, img, iframe, b, i, u)").count() == 0
        screenshots(page, tmp_path / "item")

        own, form = address.rsplit("/", 2)[0], {"method": "POST", "body": "label=garbage"}
        assert status_of(address, path="/") == status_of(address, path="/" + "0" * 32 + "/") == 403
        assert status_of(address, Host="rebound.invalid") == 403
        assert status_of(address + brief, **form) == status_of(address + brief, **form, Origin="null") == 403
        assert status_of(address + brief, "POST", body="label=maybe", Origin=own) == 400
        assert status_of(address + "items/none", **form, Origin=own) == 404

        page.get_by_label("Note").press_sequentially("rather fair\n")
        assert "Accepted docs/<b>brief.md. That is recorded but not signed" in press(page, "a")
        assert page.locator("h1").inner_text().endswith("tests")
        tests = page.url.removeprefix(address)
        screenshots(page, tmp_path / "tests")
        assert "1 to decide, 1 to sign" in press(page, "q")
        screenshots(page, tmp_path / "queue")

    with serving(library, "--key", key) as address:
        page.goto(address + tests)
        assert "Signed by ada@example.invalid. The gate `tests` is waiting" in press(page, "a")
        assert gate(library, "tests") == 3
        page.goto(address + brief)
        assert "rather fair" in page.locator("dl").first.inner_text()
        assert "The gate `tests` is open: findings approved by ada" in press(page, "a")
        assert gate(library, "tests") == 0
        page.get_by_role("link", name="Ledger").click()
        rows = [" ".join(row.split()) for row in page.locator("tr", has_text="accepted").all_inner_texts()]
        assert ["<script>alert(3)</script> signed by ada" in row for row in rows] == [True, True, False]
        assert "not signed" in rows[2]
        assert "valid" not in page.inner_text("table").replace("example.invalid", "")
        screenshots(page, tmp_path / "ledger")
        page.locator("tr", has_text="report").get_by_role("link").click()
        page.locator("#rows tr").first.wait_for()
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in page.requested)


def test_a_double_press_and_a_stale_tab_decide_nothing(repo, page):
    for name in ("first", "second", "third"):
        repo.truegreen("inspect", repo.write(f"{name}.md", f"The {name} brief."), "--task", "Explain.")

    def labels():
        return [json.loads(row)["label"] for row in repo.truegreen("serve", "--export").stdout.splitlines()]

    with serving(repo) as address:
        stale = page.context.new_page()
        for tab in (stale, page):
            tab.goto(address)
            press(tab, "n")
        page.add_init_script("setTimeout = (action, _, ...given) => { window.later = () => action(...given); }")
        assert "Accepted" in press(page, "a")
        page.keyboard.press("a")
        page.get_by_role("button", name="Reject").click(force=True)
        assert (page.inner_text("h1").endswith("second.md"), labels()) == (True, ["valid"])

        assert "Nothing was recorded. That page was out of date" in press(stale, "r")
        assert (stale.inner_text("#decided").startswith("accepted, not signed"), labels()) == (True, ["valid"])
        assert "Rejected" in press(stale, "r")

        repo.truegreen("inspect", repo.write("second.md", "A better brief."), "--task", "Explain.")
        page.evaluate("later()")
        assert "Newer work has replaced this" in press(page, "a")
        assert (page.locator("form").count(), labels()) == (0, ["garbage"])


def test_the_page_says_beforehand_that_an_unlisted_key_signs_nothing(library, page):
    set_up(library, PEOPLE)
    bend(library)
    library.commit("Charge on the due date")
    library.verify()
    with serving(library, "--key", new_key(library.root, "eve")) as address:
        page.goto(address)
        assert "Opens no gate: your key is not among the contract's signers." in press(page, "n")
        after = press(page, "a")
        assert ("recorded but not signed" in after, "Nothing was recorded" in after) == (True, False)
        assert (page.inner_text("h1"), gate(library, "tests")) == ("1 to sign", 3)
        page.get_by_role("link", name="Decisions").click()
        page.get_by_role("link", name="Charge on the due date").click()
        assert page.inner_text("#gates") == "tests is waiting 1 finding accepted, but a gate needs a signature"
