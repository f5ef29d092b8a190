# yaml-language-server: $schema=../schemas/run.schema.json
# Two reviewers read the project side by side, one agent fixes what they found, and the tests decide.
# Put your own test command in `verify`, then:
#   teams-tui run review-and-fix.yaml
#   teams-tui diff && teams-tui apply
name: review and fix
worktree: true
tasks:
  - id: bugs
    agent: reviewer
    prompt: >
      Find up to five real bugs in this project's most recently changed code (see `git log` and `git diff`).
      For each, give the file, the line and an input that shows it.
  - id: security
    agent: reviewer
    prompt: >
      Find up to five places where this project trusts input that it should not.
      For each, give the file, the line and what could go wrong.
  - id: fix
    prompt: >
      Check each finding below against the code. Fix those that are real, each with a test that failed before.
      Say which you left alone, and why.
    access: write
    dependsOn: [bugs, security]
    verify: python -m pytest -q
