name: "Migrate: ${{ inputs.change }}"
description: Find the files that need a change, and once you agree, make it in each
inputs:
  change: {description: The change to make everywhere}
  test: {description: 'The command that runs the tests. It may use "$ITEM", the file'}
worktree: true
summarize: false
tasks:
  - id: find
    agent: specialist
    prompt: |
      List the files that still need the change below, by their paths from the working folder. Each will be given to
      an agent that may change that file alone, so also say how the change is to be made, for them all to do it alike.

      ${{ inputs.change }}
    output:
      type: object
      required: [files]
      properties:
        files: {type: array, uniqueItems: true, items: {type: string}}
  - id: agree
    dependsOn: find
    when: size(tasks.find.data.files) > 0
    gate: Change these ${{ size(tasks.find.data.files) }} files?
  - id: change
    dependsOn: [find, agree]
    forEach: tasks.find.data.files
    prompt: |
      Make the change below in ${{ item }}. Others do the other files.

      ${{ inputs.change }}
    access: write
    paths: ["${{ item }}"]
    verify: bash -c "$INPUT_TEST"
