import pytest

from teams_tui.schema.base import UserError
from teams_tui.workspace.sandbox import bubblewrap, choose_sandbox, landlock, sandbox_advice, seatbelt
from teams_tui.workspace.sandbox.policy import policy_for
from tests.support.confinement import confine, put


@pytest.mark.skipif(not landlock.works(), reason="needs Landlock")
def test_without_bubblewrap_landlock_is_chosen_and_the_user_is_told_how_to_get_it(monkeypatch):
    monkeypatch.setattr("shutil.which", lambda *_, **__: None)
    monkeypatch.setattr(bubblewrap, "_program", bubblewrap._program.__wrapped__)
    assert choose_sandbox("auto") == "landlock"
    assert "Install the bubblewrap package" in sandbox_advice("landlock")
    with pytest.raises(UserError, match="Install the bubblewrap package"):
        choose_sandbox("bubblewrap")
    monkeypatch.setattr(landlock, "abi", lambda: 0)
    assert choose_sandbox("auto") == "none"


def test_the_seatbelt_profile_puts_each_exception_after_its_rule(tmp_path):
    put(tmp_path, {"home/.ssh/id": ""})
    profile = seatbelt.profile(policy_for(confine(tmp_path, "seatbelt", write=True)))
    writable = "(allow file-read-data file-write* network-bind network-outbound"
    in_order = [
        "(deny default)",
        f'(deny file-read-data file-write* (subpath "{tmp_path}/home/.ssh"))',
        f'{writable} (subpath "{tmp_path}/project"))',
        f'(deny file-read-data file-write* (subpath "{tmp_path}/state"))',
        f'{writable} (subpath "{tmp_path}/state/temp"))',
        f'(deny file-write* (subpath "{tmp_path}/project/.git"))',
        f'(deny file-write* (subpath "{tmp_path}/project/.teams"))',
    ]
    assert [line for line in profile.splitlines() if line in in_order] == in_order
    assert '"*:*"' not in profile


def test_the_seatbelt_profile_follows_access_and_network_and_quotes_paths(tmp_path):
    profile = seatbelt.profile(policy_for(confine(tmp_path / 'a"b', "seatbelt", network=True)))
    assert f'(deny file-write* (subpath "{tmp_path}/a\\"b/project"))' in profile
    assert '(remote ip "*:*")' in profile
