import re

import pytest

from tachograph.gate.modules import needed


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("Sorting", ["light"]),
        (r"time_sort\(10\)", ["heavy", "light"]),  # Child may inherit it
        (r"^light\.", ["light"]),
        ("time_train", ["heavy"]),
        ("Child.time_sort", ["heavy"]),
        ("train", ["heavy", "light"]),  # a parameter there
        ("float32", ["", "heavy", "light"]),
    ],
)
def test_only_modules_that_can_match_are_needed(tmp_path, pattern, expected):
    suite = tmp_path / "suite"
    suite.mkdir()
    (suite / "__init__.py").touch()
    light = "class Sorting:\n    params = [10]\n    def time_sort(self, n): pass\n    mode = 'training'"
    (suite / "light.py").write_text(light)
    (suite / "heavy.py").write_text(
        "from . import light\ndef time_train(): pass\nclass Child(light.Base): pass"
    )
    assert [module.partition(".")[2] for module in needed(suite, [re.compile(pattern)])] == expected
