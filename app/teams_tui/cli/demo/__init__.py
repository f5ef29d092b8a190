"""The demo's shop and its scripted model. A script sees only its prompt, as a model would."""
