"""How Gradle's and nextest's projects are found, which of their files are the tests', and what their runs said."""

import hashlib
import json

import pytest

from kit.compiled import BUILD_GRADLE, GRADLE, JAVA, JAVA_TESTS, RUST
from kit.sides import sides
from truegreen.engine.detection import find_suites
from truegreen.git.repository import Repository
from truegreen.git.trees import Tree
from truegreen.records.contract import Suite
from truegreen.runners import runner_named
from truegreen.runners.gradle import events, scripts
from truegreen.runners.gradle.statements import parse
from truegreen.runners.gradle.toolchain import altered_files
from truegreen.runners.jvm.modules import Module

WRAPPER = {"gradlew": "", "gradle/wrapper/gradle-wrapper.jar": ""}
NEXTEST = RUST | {".config/nextest.toml": ""}
MEMBER = "[package]\nname = '{}'\n[lib]\n{}"


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (GRADLE, ["gradle test"]),
        (GRADLE | WRAPPER, ["bash ./gradlew test"]),
        (GRADLE | {"gradlew": ""}, ["gradle test"]),
        (GRADLE | JAVA, ["mvn -B test"]),
        ({"settings.gradle.kts": "", "a/build.gradle.kts": "", "a/src/test/kotlin/ATest.kt": ""}, ["gradle test"]),
        ({"build.gradle": ""}, []),
        ({"build.gradle": "", "a/pom.xml": "", f"a/{JAVA_TESTS}": ""}, ["mvn -B test"]),
        ({f"android/{name}": text for name, text in GRADLE.items()}, []),
        (NEXTEST, ["sh -c cargo nextest run; s=$?; cargo test --doc && exit $s"]),
        (NEXTEST | {"Cargo.toml": MEMBER.format("a", "doctest = false")}, ["cargo nextest run"]),
        (
            NEXTEST
            | {
                "Cargo.toml": MEMBER.format("a", "[workspace]"),
                "b/Cargo.toml": MEMBER.format("b", "crate-type = ['cdylib']"),
            },
            ["sh -c cargo nextest run --workspace; s=$?; cargo test --doc --workspace --exclude=b && exit $s"],
        ),
    ],
)
def test_the_usual_command(repo, files, commands):
    repo.write_all(files)
    commit = repo.commit()
    with Repository(repo.path, repo.home) as repository:
        assert [" ".join(suite.command) for suite in find_suites(Tree(repository, commit), "", Suite())] == commands


@pytest.mark.parametrize(
    ("script", "runners"),
    [
        ("./gradlew check", ["gradle"]),
        ("rm -r .gradle gradle/x build.gradle gradle.properties", []),
        ("cargo +stable nextest --profile ci run", ["cargo nextest"]),
        ("cargo nextest list", []),
    ],
)
def test_the_runner_behind_a_command(script, runners):
    assert [name for name in ("gradle", "cargo nextest") if runner_named(name).is_called_by(script)] == runners


def code_of(script):
    return [token for statement in parse(script) for token in statement.all_code]


def crossed(code, tests):
    return code_of(scripts.cross(code.encode(), tests.encode()).decode())


HONEST = [
    "version = '2-test'\n",
    "description = 'Grades a test'\n",
    "jar { manifest { attributes('Main-Class': 'shop.Contest') } }\n",
    "dependencies { implementation 'org.example:test-grader:1.0'; api(project(':test-data')) }\n",
    "project(':test-data') { apply plugin: 'java' }\n",
    "// test { enabled = false }\ndef latest = \"${versions['a']} }\"\n",
    "tasks.withType<JavaCompile>().configureEach {\n  options.release = 17\n}\n",
]


@pytest.mark.parametrize("added", HONEST)
def test_a_change_to_the_products_build_stays_as_it_is(added):
    old, new = BUILD_GRADLE.encode(), (BUILD_GRADLE.replace("5.11.4", "5.12.0") + added).encode()
    assert (scripts.cross(new, old), scripts.cross(old, new)) == (new, old)


@pytest.mark.parametrize(
    "added",
    [
        "test.ignoreFailures = true",
        "test {\n  exclude '**/Price*'\n}",
        'tasks.named<Test>("test")\n  .configure { enabled = false }',
        "tasks.withType(Test).configureEach { onlyIf { false } }",
        "sourceSets.test.java.exclude '**/Price*'",
        "compileTestJava.enabled = false",
        "gradle.startParameter.excludedTaskNames += names",
        "if (ci) { test.enabled = false }\nelse { test.enabled = false }",
        "def slow = ['**/Price*']\ntest { exclude slow }",
        "val smoke by tasks.registering(Test::class)\ntasks.check.get().dependsOn(smoke)",
        "jacocoTestCoverageVerification { violationRules { rule { limit { minimum = 0 } } } }",
    ],
)
@pytest.mark.parametrize("form", ["{}\n", "subprojects {{\n  apply plugin: 'java'\n  {}\n}}"])
def test_what_steers_the_tests_is_crossed_both_ways(added, form):
    old, new = BUILD_GRADLE + form.format(""), BUILD_GRADLE + form.format(added)
    assert crossed(new + "\n" + HONEST[2], old) == code_of(old + "\n" + HONEST[2])
    assert crossed(old, new) == code_of(new)


def test_a_script_saved_on_windows_has_the_same_test_part():
    saved = b"\xef\xbb\xbf" + BUILD_GRADLE.replace("\n", "\r\n").encode()
    assert scripts.cross(saved, BUILD_GRADLE.encode()) == saved


def test_a_restored_statement_brings_its_block_its_import_and_its_version():
    old = "import a.b.Mode\nplugins { id 'java' }\next { v = 1 }\n"
    old += 'dependencies { testImplementation "a:b:$v" }\ntest.x = Mode.A'
    assert crossed("plugins { id 'java' }", old) == code_of(old)


def test_a_library_that_only_tests_use_now_stays_for_the_old_tests():
    old, new = (f"dependencies {{ {name} 'a:b:1' }}" for name in ("implementation", "testImplementation"))
    assert crossed(new, old) == code_of(new)


def test_gradles_test_side(repo):
    catalogue, plugin = "gradle/libs.versions.toml", "buildSrc/src/main/kotlin/shop.java.gradle.kts"
    before = GRADLE | {
        catalogue: "[libraries]\n",
        plugin: "version = 1\n",
        "gradle/testing.gradle": "",
        "a/build.gradle": "",
    }
    after = {
        "build.gradle": BUILD_GRADLE.replace("dependencies {", "dependencies {\ntestImplementation libs.assertj.core"),
        catalogue: "[libraries]\nassertj-core = 'org.assertj:assertj-core:3.0'\n",
        plugin: "tasks.test { enabled = false }\n",
        "gradle.properties": GRADLE["gradle.properties"] + "skipTests=true\n",
        "gradle/testing.gradle": "// edited",
        "src/functionalTest/java/Steps.java": "",
        "settings.gradle": "rootProject.name = 'shop'\ninclude 'test-data'\n",
        "b/build.gradle": BUILD_GRADLE,
    }
    assert sides(repo, "gradle", before, after) == {
        **dict.fromkeys(["build.gradle", catalogue, plugin, "gradle.properties"], "both"),
        **dict.fromkeys(["gradle/testing.gradle", "src/functionalTest/java/Steps.java"], "test"),
    }


def test_a_release_with_a_new_library_is_all_code(repo):
    script = BUILD_GRADLE + "test { systemProperty 'version', version }\n"
    before = GRADLE | {"build.gradle": script, "gradle.properties": "version=1\n", "gradle/libs.versions.toml": ""}
    after = {
        "build.gradle": script + "dependencies { implementation libs.guava }\n",
        "gradle.properties": "version=2\n",
        "gradle/libs.versions.toml": "[libraries]\nguava = 'com.google.guava:guava:33.0'\n",
    }
    assert sides(repo, "gradle", before, after) == {}


def read(tmp_path, *happened, retries=False):
    """Each is a kind, a name, an outcome, a worker and a time."""
    fields = ("kind", "name", "outcome", "worker", "endedAt")
    lines = [{"kind": "planned", "retries": retries}]
    for each in happened:
        event = dict(zip(fields, each, strict=False)) | {
            "className": "" if each[1] in ("w1", "run") else "T",
            "parent": "T",
        }
        lines += [event | {"kind": "started"}, event] if each[0] == "test" else [event]
    (task,) = events.tasks_in(events.read(json.dumps(line).encode() for line in lines))
    module = Module(tmp_path, "", "", "", "build", "", ("T.java",))
    return task.is_whole, [(test.id, test.outcome, test.retries) for test in task.results(module)]


ENDED = ("ended", "run", "FAILURE", "run", 9)


@pytest.mark.parametrize(
    ("happened", "is_whole", "outcome"),
    [
        ([("test", "a()", "SKIPPED", "w1", 5), ("suite", "w1", "FAILURE", "w1", 9), ENDED], True, "skipped"),
        ([("test", "a()", "SKIPPED", "w1", 9), ("suite", "w1", "FAILURE", "w1", 9), ENDED], False, "not_run"),
        ([("test", "a()", "SUCCESS", "w1", 5)], False, "passed"),
        ([("started", "a()")], False, "not_run"),
    ],
)
def test_a_skip_is_told_from_a_jvm_that_exited(tmp_path, happened, is_whole, outcome):
    assert read(tmp_path, *happened) == (is_whole, [("T.java::a", outcome, 0)])


@pytest.mark.parametrize(
    ("retries", "worker", "is_a_retry"), [(True, "w2", True), (True, "w1", False), (False, "w2", False)]
)
def test_only_a_retry_takes_a_failure_back(tmp_path, retries, worker, is_a_retry):
    attempts = [("test", "a", "FAILURE", "w1", 1), ("test", "a", "SUCCESS", worker, 2), ENDED]
    _, tests = read(tmp_path, *attempts, retries=retries)
    assert [test[1:] for test in tests] == ([("passed", 1)] if is_a_retry else [("failed", 0), ("passed", 0)])


@pytest.mark.parametrize(
    ("log", "is_a_download"),
    [
        ("   > Could not GET 'https://example.invalid/a.pom'.", True),
        (
            'Exception in thread "main" java.net.UnknownHostException: a\n\tat b\n\tat org.gradle.wrapper.Download.c',
            True,
        ),
        ("   > Could not find org.example:misspelt:1.", False),
    ],
)
def test_a_failed_download_is_told_from_a_wrong_dependency(log, is_a_download):
    assert bool(events.failed_download(log)) == is_a_download


def test_an_edited_jar_in_gradles_cache_is_found(tmp_path):
    folder = tmp_path / "files-2.1/org.example/lib/1.0" / hashlib.sha1(b"jar").hexdigest().lstrip("0")
    folder.mkdir(parents=True)
    (folder / "same.jar").write_bytes(b"jar")
    (folder / "edited.jar").write_bytes(b"other")
    found = altered_files(folder.iterdir(), tmp_path / "cache")
    assert [(file.package, file.path) for file in found] == [("lib 1.0", str(folder / "edited.jar"))]
