"""The built-in child: a model loop and its tools."""
