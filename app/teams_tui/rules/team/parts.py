"""Importing this registers the folds, handlers and conduct of teams."""

from . import claims, control, folds, mail, polls, schedule, standing, talk, turns

PARTS = (claims, control, folds, mail, polls, schedule, standing, talk, turns)
