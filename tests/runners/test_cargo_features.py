"""Which of a crate's features only the tests' build has."""

import pytest

from truegreen.runners.cargo import manifests

CORE = '[package]\nname = "core"\n[features]\ndefault = ["std"]\nstd = []\nfixtures = ["clock"]\nclock = []\n'
WANTS = 'core = { path = "../core", features = ["fixtures"] }\n'


@pytest.mark.parametrize(
    ("other", "asked", "expected"),
    [
        ("", set(), ""),
        ("", {"clock", "std"}, "clock"),
        ("", None, "clock fixtures"),
        (f"[dev-dependencies]\n{WANTS}", set(), "clock fixtures"),
        (f"[target.'cfg(unix)'.dev-dependencies]\n{WANTS}", set(), "clock fixtures"),
        (f"[workspace.dependencies]\n{WANTS}[dev-dependencies]\ncore.workspace = true", set(), "clock fixtures"),
        ('[dev-dependencies]\nc = { package = "core", features = ["clock"] }', set(), "clock"),
        (f"[dependencies]\n{WANTS}", None, ""),
        ('[dependencies]\ncore = "1"\n[features]\ndefault = ["core/clock"]', None, "fixtures"),
        ("[dev-dependencies]\ncore = { features = 3 }", set(), ""),
    ],
)
def test_features_of_tests(other, asked, expected):
    crate = manifests.read(CORE)
    assert sorted(manifests.features_of_tests(crate, [crate, manifests.read(other)], asked)) == expected.split()
