"""The terminal, as the console sets it up."""

import re

from textual.drivers.linux_driver import LinuxDriver

_KEYBOARD_FLAGS = re.compile(r"\x1b\[>\d+u")
_ONLY_AMBIGUOUS_KEYS = "\x1b[>1u"


class Terminal(LinuxDriver):
    """Textual asks for every key as an escape code, and then cannot read the long ones that an input method sends."""

    def write(self, data: str) -> None:
        super().write(_ONLY_AMBIGUOUS_KEYS if _KEYBOARD_FLAGS.fullmatch(data) else data)
