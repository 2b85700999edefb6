"""One word, one meaning: a reader who meets a class's name need not ask whose it is."""

import ast
from collections import defaultdict

from tickerbook.settings import PACKAGE


def test_no_class_name_is_defined_twice():
    modules = defaultdict(list)
    for path in PACKAGE.rglob("*.py"):
        for statement in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(statement, ast.ClassDef):
                modules[statement.name].append(str(path.relative_to(PACKAGE)))
    assert len(modules) > 100
    assert {name: paths for name, paths in modules.items() if len(paths) > 1} == {}
