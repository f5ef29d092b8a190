"""Starting up, and loading a session, make many objects and no garbage, so the collector waits until that is over."""

import gc
import os


def begin() -> None:
    gc.disable()
    # Looking for pydantic's plugins reads the metadata of every installed package.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    # The console paces streams itself. Textual's own 60 frames a second would only hold back a key that follows one.
    os.environ.setdefault("TEXTUAL_FPS", "200")


def end() -> None:
    """Every command that lives long must call this."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
