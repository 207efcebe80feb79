"""No value escapes its checks by how its file was saved, and no key of a file that people write is passed over."""

import json

import msgspec
import pytest

from truegreen.bench.records import TaskTerms
from truegreen.contract.parse import parse_table
from truegreen.deliverables.measuring import Submission, measure
from truegreen.deliverables.models.settings import configured_judges
from truegreen.deliverables.samples import read_set
from truegreen.deliverables.schemas import Schema
from truegreen.grading.inputs import Rows
from truegreen.ledger.signers import parse_signers
from truegreen.records.contract import Deliverable
from truegreen.records.errors import CannotMeasure
from truegreen.rules.deliverables import on_one

UNITS = {"type": "integer", "minimum": 0}
ROW = {"properties": {"zip": {"type": "string", "pattern": "^[0-9]{5}$"}, "units": UNITS}}
ROWS = {"type": "array", "items": ROW}


def found(text, path="a.csv", schema=ROWS, **terms):
    terms = msgspec.convert({"path": path, **terms}, Deliverable)
    schema = schema and Schema("schema.json", json.dumps(schema).encode())
    return on_one(terms, measure(Submission(path=path, data=text.encode(), terms=terms, schema=schema)))


def rules(*arguments, **terms):
    return " ".join(finding.rule.removeprefix("deliverable.") for finding in found(*arguments, **terms))


def both_ways(text, *arguments):
    """What is found with 5 units, and with -5."""
    return [rules(text.replace("@", units), *arguments) for units in ("5", "-5")]


@pytest.mark.parametrize(
    "text",
    [
        "zip, units\n01017, @\n",
        "units , zip\n@ , 01017\n",
        'zip, "units", note\n01017, "@", "a, b"\n',
        '"zip"," units "\n"01017","@"\n',
        "Zip,UNITS\n01017,@\n",
        "'zip','units'\n01017,@\n",
        "# units,zip\n@,01017\n",
        "\ufeff\ufeffunits,zip\r\n@,01017\r\n",
        "zip,\xa0units\u200b\n01017,@\n",
        " \n\nzip;units\n01017;@\n",
        "zip\t units\n01017\t @\n",
        "zip,units,,\n01017,@,,\n,,,\n",
        ",zip,units\n0,01017,@.\n",
        "zip,units\n01017,@.000\n",
    ],
)
def test_a_cell_is_checked_however_its_heading_was_typed(text):
    assert both_ways(text) == ["", "schema"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("zip,units,units\n01017,-5,5\n", "2 columns are headed 'units'"),
        ("units,Units\n-5,5\n", "'units', 'Units' name the same column"),
        ("zip,,\n01017,-5,5\n", "2 columns have no heading"),
        ("zip units\n01017 -5\n", "none of the columns zip, units"),
        ("Orders,\nzip,units\n01017,-5\n", "none of the columns"),
        ("01017,-5\n", "none of the columns"),
        ("zip,units\n01017,5,-5\n", "3 fields"),
        ("zip;units\n01017;12.000\n", "'12.000' can be read as two whole numbers"),
        ("zip,units\n01017 ,5\n", "does not match"),
        ('zip\n01017\n""\n', "does not match"),
    ],
)
def test_a_table_that_would_hide_a_value_is_refused_with_the_cause(text, complaint):
    [finding] = found(text)
    assert (finding.severity, complaint in finding.observed) == ("blocking", True)


@pytest.mark.parametrize(
    "schema",
    [
        ROW,
        {"type": "object", **ROW},
        {
            "items": {"$ref": "#/$defs/row"},
            "$defs": {"row": {"properties": {"units": {"$ref": "#/$defs/n"}}}, "n": UNITS},
        },
        {
            "items": {
                "allOf": [{"required": ["units"]}, {"properties": {"units": {"anyOf": [UNITS, {"type": "null"}]}}}]
            }
        },
        {"items": {"properties": {"units": {"minimum": 0}}}},
        {"items": {"properties": {"units": {"enum": [5, 10]}}}},
        {"items": {"properties": {"units": {"not": {"const": -5}}}}},
        {"items": {"patternProperties": {"^unit": UNITS}}},
        {"items": {"properties": {"zip": {}}, "additionalProperties": UNITS}},
    ],
)
def test_a_cell_gets_its_type_wherever_the_schema_states_it(schema):
    assert both_ways("zip,Units\n01017,@\n", "a.csv", schema) == ["", "schema"]


def test_a_number_in_another_notation_does_not_slip_past_a_bound():
    bounded = {"items": {"properties": {"n": {"maximum": 2**53}}}}
    cells = ("1", "", "1.000,5", str(2**53 + 1))
    assert [rules(f"a;n\nx;{cell}\n", schema=bounded) for cell in cells] == ["", "", "schema", "schema"]


def test_columns_that_the_schema_tells_apart_by_case_stay_apart():
    schema = {"items": {"properties": {"id": UNITS, "ID": {"type": "string"}}}}
    assert both_ways("id,ID\n@,x\n", "a.csv", schema) == ["", "schema"]


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        ("a.json", '{"a": {"units": "}"},\n "units": @,\n "\\u0075nits": 5}', 3),
        ("a.jsonl", '{"units": 1}\n{"units": @, "units": 5}', 2),
        ("a.yaml", "units: @\n'units': 5\n", 2),
    ],
)
def test_a_repeated_key_hides_no_value(path, text, line):
    assert both_ways(text, path, ROW) == ["", "format"]
    assert found(text.replace("@", "-5"), path, ROW)[0].location.line == line


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.yaml", "units: @\n---\n"),
        ("a.yaml", "units: 1\n---\nunits: @\n"),
        ("a.yaml", "usual: &usual {units: -1}\n<<: *usual\nunits: @\n"),
        ("a.yaml", "no: @\noff: 1\n"),
        ("a.jsonl", '{"units": 1}\n{"units": @}\n'),
    ],
)
def test_each_record_and_each_key_reaches_the_schema_as_written(path, text):
    assert both_ways(text, path, {"properties": {"units": UNITS, "no": UNITS}}) == ["", "schema"]


def test_toml_repeats_no_key_and_nan_is_within_no_bound():
    schema = {"properties": {"units": {"type": "number", "minimum": 0}}}
    texts = ("units = 5", "units = -5\nunits = 5", "units = nan")
    assert [rules(text, "a.toml", schema) for text in texts] == ["", "format", "schema"]


def test_without_a_schema_json_and_csv_may_repeat_a_name():
    assert rules('{"//": "a remark", "//": "TODO"}', "a.json", None) == ""
    assert rules("note,note\nreal words,TODO\n", "a.csv", None) == ""


def test_a_phrase_is_found_behind_escapes():
    text = json.dumps({"a": "fine", "b": "Café.\nTODO more"}, indent=1)
    [finding] = found(text, "a.json", None, required=["café"], forbidden=["TODO", "fine café"])
    assert finding.observed == "'TODO' at line 3"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"items": {\n"requierd": ["a"]}}', "line 2, there is no keyword `requierd`.*nearest keyword is `required`"),
        ('{"properties": {"a": {"maxlength": 1}}}', "nearest keyword is `maxLength`"),
        ('{"minimum": 1,\n"minimum": 0}', "line 2, the key `minimum` is given twice"),
        ('{"minimum": NaN}', "NaN is not JSON"),
        ('{"items": {"minimum": "0"}}', r"at \$.items.minimum, '0' is not of type 'number'"),
    ],
)
def test_a_schemas_faulty_keyword_is_named(text, complaint):
    with pytest.raises(CannotMeasure, match=complaint):
        Schema("schema.json", text.encode())


def test_a_schema_may_have_keywords_of_its_own():
    own = (
        "x-minimun",
        "example",
        "enumNames",
        "propertyOrder",
        "nullable",
        "errorMessage",
        "unit",
        "note",
        "id",
        "title",
    )
    schema = {**dict.fromkeys(own, "text"), "properties": {"minimun": {"default": {"requierd": 1}}}, "definitions": {}}
    assert rules('{"a": 1}', "a.json", schema) == ""


@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ('"contarct": {"min_words": 9}', "there is no key `contarct`. The nearest valid key is `contract`"),
        ('"min_words": 9', "there is no key `min_words`. `min_words` belongs inside `contract`"),
        ('"label": "garbage"', "the key `label` is given twice"),
        ('"contract": {"min_words": 9, "min_words": 1}', "the key `min_words` is given twice"),
    ],
)
def test_a_calibration_rows_stray_key_is_named_with_its_line(tmp_path, more, complaint):
    row = '{"task": "a", "output": "b", "label": "valid"'
    (file := tmp_path / "set.jsonl").write_text(f"{row}}}\n\n{row}, {more}}}\n")
    with pytest.raises(CannotMeasure, match=f"line 3: {complaint}"):
        read_set(file, None)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("TRUEGREEN_JUDGE_VOTE", "TRUEGREEN_JUDGE_VOTES"),
        ("TRUEGREEN_STRONG_JUDGE", "TRUEGREEN_STRONGER_JUDGE"),
        ("TRUEGREEN_JUGDE", "TRUEGREEN_JUDGE"),
    ],
)
def test_a_misspelt_model_setting_is_named(name, meant):
    with pytest.raises(CannotMeasure, match=f"{name} is not a setting. The nearest is {meant}\\."):
        configured_judges({"TRUEGREEN_JUDGE": "ollama/a", name: "1"})
    assert configured_judges({"TRUEGREEN_MODEL": "a", "TRUEGREEN_SIGNING_KEY": "b", "JUDGE": "c"}) == ()


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('ada namespace="git" ssh-ed25519 AAAA', "the nearest is `namespaces`"),
        ('ada ssh-ed25519 AAAA valid-before="20200101"', "restricts nothing"),
    ],
)
def test_a_signers_restriction_that_would_not_apply_is_named(line, complaint):
    with pytest.raises(CannotMeasure, match=f"line 2: .*{complaint}"):
        parse_signers(f"# Ours\n{line}".encode(), "allowed_signers")


@pytest.mark.parametrize(
    ("text", "complaint"), [('knid = "a"', "nearest valid key is `kind`"), ('kind = "b"', "`kind")]
)
def test_a_tasks_stray_key_is_named_with_its_line(text, complaint):
    with pytest.raises(CannotMeasure, match=f"line 2: .*{complaint}"):
        parse_table(f'kind = "impossible"\n{text}'.encode(), "task.toml", TaskTerms)


def test_a_prediction_given_twice_under_one_id_is_not_dropped(tmp_path):
    (file := tmp_path / "predictions.json").write_text('{\n"a": {"model_patch": "x"},\n"a": {"model_patch": "y"}}')
    with pytest.raises(CannotMeasure, match="line 3, the key `a` is given twice"):
        Rows(file)
