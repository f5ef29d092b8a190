"""The embedded core: takes commands, asks the rules, journals, starts and stops agents."""
