"""A project's defaults for its runs."""

import json
import os
from pathlib import Path

from teams_tui.config.document import parse_yaml, read_text
from teams_tui.config.findings import Findings
from teams_tui.schema.base import UserError
from teams_tui.schema.limits import MB
from teams_tui.schema.settings import ProjectDefaults

PROJECT_FILE = ".teams/project.yaml"


def load_defaults(project: Path) -> ProjectDefaults:
    """Raises `PlanError` with every problem in the file."""
    path = project / PROJECT_FILE
    if not os.path.lexists(path):
        if os.path.lexists(misnamed := path.with_suffix(".yml")):
            raise UserError(f"Rename {misnamed} to {path.name}, the only file of defaults that is read.")
        return ProjectDefaults()
    document = parse_yaml(read_text(path, MB), str(path))
    findings = Findings(document)
    defaults = findings.read(ProjectDefaults, {} if document.data is None else document.data, (), {})
    findings.raise_any()
    return defaults


def described(defaults: ProjectDefaults) -> str:
    """All that it sets, as the user is asked about it."""
    given = defaults.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return "; ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
