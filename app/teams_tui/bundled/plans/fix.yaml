name: Fix ${{ inputs.issue }}
description: From an issue's text to a reviewed, verified change
inputs:
  issue: {description: The issue's text}
  test: {description: The command that runs the tests}
worktree: true
tasks:
  - id: fix
    prompt: |
      Fix the issue below. First show it with a test that fails, then remove its cause, and change nothing else.
      Say what the cause was and what you changed.

      ${{ inputs.issue }}
    access: write
    verify: bash -c "$INPUT_TEST"
    review:
      prompt: Check that the cause is gone and not only the symptom, and that the new test would fail without the fix.
