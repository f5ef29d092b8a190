"""Loads the providers' SDK types when they are named, and not all at once.

Each SDK has thousands of generated classes, for every API that its maker sells, and a package's `__init__` imports all
below it. A model request needs a small part of them.
"""

import ast
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

_GENERATED = re.compile(r"(openai\.types|anthropic\.types|anthropic\.resources)(\..*)?")


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if not _GENERATED.fullmatch(name):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.submodule_search_locations and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if (exports := _exports(self.get_data(self.path))) is None:
            super().exec_module(module)
            return

        def load(name: str) -> object:
            if name in exports:
                source, original = exports[name]
                value = getattr(import_module(source, self.name), original)
            elif not name.startswith("__") and find_spec(f"{self.name}.{name}"):
                value = import_module(f"{self.name}.{name}")
            else:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            setattr(module, name, value)
            return value

        vars(module).update(__getattr__=load, __all__=list(exports))


def _exports(source: bytes) -> dict[str, tuple[str, str]] | None:
    """Where each name comes from, unless the file does more than pass names on."""
    exports: dict[str, tuple[str, str]] = {}
    for statement in ast.parse(source).body:
        match statement:
            case ast.ImportFrom(module="__future__") | ast.Assign(targets=[ast.Name(id="__all__")]):
                pass
            case ast.ImportFrom(module=str(module), level=level, names=names) if names[0].name != "*":
                exports |= {each.asname or each.name: ("." * level + module, each.name) for each in names}
            case _:
                return None
    return exports
