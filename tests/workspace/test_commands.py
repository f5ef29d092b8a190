import tracemalloc
from pathlib import Path

import pytest

from teams_tui.schema.limits import TOOL_RESULT_BYTES
from teams_tui.schema.sandbox_spec import SandboxSpec
from teams_tui.schema.truncation import size
from teams_tui.workspace.commands.output import Output
from teams_tui.workspace.processes import end_tree
from teams_tui.workspace.secrets import MASK
from tests.support.sandbox import BACKENDS, put, sandbox_for, sh, until

pytestmark = pytest.mark.anyio
KEY = "QZJ-QZJ-0123-QZJ-QZJ"


@pytest.mark.parametrize("backend", BACKENDS)
async def test_gives_the_exit_code_and_both_streams_in_order(tmp_path, backend):
    result = await sh("cat README.md; echo b >/dev/stderr; echo c; exit 3", sandbox_for(tmp_path, backend))
    assert (result.exit_code, result.output, result.timed_out) == (3, "hello\nb\nc\n", False)


@pytest.mark.parametrize("backend", BACKENDS)
async def test_a_command_that_wants_input_or_a_terminal_gets_neither(tmp_path, backend):
    result = await sh("cat; git log --format=%s; read -r answer </dev/tty", sandbox_for(tmp_path, backend))
    assert result.exit_code == 1
    assert result.output.startswith("First\n")


@pytest.mark.parametrize("backend", BACKENDS)
async def test_a_background_process_neither_holds_up_the_result_nor_dies_of_printing(tmp_path, backend):
    spec = sandbox_for(tmp_path, backend, write=True)
    result = await sh("(until [ -e go ]; do sleep 0.02; done; seq 100000 && touch done) & echo started", spec)
    assert result.output == "started\n"
    put(spec.cwd, {"go": ""})
    await until(Path(spec.cwd, "done").exists)
    await end_tree(spec.tree)


@pytest.mark.parametrize("flood", ["head -c 30000000 /dev/zero | tr '\\0' x", "head -c 3000000 /dev/urandom"])
async def test_a_flood_keeps_its_start_and_end_in_bounded_memory(tmp_path, flood):
    spec = sandbox_for(tmp_path)
    await sh("true", spec)
    tracemalloc.start()
    result = await sh(f"echo first; {flood}; echo last", spec)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.output.startswith("first\n") and result.output.endswith("last\n") and "[cut" in result.output
    assert size(result.output) <= TOOL_RESULT_BYTES
    assert peak < 2_000_000


async def test_endless_output_ends_at_the_timeout(tmp_path):
    result = await sh("yes", sandbox_for(tmp_path), timeout=0.2, limit=500)
    assert result.timed_out and result.exit_code != 0 and size(result.output) <= 500


@pytest.mark.parametrize("repeats", [1, 20, 21, 400])
def test_no_part_of_a_secret_survives_the_cut(repeats):
    for padding in range(len(KEY) + 1):
        output = Output(400, {KEY})
        for byte in ("." * padding + KEY * repeats + "." * padding).encode():
            output.add(bytes([byte]))
        assert MASK in output.text(400)
        assert not set("QZJ") & set(output.text(400))


@pytest.mark.parametrize(("command", "cause"), [("echo \0", "NUL"), (": " + "x" * 200_000, "128 KiB")], ids=[0, 1])
async def test_a_command_that_cannot_start_says_why(tmp_path, command, cause):
    result = await sh(command, sandbox_for(tmp_path))
    assert result.exit_code == 126 and cause in result.output


async def test_the_password_in_an_allowed_address_is_masked(tmp_path):
    spec = sandbox_for(tmp_path, environment={"PIP_INDEX_URL": f"https://me:{KEY}@example.invalid"})
    assert (await sh("echo $PIP_INDEX_URL", spec)).output == f"https://me:{MASK}@example.invalid\n"


def test_a_sandbox_spec_survives_json_and_does_not_print_its_secrets(tmp_path):
    spec = sandbox_for(tmp_path, secrets={KEY})
    assert SandboxSpec.model_validate_json(spec.model_dump_json()) == spec
    assert KEY not in repr(spec)


def test_the_last_lines_are_whole_and_masked_and_a_progress_bar_shows_as_it_stands():
    output = Output(1000, {"s3cr3t-token"})
    output.add(b"key s3cr3t-token\r\n10%\r55%\rhalf of s3cr3t")
    assert output.last_lines() == "key [secret masked]\n55%"
