name: "Design: ${{ inputs.goal }}"
description: A team decides how to build something, and once you agree, tasks build it
inputs:
  goal: {description: What is to be built}
  test: {description: The command that runs the tests}
worktree: true
summarize: false
tasks:
  - id: decide
    team:
      objective: |
        Read the code, and agree on one design for this goal. Where you differ, argue it out and then vote.

        ${{ inputs.goal }}
      reporterId: chair
      reportPrompt: The design, exact enough to build from, with its files, its interfaces and what you rejected.
      members:
        - {id: minimalist, prompt: You argue for the smallest change that meets the goal.}
        - {id: skeptic, prompt: "You look for what would break, and for what would be hard to test."}
        - {id: chair, prompt: "You weigh both sides, and bring the team to a decision."}
  - id: agree
    dependsOn: decide
    gate: Build this design?
  - id: build
    dependsOn: [decide, agree]
    prompt: |
      Build the design that you are handed, with its tests. Its goal:

      ${{ inputs.goal }}
    access: write
    verify: bash -c "$INPUT_TEST"
    review: true
  - id: document
    dependsOn: [decide, build]
    prompt: Bring the project's documentation up to date with what was built, in its own style. If it has none that applies, change nothing.
    access: write
