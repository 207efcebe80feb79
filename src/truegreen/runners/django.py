"""Django's own runner, `manage.py test`. A Django project that is set up for pytest is pytest's."""

import re
from collections.abc import Iterator

from truegreen.records import paths
from truegreen.records.patterns import lazy_pattern
from truegreen.records.sides import Use
from truegreen.runners.protocol import Project
from truegreen.runners.pytest import is_configured
from truegreen.runners.python.sides import PythonSurvey
from truegreen.runners.survey import Survey
from truegreen.runners.unittest import Unittest

_CALL = lazy_pattern(r"""(manage\.py|django-admin|-m\s*django)["', ]+test\b|\bget_runner\b|\bDiscoverRunner\b""")
_PYTEST_DJANGO = lazy_pattern(r"DJANGO_SETTINGS_MODULE|pytest[-_]django|--ds\b")


class Django(Unittest):
    name = "django"
    needs = "django"

    def detect(self, project: Project) -> tuple[str, ...] | None:
        if "django" not in project.text("manage.py").lower() or project.has("conftest.py"):
            return None
        is_pytests = is_configured(project) and any(
            _PYTEST_DJANGO.search(project.text(name)) for name in self.manifests
        )
        return ("python", "manage.py", "test") if not is_pytests and self._tests(project) else None

    def is_called_by(self, script: str) -> bool:
        return bool(_CALL.search(script))

    def survey(self) -> type[Survey]:
        return _DjangoSurvey


class _DjangoSurvey(PythonSurvey):
    def importers(self, path: str) -> Iterator[Use]:
        """A test case names its fixtures, with or without their suffix."""
        yield from super().importers(path)
        if "/fixtures/" in f"/{path}" and not path.endswith(".py"):
            stem = paths.name(path).partition(".")[0]
            declared = re.compile(rf"""\bfixtures\s*\+?=\s*[\[(][^\])=]*["'/]{re.escape(stem)}["'.]""")
            users = self.tree.mentioning(stem, "*.py")
            yield from (Use(user, "name") for user in users if declared.search(self.tree.text(user)))


RUNNER = Django()
