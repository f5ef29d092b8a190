"""All of the product's git. Calls block, and several threads may make them at once.

The user's index, stash, hooks and config are never written, and no hook runs. Only `Checkout.as_user`, which is for
`commit` and `pr`, runs their filters or has their identity.
"""
