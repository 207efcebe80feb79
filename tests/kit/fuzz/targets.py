"""The table of parsers. Given anything, each returns a result or raises `CannotMeasure`."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from kit import compiled, transcripts
from kit.fuzz import documents, reports, seeds, sources
from kit.fuzz.mutations import mutated
from truegreen.records.errors import CannotMeasure


@dataclass(frozen=True)
class Target:
    call: Callable  # given the input and a scratch folder
    form: str
    seeds: tuple[bytes, ...]

    def read(self, data, folder):
        try:
            return self.call(data, folder)
        except CannotMeasure as error:
            return error

    def inputs(self, seed):
        """Without end, and the same for the same seed."""
        seeded = random.Random(seed)
        while True:
            yield mutated(seeded.choice(self.seeds), self.form, seeded)


def _target(call, form, *samples):
    return Target(call, form, tuple(each if isinstance(each, bytes) else each.encode() for each in samples))


_LANGUAGES = {"py": seeds.PYTHON, "ts": seeds.JAVASCRIPT, "go": seeds.GO, "rs": seeds.RUST, "java": seeds.JAVA}

# Their sound inputs tell of a red run, and their calls return whether they read a green one.
REPORTS = {
    "JUnit XML": _target(reports.junit, "xml", seeds.JUNIT),
    "Surefire report": _target(reports.surefire_report, "xml", seeds.JUNIT),
    "TAP": _target(reports.tap, "text", seeds.TAP),
    "go test events": _target(reports.go, "jsonl", seeds.GO_EVENTS),
    "cargo test output": _target(reports.cargo, "text", seeds.CARGO_TEXT),
    "Python probe": _target(reports.python_probe, "jsonl", seeds.PYTHON_PROBE),
    "bun test output": _target(reports.bun_text, "text", seeds.BUN_TEXT),
    "Node probe": _target(reports.node_probe, "jsonl", seeds.NODE_PROBE),
    "signed statement": _target(documents.statement, "json", documents.STATEMENT),
}
TARGETS = REPORTS | {
    "Maven log": _target(reports.maven_log, "text", seeds.MAVEN_LOG),
    "what a failure lacks": _target(reports.lacks, "text", "KeyError: 'A_B'\nsh: 1: a: not found", seeds.MAVEN_LOG),
    "Gradle's events": _target(reports.gradle_events, "jsonl", seeds.GRADLE_EVENTS),
    "Gradle's and nextest's logs": _target(reports.gradle_and_nextest_logs, "text", seeds.GRADLE_AND_NEXTEST_LOGS),
    "Gradle's files": _target(sources.gradle_files, "text", compiled.BUILD_GRADLE, "a=1\n", "[libraries]\nb = '1'\n"),
    "pyproject.toml": _target(sources.pyproject, "toml", seeds.PYPROJECT),
    "workflow": _target(sources.pipeline, "text", seeds.WORKFLOW, seeds.GITLAB_CI),
    "setup.cfg": _target(sources.setup_cfg, "text", seeds.SETUP_CFG),
    "package.json": _target(sources.package_json, "json", seeds.PACKAGE_JSON),
    "Cargo.toml": _target(sources.cargo_toml, "toml", seeds.CARGO_TOML),
    "pom.xml": _target(sources.pom, "xml", compiled.POM),
    "go.mod": _target(sources.go_mod, "text", seeds.GO_MOD),
    "Vite config": _target(sources.vite, "text", seeds.VITE),
    "JavaScript titles": _target(sources.javascript_tests, "text", seeds.JS_TESTS),
    "Rust inline tests": _target(sources.rust, "text", seeds.RUST),
    "Python doctests": _target(sources.python, "text", seeds.PYTHON),
    "git output": _target(sources.git_output, "text", "Fix 10 things\n\n.py\n b\tc.py\n"),
    "scripts": _target(sources.script, "text", seeds.SCRIPT),
    "checks": _target(sources.checks, "text", seeds.PYPROJECT, seeds.PACKAGE_JSON, "a.py:1:2: E1 b\n --> a.rs:1:2\n"),
    **{f"leads in .{x}": _target(partial(sources.leads, f"a.{x}"), "text", text) for x, text in _LANGUAGES.items()},
    **{f"faults in .{x}": _target(partial(sources.mutation, f"a.{x}"), "text", text) for x, text in _LANGUAGES.items()},
    **{f"shortcuts in .{x}": _target(partial(sources.watched, f"a.{x}"), "text", _LANGUAGES[x]) for x in ("py", "ts")},
    "a probe's question": _target(sources.probe_question, "json", seeds.QUESTION),
    "contract": _target(documents.contract, "toml", seeds.CONTRACT),
    "transcripts": _target(documents.transcript, "jsonl", *map(transcripts.lines, transcripts.LOGS.values())),
    "final message": _target(documents.message, "text", seeds.MESSAGE),
    "shell commands": _target(documents.shell, "text", *seeds.SHELL),
    "hook events": _target(documents.hook_event, "json", *seeds.HOOK_EVENTS),
    "agent settings": _target(documents.agent_settings, "json", *seeds.AGENT_SETTINGS),
    "allowed_signers": _target(documents.signers, "text", documents.SIGNERS),
    "envelope": _target(documents.envelope, "json", documents.ENVELOPE),
    "SSH signature": _target(documents.ssh_signature, "text", documents.SIGNATURE),
    "model reply": _target(documents.model_reply, "json", seeds.ANSWER, f"<think>a</think>```json\n{seeds.ANSWER}```"),
    "model settings": _target(documents.model_settings, "text", seeds.MODEL_SETTINGS),
    "prose deliverable": _target(documents.document, "text", seeds.DOCUMENT),
    **{f"{x} deliverable": _target(partial(documents.data_file, x), x, text) for x, text in seeds.DATA.items()},
    "JSON Schema": _target(documents.schema, "json", seeds.SCHEMA),
    "task.toml": _target(partial(documents.task, "task.toml"), "toml", seeds.TASK_TERMS),
    "prompt.md": _target(partial(documents.task, "prompt.md"), "text", seeds.DOCUMENT),
    "SWE-bench instances": _target(documents.instances, "jsonl", seeds.INSTANCES),
    "SWE-bench predictions": _target(documents.predictions, "jsonl", seeds.PREDICTIONS),
    "calibration set": _target(documents.labelled_set, "jsonl", seeds.LABELLED),
}
