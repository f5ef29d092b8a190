import os
import subprocess

import pytest

from teams_tui.schema.errors import UserError
from teams_tui.workspace.commands.environment import SHIMS
from teams_tui.workspace.sandbox import bubblewrap, choose_sandbox, landlock, sandbox_advice, seatbelt
from teams_tui.workspace.sandbox.policy import policy_for
from tests.support.sandbox import put, sandbox_for


@pytest.mark.skipif(not landlock.works(), reason="needs Landlock")
def test_without_bubblewrap_landlock_is_chosen_and_the_user_is_told_how_to_get_it(monkeypatch):
    monkeypatch.setattr(bubblewrap, "system_program", lambda _: None)
    assert choose_sandbox("auto") == "landlock"
    assert all(step in sandbox_advice("landlock") for step in ("Install the bubblewrap package", "apparmor_parser"))
    with pytest.raises(UserError, match="Install the bubblewrap package"):
        choose_sandbox("bubblewrap")
    monkeypatch.setattr(landlock, "abi", lambda: 0)
    assert choose_sandbox("auto") == "none"


def test_the_seatbelt_profile_puts_each_exception_after_its_rule(tmp_path):
    put(tmp_path, {"home/.ssh/id": ""})
    profile = seatbelt.profile(policy_for(sandbox_for(tmp_path, "seatbelt", write=True)))
    writable = "(allow file-read-data file-read-xattr file-write* network-bind network-outbound"
    in_order = [
        "(deny default)",
        f'(deny file-read-data file-read-xattr file-write* (subpath "{tmp_path}/home/.ssh"))',
        f'{writable} (subpath "{tmp_path}/project"))',
        f'(deny file-read-data file-read-xattr file-write* (subpath "{tmp_path}/state"))',
        f'{writable} (subpath "{tmp_path}/state/temp"))',
        f'(deny file-write* (subpath "{tmp_path}/project/.git"))',
        f'(deny file-write* (subpath "{tmp_path}/project/.teams"))',
    ]
    assert [line for line in profile.splitlines() if line in in_order] == in_order
    assert '"*:*"' not in profile


def test_the_seatbelt_profile_follows_access_and_network_and_quotes_paths(tmp_path):
    profile = seatbelt.profile(policy_for(sandbox_for(tmp_path / 'a"b', "seatbelt", network=True)))
    assert f'(deny file-write* (subpath "{tmp_path}/a\\"b/project"))' in profile
    assert '(remote ip "*:*")' in profile


def test_the_seatbelt_profile_reads_no_file_and_no_sysctl_that_it_does_not_name(tmp_path):
    profile = seatbelt.profile(policy_for(sandbox_for(tmp_path, "seatbelt")))
    assert "(allow file-read*)" not in profile and "(allow sysctl-read\n  (sysctl-name" in profile
    assert "procargs" not in profile and '"kern."' not in profile and profile.count("(") == profile.count(")")


@pytest.mark.parametrize(
    ("options", "start", "is_folder"),
    [([], "tmp.", False), (["-d"], "tmp.", True), (["-t", "my app"], "my app.", False), (["-dt", "app"], "app.", True)],
)
def test_the_mktemp_for_macos_keeps_to_the_private_folder(tmp_path, options, start, is_folder):
    subprocess.run([SHIMS / "macos/mktemp", *options], env={"TMPDIR": f"{tmp_path}{os.sep}"}, check=True)
    (made,) = tmp_path.iterdir()
    assert made.name.startswith(start) and made.is_dir() == is_folder


def test_the_seatbelt_profile_closes_the_servers_that_the_machine_already_runs(tmp_path):
    ports = seatbelt.listening_ports(
        "Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n"
        "tcp4       0      0  127.0.0.1.50211        127.0.0.1.5432         ESTABLISHED\n"
        "tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN\n"
        "tcp46      0      0  *.3000                 *.*                    LISTEN\n"
    )
    lines = seatbelt.profile(policy_for(sandbox_for(tmp_path, "seatbelt")), ports).splitlines()
    assert [line for line in lines if "network-outbound (remote" in line] == [
        '(allow network-outbound (remote ip "localhost:*"))',
        '(deny network-outbound (remote ip "localhost:3000"))',
        '(deny network-outbound (remote ip "localhost:5432"))',
    ]
