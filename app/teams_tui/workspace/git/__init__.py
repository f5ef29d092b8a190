"""All of the product's git. Calls block, and several threads may make them at once.

The user's index, branch, stash, hooks and config are never written, no hook or filter runs, and no identity is needed.
"""
