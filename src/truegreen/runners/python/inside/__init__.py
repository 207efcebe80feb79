"""The probe. These modules run in the project's own interpreter, from Python 3.9 on, as the package
`truegreen_probe`. They import only the standard library, the runner and each other.

    loader, startup, channel, used_files              in every Python process of a run
    pytest_plugin, unittest_plugin, django_plugin     once the process imports that runner, with observing and loops
    calls, call_values, invented_calls                where a rewritten file imports them, to try neighbours
    describe, precompile, compile_probe               scripts that truegreen starts before a run
"""
