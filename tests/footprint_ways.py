"""Ways to change what a case does, and changes that leave it alone.

A way is a set of files, in which `«old¦new»` marks what differs. A file whose text comes out empty is left
out. The case calls `lib.run()`, and the value that it returns stands for the work that it did.
"""

import re
import textwrap

SUITE = "import lib\n\ndef time_it():\n    return lib.run()\n"


def files_of(way, side):
    """By path from the site-packages folder, except for `suite/`."""
    way = {"lib/__init__.py": way} if isinstance(way, str) else way
    files = {"suite/bench.py": SUITE, **way}
    pick = lambda match: match[side + 1]  # noqa: E731
    texts = {
        re.sub("«(.*?)¦(.*?)»", pick, name): re.sub("«(.*?)¦(.*?)»", pick, textwrap.dedent(text), flags=re.S)
        for name, text in files.items()
    }
    return {name: text for name, text in texts.items() if text}


def two(init, other, **more):
    return {"lib/__init__.py": init, "lib/other.py": other, **{f"lib/{k}.py": v for k, v in more.items()}}


VALUE = "N = «1¦2»"
FUNCTION = "def f(): return «1¦2»"
METADATA = {"lib-«1.0¦2.0».dist-info/METADATA": "Name: lib\nVersion: «1.0¦2.0»\n"}
VERSIONEER = """
import json
version_json = '{"version": "«1¦2»"}'
def get_versions(): return json.loads(version_json)
"""
BY_MODULE = "from . import other\n__version__ = other.get_versions()['version']"
HERE = "import os\nHERE = os.path.dirname(__file__)\n"

AFFECTING = {
    "body": "def run(): return «1¦2»",
    "callee": two("from .other import f\ndef run(): return f()", FUNCTION),
    "nested function": "def run():\n def f(): return «1¦2»\n return f()",
    "type of a constant": "def run(): return «1¦1.0»",
    "constant": "N = «1¦2»\ndef run(): return N",
    "derived constant": "N = «1¦2»\nM = N * 2\nK = [M]\ndef run(): return K",
    "imported constant": two("from .other import N\ndef run(): return N", VALUE),
    "renamed import": two("from .other import N as M\ndef run(): return M", VALUE),
    "star imports": two("from .other import *\ndef run(): return N", "from .last import *", last=VALUE),
    "attribute": two("from . import other\ndef run(): return other.N", VALUE),
    "import in the call": two("def run():\n from .other import N\n return N", VALUE),
    "lazily imported constant": two("lazy from .other import N\ndef run(): return N", VALUE),
    "lazily imported module": two("lazy from . import other\ndef run(): return other.N", VALUE),
    "lazily derived constant": two(
        "lazy from .other import M\ndef run(): return M", "lazy from .last import N\nM = N + 1", last=VALUE
    ),
    "lazy name of another module": two(
        "from . import other\ndef run(): return other.N", "lazy from .last import N", last=VALUE
    ),
    "import made eager": two(
        "L = []\n«lazy ¦»import lib.other\ndef run(): return L", "import lib\nlib.L.append(1)"
    ),
    "from-import made eager": two(
        "L = []\n«lazy ¦»from .other import lib\ndef run(): return L", "import lib\nlib.L.append(1)"
    ),
    "list of lazy modules": two(
        "__lazy_modules__ = [«'lib.other'¦»]\nL = []\nfrom .other import lib\ndef run(): return L",
        "import lib\nlib.L.append(1)",
    ),
    "deferred annotation": "def f(x: N): pass\nN = «1¦2»\ndef run(): return f.__annotations__",
    "deferred annotation of a class": "class A: x: N\nN = «1¦2»\ndef run(): return A.__annotations__",
    "annotations by hand": "def __annotate__(format): return {'x': «1¦2»}\ndef run(): return __annotate__(1)",
    "field's annotation": "import dataclasses, typing\nN = «int¦typing.ClassVar»\n@dataclasses.dataclass\n"
    "class A: n: N = 1\ndef run(): return len(dataclasses.fields(A))",
    "type alias": "type T = N\nN = «1¦2»\ndef run(): return T.__value__",
    "default of a type parameter": "def f[T = N](): pass\nN = «1¦2»\n"
    "def run(): return f.__type_params__[0].__default__",
    "template string": "N = «1¦2»\ndef run(): return t'{N}'.values",
    "a version that is read": two(BY_MODULE + "\ndef run(): return __version__", VERSIONEER),
    "a version passed on": two(
        "from . import other\nL = []\nversion = L.append(other.version)\ndef run(): return L",
        "version = «1¦2»",
    ),
    "a version that chooses": two(
        "from . import other\nL = []\nversion = L.append(1) if other.version == 1 else 0\n"
        "def run(): return L",
        "version = «1¦2»",
    ),
    "a version by a computed name": two(
        "from . import other\nversion = getattr(other, 'ver' + str('sion'))\ndef run(): return version",
        "version = «1¦2»",
    ),
    "computed getattr": two("from . import other\ndef run(): return getattr(other, chr(78))", VALUE),
    "attrgetter": two(
        "import operator\nfrom . import other\nget = operator.attrgetter('N')\ndef run(): return get(other)",
        VALUE,
    ),
    "vars": two("from . import other\ndef run(): return vars(other)[chr(78)]", VALUE),
    "globals": "N = «1¦2»\ndef run(): return globals()[chr(78)]",
    "kept globals": "N = «1¦2»\nG = globals()\ndef run(): return G[chr(78)]",
    "kept vars": "N = «1¦2»\nG = vars()\ndef run(): return G[chr(78)]",
    "function's globals": two(
        "from .other import f\ndef run(): return f.__globals__[chr(78)]", "N = «1¦2»\ndef f(): pass"
    ),
    "eval": "N = «1¦2»\ndef run(): return eval(chr(78))",
    "generated function": "N = «1¦2»\nexec('def run(): return ' + chr(78))",
    "format string": two("from . import other\ndef run(): return '{0.N}'.format(other)", VALUE),
    "hasattr": two("from . import other\ndef run(): return hasattr(other, 'N')", "M = 1\n«¦N = 1»"),
    "module alias": two(
        "import sys\nfrom . import other\nsys.modules['alias'] = other\nfrom alias import N\n"
        "def run(): return N",
        VALUE,
    ),
    "module getattr": two(
        "from . import other\ndef run(): return getattr(other, 'N', 1)",
        "M = 1\n«¦def __getattr__(name): return 2»",
    ),
    "module with its own class": two(
        "from . import other\ndef run(): return other.N",
        "import sys, types\nclass M(types.ModuleType): pass\nsys.modules[__name__].__class__ = M\nN = «1¦2»",
    ),
    "shadowed builtin": "«¦def len(x): return 2»\ndef run(): return len('a')",
    "builtin shadowed by a star": two(
        "from .other import *\ndef run(): return len('a')", "__all__ = [«¦'len'»]\ndef len(x): return 2"
    ),
    "removed __all__": two(
        "from .other import *\ndef run(): return len('a')", "«__all__ = []¦»\ndef len(x): return 2"
    ),
    "other import": "from math import «floor¦ceil» as f\ndef run(): return f(1.5)",
    "order of imports": "«from math import pi as N\nfrom math import e as N¦"
    "from math import e as N\nfrom math import pi as N»\ndef run(): return N",
    "order of definitions": "«def run(): return 1\ndef run(): return 2¦def run(): return 2\n"
    "def run(): return 1»",
    "order of statements": "L = []\n«L.append(1)\nL.append(2)¦L.append(2)\nL.append(1)»\ndef run(): return L",
    "table": "def a(): return 1\ndef b(): return 2\nT = {'k': «a¦b»}\ndef run(): return T['k']()",
    "table filled at import": "T = []\nfor i in range(«1¦2»): T.append(i)\ndef run(): return T",
    "function run at import": "def f(): return «1¦2»\nN = f()\ndef run(): return N",
    "constant read at import": "K = «1¦2»\ndef f(): return K\nN = f()\ndef run(): return N",
    "lambda": "f = lambda: «1¦2»\ndef run(): return f()",
    "constant in a lambda": "N = «1¦2»\nT = [lambda: N]\ndef run(): return T[0]()",
    "default": "def f(n=«1¦2»): return n\ndef run(): return f()",
    "constant as a default": "N = «1¦2»\ndef f(*, n=N): return n\ndef run(): return f()",
    "default that is only read": "def f(n=«1¦2»): pass\ndef run(): return f.__defaults__",
    "annotation": "def f(n: «int¦str»): pass\ndef run(): return f.__annotations__",
    "now a generator": "import inspect\ndef f(): «return¦yield»\nN = inspect.isgeneratorfunction(f)\n"
    "def run(): return N",
    "removed decorator": "import functools\nL = []\n«@functools.lru_cache(None)¦»\ndef f(): L.append(1)\n"
    "def run(): f(); return len(L)",
    "decorator's wrapper": "def d(f):\n def g(): return f() + «1¦2»\n return g\n@d\ndef run(): return 1",
    "decorator's argument": "def d(n): return lambda f: lambda: n\n@d(«1¦2»)\ndef run(): pass",
    "partial": "import functools\nrun = functools.partial(abs, «1¦2»)",
    "added override": "class A:\n def f(s): return 1\nclass B(A):\n «pass¦def f(s): return 2»\n"
    "def run(): return B().f()",
    "removed special method": "class A:\n «def __len__(s): return 0¦pass»\ndef run(): return bool(A())",
    "method added to a base": two(
        "from .other import A\nclass B(A): pass\nb = B()\ndef run(): return bool(b)",
        "class A:\n «pass¦def __len__(s): return 0»",
    ),
    "class attribute": "class A:\n n = «1¦2»\nclass B(A): pass\ndef run(): return B.n",
    "slots": "class A:\n «__slots__ = ()¦pass»\ndef run(): return hasattr(A(), '__dict__')",
    "other base": "class A: n = 1\nclass B: n = 2\nclass C(«A¦B»): pass\ndef run(): return C.n",
    "property": "class A:\n @property\n def n(s): return «1¦2»\ndef run(): return A().n",
    "nested class": "class A:\n class B:\n  def f(s): return «1¦2»\ndef run(): return A.B().f()",
    "private name": "_A__n = «1¦2»\nclass A:\n def f(s): return __n\ndef run(): return A().f()",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass A:\n n: int = «1¦2»\n"
    "def run(): return A().n",
    "enum": "import enum\nclass E(enum.Enum):\n a = 1\n «¦b = 2»\ndef run(): return len(E)",
    "subclass registry": "L = []\nclass A:\n def __init_subclass__(c): L.append(c.n)\nclass B(A): n = «1¦2»\n"
    "def run(): return L",
    "added __init_subclass__": "L = []\nclass A:\n «pass¦def __init_subclass__(c): L.append(1)»\n"
    "class B(A): pass\ndef run(): return L",
    "metaclass": "L = []\nclass M(type):\n def __init__(c, n, b, d): L.append(d.get('n'))\n"
    "class A(metaclass=M): pass\nclass B(A): n = «1¦2»\ndef run(): return L",
    "new subclass": "class A: pass\n«¦class B(A): pass»\ndef run(): return len(A.__subclasses__())",
    "changed subclass": "class A: pass\nclass B(A): n = «1¦2»\ndef run(): return A.__subclasses__()[0].n",
    "descriptor": "L = []\nclass D:\n def __set_name__(s, c, n): L.append(n)\nd = D()\nclass A:\n"
    " «pass¦x = d»\n"
    "def run(): return L",
    "registry": "L = []\ndef add(f): L.append(f)\n«¦@add\ndef hook(): pass»\ndef run(): return len(L)",
    "singledispatch": "import functools\n@functools.singledispatch\ndef f(x): return 1\n"
    "«¦@f.register(int)\ndef _(x): return 2»\ndef run(): return f(0)",
    "patch from another module": two(
        "def run(): return 1\nfrom . import other", "import lib\n«¦lib.run = lambda: 2»"
    ),
    "patch of the standard library": "import math\n«¦math.floor = math.ceil»\n"
    "def run(): return math.floor(1.5)",
    "newly imported patch": two(
        "def run(): return 1\n«¦from . import other»", "import lib\nlib.run = lambda: 2"
    ),
    "patch listed in __all__": {
        **two("N = 1\nfrom .sub import *\ndef run(): return N", "\n"),
        "lib/sub/__init__.py": "__all__ = [«¦'patch'»]",
        "lib/sub/patch.py": "import lib\nlib.N = 2",
    },
    "operator with an effect": "L = []\nclass A:\n def __or__(s, o): L.append(o)\na = A()\n«¦x = a | 1»\n"
    "def run(): return L",
    "swapped code": "def a(): return 1\ndef b(): return «1¦2»\na.__code__ = b.__code__\n"
    "def run(): return a()",
    "interpreter setting": "import gc\n«¦gc.set_threshold(5)»\ndef run(): return gc.get_threshold()",
    "environment variable": "import os\nos.environ['N'] = '«1¦2»'\ndef run(): return os.environ['N']",
    "optional import": two(
        "try:\n from .other import N\nexcept ImportError:\n N = 2\ndef run(): return N", "«N = 1¦»"
    ),
    "added optional module": two(
        "import importlib.util\nN = bool(importlib.util.find_spec('lib.oth' + 'er'))\ndef run(): return N",
        "«¦N = 1»",
    ),
    "optional name": two(
        "L = []\ntry:\n from .other import N\nexcept ImportError:\n L.append(1)\ndef run(): return L",
        "M = 1\n«N = 1¦»",
    ),
    "package that hides a module": {
        **two("from .other import N\ndef run(): return N", "N = 1"),
        "lib/other/__init__.py": "«¦N = 2»",
    },
    "module that hides a dependency": {
        "lib/__init__.py": "import sys\nsys.path.sort(key=lambda p: 'site-packages' not in p)\n"
        "import colorsys\n"
        "def run(): return colorsys.ONE_THIRD",
        "colorsys.py": "«¦ONE_THIRD = 2»",
    },
    "plugin folder": two(
        "import pkgutil\nN = len(list(pkgutil.iter_modules(__path__)))\ndef run(): return N", "«¦N = 1»"
    ),
    "file run by path": two(
        HERE + "import runpy\nD = runpy.run_path(HERE + '/other.py')\nrun = D['f']", FUNCTION
    ),
    "source read as text": two(HERE + "def run(): return open(HERE + '/other.py').read()", "# «a¦b»"),
    "getsource": "import inspect\ndef f(): pass  # «a¦b»\ndef run(): return inspect.getsource(f)",
    "data file": {
        "lib/__init__.py": HERE + "N = open(HERE + '/n').read()\ndef run(): return N",
        "lib/n": "«1¦2»",
    },
    "package data": {
        "lib/__init__.py": "import pkgutil\ndef run(): return pkgutil.get_data('lib', 'n')",
        "lib/n": "«1¦2»",
    },
    "file that only exists": {
        "lib/__init__.py": HERE + "def run(): return os.path.exists(HERE + '/' + chr(110))",
        "lib/n": "«¦1»",
    },
    "size of a file": {
        "lib/__init__.py": HERE + "def run(): return os.path.getsize(HERE + '/n')",
        "lib/n": "«1¦22»",
    },
    "size of a module": two(HERE + "def run(): return os.stat(HERE + '/other.py').st_size", "# «a¦bb»"),
    "docstring": "def f(): '«a¦b»'\ndef run(): return f.__doc__",
    "module's docstring": "'«a¦b»'\nN = __doc__\ndef run(): return N",
    "copied docstring": "def d(f):\n f.text = f.__doc__\n return f\n@d\ndef f(): '«a¦b»'\n"
    "def run(): return f.text",
    "docstring read by a helper": "def parse_doc(f): return f.__doc__.split()\ndef f(): '«a¦b»'\n"
    "N = parse_doc(f)\ndef run(): return N",
    "docstring read by a library": "import pydoc\ndef f(): '«a¦b»'\ndef run(): return pydoc.render_doc(f)",
    "version that is read": "__version__ = '«1¦2»'\ndef run(): return __version__",
    "version that decides": "__version__ = '«1¦2»'\nif __version__ > '1': N = 2\nelse: N = 1\n"
    "def run(): return N",
    "version from metadata": {
        "lib/__init__.py": "from importlib.metadata import version\n__version__ = version('lib')\n"
        "def run(): return __version__",
        **METADATA,
    },
    "metadata in the call": {
        "lib/__init__.py": "from importlib.metadata import version\ndef run(): return version('lib')",
        **METADATA,
    },
    "path file": {
        "lib/__init__.py": "import sys\ndef run(): return sys.n",
        "a.pth": "import sys; sys.n = «1¦2»",
    },
    "code read and never run": "def f(): return «1¦2»\ndef run(): return f.__code__.co_consts",
    "thread": "from concurrent.futures import ThreadPoolExecutor\ndef f(): return «1¦2»\n"
    "def run():\n with ThreadPoolExecutor() as p: return p.submit(f).result()",
    "bare thread": "import _thread, queue\nq = queue.Queue()\ndef f(): q.put(«1¦2»)\n"
    "def run():\n _thread.start_new_thread(f, ())\n return q.get()",
    "coroutine": "async def f(): return «1¦2»\ndef run():\n try: f().send(None)\n"
    " except StopIteration as e: return e.value",
    "finaliser": "L = []\nclass A:\n def __del__(s): L.append(«1¦2»)\ndef run():\n A()\n return L",
    "subprocess": two(
        HERE + "import subprocess, sys\n"
        "def run(): return subprocess.check_output([sys.executable, '-S', HERE + '/other.py'])",
        "print(«1¦2»)",
    ),
    "fork": "import os\ndef f(): return «1¦2»\ndef run():\n pid = os.fork()\n if not pid: os._exit(f())\n"
    " return os.waitpid(pid, 0)[1]",
    "process started by native code": two(
        HERE + "import ctypes\ndef run(): return ctypes.CDLL(None).system(f'sh {HERE}/oth*.py'.encode())",
        "exit «1¦2»",
    ),
    "tracer of its own": "import sys\ndef f(): return «1¦2»\ndef run():\n sys.settrace(None)\n return f()",
    "second call": "L = []\ndef f(): return «1¦2»\ndef run():\n if L: return f()\n L.extend('a')",
    "every hundredth call": {
        "lib/__init__.py": "n = 0\ndef g(): return «1¦2»\ndef f(): return g()\n"
        "def run():\n global n\n n += 1\n if n % 100 == 0: return f()",
        "suite/bench.py": SUITE + "more_calls = 100",
    },
    "rare hook": {
        "lib/__init__.py": "import itertools\nn = itertools.count(1)\nH = []\ndef add(f): H.append(f)\n"
        "@add\ndef f(): return «1¦2»\ndef run():\n if next(n) % 100 == 0: return H[0]()",
        "suite/bench.py": SUITE + "more_calls = 100",
    },
    "by chance": {
        "lib/__init__.py": "import random\nrandom.seed(0)\nN = «1¦2»\ndef f(): return N\n"
        "def rare(): return random.random() < 0.05\ndef run():\n if rare(): return f()",
        "suite/bench.py": SUITE + "more_calls = 100",
    },
    **{
        f"a rare import, {how}": {
            **two(
                f"import importlib\nn = 0\n{top}\n"
                f"def run():\n global n\n n += 1\n if n % 100 == 0:\n  {call}",
                FUNCTION,
                relay="from .other import f",
            ),
            "suite/bench.py": SUITE + "more_calls = 100",
        }
        for how, top, call in [
            ("direct", "", "from .other import f; return f()"),
            ("through another module", "", "from .relay import f; return f()"),
            ("lazy", "lazy from .other import f", "return f()"),
            ("by a string", "", "return importlib.import_module('lib.other').f()"),
        ]
    },
    "a rare import from a subpackage": {
        "lib/__init__.py": "n = 0\ndef run():\n global n\n n += 1\n if n % 100 == 0:\n"
        "  from .sub.result import f; return f()",
        "lib/sub/__init__.py": "",
        "lib/sub/result.py": FUNCTION,
        "suite/bench.py": SUITE + "more_calls = 100",
    },
    "by a kept generator": {
        "lib/__init__.py": "import random\nR = random.Random(0)\ndef f(): return «1¦2»\n"
        "def run():\n if R.random() < 0.05: return f()",
        "suite/bench.py": SUITE + "more_calls = 100",
    },
    "set-up": {
        "lib/__init__.py": FUNCTION,
        "suite/bench.py": "import lib\nL = []\ndef setup(): L.append(lib.f())\ndef time_it(): return L",
    },
    "benchmark": {"suite/bench.py": "def time_it(): return «1¦2»"},
    "benchmark's helper": {
        "suite/bench.py": "from helper import N\ndef time_it(): return N",
        "suite/helper.py": VALUE,
    },
}

RUN = "\ndef run(): return 1"

HARMLESS = {
    "nothing": RUN,
    "comment": "def run(): return 1  # «a¦b»",
    "moved lines": "«¦\n\n»def run():«¦\n\n»\n return «1¦(1)»",
    "swapped functions": "«def f(): return 1\nN = 1\ndef run(): return f()¦def run(): return f()\nN = 1\n"
    "def f(): return 1»",
    "docstrings": "'«a¦b»'\nclass A:\n '«a¦b»'\n def f(s):\n  «¦'b'»\n  return 1\ndef run(): return A().f()",
    "docstring under a decorator": "import functools\ndef d(f):\n @functools.wraps(f)\n def g(): return f()\n"
    " g.__doc__ = f.__doc__ + '.'\n return g\n@d\ndef run():\n '«a¦b»'\n return 1",
    "version": two("from .other import version as __version__" + RUN, "__version__ = version = '«1¦2»'"),
    "versioneer": two(
        "from .other import get_versions\n__version__ = get_versions()['version']\ndel get_versions" + RUN,
        VERSIONEER,
    ),
    "versioneer, through its module": two(BY_MODULE + RUN, VERSIONEER),
    "version from metadata": {
        "lib/__init__.py": "from importlib import metadata\ntry: __version__ = metadata.version('lib')\n"
        "except metadata.PackageNotFoundError: __version__ = None" + RUN,
        **METADATA,
    },
    "another function": FUNCTION + RUN,
    "another function's signature": "def f(«¦n: int = 1»): pass" + RUN,
    "another decorated function": "import functools\n@functools.lru_cache(None)\n" + FUNCTION + RUN,
    "an inspected function": "import inspect\n" + FUNCTION + "\nS = inspect.signature(f)" + RUN,
    "another method": "class A:\n def f(s): return «1¦2»\n def g(s): return 1\ndef run(): return A().g()",
    "another class": "class A: pass\nclass B(A):\n «pass¦def f(s): pass»\n«¦class E(Exception): pass»\n"
    "def run(): return bool(A())",
    "another branch": FUNCTION + "\ndef run(slow=False): return f() if slow else 1",
    "a module that nothing loaded names": two(
        "import time\nclass A:\n def f(self): pass\ndef run():\n time.time()\n A().f()",
        "class B:\n def f(self): return «1¦2»",
    ),
    "a module whose name another package has too": {
        **two(
            "import time, dep\nclass A:\n def f(self): pass\ndef run():\n time.time()\n A().f()",
            "class B:\n def f(self): return «1¦2»",
        ),
        "dep/__init__.py": "def g(): from . import other",
    },
    "a module with a common name, in a subpackage that nothing names": {
        "lib/__init__.py": "import time\nclass A:\n result = 1\n def f(self): pass\n"
        "def run():\n time.time()\n A().f()\n return A.result",
        "lib/sub/__init__.py": "",
        "lib/sub/result.py": "class B:\n def f(self): return «1¦2»",
    },
    "beside an overload": "import typing\n@typing.overload\ndef run(x): ...\ndef run(): pass\n" + FUNCTION,
    "a branch that a seeded generator never takes": "import random\n" + FUNCTION + "\n"
    "def run(seed=0):\n if random.Random(seed).random() < 0.05: return f()",
    "another constant": two("from .other import *\ndef run(): return M", "M = 1\nN = «1¦2»\nK = [N]"),
    "a constant of the same name": two("from . import other\nN = 1\ndef run(): return N", VALUE),
    "a new function": two(
        "from .other import *" + RUN, "__all__ = ['f'«¦, 'g'»]\ndef f(): pass\n«¦def g(): pass»"
    ),
    "a new import": two(
        "«¦import itertools\n»from .other import f«¦, g»" + RUN, "def f(): pass\ndef g(): pass"
    ),
    "a module that is not imported": two(RUN, "print(«1¦2»)"),
    "a new module": two(RUN, "«¦N = 1»"),
    "a data file out of reach": {"lib/__init__.py": RUN, "lib/n": "«1¦2»"},
    "the script part": RUN + "\nif __name__ == '__main__': print(«1¦2»)",
    "beside a dataclass": "import dataclasses\n@dataclasses.dataclass\nclass A:\n n: int = 1\nN = «1¦2»\n"
    "def run(): return A().n",
    "beside a thread": "import threading\n" + FUNCTION + "\ndef run(): threading.Thread(target=int).start()",
    "the checkout": {"lib/__init__.py": RUN, "../../../project/README.md": "«a¦b»"},
}
