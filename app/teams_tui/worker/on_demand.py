"""Loads the parts of a provider's SDK when they are named, and not all at once.

Each SDK has thousands of generated classes, for every API that its maker sells, and a few modules that gather them.
A model request needs a small part. So in those modules a relative import is put off until one of its names is used.
"""

import ast
import builtins
import re
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from types import ModuleType

_GATHERING_PACKAGES = re.compile(r"(openai\.types|anthropic\.types|anthropic\.resources)(\..*)?")
_GATHERING_MODULES = ("anthropic.resources.beta.beta", "anthropic.resources.beta.bedrock.bedrock")


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if not _GATHERING_PACKAGES.fullmatch(name) or not (spec := PathFinder.find_spec(name, path)):
            return None
        gathers = spec.submodule_search_locations or name in _GATHERING_MODULES
        if gathers and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        tree, names = ast.parse(self.get_data(self.path)), _PutOff(module)
        tree.body = [statement for statement in tree.body if not names.take(statement)]
        vars(module).update(__builtins__=names, __getattr__=names.attribute, __all__=list(names.sources))
        exec(compile(tree, self.path, "exec"), vars(module))


class _PutOff(dict[str, object]):
    """Stands as a module's builtins, which is where its own code looks for a name that it lacks."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__(vars(builtins))
        self._module = module
        self.sources: dict[str, tuple[str, str]] = {}

    def take(self, statement: ast.stmt) -> bool:
        match statement:
            case ast.ImportFrom(module=str(source), level=level, names=names) if level and names[0].name != "*":
                for each in names:
                    self.sources[name := each.asname or each.name] = ("." * level + source, each.name)
                    self.pop(name, None)  # An SDK has its own PermissionError.
                return True
        return False

    def __missing__(self, name: str) -> object:
        source, original = self.sources[name]
        value = vars(self._module)[name] = getattr(import_module(source, self._module.__package__), original)
        return value

    def attribute(self, name: str) -> object:
        """For code outside the module. The imports would also have made a package's modules its attributes."""
        if name in self.sources:
            return self[name]
        below = f"{self._module.__name__}.{name}"
        if "__path__" in vars(self._module) and find_spec(below):
            return import_module(below)
        raise AttributeError(f"module {self._module.__name__!r} has no attribute {name!r}")
