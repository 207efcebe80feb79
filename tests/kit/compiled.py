"""One small project in Go, Rust and Java. In each, ten units should earn a discount, and one test of that is red."""

import os
import shutil
import subprocess
from pathlib import Path

from kit.tools import cached, needs

GO = {
    "go.mod": "module shop\n\ngo 1.21\n",
    "price.go": """
        package shop

        func Total(cents, units int) int {
            if units > 10 {
                return cents * units * 9 / 10
            }
            return cents * units
        }
        """,
    "price_test.go": """
        package shop

        import "testing"

        func check(t *testing.T, got, want int) {
            if got != want {
                t.Errorf("got %d, want %d", got, want)
            }
        }

        func TestOne(t *testing.T) { t.Run("unit", func(t *testing.T) { check(t, Total(5, 1), 5) }) }

        func TestTen(t *testing.T) { check(t, Total(100, 10), 900) }
        """,
}
RUST = {
    ".gitignore": "/target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n',
    "src/lib.rs": """
        pub fn total(cents: u64, units: u64) -> u64 {
            if units > 10 { cents * units * 9 / 10 } else { cents * units }
        }

        #[cfg(test)]
        mod tests {
            use super::*;

            #[test]
            fn one() { assert_eq!(total(5, 1), 5); }

            #[test]
            fn ten() { assert_eq!(total(100, 10), 900); }
        }
        """,
}
POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>invalid.example</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies>
    <dependency>
      <groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version><scope>test</scope>
    </dependency>
  </dependencies>
  <build><plugins>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version></plugin>
  </plugins></build>
</project>
"""
JAVA_SOURCE, JAVA_TESTS = "src/main/java/shop/Price.java", "src/test/java/shop/PriceTest.java"
JAVA = {
    ".gitignore": "target\n",
    "pom.xml": POM,
    JAVA_SOURCE: """
        package shop;

        public class Price {
            static int total(int cents, int units) { return units > 10 ? cents * units * 9 / 10 : cents * units; }
        }
        """,
    JAVA_TESTS: """
        package shop;

        import org.junit.jupiter.api.*;

        class PriceTest {
            @Test void one() { Assertions.assertEquals(5, Price.total(5, 1)); }

            @Test void ten() { Assertions.assertEquals(900, Price.total(100, 10)); }
        }
        """,
}
BUILD_GRADLE = """\
plugins { id 'java' }
repositories { mavenCentral() }
dependencies {
    testImplementation 'org.junit.jupiter:junit-jupiter:5.11.4'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher'
}
test {
    useJUnitPlatform()
    jvmArgs('-XX:TieredStopAtLevel=1')
}
"""
GRADLE = {
    ".gitignore": "build\n.gradle\n",
    "settings.gradle": "rootProject.name = 'shop'\n",
    "build.gradle": BUILD_GRADLE,
    "gradle.properties": "org.gradle.caching=true\norg.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
    JAVA_SOURCE: JAVA[JAVA_SOURCE],
    JAVA_TESTS: JAVA[JAVA_TESTS],
}


def with_go(repo):
    """The scratch HOME would mean a cold cache for the standard library."""
    needs("go")
    cache = subprocess.run(["go", "env", "GOCACHE"], capture_output=True, text=True, check=True).stdout.strip()
    repo.env |= {"GOCACHE": cache, "GOTOOLCHAIN": "local"}
    return _based_on(repo, GO)


def with_rust(repo):
    needs("cargo")
    repo.env["RUSTUP_HOME"] = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
    return _based_on(repo, RUST)


def with_maven(repo):
    needs("mvn", "java")
    repo.write(".mvn/jvm.config", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n")  # a build this short never repays more
    return _based_on(repo, JAVA)


def with_mvnw(repo):
    """The wrapper as Maven's own plugin writes it, with the Maven that it names already downloaded."""

    def build(folder):
        (folder / "pom.xml").write_text(POM)
        goal = "org.apache.maven.plugins:maven-wrapper-plugin:3.3.2:wrapper"
        for command in (["mvn", "-q", goal, "-Dmaven=3.9.9"], ["./mvnw", "--version"]):
            subprocess.run(command, cwd=folder, env={**os.environ, "MAVEN_USER_HOME": f"{folder}/home"}, check=True)

    made = cached("mvnw", "3.9.9", build)
    shutil.copy(made / "mvnw", repo.path)
    shutil.copytree(made / ".mvn", repo.path / ".mvn", dirs_exist_ok=True)
    repo.env["MAVEN_USER_HOME"] = str(made / "home")
    return repo


def _from_conda_forge(package):
    """Without what it depends on, since the machine has its own Java and Rust."""
    needs("micromamba")
    create = ["micromamba", "create", "-qy", "--no-deps", "-c", "conda-forge", package, "-p"]
    folder = cached(package.partition("=")[0], package, lambda at: subprocess.run([*create, at / "it"], check=True))
    return folder / "it/bin"


def with_nextest(repo):
    repo.env["PATH"] += f":{_from_conda_forge('cargo-nextest=0.9.132')}"
    repo.write(".config/nextest.toml", "[profile.default]\n")
    return with_rust(repo)


def with_gradle(repo, *, wrapper=False):
    """The wrapper is Gradle's own, and names a distribution that it has already unpacked in the user's home."""
    needs("java")
    gradle = _from_conda_forge("gradle=9.3.1") / "gradle"

    def build(folder):
        installed = gradle.resolve().parents[1]
        archive = Path(shutil.make_archive(folder / "gradle", "zip", installed.parent, installed.name))
        (folder / "settings.gradle").touch()
        variables = {**os.environ, "GRADLE_USER_HOME": f"{folder}/home"}
        task = ["wrapper", f"--gradle-distribution-url={archive.as_uri()}"]
        for command in ([gradle, "--no-daemon", *task], ["./gradlew", "--version"]):
            subprocess.run(command, cwd=folder, env=variables, check=True)
        archive.unlink()

    if wrapper:
        made = cached("gradlew", str(gradle), build)
        shutil.copy(made / "gradlew", repo.path)
        shutil.copytree(made / "gradle", repo.path / "gradle")
        repo.env["GRADLE_USER_HOME"] = str(made / "home")
    else:
        repo.env["PATH"] = f"{gradle.parent}:{repo.env['PATH']}"
    repo.env["LC_ALL"] = "C.UTF-8"  # or Java could not spell the repository's name
    return _based_on(repo, GRADLE)


def _based_on(repo, files):
    repo.write_all(files)
    repo.mark_base()
    return repo


def fix(repo, source):
    repo.replace(source, "units > 10", "units >= 10")


def outcomes(run):
    return {test["id"]: test["outcome"] for test in run["tests"]}


def hide(repo, name, text):
    """A held-out test, and the arguments for its contract."""
    repo.write(f"../hidden/{name}", text)
    return repo.contract('[tests]\nheld_out = "hidden"\n')
