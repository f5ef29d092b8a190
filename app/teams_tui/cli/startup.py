"""Starting up, and loading a session, make many objects and no garbage, so the collector waits until that is over."""

import gc
import os


def begin() -> None:
    gc.disable()
    # Looking for pydantic's plugins reads the metadata of every installed package.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"


def end() -> None:
    """Every command that lives long must call this."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
