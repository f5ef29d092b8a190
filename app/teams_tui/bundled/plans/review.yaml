name: Review against ${{ inputs.base }}
description: Several reviewers read your branch, and their findings are then checked
inputs:
  base: {description: The branch that yours is to be merged into, default: main}
summarize: false
tasks:
  - id: changed
    run: git diff --name-only --merge-base --end-of-options "$INPUT_BASE" --
  - id: read
    agent: reviewer
    dependsOn: changed
    when: tasks.changed.result.trim() != ''
    forEach:
      - wrong results, unhandled failures and edge cases
      - security, and the loss of data
      - missing or weak tests, and callers that the change breaks
    prompt: |
      Review what this branch changes; `git diff --merge-base "$INPUT_BASE"` shows it. Look only for ${{ item }}.
      Read the code around each change. Report what you can point to, and no matters of taste.
    output: &findings
      type: object
      required: [findings]
      properties:
        findings:
          type: array
          items:
            type: object
            required: [severity, path, line, text]
            properties:
              severity: {enum: [blocking, minor]}
              path: {type: string}
              line: {type: integer}
              text: {type: string}
  - id: confirm
    agent: reviewer
    dependsOn: read
    when: tasks.read.data.exists(each, size(each.findings) > 0)
    prompt: |
      Reviewers have reported on what this branch changes; `git diff --merge-base "$INPUT_BASE"` shows it. Try to prove
      each finding wrong, by reading the code and by running it. Keep those that stand, once each, the worst first.
      Your result is the review that the author reads.
    output: *findings
