"""A patch for reading is bounded, and still counts every line."""

from teams_tui.ui.view.patch import parse
from teams_tui.workspace.git.abridging import abridged_patch
from teams_tui.workspace.git.command import git_for


def test_huge_files_are_cut_short_and_small_ones_are_whole(project):
    lines = "a line of generated text\n" * 200_000
    project.commit({"a.txt": lines, "b.min.js": "x" * 3_000_000, "c.py": "x = 1\n", "README.md": ""})
    patch = abridged_patch(git_for(project.root), "HEAD~", "HEAD").decode()
    files = {file.change.path: file for file in parse(patch)}
    assert len(patch) < 1_100_000
    counts = {path: (file.change.added, file.change.removed) for path, file in files.items()}
    assert counts == {"README.md": (0, 1), "a.txt": (200_000, 0), "b.min.js": (1, 0), "c.py": (1, 0)}
    assert "teams-tui diff" in files["a.txt"].lines[-1].text and files["c.py"].lines[-1].text == "x = 1"
