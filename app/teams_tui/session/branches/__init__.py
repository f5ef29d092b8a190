"""From a job's work to commits, a pull request, and passing checks."""
