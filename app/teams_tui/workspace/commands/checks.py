"""Telling the commands that only test, build or look from those that are meant to change files.

They are the ones that run for minutes, while the user goes on saving files. A file that changes meanwhile is in doubt.
"""

import re
import shlex

_RUNNER = r"(timeout \S+|time|npx|bunx|(uv|poetry|pdm|hatch) run|(pnpm|yarn|bundle) exec|python[\d.]* -m) "
_SCRIPT = r"(test|build|check|lint|typecheck|e2e)"
_CHECKS = (
    r"pytest|unittest|tox|nox|mypy|pyright|pylint|flake8|ruff check|jest|vitest|mocha|playwright test|eslint",
    r"rspec|phpunit|ctest|(mvnw?|gradlew?)( -\S+| clean)* (test|verify|check|build|compile|package)",
    rf"(npm|pnpm|yarn|bun)( run)? {_SCRIPT}(:\S+)?|(make|just|cargo|go|dotnet|swift|mix|deno) ({_SCRIPT}|clippy|vet)",
    r"sleep|cd|ls|cat|head|tail|grep|rg|wc|echo|true|git (status|diff|log|show)",
)
_CHECK = re.compile(rf"(\w+=\S* )*({_RUNNER})*(\S*/)?({'|'.join(_CHECKS)})( .*)?")
_MAY_WRITE = re.compile(r"\s(-u|--(fix|write|update|output|\S*snapshot))|:(fix|update)|`|\$\(")
_HARMLESS_REDIRECTION = re.compile(r"[\d&]?>(&\d| ?/dev/null)")
_SEPARATORS = ("&&", "||", "|", ";")


def is_check(command: str) -> bool:
    if _MAY_WRITE.search(command):
        return False
    words = shlex.shlex(_HARMLESS_REDIRECTION.sub("", command).replace("\n", " ; "), posix=True, punctuation_chars=True)
    words.whitespace_split, words.commenters = True, ""
    parts: list[list[str]] = [[]]
    try:
        for word in words:
            if word in _SEPARATORS:
                parts.append([])
            elif word and not word.strip(words.punctuation_chars):
                return False
            else:
                parts[-1].append(word)
    except ValueError:
        return False
    return all(_CHECK.fullmatch(" ".join(part)) for part in parts if part)
