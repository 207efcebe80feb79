"""Files and diffs, in the forms that reach SWE-bench."""

import json

import pytest

from kit.grading import BUG, FINES, FIX, added, code
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.grading.diffs import Rejected, apply
from truegreen.grading.inputs import Instances, prediction_from, rows_of
from truegreen.records.errors import CannotMeasure

ROWS = [{"instance_id": "a", "model_patch": "é\u2028\r\n"}, {"instance_id": "b", "model_patch": None}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
INSTANCE = {"instance_id": "a", "repo": "o/r", "base_commit": "c", "FAIL_TO_PASS": '["t"]', "PASS_TO_PASS": ""}


@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
        LINES.encode("utf-16"),
        json.dumps(ROWS).encode(),
        json.dumps(ROWS, indent=2).encode(),
        json.dumps({row["instance_id"]: row for row in ROWS}, indent=2).encode(),
        json.dumps({row["instance_id"]: {"model_patch": row["model_patch"]} for row in ROWS}).encode(),
    ],
)
def test_every_form_of_file_gives_the_same_rows(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    assert list(rows_of(tmp_path / "file")) == ROWS


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (LINES.encode() + b'{"instance_id": "c", "model', "line 3 is not JSON"),
        (b'[\n{"instance_id": "a"},\n]', "line [23] is not JSON"),
        (b'[{"instance_id": "a"}, {"id": "b"}]', "item 2 is not an object with an `instance_id`"),
        (b"PAR1\x15\x04", "it is Parquet"),
        (b'{"instance_id": "\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "too deeply nested"),
    ],
    ids=range(6),
)
def test_a_faulty_file_is_refused_with_the_place(tmp_path, data, said):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(CannotMeasure, match=said):
        rows_of(tmp_path / "file")


def test_a_null_patch_is_empty_but_a_misnamed_one_is_a_mistake():
    empty = [prediction_from({"instance_id": 1, "model_patch": patch}) for patch in (None, " \n", float("nan"))]
    assert {(each.instance_id, each.model_patch) for each in empty} == {("1", "")}
    with pytest.raises(CannotMeasure, match="no `model_patch`"):
        prediction_from({"instance_id": "a", "patch": "diff"})


def test_lists_of_tests_are_lists_or_json():
    for listed in (["t", "[100%]", "t"], '["t"]'):
        assert Instances([INSTANCE, INSTANCE | {"FAIL_TO_PASS": listed}])["a"].fail_to_pass == ("t",)
    for listed in ("t", '"t"', [1], 1):
        with pytest.raises(CannotMeasure, match="no list of names"):
            Instances(INSTANCE | {"PASS_TO_PASS": listed})["a"]
    with pytest.raises(CannotMeasure, match="given twice"):
        Instances([INSTANCE, INSTANCE | {"base_commit": "d"}])["a"]


@pytest.fixture
def base(clone):
    with Repository(clone.path, clone.home) as repository:
        yield Tree(repository, clone.instance["base_commit"])


@pytest.mark.parametrize(
    ("patch", "loosely"),
    [
        (code(FIX).rstrip(), False),
        (code(FIX).replace("\n", "\r\n"), False),
        (f"Here it is:\n```diff\n{code(FIX)}```\n", False),
        (code(FIX).replace("In cents", "In pence"), True),
        (code(FIX).replace("@@ -1,5 +1,5 @@", "@@ -1,7 +1,7 @@"), True),
        (f"--- a/{FINES}\n+++ b/{FINES}\n@@ -3 +3 @@\n-    if days >= 21:\n+    if days > 21:\n", True),
    ],
    ids=["no last line end", "CRLF", "in a reply", "wrong context", "wrong counts", "no context"],
)
def test_an_untidy_diff_applies(base, patch, loosely):
    applied = apply(patch, base)
    assert (applied.tree.text(FINES), applied.loosely) == (FIX, loosely)


@pytest.mark.parametrize(
    "patch",
    [
        code(FIX).replace("-    if days >= 21", "-    if days >= 20"),
        code(FIX) + code(BUG + "#\n").replace(FINES, "absent.py"),
        added("../outside.py", "x\n"),
        added(".git/hooks/post-checkout", "x\n"),
        "\0\ud800",
    ],
    ids=["another line", "half of it", "outside", "in .git", "no text"],
)
def test_a_diff_that_does_not_fit_is_rejected_whole(base, patch):
    assert isinstance(apply(patch, base), Rejected)
