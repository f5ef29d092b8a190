# yaml-language-server: $schema=../schemas/team.schema.json
# Three members argue over a design, vote, and report. They read the project and change nothing.
#   teams-tui run examples/design-debate.yaml
objective: Decide how this project should store its data over the next two years.
initialMessage: |
  Look at the code, then each give your own proposal with its strongest drawback.
  Answer the others' proposals once. Then vote in a poll named `storage`, and finish when it has closed.
members:
  - id: ada
    name: Ada
    access: read
    prompt: You care most about correctness and safe migrations.
  - id: bo
    name: Bo
    access: read
    prompt: You care most about the cost of running it, and about who is woken at night.
  - id: cy
    name: Cy
    access: read
    prompt: You care most about simplicity. Ask what happens if nothing is changed.
reporterId: ada
reportPrompt: Give the decision, the tally, the best argument against it, and the first three steps.
maxTurns: 40
