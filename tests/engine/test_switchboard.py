"""Faults that share one build, with real compilers. Each gets the answer that it would get alone."""

import pytest
from msgspec.structs import replace

from kit.compiled import JAVA_SOURCE, fix, with_go, with_maven, with_rust
from kit.engines import engine_on, on_head
from truegreen.engine.checkout import PreparedCheckout
from truegreen.engine.planting import Planter, Trial
from truegreen.engine.reach import Reach
from truegreen.mutation import faults, probes
from truegreen.mutation.source import Source


@pytest.fixture
def runs(monkeypatch):
    """Those for faults: the switches, the run and its log."""
    made, run = [], PreparedCheckout.run

    def watched(checkout, spec):
        done = run(checkout, spec)
        if spec.role == "fault":
            made.append((spec.switches, done, (checkout.slot.folder / "log").read_text()))
        return done

    monkeypatch.setattr(PreparedCheckout, "run", watched)
    return made


def outcomes(repo, wanted, *options):
    """`wanted` has, for each file, the faults by their function and a part of their text."""
    with engine_on(repo) as engine:
        spec, tree = on_head(engine, None), engine.context.head
        spec = replace(spec, combination=replace(spec.combination, command=(*spec.combination.command, *options)))
        sources = [Source.of(path, tree.read(path)) for path in wanted]
        functions = {each.short_name: each for source in sources for each in source.functions}
        sites = [(each, probes.entry(each)) for each in functions.values()]
        tests = [test for test in engine.run(spec).tests if test.green]
        reach = Reach().measure(engine, spec.combination, sites, tests)
        trials = []
        for name, text in (each for listed in wanted.values() for each in listed):
            function = functions[name]
            small = (fault for statement in function.statements for fault in faults.small(function, statement))
            found = filter(None, [faults.replaced(function, "nothing"), *small])
            trials.append(Trial(next(fault for fault in found if text in fault.shown()[1]), tests))
        Planter(engine, spec.combination, reach).settle(trials)
    return [trial.recorded(str).outcome for trial in trials]


def test_go_drops_what_does_not_compile_and_links_the_rest_once(repo, runs):
    fix(with_go(repo), "price.go")
    repo.append("price.go", "\nfunc Last() int { return [2]int{7, 9}[1] }\n\nfunc Idle() int { return 4 }\n")
    repo.append("price_test.go", "\nfunc TestLast(t *testing.T) { check(t, Last(), 9) }\n")
    wanted = [("Total", "return 0"), ("Total", "units > 10"), ("Last", "[2]int{8"), ("Last", "9}[2]"), ("Idle", "5")]
    assert outcomes(repo, {"price.go": wanted}, "-x") == ["noticed", "noticed", "unnoticed", "undecided", "unnoticed"]
    shared = [(run.tree, "/link " in log) for switches, run, log in runs if switches and run.executed]
    assert shared == [(shared[0][0], True), *[(shared[0][0], False)] * 5]
    # No test enters `Idle`, so only a build without the switch shows that its fault was there.
    assert sum(run.executed > 0 and run.tree != shared[0][0] for _, run, _ in runs) == 1


def test_faults_of_one_function_are_on_together(repo, runs):
    """Each gets past the closest tests, and only the last test notices the second."""
    fix(with_go(repo), "price.go")
    repo.append("price.go", "\nfunc Pair() (int, int) {\n\ta := 3\n\treturn a, 5\n}\n")
    repo.append("price_test.go", "".join(f"\nfunc TestPair{n}(t *testing.T) {{ Pair() }}\n" for n in range(12)))
    repo.append("price_test.go", "\nfunc TestZ(t *testing.T) { _, b := Pair(); check(t, b, 5) }\n")
    assert outcomes(repo, {"price.go": [("Pair", "a := 4"), ("Pair", "a, 6")]}) == ["unnoticed", "noticed"]
    assert len({run.tree for _, run, _ in runs}) == 2


def test_rust_builds_alone_what_the_compiler_runs(repo, runs):
    fix(with_rust(repo), "src/lib.rs")
    repo.write("src/rate.rs", "pub fn rate() -> u64 { 7 }\n")
    repo.write("build.rs", 'include!("src/rate.rs");\nfn main() { println!("cargo:rustc-env=RATE={}", rate()) }\n')
    repo.append(
        "src/lib.rs",
        """
        include!("rate.rs");
        pub fn now() -> std::time::Instant { std::time::Instant::now() }
        #[test] fn built() { now(); rate(); assert_eq!(env!("RATE"), "7") }
        """,
    )
    wanted = {
        "src/lib.rs": [("now", "return"), ("total", "return 0"), ("total", "> 10")],
        "src/rate.rs": [("rate", "8")],
    }
    assert outcomes(repo, wanted) == ["undecided", "noticed", "noticed", "noticed"]
    assert [bool(switches) for switches, _, _ in runs[:4]] == [True, True, True, False]
    assert [run.executed > 0 for _, run, _ in runs[:4]] == [False, True, True, True]


def test_maven_compiles_the_faults_once(repo, runs):
    fix(with_maven(repo), JAVA_SOURCE)
    assert outcomes(repo, {JAVA_SOURCE: [("total", "units > 10")]}) == ["noticed"]
    assert ["Compiling 1 source" in log for _, _, log in runs] == [True, False, False]
