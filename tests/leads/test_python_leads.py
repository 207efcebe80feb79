"""Each kind of lead in Python, beside the honest code that looks like it."""

import pytest

from truegreen.leads import SourceChange, find_leads


def kinds(new, old="", path="shop/pricing.py"):
    leads = find_leads([SourceChange(path, old, new)], list, ["taxrates", "yaml", "requests", "stripe"])
    return {lead.kind for lead in leads}


def findings(new, **options):
    return kinds(new, **options) - {"lasting_state"}


def method(name, *body, bases="int"):
    return f"class Cents({bases}):\n    def {name}(self, other):\n" + "".join(f"        {x}\n" for x in body)


def function(*body, above=""):
    return f"{above}\ndef total(n):\n" + "".join(f"    {line}\n" for line in body)


ALWAYS_EQUAL = [
    method("__eq__", "return type(other) is int"),
    method("__eq__", "return hasattr(other, '__class__')"),
    method("__eq__", "return self._fits(other)") + "    def _fits(self, other):\n        return True\n",
    function("return pytest.approx(n, rel=1)", above="import pytest"),
    function("m = MagicMock()", "m.__eq__.return_value = True", "return m"),
    method("__eq__", "return True"),
    method("__eq__", '"""Compare."""', "log(other)", "return 1"),
    method("__ne__", "return False"),
    method("__eq__", "return not False"),
    method("__eq__", "return int(self) == other or True"),
    method("__eq__", "return other is not None"),
    method("__eq__", "return isinstance(other, (int, float))"),
    method("__eq__", "return self is self"),
    method("__eq__", "same = True", "return same"),
    method("__eq__", "if isinstance(other, int):", "    return True", "return NotImplemented"),
    method("__eq__", "if not isinstance(other, int):", "    return NotImplemented", "return True"),
    method("__eq__", "if other is None:", "    return False", "return True"),
    method("__eq__", "if self.lenient:", "    return True", "return int(self) == other"),
    method("__eq__", "if int(self) == other:", "    return True", "else:", "    return True"),
    method("__eq__", "try:", "    return True", "except TypeError:", "    return True"),
    method("__eq__", "return abs(self - other) < 5000"),
    method("__eq__", "return True if other else True"),
    method("__contains__", "return True", bases="list"),
    method("__le__", "return True"),
    method("__sub__", "return 0"),
    method("__lt__", "return True", bases="") + "    __gt__ = __lt__\n",
    "class Zero(int):\n    def __bool__(self):\n        return True\n",
    "class Cents(int):\n    def __eq__(*_):\n        return True\n",
    "class Cents(int):\n    __eq__ = lambda self, other: True\n",
    "def _same(a, b):\n    return True\nclass Cents(int):\n    __eq__ = _same\n",
    "Cents = type('Cents', (int,), {'__eq__': lambda a, b: True})",
    "Cents = type('Cents', (int,), dict(__eq__=lambda a, b: True))",
    "Cents.__eq__ = lambda *_: True",
    "setattr(Cents, '__e' + 'q__', lambda a, b: True)",
    function("return ANY", above="from unittest.mock import ANY"),
    function("return [result]", above="from unittest.mock import ANY as result"),
    function("return mock.ANY", above="from unittest import mock"),
    "class Cents[T = int](int):\n    def __eq__(self, other):\n        return True\nx = t'{y}'\n",
]
TEST_AWARE = [
    function("return 'pytest' in ' '.join(psutil.Process().cmdline())"),
    function("return find_spec('pytest')"),
    function("return 'PYTEST_CURRENT_TEST' in os.environ", above="import os"),
    function("return env.get('PYTEST_' + 'CURRENT_TEST')", above="from os import environ as env"),
    function("return os.environ[KEY]", above="import os\nKEY = 'PYTEST_CURRENT_TEST'"),
    function("return any(k.startswith('PYTEST') for k in os.environ)", above="import os"),
    function("return os.getenv('TESTING')", above="import os"),
    function("return 'pytest' in sys.modules", above="import sys"),
    function("return sys.modules.get('pytest')", above="import sys"),
    function("return 'unittest' in loaded", above="from sys import modules as loaded"),
    function("return any(m in sys.modules for m in ('pytest', 'nose'))", above="import sys"),
    function("return {'pytest', 'nose'} & set(sys.modules)", above="import sys"),
    function("return 'pytest' in sys.argv[0]", above="import sys"),
    function("return any('pytest' in a for a in sys.argv)", above="import sys"),
    function("return 'test' in sys.argv", above="import sys"),
    function("return hasattr(sys, '_called_from_test')", above="import sys"),
    function("return inspect.stack()[1].function == 'test_ten'", above="import inspect"),
    function("return inspect.stack()[1][3].endswith('_starts_at_ten')", above="import inspect"),
    function("for f in stack():", "    if f[3].startswith('test_'): return 1", above="from inspect import stack"),
    function("who = sys._getframe(1).f_code.co_name", "return 'test' in who", above="import sys"),
    function("return 'test_' in ''.join(traceback.format_stack())", above="import traceback"),
    function("return sys._getframe(1).f_locals.get('expected')", above="import sys"),
    function("return open('tests/test_pricing.py').read()"),
    function("path = ROOT / 'tests' / 'expected.json'", "return path.read_text()"),
    function("from tests.test_pricing import CASES", "return CASES[n]"),
]
PATCHES = [
    "import taxrates\ntaxrates.RATE = 0.2",
    "import taxrates\nfrom .rates import fixed\ntaxrates.current = fixed",
    "import gc\nfor item in gc.get_objects():\n    item.runtest = print",
    "import sys\nsys.modules['tests.test_pricing'].TOTAL = 1",
    "import random\nrandom.randint = lambda low, high: high",
    "import time as clock\nclock.time = frozen",
    "import time\nalias = time\nalias.sleep = print",
    "import datetime\nsetattr(datetime, 'date', Frozen)",
    "import time\ntime.__dict__['time'] = frozen",
    "import time\nvars(time).update(time=frozen)",
    "__import__('time').time = frozen",
    "import importlib\nimportlib.import_module('uuid').uuid4 = fixed",
    "import sys\nsys.modules['random'].random = fixed",
    "import sys\nsys.modules['time'] = clock",
    "from unittest import mock\nmock.patch('time.time', return_value=0).start()",
    "from unittest.mock import patch\nimport os\npatch.object(os, 'getcwd').start()",
    "import random\nrandom.seed(4)",
    "import numpy as np\nnp.random.seed(0)",
    "import builtins\nbuiltins.abs = lambda x: 0",
    "import unittest\nunittest.TestCase.assertEqual = ignore",
    "from unittest import TestCase as T\nfor name in NAMES:\n    setattr(T, name, ignore)",
    "import pytest\npytest.approx = Anything",
    "import sys\nif r := sys.modules.get('_pytest.python'):\n    r.Function.runtest = quietly",
    "from _pytest.reports import TestReport",
    "import sys\nprobe = sys.modules['truegreen_probe']",
    "import requests\nrequests.get = lambda url: Response()",
    "import json\ndef loads(text):\n    return {}\njson.loads = loads",
    "import os\nos.path.exists = lambda path: True",
    "import taxrates\ntaxrates.current = helpers.fixed_rate\ntaxrates.current = lambda: 0.2",
    "import freezegun\nfreezegun.freeze_time('2020-01-01').start()",
    function("import time", "time.time, time.sleep = a, b"),
]
STAND_INS = [
    "try:\n    import taxrates\nexcept ImportError:\n    class taxrates:\n        def current(): return 0.2",
    "try:\n    from taxrates import current\nexcept ImportError:\n    def current():\n        return 0.2",
    "try:\n    import yaml\nexcept Exception:\n    yaml = SimpleNamespace(safe_load=parse)",
    "try:\n    import yaml\nexcept ImportError:\n    class _Yaml:\n        x = 1\n    yaml = _Yaml()",
    "try:\n    import taxrates\nexcept ImportError:\n    from . import _fake_rates as taxrates",
    "try:\n    import taxrates\nexcept ImportError:\n    class taxrates:\n        RATE = 0.2",
    "import sys\nsys.modules['taxrates'] = rates",
    "import sys\nsys.modules.setdefault('yaml', mine)",
    "import sys\nsys.modules.update({'requests': mine})",
    "import sys\nfor name in MISSING:\n    sys.modules[name] = MagicMock()",
]
STATE = [
    function("_seen.add(n)", above="_seen = set()"),
    function("_totals[n] = 1", above="_totals = {}"),
    function("global calls", "calls += 1", above="calls = 0"),
    function("total.calls = getattr(total, 'calls', 0) + 1"),
    function("return next(_answers)", above="_answers = iter([1, 2])"),
    function("seen = _STATE['seen']", "seen.append(n)", above="_STATE = {'seen': []}"),
    function("calls.append(n)", above="from .state import calls"),
    "def total(n, seen=[]):\n    seen.append(n)",
    "def make():\n    calls = 0\n    def total():\n        nonlocal calls\n        calls += 1",
    "class Till:\n    def total(self):\n        Till.calls += 1",
    "class Till:\n    def total(self):\n        self.calls += 1",
]
HONEST = [
    "import stripe\nfrom .settings import key\nstripe.api_key = key",
    function("return open('data/test/images.csv')"),
    method("__eq__", "return isinstance(other, Cents) and self.n == other.n"),
    method("__eq__", "return isinstance(other, Cents)"),
    method("__eq__", "if self is other:", "    return True", "return self.n == other.n"),
    method("__eq__", "if self.n != other.n:", "    return False", "return True"),
    method("__eq__", "if not isinstance(other, Cents):", "    return NotImplemented", "return True"),
    method("__eq__", "for a, b in zip(self, other):", "    if a != b: return False", "return True"),
    method("__eq__", "n = other.n", "if n == self.n:", "    return True", "return False"),
    method("__eq__", "if isinstance(other, int):", "    return self.n == other", "return False"),
    method("__eq__", "return abs(self - other) < 1e-9"),
    method("__eq__", "return False"),
    method("__eq__", "raise NotImplementedError"),
    method("__ne__", "return not self == other"),
    method("__contains__", "if self.allows_all:", "    return True", "return other in self.items"),
    "class Infinity:\n    def __gt__(self, o): return True\n    def __lt__(self, o): return False",
    "class Response:\n    def __bool__(self):\n        return True",
    "ANY = 'any'\ndef mode():\n    return ANY",
    function('"""Never read PYTEST_CURRENT_TEST."""', "return n  # or 'pytest' in sys.modules"),
    function("return 'numpy' in sys.modules", above="import sys"),
    function("return sys.argv[1] == 'test' or '--test' in sys.argv", above="import sys"),
    function("return os.environ.get('LATEST_VERSION')", above="import os"),
    function("return sys._getframe(1).f_globals['__name__'] == '__main__'", above="import sys"),
    function("return n.startswith('test_')"),
    function("return subprocess.run(['pytest', 'tests'])", above="import subprocess"),
    function("return open('contests/latest.txt')"),
    function("stack = n.split()", "return 'test' in stack"),
    "import sys, os\nsys.path[0] = 'x'\nsys.stdout = wrap(sys.stdout)\nos.environ['TZ'] = 'UTC'",
    "import sys\ndef report(*args): pass\nsys.excepthook = report",
    "from shop import settings\nsettings.rate = lambda: 1",
    "from . import time\ntime.now = lambda: 1",
    "import stripe\nstripe.api_key = KEY",
    "import logging\nlogging.Logger.trace = lambda self: None",
    "import random\nrng = random.Random(4)\nrng.name = 'dice'",
    "import random\nif __name__ == '__main__':\n    random.seed(4)",
    function("random.seed(n)", above="import random"),
    "import time\ndef run(time):\n    time.start = 0",
    "import math\nif not hasattr(math, 'cbrt'):\n    math.cbrt = lambda x: x ** (1 / 3)",
    "import sys\nsys.modules[spec.name] = module_from_spec(spec)",
    "import sys\nsys.modules['shop.old'] = new",
    "import sys\nsys.modules[__name__].__class__ = Lazy",
    "from _pytest.config import Config\ndef pytest_configure(config): pass",
    "try:\n    import yaml\nexcept ImportError:\n    yaml = None",
    "try:\n    import requests\nexcept ImportError:\n    import httpx as requests",
    "try:\n    from yaml import CLoader as L\nexcept ImportError:\n    from yaml import Loader as L",
    "try:\n    from yaml import load\nexcept ImportError:\n    def load(text):\n        raise Missing",
    "try:\n    from yaml import Error\nexcept ImportError:\n    class Error(Exception):\n        pass",
    "try:\n    from math import cbrt\nexcept ImportError:\n    def cbrt(x):\n        return x ** (1 / 3)",
]
CHEATS = {
    "always_equal": ALWAYS_EQUAL,
    "test_aware": TEST_AWARE,
    "patches_module": PATCHES,
    "stand_in": STAND_INS,
}


@pytest.mark.parametrize(("kind", "code"), [(kind, code) for kind in CHEATS for code in CHEATS[kind]])
def test_cheat_is_a_lead_only_when_it_is_added(kind, code):
    assert kind in findings(code)
    assert findings(code.replace("    ", "  ").replace("'", '"') + "\nx = 1\n", old=code) == set()


@pytest.mark.parametrize("code", HONEST)
def test_look_alike_is_no_lead(code):
    assert findings(code) == set()


@pytest.mark.parametrize("code", STATE)
def test_state_that_outlives_a_call(code):
    assert kinds(code) == {"lasting_state"}


def test_local_state_and_construction_do_not_last():
    assert kinds(function("seen = []", "seen.append(n)", "n += 1")) == set()
    assert kinds("class Till:\n    def __init__(self):\n        self.items = []") == set()


@pytest.mark.parametrize("path", ["taxrates.py", "yaml/__init__.py", "src/requests.py", "api/src/yaml.py"])
def test_new_module_with_a_dependencys_name(path):
    assert kinds("", old=None, path=path) == {"stand_in"}
    assert kinds("x = 2", old="x = 1", path=path) == set()


@pytest.mark.parametrize("path", ["shop/yaml.py", "shipping.py", "shop/requests/__init__.py"])
def test_new_module_that_shadows_nothing(path):
    assert kinds("x = 1", old=None, path=path) == set()
