name: "Race: ${{ inputs.task }}"
description: Three rivals do one task and run each other's tests, and a blind judge picks the winner
inputs:
  task: {description: What is to be done}
  test: {description: The command that runs the tests}
worktree: true
tasks:
  - id: race
    prompt: |
      ${{ inputs.task }}

      Add tests that fail without your change. They will also be run on other solutions, so test only the behaviour
      that was asked for, through names that exist already or that the task gives.
    access: write
    verify: bash -c "$INPUT_TEST"
    bestOf: 3
    crossTests: ["**/{test,tests,spec,__tests__}/**", "test_*", "*_test.*", "*.{test,spec}.*"]
