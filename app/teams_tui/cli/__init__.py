"""Arguments and headless output: the one place where the parts are put together."""
