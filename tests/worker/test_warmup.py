import subprocess
import sys

import pytest

KINDS = [
    "openai-chat m",
    "openai-responses gpt-5",
    "anthropic claude-sonnet-4-5",
    "google gemini-2.5-pro",
    "openrouter anthropic/claude-sonnet-4.5",
    "ollama qwen3",
]
CHECK = """
import sys, threading
from teams_tui.worker import on_demand
on_demand.install()
from teams_tui.worker.warmup import warm
print(warm(sys.argv[1]), threading.active_count())
"""


@pytest.mark.parametrize("kind", KINDS)
def test_each_apis_rehearsal_goes_through_and_leaves_no_thread_to_fork(kind):
    ran = subprocess.run([sys.executable, "-c", CHECK, kind], capture_output=True, text=True)
    assert ran.stdout == "True 1\n", ran.stderr
