"""A commit whose files are picked from several others."""

from collections import defaultdict
from collections.abc import Mapping

from teams_tui.workspace.git.command import Git, pack, shown
from teams_tui.workspace.git.history import commit_tree
from teams_tui.workspace.git.index import scratch_index


def overlay(git: Git, base: str, sources: Mapping[str, str]) -> str:
    wanted: defaultdict[str, set[str]] = defaultdict(set)
    for path, commit in sources.items():
        wanted[commit].add(path)
    records = []
    for commit, paths in wanted.items():
        fields = git.names("diff-tree", "-r", "-z", "--no-renames", base, commit, "--")
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            if shown(path) in paths:
                _, mode, _, blob, _ = header.split()
                records.append(f"{mode} {blob}\t{path}")
    with scratch_index(git) as index:
        index.git.run("read-tree", base)
        # Removals, whose mode is zero, sort first and so make way for a folder of the same name.
        index.git.run("update-index", "-z", "--index-info", stdin=pack(sorted(records)))
        return commit_tree(git, index.git.text("write-tree"), "Chosen files", base)
