"""Every tool that a model can see, declared once."""
