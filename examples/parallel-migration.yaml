# yaml-language-server: $schema=../schemas/run.schema.json
# One agent writes the rules of a migration, two apply them to different folders at once, and a command checks the whole.
# Put in your own folders and test command.
name: os.path to pathlib
worktree: true
tasks:
  - id: rules
    agent: specialist
    prompt: >
      This project is moving from os.path to pathlib. List the patterns in use and the replacement for each.
      Name the public functions that must go on accepting and returning strings.
  - id: source
    prompt: Apply the migration rules below to src/. Change no behaviour.
    access: write
    paths: [src]
    dependsOn: [rules]
    verify: python -m pytest -q
  - id: tests
    prompt: Apply the migration rules below to tests/. Keep every assertion.
    access: write
    paths: [tests]
    dependsOn: [rules]
    verify: python -m pytest -q
  - id: together
    run: python -m pytest -q
    dependsOn: [source, tests]
