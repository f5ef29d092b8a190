"""Wrapping, Markdown and theme files."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teams_tui.config.themes import load_themes
from teams_tui.ui import keys, slash
from teams_tui.ui.draw.markdown import markdown
from teams_tui.ui.draw.text import Span, cells, fit, plain, wrap

WORDS = st.lists(st.sampled_from([*"ab  漢🚀", "e\u0301", "👩‍💻", "longword" * 3])).map("".join)
MARKUP = st.lists(st.sampled_from([*"\n\n a#>|*`[]<\x1b", "- ", "1. ", "```py\n", "|-|-|\n", "&#10;", "    "]))


@settings(derandomize=True, deadline=None)
@given(st.lists(WORDS, max_size=4), st.integers(2, 30))
def test_wrapping_loses_nothing_and_never_overflows(texts, width):
    line = [Span(text, "bold") for text in texts]
    lines = wrap(line, width)
    assert all(cells(part) <= width for part in lines)
    assert "".join(map(plain, lines)).replace(" ", "") == "".join(texts).replace(" ", "")
    assert cells(fit(line, width)) == width


@settings(derandomize=True, deadline=None)
@given(MARKUP.map("".join))
def test_any_markdown_becomes_printable_lines(text):
    assert all(plain(line).isprintable() for line in markdown(text, 40))


def test_markdown_keeps_what_a_programmer_wrote():
    text = "Edit __init__.py: List<T>\nsee [docs](https://example.com)\n\n|a|b|\n|-|-|\n|漢|2|\n\n7. x\n\n8. y"
    assert [plain(line).rstrip() for line in markdown(text, 40)] == [
        "Edit __init__.py: List<T>",
        "see docs (https://example.com)",
        "",
        "a   b",
        "──  ──",
        "漢  2",
        "",
        "7. x",
        "",
        "8. y",
    ]


@pytest.mark.parametrize("text", ["a*b*c", "2**8 + 2**4", "f(x)*2 + y*3", "*.py and docs/*.md", "a/**/*.c, b/**/*.c"])
def test_stars_in_sums_and_globs_are_not_emphasis(text):
    assert [plain(line) for line in markdown(text, 40)] == [text]


def test_emphasis_is_still_drawn():
    (line,) = markdown("A **.env** (*one*/*...two*) 是**重**的", 40)
    assert plain(line) == "A .env (one/...two) 是重的"
    assert [span.text for span in line if span.style.strip()] == [".env", "one", "...two", "重"]


def test_a_long_code_block_stays_code_throughout():
    lines = markdown("```python\n" + "# note\n\nx = 1\n" * 1000 + "```", 40)
    assert [plain(line).strip() for line in lines].count("# note") == 1000


def test_the_manual_names_every_key_and_command():
    manual = (Path(__file__).parents[2] / "docs" / "keys.md").read_text()
    assert [id for id in keys.BY_ID if f"`{id}` |" not in manual] == []
    assert [name for name in slash.COMMANDS if f"`/{name}" not in manual] == []


def test_a_bad_theme_is_explained_and_hides_no_other(tmp_path):
    (tmp_path / "mine.yml").write_bytes('accent: "#ff8800"\r\n'.encode("utf-8-sig"))
    (tmp_path / "bare.yaml").write_text("accent: #ff8800\n")
    (tmp_path / "dark.yaml").write_text("accent: orangeish\n")
    (tmp_path / "torn.yaml").write_text("accent: [\n")
    themes, (bare, dark, torn) = load_themes(tmp_path)
    assert set(themes) == {"dark", "light", "high-contrast", "terminal", "mine"}
    assert themes["mine"].accent == "#ff8800"
    assert "bare.yaml: accent: put a colour in quotes" in bare
    assert "'orangeish' is not a colour" in dark and "torn.yaml" in torn
