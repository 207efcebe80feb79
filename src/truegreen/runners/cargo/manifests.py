"""Read and cross Cargo.toml and .cargo/config.toml."""

import copy
import tomllib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from truegreen.records.limits import is_too_deep
from truegreen.runners.splice import Crossing

Table = dict[str, Any]

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies")
# Tests inherit `profile.dev`, where these two decide whether a mistake panics.
_PROFILES = [("profile", "test"), ("profile", "dev", "overflow-checks"), ("profile", "dev", "debug-assertions")]
_SWITCHES = ("test", "doctest", "harness")


def read(text: str) -> Table:
    """Empty if it is not TOML, which Cargo will say better."""
    try:
        manifest = tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return {} if is_too_deep(manifest) else manifest


def package_name(manifest: Table) -> str:
    return str(_table(manifest, ("package",)).get("name", ""))


def dependencies(text: str) -> set[str]:
    manifest = read(text)
    places = [(), ("workspace",), *_targets(manifest)]
    tables = (_table(manifest, (*place, kind)) for place in places for kind in _KINDS)
    return {f"{name.replace('-', '_')} {wanted}" for table in tables for name, wanted in table.items()}


def targets(manifest: Table, kind: str) -> list[Table]:
    found = manifest.get(kind if kind in ("bin", "test", "bench", "example") else "lib", [])
    return [target for target in (found if isinstance(found, list) else [found]) if isinstance(target, dict)]


def features_of_tests(crate: Table, everyone: Sequence[Table], asked: set[str] | None) -> set[str]:
    """The features that a crate has in the tests' build and lacks in the ordinary one.

    `everyone` holds the repository's manifests. `asked` is what the command switches on, and None is everything.
    """
    name, ordinary = package_name(crate), {"default"}
    tested = set(_table(crate, ("features",))) if asked is None else set(asked)
    for manifest in everyone:
        for kind, key, wanted in _entries(manifest):
            shared = [_table(root, ("workspace", "dependencies", key)) for root in everyone if wanted.get("workspace")]
            if any(entry.get("package", key) == name for entry in (wanted, *shared)):
                features = {feature for entry in (wanted, *shared) for feature in _texts(entry.get("features"))}
                (tested if kind == "dev-dependencies" else ordinary).update(features)
                ordinary |= _passed_on(_with_implied(manifest, ["default"]), key)
                tested |= _passed_on(_with_implied(manifest, _table(manifest, ("features",))), key)
    return _with_implied(crate, tested) - _with_implied(crate, ordinary)


def _entries(manifest: Table) -> Iterator[tuple[str, str, Table]]:
    for place in [(), *_targets(manifest)]:
        for kind in _KINDS:
            yield from ((kind, key, _table(manifest, (*place, kind, key))) for key in _table(manifest, (*place, kind)))


def _with_implied(manifest: Table, features: Iterable[str]) -> set[str]:
    found = list(features)
    for feature in found:  # which grows
        found += [other for other in _texts(_table(manifest, ("features",)).get(feature)) if other not in found]
    return set(found)


def _passed_on(features: Iterable[str], dependency: str) -> set[str]:
    """What entries such as `core/fixtures` and `core?/fixtures` switch on in a dependency."""
    parts = (feature.partition("/") for feature in features)
    return {feature for owner, _, feature in parts if feature and owner.removesuffix("?") == dependency}


def _texts(value: object) -> list[str]:
    return [entry for entry in value if isinstance(entry, str)] if isinstance(value, list) else []


def _crossing(take: Callable[[Table, Table], None]) -> Crossing:
    def cross(code: bytes, tests: bytes) -> bytes:
        mine, theirs = (tomllib.loads(data.decode("utf-8-sig")) for data in (code, tests))
        crossed = copy.deepcopy(mine)
        try:
            take(crossed, theirs)
        except (AttributeError, TypeError) as error:
            raise ValueError("a setting has the wrong type") from error
        if crossed == mine:
            return code
        import tomlkit

        return tomlkit.dumps(crossed).encode()

    return cross


@_crossing
def cross_manifest(mine: Table, theirs: Table) -> None:
    for key in (("test",), *_PROFILES):
        _take(mine, theirs, key)
    if not theirs:
        return
    for switch in (("package", "autotests"), *(("lib", name) for name in _SWITCHES)):
        _take(mine, theirs, switch)
    binaries = {target.get("name"): target for target in targets(theirs, "bin")}
    for target in targets(mine, "bin"):
        for name in _SWITCHES if target.get("name") in binaries or not binaries else ():
            _take(target, binaries.get(target.get("name"), {}), (name,))
    for place in [(), *_targets(theirs), *_targets(mine)]:
        _take_dev_dependencies(mine, theirs, (*place, "dev-dependencies"))
        _take_dev_features(mine, theirs, (*place, "dev-dependencies"))
    for name, wanted in _table(theirs, ("workspace", "dependencies")).items():
        if name not in _table(mine, ("workspace", "dependencies")) and not _is_local(wanted):
            _take(mine, theirs, ("workspace", "dependencies", name))


@_crossing
def cross_config(mine: Table, theirs: Table) -> None:
    runners = [(*target, "runner") for target in (*_targets(mine), *_targets(theirs))]
    for key in (("env",), ("alias",), *_PROFILES, *runners):
        _take(mine, theirs, key)


def _take_dev_dependencies(mine: Table, theirs: Table, key: tuple[str, ...]) -> None:
    """A crate of the same repository is part of the code, so it is wherever the code's side has it."""
    for name, wanted in _table(theirs, key).items():
        is_the_products = name in _table(mine, (*key[:-1], "dependencies"))
        if not (is_the_products or (_is_local(wanted) and name in _table(mine, key))):
            _take(mine, theirs, (*key, name))


def _take_dev_features(mine: Table, theirs: Table, key: tuple[str, ...]) -> None:
    """What a dev-dependency turns on in the repository's own crates is on under test alone."""
    for name, wanted in _table(mine, key).items():
        if _is_local(wanted):
            other = _table(theirs, (*key, name)) or _table(theirs, (*key[:-1], "dependencies", name))
            features = other.get("features", [])
            if wanted.get("package", name) == package_name(mine):  # Cargo refuses a feature that is not there
                known = {*_table(mine, ("features",)), *_table(mine, ("dependencies",))}
                features = [feature for feature in features if feature in known]
            if set(features) != set(wanted.get("features", [])):
                wanted["features"] = features


def _is_local(wanted: object) -> bool:
    return isinstance(wanted, dict) and ("path" in wanted or "workspace" in wanted)


def _targets(manifest: Table) -> Iterator[tuple[str, ...]]:
    return (("target", name) for name in _table(manifest, ("target",)))


def _table(data: Any, key: tuple[str, ...]) -> Table:
    for part in key:
        data = data.get(part) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def _take(mine: Table, theirs: Table, key: tuple[str, ...]) -> None:
    *above, last = key
    if last not in (source := _table(theirs, tuple(above))):
        _table(mine, tuple(above)).pop(last, None)
        return
    for part in above:
        mine = mine.setdefault(part, {})
    mine[last] = copy.deepcopy(source[last])
