# The terminal's own colours. Muted text and borders that are left at `default` are drawn faint.
background: default
text: default
accent: blue
success: green
warning: yellow
error: red
ids: [cyan, magenta, blue, green, yellow, bright_cyan, bright_magenta, bright_blue]
