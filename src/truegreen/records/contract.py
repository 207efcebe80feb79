"""What a person said "done" means. Each field is a key of `truegreen.toml`, and its description is
the one that editors show."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from truegreen.records.strength import Rung

CONTRACT_FILE = "truegreen.toml"
MAIN_SUITE = "tests"
DEFAULT_TIMEOUT_SECONDS = 1800.0
LONGEST_ANCHOR = 2000

Texts = tuple[str, ...]
Level = Literal["advisory", "review", "blocking"]


def _about(description: str, *, kind: str = "") -> Meta:
    """`kind` tells the parser how to tidy and check a value: `glob`, `test`, `folder`, `place` or `command`."""
    return Meta(description=description, extra={"kind": kind})


class Suite(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One test command, and what is demanded of it."""

    command: Annotated[str | Texts, _about("The test command. Default: detected at the base.", kind="command")] = ""
    folder: Annotated[str, _about("Where the command runs. Default: the contract's folder.", kind="folder")] = ""
    runner: Annotated[str, _about("The test runner, or `junit` or `tap` for any other. Default: detected.")] = ""
    report: Annotated[
        Texts, _about("The JUnit XML or TAP files that the command writes, from its folder.", kind="glob")
    ] = ()
    build: Annotated[str | Texts, _about("Runs in each checkout before the tests.", kind="command")] = ""
    paths: Annotated[
        Texts, _about("The suite's inputs. While they are unchanged, an agent's stop does not run it.", kind="glob")
    ] = ()
    lock: Annotated[Texts, _about("Files that must stay exactly as at the base.", kind="glob")] = ()
    must_fix: Annotated[Texts, _about("Tests that are red at the base and must pass at head.", kind="test")] = ()
    min_executed: Annotated[int, Meta(ge=0), _about("The fewest tests that must really execute.")] = 0
    known_failures: Annotated[
        Texts, _about("Tests that may stay red, provided that they are red at the base.", kind="test")
    ] = ()
    flaky: Annotated[Texts, _about("Tests known to fail now and then.", kind="test")] = ()
    held_out: Annotated[
        str, _about("A folder of hidden tests outside the repository, relative to this file.", kind="folder")
    ] = ""
    held_out_sha256: Annotated[
        str, Meta(pattern="^([0-9a-fA-F]{64})?$"), _about("The digest that the held-out folder must have.")
    ] = ""
    refactor: Annotated[bool, _about("The task changes no behaviour, so hidden tests pass at the base.")] = False
    test_side: Annotated[Texts, _about("Files to treat as part of the tests.", kind="glob")] = ()
    code_side: Annotated[Texts, _about("Files to treat as part of the product.", kind="glob")] = ()
    carry: Annotated[Texts, _about("Ignored files to copy into each checkout.", kind="glob")] = ()
    setup: Annotated[str | Texts, _about("Builds an environment instead of borrowing yours.", kind="command")] = ""
    setup_inputs: Annotated[
        Texts, _about("Files besides the lock files whose change runs `setup` again.", kind="glob")
    ] = ()
    parallel: Annotated[bool, _about("Runs need no isolation to overlap: they share no database or port.")] = False
    timeout: Annotated[float, Meta(gt=0), _about("Seconds that one run may take.")] = DEFAULT_TIMEOUT_SECONDS
    contain: Annotated[bool, _about("Run the tests in a sandbox, where this machine has one.")] = True
    credentials: Annotated[
        Texts, _about("Credential stores that the tests may read, such as `~/.aws`.", kind="place")
    ] = ()
    writable: Annotated[
        Texts,
        _about(
            "Paths outside the checkout that the base's code and tests may change too, such as `~/scratch`.",
            kind="place",
        ),
    ] = ()
    network: Annotated[bool, _about("Set to false to cut the tests off from the network.")] = True


class Anchor(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A borderline case that a person settled, shown to the judge beside its clause."""

    clause: Annotated[str, _about("The rubric's clause, word for word.")]
    text: Annotated[str, Meta(min_length=1, max_length=LONGEST_ANCHOR), _about("A short sample of work.")]
    met: Annotated[bool, _about("Whether the sample meets the clause.")]


class Deliverable(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A file that the work must deliver, and what is demanded of it."""

    path: Annotated[str, _about("The file, from the contract's folder. It may hold * and ?.", kind="folder")]
    must_change: Annotated[bool, _about("It must differ from the base by more than spacing.")] = True
    min_words: Annotated[int, Meta(ge=0), _about("A Chinese or Japanese character counts as a word.")] = 0
    max_words: Annotated[Annotated[int, Meta(ge=0)] | None, _about("The most words that it may have.")] = None
    sections: Annotated[Texts, _about("Headings that must be there, each with content.", kind="phrase")] = ()
    required: Annotated[Texts, _about("Text that must be there, in any case.", kind="phrase")] = ()
    forbidden: Annotated[Texts, _about("Words or phrases that must not be there, in any case.", kind="phrase")] = ()
    format: Annotated[
        Literal["text", "json", "jsonl", "csv", "toml", "yaml"] | None,
        _about("What it must parse as. Default: what its name says.", kind="name"),
    ] = None
    schema: Annotated[str, _about("A JSON Schema file, read where this file is read.", kind="folder")] = ""
    rubric: Annotated[Texts, Meta(max_length=40), _about("Clauses for a judge or a person.", kind="phrase")] = ()
    anchors: Annotated[tuple[Anchor, ...], _about("Settled borderline cases, at most ten.")] = ()
    judge_can_fail: Annotated[bool, _about("A calibrated judge's finding gives fail, not review.")] = False


class Scope(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Where the work may happen."""

    write: Annotated[Texts | None, _about("The only files that may be added, changed or removed.", kind="glob")] = None


class Hooks(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What happens when an agent stops."""

    strict: Annotated[bool, _about("Send the agent back on every fail, whatever it says.")] = False
    wait: Annotated[float, Meta(ge=0, le=540), _about("Seconds that a stop waits for the verdict.")] = 60.0
    attempts: Annotated[int, Meta(ge=0, le=7), _about("How often in a row the agent may be sent back.")] = 3


class People(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Who may decide."""

    signers: Annotated[
        str, _about("An OpenSSH allowed_signers file, relative to this file and read where it is read.", kind="folder")
    ] = ""
    self_accept: Annotated[
        bool, _about("On GitHub, an author with write access may accept findings by a comment that names the commit.")
    ] = False


class MinRungs(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """How firmly each setting must have been observed."""

    model: Rung | None = None
    effort: Rung | None = None
    sandbox: Rung | None = None
    approval: Rung | None = None


class Builder(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What is demanded of the agent that `truegreen build` runs."""

    attempts: Annotated[int, Meta(ge=1, le=100), _about("How often the agent may try.")] = 3
    timeout: Annotated[float, Meta(gt=0), _about("Seconds that one attempt may take.")] = 3600.0
    min_rung: MinRungs = MinRungs()


class Step(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """One step of the workflow, with one kind of actor: a command, a judge or a person."""

    needs: Annotated[Texts, _about("The steps that must be done first.")] = ()
    run: Annotated[str | Texts, _about("A command that must exit with 0.", kind="command")] = ""
    effects: Annotated[bool, _about("The command changes the world, so it runs at most once per commit.")] = False
    secrets: Annotated[Texts, _about("Environment variables that only this step's command gets.")] = ()
    scripts: Annotated[Texts, _about("Files besides its scripts that say what the command does.", kind="glob")] = ()
    platform: Annotated[Literal["linux", "macos", "windows"] | None, _about("Where the step must have run.")] = None
    timeout: Annotated[float, Meta(gt=0), _about("Seconds that the step may take.")] = DEFAULT_TIMEOUT_SECONDS
    slow: Annotated[bool, _about("Only `advance` runs the command; `verify` and the hooks leave it out.")] = False
    judge: Annotated[str, _about("The model that reviews the change.")] = ""
    judge_command: Annotated[str | Texts, _about("An agent that reviews a throw-away copy.", kind="command")] = ""
    rubric: Annotated[Texts, _about("What the judge looks for. Default: that the change does the task.")] = ()
    independent: Annotated[bool, _about("The judge's model family must differ from the builder's.")] = False
    min_rung: MinRungs = MinRungs()
    person: Annotated[bool, _about("A signer must approve.")] = False

    @property
    def actor(self) -> Literal["tests", "command", "judge", "person"]:
        """Only the `tests` step names no actor."""
        if self.judge or self.judge_command:
            return "judge"
        return "command" if self.run else "person" if self.person else "tests"


class Contract(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What "done" means for a change, agreed before the work starts."""

    task: Annotated[str, _about("The work to be done, in a sentence or two.")] = ""
    tests: Suite = Suite()
    suites: Annotated[dict[str, Suite], _about("Several suites by name, each with the keys of [tests].")] = {}
    scope: Scope = Scope()
    deliverables: tuple[Deliverable, ...] = ()
    rules: Annotated[dict[str, Level], _about("Raise or lower a review or advisory rule, by its id.", kind="name")] = {}
    hooks: Hooks = Hooks()
    people: People = People()
    builder: Builder = Builder()
    steps: dict[str, Step] = {}
