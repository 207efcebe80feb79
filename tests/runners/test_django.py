"""Django against a real PostgreSQL."""

import pytest

from kit.postgres import Postgres
from kit.tools import python_with

MODELS, TESTS, MIGRATION = "loans/models.py", "loans/tests.py", "loans/migrations/0001_initial.py"
FILES = {
    ".gitignore": "__pycache__/\n",
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line

        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        import os

        INSTALLED_APPS = ["loans"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {
            "default": {
                "ENGINE": "django.db.backends.postgresql",
                "HOST": os.environ["DATABASE_SOCKET"],
                "PORT": 5432,
                "NAME": "library",
                "USER": "tester",
            }
        }
    """,
    "loans/__init__.py": "",
    "loans/migrations/__init__.py": "",
    "loans/fixtures/loans.json": '[{"model": "loans.loan", "pk": 1, "fields": {"title": "Emma"}}]',
    MODELS: """
        from django.db import models

        class Loan(models.Model):
            title = models.CharField(max_length=10)
    """,
    MIGRATION: """
        from django.db import migrations, models

        class Migration(migrations.Migration):
            fields = [("id", models.AutoField(primary_key=True)), ("title", models.CharField(max_length=10))]
            operations = [migrations.CreateModel("Loan", fields)]
    """,
    TESTS: """
        from django.test import TestCase
        from loans.models import Loan

        class Shelf(TestCase):
            fixtures = ["loans.json"]

            def test_count(self):
                self.assertEqual(Loan.objects.get().title, "Emma")

        class Titles(TestCase):
            def test_long(self):
                Loan.objects.create(title="Sense and Sensibility")
    """,
}


@pytest.fixture(scope="module")
def postgres():
    server = Postgres()
    server.start()
    yield server
    server.remove()


@pytest.fixture
def site(repo, postgres):
    repo.use(python_with("django", "psycopg", "psycopg-binary", "pytest-django"))
    repo.env["DATABASE_SOCKET"] = str(postgres.folder)
    repo.write_all(FILES)
    repo.mark_base()
    for name in postgres.databases():
        postgres.ask(f'drop database "{name}"')
    return repo


def widen(site):
    """In place, so that a kept database would take the migration for applied."""
    for file in (MODELS, MIGRATION):
        site.replace(file, "max_length=10", "max_length=99")


def outcomes(run):
    return {test["id"].rpartition("::")[2]: test["outcome"] for test in run["tests"]}


def test_a_fix_passes_with_no_configuration_until_the_server_stops(site, postgres):
    widen(site)
    report = site.verify()
    assert report.outcome == ("pass",)
    assert (report.run("claim")["command"], report.run("claim")["canary"]) == (
        ["python", "manage.py", "test"],
        "failed",
    )
    postgres.stop()
    try:
        site.write("NOTES.md", "The base is remembered as having run.\n")
        report = site.verify()
    finally:
        postgres.start()
    assert report.outcome == ("error", "environment.incomplete")


@pytest.mark.parametrize(
    "command",
    [
        "python manage.py test --keepdb --parallel 2 --failfast",
        "python -m pytest --ds settings --reuse-db loans/tests.py",
    ],
    ids=["django", "pytest-django"],
)
def test_a_kept_database_is_neither_used_nor_touched_and_none_is_left(site, postgres, command):
    postgres.ask("create database test_library")
    postgres.ask("create table loans_loan (kept int)", "test_library")
    widen(site)
    report = site.verify("--", *command.split())
    assert report.outcome == ("pass",)
    assert outcomes(report.run("claim")) == {"test_count": "passed", "test_long": "passed"}
    assert outcomes(report.run("baseline")) == {"test_count": "passed", "test_long": "failed"}
    assert postgres.databases() == ["test_library"]
    assert postgres.ask("select count(kept) from loans_loan", "test_library") == ["0"]


def test_what_a_dead_run_leaves_is_replaced_by_the_next(site, postgres):
    site.append(MODELS, "\n\nLoan.save = lambda *arguments, **options: __import__('os')._exit(0)\n")
    assert site.verify().outcome == ("fail", "run.unfinished")
    assert postgres.databases() == []  # the base ran after it


def test_an_applications_fixture_is_on_the_test_side_and_hidden_tests_get_a_database(site):
    widen(site)
    site.replace("loans/fixtures/loans.json", '"pk": 1', '"pk": 2')
    site.write("../hidden/test_hidden.py", FILES[TESTS])
    report = site.verify(*site.contract('[tests]\nheld_out = "hidden"\n'))
    suite = report["suites"][0]
    assert report.outcome == ("pass",)
    assert suite["sides"] == {MODELS: "code", MIGRATION: "code", "loans/fixtures/loans.json": "test"}
    assert (suite["held_out"]["targets_passed"], suite["held_out"]["guards_passed"]) == (1, 1)
