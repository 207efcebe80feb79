"""Run a project's tests on any tree. Verification, benches and grading all stand on this package.

`suites.plan_suites` finds a repository's suites, and an `Engine` serves one of them. It offers five things:

    engine = Engine(context, plan)
    head = Combination("claim", context.head, context.head, plan.command)

    # A run, which is made now or recalled from the run cache.
    run = engine.run(RunSpec(head))

    # The change, by its lines and its functions.
    for file in engine.changed_files:
        print(file.path, file.added, [function.name for function in file.functions])

    # Many short runs in one prepared checkout, each with its own edits and its chosen tests.
    with engine.prepared_checkout() as checkout:
        for edits in ({"shop/tax.py": b"RATE = 0"}, {"shop/tax.py": None}):
            checkout.run(RunSpec(head.with_edits(edits), "retry", Selection(run.tests[:3])))

    # The same as jobs, isolated, and two at once where that is safe and worth it.
    runs = engine.side_by_side([lambda checkout, spec=spec: checkout.run(spec) for spec in specs])

    # Other work in a second checkout, whose results are asked for later.
    results = engine.meanwhile([try_something])

The engine reports what happened, with secrets masked, and `rules/` decides what that means.

This file imports nothing, so that a hook can use `request.py` or `suites.py` without loading the rest.
"""
