"""From a series of changes to a branch in the user's repository, and on to a pull request."""
