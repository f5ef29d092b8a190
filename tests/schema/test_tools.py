import json

import pytest

from teams_tui.schema.errors import UserError
from teams_tui.schema.tools.leader import LEADER_TOOLS, PromptMember


def test_length_limits_are_enforced_but_kept_out_of_the_schemas_that_servers_turn_into_grammars():
    schemas = json.dumps([tool.spec().parameters for tool in LEADER_TOOLS.values()])
    assert "maxLength" not in schemas and "maxItems" not in schemas
    with pytest.raises(UserError, match="8000"):
        PromptMember.parse(json.dumps({"runId": "team_1", "memberId": "ada", "message": "x" * 8001}))
