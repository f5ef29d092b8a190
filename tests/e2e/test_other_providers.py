"""The providers that the model library looks up, each through its own SDK."""

import json
import threading
from importlib.util import find_spec

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydantic_ai.providers import infer_provider_class

from teams_tui.config.models import library
from teams_tui.config.models.providers import PROVIDERS
from tests.support.model_server import Reply, call
from tests.support.project import task_of

MODELS = {
    "azure": "azure/gpt-5",
    "bedrock": "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "vertex": "vertex/gemini-2.5-pro",
    "claude_on_vertex": "vertex/claude-sonnet-4-5@20250929",
    "vllm": "vllm/Qwen/Qwen3-8B",
}
PROOFS = {
    "azure": "key-for-azure-alone",
    "bedrock": "AKIDFORBEDROCKALONE",
    "vertex": "token-for-google-alone",
    "claude_on_vertex": "token-for-google-alone",
    "vllm": "key-for-vllm-alone",
}


def service_account(project):
    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    account = {"type": "service_account", "project_id": "shop", "client_email": "agent@shop.example"}
    account |= {"private_key": pem.decode(), "token_uri": f"{project.server.url}/token"}
    project.server.pages["/token"] = {"access_token": PROOFS["vertex"], "expires_in": 3600}
    (file := project.user / "account.json").write_text(json.dumps(account))
    return str(file)


@pytest.fixture
def project(project, server):
    project.environ |= {
        "AZURE_OPENAI_ENDPOINT": server.url,
        "AZURE_OPENAI_API_KEY": PROOFS["azure"],
        "OPENAI_API_VERSION": "2025-04-01-preview",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": server.url,
        "AWS_ACCESS_KEY_ID": PROOFS["bedrock"],
        "AWS_SECRET_ACCESS_KEY": "secret-for-bedrock-alone",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "GOOGLE_APPLICATION_CREDENTIALS": service_account(project),
        "GOOGLE_CLOUD_PROJECT": "shop",
        "GOOGLE_VERTEX_BASE_URL": server.url,
        "ANTHROPIC_VERTEX_BASE_URL": server.url,
        "VLLM_BASE_URL": f"{server.url}/v1",
        "VLLM_API_KEY": PROOFS["vllm"],
        "HTTPS_PROXY": server.url,
        "NO_PROXY": "127.0.0.1",
    }
    return project


def test_each_works_by_its_name_and_usual_variables_and_is_sent_its_own_key_alone(project, server):
    failed = set()

    def script(request):
        if (task := task_of(request)) not in failed:
            failed.add(task)
            return Reply(status=503, error="Overloaded")
        return f"It says {request.last}" if request.step else call("read", path="README.md")

    server.script = script
    tasks = [{"id": id, "prompt": "Go", "model": model} for id, model in MODELS.items()]
    ran = project.run({"tasks": tasks, "summarize": False, "concurrency": 5})

    assert [task["error"] for task in ran.json["tasks"].values()] == [None] * len(MODELS)
    for id, task in ran.json["tasks"].items():
        assert "# shop" in task["result"] and task["usage"]["outputTokens"] == 10
        assert f"{id}: retry in" in ran.err
    keys = {*PROOFS.values(), project.environ["OPENAI_API_KEY"]}
    for request in server.requests:
        assert {key for key in keys if key in str(request.headers)} == {PROOFS[task_of(request)]}


@pytest.mark.parametrize("name", ["azure/my-deployment", "vllm/my-tuned-model"])
def test_a_model_that_the_user_has_named_is_given_its_effort(project, server, name):
    assert project.run({"tasks": [{"id": "a", "prompt": "Go"}]}, "--model", name, "--effort", "high").code == 0
    assert server.requests[0].body["reasoning_effort"] == "high"


def test_a_clouds_token_is_masked_where_its_error_quotes_it(project, server):
    project.environ["AWS_SESSION_TOKEN"] = token = "token-of-an-aws-session"
    server.script = lambda request: Reply(status=403, error=f"The request was x-amz-security-token:{token}")
    ran = project.run({"tasks": [{"id": "a", "prompt": "Go"}]}, "--model", MODELS["bedrock"])
    assert "x-amz-security-token" in ran.out and token not in ran.out + ran.err


def test_many_agents_wait_for_bedrock_at_once(project, server):
    count = 48
    all_there = threading.Barrier(count, timeout=60)
    server.script = lambda request: f"Number {all_there.wait()}"
    plan = {"tasks": [{"id": f"t{n}", "prompt": "Go"} for n in range(count)], "concurrency": count, "summarize": False}
    assert project.run(plan, "--model", MODELS["bedrock"], "--max-agents", count).code == 0


def test_a_server_without_a_key_is_not_sent_openais(project, server):
    del project.environ["VLLM_API_KEY"]
    assert project.run({"tasks": [{"id": "a", "prompt": "Go"}]}, "--model", MODELS["vllm"]).code == 0
    assert project.environ["OPENAI_API_KEY"] not in str(server.requests[0].headers)


@pytest.mark.parametrize(
    ("model", "words"), [("deepseek/deepseek-chat", "DEEPSEEK_API_KEY"), ("cohere/command-a", "extra `cohere`")]
)
def test_a_missing_key_or_sdk_is_named_before_anything_starts(project, model, words):
    if "extra" in words and find_spec("cohere"):
        pytest.skip("Cohere's SDK is installed")
    ran = project.run({"tasks": [{"id": "a", "prompt": "Go"}]}, "--model", model)
    assert ran.code == 2 and words in ran.json["error"]


@pytest.mark.parametrize("name", sorted(library.names() - {*PROVIDERS, "gateway"}))
def test_what_we_tell_of_a_provider_without_importing_it_is_what_the_library_says(name):
    try:
        variables = infer_provider_class(name).credential_env_vars
    except ImportError:
        assert "needs an SDK" in library.lack(name, {})
        return
    assert all(each.startswith(library.prefixes(name)) for each in variables) or name == "google-cloud"
    assert all(library.lack(name, {each: "key"}) is None for each in variables)
