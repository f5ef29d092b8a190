"""A session's images, each in a file of its name beside the journal."""

import uuid
from collections.abc import Iterable
from pathlib import Path

from teams_tui.schema.errors import UserError
from teams_tui.schema.images import MOST_IMAGES, Image, images_named


class ImageStore:
    def __init__(self, session_folder: Path) -> None:
        self._folder = session_folder / "images"

    def add(self, images: Iterable[Image]) -> None:
        for image in images:
            if self.has(image.name):
                continue
            # By rename, since half an image would be refused in every later request.
            draft = self._folder / uuid.uuid4().hex
            try:
                self._folder.mkdir(exist_ok=True)
                draft.write_bytes(image.data)
                draft.replace(self._folder / image.name)
            except OSError as error:
                raise UserError(f"Cannot store an image in {self._folder}: {error.strerror}.") from None

    def has(self, name: str) -> bool:
        return (self._folder / name).exists()

    def get(self, name: str) -> Image:
        return Image(name=name, data=(self._folder / name).read_bytes())

    def names_in(self, text: str) -> list[str]:
        """A mark that names none of ours is only text."""
        return list(filter(self.has, images_named(text)))[-MOST_IMAGES:]

    def shown_by(self, text: str) -> list[Image]:
        return list(map(self.get, self.names_in(text)))
