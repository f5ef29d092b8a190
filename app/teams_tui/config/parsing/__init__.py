"""Reading YAML and JSON so that each problem has its line."""
