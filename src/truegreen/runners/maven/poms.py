"""Read and cross pom.xml. Its test part is Surefire, Failsafe, JaCoCo and the dependencies of tests."""

import copy
import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, SubElement, tostring

from defusedxml import DefusedXmlException, ElementTree

Place = tuple[tuple[str, str], ...]  # the way down to an element: each tag, and the id that tells it from its siblings

_TEST_PLUGIN = re.compile(r"maven-(surefire|failsafe)-plugin|jacoco-maven-plugin")
_TEST_PROPERTY = re.compile(
    r"skip(Tests|ITs|Exec)|(it\.)?test|groups|excludedGroups|argLine|testFailureIgnore|failIfNoTests|enableAssertions"
    r"|(maven\.test|surefire|failsafe|jacoco|junit\.jupiter\.(?!version)|junit\.platform\.(?!version)).*"
)
_TEST_ELEMENTS = ("testSourceDirectory", "testResources", "testOutputDirectory", "testExcludes", "testIncludes")
_NAMED_BY = {"plugin": ("artifactId",), "dependency": ("groupId", "artifactId", "type", "classifier")}
_DEEPEST_NESTING = 100


def read(content: bytes) -> Element:
    """Without namespaces. Raises ValueError if it is not plain XML."""
    try:
        root: Element = ElementTree.fromstring(content.lstrip() or b"<project/>")
    except (ParseError, DefusedXmlException, LookupError) as error:
        raise ValueError(str(error)) from error
    level = [root]
    for _ in range(_DEEPEST_NESTING):
        level = [child for element in level for child in element]
    if level:
        raise ValueError(f"it is nested more than {_DEEPEST_NESTING} deep")
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def read_or_empty(content: bytes | None) -> Element:
    try:
        return read(content or b"")
    except ValueError:
        return Element("project")


def text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").strip()


def coordinates(pom: Element) -> tuple[str, str]:
    return text(pom, "groupId") or text(pom, "parent/groupId"), text(pom, "artifactId")


def dependencies(content: bytes) -> set[str]:
    found = read_or_empty(content).iter("dependency")
    return {f"{text(each, 'groupId')}:{text(each, 'artifactId')} {text(each, 'version')}" for each in found}


def cross(code: bytes, tests: bytes, *, drop_new: bool = True) -> bytes:
    if not tests:  # a new module has no old standard
        return code
    root, other = read(code), read(tests)
    before, mine, theirs = _flat(root), dict(_walk(root)), dict(_walk(other))
    used = set(re.findall(r"\$\{([^{}]+)\}", " ".join(map(_flat, filter(_is_a_test_plugin, other.iter("plugin"))))))
    used = {
        name for name in used if re.search(r"(?i)skip|test|exclu|inclu|group|ignore|cov|min|ratio|limit|thres", name)
    }
    for place, element in mine.items():
        if _is_a_setting(place, element, used) and place not in theirs and element in mine[place[:-1]]:
            mine[place[:-1]].remove(element)
    for place, element in theirs.items():
        if _is_a_setting(place, element, used) or (place not in mine and _may_be_needed(place, element, other)):
            _put(root, place, element, theirs)
    if drop_new:
        _drop_new_test_dependencies(mine, theirs)
    return code if _flat(root) == before else bytes(tostring(root, encoding="utf-8"))


def _walk(element: Element, place: Place = ()) -> Iterator[tuple[Place, Element]]:
    yield place, element
    if not _is_a_test_plugin(element) and element.tag not in ("dependency", *_TEST_ELEMENTS):
        for child in element:
            yield from _walk(child, (*place, _step(child)))


def _step(element: Element) -> tuple[str, str]:
    return element.tag, ":".join(text(element, name) for name in _NAMED_BY.get(element.tag, ("id",)))


def _is_a_test_plugin(element: Element) -> bool:
    return element.tag == "plugin" and bool(_TEST_PLUGIN.fullmatch(text(element, "artifactId")))


def _is_a_setting(place: Place, element: Element, used: set[str]) -> bool:
    if len(place) > 1 and place[-2][0] == "properties":
        return bool(_TEST_PROPERTY.fullmatch(element.tag)) or element.tag in used
    return (
        _is_a_test_plugin(element)
        or element.tag in _TEST_ELEMENTS
        or place[-1:] == (("execution", "default-testCompile"),)
    )


def _may_be_needed(place: Place, element: Element, pom: Element) -> bool:
    """A dependency of tests, or what gives it its version."""
    tags = [tag for tag, _ in place]
    if element.tag == "dependency" and "plugin" not in tags:
        return text(element, "scope") == "test" or "dependencyManagement" in tags
    return (
        tags[:1] == ["properties"]
        and len(tags) == 2
        and any(f"${{{element.tag}}}" in _flat(d) for d in pom.iter("dependency"))
    )


def _drop_new_test_dependencies(mine: dict[Place, Element], theirs: dict[Place, Element]) -> None:
    """The other side's tests do without them, and their mere presence can choose which engine runs."""
    for place, element in mine.items():
        is_used = [tag for tag, _ in place] == ["dependencies", "dependency"]
        if is_used and text(element, "scope") == "test" and place not in theirs:
            mine[place[:-1]].remove(element)


def _put(root: Element, place: Place, element: Element, theirs: dict[Place, Element]) -> None:
    parent = root
    for depth, step in enumerate(place[:-1], start=1):
        found = next((child for child in parent if _step(child) == step), None)
        if found is None:  # made with what names it, and what switches it on
            found = SubElement(parent, step[0])
            kept = ("id", "groupId", "artifactId", "version", "activation")
            found.extend(copy.deepcopy(child) for child in theirs[place[:depth]] if child.tag in kept)
        parent = found
    index = next((n for n, child in enumerate(parent) if _step(child) == place[-1]), len(parent))
    parent[index : index + 1] = [copy.deepcopy(element)]


def _flat(element: Element) -> str:
    """Its meaning, without its layout."""
    inside = "".join(map(_flat, element))
    return f"<{element.tag} {sorted(element.attrib.items())}>{(element.text or '').strip()}{inside}</>"
