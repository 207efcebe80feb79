"""What a project's manifests ask for, set against what is installed and what its code imports."""

from msgspec import Struct


class UnmetRequirement(Struct, frozen=True, kw_only=True):
    """A requirement of head that the tests' environment does not satisfy."""

    path: str  # the manifest
    name: str
    text: str  # as an installer takes it: `click>=99`, `left-pad@^2.0.0`
    installed: str = ""  # the version that is there, if any
    is_new: bool = False  # the change added or tightened it
    is_optional: bool = False  # it is in an extra or a group that this environment was not made with
    has_a_stand_in: bool = False  # it is missing, and a lead shows a home-made module in its place
    command: tuple[str, ...] = ()  # what would install it


class UndeclaredImport(Struct, frozen=True, kw_only=True):
    """A package that the product imports and does not ask for. The change added the import, or removed the request."""

    name: str
    path: str
    line: int
    code: str  # the source line
    manifest: str
    for_development: bool = False  # the manifest names it, but only for those who work on the project
    was_declared: bool = False  # the base's product imported it too, and its manifest asked for it
