"""A project's defaults for its runs."""

import json
from pathlib import Path

from teams_tui.config.parsing.document import optional_yaml
from teams_tui.config.parsing.findings import Findings
from teams_tui.schema.settings import ProjectDefaults

PROJECT_FILE = ".teams/project.yaml"


def load_defaults(project: Path) -> ProjectDefaults:
    """Raises `PlanError` with every problem in the file."""
    if not (document := optional_yaml(project / PROJECT_FILE, "file of defaults")):
        return ProjectDefaults()
    findings = Findings(document)
    defaults = findings.read(ProjectDefaults, {} if document.data is None else document.data, (), {})
    findings.raise_any()
    return defaults


def described(defaults: ProjectDefaults) -> str:
    """All that it sets, as the user is asked about it."""
    given = defaults.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    return "; ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in given.items())
