"""The Python code of a checkout that an environment outside it may have installed in editable mode."""

from collections.abc import Collection
from pathlib import Path, PurePosixPath

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")


def importable(project: Path, tracked: Collection[str]) -> list[Path]:
    """The packages and modules beside a manifest, or in `src` or `lib` there, and the modules' compiled forms."""
    homes = {PurePosixPath(name).parent for name in tracked if name.rpartition("/")[2] in _MANIFESTS}
    homes |= {home / inner for home in homes for inner in ("src", "lib")}
    found: set[PurePosixPath] = set()
    for file in (PurePosixPath(name) for name in tracked if name.endswith(".py")):
        if file.parent in homes:
            found |= {file, file.with_name("__pycache__")}
        elif file.name == "__init__.py" and file.parent.parent in homes:
            found.add(file.parent)
    outermost = (project / path for path in found if found.isdisjoint(path.parents))
    return sorted(path for path in outermost if path.exists() and path.resolve() == path)
