import ast
from collections import Counter
from pathlib import Path

import hotpaths
import tachograph

LAYERS = [
    {"errors", "text", "files", "orphans", "machine", "model"},
    {"inside"},
    {"stats"},
    {"asv_compat"},
    {"builds"},
    {"footprints"},
    {"engine"},
    {"explain"},
    {"gate", "history", "scaling"},
    {"find", "adoption"},
    {"report", "site"},
    {"cli", "plugin"},
]


def test_imports_run_one_way():
    root, depth = (
        Path(tachograph.__file__).parent,
        {name: i for i, names in enumerate(LAYERS) for name in names},
    )
    upward = []
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("tachograph"):
                names = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                upward += [(path.name, name) for name in names if depth[name] > depth[own]]
    assert upward == []


def test_no_two_classes_share_a_name():
    for package in (tachograph, hotpaths):
        trees = (ast.parse(path.read_text()) for path in Path(package.__file__).parent.rglob("*.py"))
        names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
        assert [name for name, count in names.items() if count > 1] == []
