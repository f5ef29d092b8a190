import base64
import binascii
from urllib.parse import quote

import pytest

from teams_tui.workspace.secrets import MASK, mask, mask_encoded, project_secrets
from tests.support.sandbox import put

DOTENV = """\ufeffAPI_KEY="sk-live-12345" # production\r
export DB_PASSWORD='hunter two'
DATABASE_URL=postgres://app:s3cr3tpw@db.example.invalid/app
WEBHOOK=https://hooks.example.invalid/T0a1B2c3D4e5F6g7H8i9J0
DEBUG=true
PORT=3000
MAX_TOKENS=100000
POSTGRES_PASSWORD=postgres
MODEL=claude-sonnet-4-5-20250929
SSH_KEY=./keys/deploy.pem
AUTHOR=Somebody
"""


def test_only_the_real_secrets_of_env_files_count(tmp_path):
    put(tmp_path, {".env": DOTENV, "web/.env.local": "TOKEN=nested-token", ".env.example": "KEY=sample-1234"})
    put(tmp_path, {"node_modules/a/.env": "TOKEN=not-the-users"})
    assert project_secrets(tmp_path, lambda _: True) == {
        "sk-live-12345",
        "hunter two",
        "s3cr3tpw",
        "T0a1B2c3D4e5F6g7H8i9J0",
        "nested-token",
    }


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".dev.vars", "API_KEY={}"),
        ("prod.env", "API_KEY={}"),
        (".envrc", "export API_KEY='{}'"),
        (".npmrc", "//example.invalid/:_authToken={}"),
        ("config/secrets.yml", "production:\n  api_key: {}\n"),
        ("credentials.json", '{{"client_secret": "{}", "name": "shop-name"}}'),
        ("config/master.key", "{}\n"),
        (".netrc", "machine example.invalid login me password {}"),
        ("secrets.json", '{{"openai": "{}"}}'),
        ("secrets.yaml", "stripe: {} # live"),
        ("terraform.tfvars", 'db_password = "{}"'),
        ("id_ed25519", "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----"),
    ],
)
def test_other_files_of_secrets_count_unless_they_are_checked_in(tmp_path, name, text):
    put(tmp_path, {name: text.format(secret := "madeUp0123456789madeUp0123456789")})
    assert project_secrets(tmp_path, lambda _: False) == {secret}
    assert bool(project_secrets(tmp_path, lambda _: True)) == ("env" in name or "vars" in name.split("."))


@pytest.mark.parametrize("encode", [base64.encodebytes, binascii.hexlify, lambda data: quote(data, safe="").encode()])
@pytest.mark.parametrize("padding", [0, 1, 2, 50])
def test_an_encoded_secret_is_masked(encode, padding):
    text = encode(b"x" * padding + b"KEY=made/up+0123456789\n").decode()
    assert MASK in mask_encoded(text, {"made/up+0123456789"}) and mask_encoded(text, {"another-value"}) == text


def test_secrets_that_overlap_or_contain_one_another_are_masked_whole():
    assert mask("<abcdefgh>", {"abcd", "abcdef", "efgh", ""}).replace(MASK, "") == "<>"


def test_a_key_of_several_lines_is_masked_when_its_lines_are_numbered():
    assert mask(f"1 {'A' * 20}\n2 {'B' * 20}", {f"{'A' * 20}\n{'B' * 20}"}) == f"1 {MASK}\n2 {MASK}"
