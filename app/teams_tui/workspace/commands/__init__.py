"""Running a shell command in its sandbox."""
