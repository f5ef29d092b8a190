"""Servers and models as their users report them. Each case is a task, so that one run tries many."""

import json
import re
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise, repeat

import pytest

from tests.support.model_server import Call, Reply, call
from tests.support.project import task_of

READ = '{"path": "README.md"}'


def stream(*deltas, finish="stop", usage=None, **more):
    def chunk(delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}

    usages = [{"usage": usage(count)} if usage else {} for count in range(1, len(deltas) + 2)]
    chunks = [*map(chunk, deltas), chunk({}, finish)]
    return Reply(events=[*(each | used for each, used in zip(chunks, usages, strict=True)), "data: [DONE]"], **more)


def piece(name=None, arguments=None, **more):
    return {"tool_calls": [{"index": 0, "type": "function", "function": {"name": name, "arguments": arguments}} | more]}


def refusal(status, message, /, **more):
    return Reply(status=status, body={"error": {"message": message, **more}})


def run(project, server, cases, model="openai/m"):
    """A case is a function of the request and of how many its task has made. Returns the tasks and their requests."""
    asked = {name: [] for name in cases}

    def script(request):
        if not request.tools:
            return "Notes of the work so far"
        name = task_of(request)
        asked[name].append(request)
        return cases[name](request, len(asked[name]))

    server.script = script
    project.environ |= {"OLLAMA_BASE_URL": server.url, "OPENROUTER_BASE_URL": f"{server.url}/v1"}
    project.environ |= {"OPENROUTER_API_KEY": "dummy-key"} | server.environ("gemini") | server.environ("anthropic")
    tasks = [{"id": name, "prompt": "Go", "model": model.format(name=name)} for name in cases]
    return project.run({"tasks": tasks, "summarize": False, "concurrency": len(tasks)}).json["tasks"], asked


def once(reply):
    return lambda request, count: reply if count == 1 else "Whole"


def results(tasks):
    return {name: task["result"] if task["status"] == "completed" else task["error"] for name, task in tasks.items()}


NO_ANSWERS = {
    "empty": stream({"content": ""}),
    "thought_alone": stream({"reasoning": "hm"}),
    "error": stream({"content": "half"}, finish="error"),
    "aborted": stream({"content": "half"}, finish="abort"),
    "no_resources": stream({"content": "half"}, finish="insufficient_system_resource"),
    "qwen": Reply("Reading.\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>"),
    "hermes": Reply('<tool_call>\n{"name": "read", "arguments": {"path": "a"}}\n</tool_call>'),
    "bare_json": Reply('```json\n{"name": "read", "parameters": {"path": "a"}}\n```'),
    "mistral": Reply('[TOOL_CALLS]read{"path": "a"}'),
    "deepseek": Reply('<\uff5cDSML\uff5ctool_calls>\n<\uff5cDSML\uff5cinvoke name="read">\n', chunks=9),
    "in_reasoning": stream({"reasoning_content": "<tool_call>\n<function=read>\n</function>\n</tool_call>"}),
    "unparsed": refusal(500, "error parsing tool call: raw='context length', err=invalid character 'c'"),
}


def test_what_is_no_answer_is_asked_for_again_and_is_never_a_result(project, server):
    cases = {name: once(reply) for name, reply in NO_ANSWERS.items()}
    cases |= {f"{name}_always": lambda *_, reply=reply: reply for name, reply in NO_ANSWERS.items()}
    tasks, asked = run(project, server, cases)

    assert {name: tasks[name]["result"] for name in NO_ANSWERS} == dict.fromkeys(NO_ANSWERS, "Whole")
    always = {name: (tasks[f"{name}_always"]["status"], len(asked[f"{name}_always"])) for name in NO_ANSWERS}
    assert always == dict.fromkeys(NO_ANSWERS, ("failed", 4))
    assert "nothing ran" in asked["qwen"][1].last and "as text" in tasks["qwen_always"]["error"]


def test_answers_are_read_rightly(project, server):
    unchanged = {
        "quoted": "The parser takes `<tool_call>read` and `r'.*</think>'` too.",
        "in_a_sentence": "Do not merge: it drops text before </think> in replies.",
        "a_repr": "The log shows <function handler at 0x7f3a>. I could not find other uses.",
        "other_json": 'It sends `{"name": "read", "arguments": {}}`, and gets:\n```json\n{"ok": true}\n```',
    }
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"type": "text", "text": "Wh"}]
    gateway = {"error": {"type": "upstream_error", "message": "lost the upstream"}}
    cases = {
        "lone_tag": once(Reply("Let me weigh this.\n</think>\nWhole", chunks=7)),
        "eos": lambda *_: stream({"content": "Whole"}, finish="eos"),
        "parts": lambda *_: stream({"content": parts}, {"content": "ole"}),
        "gateway": once(Reply(events=[stream({"content": "half"}).events[0], gateway])),
        "loading": once(refusal(503, "Loading model", code=503, type="unavailable_error")),
    }
    tasks, _ = run(project, server, cases | {name: once(text) for name, text in unchanged.items()})
    assert results(tasks) == dict.fromkeys(cases, "Whole") | unchanged


def test_usage_that_comes_in_every_chunk_counts_once(project, server):
    def usage(count):
        return {"prompt_tokens": 5000, "completion_tokens": count, "total_tokens": 5000 + count}

    tasks, _ = run(project, server, {"a": lambda *_: stream(*[{"content": "word"}] * 19, usage=usage)})
    assert (tasks["a"]["usage"]["inputTokens"], tasks["a"]["usage"]["outputTokens"]) == (5000, 20)


@pytest.mark.parametrize("model", ["openai/m", "ollama/m"])
def test_calls_are_read_rightly_however_they_are_streamed(project, server, model):
    signed = {"extra_content": {"google": {"thought_signature": "SIG"}}}
    streams = {
        "one_index": (2, [piece("read", READ, id="a"), piece("read", READ, id="b")]),
        "one_index_no_ids": (2, [piece("read", READ), piece("read", READ)]),
        "no_index": (2, [piece("read", READ, id="a", index=None, **signed), piece("read", READ, id="b", index=None)]),
        "name_in_each": (1, [piece("read", READ[:5], id="a"), piece("read", READ[5:], id="a")]),
        "new_id_in_each": (1, [piece("read", READ[:5], id="a"), piece(None, READ[5:], id="b")]),
        "as_an_object": (1, [piece("read", json.loads(READ), id="a")]),
        "twice": (1, [piece("read", READ, id="a"), piece(None, READ)]),
        "all_twice": (1, [piece("read", READ, id="a"), piece("read", READ)]),
        "control_token": (1, [piece("read<|channel|>commentary", READ, id="a")]),
    }
    broken = stream(piece("read", "{" + READ, id="a"), finish="tool_calls")
    cases = {name: once(stream(*pieces)) for name, (_, pieces) in streams.items()} | {"broken": once(broken)}
    _, asked = run(project, server, cases, model)

    readme = project.read("README.md").strip()
    read = {name: sum(readme in result for result in asked[name][1].results) for name in streams}
    assert read == {name: count for name, (count, _) in streams.items()}
    sent_back = [made for requests in asked.values() for made in requests[1].messages[1].calls]
    assert all(made.name == "read" and isinstance(json.loads(made.raw), dict) for made in sent_back)
    assert "SIG" in str(asked["no_index"][1].body)


def test_a_history_is_sent_as_each_server_insists_and_to_others_as_it_is(project, server):
    def spoken(request):
        return [message for message in request.body["messages"] if message["role"] == "assistant"]

    def roles(request):
        return [message["role"] for message in request.body["messages"]]

    rules = {
        "mistral": (lambda r: ("tool", "user") in pairwise(roles(r)), "Unexpected role 'user' after role 'tool'"),
        "ids": (
            lambda r: any(not re.fullmatch("[a-zA-Z0-9]{9}", c["id"]) for m in spoken(r) for c in m["tool_calls"]),
            "Tool call id was call_1 but must be a-z, A-Z, 0-9, with a length of 9.",
        ),
        "null": (lambda r: any(m["content"] is None for m in spoken(r)), "invalid message content type: <nil>"),
        "deepseek": (
            lambda r: any("reasoning_content" not in m for m in spoken(r)),
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        ),
        "template": (lambda r: "system" in roles(r)[1:], "Jinja Exception: System message must be at the beginning."),
        "extras": (lambda r: {"store", "max_completion_tokens", "max_tokens"} & set(r.body), "Extra inputs"),
        "plain": (lambda r: len(spoken(r)) > 1, "The history was changed"),
    }

    def case(is_refused, words):
        def answer(request, count):
            if is_refused(request):
                return refusal(400, words)
            # An empty reply has the agent told more, after its tool's result.
            return call("ls") if count == 1 else "Whole" if "empty" in request.last else ""

        return answer

    tasks, _ = run(project, server, {name: case(*rule) for name, rule in rules.items()}, "openai/{name}")
    assert results(tasks) == dict.fromkeys(rules, "Whole")


def test_every_way_of_saying_too_long_compacts(project, server):
    overflows = {
        "llama": [refusal(400, "request (9100 tokens) exceeds the available context size (8192 tokens)", n_ctx=8192)],
        "shared_cache": [refusal(500, "Context size has been exceeded.", type="server_error")],
        "ollama": [refusal(500, "no user query found in messages", type="api_error")],
        "ollama_cloud": [refusal(400, "prompt too long; exceeded max context length by 1475 tokens")],
        "studio": [
            Reply(status=400, body={"error": "Trying to keep the first 9000 tokens when context the overflows"})
        ],
        "studio_silent": [stream({"role": "assistant"})] * 3,
        "cut_off": [Reply("Half", finish="length", input_tokens=8100, output_tokens=92)],
    }
    cases = {
        name: lambda request, count, replies=replies: [call("ls"), *replies, "Whole"][count - 1]
        for name, replies in overflows.items()
    }
    tasks, asked = run(project, server, cases, "openai/{name}")
    assert results(tasks) == dict.fromkeys(cases, "Whole")
    assert all("Notes of the work so far" in requests[-1].prompt for requests in asked.values())


def test_notes_that_break_off_are_paid_for_and_do_not_stand_alone(project, server):
    notes = [Reply("word " * 4000, chunks=4, drop_after=3), stream({"content": "Half"}, finish="abort")]
    work = [call("read", path="README.md"), call("ls"), *[refusal(400, "prompt too long")] * 2, "Whole"]
    server.script = lambda request: (work if request.tools else notes).pop(0)

    usage = project.run({"tasks": [{"id": "a", "prompt": "Go"}]}).json["usage"]

    assert usage["outputTokens"] > 3000 and "[call] ls" in server.requests[-1].prompt


def test_what_will_not_pass_fails_at_once_with_its_cause(project, server):
    detail = {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"]}]}
    failures = {
        "wrong_path": (Reply(body={"error": "Unexpected endpoint or method."}), "Unexpected endpoint"),
        "template": (refusal(500, "Error: Jinja Exception: Unknown role", type="server_error"), "Unknown role"),
        "detail": (Reply(status=422, body={"object": "error", "message": detail}), "stream_options"),
        "half_a_character": (refusal(400, "bad input \ud83d"), "HTTP 400: bad input"),
        "day": (refusal(429, "Rate limit exceeded: free-models-per-day"), "limit for a day"),
        "in_a_list": (Reply(status=400, body=[{"error": {"message": "No signature"}}]), "HTTP 400: No signature"),
    }
    tasks, asked = run(project, server, {name: lambda *_, each=each: each[0] for name, each in failures.items()})
    assert [name for name, (_, words) in failures.items() if words not in tasks[name]["error"]] == []
    assert {len(requests) for requests in asked.values()} == {1}


def test_openrouter(project, server):
    raw = {"raw": json.dumps({"error": {"message": "The real cause"}})}
    bare = {"reasoning_details": [{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}]}

    def capped(words):
        return lambda request, _: refusal(400, words) if request.body.get("max_tokens") else "Whole"

    cases = {
        "credit": once(Reply(status=402, error="In-flight requests hold it", headers={"retry-after": "1"})),
        "bare_reasoning": lambda *_: stream(bare, {"content": "Whole"}),
        "cap_range": capped("Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"),
        "cap_fills": capped("The maximum context length is 32000 tokens. However, you requested 32000 output tokens"),
        "comments": once(Reply(events=repeat(": OPENROUTER PROCESSING"), delay=0.1)),
        "hidden": lambda *_: refusal(400, "Provider returned error", code=400, metadata=raw),
    }
    project.settings(stallSeconds=1)
    tasks, asked = run(project, server, cases, "openrouter/lab/{name}")
    assert "The real cause" in tasks.pop("hidden")["error"] and set(results(tasks).values()) == {"Whole"}
    assert asked["credit"][0].body["max_tokens"] == 32_000


def test_gemini(project, server):
    def limit(period):
        details = [
            {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": f"Requests{period}"}]},
            {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.1s"},
        ]
        words = "You exceeded your current quota, please check your plan and billing details."
        return refusal(429, words, code=429, status="RESOURCE_EXHAUSTED", details=details)

    malformed = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}], "usageMetadata": {"promptTokenCount": 9}}
    cases = {
        "malformed": once(Reply(events=[malformed])),
        "minute": once(limit("PerMinute")),
        "day": once(limit("PerDay")),
    }
    tasks, _ = run(project, server, cases, "google/gemini-2.5-pro")
    assert "limit for a day" in tasks.pop("day")["error"] and set(results(tasks).values()) == {"Whole"}


def test_anthropic(project, server):
    def message(blocks, **ending):
        begun = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": []}
        events = [{"type": "message_start", "message": begun | {"usage": {"input_tokens": 1, "output_tokens": 1}}}]
        for index, block in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events.append({"type": "content_block_stop", "index": index})
        events += [{"type": "message_delta", "delta": ending, "usage": {"output_tokens": 1}}, {"type": "message_stop"}]
        return Reply(events=[f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events])

    thought = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    blocks = [
        thought,
        {"type": "text", "text": "\n"},
        thought,
        {"type": "tool_use", "id": "t", "name": "ls", "input": {}},
    ]
    why = {"type": "refusal", "explanation": "It asks for malware."}
    cases = {
        "parted": once(message(blocks, stop_reason="tool_use")),
        "refused": once(message([], stop_reason="refusal", stop_details=why)),
    }
    tasks, asked = run(project, server, cases, "anthropic/claude-sonnet-4-5")
    sent = asked["parted"][1].body["messages"][1]["content"]
    assert [block["type"] for block in sent] == ["thinking", "text", "thinking", "tool_use"] and sent[1]["text"].strip()
    assert "It asks for malware." in tasks["refused"]["error"]


@pytest.mark.parametrize("has_responses", [True, False])
def test_openais_default_model_works_through_a_gateway_and_nothing_is_stored(project, server, has_responses):
    def answer(request, _):
        return Reply(status=404) if request.api == "openai-responses" and not has_responses else "Whole"

    tasks, asked = run(project, server, {"a": answer}, "openai/gpt-6.2-sol")
    assert tasks["a"]["result"] == "Whole" and asked["a"][0].body["store"] is False


@pytest.mark.parametrize(("window", "status"), [(1024, "failed"), (8192, "completed")])
def test_a_prompt_that_ollama_cuts_is_compacted_or_stops_with_advice(project, server, window, status):
    project.write({"big.py": "value = compute(1, 2, 3)\n" * 2000, "AGENTS.md": "Be careful. " * 300})
    server.pages["/api/ps"] = {"models": [{"name": "qwen:latest", "context_length": window}]}

    def answer(request, count):
        size = len(json.dumps(request.body)) // 4
        if size > window:
            return Reply("What shall I do?", input_tokens=window - 300)
        return Reply("Whole", calls=[Call("read", {"path": "big.py"})] * (count == 1), input_tokens=size)

    task = run(project, server, {"a": answer}, "ollama/qwen")[0]["a"]
    assert task["status"] == status and (task["result"] == "Whole" or "OLLAMA_CONTEXT_LENGTH" in task["error"])


def test_a_failing_commands_output_is_plain(project, server):
    _, asked = run(project, server, {"a": once(call("bash", command="echo '\"one\"'; echo two; false"))})
    assert asked["a"][1].results == ['"one"\ntwo\n[Exit code 1.]']


@pytest.mark.parametrize("scheme", ["socks", "socks5", "ftp"])
def test_a_socks_proxy_carries_the_request_and_one_that_cannot_be_used_is_named(project, server, scheme):
    def carry(source, target):
        while data := source.recv(65536):
            target.sendall(data)

    def serve():
        client, _ = proxy.accept()
        for answer in (b"\5\0", b"\5\0\0\1" + bytes(6)):
            client.recv(512)
            client.sendall(answer)
        with client, socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as model:
            threading.Thread(target=carry, args=(model, client), daemon=True).start()
            carry(client, model)
            model.shutdown(socket.SHUT_RDWR)

    with socket.create_server(("127.0.0.1", 0)) as proxy:
        if scheme != "ftp":
            threading.Thread(target=serve, daemon=True).start()
        project.environ["all_proxy"] = f"{scheme}://127.0.0.1:{proxy.getsockname()[1]}"
        project.environ["OPENAI_BASE_URL"] = "http://model.localhost/v1"
        (outcome,) = results(run(project, server, {"a": lambda *_: "Whole"})[0]).values()
    assert "all_proxy" in outcome if scheme == "ftp" else outcome == "Whole"


@pytest.mark.parametrize(("variable", "words"), [("UNUSED", "SSL_CERT_FILE"), ("REQUESTS_CA_BUNDLE", "HTTP 401")])
def test_a_companys_certificate_is_used_or_asked_for(project, server, variable, words):
    class Refusing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(401)

    pem = project.scratch / "company.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", f"{pem}.key", "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem, f"{pem}.key")
    with HTTPServer(("127.0.0.1", 0), Refusing) as secure:
        secure.socket = context.wrap_socket(secure.socket, server_side=True)
        threading.Thread(target=secure.handle_request, daemon=True).start()
        project.environ |= {"OPENAI_BASE_URL": f"https://127.0.0.1:{secure.server_port}/v1", variable: str(pem)}
        error = run(project, server, {"a": None})[0]["a"]["error"]
    assert words in error and "tried" not in error
