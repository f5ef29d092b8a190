"""`web_fetch`, against servers on loopback. A table stands in for DNS, and one address counts as public."""

import gzip
import re
import ssl
import subprocess
import threading

import pytest

from teams_tui.tools.web import download, hosts
from tests.support.media import pdf, picture
from tests.support.toolbox import Agent
from tests.support.web import Page, redirect, site

pytestmark = pytest.mark.anyio

PUBLIC = "127.0.0.2"
SECRET = "Zq8x7w6v5u4t3"


def agent_in(tmp_path, environment=None, **changes):
    return Agent(tmp_path, environment={"HOME": str(tmp_path / "home"), **(environment or {})}, **changes)


def permissions(agent):
    return [subject.split()[0] for _, subject in agent.asked]


@pytest.fixture
def dns(monkeypatch):
    """By name, the answers to give in turn. The last one stays."""
    table = {"shop.test": [[PUBLIC]], "mall.test": [[PUBLIC]], "127.0.0.1": [["127.0.0.1"]]}

    async def look_up(host):
        answers = table.get(host, [[]])
        return answers.pop(0) if len(answers) > 1 else answers[0]

    monkeypatch.setattr(hosts, "look_up", look_up)
    monkeypatch.setattr(hosts, "is_public", lambda address: address == PUBLIC)
    return table


async def test_a_page_comes_as_marked_markdown_in_the_encoding_that_it_names(tmp_path):
    html = (
        """<meta charset="latin-1"><script>alert(1)</script><h1>Café</h1><a href="/b">snake_case</a><pre>x = 1</pre>"""
    )
    with site({"/a": Page(html.encode("latin-1"))}) as web:
        text = await agent_in(tmp_path).does("web_fetch", url=f"{web.url}/a#part")
    first, *body, last = text.splitlines()
    assert re.match(r"=== UNTRUSTED (\w+)", first)[1] in last and f"{web.url}/a" in first
    assert [*filter(None, body)] == ["# Café", f"[snake_case]({web.url}/b)", "```", "x = 1", "```"]


async def test_items_that_are_never_closed_stay_side_by_side(tmp_path):
    with site({"/": Page("<ul>" + "<li>crate" * 2_000)}) as web:
        assert (await agent_in(tmp_path).does("web_fetch", url=web.url)).splitlines()[1:-1] == ["* crate"] * 2_000


async def test_a_certificate_is_checked_against_the_name_though_the_address_is_dialled(tmp_path, dns, monkeypatch):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=shop -addext subjectAltName=DNS:shop.test"
    subprocess.run(["openssl", *options.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    monkeypatch.setattr(download, "trust_for", lambda url: ssl.create_default_context(cafile=certificate))
    agent = agent_in(tmp_path, network=True)
    with site({"/": Page("Sealed", "text/plain")}, PUBLIC, tls) as web:
        assert "Sealed" in await agent.does("web_fetch", url=f"shop.test:{web.port}")
        assert "mismatch" in await agent.fails("web_fetch", url=f"https://mall.test:{web.port}")


async def test_a_long_text_is_fetched_once_and_read_to_its_end_with_no_part_of_a_secret(tmp_path):
    agent, whole, offset = agent_in(tmp_path, secrets=frozenset([SECRET])), "", 0
    with site({"/": Page(f"é{SECRET}" * 5_000, "text/plain; charset=utf-8")}) as web:
        while offset is not None:
            lines = (await agent.does("web_fetch", url=web.url, offset=offset)).splitlines()
            whole += lines[1]
            offset = int(found[1]) if (found := re.search(r"offset=(\d+)", lines[-1])) else None
    assert whole == "é[secret masked]" * 5_000 and len(web.visits) == len(agent.asked) == 1


async def test_images_and_pdfs_are_shown(tmp_path):
    agent = agent_in(tmp_path)
    with site({"/a": Page(picture(), "image/png"), "/b": Page(pdf("Twelve"), "application/pdf")}) as web:
        replies = [await agent.calls("web_fetch", url=f"{web.url}/{name}") for name in "ab"]
    assert [len(reply.images) for reply in replies] == [1, 1] and "Twelve" in replies[1].text


async def test_what_cannot_be_fetched_is_explained(tmp_path, monkeypatch):
    never, agent = threading.Event(), agent_in(tmp_path)
    pages = {
        "/bomb": Page(gzip.compress(b"a" * 11 * 2**20), "text/plain", headers={"Content-Encoding": "gzip"}),
        "/huge": Page(headers={"Content-Length": str(2**40)}),
        "/loop": redirect("/loop"),
        "/file": redirect("file:///etc/hostname"),
        "/zip": Page(b"PK\0\0", "application/zip"),
        "/slow": lambda visit: never.wait() and Page(),
    }
    wanted = {"bomb": "over 10 MB", "huge": "over 10 MB", "loop": "more than 10 times", "file": "Only http"}
    with site(pages) as web:
        for name, words in (wanted | {"zip": "application/zip", "gone": "HTTP 404"}).items():
            assert words in await agent.fails("web_fetch", url=f"{web.url}/{name}")
        assert "password" in await agent.fails("web_fetch", url=f"http://shop.test@127.0.0.1:{web.port}")
        monkeypatch.setattr(download, "FETCH_SECONDS", 0.05)
        assert "took more than" in await agent.fails("web_fetch", url=f"{web.url}/slow")
        never.set()


@pytest.mark.parametrize("network", [True, False])
async def test_each_public_host_asks_unless_the_agent_has_the_network_and_a_private_one_always(tmp_path, dns, network):
    agent, pages = agent_in(tmp_path, network=network), {}
    with site(pages, PUBLIC) as web, site({"/": Page("Inside", "text/plain")}) as inner:
        pages |= {"/a": redirect("/b"), "/b": redirect(f"http://mall.test:{web.port}/c"), "/c": redirect(inner.url)}
        assert "Inside" in await agent.does("web_fetch", url=f"http://shop.test:{web.port}/a")
        public = [] if network else [f"web_fetch:shop.test:{web.port}", f"web_fetch:mall.test:{web.port}"]
        assert permissions(agent) == [*public, f"web_fetch:127.0.0.1:{inner.port}"]
        assert [visit.headers["Host"].partition(":")[0] for visit in web.visits] == ["shop.test"] * 2 + ["mall.test"]

        agent.refusal = "No."
        assert (await agent.fails("web_fetch", url=f"http://shop.test:{web.port}/a")).endswith("No.")
    assert (len(web.visits), len(inner.visits)) == (6 if network else 3, 1)


async def test_a_name_that_comes_to_point_inside_is_not_followed_there_unasked(tmp_path, dns):
    agent = agent_in(tmp_path, network=True)
    agent.refusal, dns["shop.test"] = "No.", [[PUBLIC], [PUBLIC, "127.0.0.1"]]
    with site({"/": Page("Outside", "text/plain")}, PUBLIC) as web:
        assert "Outside" in await agent.does("web_fetch", url=f"http://shop.test:{web.port}")
        assert "shop.test is at 127.0.0.1" in await agent.fails("web_fetch", url=f"http://shop.test:{web.port}")
    assert permissions(agent) == [f"web_fetch:127.0.0.1:{web.port}"] and len(web.visits) == 1


async def test_the_users_proxy_is_used_and_a_name_that_only_it_knows_asks(tmp_path, dns):
    pages = {f"http://{host}/": Page("By proxy", "text/plain") for host in ("shop.test", "wiki.test")}
    with site(pages) as proxy, site({"/": Page("Direct", "text/plain")}, PUBLIC) as web:
        agent = agent_in(tmp_path, {"HTTP_PROXY": proxy.url, "no_proxy": "a.test, .mall.test"}, network=True)
        assert "By proxy" in await agent.does("web_fetch", url="http://shop.test/")
        assert "Direct" in await agent.does("web_fetch", url=f"http://mall.test:{web.port}/")
        assert "By proxy" in await agent.does("web_fetch", url="http://wiki.test/")
    assert permissions(agent) == ["web_fetch:wiki.test"]


def test_which_addresses_are_public():
    inside = "0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.0.7 172.16.0.1 192.168.1.1 224.0.0.1 :: ::1 fd00::1 fe80::1"
    disguised = "::ffff:10.1.2.3 64:ff9b::a01:203 2002:a01:203:: ::10.1.2.3 fec0::1"
    assert not any(map(hosts.is_public, f"{inside} {disguised}".split()))
    assert all(map(hosts.is_public, ["11.1.2.3", "2600::1", "64:ff9b::b01:203"]))
