"""Runs: graphs of tasks."""
