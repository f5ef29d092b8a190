"""Importing this registers the folds, handlers and conduct of teams."""

from teams_tui.rules.team import claims, control, folds, lifecycle, mail, polls, schedule, talk, turns

PARTS = (claims, control, folds, mail, polls, schedule, lifecycle, talk, turns)
