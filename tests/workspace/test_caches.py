"""Commands start from what the user has downloaded, and can change none of it."""

import shutil

import pytest

from tests.support.sandbox import SANDBOXES, put, sandbox_for, sh

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("backend", SANDBOXES)]
CRATE = "registry/cache/index/left-1.0.crate"


async def test_the_users_downloads_are_there_and_stay_as_they_were(tmp_path, backend):
    put(tmp_path / "home/.cargo", {CRATE: "crate", "credentials.toml": "made-up-key"})
    spec = sandbox_for(tmp_path, backend, {"Cargo.toml": ""}, write=True)
    spec.environment.pop("CARGO_HOME", None)
    assert (await sh(f"cd $CARGO_HOME; cat {CRATE}; echo new > {CRATE}2", spec)).output == "crate"
    result = await sh(f"cd $CARGO_HOME; echo x > {CRATE}; rm {CRATE}; cat credentials.toml {CRATE}2", spec)
    assert result.output.endswith("new\n") and "made-up-key" not in result.output
    assert [file.read_text() for file in (tmp_path / "home/.cargo/registry").rglob("*.crate*")] == ["crate"]


async def test_a_link_left_in_the_cache_does_not_lead_our_writes_out_of_it(tmp_path, backend):
    put(tmp_path / "home/.cargo", {CRATE: "crate"})
    (elsewhere := tmp_path / "elsewhere").mkdir()
    spec = sandbox_for(tmp_path, backend, write=True)
    spec.environment.pop("CARGO_HOME", None)
    assert (await sh(f"mkdir -p $CARGO_HOME; ln -s {elsewhere} $CARGO_HOME/registry", spec)).exit_code == 0
    await sh("echo cargo", spec)
    assert not any(elsewhere.iterdir())


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_to_yarn_the_users_npmrc_is_absent_or_readable(tmp_path, backend):
    put(tmp_path, {"home/.npmrc": "_authToken=made-up-key"})
    yarn = (
        "const fs = require('fs'), rc = process.env.HOME + '/.npmrc'; fs.exists(rc, (is) => is && fs.readFileSync(rc))"
    )
    assert (await sh("node yarn.js", sandbox_for(tmp_path, backend, {"yarn.js": yarn}))).exit_code == 0
