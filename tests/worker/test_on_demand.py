import json
import subprocess
import sys

import pytest

# Prints how many of the SDK's modules one import loads, and where each name of the packages that are asked for is from.
SURVEY = """
import importlib, json, sys, types
from teams_tui.worker import on_demand
sdk, names = sys.argv[1], json.load(sys.stdin)
if names:
    on_demand.install()
importlib.import_module(f"pydantic_ai.models.{sdk}")
loaded = [name for name in sys.modules if name.startswith((f"{sdk}.types", f"{sdk}.resources"))]
names = names or {
    package: [name for name in vars(sys.modules[package]) if name[0] != "_" and name != "annotations"]
    for package in loaded if hasattr(sys.modules[package], "__path__") or package.endswith(".beta.beta")
}
def origin(package, name):
    found = getattr(importlib.import_module(package), name)
    return repr(found) if isinstance(found, type | types.ModuleType) else type(found).__name__
origins = {package: {name: origin(package, name) for name in reversed(list(own))} for package, own in names.items()}
print(json.dumps([len(loaded), origins]))
"""


def survey(sdk, names):
    ran = subprocess.run([sys.executable, "-c", SURVEY, sdk], input=json.dumps(names), capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_an_sdk_loads_less_and_every_name_in_it_is_what_it_was(sdk):
    usually, origins = survey(sdk, None)
    loaded, lazy_origins = survey(sdk, origins)
    assert lazy_origins == origins and len(origins[f"{sdk}.types"]) > 100
    assert loaded < usually
