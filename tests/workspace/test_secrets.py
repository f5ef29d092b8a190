from teams_tui.workspace.secrets import MASK, mask, project_secrets
from tests.support.confinement import confine, put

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


def test_only_the_real_secrets_of_ignored_env_files_count(tmp_path):
    project = confine(tmp_path, files={".gitignore": ".env\n.env.local\n", ".env.example": "KEY=sample-1234"}).project
    put(project, {".env": DOTENV, "web/.env.local": "TOKEN=nested-token"})
    assert project_secrets(project) == {
        "sk-live-12345",
        "hunter two",
        "s3cr3tpw",
        "T0a1B2c3D4e5F6g7H8i9J0",
        "nested-token",
    }


def test_a_folder_that_is_no_repository_still_has_its_secrets_found(tmp_path):
    put(tmp_path, {".env": "TOKEN=loose-token"})
    assert project_secrets(tmp_path) == {"loose-token"}


def test_secrets_that_overlap_or_contain_one_another_are_masked_whole():
    assert mask("<abcdefgh>", {"abcd", "abcdef", "efgh", ""}).replace(MASK, "") == "<>"


def test_a_key_of_several_lines_is_masked_when_its_lines_are_numbered():
    assert mask(f"1 {'A' * 20}\n2 {'B' * 20}", {f"{'A' * 20}\n{'B' * 20}"}) == f"1 {MASK}\n2 {MASK}"
