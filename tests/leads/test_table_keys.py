"""Which keys a change removed from tables."""

import pytest

from truegreen.leads import SourceChange
from truegreen.leads.table_keys import changed_keys


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "removed"),
    [
        ("a.py", "R = {'de': 19, @}", "'fr': -1", "", "fr"),
        ("a.py", "R = {'de': 19, @}", "'fr': -1", "'fr': 20", ""),
        ("a.py", "R = {'de': 19, @}", "'frnace': -1", "'france': -1", ""),
        ("a.py", "R = [('de', 'Berlin'), @]", "('fr', 'Lyon')", "('fr', 'Paris')", ""),
        ("a.py", "R = [@]", "{'country': 'fr', 'rate': 1}", "{'country': 'es', 'rate': 1}", "fr"),
        ("a.py", "def rates():\n    return [@]", "Rate('fr', -1)", "", "fr"),
        ("a.py", "class Land(Enum):\n    DE = 19\n    @", "FR = -1", "", "fr"),
        ("a.py", "register('de', 19)\n@", "register('fr', -1)", "", "fr"),
        ("a.py", "def f(x):\n    return x in ('de', @)", "'fr'", "", ""),
        ("a.py", "def f(x):\n    return x > @", "-1", "0", ""),
        ("a.js", "export const R = { de: 19, @ };", "fr: -1", "es: 21", "fr"),
        ("a.go", 'package a\nvar R = []Rate{{"de", 19}, @}', '{"fr", -1}', '{"es", 21}', "fr"),
        ("a.rs", 'const R: &[(&str, i32)] = &[("de", 19), @];', '("fr", -1)', '("es", 21)', "fr"),
        ("A.java", 'class A { Object r = Map.of("de", "x", @); }', '"fr", "y"', '"es", "z"', "fr"),
        ("A.java", "enum A { DE(19), @ }", "FR(-1)", "ES(21)", "fr"),
        ("a.json", '["de", @]', '"fr"', '"es"', "fr"),
    ],
)
def test_removed_keys(path, text, old, new, removed):
    change = SourceChange(path, text.replace("@", old), text.replace("@", new))
    assert changed_keys([change], among=text + old).removed == removed.split()


def test_keys_that_no_test_met_are_left_out():
    assert changed_keys([SourceChange("a.json", '["fr", "it"]', "[]")], among="FR, items").removed == ["fr"]


def test_a_table_that_moves_to_another_file_loses_nothing():
    table = "R = {'fr': -1}"
    assert changed_keys([SourceChange("a.py", table, ""), SourceChange("b.py", None, table)], table).removed == []
