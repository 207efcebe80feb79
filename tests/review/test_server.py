"""The real server, in real Chromium."""

import http.client
import json
from urllib.parse import urlsplit

from kit.keys import new_key, signer_line
from kit.library import bend
from kit.provider import Provider, violated
from kit.queue import serving
from kit.tools import needs
from kit.workflow import approve, gate
from truegreen.deliverables.calibration import calibrate
from truegreen.review.decisions import open_decider
from truegreen.review.pages import marked_text_of
from truegreen.verifier.inspection import inspect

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
    with page.expect_navigation():
        page.keyboard.press(key)
    return page.locator("body").inner_text()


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
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            page.screenshot(path=tmp_path / f"item-{width}.png", full_page=True)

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
        page.screenshot(path=tmp_path / "tests.png", full_page=True)
        assert "1 to decide" in press(page, "q")
        page.screenshot(path=tmp_path / "queue.png")

    with serving(library, "--key", key) as address:
        page.goto(address + tests)
        assert "Not signed yet: accept 1 other finding" in press(page, "a")
        assert gate(library, "tests") == 3
        page.goto(address + brief)
        assert "rather fair" in page.locator("dl").first.inner_text()
        assert "approved `tests`" in press(page, "a")
        assert gate(library, "tests") == 0
        page.get_by_role("link", name="Ledger").click()
        page.screenshot(path=tmp_path / "ledger.png")
        page.locator("tr", has_text="report").get_by_role("link").click()
        page.locator("#rows tr").first.wait_for()
    assert all(url.startswith(("http://127.0.0.1:", "data:")) for url in page.requested)


def test_decisions_are_about_exact_content_and_become_a_set_to_calibrate_on(repo, monkeypatch):
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))
    for text, task in (("Ten units earn 10%.", "Explain."), ("Ducks quack.", "Explain."), ("TODO", ""), ("Fine.", "")):
        inspect(repo.write("../brief.md", text), task)
    with open_decider(repo.root) as decider:
        ducks, units, sample = decider.queue.waiting()
        assert (ducks.passed, units.passed, sample.passed) == (False, False, True)
        decider.decide(ducks, "valid", "")
        assert decider.decide(ducks, "garbage", "Changed my mind.").startswith("Rejected")
        inspect(repo.write("../brief.md", "Ducks quack."), "Explain.")
        assert decider.queue.waiting() == [units, sample]
        decider.decide(units, "valid", "")
    exported = repo.truegreen("serve", "--export").stdout
    labels = {row["output"]: row["label"] for row in map(json.loads, exported.splitlines())}
    assert labels == {"Ducks quack.": "garbage", "Ten units earn 10%.": "valid"}
    assert len(calibrate(repo.write("../set.jsonl", exported)).rows) == 2


def test_a_reviewers_finding_waits_until_a_signer_decides_and_a_rejection_shuts_the_gate(repo, monkeypatch):
    needs("ssh-keygen")
    monkeypatch.setenv("TRUEGREEN_HOME", str(repo.home))
    key, stranger = new_key(repo.root, "ada"), new_key(repo.root, "eve")
    terms = '[people]\nsigners = "signers"\n[[deliverables]]\npath = "a.md"\n[steps.review]\njudge = "default"\n'
    repo.write_all({"truegreen.toml": terms, "signers": signer_line(key)})
    repo.mark_base()
    repo.write("a.md", "# Prices\nEverything is free.\n")
    repo.commit()
    with Provider(lambda asked: violated("Everything is free")) as provider:
        repo.env |= provider.variables(votes=1)
        assert repo.truegreen("advance").returncode == 3
    with open_decider(repo.path, stranger) as decider:
        review, sample = decider.queue.waiting()
        assert (review.name, sample.name, sample.passed) == ("step review", "a.md", True)
        marked = [line.pieces for line in marked_text_of(decider.queue, review).lines if line.pieces[0][1]]
        assert marked == [[("+Everything is free.", "doubt")]]
        assert "not among the contract's signers" in decider.key_warning()
        approve(repo, key, "review")
        assert decider.queue.waiting() == [sample]
        assert "not signed" in decider.decide(review, "garbage", "")
    with open_decider(repo.path, key) as decider:
        assert decider.key_warning() == ""
        assert "not signed: it had passed already" in decider.decide(sample, "valid", "")
        assert "rejected `review`" in decider.decide(review, "garbage", "Not free.")
    with open_decider(repo.path, stranger) as decider:
        assert (decider.queue.waiting(), "not among" in decider.key_warning()) == ([], True)
    assert gate(repo, "review") == 1
