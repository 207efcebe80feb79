"""One prepared checkout serves many short runs, and a change knows its functions."""

from kit.engines import engine_on
from kit.library import FINES, RED, TESTS, fix
from truegreen.engine.runs import Combination, RunSpec
from truegreen.records.runs import Selection

# It fails if an earlier run's litter is still there, and reports when a file that no run edits was written.
LITTERS = """
    import pathlib

    def test_litters():
        assert not pathlib.Path("litter").exists() and pathlib.Path("data/0").read_text() == "0"
        pathlib.Path("litter").touch()
        pathlib.Path("data/0").write_text("changed")
        raise RuntimeError(f"written at {pathlib.Path('data/1').stat().st_mtime_ns}")
"""


def test_each_run_of_a_prepared_checkout_has_its_own_edits_and_tests(library):
    fix(library)
    library.write_all({"tests/test_litter.py": LITTERS} | {f"data/{n}": str(n) for n in range(50)})
    fixed = library.read(FINES).encode()
    with engine_on(library) as engine, engine.prepared_checkout() as checkout:
        head = Combination("claim", engine.context.head, engine.context.head, engine.plan.command)
        whole = engine.run(RunSpec(head))  # it shares the open checkout, and does not wait for it
        (litters,) = whole.failures
        chosen = Selection((litters, *(test for test in whole.tests if test.id == RED)))

        def outcome_with(edits):
            run = checkout.run(RunSpec(head.with_edits(edits), "retry", chosen))
            tests = {test.id: test for test in run.tests if test.executed}
            assert tests.keys() == {RED, litters.id}
            assert tests[litters.id].message == litters.message
            return tests[RED].outcome

        assert "written at" in litters.message
        assert outcome_with({FINES: fixed.replace(b"return 0", b"return 1")}) == "failed"
        assert outcome_with({}) == "passed"
    assert library.read(FINES).encode() == fixed
    assert not list(library.home.rglob("litter"))


def test_a_change_lists_its_source_files_and_leaves_out_those_that_only_moved(library):
    fix(library)
    library.move(TESTS, "tests/test_moved.py")
    library.write("NOTES.md", "No source.\n")
    with engine_on(library) as engine:
        (file,) = engine.changed_files
    assert (file.path, file.added, [function.name for function in file.functions]) == (FINES, (range(2, 3),), ["fine"])
